"""Where two triangles that meet do so. Exact tests choose the points; float64 places them."""

import math

import numpy as np

from carom.geometry.predicates import exact_area, exact_volume, orient2d, sides
from carom.geometry.triangles import line_pierces, triangles_meet
from carom.geometry.vectors import (
    Point,
    Triangle,
    add,
    dot,
    greater,
    max_norm,
    scaled,
    subtract,
    triangle_of,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array

# Each of six edges gives at most its first corner and three crossings.
_CORNER_NUMBERS = 6 * 4 * 3


@helper
def shared_segment(p: Triangle, q: Triangle) -> tuple[Point, Point]:
    """The two points of the intersection that are furthest apart, the lesser first.

    They are equal where the triangles touch in a point. Where the triangles overlap in a plane,
    they are the longest chord of the polygon that they share.
    """
    scale = _scale(p, q)
    p, q = _rescaled(p, scale), _rescaled(q, scale)
    corners = local_array(_CORNER_NUMBERS, np.float64)
    count = _clip_edges(q, p, corners, _clip_edges(p, q, corners, 0))
    longest, ends = -1.0, (p[0], p[0])
    for i in range(count):
        for j in range(count):
            a, b = _corner(corners, i), _corner(corners, j)
            chord = subtract(b, a)
            length = dot(chord, chord)
            # Ties go by position, so that swapping the triangles changes nothing.
            if length > longest or (length == longest and _precedes(a, b, ends[0], ends[1])):
                longest, ends = length, (a, b)
    return scaled(ends[0], 1.0 / scale), scaled(ends[1], 1.0 / scale)


@inline
def _precedes(a: Point, b: Point, c: Point, d: Point) -> bool:
    first, second = a + b, c + d
    for k in range(6):
        if first[k] != second[k]:
            return first[k] < second[k]
    return False


@inline
def _scale(p: Triangle, q: Triangle) -> float:
    """A power of two that enlarges tiny triangles, exactly, so that volumes do not underflow."""
    extent = 2.0**-1000
    for k in range(3):
        extent = greater(extent, greater(max_norm(p[k]), max_norm(q[k])))
    return greater(1.0, math.ldexp(1.0, 8 - math.frexp(extent)[1]))


@inline
def _rescaled(triangle: Triangle, scale: float) -> Triangle:
    return scaled(triangle[0], scale), scaled(triangle[1], scale), scaled(triangle[2], scale)


@inline
def _corner(corners: Float64Array, index: int) -> Point:
    return corners[3 * index], corners[3 * index + 1], corners[3 * index + 2]


@inline
def _append(corners: Float64Array, count: int, point: Point) -> int:
    corners[3 * count], corners[3 * count + 1], corners[3 * count + 2] = point
    return count + 1


@inline
def _zero_between(a: Point, at_a: float, b: Point, at_b: float) -> Point:
    """Where a linear function with opposite signs at `a` and `b` is zero."""
    return add(a, scaled(subtract(b, a), at_a / (at_a - at_b)))


@helper
def _clip_edges(p: Triangle, q: Triangle, corners: Float64Array, count: int) -> int:
    """Append the corners of the intersection that lie on the edges of `p`."""
    found = sides(q, p)
    for k in range(3):
        a, b = p[k], p[(k + 1) % 3]
        side_a, side_b = found[k], found[(k + 1) % 3]
        if side_a == 0 and triangles_meet((a, a, a), q):
            count = _append(corners, count, a)
        if side_a * side_b < 0 and line_pierces(a, b, q):
            at_a, at_b = exact_volume(q[0], q[1], q[2], a), exact_volume(q[0], q[1], q[2], b)
            count = _append(corners, count, _zero_between(a, at_a, b, at_b))
        if side_a == 0 and side_b == 0:
            for j in range(3):
                count = _cross_edges(a, b, q[j], q[(j + 1) % 3], corners, count)
    return count


@helper
def _cross_edges(a: Point, b: Point, c: Point, d: Point, corners: Float64Array, count: int) -> int:
    """Append the point strictly between `a` and `b` at which the edge from `c` to `d` crosses."""
    for axis in range(3):
        if orient2d(c, d, a, axis) * orient2d(c, d, b, axis) < 0:
            if not triangles_meet((a, b, b), (c, d, d)):
                return count
            at_a, at_b = exact_area(c, d, a, axis), exact_area(c, d, b, axis)
            return _append(corners, count, _zero_between(a, at_a, b, at_b))
    return count


@inline
def cut_pair(triangles: Float64Array, segment: Float64Array) -> None:
    """Write the `shared_segment` of (2, 3, 3) triangles into a (2, 3) array."""
    ends = shared_segment(triangle_of(triangles[0]), triangle_of(triangles[1]))
    for end in range(2):
        segment[end, 0], segment[end, 1], segment[end, 2] = ends[end]
