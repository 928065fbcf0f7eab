"""Where a ray first meets a closed triangle, which may have no area.

Whether they meet is exact, so no ray slips between two faces that share an edge.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.exact import SUM_LENGTH, add_product, clear, rounded, two_difference
from carom.geometry.predicates import orient2d, orient3d, sign
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float_bits, from_bits, local_array

# With u = 2^-53, a determinant of rounded differences is off by under 8u of its summed terms. The
# direction's coordinates are under 2, so those sum to under twice the product of two sum norms. The
# first corner's turn is made from three of them, and twice this covers its two subtractions.
_TURN_ERROR = 16 * 2.0**-53
_UNDERFLOW_ERROR = 2.0**-600  # a turn above this can be multiplied by a length of its own scale
# Turns that sum to this share of the squared sides place a hit to 2^-30 of its distance plus the
# face's size, given their error bound. A ray that grazes more closely needs exact turns.
_GRAZING = 2.0**-18
_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Ray(NamedTuple):
    """The points `origin + time * direction`, from time 0 on."""

    origin: Point
    direction: Point  # its largest magnitude is from 1 to 2


@inline
def power_to_one(size: float) -> float:
    """The power of two that brings a normal number into [1, 2)."""
    return from_bits((2046 - (float_bits(size) >> 52)) << 52)


@inline
def ray_along(origin: Point, direction: Point) -> Ray:
    """The ray with its direction rescaled by powers of two, which leaves its line exact."""
    direction = scaled(direction, 2.0**512)
    return Ray(origin, scaled(direction, power_to_one(max_norm(direction))))


@inline
def _extremes(values: Point) -> tuple[float, float]:
    a, b, c = values
    return lesser(lesser(a, b), c), greater(greater(a, b), c)


@inline
def triangle_time(ray: Ray, triangle: Triangle) -> float:
    """The time at which the ray meets the triangle, or inf."""
    a, b, c = triangle
    u, v, offset = subtract(b, a), subtract(c, a), subtract(a, ray.origin)
    # The turn of the ray about an edge (their Plücker product) is proportional to the barycentric
    # coordinate of the opposite corner.
    moment, normal = cross(ray.direction, offset), cross(u, v)
    at_b, at_c = -dot(moment, v), dot(moment, u)
    at_a = dot(ray.direction, normal) - at_b - at_c
    sides = sum_norm(u) + sum_norm(v)
    error_bound = 2.0 * _TURN_ERROR * sides * (sum_norm(offset) + sides) + _UNDERFLOW_ERROR
    low, high = _extremes((at_a, at_b, at_c))
    if (low < -error_bound) & (high > error_bound):
        return np.inf
    steep = abs(at_a + at_b + at_c) > _GRAZING * sides * sides
    if ((low > error_bound) | (high < -error_bound)) & steep:
        return _crossing_time(ray, triangle, (at_a, at_b, at_c))
    return _exact_time(ray, triangle)


@inline
def _crossing_time(ray: Ray, triangle: Triangle, barycentric: Point) -> float:
    """The time at which the ray's line crosses the triangle, or inf if that is negative.

    `barycentric` locates the crossing in the triangle. It has one sign, and need not sum to 1.
    """
    a, b, c = triangle
    total, side = barycentric[0] + barycentric[1] + barycentric[2], orient3d(a, b, c, ray.origin)
    if side != -sign(total):
        return np.inf if side else 0.0
    depths = _depth(ray, a), _depth(ray, b), _depth(ray, c)
    return greater(dot(barycentric, depths) / (total * dot(ray.direction, ray.direction)), 0.0)


@inline
def _depth(ray: Ray, point: Point) -> float:
    return dot(subtract(point, ray.origin), ray.direction)


@helper
def _exact_turn(ray: Ray, point: Point, start: Point, end: Point) -> float:
    """direction · (point - origin) × (end - start): to a few ulps, with the exact sign."""
    total = local_array(SUM_LENGTH, np.int64)
    clear(total)
    for k in range(6):
        i, j = (k + 1 + k // 3) % 3, (k + 2 - k // 3) % 3
        for x in two_difference(point[i], ray.origin[i]):
            for y in two_difference(end[j], start[j]):
                if x != 0.0 and y != 0.0:
                    add_product(total, x if k < 3 else -x, y, ray.direction[k % 3])
    return rounded(total)


@helper
def _exact_time(ray: Ray, triangle: Triangle) -> float:
    """`triangle_time` by exact turns, for where float64 cannot decide or place the hit."""
    a, b, c = triangle
    # Small coordinates are enlarged, exactly, so that the turns do not underflow.
    extent = max_norm((max_norm(a), max_norm(b), greater(max_norm(c), max_norm(ray.origin))))
    scale = greater(power_to_one(greater(extent, 2.0**-1000)), 1.0)
    a, b, c = scaled(a, scale), scaled(b, scale), scaled(c, scale)
    ray = Ray(scaled(ray.origin, scale), ray.direction)
    turns = _exact_turn(ray, b, b, c), _exact_turn(ray, c, c, a), _exact_turn(ray, a, a, b)
    low, high = _extremes(turns)
    if low < 0.0 and high > 0.0:
        return np.inf
    largest = max_norm(turns)
    if largest > 0.0:
        barycentric = turns[0] / largest, turns[1] / largest, turns[2] / largest
        return _crossing_time(ray, (a, b, c), barycentric) / scale
    if triangles_meet((a, b, c), (ray.origin, ray.origin, ray.origin)):
        return 0.0
    first = lesser(_edge_time(ray, a, b), _edge_time(ray, b, c))
    return lesser(first, _edge_time(ray, c, a)) / scale


@helper
def _edge_time(ray: Ray, a: Point, b: Point) -> float:
    """The time at which a ray meets a coplanar edge that misses the ray's origin, or inf."""
    rate = dot(ray.direction, ray.direction)
    time_a, time_b = _depth(ray, a) / rate, _depth(ray, b) / rate
    for axis in range(3):
        side_a = _exact_turn(ray, a, ZERO, _AXES[axis])
        side_b = _exact_turn(ray, b, ZERO, _AXES[axis])
        if side_a != 0.0 or side_b != 0.0:
            turn = sign(sign(side_b) - sign(side_a))
            if turn == 0 or orient2d(ray.origin, a, b, axis) != turn:
                return np.inf
            return greater(time_a + (time_b - time_a) * (side_a / (side_a - side_b)), 0.0)
    return lesser(time_a, time_b) if time_a > 0.0 else np.inf
