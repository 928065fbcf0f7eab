"""Points against a shape: the closest point of its surface, the signed distance, containment."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.vectors import NOWHERE, add, greater, point_at, put, scaled
from carom.gpu.select import common_device
from carom.queries.inside import INSIDE, ON_SURFACE, OUTSIDE, is_inside, locate, location_cost
from carom.queries.point_faces import hull_doubt, nearest_faces
from carom.queries.rows import BUDGET, for_all_rows, paired_rows
from carom.queries.surface import (
    closest_to_origin,
    face_normal,
    face_seen_from,
    prefetch_corners,
    primitive_foot,
)
from carom.queries.tasks import first_placement
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import inline, kernel
from carom.runtime.primitives import prefetch
from carom.runtime.stored import Record
from carom.shapes.bodies import HULL, MESH, Bodies, Table, body_at
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed, Shape

_LEAST_DISTANCE = 5e-324  # so that the sign of a distance that rounds to 0 is still exact
_LOOK_AHEAD = 4  # rows whose faces are on their way from memory


@dataclass(frozen=True, eq=False)
class Closest(Record):
    """For each point, the closest point of a surface. An empty shape gives inf, NaN and -1.

    - `distance`, (n,), is to the surface, from inside too.
    - `point` is (n, 3).
    - `face`, (n,), is that of a mesh, and -1 for other shapes.
    - `normal`, (n, 3), is of unit length, and points out of a solid however its faces wind. On a
      mesh that is not solid it is on the side from which the face winds anticlockwise, before any
      mirror in the pose. On a mesh or a hull it is the normal of a face, even at an edge or a
      corner. A flat hull, and a face of no area, turn it toward the given point.
    """

    distance: Float64Array
    point: Float64Array
    face: Int64Array
    normal: Float64Array


def closest_points(shape: Any, points: ArrayLike, *, workers: int | None = None) -> Closest:
    """The point of the shape's surface that is closest to each of (n, 3) points.

    A batch of poses is paired with the points row by row.

    >>> import carom
    >>> found = closest_points(carom.Box([2, 2, 2]), [[3, 0, 0], [0, 0, 0.75]])
    >>> found.distance.tolist(), found.point.tolist()
    ([2.0, 0.25], [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    """
    workers = worker_limit(workers)
    if device := common_device(shape=shape, points=points):
        from carom.queries.device.points import closest_points_on

        return closest_points_on(device, shape, points)
    table, rows = _shape_and_points(shape, points)
    n = len(rows)
    distances, faces = nearest_faces(table.bodies, rows, workers)
    arrays = distances, np.empty((n, 3)), faces, np.empty((n, 3))
    for_all_rows(partial(_describe, table.bodies, rows, *arrays), n, workers)
    return Closest(*arrays)


def signed_distance(shape: Any, points: ArrayLike, *, workers: int | None = None) -> Float64Array:
    """(n,): the distance from each point to the surface, negative inside a solid.

    It is 0 or less exactly where `contains` is true.

    >>> import carom
    >>> signed_distance(carom.Sphere(1), [[3, 0, 0], [0, 0, 0]])
    array([ 2., -1.])
    """
    workers = worker_limit(workers)
    if device := common_device(shape=shape, points=points):
        from carom.queries.device.points import signed_distance_on

        return signed_distance_on(device, shape, points)
    table, rows = _shape_and_points(shape, points)
    distances, _ = nearest_faces(table.bodies, rows, workers)
    for_all_rows(partial(_give_signs, table.bodies, rows, distances), len(rows), workers)
    return distances


def contains(shape: Any, points: ArrayLike, *, workers: int | None = None) -> BoolArray:
    """(n,): whether each point is inside the shape or on its surface.

    Exact for a mesh, unless it has holes and is marked solid. One that is not solid contains only
    the points on its faces.

    >>> import carom
    >>> contains(carom.Cylinder(1, 2), [[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    array([ True,  True, False])
    """
    workers = worker_limit(workers)
    if device := common_device(shape=shape, points=points):
        from carom.queries.device.points import contains_on

        return contains_on(device, shape, points)
    table, rows = _shape_and_points(shape, points)
    held = np.empty(len(rows), np.bool_)
    for_all_rows(partial(_mark_held, table.bodies, rows, held), len(rows), workers)
    if table.bodies.shapes["kind"][0] == HULL:
        held |= nearest_faces(table.bodies, rows, workers, touching=True)[1] >= 0
    return held


def one_shape(shape: Any) -> Shape | Placed:
    operand = as_operand(shape, "shape")
    if not isinstance(operand, Shape | Placed):
        raise InputError(f"shape must be one shape, placed or not, and not {type(shape).__name__}")
    return operand


def _shape_and_points(shape: Any, points: ArrayLike) -> tuple[Table, Float64Array]:
    table = one_shape(shape)._table()
    return table, paired_rows(table.batch, points=points)[0]


@kernel
def _describe(
    bodies: Bodies,
    points: Float64Array,
    distances: Float64Array,
    feet: Float64Array,
    faces: Int64Array,
    normals: Float64Array,
    start: int,
    stop: int,
) -> int:
    """Complete what `nearest_faces` has found."""
    budget = BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_placement(bodies, row)), point_at(points, row)
        foot, normal, budget = NOWHERE, NOWHERE, budget - location_cost(body)
        if body.kind > HULL:
            height, foot, normal = primitive_foot(body, point)
            distances[row] = abs(height)
        elif len(body.faces):
            prefetch(body.faces, 3 * faces[min(row + 2 * _LOOK_AHEAD, stop - 1)])
            prefetch_corners(body, faces[min(row + _LOOK_AHEAD, stop - 1)])
            step = closest_to_origin(face_seen_from(body, faces[row], point))
            foot = add(point, step)
            normal = face_normal(body, body.tree.zoom, faces[row], scaled(step, -1.0), is_inside)
        faces[row] = faces[row] if body.kind == MESH else -1
        put(feet[row], foot)
        put(normals[row], normal)
    return stop


@inline
def signed_by(place: int, distance: float) -> float:
    distance = 0.0 if place == ON_SURFACE else greater(distance, _LEAST_DISTANCE)
    return -distance if place == INSIDE else distance


@kernel
def _give_signs(
    bodies: Bodies, points: Float64Array, distances: Float64Array, start: int, stop: int
) -> int:
    """Turn what `nearest_faces` has found into signed distances."""
    budget = BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_placement(bodies, row)), point_at(points, row)
        if body.kind > HULL:
            distances[row] = primitive_foot(body, point).height
        elif len(body.faces):
            touches = body.kind == HULL and distances[row] <= hull_doubt(body, point)
            place, cost = (ON_SURFACE, 0) if touches else locate(body, point)
            distances[row], budget = signed_by(place, distances[row]), budget - cost
    return stop


@kernel
def _mark_held(bodies: Bodies, points: Float64Array, held: BoolArray, start: int, stop: int) -> int:
    budget = BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, first_placement(bodies, row)), point_at(points, row)
        if body.kind > HULL:
            held[row] = primitive_foot(body, point).height <= 0.0
        else:
            place, cost = locate(body, point) if len(body.faces) else (OUTSIDE, 0)
            held[row], budget = place != OUTSIDE, budget - cost
    return stop
