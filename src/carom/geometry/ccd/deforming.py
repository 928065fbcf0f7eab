"""A step of conservative advancement for a deforming element and a convex set in rigid motion.

The element is the hull of three balls whose centres go in straight lines. It stays on its side of
a plane for as long as all three do, and each of those is in a rigid motion.
"""

import math
from typing import NamedTuple

from carom.geometry.ccd.advancement import Mover, error_bound, gap_across, step_across
from carom.geometry.ccd.motion import Twist, at_rest, is_spinning
from carom.geometry.convex.kinds import CAPSULE, HALF_SPACE
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import UNTURNED, apply, inverse
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    lesser,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline

_DAMPING = 2.0**-20  # of a least-squares fit, so that an edge, which fixes one tilt of two, has one


class Deforming(NamedTuple):
    """A face, an edge or a point, grown by a radius. Corners that it lacks repeat the last one."""

    corners: Triangle
    velocities: Triangle
    radius: float


@inline
def deformed(element: Deforming, time: float) -> Deforming:
    (a, b, c), (u, v, w), radius = element
    corners = add(a, scaled(u, time)), add(b, scaled(v, time)), add(c, scaled(w, time))
    return Deforming(corners, element.velocities, radius)


@inline
def ball_set(center: Point, radius: float, table: Float64Array) -> ConvexSet:
    """`table` is any array, which a ball does not read."""
    return ConvexSet(CAPSULE, center, UNTURNED, ZERO, radius, table, 0.0, 0.0)


@inline
def _ball(element: Deforming, corner: int, table: Float64Array) -> Mover:
    center = element.corners[corner]
    motion = Twist(center, element.velocities[corner], ZERO)
    return Mover(ball_set(center, element.radius, table), motion)


@helper
def _tilting_with(element: Deforming, normal: Point, gap: float) -> Twist:
    """An observer for whom the sides that lie in a plane stay in it, so that rolling is cheap.

    If the normal n changes at the rate m, a side s that changes at the rate r tilts out of the
    plane at m · s + n · r. This is the m with the least squares of that, with most weight on the
    sides that are level to within the gap. Any observer is safe, so it needs no accuracy.
    """
    (corners, velocities, _), x, y, z, pull = element, ZERO, ZERO, ZERO, ZERO
    for k in range(3):
        side = subtract(corners[(k + 1) % 3], corners[k])
        rate = subtract(velocities[(k + 1) % 3], velocities[k])
        weight = 1.0 / (abs(dot(normal, side)) + gap)
        side = scaled(subtract(side, scaled(normal, dot(normal, side))), weight)
        x, y = add(x, scaled(side, side[0])), add(y, scaled(side, side[1]))
        z, pull = add(z, scaled(side, side[2])), add(pull, scaled(side, weight * dot(normal, rate)))
    more = _DAMPING * (x[0] + y[1] + z[2])
    matrix = add(x, (more, 0.0, 0.0)), add(y, (0.0, more, 0.0)), add(z, (0.0, 0.0, more))
    spin = cross(apply(inverse(matrix), pull), normal)
    is_sound = abs(spin[0]) + abs(spin[1]) + abs(spin[2]) < math.inf
    return Twist(corners[0], velocities[0], spin if is_sound else ZERO)


@inline
def safe_time(
    element: Deforming, b: Mover, normal: Point, keep: float, surplus: float, high: float
) -> float:
    """For how long the gap across a plane surely stays above `keep`, or inf if it does for `high`.

    The points of `b` may have an acceleration of `surplus` beyond that of its motion.
    """
    table, gap, floor = b.shape.table, math.inf, keep
    for corner in range(3):
        ball = _ball(element, corner, table)
        gap, floor = (
            lesser(gap, gap_across(ball, b, normal)),
            greater(floor, keep + error_bound(ball, b)),
        )
    if not gap > floor:
        return 0.0
    # The surplus may use up half of the room.
    limit = lesser(math.sqrt((gap - floor) / surplus), high)
    floor, best = floor + 0.5 * surplus * limit * limit, 0.0
    for choice in range(1 if b.shape.kind == HALF_SPACE else 3):
        observer = at_rest() if choice == 1 else b.motion
        if choice == 2:
            observer = _tilting_with(element, normal, gap - floor)
        if choice and not is_spinning(b.motion if choice == 1 else observer):
            continue  # observers that do not spin all see the same
        step = math.inf
        for corner in range(3):
            ball = _ball(element, corner, table)
            at_start, until = gap_across(ball, b, normal) - floor, lesser(step, limit)
            step = lesser(step, step_across(ball, b, observer, normal, at_start, floor, until))
        if step == math.inf:
            return limit if limit < high else step
        best = greater(step, best)
    return best
