"""The planes that part two elements.

The translations of `b` at which two convex elements meet are a convex set, their Minkowski
difference. Its facets are square to a face of either element, or to an edge of each. For a curved
shape or a hull those are only some of its tangent planes, and GJK adds one more.
"""

import math

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, height_along, moved_set
from carom.geometry.rays import power_to_one
from carom.geometry.transforms import Matrix
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    point_at,
    put,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, with_rows
from carom.search.depth.planes import PLANE_NUMBERS, Plane, set_plane

_MOST_AXES = 1 + 3 + 3 + 9
_AXIS_NUMBERS, PARTING_NUMBERS = 3 * _MOST_AXES, 2 * _MOST_AXES * PLANE_NUMBERS
_SHORTEST_AXIS = 2.0**-60  # across edges that are scaled to about 1; a shorter one may underflow


@inline
def _edges(shape: ConvexSet) -> Matrix:
    """Those of a triangle, scaled to about 1, or the axes of any other set."""
    if shape.kind != MESH:
        return shape.axes
    scale = power_to_one(shape.extent + 2.0**-1000)
    u, v = scaled(shape.axes[0], scale), scaled(shape.axes[1], scale)
    return u, v, subtract(v, u)


@inline
def _heights(shape: ConvexSet, axis: Point) -> tuple[float, float]:
    """The least and the greatest of the core along an axis, from its origin."""
    if shape.kind != MESH:
        return -height_along(shape, scaled(axis, -1.0)), height_along(shape, axis)
    p, q = dot(shape.axes[0], axis), dot(shape.axes[1], axis)
    return lesser(lesser(p, q), 0.0), greater(greater(p, q), 0.0)


@inline
def _overlaps(a: ConvexSet, b: ConvexSet, axis: Point) -> tuple[float, float]:
    """How far the core of `b` must move along an axis to pass that of `a`, and how far against."""
    (low_a, high_a), (low_b, high_b) = _heights(a, axis), _heights(b, axis)
    between = dot(axis, subtract(b.origin, a.origin))
    return high_a - low_b - between, high_b - low_a + between


@inline
def _parts(a: ConvexSet, b: ConvexSet, axis: Point, gap: float) -> bool:
    (along, against), length = _overlaps(a, b, axis), sum_norm(axis)
    return (lesser(along, against) < -gap * length) & (length > _SHORTEST_AXIS)


@inline
def facet_parts(a: ConvexSet, b: ConvexSet, gap: float) -> bool:
    """Whether a facet shows two triangles to be more than `gap` apart."""
    p, q = _edges(a), _edges(b)
    if _parts(a, b, cross(p[0], p[1]), gap) or _parts(a, b, cross(q[0], q[1]), gap):
        return True
    for u in p:
        if (
            _parts(a, b, cross(u, q[0]), gap)
            | _parts(a, b, cross(u, q[1]), gap)
            | _parts(a, b, cross(u, q[2]), gap)
        ):
            return True
    return False


@helper
def parting_planes(
    a: ConvexSet, b: ConvexSet, shift: Point, clearance: float, planes: Float64Array
) -> int:
    """List planes beyond which two elements are `clearance` apart, and return how many.

    The first is GJK's. If the elements are apart at `shift`, it is the furthest behind that.
    """
    axes, (p, q) = with_rows(local_array(_AXIS_NUMBERS, np.float64), 3), (_edges(a), _edges(b))
    put(axes[0], gap_between(a, moved_set(b, add(b.origin, shift)), -math.inf, math.inf).normal)
    count, listed, grown = 1, 0, a.radius + b.radius + clearance
    for kind, edges in ((a.kind, p), (b.kind, q)):
        for k in range(1 if kind == MESH else 3):
            put(axes[count], cross(edges[k], edges[(k + 1) % 3]))
            count += 1
    for k in range(9):
        put(axes[count], cross(p[k // 3], q[k % 3]))
        count += 1
    for k in range(count):
        axis = unit_or(point_at(axes, k), ZERO)
        if max_norm(axis) > 0.0:
            along, against = _overlaps(a, b, axis)
            set_plane(planes, listed, Plane(axis, along + grown))
            set_plane(planes, listed + 1, Plane(subtract(ZERO, axis), against + grown))
            listed += 2
    return listed
