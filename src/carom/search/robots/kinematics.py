"""Forward kinematics: the poses of a robot's frames, and of what is mounted on them."""

import math
from typing import Any

from carom.geometry.transforms import Pose, pose_at, posed, product
from carom.geometry.vectors import Point, add, put, scaled
from carom.gpu.device import per_thread
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.search.robots.rig import BASE, SLIDES, rig_at


@inline
def row_of(array: Array, row: int) -> int:
    """For an array that has one row for a whole batch, or one for each."""
    return row if len(array) > 1 else 0


@inline
def composed(outer: Pose, inner: Pose) -> Pose:
    return Pose(product(outer.linear, inner.linear), posed(outer, inner.shift))


@inline
def put_pose(poses: Float64Array, row: int, pose: Pose) -> None:
    for k in range(3):
        put(poses[row, k], pose.linear[k])
        poses[row, k, 3] = pose.shift[k]


@inline
def _turned(row: Point, cosine: float, sine: float) -> Point:
    return row[0] * cosine + row[1] * sine, row[1] * cosine - row[0] * sine, row[2]


@inline
def jointed(parent: Pose, frame: Any, value: float) -> Pose:
    """The pose of a frame that is no base."""
    (x, y, z), shift = composed(parent, pose_at(frame.origin, 0))
    if frame.kind == SLIDES:
        return Pose((x, y, z), add(shift, scaled((x[2], y[2], z[2]), value)))
    cosine, sine = math.cos(value), math.sin(value)
    return Pose(
        (_turned(x, cosine, sine), _turned(y, cosine, sine), _turned(z, cosine, sine)), shift
    )


@inline
def joint_value(frame: Any, q: Float64Array) -> float:
    return frame.multiplier * q[frame.column] + frame.offset if frame.kind != BASE else 0.0


@inline
def pose_frame(
    frames: Array, k: int, value: float, bases: Float64Array, poses: Float64Array
) -> None:
    """Write the pose of one frame, after that of its parent."""
    frame = frames[k]
    if frame.kind == BASE:
        put_pose(poses, k, pose_at(bases, frame.column))
    else:
        put_pose(poses, k, jointed(pose_at(poses, frame.parent), frame, value))


@per_thread
def pose_mounts(
    row: int,
    numbers: Float64Array,
    q: Float64Array,
    bases: Float64Array,
    on_frames: Int64Array,
    mounts: Float64Array,
    frame_poses: Float64Array,
    poses: Float64Array,
) -> None:
    """For one configuration, the poses of the frames, and of things at `mounts` on some of them."""
    frames, own = rig_at(numbers, 0).frames, frame_poses[row]
    for k in range(len(frames)):
        pose_frame(
            frames, k, joint_value(frames[k], q[row_of(q, row)]), bases[row_of(bases, row)], own
        )
    for k in range(len(mounts)):
        put_pose(poses[row], k, composed(pose_at(own, on_frames[k]), pose_at(mounts, k)))
