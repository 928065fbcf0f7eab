"""For how long a moving polygon surely stays further than a distance from the origin.

Take any direction n(s). While n(s) · q(s) > distance * |n(s)| at every corner q, the whole polygon
is clear. The directions are guesses that need no accuracy; only that inequality is bounded. They
turn with the polygon, so that sliding at a small gap does not take small steps.
"""

import math
from typing import NamedTuple

from carom.geometry.element_pairs import Four
from carom.geometry.vectors import (
    ZERO,
    Point,
    absolute,
    add,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    norm,
    scaled,
    subtract,
)
from carom.runtime.compile.jit import helper, inline

# With u = 2^-53, corners are off by 4u of `place_size` and velocities by 2u of `speed_size`. A dot
# product adds 3u, and the sums of a coefficient 5u. The sizes include the distance, and the length
# of the direction is off by under 6u.
_ERROR = 16 * 2.0**-53
_UNDERFLOW_ERROR = 2.0**-1060  # sizes are near 1 at most, and a product loses 2^-1075
_SHORTER = 1 - 16 * 2.0**-53  # a step takes under 8u of rounding
_FASTEST_TURN = 2.0**200  # keeps every product finite


class Moment(NamedTuple):
    """A gap polygon at some time, and what bounds its rounding errors along each axis."""

    corners: Four
    velocities: Four
    place_size: Point
    speed_size: Point
    distance: float
    remaining: float  # the time left until the end of the motion, at most 1


@inline
def _before_root(height: float, slope: float, bend: float) -> float:
    """A length of time for which `height + slope * s - bend * s^2` stays positive.

    It is the longer of two. The first solves x + sqrt(y) = 1, for x = max(-slope, 0) * s / height
    and y = bend * s^2 / height; then y <= 1, so x + y <= 1. The second, slope / bend, is where a
    rising parabola is back at its height.
    """
    step = height / (greater(-slope, 0.0) + math.sqrt(height) * math.sqrt(bend))
    return greater(step, slope / bend) * _SHORTER


@helper
def _step_along(moment: Moment, toward: Point, turn: Point, curve: Point) -> float:
    """The step that the direction `toward + turn * s + curve * s^2` proves safe, perhaps 0."""
    corners, velocities, place_size, speed_size, distance, remaining = moment
    length = norm(toward)
    if not length > greater((max_norm(turn) + max_norm(curve)) / _FASTEST_TURN, 2.0**-1020):
        return 0.0
    unit = math.copysign(1.0 / length, dot(toward, corners[0]))
    toward, turn, curve = scaled(toward, unit), scaled(turn, unit), scaled(curve, unit)
    # Since sqrt(x) <= (1 + x) / 2, |n(s)| <= 1 + (toward · turn) s + stretch * s^2.
    stretch = (0.5 * dot(turn, turn) + norm(curve)) * (1.0 + _ERROR)
    height_terms = dot(absolute(toward), place_size)
    slope_terms = dot(absolute(turn), place_size) + dot(absolute(toward), speed_size)
    bend_terms = dot(absolute(curve), add(place_size, speed_size)) + dot(absolute(turn), speed_size)
    least_height = distance + (_ERROR * height_terms + _UNDERFLOW_ERROR)
    least_slope = distance * dot(toward, turn) + (_ERROR * slope_terms + _UNDERFLOW_ERROR)
    least_bend = distance * stretch + (_ERROR * bend_terms + _UNDERFLOW_ERROR)
    step = math.inf
    for k in range(4):
        corner, velocity = corners[k], velocities[k]
        height = dot(toward, corner) - least_height
        if not height > 0.0:
            return 0.0
        slope = dot(turn, corner) + dot(toward, velocity) - least_slope
        cubic = lesser(dot(curve, velocity), 0.0) * remaining
        bend = least_bend - (dot(curve, corner) + dot(turn, velocity) + cubic)
        step = lesser(step, _before_root(height, slope, greater(bend, _UNDERFLOW_ERROR)))
    return step


@inline
def _side(moment: Moment, start: int, end: int) -> tuple[Point, Point]:
    """A side of the polygon and its rate of change, scaled so that the side is about 1 long."""
    side = subtract(moment.corners[end], moment.corners[start])
    rate = subtract(moment.velocities[end], moment.velocities[start])
    unit = 1.0 / greater(max_norm(side), 1.0 / _FASTEST_TURN)
    return scaled(side, unit), scaled(rate, unit)


@inline
def _step_over_plane(moment: Moment) -> float:
    u, du = _side(moment, 0, 1)
    v, dv = _side(moment, 0, 3)
    # Shearing changes no cross product, and keeps that of nearly parallel sides perpendicular to
    # both.
    shear = dot(u, v) / greater(dot(u, u), 1.0)
    v, dv = subtract(v, scaled(u, shear)), subtract(dv, scaled(du, shear))
    return _step_along(moment, cross(u, v), add(cross(u, dv), cross(du, v)), cross(du, dv))


@inline
def _step_beside(moment: Moment, corner: int) -> float:
    side, rate = _side(moment, corner, (corner + 1) & 3)
    axis = cross(moment.corners[corner], side)
    return _step_along(moment, cross(side, axis), cross(rate, axis), ZERO)


@helper
def safe_step(moment: Moment) -> float:
    """The longest step that the normal of the plane or of a side, or the nearest corner, proves.

    One of those directions leads to the polygon's closest point, so the step is 0 only if the gap
    is within rounding of the distance.
    """
    step, nearest = _step_over_plane(moment), moment.corners[0]
    for k in range(4):
        if step > moment.remaining:
            return step
        step = greater(_step_beside(moment, k), step)
        if norm(moment.corners[k]) < norm(nearest):
            nearest = moment.corners[k]
    return greater(_step_along(moment, nearest, ZERO, ZERO), step)
