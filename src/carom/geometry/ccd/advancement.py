"""Conservative advancement of two convex sets in rigid motion (after Mirtich, 1996).

Each step holds the plane between the sets fixed, and goes on for as long as a lower bound on
their separation across it stays high enough. The plane may move with either set, or stay in the
world. The bound is exact for translation and of second order in the turning, so sliding or spinning
at a small gap takes few steps, and so does turning together.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from carom.geometry.ccd.motion import (
    MOTION_ERROR,
    Drift,
    Twist,
    at_rest,
    bend,
    drift_of,
    is_spinning,
    motion_from,
    turn_by,
    velocity_at,
)
from carom.geometry.convex.gap import Gap
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.convex.pair import gap_between, overlap_between
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.transforms import apply, product, transposed
from carom.geometry.vectors import Point, add, cross, dot, greater, max_norm, norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt

_REFINEMENTS = 5  # of a step's length, before the plane is chosen anew
_GOOD_ENOUGH = 1.1  # the ratio of the bounds on that length at which refining ends
_STEPS_PER_CHECKPOINT = 256


class Mover(NamedTuple):
    """A convex set at some time, and the motion from then on."""

    shape: ConvexSet
    motion: Twist


MeasureGap = Callable[[ConvexSet, ConvexSet, float], Gap]
# From (measure, a, b, time, end, keep) to the gap at that time, and for how long it surely stays
# above `keep`. That is inf if it does until the end.
Stride = Callable[[MeasureGap, Any, Any, float, float, float], tuple[float, float]]


@inline
def clearance(a: ConvexSet, b: ConvexSet, keep: float) -> Gap:
    return gap_between(a, b, keep, math.inf)


@inline
def signed_clearance(a: ConvexSet, b: ConvexSet, keep: float) -> Gap:
    return overlap_between(a, b, keep, math.inf)


@helper
def at_time(start: Mover, time: float) -> Mover:
    """The mover as it is at a later time."""
    (kind, origin, axes, half_widths, radius, table, extent, error), motion = start
    if time * (max_norm(motion.velocity) + max_norm(motion.spin)) == 0.0:
        return start
    later, arm = motion_from(motion, time), subtract(origin, motion.pivot)
    error += MOTION_ERROR * (max_norm(later.pivot) + max_norm(arm) + extent)
    if is_spinning(motion):
        turn = turn_by(motion, time)
        arm, axes = apply(turn, arm), product(axes, transposed(turn))
    moved = ConvexSet(kind, add(later.pivot, arm), axes, half_widths, radius, table, extent, error)
    return Mover(moved, later)


@inline
def _arm(shape: ConvexSet, pivot: Point) -> float:
    """How far the core extends from a pivot."""
    return norm(subtract(shape.origin, pivot)) + shape.extent


@helper
def _top(shape: ConvexSet, drift: Drift, direction: Point, step: float) -> float:
    """An upper bound, convex in `step`, on the set's height along a unit direction by then."""
    if shape.kind == HALF_SPACE:  # it is the observer, and the direction is its normal
        return dot(direction, shape.origin)
    # Turning the set is tilting the direction back.
    swing, spin = cross(drift.spin, direction), drift.spin
    top = dot(direction, add(shape.origin, scaled(velocity_at(drift, shape.origin), step)))
    top += height_along(shape, subtract(direction, scaled(swing, step))) + shape.radius
    if step == 0.0 or max_norm(spin) + max_norm(drift.turning) == 0.0:
        return top
    whirl = norm(cross(spin, subtract(shape.origin, drift.pivot))) + norm(spin) * shape.extent
    sway = norm(cross(drift.turning, direction))
    return top + bend(drift, norm(swing), sway, whirl, _arm(shape, drift.pivot), step)


@inline
def _spare(a: Mover, b: Mover, drifts: tuple[Drift, Drift], normal: Point, step: float) -> float:
    """A lower bound on the gap across a plane after `step`.

    It is concave in `step`, so where it is high enough at both ends of a step it is throughout.
    """
    return -_top(b.shape, drifts[1], scaled(normal, -1.0), step) - _top(
        a.shape, drifts[0], normal, step
    )


@inline
def gap_across(a: Mover, b: Mover, normal: Point) -> float:
    still = drift_of(at_rest(), at_rest())
    return _spare(a, b, (still, still), normal, 0.0)


@helper
def step_across(
    a: Mover, b: Mover, observer: Twist, normal: Point, at_start: float, floor: float, high: float
) -> float:
    """For how long, up to `high`, the gap stays above `floor` across an observer's plane.

    `at_start` is by how much it is above it now.
    """
    drifts = drift_of(a.motion, observer), drift_of(b.motion, observer)
    at_high = _spare(a, b, drifts, normal, high) - floor
    if at_high >= 0.0:
        return math.inf
    low = high * at_start / (at_start - at_high)  # the chord is below a concave function
    is_curved = is_spinning(a.motion) or is_spinning(b.motion) or is_spinning(observer)
    for _ in range(_REFINEMENTS if is_curved else 0):
        middle = math.sqrt(low) * math.sqrt(high)
        spare = _spare(a, b, drifts, normal, middle) - floor
        if spare >= 0.0:
            low = middle
        else:
            low, high = greater(low, middle * at_start / (at_start - spare)), middle
        if high < _GOOD_ENOUGH * low:
            break
    return low


@inline
def _longest_step(
    a: Mover, b: Mover, normal: Point, at_start: float, floor: float, high: float
) -> float:
    """The best of the observers that differ. Those that do not spin all see the same."""
    spin_a, spin_b = is_spinning(a.motion), is_spinning(b.motion)
    is_plane_a, is_plane_b, step = a.shape.kind == HALF_SPACE, b.shape.kind == HALF_SPACE, 0.0
    for observer, is_wanted in (
        (a.motion, not is_plane_b),
        (b.motion, is_plane_b or ((spin_a or spin_b) and not is_plane_a)),
        (at_rest(), spin_a and spin_b and not (is_plane_a or is_plane_b)),
    ):
        if is_wanted and step < math.inf:
            step = greater(step_across(a, b, observer, normal, at_start, floor, high), step)
    return step


@inline
def error_bound(a: Mover, b: Mover) -> float:
    reach = max_norm(a.motion.pivot) + max_norm(b.motion.pivot)
    reach += _arm(a.shape, a.motion.pivot) + _arm(b.shape, b.motion.pivot)
    speed = max_norm(a.motion.velocity) + max_norm(b.motion.velocity)
    return a.shape.error + b.shape.error + MOTION_ERROR * (reach + speed)


@inline
def rigid_stride(
    measure: MeasureGap, a: Mover, b: Mover, time: float, end: float, keep: float
) -> tuple[float, float]:
    first, second = at_time(a, time), at_time(b, time)
    gap, floor = measure(first.shape, second.shape, keep), keep + error_bound(first, second)
    at_start = gap_across(first, second, gap.normal) - floor
    if not at_start > 0.0:
        return gap.distance, 0.0
    return gap.distance, _longest_step(first, second, gap.normal, at_start, floor, end - time)


@helper
def advance_conservatively(
    stride: Stride,
    measure: MeasureGap,
    a: Any,
    b: Any,
    time: float,
    end: float,
    keep: float,
    close: float,
    steps: int,
) -> float:
    """From `time`, a time up to which the gap stays above `keep`, or inf if it does until `end`.

    At that time the gap is at most `close`, unless the steps ran out first. `measure` is
    `clearance`, or `signed_clearance` if `keep` is negative. `a` and `b` are what `stride` takes.
    """
    for step in range(1, steps + 1):
        if step % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        distance, ahead = stride(measure, a, b, time, end, keep)
        later = time + ahead
        if later == math.inf:
            return later
        if distance <= close or later == time:
            return time
        time = later
    return time
