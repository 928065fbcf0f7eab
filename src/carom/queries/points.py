"""Points against a shape: the closest point of its surface, the signed distance, containment."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.transforms import gain
from carom.geometry.vectors import Point, add, greater, max_norm, point_at, scaled
from carom.queries.inside import INSIDE, ON_SURFACE, OUTSIDE, locate, location_cost
from carom.queries.rows import BUDGET, for_all_rows, paired_rows
from carom.queries.surface import (
    TOUCHING,
    View,
    face_normal,
    nearest_face,
    primitive_foot,
    step_to_face,
    view_of,
)
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.errors import InputError
from carom.runtime.jit import inline, kernel
from carom.shapes.bodies import HULL, MESH, Bodies, Body, Table, body_at
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed, Shape
from carom.trees.descent import NO_LABEL
from carom.trees.volumes import node_radius

# A hull's faces may leave out points that are 1e-12 of its size outside them.
_HULL_DOUBT = 1e-11
_LEAST_DISTANCE = 5e-324  # so that the sign of a distance that rounds to 0 is still exact
_NOWHERE = (np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Closest:
    """For each point, the closest point of a surface. An empty shape gives inf, NaN and -1.

    `normal` points out of a solid, however its faces wind. On a mesh that is not solid it is on
    the side from which the face winds anticlockwise, before any mirror in the pose. On a mesh or
    a hull it is the normal of a face, even at an edge or a corner. A flat hull, and a face of no
    area, turn it toward the given point.
    """

    distance: Float64Array  # (n,): to the surface, from inside too
    point: Float64Array  # (n, 3)
    face: Int64Array  # (n,): of a mesh, and -1 for other shapes
    normal: Float64Array  # (n, 3), of unit length


def closest_points(shape: Any, points: ArrayLike, *, workers: int | None = None) -> Closest:
    """The point of the shape's surface that is closest to each of (n, 3) points.

    A batch of poses is paired with the points row by row.

    >>> import carom
    >>> found = closest_points(carom.Box([2, 2, 2]), [[3, 0, 0], [0, 0, 0.75]])
    >>> found.distance.tolist(), found.point.tolist()
    ([2.0, 0.25], [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    """
    table, rows = _shape_and_points(shape, points)
    n = len(rows)
    arrays = np.empty(n), np.empty((n, 3)), np.empty(n, np.int64), np.empty((n, 3))
    for_all_rows(partial(_find_closest, table.bodies, rows, *arrays), n, workers)
    return Closest(*arrays)


def signed_distance(shape: Any, points: ArrayLike, *, workers: int | None = None) -> Float64Array:
    """(n,): the distance from each point to the surface, negative inside a solid.

    It is 0 or less exactly where `contains` is true.

    >>> import carom
    >>> signed_distance(carom.Sphere(1), [[3, 0, 0], [0, 0, 0]])
    array([ 2., -1.])
    """
    table, rows = _shape_and_points(shape, points)
    distances = np.empty(len(rows))
    for_all_rows(partial(_measure, table.bodies, rows, distances), len(rows), workers)
    return distances


def contains(shape: Any, points: ArrayLike, *, workers: int | None = None) -> BoolArray:
    """(n,): whether each point is inside the shape or on its surface.

    Exact for a mesh, unless it has holes and is marked solid. One that is not solid contains only
    the points on its faces.

    >>> import carom
    >>> contains(carom.Cylinder(1, 2), [[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    array([ True,  True, False])
    """
    table, rows = _shape_and_points(shape, points)
    held = np.empty(len(rows), np.bool_)
    for_all_rows(partial(_mark_held, table.bodies, rows, held), len(rows), workers)
    return held


def _shape_and_points(shape: Any, points: ArrayLike) -> tuple[Table, Float64Array]:
    operand = as_operand(shape, "shape")
    if not isinstance(operand, Shape | Placed):
        raise InputError(f"shape must be one shape, placed or not, and not {type(shape).__name__}")
    table = operand._table()
    return table, paired_rows(table.batch, points=points)[0]


@inline
def _body_and_view(bodies: Bodies, row: int, first: View) -> tuple[Body, View]:
    body = body_at(bodies, row if len(bodies.poses) > 1 else 0)
    return body, view_of(body) if len(bodies.poses) > 1 and body.kind <= HULL else first


@inline
def _hull_doubt(body: Body, point: Point) -> float:
    size = gain(body.pose.linear) * (node_radius(body.tree, 0) / body.tree.zoom)
    return _HULL_DOUBT * size + TOUCHING * (max_norm(point) + max_norm(body.pose.shift))


@kernel
def _find_closest(
    bodies: Bodies,
    points: Float64Array,
    distances: Float64Array,
    feet: Float64Array,
    faces: Int64Array,
    normals: Float64Array,
    start: int,
    stop: int,
) -> int:
    first, budget = view_of(body_at(bodies, 0)), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        (body, view), point = _body_and_view(bodies, row, first), point_at(points, row)
        distance, foot, face, normal = np.inf, _NOWHERE, -1, _NOWHERE
        if body.kind > HULL:
            distance, foot, normal = primitive_foot(body, point)
        elif len(body.faces):
            distance, face, visits = nearest_face(body, view, point, np.inf)
            budget -= visits + len(body.boundary)
            step = step_to_face(body, face, point)
            foot, normal = add(point, step), face_normal(body, view.frame, face, scaled(step, -1.0))
        distances[row], faces[row] = abs(distance), face if body.kind == MESH else -1
        feet[row, 0], feet[row, 1], feet[row, 2] = foot
        normals[row, 0], normals[row, 1], normals[row, 2] = normal
    return stop


@kernel
def _measure(
    bodies: Bodies, points: Float64Array, distances: Float64Array, start: int, stop: int
) -> int:
    first, budget = view_of(body_at(bodies, 0)), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        (body, view), point = _body_and_view(bodies, row, first), point_at(points, row)
        if body.kind > HULL:
            distances[row] = primitive_foot(body, point).height
        elif len(body.faces):
            distance, _, visits = nearest_face(body, view, point, np.inf)
            budget -= visits + location_cost(body)
            touches = body.kind == HULL and distance <= _hull_doubt(body, point)
            place = ON_SURFACE if touches else locate(body, point)
            distance = 0.0 if place == ON_SURFACE else greater(distance, _LEAST_DISTANCE)
            distances[row] = -distance if place == INSIDE else distance
        else:
            distances[row] = np.inf
    return stop


@kernel
def _mark_held(bodies: Bodies, points: Float64Array, held: BoolArray, start: int, stop: int) -> int:
    budget = BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        body, point = body_at(bodies, row if len(bodies.poses) > 1 else 0), point_at(points, row)
        budget -= location_cost(body)
        if body.kind > HULL:
            held[row] = primitive_foot(body, point).height <= 0.0
        elif len(body.faces):
            held[row] = locate(body, point) != OUTSIDE or (
                body.kind == HULL
                and nearest_face(body, view_of(body), point, _hull_doubt(body, point))[1]
                != NO_LABEL
            )
        else:
            held[row] = False
    return stop
