"""Conservative advancement of two convex pieces in rigid motion (after Mirtich, 1996).

Each step holds the plane between the pieces fixed, and goes on for as long as a lower bound on
their separation across it stays high enough. The bound is exact for translation and of second
order in the turning, so sliding or spinning at a small gap takes few steps.
"""

import math
from typing import NamedTuple

from carom.geometry.convex.kinds import HALF_SPACE, MESH
from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.support import ConvexSet, support
from carom.geometry.transforms import Matrix, apply, product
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
    """A piece at some time, and the motion from then on."""

    solid: ConvexSet
    motion: Twist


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


@inline
def _carried(point: Point, turn: Matrix, pivot: Point, moved_pivot: Point) -> Point:
    return add(moved_pivot, apply(turn, subtract(point, pivot)))


@helper
def at_time(start: Mover, time: float) -> Mover:
    solid, (pivot, velocity, spin) = start
    if time * (max_norm(velocity) + max_norm(spin)) == 0.0:
        return start
    turn = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    if time * max_norm(spin) > 0.0:
        turn = _rotation(scaled(spin, time))
    now, size, radius = add(pivot, scaled(velocity, time)), solid.size, solid.radius
    linear, center = product(turn, solid.linear), _carried(solid.center, turn, pivot, now)
    if solid.kind == MESH:
        a, b, c = solid.linear
        linear = (
            _carried(a, turn, pivot, now),
            _carried(b, turn, pivot, now),
            _carried(c, turn, pivot, now),
        )
    if solid.kind == HALF_SPACE:
        size = apply(turn, size)
        radius = dot(size, center)
    reach = solid.reach * math.sqrt(3.0)
    noise = solid.noise + _ROUNDING * (
        max_norm(now) + max_norm(subtract(solid.center, pivot)) + reach
    )
    shift = _carried(solid.shift, turn, pivot, now)
    moved = ConvexSet(solid.kind, linear, shift, size, radius, solid.columns, center, reach, noise)
    return Mover(moved, Twist(now, velocity, spin))


@inline
def _arm(mover: Mover) -> float:
    """How far the core reaches from its pivot."""
    return (
        norm(subtract(mover.solid.center, mover.motion.pivot)) + math.sqrt(3.0) * mover.solid.reach
    )


@helper
def _top(mover: Mover, other: Mover, direction: Point, step: float) -> float:
    """An upper bound, convex in `step`, on the height of the piece along a unit direction."""
    solid, (pivot, velocity, spin) = mover
    swing = cross(spin, direction)
    if solid.kind == HALF_SPACE:
        # Its own normal is the direction. As that tilts, the other's height changes by their reach.
        lever = norm(subtract(other.motion.pivot, pivot)) + _arm(other)
        lever += step * norm(subtract(other.motion.velocity, velocity))
        return solid.radius + step * (dot(direction, velocity) + norm(swing) * lever)
    # Turning the piece is turning the direction back: a tilt, and a remainder of second order.
    tilted = subtract(direction, scaled(swing, step))
    top = dot(direction, add(pivot, scaled(velocity, step))) + dot(
        tilted, subtract(support(solid, tilted), pivot)
    )
    # The remainder is square to the axis, so only the distance from the axis counts.
    whirl = (
        norm(cross(spin, subtract(solid.center, pivot))) + norm(spin) * math.sqrt(3.0) * solid.reach
    )
    return top + solid.radius + 0.5 * step * step * norm(swing) * whirl


@inline
def _spare(a: Mover, b: Mover, normal: Point, step: float, keep: float) -> float:
    """Concave in `step`, so where it is positive at both ends of a step it is throughout."""
    return -_top(b, a, scaled(normal, -1.0), step) - _top(a, b, normal, step) - keep


@helper
def _time_to_stray(target: Mover, query: Mover, length: float) -> float:
    """How long no point of the guest's core can move further than `length`, as the host sees it.

    No plane in the world stays between two pieces that turn together, and this does not need one.
    """
    if query.solid.kind == HALF_SPACE:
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
def _noise(a: Mover, b: Mover) -> float:
    reach = max_norm(a.motion.pivot) + max_norm(b.motion.pivot) + _arm(a) + _arm(b)
    speed = max_norm(a.motion.velocity) + max_norm(b.motion.velocity)
    return a.solid.noise + b.solid.noise + _ROUNDING * (reach + speed)


@helper
def advance_conservatively(
    a: Mover, b: Mover, time: float, end: float, keep: float, close: float, steps: int
) -> float:
    """From `time`, a time up to which the gap stays above `keep`, or inf if it does until `end`.

    At that time the gap is at most `close`, unless the steps ran out first.
    """
    for step in range(1, steps + 1):
        if step % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        first, second = at_time(a, time), at_time(b, time)
        gap = gap_between(first.solid, second.solid, keep, math.inf)
        floor, high = keep + _noise(first, second), end - time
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
