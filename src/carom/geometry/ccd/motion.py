"""What continuous collision asks of a motion: the pose at a time, and how points move from there.

The second is a `Drift`: a velocity field as some observer sees it, and a bound on the rest, which
is of second order in the time. Both are per direction, so sliding and spinning along a surface
cost nothing across it. Another kind of motion needs only these two.
"""

import math
from typing import Any, NamedTuple

from carom.geometry.transforms import Matrix, Pose, product
from carom.geometry.vectors import ZERO, Point, Vector, add, cross, max_norm, norm, scaled, subtract
from carom.runtime.compile.jit import inline

# Of the lengths that are turned and added: the sines, the matrix and the sums lose under 128u.
MOTION_ERROR = 2.0**-46


class Twist(NamedTuple):
    """A pivot that goes in a straight line, while the body turns about it at constant speed."""

    pivot: Point  # the shape's origin at time 0
    velocity: Point
    spin: Point  # the rotation vector of the whole motion


class Drift(NamedTuple):
    """A point x starts at `velocity + spin × (x - pivot)`. `bend` bounds how it strays from that.

    The observer's axes are the world's at time 0.
    """

    pivot: Point
    velocity: Point
    spin: Point
    turning: Point  # the observer's own spin
    wobble: float  # how fast `spin` changes
    swerve: float  # with `swerve_rate` times the time, the pivot's acceleration over `|turning|`
    swerve_rate: float


@inline
def at_rest() -> Twist:
    return Twist(ZERO, ZERO, ZERO)


@inline
def is_spinning(motion: Twist) -> bool:
    return max_norm(motion.spin) > 0.0


@inline
def turn_by(motion: Twist, time: float) -> Matrix:
    """The rotation up to a time, by Rodrigues' formula from the half angle. There must be one."""
    angle = norm(motion.spin)
    half = 0.5 * angle * time
    w, (x, y, z) = math.cos(half), scaled(motion.spin, math.sin(half) / angle)
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


@inline
def motion_from(motion: Twist, time: float) -> Twist:
    """The rest of a motion, with a later time as its time 0."""
    return Twist(add(motion.pivot, scaled(motion.velocity, time)), motion.velocity, motion.spin)


@inline
def pose_at_time(start: Pose, motion: Twist, time: float) -> Pose:
    linear = product(turn_by(motion, time), start.linear) if is_spinning(motion) else start.linear
    return Pose(linear, motion_from(motion, time).pivot)


@inline
def drift_of(motion: Twist, observer: Twist) -> Drift:
    """A motion as it looks from a body in another.

    Let the observer spin by ω and the body by ω + s. Let d be the way from the observer's pivot to
    the body's, v its rate, and w a point's arm from the body's pivot. Up to the observer's turn,
    the point has the velocity `v - ω × d + s × w`, and the acceleration

        -ω × (2 v - ω × d) + s × (s × w) + (s × ω) × w.

    A body that does not spin may have any pivot, and the observer's makes d zero.
    """
    turning, pivot = observer.spin, motion.pivot if is_spinning(motion) else observer.pivot
    rate, spin = subtract(motion.velocity, observer.velocity), subtract(motion.spin, turning)
    velocity = subtract(rate, cross(turning, subtract(pivot, observer.pivot)))
    if not is_spinning(observer):
        return Drift(pivot, velocity, spin, turning, 0.0, 0.0, 0.0)
    swerve = norm(cross(scaled(turning, 1.0 / norm(turning)), add(rate, velocity)))
    wobble, swerve_rate = norm(cross(turning, spin)), norm(cross(turning, rate))
    return Drift(pivot, velocity, spin, turning, wobble, swerve, swerve_rate)


@inline
def velocity_at(drift: Drift, point: Point) -> Vector:
    return add(drift.velocity, cross(drift.spin, subtract(point, drift.pivot)))


@inline
def bend(drift: Drift, swing: Any, sway: Any, whirl: float, arm: float, time: float) -> Any:
    """How far along a unit direction points may be from their straight paths, within a time.

    `swing` and `sway` are the lengths of the direction's cross products with `spin` and `turning`.
    The points are at most `arm` from the pivot, and `|spin × w|` is at most `whirl` for them. Each
    term bounds one of the acceleration's in `drift_of`, and the result is convex in the time.
    """
    change = time * drift.wobble
    acceleration = (swing + change) * (whirl + change * arm) + drift.wobble * arm
    return 0.5 * time * time * (acceleration + sway * (drift.swerve + time * drift.swerve_rate))
