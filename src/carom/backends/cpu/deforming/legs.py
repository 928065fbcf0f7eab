"""Which bodies may come near a deforming shape, and the spans of time in which each is searched."""

from typing import Any, NamedTuple

import numpy as np

from carom.backends.arguments import AT_REST, MovingBodies, Obstacles
from carom.backends.cpu.ccd.paths import BODY_B, near_paths
from carom.geometry.convex.kinds import BOX, HEIGHT_FIELD
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.search.deforming.paths import Joints, Paths
from carom.search.deforming.walk import LEG
from carom.search.robots.rig import FRAME, TURNS
from carom.shapes.bodies import Bodies, lone_table
from carom.shapes.convex import Convex
from carom.shapes.poses import IDENTITY
from carom.shapes.primitive_record import primitive_record

# In radians. Points then stray from a straight line by 1/512 of their distance from the axis.
_TURN_PER_LEG = 0.125
_MOST_LEGS = 1024
_NO_JOINTS = Joints(np.empty(0, FRAME), np.empty(0, np.int64), np.empty((2, 0)), IDENTITY.copy())
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


class NearBodies(NamedTuple):
    paths: Paths
    ids: Int64Array  # in a result
    paddings: Float64Array
    legs: Array  # in order of time
    owners: object  # of the memory that the records point to


def near_bodies(obstacles: Obstacles, box: Float64Array, moves: bool) -> NearBodies:
    """Those that may reach a (2, 3) box. Unless anything `moves`, every leg is the time 0."""
    table, twists, joints = obstacles.moving.start, obstacles.moving.twists, obstacles.joints
    shapes, poses = table.bodies
    owners: list[object] = [table]
    if joints is not None:
        frames, rows = joints.frames, np.flatnonzero(shapes["face_count"])
        turning = frames[frames["kind"] == TURNS]
        travels = (joints.ends[1] - joints.ends[0])[turning["column"]] * turning["multiplier"]
        paths = Paths(
            Bodies(shapes[rows], obstacles.mounts[rows]),
            AT_REST,
            joints._replace(on_frames=joints.on_frames[rows]),
        )
        turns = np.full(len(rows), abs(travels).sum())
    else:
        rows = _rows_near(obstacles.moving, box)
        fields, records = rows[shapes["kind"][rows] == HEIGHT_FIELD], [shapes[rows]]
        for row in fields.tolist():
            if shaft := _shaft_near(table.owners[row], poses[row], twists[row % len(twists)], box):
                rows = np.append(rows, row)
                records.append(shaft._record()[0])
                owners.append(shaft)
        twists = twists[rows % len(twists)]
        paths = Paths(Bodies(np.concatenate(records), poses[rows]), twists, _NO_JOINTS)
        turns = np.linalg.norm(twists[:, 1], axis=1)
    ids = np.full(len(rows), -1) if table.ids is None else table.ids[rows]
    paddings = obstacles.paddings[rows] if len(obstacles.paddings) else np.zeros(len(rows))
    return NearBodies(paths, ids, paddings, _legs(turns, float(moves)), owners)


def _rows_near(moving: MovingBodies, box: Float64Array) -> Int64Array:
    if moving.start.ids is None:
        return np.flatnonzero(moving.start.bodies.shapes["face_count"])
    pose = IDENTITY.copy()
    pose[0, :, 3] = box.mean(axis=0)
    around = lone_table(*primitive_record(BOX, (box[1] - box[0]) / 2, 0), pose, None, False)
    found = near_paths(MovingBodies(around, around, AT_REST), moving, 1, np.zeros(1))
    return np.sort(np.concatenate([np.empty(0, np.int64), *(x[:, BODY_B].copy() for x in found)]))


def _shaft_near(
    field: Any, pose: Float64Array, twist: Float64Array, box: Float64Array
) -> Convex | None:
    """The piece of a height field's endless shaft that a box may reach, in the field's frame."""
    corners = box[_CORNERS, np.arange(3)] - pose[:, 3]
    corners = np.vstack([corners, corners - twist[0]])
    stray = np.linalg.norm(twist[1]) * np.linalg.norm(corners, axis=1).max()
    low, top = (corners @ pose[:, 2]).min() - stray, field.arrays["details"]["shaft_top"][0]
    if low > top:
        return None
    far = field.terrain.xs[-1], field.terrain.ys[-1]
    return Convex(np.array([[0, 0, low - max(far)], [*far, top]])[_CORNERS, np.arange(3)])


def _legs(turns: Float64Array, end: float) -> Array:
    counts = np.ceil(turns / _TURN_PER_LEG).clip(1, _MOST_LEGS).astype(np.int64)
    bodies = np.repeat(np.arange(len(turns)), counts)
    places, legs = (
        np.arange(len(bodies)) - (counts.cumsum() - counts)[bodies],
        np.empty(len(bodies), LEG),
    )
    legs["body"], legs["enter"] = bodies, end * places / counts[bodies]
    legs["leave"] = end * (places + 1) / counts[bodies]
    return legs[legs["enter"].argsort(kind="stable")]
