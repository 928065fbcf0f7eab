"""Exact orientation tests: float64 with an error bound first, and exact sums where that is unsure.

The bounds are those of Shewchuk, "Adaptive Precision Floating-Point Arithmetic and Fast Robust
Geometric Predicates" (1997), with a term added for underflow.
"""

from typing import Any

import numpy as np

from carom.geometry.exact import SUM_LENGTH, add_product, clear, rounded, two_difference
from carom.geometry.vectors import Point, Triangle, absolute, cross, cross_terms, dot, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array

# With u = 2^-53, a determinant of rounded differences is off by at most (3 + 16u)u of its summed
# term magnitudes in 2D, and (7 + 56u)u in 3D.
_AREA_ERROR = 4 * 2.0**-53
_VOLUME_ERROR = 8 * 2.0**-53
# A product that underflows is off by 2^-1075, which a posed difference (under 2^203) multiplies.
_UNDERFLOW_ERROR = 2.0**-860

Sides = tuple[int, int, int]


@inline
def sign(value: float) -> int:
    return int64(value > 0.0) - int64(value < 0.0)


@helper
def exact_area(a: Point, b: Point, c: Point, axis: int) -> float:
    """Twice the signed area of a triangle seen from `axis`: to a few ulps, with the exact sign."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    total = local_array(SUM_LENGTH, np.int64)
    clear(total)
    for first, second, parity in ((b, c, 1.0), (c, b, -1.0)):
        for x in two_difference(first[i], a[i]):
            for y in two_difference(second[j], a[j]):
                add_product(total, x, y, parity)
    return rounded(total)


@helper
def exact_volume(a: Point, b: Point, c: Point, d: Point) -> float:
    """Six times the signed volume of a tetrahedron: to a few ulps, with the exact sign."""
    total = local_array(SUM_LENGTH, np.int64)
    clear(total)
    for i, j, k, parity in _PERMUTATIONS:
        for x in two_difference(b[i], a[i]):
            if x != 0.0:
                for y in two_difference(c[j], a[j]):
                    if y != 0.0:
                        for z in two_difference(d[k], a[k]):
                            add_product(total, parity * x, y, z)
    return rounded(total)


_PERMUTATIONS = (
    (0, 1, 2, 1),
    (1, 2, 0, 1),
    (2, 0, 1, 1),
    (0, 2, 1, -1),
    (1, 0, 2, -1),
    (2, 1, 0, -1),
)


@inline
def sure_turn(left: float, right: float) -> int:
    """The sign of `left - right`, each a product of two differences; 0 within the error bound."""
    error_bound = _AREA_ERROR * (abs(left) + abs(right)) + _UNDERFLOW_ERROR
    return int64(left - right > error_bound) - int64(right - left > error_bound)


@helper
def orient2d(a: Point, b: Point, c: Point, axis: int) -> int:
    """1 if a, b, c turn anticlockwise seen from the positive `axis`, -1 if clockwise, else 0."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    turn = sure_turn((b[i] - a[i]) * (c[j] - a[j]), (b[j] - a[j]) * (c[i] - a[i]))
    if turn or ((b[i] == a[i] or c[j] == a[j]) and (b[j] == a[j] or c[i] == a[i])):
        return turn
    return sign(exact_area(a, b, c, axis))


@inline
def normal_and_terms(a: Point, b: Point, c: Point) -> tuple[Point, Point]:
    """The normal of a triangle, and the summed magnitudes of the terms of each coordinate."""
    u, v = subtract(b, a), subtract(c, a)
    return cross(u, v), cross_terms(u, v)


@helper
def _exact_side(a: Point, b: Point, c: Point, d: Point) -> int:
    for axis in range(3):
        if a[axis] == b[axis] and a[axis] == c[axis] and a[axis] == d[axis]:
            return 0  # the flat faces of machined parts mostly end here
    return sign(exact_volume(a, b, c, d))


@inline
def sure_volume(corner: Point, normal: Point, terms: Point, point: Point) -> tuple[Any, Any]:
    """The orientation determinant of a point, and whether it exceeds its error bound."""
    offset = subtract(point, corner)
    volume = dot(normal, offset)
    return volume, abs(volume) > _VOLUME_ERROR * dot(terms, absolute(offset)) + _UNDERFLOW_ERROR


@inline
def _side(plane: Triangle, normal: Point, terms: Point, point: Point) -> int:
    volume, sure = sure_volume(plane[0], normal, terms, point)
    return (1 if volume > 0.0 else -1) if sure else _exact_side(plane[0], plane[1], plane[2], point)


@inline
def nearly_in_plane(plane: Triangle, point: Point) -> bool:
    """Whether it would take exact arithmetic to tell on which side of the plane the point is."""
    normal, terms = normal_and_terms(plane[0], plane[1], plane[2])
    return not sure_volume(plane[0], normal, terms, point)[1]


@inline
def side_of(plane: Triangle, point: Point) -> int:
    """`orient3d` of a triangle and a point, inlined for hot loops."""
    normal, terms = normal_and_terms(plane[0], plane[1], plane[2])
    return _side(plane, normal, terms, point)


@helper
def orient3d(a: Point, b: Point, c: Point, d: Point) -> int:
    """1 if a, b, c turn anticlockwise seen from `d`, -1 if clockwise, 0 if all are coplanar."""
    return side_of((a, b, c), d)


@inline
def sides(plane: Triangle, other: Triangle) -> Sides:
    """`orient3d` of the plane with each corner of `other`. All 0 if the plane has no area."""
    normal, terms = normal_and_terms(plane[0], plane[1], plane[2])
    return (
        _side(plane, normal, terms, other[0]),
        _side(plane, normal, terms, other[1]),
        _side(plane, normal, terms, other[2]),
    )
