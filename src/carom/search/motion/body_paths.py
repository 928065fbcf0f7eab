"""Boxes round the path of a whole body in rigid motion."""

import math

from carom.geometry.ccd.motion import MOTION_ERROR, Twist, is_spinning
from carom.geometry.transforms import ALLOWANCE, pose_at
from carom.geometry.vectors import (
    Point,
    add,
    greater,
    lesser,
    max_norm,
    norm,
    point_at,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.shapes.bodies import Bodies
from carom.shapes.store.body_tree import (
    Box,
    box_between,
    instance_box,
)

SPEED_ERROR = 1 + 2.0**-40


@inline
def twist_of(bodies: Bodies, twists: Float64Array, instance: int) -> Twist:
    twist = twists[instance if len(twists) > 1 else 0]
    return Twist(pose_at(bodies.poses, instance).shift, point_at(twist, 0), point_at(twist, 1))


@helper
def turning_box(bodies: Bodies, motion: Twist, instance: int, gap: float) -> Box:
    """A box that holds a body however far it has turned, and moves with its pivot."""
    box = instance_box(bodies, instance)
    if box[0] == math.inf:
        return box
    lower, upper = box[:3], scaled(box[3:], -1.0)
    if is_spinning(motion):
        below, above = subtract(motion.pivot, lower), subtract(upper, motion.pivot)
        arm = norm(
            (greater(below[0], above[0]), greater(below[1], above[1]), greater(below[2], above[2]))
        )
        gap += arm * ALLOWANCE * lesser(norm(motion.spin), 2.0)  # no point strays further
    return box_between(subtract(lower, (gap, gap, gap)), add(upper, (gap, gap, gap)))


@inline
def _swept_box(box: Box, velocity: Point) -> Box:
    x, y, z = scaled(velocity, SPEED_ERROR)
    lower = add(box[:3], (lesser(x, 0.0), lesser(y, 0.0), lesser(z, 0.0)))
    return lower + subtract(box[3:], (greater(x, 0.0), greater(y, 0.0), greater(z, 0.0)))


@inline
def seen_from(motion: Twist, common: Point) -> tuple[Point, float]:
    """The velocity less a common one, and a bound on the rounding of that."""
    velocity = subtract(motion.velocity, common)
    return velocity, MOTION_ERROR * max_norm(velocity)


@inline
def path_box(bodies: Bodies, twists: Float64Array, instance: int, common: Point) -> Box:
    """The box round a body's whole path, as seen from a frame with a common velocity."""
    motion = twist_of(bodies, twists, instance)
    velocity, error = seen_from(motion, common)
    return _swept_box(turning_box(bodies, motion, instance, error), velocity)
