"""The closest point of a surface to each of many points, and the normal there."""

from functools import partial

import numpy as np

from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.backends.cpu.points.surface import (
    closest_to_origin,
    face_seen_from,
    prefetch_corners,
    primitive_foot,
)
from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.geometry.convex.kinds import MESH, is_primitive
from carom.geometry.vectors import NOWHERE, add, point_at, put, scaled
from carom.results.points import Closest
from carom.runtime.arrays import Float64Array, Int64Array, address
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import prefetch
from carom.search.containment import is_inside, location_cost
from carom.search.surface.normals import face_normal
from carom.shapes.bodies import Table, body_at
from carom.shapes.body_pairs import first_instance
from carom.shapes.store.indexed import bodies_at

_LOOK_AHEAD = 4  # rows whose faces are on their way from memory


def closest_points(shape: Table, points: Float64Array, workers: int | None) -> Closest:
    count, (distances, faces) = len(points), nearest_faces(shape.bodies, points, workers)
    arrays = distances, np.empty((count, 3)), faces, np.empty((count, 3))
    step = partial(describe_feet, address(shape.bodies.shapes), shape.bodies.poses, points, *arrays)
    for_all_rows(step, count, workers)
    return Closest(*arrays)


@kernel
def describe_feet(
    records: int,
    poses: Float64Array,
    points: Float64Array,
    distances: Float64Array,
    feet: Float64Array,
    faces: Int64Array,
    normals: Float64Array,
    start: int,
    stop: int,
) -> int:
    """Add the closest point and the normal to each face that `nearest_faces` has found."""
    bodies, budget = bodies_at(records, poses, 1), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
        foot, normal, budget = NOWHERE, NOWHERE, budget - location_cost(body)
        if is_primitive(body.kind):
            height, foot, normal = primitive_foot(body, point)
            distances[row] = abs(height)
        elif len(body.faces):
            prefetch(body.faces, 3 * faces[min(row + 2 * _LOOK_AHEAD, stop - 1)])
            prefetch_corners(body, faces[min(row + _LOOK_AHEAD, stop - 1)])
            step = closest_to_origin(face_seen_from(body, faces[row], point))
            foot = add(point, step)
            normal = face_normal(body, body.tree.scale, faces[row], scaled(step, -1.0), is_inside)
        faces[row] = faces[row] if body.kind == MESH else -1
        put(feet[row], foot)
        put(normals[row], normal)
    return stop
