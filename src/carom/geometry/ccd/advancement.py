"""Conservative advancement of two convex sets in rigid motion (after Mirtich, 1996).

Each step holds the plane between the sets fixed, and goes on for as long as a lower bound on
their separation across it stays high enough. The bound is exact for translation and of second
order in the turning, so sliding or spinning at a small gap takes few steps.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from carom.geometry.convex.gap import Gap
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.convex.pair import gap_between, overlap_between
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.transforms import Matrix, apply, product, transposed
from carom.geometry.vectors import Point, add, cross, dot, greater, max_norm, norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt

_REFINEMENTS = 5  # of a step's length, before the plane is chosen anew
_STEPS_PER_CHECKPOINT = 256
# Of the lengths that are turned and added: the sines, the matrix and the sums lose under 32u.
_ROUNDING = 2.0**-48


class Twist(NamedTuple):
    pivot: Point  # the shape's origin at time 0
    velocity: Point
    spin: Point  # the rotation vector of the whole motion


class Mover(NamedTuple):
    """A convex set at some time, and the motion from then on."""

    shape: ConvexSet
    motion: Twist


MeasureGap = Callable[[ConvexSet, ConvexSet, float], Gap]


@inline
def clearance(a: ConvexSet, b: ConvexSet, keep: float) -> Gap:
    return gap_between(a, b, keep, math.inf)


@inline
def signed_clearance(a: ConvexSet, b: ConvexSet, keep: float) -> Gap:
    return overlap_between(a, b, keep, math.inf)


@inline
def _rotation(vector: Point) -> Matrix:
    """Rodrigues' formula, from the half angle."""
    angle = norm(vector)
    w, (x, y, z) = math.cos(angle / 2), scaled(vector, math.sin(angle / 2) / angle)
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


@helper
def at_time(start: Mover, time: float) -> Mover:
    """The mover as it is at a later time."""
    (kind, origin, axes, half_widths, radius, table, extent, error), twist = start
    pivot, velocity, spin = twist
    if time * (max_norm(velocity) + max_norm(spin)) == 0.0:
        return start
    now, arm = add(pivot, scaled(velocity, time)), subtract(origin, pivot)
    error += _ROUNDING * (max_norm(now) + max_norm(arm) + extent)
    if time * max_norm(spin) > 0.0:
        turn = _rotation(scaled(spin, time))
        arm, axes = apply(turn, arm), product(axes, transposed(turn))
    moved = ConvexSet(kind, add(now, arm), axes, half_widths, radius, table, extent, error)
    return Mover(moved, Twist(now, velocity, spin))


@inline
def _arm(mover: Mover) -> float:
    """How far the core extends from its pivot."""
    return norm(subtract(mover.shape.origin, mover.motion.pivot)) + mover.shape.extent


@helper
def _top(mover: Mover, other: Mover, direction: Point, step: float) -> float:
    """An upper bound, convex in `step`, on the set's height along a unit direction by then."""
    shape, (pivot, velocity, spin) = mover
    swing, arm = cross(spin, direction), subtract(shape.origin, pivot)
    if shape.kind == HALF_SPACE:
        # The direction is its own normal. As that tilts, the other set rises by its lever arm.
        lever = norm(subtract(other.motion.pivot, pivot)) + _arm(other)
        lever += step * norm(subtract(other.motion.velocity, velocity))
        rate = dot(direction, velocity) + norm(swing) * lever
        return dot(direction, shape.origin) + step * rate
    # Turning the set is turning the direction back: a tilt, and a remainder of second order.
    tilted = subtract(direction, scaled(swing, step))
    top = dot(direction, add(pivot, scaled(velocity, step)))
    top += dot(tilted, arm) + height_along(shape, tilted)
    # The remainder is at right angles to the axis, so only the distance from the axis counts.
    whirl = norm(cross(spin, arm)) + norm(spin) * shape.extent
    return top + shape.radius + 0.5 * step * step * norm(swing) * whirl


@inline
def _spare(a: Mover, b: Mover, normal: Point, step: float, keep: float) -> float:
    """A lower bound on the gap across a plane after `step`, less `keep`.

    It is concave in `step`, so where it is positive at both ends of a step it is throughout.
    """
    return -_top(b, a, scaled(normal, -1.0), step) - _top(a, b, normal, step) - keep


@helper
def _time_to_stray(target: Mover, query: Mover, length: float) -> float:
    """For how long no point of the query's core moves further than `length` in the target's frame.

    No plane in the world stays between two sets that turn together, and this needs none. In the
    target's frame the query's pivot has the velocity `drift - spin × (offset + t drift)`, and its
    other points add the relative spin times their arm. So none is faster than `speed` plus
    `t |spin × drift|`, and the integral of that reaches `length` at the root of a quadratic.
    """
    if query.shape.kind == HALF_SPACE:
        return 0.0
    spin, offset = target.motion.spin, subtract(query.motion.pivot, target.motion.pivot)
    drift = subtract(query.motion.velocity, target.motion.velocity)
    speed = norm(subtract(drift, cross(spin, offset)))
    speed += norm(subtract(query.motion.spin, spin)) * _arm(query)
    speed += _ROUNDING * (norm(drift) + norm(spin) * norm(offset))
    growth = (norm(cross(spin, drift)) + _ROUNDING * norm(spin) * norm(drift)) / length
    rate = speed / length  # the time solves rate t + growth t^2 / 2 = 1
    return 2.0 * (1.0 - _ROUNDING) / (rate + math.sqrt(rate * rate + 2.0 * growth))


@inline
def _error_bound(a: Mover, b: Mover) -> float:
    reach = max_norm(a.motion.pivot) + max_norm(b.motion.pivot) + _arm(a) + _arm(b)
    speed = max_norm(a.motion.velocity) + max_norm(b.motion.velocity)
    return a.shape.error + b.shape.error + _ROUNDING * (reach + speed)


@helper
def advance_conservatively(
    measure: MeasureGap,
    a: Mover,
    b: Mover,
    time: float,
    end: float,
    keep: float,
    close: float,
    steps: int,
) -> float:
    """From `time`, a time up to which the gap stays above `keep`, or inf if it does until `end`.

    At that time the gap is at most `close`, unless the steps ran out first. `measure` is
    `clearance`, or `signed_clearance` if `keep` is negative.
    """
    for step in range(1, steps + 1):
        if step % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        first, second = at_time(a, time), at_time(b, time)
        gap = measure(first.shape, second.shape, keep)
        floor, high = keep + _error_bound(first, second), end - time
        at_start = _spare(first, second, gap.normal, 0.0, floor)
        if not at_start > 0.0:
            return time
        at_high = _spare(first, second, gap.normal, high, floor)
        if at_high >= 0.0:
            return math.inf
        steady = greater(
            _time_to_stray(first, second, at_start), _time_to_stray(second, first, at_start)
        )
        if steady >= high:
            return math.inf
        if gap.distance <= close:
            return time
        low = high * at_start / (at_start - at_high)  # the chord is below a concave function
        for _ in range(_REFINEMENTS):
            middle = math.sqrt(low) * math.sqrt(high)
            spare = _spare(first, second, gap.normal, middle, floor)
            if spare >= 0.0:
                low = middle
            else:
                low, high = greater(low, middle * at_start / (at_start - spare)), middle
        later = time + greater(low, steady)
        if later == time:
            return time
        time = later
    return time
