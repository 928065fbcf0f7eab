"""Clip polygons, segments and triangles by planes. All of it is right to rounding."""

from carom.geometry.closest import between
from carom.geometry.vectors import Point, Triangle, dot, point_at, put
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64


@inline
def put_triangle(corners: Float64Array, triangle: Triangle) -> None:
    for k in range(3):
        put(corners[k], triangle[k])


@inline
def clip_polygon(polygon: Float64Array, normal: Point, offset: float, kept: Float64Array) -> int:
    """Write the corners of the part with `normal · x <= offset`, and count them.

    This is one step of Sutherland and Hodgman's algorithm. `kept` needs twice the polygon's rows.
    """
    start, count = point_at(polygon, len(polygon) - 1), int64(0)
    for k in range(len(polygon)):
        end = point_at(polygon, k)
        before, after = dot(normal, start) - offset, dot(normal, end) - offset
        if (before > 0.0) != (after > 0.0):
            put(kept[count], between(start, end, before / (before - after)))
            count += 1
        if after <= 0.0:
            put(kept[count], end)
            count += 1
        start = end
    return count


@helper
def clip_segment(p: Point, q: Point, normal: Point, offset: float) -> tuple[bool, Point, Point]:
    """Whether any of a segment has `normal · x <= offset`, and the ends of that part."""
    at_p, at_q = dot(normal, p) - offset, dot(normal, q) - offset
    if (at_p > 0.0) == (at_q > 0.0):
        return at_p <= 0.0, p, q
    crossing = between(p, q, at_p / (at_p - at_q))
    return (True, crossing, q) if at_p > 0.0 else (True, p, crossing)


@helper
def plane_section(triangle: Triangle, normal: Point, offset: float) -> tuple[bool, Point, Point]:
    """Whether a triangle passes through the plane `normal · x = offset`, and between which ends."""
    found, p, q = False, triangle[0], triangle[0]
    for k in range(3):
        start, end = triangle[k], triangle[(k + 1) % 3]
        before, after = dot(normal, start) - offset, dot(normal, end) - offset
        if (before > 0.0) != (after > 0.0):
            found, p, q = True, q, between(start, end, before / (before - after))
    return found, p, q
