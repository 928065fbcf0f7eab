"""A short translation that frees one body from another, where they are not both convex.

The local contacts give one way out, and directions that are spread over the sphere may give others.
Each is shortened, and the shortest is kept. A shallow overlap seldom has a second way out, so it is
searched less widely than a deep one.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.primitives import unit_or
from carom.geometry.transforms import transposed
from carom.geometry.vectors import NOWHERE, ZERO, Point, dot, norm, point_at, put, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, with_rows
from carom.search.depth.obstacles import (
    FREE,
    TRIALS,
    Pair,
    begin_trials,
    comes_within,
    find_nearest,
    latest_obstacle,
    moved_body,
    try_shift,
)
from carom.search.depth.pushing import BODY_A, BODY_B, NEITHER, push_out
from carom.search.depth.shortening import polish, slide
from carom.shapes.bodies import Body

_SHALLOW = 1 / 32  # of the size of the smaller body
_OWN_AXES, _SPREAD_DIRECTIONS = 12, 96
_DIRECTIONS = _OWN_AXES + _SPREAD_DIRECTIONS
_RUNG = 1.2  # between the lengths at which all directions are tried
_EMPTY_RUNGS = 4  # below a length that is blocked every way, a cavity may yet be open
# Of the best length so far: where other starts are looked for, and which slides may still beat it.
_NEAR_STARTS, _FAR_STARTS, _PROMISING = 1.07, 1.2, 1.05
_MOST_STARTS = 10
_TRIED_NUMBERS = 3 * (1 + 2 * _MOST_STARTS)
# The cosines within which a direction leads to a way out that is known. The second is that of the
# cone which a flat contact leaves free at `_FAR_STARTS`.
_SAME_DEEP_WAY, _SAME_SHALLOW_WAY = 0.93, 1 / _FAR_STARTS


def _spiral(count: int) -> Float64Array:
    """A Fibonacci spiral over the unit sphere, sorted so that neighbours meet like obstacles."""
    steps = np.arange(count)
    heights, turns = 1 - (2 * steps + 1) / count, steps * np.pi * (3 - 5**0.5) % (2 * np.pi)
    points = np.column_stack([*np.sqrt(1 - heights**2) * [np.cos(turns), np.sin(turns)], heights])
    return points[np.lexsort((turns, steps // math.isqrt(2 * count)))]


_SPREAD = _spiral(_SPREAD_DIRECTIONS)


class Escape(NamedTuple):
    """One row of a `Penetration`."""

    depth: float
    normal: Point
    point_a: Point
    point_b: Point


@helper
def find_escape(a: Body, b: Body) -> Escape:
    """For two bounded bodies that collide."""
    trials = local_array(1, TRIALS)[0]
    begin_trials(a, b, trials)
    pair, shallow = Pair(a, b, trials), _SHALLOW * trials.smaller
    best = _shortened(pair, push_out(pair, ZERO, NEITHER, math.inf), _clear_away(pair))
    is_deep = norm(best) > shallow
    if is_deep:
        best = _shortened(pair, _lowest_start(pair, norm(best)), best)
    best = _from_other_starts(pair, best, is_deep)
    # A peg that has left its hole may also have room within it, across the way that it took.
    # Only the planes of the hole's walls are sure to lead there, and either body may be the hole.
    for favoured in (BODY_A, BODY_B):
        if norm(best) > shallow:
            start = push_out(pair, unit_or(best, ZERO), favoured, norm(best))
            best = _shortened(pair, start, best)
    return _described(pair, best)


@helper
def correct_escape(a: Body, b: Body, normal: Point, depth: float) -> Escape:
    """For nearly convex bodies that collide, from the way out of their hulls.

    That frees the bodies too, but leaves a gap where the hulls touch over a hollow.
    """
    trials = local_array(1, TRIALS)[0]
    begin_trials(a, b, trials)
    pair, shift = Pair(a, b, trials), scaled(normal, depth + trials.clearance)
    return _described(pair, slide(pair, shift, True))


@inline
def _clear_away(pair: Pair) -> Point:
    """A translation that is free, and stays so in any direction one rung down."""
    return 2.0 * (pair.trials.size + pair.trials.clearance), 0.0, 0.0


@helper
def _shortened(pair: Pair, start: Point, best: Point) -> Point:
    """What a start leads to, or `best` if the start is `NOWHERE`."""
    if math.isnan(start[0]):
        return best
    end = polish(pair, slide(pair, start, False))
    return end if norm(end) < norm(best) else best


@inline
def _direction(pair: Pair, k: int) -> Point:
    """Each axis of each body, both ways, and then the spiral."""
    if k >= _OWN_AXES:
        return point_at(_SPREAD, k - _OWN_AXES)
    axes = transposed(pair.a.pose.linear if k < _OWN_AXES // 2 else pair.b.pose.linear)
    return scaled(unit_or(axes[k % 3], ZERO), 1.0 if k % 6 < 3 else -1.0)


@helper
def _lowest_start(pair: Pair, length: float) -> Point:
    """A free translation on the lowest rung below a length that has one, or `NOWHERE`."""
    lowest, way, misses = NOWHERE, 0, 0
    while length > pair.trials.clearance and misses < _EMPTY_RUNGS:
        length, misses = length / _RUNG, misses + 1
        for k in range(way, way + _DIRECTIONS):
            start = scaled(_direction(pair, k % _DIRECTIONS), length)
            if try_shift(pair, start) == FREE:
                lowest, way, misses = start, k % _DIRECTIONS, 0
                break
    return lowest


@helper
def _from_other_starts(pair: Pair, best: Point, is_deep: bool) -> Point:
    """The shortest of `best` and what the free directions of about its length lead to."""
    tried, count = with_rows(local_array(_TRIED_NUMBERS, np.float64), 3), 1
    put(tried[0], unit_or(best, ZERO))
    same_way = _SAME_DEEP_WAY if is_deep else _SAME_SHALLOW_WAY
    for k in range(0 if is_deep else _DIRECTIONS, 2 * _DIRECTIONS):
        direction, is_new = _direction(pair, k % _DIRECTIONS), count < len(tried)
        for row in range(count):
            is_new &= dot(direction, point_at(tried, row)) < same_way
        start = scaled(direction, (_NEAR_STARTS if k < _DIRECTIONS else _FAR_STARTS) * norm(best))
        if is_new and try_shift(pair, start) == FREE:
            end = slide(pair, start, False)
            is_known = abs(norm(end) - norm(best)) <= pair.trials.clearance
            if norm(end) < _PROMISING * norm(best) and not is_known:
                end = polish(pair, end)
                best = end if norm(end) < norm(best) else best
            put(tried[count], direction)
            put(tried[count + 1], unit_or(end, ZERO))
            count += 2
    return best


@helper
def _described(pair: Pair, shift: Point) -> Escape:
    """With the points that touch after the move. A move of a few clearances is a bare touch."""
    a, b, clearance, length = pair.a, moved_body(pair.b, shift), pair.trials.clearance, norm(shift)
    if not comes_within(a, b, 2.0 * clearance, pair.trials):
        find_nearest(a, b, 0.0, math.inf, pair.trials)  # it has left an open solid through a hole
    first, second = latest_obstacle(a, b, pair.trials)
    _, _, _, point_a, point_b = gap_between(first, second, -math.inf, math.inf)
    depth = length if length > 4.0 * clearance else 0.0
    return Escape(depth, unit_or(shift, ZERO), point_a, subtract(point_b, shift))
