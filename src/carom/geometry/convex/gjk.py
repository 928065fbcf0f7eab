"""The distance between two convex sets, from their support functions alone.

Gilbert, Johnson and Keerthi, "A Fast Procedure for Computing the Distance Between Complex Objects
in Three-Dimensional Space" (1988). It works on the set of differences A - B, scaled to a size of
about 1, whose point nearest to the origin gives the gap.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from carom.geometry.closest import between, closest_on_triangle, from_barycentric, share_along
from carom.geometry.predicates import orient3d
from carom.geometry.vectors import ZERO, Point, add, cross, dot, greater, same, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline

# For a pair and a direction: the furthest point of A - B, and the point of A that it came from.
Support = Callable[[Any, Point], tuple[Point, Point]]
SimplexWeights = tuple[float, float, float, float]

# A simplex is up to four corners, each a point of A - B and then its point of A.
CORNER_NUMBERS = 6
SIMPLEX_NUMBERS = 4 * CORNER_NUMBERS


_MOST_STEPS = 128  # polytopes need under twenty; a curved side gains a bit or two with each
# Near the end a step may gain less than rounding can show, and yet open the way for the next.
_MOST_IDLE_STEPS = 4
_TINY = 2.0**-1000  # keeps every corner of a tetrahedron that holds the origin


class GjkResult(NamedTuple):
    least: float  # no two points are closer
    distance: float  # these two are this close
    gap: Point  # from the point of B to that of A
    point_a: Point
    corners: int  # left in the simplex


@inline
def corner(simplex: Float64Array, k: int, part: int) -> Point:
    at = k * CORNER_NUMBERS + 3 * part
    return simplex[at], simplex[at + 1], simplex[at + 2]


@inline
def set_corner(simplex: Float64Array, k: int, difference: Point, point_a: Point) -> None:
    at = k * CORNER_NUMBERS
    simplex[at], simplex[at + 1], simplex[at + 2] = difference
    simplex[at + 3], simplex[at + 4], simplex[at + 5] = point_a


@inline
def gjk(
    support: Support,
    pair: Any,
    guess: Point,
    enough: float,
    too_far: float,
    precision: float,
    simplex: Float64Array,
) -> GjkResult:
    """Stops once the distance is at most `enough`, surely above `too_far`, or known to `precision`.

    `guess` is roughly from A to B.
    """
    gap, point_a = scaled(guess, -1.0), ZERO
    count, idle, least, distance = 0, 0, -math.inf, math.inf
    for _ in range(_MOST_STEPS):
        if distance <= enough and count:
            break
        furthest, furthest_a = support(pair, scaled(gap, -1.0))
        least = greater(dot(gap, furthest) / math.sqrt(dot(gap, gap)), least)
        if count == 0:
            set_corner(simplex, 0, furthest, furthest_a)
            gap = furthest
            point_a = furthest_a
            count = 1
            distance = math.sqrt(dot(furthest, furthest))
            if least > too_far:
                break
            continue
        known = False
        for k in range(count):
            known |= same(corner(simplex, k, 0), furthest)
        if known or least > too_far or distance - least <= precision:
            break
        set_corner(simplex, count, furthest, furthest_a)
        nearer, weights = _nearest_in_simplex(simplex, count + 1)
        length = math.sqrt(dot(nearer, nearer))
        idle = idle + 1 if length >= distance else 0
        if idle > _MOST_IDLE_STEPS or length > distance + precision:
            break
        gap, distance = nearer, length
        count, point_a = _keep_weighted(simplex, count + 1, weights)
    return GjkResult(least, distance, gap, point_a, count)


@inline
def _keep_weighted(simplex: Float64Array, count: int, weights: SimplexWeights) -> tuple[int, Point]:
    """Drop the corners that have no weight. Returns how many are left, and the point of A."""
    kept, base, offset = 0, corner(simplex, count - 1, 1), ZERO
    for k in range(count):
        if weights[k] > 0.0:
            offset = add(offset, scaled(subtract(corner(simplex, k, 1), base), weights[k]))
            set_corner(simplex, kept, corner(simplex, k, 0), corner(simplex, k, 1))
            kept += 1
    return kept, add(base, offset)


@inline
def _nearest_in_simplex(simplex: Float64Array, count: int) -> tuple[Point, SimplexWeights]:
    a, b = corner(simplex, 0, 0), corner(simplex, 1, 0)
    if count == 2:
        share, _ = share_along(scaled(a, -1.0), subtract(b, a))
        return _on_edge(between(a, b, share), a, b, share), (1.0 - share, share, 0.0, 0.0)
    c = corner(simplex, 2, 0)
    if count == 3:
        point, (u, v, w) = _nearest_on_face(a, b, c)
        return point, (u, v, w, 0.0)
    return _nearest_in_tetrahedron(a, b, c, corner(simplex, 3, 0))


@inline
def _on_edge(point: Point, a: Point, b: Point, share: float) -> Point:
    """A short gap's direction is mostly rounding, unless it is set square to its edge again."""
    side = subtract(b, a)
    return (
        subtract(point, scaled(side, dot(point, side) / dot(side, side)))
        if 0.0 < share < 1.0
        else point
    )


@helper
def _nearest_on_face(a: Point, b: Point, c: Point) -> tuple[Point, tuple[float, float, float]]:
    weights = u, v, w = closest_on_triangle(ZERO, (a, b, c))
    point = from_barycentric((a, b, c), weights)
    if u > 0.0 and v > 0.0 and w > 0.0:
        normal = cross(subtract(b, a), subtract(c, a))
        return scaled(normal, dot(point, normal) / dot(normal, normal)), weights
    start, end, share = (a, b, v) if w == 0.0 else (a, c, w) if v == 0.0 else (b, c, w)
    return _on_edge(point, start, end, share), weights


@helper
def _nearest_in_tetrahedron(a: Point, b: Point, c: Point, d: Point) -> tuple[Point, SimplexWeights]:
    """The answer is inside, or on a face with the newest corner, `d`. The sides are exact."""
    turn = orient3d(a, b, c, d)
    least, nearest, weights = math.inf, ZERO, (0.0, 0.0, 0.0, 0.0)
    for k, (p, q) in enumerate(((a, b), (b, c), (c, a))):
        if turn == 0 or orient3d(p, q, d, ZERO) == turn:
            point, (u, v, w) = _nearest_on_face(p, q, d)
            if dot(point, point) < least:
                least, nearest = dot(point, point), point
                weights = (u, v, 0.0, w) if k == 0 else (0.0, u, v, w) if k == 1 else (v, 0.0, u, w)
    if least < math.inf:
        return nearest, weights
    if orient3d(a, b, c, ZERO) == -turn:
        point, (u, v, w) = _nearest_on_face(a, b, c)  # only rounding leads here
        return point, (u, v, w, 0.0)
    u, v = abs(dot(b, cross(c, d))) + _TINY, abs(dot(a, cross(c, d))) + _TINY
    w, x = abs(dot(a, cross(b, d))) + _TINY, abs(dot(a, cross(b, c))) + _TINY
    share = 1.0 / (u + v + w + x)
    return ZERO, (u * share, v * share, w * share, x * share)
