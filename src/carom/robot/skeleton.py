"""The frames of a robot: its moving joints, each with z as its axis, and the links on each."""

from typing import NamedTuple

import numpy as np

from carom.robot.description import FIXED, REVOLUTE, Description
from carom.runtime.arrays import Array, BoolArray, Float64Array, Int64Array
from carom.search.robots.rig import BASE, FRAME, SLIDES, TURNS


class Skeleton(NamedTuple):
    frames: Array  # of `FRAME`
    link_frames: Int64Array
    link_mounts: Float64Array  # (links, 4, 4): the pose of each link in its frame


def skeleton_of(description: Description) -> Skeleton:
    links = description.links
    link_frames, mounts = np.zeros(len(links), np.int64), np.tile(np.eye(4), (len(links), 1, 1))
    rows = [([np.eye(4)[:3]], -1, BASE, 0, 0.0, 0.0, 0.0, 0.0)]
    pending = [k for k, link in enumerate(links) if link.parent < 0]
    for parent in pending:
        for k in (k for k, link in enumerate(links) if link.parent == parent):
            kind, origin, axis, column, multiplier, offset = links[k].joint
            link_frames[k], mounts[k] = link_frames[parent], mounts[parent] @ origin
            if kind != FIXED:
                turn, span = (
                    _z_along(axis),
                    _span(description.limits[column], kind, multiplier, offset),
                )
                joint = TURNS if kind == REVOLUTE else SLIDES, column, multiplier, offset, *span
                rows.append(([(mounts[k] @ turn)[:3]], link_frames[parent], *joint))
                link_frames[k], mounts[k] = len(rows) - 1, turn.T
            pending.append(k)
    return Skeleton(np.array(rows, FRAME), link_frames, mounts)


def _z_along(axis: Float64Array) -> Float64Array:
    """A rotation that takes z to the axis. It is exact for an axis along x, y or z."""
    x = np.cross(np.eye(3)[np.argmin(abs(axis))], axis)
    turn = np.eye(4)
    turn[:3, 0], turn[:3, 2] = x / np.linalg.norm(x), axis
    turn[:3, 1] = np.cross(axis, turn[:3, 0])
    return turn


def _span(limits: Float64Array, kind: int, multiplier: float, offset: float) -> tuple[float, float]:
    """The usual range of a joint's value, which is finite, and for a turn at most a full one."""
    if not np.isfinite(limits).all():
        return (-np.pi, np.pi) if kind == REVOLUTE else (offset, offset)
    lower, upper = sorted(multiplier * limits + offset)
    return lower, min(upper, lower + 2 * np.pi) if kind == REVOLUTE else upper


def moved_by(frames: Array) -> BoolArray:
    """(frames, frames): whether the joint of the second moves the first."""
    moved = np.diag(frames["kind"] != BASE)
    for k, parent in enumerate(frames["parent"].tolist()):
        moved[k] |= moved[parent] if parent >= 0 else False
    return moved


def lever_lengths(frames: Array, frame: int, spheres: Float64Array) -> Float64Array:
    """Per frame: how far spheres on one frame can move, as seen from across its joint, per unit.

    For a turn that is their distance from its axis. The tree is walked outward from the spheres,
    which at each joint are replaced by ones that hold them in all its positions. It is inf for the
    frames of another robot.
    """
    lengths, pending = np.full(len(frames), np.inf), [(frame, -1, spheres[:, :3], spheres[:, 3])]
    for here, last, centers, radii in pending:
        parent = int(frames["parent"][here])
        for other in [parent, *np.flatnonzero(frames["parent"] == here).tolist()]:
            if other in (last, -1):
                continue
            joint, way = (here, 1) if other == parent else (other, -1)
            own = frames[joint]
            linear, shift = own["origin"][0, :, :3], own["origin"][0, :, 3]
            local = centers if way > 0 else (centers - shift) @ linear
            if own["kind"] == TURNS:
                swept, grown = local * [0, 0, 1], radii + np.hypot(local[:, 0], local[:, 1])
                lengths[joint] = grown.max()
            else:
                swept = local + [0, 0, way * (own["lower"] + own["upper"]) / 2]
                grown, lengths[joint] = radii + (own["upper"] - own["lower"]) / 2, 1.0
            pending.append((other, here, swept @ linear.T + shift if way > 0 else swept, grown))
    return lengths
