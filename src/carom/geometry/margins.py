"""Exact comparisons of the gap between two intervals, or two balls, with a margin.

Each returns a number with the sign of the gap less the margin.
"""

import numpy as np

from carom.geometry.exact import SUM_LENGTH, add_product, clear, rounded, two_difference
from carom.geometry.vectors import Point, dot, same, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array

# Each side is the square of a sum that is off by 2u, with u = 2^-53, and adds 3u of its own.
_SQUARES_ERROR = 16 * 2.0**-53
_UNDERFLOW_ERROR = 2.0**-1070

Terms = tuple[float, float, float]  # a number, as the exact sum of three floats


@inline
def interval_excess(lower: float, upper: float, margin: float) -> float:
    """The gap from `upper` up to `lower`, less the margin. Both bounds may be infinite."""
    gap, lost = (0.0, 0.0) if lower == upper else two_difference(lower, upper)
    return lost if gap == margin else gap - margin


@inline
def _difference(a: float, b: float, shift: float) -> Terms:
    """`a - b + shift` as three terms. Adding them in order is right to 2u of the result."""
    rough, lost = two_difference(a, b)
    shifted, lost_too = two_difference(rough, -shift)
    return shifted, lost_too, lost


@inline
def _differences(a: Point, b: Point, shift: Point) -> tuple[Terms, Terms, Terms]:
    x, y = _difference(a[0], b[0], shift[0]), _difference(a[1], b[1], shift[1])
    return x, y, _difference(a[2], b[2], shift[2])


@inline
def ball_excess(a: Point, b: Point, shift: Point, max_distance: Terms) -> float:
    """Compare the distance from `a + shift` to `b` with the sum of two radii and a margin.

    `max_distance` holds those three terms. Squares are compared, so no root is taken.
    """
    offset = subtract(a, b)
    if not same(shift, (0.0, 0.0, 0.0)):
        x, y, z = _differences(a, b, shift)
        offset = x[0] + x[1] + x[2], y[0] + y[1] + y[2], z[0] + z[1] + z[2]
    length = max_distance[0] + max_distance[1] + max_distance[2]
    squared, limit = dot(offset, offset), length * length
    if abs(squared - limit) > _SQUARES_ERROR * (squared + limit) + _UNDERFLOW_ERROR:
        return squared - limit
    return _exact_ball_excess(a, b, shift, max_distance)


@helper
def _exact_ball_excess(a: Point, b: Point, shift: Point, max_distance: Terms) -> float:
    x, y, z = _differences(a, b, shift)
    total = local_array(SUM_LENGTH, np.int64)
    clear(total)
    for terms, sign in ((x, 1.0), (y, 1.0), (z, 1.0), (max_distance, -1.0)):
        for first in terms:
            for second in terms:
                add_product(total, first, second, sign)
    return rounded(total)
