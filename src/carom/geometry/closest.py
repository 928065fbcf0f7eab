"""The closest points of points, segments and triangles, in barycentric coordinates.

Any element may be degenerate, and the scale does not matter. The coordinates always name points of
the elements, so a distance made from them is never too small by more than its own rounding.
"""

from carom.geometry.vectors import (
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    scaled,
    subtract,
)
from carom.runtime.compile.jit import helper, inline

Barycentric = tuple[float, float, float]


@inline
def _clamped(value: float) -> float:
    """The value clamped to [0, 1]. The NaN of a degenerate element becomes 0."""
    return lesser(greater(value, 0.0), 1.0)


@inline
def shrink_factor(a: Point, b: Point, c: Point) -> float:
    """The factor that scales three vectors so that fourth powers neither under- nor overflow."""
    return 1.0 / greater(greater(max_norm(a), max_norm(b)), greater(max_norm(c), 2.0**-1020))


@inline
def between(a: Point, b: Point, share: float) -> Point:
    return add(a, scaled(subtract(b, a), share))


@inline
def from_barycentric(triangle: Triangle, barycentric: Barycentric) -> Point:
    a, b, c = triangle
    return add(
        a, add(scaled(subtract(b, a), barycentric[1]), scaled(subtract(c, a), barycentric[2]))
    )


@inline
def share_along(offset: Point, side: Point) -> tuple[float, float]:
    """The point of the segment from 0 to `side` that is closest to `offset`.

    Returns its share of the way along the segment, and its squared distance from `offset`.
    """
    share = _clamped(dot(offset, side) / dot(side, side))
    gap = subtract(offset, scaled(side, share))
    return share, dot(gap, gap)


@helper
def closest_on_triangle(point: Point, triangle: Triangle) -> Barycentric:
    """The barycentric coordinates of the triangle's point that is closest to `point`."""
    a, b, c = triangle
    u, v, p = subtract(b, a), subtract(c, a), subtract(point, a)
    shrink = shrink_factor(u, v, p)
    u, v, p = scaled(u, shrink), scaled(v, shrink), scaled(p, shrink)
    share, least = share_along(p, u)
    barycentric = 1.0 - share, share, 0.0
    share, squared = share_along(p, v)
    if squared < least:
        least, barycentric = squared, (1.0 - share, 0.0, share)
    share, squared = share_along(subtract(p, u), subtract(v, u))
    if squared < least:
        least, barycentric = squared, (0.0, 1.0 - share, share)
    # The interior only competes with the edges, because a sliver's coordinates are inaccurate.
    normal = cross(u, v)
    per_area = 1.0 / dot(normal, normal)
    along_u, along_v = dot(cross(p, v), normal) * per_area, dot(cross(u, p), normal) * per_area
    gap = subtract(p, add(scaled(u, along_u), scaled(v, along_v)))
    if along_u > 0.0 and along_v > 0.0 and along_u + along_v < 1.0 and dot(gap, gap) <= least:
        return 1.0 - along_u - along_v, along_u, along_v
    return barycentric


@helper
def closest_between_segments(a: Point, b: Point, c: Point, d: Point) -> tuple[float, float]:
    """The closest points of two segments, as shares of the way from `a` to `b` and `c` to `d`."""
    u, v, p = subtract(b, a), subtract(d, c), subtract(c, a)
    shrink = shrink_factor(u, v, p)
    u, v, p = scaled(u, shrink), scaled(v, shrink), scaled(p, shrink)
    # Cross products stay accurate for lines that are nearly parallel; dot products would cancel.
    normal = cross(u, v)
    first = _clamped(dot(cross(p, v), normal) / dot(normal, normal))
    second, _ = share_along(subtract(scaled(u, first), p), v)
    first, _ = share_along(add(p, scaled(v, second)), u)
    return first, second
