"""The closest point of a surface to each of many points, and the normal there."""

from functools import partial

import numpy as np

from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.geometry.vectors import point_at
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array, address
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import prefetch
from carom.search.containment import location_cost
from carom.search.probes.feet import Feet, blank_feet, write_foot
from carom.search.probes.surface import prefetch_corners
from carom.shapes.bodies import Table, body_at
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.store.indexed import bodies_at

_LOOK_AHEAD = 4  # rows whose faces are on their way from memory


def closest_points(
    shape: Table, points: Float64Array, limits: Float64Array, workers: int | None
) -> Feet:
    bodies = shape.bodies
    feet = blank_feet(np, *nearest_faces(bodies, points, workers, limits=limits))
    step = partial(describe_feet, address(bodies.shapes), bodies.poses, points, limits, *feet)
    for_all_rows(step, len(points), workers)
    return feet


@kernel
def describe_feet(
    records: int,
    poses: Float64Array,
    points: Float64Array,
    limits: Float64Array,
    distances: Float64Array,
    closest: Float64Array,
    faces: Int64Array,
    normals: Float64Array,
    barycentric: Float64Array,
    directions: Float64Array,
    unsigned: BoolArray,
    start: int,
    stop: int,
) -> int:
    """Complete the rows of `Feet`, whose distances and faces are from `nearest_faces`."""
    bodies, budget = bodies_at(records, poses, 1), BUDGET
    feet = Feet(distances, closest, faces, normals, barycentric, directions, unsigned)
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
        later, soon = (
            faces[min(row + 2 * _LOOK_AHEAD, stop - 1)],
            faces[min(row + _LOOK_AHEAD, stop - 1)],
        )
        if later >= 0:
            prefetch(body.faces, 3 * later)
        if soon >= 0:
            prefetch_corners(body, soon)
        write_foot(body, point, for_row(limits, row), distances[row], faces[row], feet, row)
        budget -= location_cost(body)
    return stop
