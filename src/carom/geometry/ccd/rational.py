"""The first step of a pair whose gap is too fine for float64, in exact integer arithmetic."""

import math
from collections.abc import Sequence
from fractions import Fraction

from carom.runtime.arrays import Float64Array

Integers = Sequence[int]


def first_step(start: Float64Array, end: Float64Array, edges: bool, distance: float) -> float:
    """A time up to which the gap stays above `distance`, or `inf`, for (4, 3) start and end.

    The time is 0 only if the gap starts at or below the distance, or no float is small enough.
    """
    first, last, limit = integer_polygons(start, end, edges, distance)
    for toward in _directions(first):
        heights = [_dot(toward, corner) for corner in first]
        needed = limit * limit * _dot(toward, toward)
        if min(heights) > 0 and min(heights) ** 2 > needed:
            return _time_above(heights, [_dot(toward, corner) for corner in last], needed)
    return 0.0


def integer_polygons(
    start: Float64Array, end: Float64Array, edges: bool, distance: float
) -> tuple[list[Integers], list[Integers], int]:
    """The first and the last gap polygon, and the distance, in a unit that makes them whole."""
    *numbers, limit = _as_integers([*start.ravel().tolist(), *end.ravel().tolist(), distance])
    return _gap_polygon(numbers[:12], edges), _gap_polygon(numbers[12:], edges), limit


def _time_above(first: Integers, last: Integers, squared_floor: int) -> float:
    """Half of a time for which all heights, each linear from `first` to `last`, exceed a floor."""
    floor = math.isqrt(squared_floor) + 1
    # height - sqrt(f) = (height^2 - f) / (height + sqrt(f)), and this keeps the tiny difference.
    times = [
        Fraction(before * before - squared_floor, (before + floor) * (before - after))
        for before, after in zip(first, last, strict=True)
        if after <= 0 or after * after <= squared_floor
    ]
    return float(min(times) / 2) if times else math.inf


def _as_integers(values: Sequence[float]) -> list[int]:
    """The values, all multiplied by one power of two that makes them integers."""
    ratios = [value.as_integer_ratio() for value in values]
    common = max(denominator for _, denominator in ratios)
    return [numerator * (common // denominator) for numerator, denominator in ratios]


def _gap_polygon(coordinates: Integers, edges: bool) -> list[Integers]:
    x, y, z = coordinates[0::3], coordinates[1::3], coordinates[2::3]
    ends = ((2, 0), (3, 0), (3, 1), (2, 1)) if edges else ((1, 0), (2, 0), (3, 0))
    return [(x[head] - x[tail], y[head] - y[tail], z[head] - z[tail]) for head, tail in ends]


def _directions(corners: Sequence[Integers]) -> list[Integers]:
    """The directions from the origin to the polygon's plane, its sides' lines and its corners."""
    sides = [_along(corners[k - 1], 1, corner, -1) for k, corner in enumerate(corners)]
    to_lines = [_rejection(corner, side) for corner, side in zip(corners, sides, strict=True)]
    return [_rejection(to_lines[0], _rejection(sides[1], sides[0])), *to_lines, *corners]


def _rejection(vector: Integers, other: Integers) -> Integers:
    """The part of `vector` that is perpendicular to `other`, times `other · other`."""
    return _along(vector, _dot(other, other), other, -_dot(vector, other))


def _along(a: Integers, times_a: int, b: Integers, times_b: int) -> Integers:
    return [x * times_a + y * times_b for x, y in zip(a, b, strict=True)]


def _dot(a: Integers, b: Integers) -> int:
    return sum(x * y for x, y in zip(a, b, strict=True))
