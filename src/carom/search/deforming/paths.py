"""The pose of a body at a time, and bounds on its path, in a rigid motion or as part of a robot."""

from typing import NamedTuple

from carom.geometry.ccd.deforming import Deforming
from carom.geometry.ccd.motion import MOTION_ERROR, Twist, motion_from, pose_at_time
from carom.geometry.transforms import UNTURNED, Pose, apply, pose_at
from carom.geometry.vectors import (
    ZERO,
    add,
    cross,
    greater,
    max_norm,
    norm,
    scaled,
    subtract,
)
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.search.motion.body_paths import SPEED_ERROR, twist_of
from carom.search.robots.kinematics import composed, joint_value, jointed
from carom.search.robots.rig import BASE, TURNS
from carom.shapes.bodies import Bodies, Body, body_at
from carom.shapes.convex_sets import slot_box_set

_Z_AXIS = 0.0, 0.0, 1.0


class Joints(NamedTuple):
    """A robot on a straight line in joint space. Without one, there are no frames."""

    frames: Array  # of `FRAME`
    on_frames: Int64Array  # the frame of each body
    ends: Float64Array  # (2, joints): the first and the last configuration
    bases: Float64Array  # (1, 3, 4)


class Paths(NamedTuple):
    bodies: Bodies  # at time 0, or for a robot each in its frame
    twists: Float64Array  # as in `MovingBodies`
    joints: Joints


class Bounds(NamedTuple):
    """What holds for all points of a body at all times."""

    speed: float  # of a part of a robot
    acceleration: float
    surplus: float  # the acceleration beyond that of the twist at any time
    error: float  # of the place


@helper
def motion_at(paths: Paths, body: int, time: float) -> tuple[Pose, Twist]:
    """The pose at a time, and the twist that has the body's velocities then."""
    pose, (frames, on_frames, ends, bases) = pose_at(paths.bodies.poses, body), paths.joints
    if not len(frames):
        twist = twist_of(paths.bodies, paths.twists, body)
        return pose_at_time(pose, twist, time), motion_from(twist, time)
    # From the body down to the base, with the pose and the velocities in each frame in turn.
    number, velocity, spin = on_frames[body], ZERO, ZERO
    while number >= 0:
        frame = frames[number]
        if frame.kind == BASE:
            outer, number = pose_at(bases, 0), -1
        else:
            first, last = joint_value(frame, ends[0]), joint_value(frame, ends[1])
            along = scaled(_Z_AXIS, last - first)
            if frame.kind == TURNS:
                spin, along = add(spin, along), cross(along, pose.shift)
            outer = jointed(Pose(UNTURNED, ZERO), frame, first + time * (last - first))
            velocity, number = add(velocity, along), frame.parent
        pose = composed(outer, pose)
        velocity, spin = apply(outer.linear, velocity), apply(outer.linear, spin)
    return pose, Twist(pose.shift, velocity, spin)


@inline
def posed_body(paths: Paths, body: int, pose: Pose) -> Body:
    unposed = body_at(paths.bodies, body)
    return Body(*(unposed[:5] + (pose,) + unposed[6:]))


@helper
def bounds_of(paths: Paths, body: int) -> Bounds:
    """For a robot, the acceleration is the 2Ωμ that `robots.speeds` derives."""
    own, (frames, on_frames, ends, bases) = body_at(paths.bodies, body), paths.joints
    box, pivot = slot_box_set(own, 0), own.pose.shift
    arm = (norm(subtract(box.origin, pivot)) + box.extent + box.radius) * SPEED_ERROR
    if not len(frames):
        _, velocity, spin = twist_of(paths.bodies, paths.twists, body)
        error = MOTION_ERROR * (max_norm(pivot) + max_norm(velocity) + arm)
        return Bounds(0.0, norm(spin) ** 2 * arm, 0.0, error)
    frame, lever, turns, speed, error = frames[on_frames[body]], arm + norm(pivot), 0.0, 0.0, 0.0
    while frame.kind != BASE:
        first, last = joint_value(frame, ends[0]), joint_value(frame, ends[1])
        travel, value = abs(last - first) * SPEED_ERROR, greater(abs(first), abs(last))
        if frame.kind == TURNS:
            turns, speed, error = turns + travel, speed + travel * lever, error + value * lever
        else:
            speed, lever = speed + travel, lever + value
        lever += norm(pose_at(frame.origin, 0).shift)
        frame, error = frames[frame.parent], error + lever
    error = MOTION_ERROR * (error + lever + max_norm(pose_at(bases, 0).shift))
    return Bounds(speed, 2.0 * turns * speed, 2.0 * turns * speed + turns * turns * arm, error)


@inline
def closing_speed(paths: Paths, body: int, bounds: Bounds, element: Deforming) -> float:
    """A bound on how fast the gap changes. A robot has the twists of bodies at rest."""
    (pivot, velocity, spin), speed = twist_of(paths.bodies, paths.twists, body), 0.0
    for k in range(3):
        travel = norm(subtract(element.velocities[k], velocity))
        arm = norm(subtract(element.corners[k], pivot)) + travel
        speed = greater(speed, travel + norm(spin) * arm)
    return speed + bounds.speed
