"""Which points are inside a shape, and their signed distances."""

from functools import partial

import numpy as np

from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.geometry.convex.kinds import HULL
from carom.geometry.vectors import point_at
from carom.runtime.arrays import BoolArray, Float64Array, address
from carom.runtime.compile.jit import kernel
from carom.search.probes.point_body import holds, with_sign
from carom.shapes.bodies import Table, body_at
from carom.shapes.body_pairs import first_instance
from carom.shapes.store.indexed import bodies_at


def signed_distance(shape: Table, points: Float64Array, workers: int | None) -> Float64Array:
    distances, _ = nearest_faces(shape.bodies, points, workers)
    for_all_rows(
        partial(give_signs, address(shape.bodies.shapes), shape.bodies.poses, points, distances),
        len(points),
        workers,
    )
    return distances


def contains(shape: Table, points: Float64Array, workers: int | None) -> BoolArray:
    held = np.empty(len(points), np.bool_)
    for_all_rows(
        partial(mark_held, address(shape.bodies.shapes), shape.bodies.poses, points, held),
        len(points),
        workers,
    )
    if shape.bodies.shapes["kind"][0] == HULL:
        held |= nearest_faces(shape.bodies, points, workers, touching=True)[1] >= 0
    return held


@kernel
def give_signs(
    records: int,
    poses: Float64Array,
    points: Float64Array,
    distances: Float64Array,
    start: int,
    stop: int,
) -> int:
    """Turn what `nearest_faces` has found into signed distances."""
    bodies, budget = bodies_at(records, poses, 1), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
        distances[row], cost = with_sign(body, point, distances[row])
        budget -= cost
    return stop


@kernel
def mark_held(
    records: int, poses: Float64Array, points: Float64Array, held: BoolArray, start: int, stop: int
) -> int:
    bodies, budget = bodies_at(records, poses, 1), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
        held[row], cost = holds(body, point)
        budget -= cost
    return stop
