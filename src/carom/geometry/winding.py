"""What one triangle or edge adds to the winding number of a surface about a point."""

import math

from carom.geometry.predicates import orient2d, orient3d, sign
from carom.geometry.vectors import Point, Triangle, dot, max_norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline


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
def _bearing(start: Point, end: Point) -> Point:
    """For the unit vector (x, y, z) from one point to another, a multiple of (1 - x, y, z).

    That vanishes along +x, where the infinitesimal move of `ray_crossing` gives its direction.
    """
    offset = subtract(end, start)
    x, y, z = scaled(offset, 1.0 / (max_norm(offset) + 2.0**-1020))
    length = math.sqrt(x * x + y * y + z * z)
    if x <= 0.0:
        return length - x, y, z
    aside = abs(y) + abs(z)
    if aside == 0.0:
        return 0.0, -1.0, 0.0
    return (y / aside * y + z / aside * z) / (length + x), y / aside, z / aside


@helper
def rim_angle(a: Point, b: Point, point: Point) -> float:
    """The signed solid angle of the strip that runs from an edge to infinity along -x.

    Such strips close an open surface without meeting the ray of `ray_crossing`. So the surface's
    own solid angle is 4 pi for each crossing, plus this for each edge of its boundary. The formula
    is Van Oosterom and Strackee's, and its sign is exact, so it jumps just where the count does.
    """
    p, q = _bearing(point, a), _bearing(point, b)
    half = math.atan2(abs(p[1] * q[2] - p[2] * q[1]), dot(p, q))
    return -2.0 * _side_of_edge(a, b, point) * half
