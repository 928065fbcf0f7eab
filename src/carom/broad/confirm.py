"""The narrow phase for boxes and spheres, where an overlap of closed boxes is not the answer.

Each kernel keeps the true pairs among some keys at their front, and returns how many there are.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from carom.broad.boxes import (
    AXIS_BITS,
    BEGAN_EARLIER,
    LOOK_AHEAD,
    Boxes,
    dimensions,
    interval,
    tag_row,
)
from carom.geometry.exact import rounded_sum
from carom.geometry.margins import ball_excess, interval_excess
from carom.geometry.vectors import Point, greater
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.primitives import int64, prefetch


class Rules(NamedTuple):
    """What makes a pair, with the rows of a second set numbered after those of the first."""

    margin: float
    touching: bool
    groups: Int64Array  # empty for none
    period: Point  # 0 along an open axis
    sources: IndexArray  # as in `Images`; empty without a period


class WrappedBoxes(NamedTuple):
    boxes: Boxes
    corners: Float64Array  # the lower corners, wrapped; empty without a period


class Balls(NamedTuple):
    centers: Float64Array  # wrapped
    radii: Float64Array  # one per ball, or one for all


@kernel
def confirm_boxes(shapes: WrappedBoxes, rules: Rules, keys: Int64Array) -> int:
    return confirm(box_excess, shapes, shapes.boxes.first, rules, keys)


@kernel
def confirm_balls(shapes: Balls, rules: Rules, keys: Int64Array) -> int:
    return confirm(sphere_excess, shapes, shapes.centers, rules, keys)


@inline
def confirm(
    excess: Callable[..., float], shapes: Any, rows: Float64Array, rules: Rules, keys: Int64Array
) -> int:
    kept = 0
    for k in range(len(keys)):
        if k + LOOK_AHEAD < len(keys):
            for row in key_rows(keys[k + LOOK_AHEAD]):
                prefetch(rows, row * rows.shape[1])
                prefetch(rows, (row + 1) * rows.shape[1] - 1)
        i, j = key_rows(keys[k])
        keys[kept], is_pair = judge(excess, shapes, rules, i, j)
        kept += is_pair
    return kept


@inline
def judge(
    excess: Callable[..., float], shapes: Any, rules: Rules, i: int, j: int
) -> tuple[int, bool]:
    """The key of the rows that two overlapping bounds stand for, and whether they are a pair."""
    shift, period = (0.0, 0.0, 0.0), rules.period
    if len(rules.sources):
        a, b = int64(rules.sources[i]), int64(rules.sources[j])
        i, j = tag_row(a), tag_row(b)
        if a & b & BEGAN_EARLIER or i == j:
            return 0, False  # both are images along one axis, so they repeat the unmoved pair
        shift = (
            _shift(a, b, 0) * period[0],
            _shift(a, b, 1) * period[1],
            _shift(a, b, 2) * period[2],
        )
    if len(rules.groups) and rules.groups[i] >= 0 and rules.groups[i] == rules.groups[j]:
        return 0, False
    beyond = excess(shapes, i, j, shift, rules)
    return pair_key(i, j), (beyond < 0.0) | ((beyond == 0.0) & rules.touching)


@inline
def _shift(a: int, b: int, axis: int) -> int:
    """By how many periods image `a` was moved along an axis, relative to image `b`."""
    return (b >> axis & 1) - (a >> axis & 1)


@inline
def box_excess(shapes: WrappedBoxes, i: int, j: int, shift: Point, rules: Rules) -> float:
    worst, margin = -1.0, rules.margin
    for axis in range(dimensions(shapes.boxes)):
        lower_i, upper_i = interval(shapes.boxes, i << AXIS_BITS, axis)
        lower_j, upper_j = interval(shapes.boxes, j << AXIS_BITS, axis)
        if rules.period[axis]:
            a, b, moved = shapes.corners[i, axis], shapes.corners[j, axis], shift[axis]
            above = rounded_sum((a, moved, -b, lower_j, -upper_j, -margin))
            below = rounded_sum((b, -moved, -a, lower_i, -upper_i, -margin))
        else:
            above = interval_excess(lower_i, upper_j, margin)
            below = interval_excess(lower_j, upper_i, margin)
        worst = greater(worst, greater(above, below))
    return worst


@inline
def _ball(balls: Balls, row: int) -> tuple[Point, float]:
    centers = balls.centers
    center = centers[row, 0], centers[row, 1], centers[row, 2] if centers.shape[1] == 3 else 0.0
    return center, balls.radii[row if len(balls.radii) > 1 else 0]


@inline
def sphere_excess(balls: Balls, i: int, j: int, shift: Point, rules: Rules) -> float:
    (a, radius_a), (b, radius_b) = _ball(balls, i), _ball(balls, j)
    return ball_excess(a, b, shift, (radius_a, radius_b, rules.margin))


@inline
def bound_ball(balls: Balls, margin: float, bounds: Float64Array, row: int) -> None:
    """Write a ball's box, with the margin added to the upper corner.

    Rounding keeps order, so bounds that meet still do after one rounding each.
    """
    sides, radius = balls.centers.shape[1], balls.radii[row if len(balls.radii) > 1 else 0]
    grown_radius = (radius + margin) * (1 + 2.0**-51)
    for axis in range(sides):
        bounds[row, axis] = balls.centers[row, axis] - radius
        bounds[row, axis + sides] = balls.centers[row, axis] + grown_radius
