"""Triangles that are moved, drawn in from their edges, or cut by a plane."""

from carom.geometry.closest import between, from_barycentric
from carom.geometry.convex.primitives import unit_or
from carom.geometry.vectors import ZERO, Point, Triangle, add, cross, dot, norm, put, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline

MOST_PARTS = 3


@inline
def put_triangle(corners: Float64Array, triangle: Triangle) -> None:
    for k in range(3):
        put(corners[k], triangle[k])


@inline
def shifted(triangle: Triangle, step: Point) -> Triangle:
    return add(triangle[0], step), add(triangle[1], step), add(triangle[2], step)


@helper
def incircle(triangle: Triangle) -> tuple[Point, float]:
    """The centre and the radius."""
    a, b, c = triangle
    bc, ca, ab = norm(subtract(c, b)), norm(subtract(a, c)), norm(subtract(b, a))
    if ab == 0.0:
        return a, 0.0
    length = bc + ca + ab
    center = from_barycentric(triangle, (bc / length, ca / length, ab / length))
    return center, norm(cross(unit_or(subtract(b, a), ZERO), subtract(center, a)))


@inline
def drawn_toward(triangle: Triangle, point: Point, share: float) -> Triangle:
    a, b, c = triangle
    return between(a, point, share), between(b, point, share), between(c, point, share)


@helper
def split_triangle(
    triangle: Triangle, origin: Point, normal: Point, noise: float, parts: Float64Array
) -> int:
    """Write its parts and count them: none unless it reaches beyond the noise on both sides."""
    for k in range(3):
        a, b, c = triangle[k], triangle[(k + 1) % 3], triangle[(k + 2) % 3]
        to_a, to_b = dot(normal, subtract(a, origin)), dot(normal, subtract(b, origin))
        if min(to_a, to_b) >= -noise or max(to_a, to_b) <= noise:
            continue
        on_ab, to_c = between(a, b, to_a / (to_a - to_b)), dot(normal, subtract(c, origin))
        if abs(to_c) <= noise:
            put_triangle(parts[0], (a, on_ab, c))
            put_triangle(parts[1], (on_ab, b, c))
            return 2
        if (to_c > 0.0) == (to_b > 0.0):  # or else the next edge has the lone corner first
            on_ac = between(a, c, to_a / (to_a - to_c))
            put_triangle(parts[0], (a, on_ab, on_ac))
            put_triangle(parts[1], (on_ab, b, c))
            put_triangle(parts[2], (on_ab, c, on_ac))
            return 3
    return 0
