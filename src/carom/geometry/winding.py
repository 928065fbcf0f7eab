"""What one triangle adds to the winding number of a surface about a point."""

import math

from carom.geometry.predicates import orient2d, orient3d, sign
from carom.geometry.vectors import Point, Triangle, cross, dot, max_norm, scaled, subtract
from carom.runtime.jit import helper, inline


@inline
def _side_of_edge(a: Point, b: Point, point: Point) -> int:
    """`orient2d` from the x axis, with the point moved by an infinitesimal (0, e, e²)."""
    side = orient2d(a, b, point, 0)
    if side:
        return side
    return sign(a[2] - b[2]) if a[2] != b[2] else sign(b[1] - a[1])


@helper
def ray_crossing(triangle: Triangle, point: Point) -> int:
    """1 if the ray from `point` along +x leaves through the triangle, -1 if it enters, else 0.

    Exact for a point that is not on the triangle. Every triangle sees the same infinitesimal move
    of the ray, so it never meets an edge or a corner.
    """
    a, b, c = triangle
    facing = _side_of_edge(a, b, point)
    if _side_of_edge(b, c, point) != facing or _side_of_edge(c, a, point) != facing:
        return 0
    return facing if orient3d(a, b, c, point) == -facing else 0


@inline
def _direction(start: Point, end: Point) -> Point:
    offset = subtract(end, start)
    offset = scaled(offset, 1.0 / (max_norm(offset) + 2.0**-1020))
    return scaled(offset, 1.0 / math.sqrt(dot(offset, offset) + 2.0**-1020))


@helper
def solid_angle(triangle: Triangle, point: Point) -> float:
    """The signed solid angle of the triangle, positive from behind (Van Oosterom and Strackee)."""
    a = _direction(point, triangle[0])
    b = _direction(point, triangle[1])
    c = _direction(point, triangle[2])
    return 2.0 * math.atan2(dot(a, cross(b, c)), 1.0 + dot(a, b) + dot(b, c) + dot(c, a))
