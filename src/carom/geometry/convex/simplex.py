"""The point of a simplex that is nearest to the origin, with a direction that can be trusted.

Near contact the nearest point is tiny, and its plain float64 coordinates are mostly rounding. Its
direction is then wrong, and so is the separating plane, which is what makes GJK stall. Here the
corners lie on a grid, so that edges are exact, and every cross product is compensated. A direction
is thus right to a few ulps of angle, however short the gap or thin the simplex. Two features are
confused only where their directions agree that closely. No two distances are ever compared, since
they differ only in the second order.

A simplex is a flat array of up to four `Corner`s.
"""

import math
from typing import NamedTuple

from carom.geometry.closest import between, from_barycentric, share_along
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import Corner
from carom.geometry.predicates import exact_volume
from carom.geometry.vectors import (
    ZERO,
    Point,
    absolute,
    cross,
    dot,
    max_norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import fma, int64, lowest_bit, mul_rn

CORNER_NUMBERS = 6
SIMPLEX_NUMBERS = 4 * CORNER_NUMBERS
# With u = 2^-53, a compensated cross product is off by 2u in each term, and a dot product by 3u.
_VOLUME_ERROR = 2.0**-50
# Barycentric coordinates must give back the point that they stand for to within this distance.
_RESIDUAL = 2.0**-42
_NONE = -1


class NearestFeature(NamedTuple):
    corners: int  # how many are left. With 4, the simplex holds the origin.
    direction: Point  # from the feature toward the origin, of any length
    distance: float


@inline
def point_of(simplex: Float64Array, k: int) -> Point:
    at = k * CORNER_NUMBERS
    return simplex[at], simplex[at + 1], simplex[at + 2]


@inline
def corner_at(simplex: Float64Array, k: int) -> Corner:
    at = k * CORNER_NUMBERS + 3
    return Corner(point_of(simplex, k), (simplex[at], simplex[at + 1], simplex[at + 2]))


@inline
def set_corner(simplex: Float64Array, k: int, corner: Corner) -> None:
    at = k * CORNER_NUMBERS
    simplex[at], simplex[at + 1], simplex[at + 2] = corner.point
    simplex[at + 3], simplex[at + 4], simplex[at + 5] = corner.on_a


@inline
def _minor(a: float, b: float, c: float, d: float) -> float:
    """`a * b - c * d` to 2 ulps of the result, by Kahan's compensation."""
    second = mul_rn(c, d)
    return fma(a, b, -second) + fma(-c, d, second)


@inline
def accurate_cross(a: Point, b: Point) -> Point:
    """The cross product, with each coordinate right to 2 ulps however much cancels."""
    return (
        _minor(a[1], b[2], a[2], b[1]),
        _minor(a[2], b[0], a[0], b[2]),
        _minor(a[0], b[1], a[1], b[0]),
    )


@inline
def _is_beyond(normal: Point, w: Point, p: Point, q: Point) -> bool:
    """Whether the origin is on the side of the face (w, p, q) that its normal points to. Exact."""
    volume = dot(normal, w)
    if abs(volume) <= _VOLUME_ERROR * dot(absolute(normal), absolute(w)):
        volume = exact_volume(ZERO, w, p, q)
    return volume < 0.0


@inline
def _feature_of_triangle(a: Point, b: Point, w: Point) -> tuple[int, int, Point]:
    """The older corners of the nearest feature, with its normal or its edge's moment `w × p`."""
    to_a, to_b = subtract(a, w), subtract(b, w)
    normal, moment_a, moment_b = (
        accurate_cross(to_a, to_b),
        accurate_cross(w, a),
        accurate_cross(w, b),
    )
    within_a, within_b = dot(normal, moment_a) > 0.0, dot(normal, moment_b) < 0.0
    if within_a & within_b:
        return 0, 1, normal
    if (not within_a) & (dot(w, to_a) < 0.0):
        return 0, _NONE, moment_a
    return 1 if dot(w, to_b) < 0.0 else _NONE, _NONE, moment_b


@inline
def _feature_of_tetrahedron(a: Point, b: Point, c: Point, w: Point) -> tuple[int, int, Point]:
    """As for a triangle, or (3, 3) for the inside. Seen from w, abc must run anticlockwise."""
    to_a, to_b, to_c = subtract(a, w), subtract(b, w), subtract(c, w)
    ab, bc, ca = accurate_cross(to_a, to_b), accurate_cross(to_b, to_c), accurate_cross(to_c, to_a)
    beyond = int64(_is_beyond(ab, w, a, b)) | _is_beyond(bc, w, b, c) << 1
    beyond |= _is_beyond(ca, w, c, a) << 2
    if not beyond:
        return 3, 3, ZERO
    at_a, at_b, at_c = accurate_cross(w, a), accurate_cross(w, b), accurate_cross(w, c)
    # Bit k is set if, seen along face k's normal, the origin is within its first or second edge.
    first = int64(dot(ab, at_a) > 0.0) | (dot(bc, at_b) > 0.0) << 1 | (dot(ca, at_c) > 0.0) << 2
    second = int64(dot(ab, at_b) < 0.0) | (dot(bc, at_c) < 0.0) << 1 | (dot(ca, at_a) < 0.0) << 2
    faces = beyond & first & second
    if faces:
        face = lowest_bit(faces)
        return face, (9 >> 2 * face) & 3, ab if face == 0 else bc if face == 1 else ca
    ahead = int64(dot(w, to_a) < 0.0) | (dot(w, to_b) < 0.0) << 1 | (dot(w, to_c) < 0.0) << 2
    edges = ahead & ~(first | second << 1 | second >> 2)
    # Where three regions meet, rounding may leave the origin in none. Then any of them will do.
    edge = lowest_bit((edges if edges else ahead) | 8)
    return edge if edge < 3 else _NONE, _NONE, at_a if edge == 0 else at_b if edge == 1 else at_c


@inline
def add_corner(simplex: Float64Array, count: int, new: Corner) -> NearestFeature:
    """Add a corner, and keep only the feature that is nearest to the origin.

    The corner must be clearly nearer than the plane of the last feature, so that it is in the next.
    """
    w, i, j, vector = new.point, int64(_NONE), int64(_NONE), ZERO
    if count == 1:
        a = point_of(simplex, 0)
        i, vector = 0 if dot(w, subtract(a, w)) < 0.0 else _NONE, accurate_cross(w, a)
    elif count == 2:
        i, j, vector = _feature_of_triangle(point_of(simplex, 0), point_of(simplex, 1), w)
    elif count == 3:
        a, b, c = point_of(simplex, 0), point_of(simplex, 1), point_of(simplex, 2)
        i, j, vector = _feature_of_tetrahedron(a, b, c, w)
    if i == _NONE:
        set_corner(simplex, 0, new)
        return NearestFeature(int64(1), scaled(w, -1.0), math.sqrt(dot(w, w)))
    if j == _NONE:
        other = corner_at(simplex, i)
        set_corner(simplex, 0, other)
        set_corner(simplex, 1, new)
        edge = subtract(other.point, w)
        distance = math.sqrt(dot(vector, vector) / dot(edge, edge))
        return NearestFeature(int64(2), cross(vector, edge), distance)
    if i == 3:
        set_corner(simplex, 3, new)
        return NearestFeature(int64(4), ZERO, 0.0)
    height = dot(vector, w)
    i, j = (j, i) if height > 0.0 else (i, j)  # so that it runs anticlockwise seen from the origin
    first, second = corner_at(simplex, i), corner_at(simplex, j)
    set_corner(simplex, 0, first)
    set_corner(simplex, 1, second)
    set_corner(simplex, 2, new)
    direction = scaled(vector, -1.0 if height > 0.0 else 1.0)
    return NearestFeature(int64(3), direction, abs(height) / math.sqrt(dot(vector, vector)))


@inline
def _blend(p: Corner, q: Corner, share: float) -> Corner:
    return Corner(between(p.point, q.point, share), between(p.on_a, q.on_a, share))


@inline
def _nearest_on_edge(p: Corner, q: Corner, target: Point) -> Corner:
    return _blend(p, q, share_along(subtract(target, p.point), subtract(q.point, p.point))[0])


@inline
def volumes_along(a: Point, b: Point, c: Point, direction: Point) -> Point:
    """Unnormalised barycentric coordinates of where a line through the origin meets a triangle."""
    return (
        dot(direction, accurate_cross(b, c)),
        dot(direction, accurate_cross(c, a)),
        dot(direction, accurate_cross(a, b)),
    )


@inline
def _combined(a: Corner, b: Corner, c: Corner, volumes: Point) -> Corner:
    barycentric = scaled(volumes, 1.0 / (volumes[0] + volumes[1] + volumes[2]))
    return Corner(
        from_barycentric((a.point, b.point, c.point), barycentric),
        from_barycentric((a.on_a, b.on_a, c.on_a), barycentric),
    )


@helper
def point_along(a: Corner, b: Corner, c: Corner, direction: Point) -> Corner:
    """The point of a triangle on a line through the origin, which may miss it only by rounding.

    Across a sliver float64 cannot find it, which shows in a residual. Exact volumes then do.
    """
    volumes = volumes_along(a.point, b.point, c.point, direction)
    way = math.copysign(1.0, volumes[0] + volumes[1] + volumes[2])
    found = _combined(a, b, c, upper_corner(scaled(volumes, way), ZERO))
    if max_norm(cross(found.point, direction)) <= _RESIDUAL * max_norm(direction):
        return found
    volumes = (
        exact_volume(ZERO, direction, b.point, c.point),
        exact_volume(ZERO, direction, c.point, a.point),
        exact_volume(ZERO, direction, a.point, b.point),
    )
    total = volumes[0] + volumes[1] + volumes[2]
    u, v, w = scaled(volumes, math.copysign(1.0, total))
    if u > 0.0 and v > 0.0 and w > 0.0:
        return _combined(a, b, c, volumes)
    # The line passes through an edge, or just outside it. Seen along the line, that is nearest.
    unit, least = unit_or(direction, ZERO), math.inf
    for p, q in ((a, b), (b, c), (c, a)):
        share, gap = share_along(cross(unit, p.point), cross(subtract(q.point, p.point), unit))
        if gap < least:
            least, found = gap, _blend(p, q, share)
    return found


@inline
def witness(simplex: Float64Array, feature: NearestFeature) -> Corner:
    """The point of the feature that is nearest to the origin, and the point of A behind it."""
    if feature.corners == 1:
        return corner_at(simplex, 0)
    a, b = corner_at(simplex, 0), corner_at(simplex, 1)
    if feature.corners == 2:
        return _nearest_on_edge(a, b, ZERO)
    if feature.corners == 3:
        return point_along(a, b, corner_at(simplex, 2), feature.direction)
    apex = corner_at(simplex, 3)
    return _nearest_on_edge(apex, point_along(a, b, corner_at(simplex, 2), apex.point), ZERO)
