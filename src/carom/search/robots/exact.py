"""The exact tests of a robot's parts, as bodies at the poses of the configuration at hand."""

import math

import numpy as np

from carom.geometry.convex.gap import touching_gap
from carom.geometry.convex.kinds import MESH, has_solids, is_compound
from carom.geometry.convex.pair import gap_between
from carom.geometry.transforms import pose_at, posed
from carom.geometry.vectors import point_at
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import address_of, array_at, int64, local_array
from carom.search.containment import held_among_many, held_vertex
from carom.search.nearest import held_point, nearest_bodies, nearest_points
from carom.search.robots.kinematics import composed, put_pose
from carom.search.robots.rig import Rig, Room
from carom.search.within import any_faces_within, sets_within
from carom.shapes.bodies import NOTHING, Bodies, Body, body_at
from carom.shapes.body_bounds import core_bounds
from carom.shapes.convex_sets import shape_set, triangle_set

_MANY_FACES = 4096
_HULL_ERROR = 2.0**-26  # of its size: more than a hull can miss its mesh's vertices by
_POSE_NUMBERS = 12


@inline
def _placed(rig: Rig, room: Room, part: int, shape: int, numbers: Float64Array) -> Body:
    """One of `Rig.shapes` at the pose of a part. `numbers` is room for that."""
    own, poses = (
        rig.parts[part],
        array_at(address_of(numbers), (int64(1), int64(3), int64(4)), np.float64),
    )
    put_pose(poses, 0, composed(pose_at(room.poses, own.frame), pose_at(own.pose, 0)))
    return body_at(Bodies(rig.shapes[shape:], poses), 0)


@helper
def hull_gap(
    rig: Rig, room: Room, bodies: Bodies, item: int, body: int, least: float, most: float
) -> float:
    """A lower bound from an item's hulls, less its padding. It is tight from `least` to `most`.

    It is -inf if either side is neither convex nor a mesh of the robot.
    """
    pair, numbers = rig.items[item], local_array(_POSE_NUMBERS, np.float64)
    hulls = len(rig.parts)
    a = _placed(rig, room, pair.a, hulls + pair.a, numbers)
    b = body_at(bodies, body) if body >= 0 else _placed(rig, room, pair.b, hulls + pair.b, numbers)
    if is_compound(a.kind) or is_compound(b.kind):
        return -math.inf
    first, second = shape_set(a), shape_set(b)
    error = 2.0 * touching_gap(first, second) + _HULL_ERROR * (first.extent + second.extent)
    least, most = least + pair.padding, most + pair.padding + 2.0 * error
    return gap_between(first, second, least, most).lower - (error + pair.padding)


@helper
def _is_in_hull(hull: Body, other: Body, vertex: int) -> bool:
    point = posed(other.pose, point_at(other.vertices, vertex))
    return sets_within(
        shape_set(hull), triangle_set((point, point, point), hull.support_table), 0.0
    )


@helper
def is_within(rig: Rig, room: Room, bodies: Bodies, item: int, body: int, gap: float) -> bool:
    """For a part and one of the bodies, or for a pair of parts if `body` is -1."""
    pair, numbers = rig.items[item], local_array(_POSE_NUMBERS, np.float64)
    a = _placed(rig, room, pair.a, pair.a, numbers)
    b = body_at(bodies, body) if body >= 0 else _placed(rig, room, pair.b, pair.b, numbers)
    is_first = body >= 0 or len(a.faces) >= len(b.faces)
    part, own, other = (pair.a, a, b) if is_first else (pair.b, b, a)
    is_mesh, hull = own.kind == MESH, _placed(rig, room, part, len(rig.parts) + part, numbers)
    # A hull is quicker than a fine mesh to clear by a wide gap, and has no inside to ask about.
    is_slow = has_solids(other.kind) or (gap > 0.0 and len(own.faces) > _MANY_FACES)
    if is_mesh and is_slow and nearest_points(hull, other, gap, gap, True).distance > gap:
        return held_vertex(other, own) >= 0
    if a.kind == MESH and b.kind == MESH:
        if any_faces_within(a, b, gap)[0] >= 0:
            return True
    elif nearest_points(a, b, gap, gap, True).distance <= gap:
        return True
    # An open mesh takes long to say whether it holds a point, and a cloud has many to ask about.
    if is_mesh and has_solids(other.kind) and own.inside != NOTHING:
        return held_among_many(own, other, core_bounds(own), _is_in_hull, hull) >= 0
    return held_point(a, b).distance == 0.0


@helper
def pair_gap(rig: Rig, room: Room, item: int, limit: float) -> float:
    """The distance between a pair of parts, or inf beyond a limit."""
    pair, numbers = rig.items[item], local_array(_POSE_NUMBERS, np.float64)
    a, b = _placed(rig, room, pair.a, pair.a, numbers), _placed(rig, room, pair.b, pair.b, numbers)
    return nearest_bodies(a, b, 0.0, limit).distance


@helper
def is_held(rig: Rig, room: Room, part: int, outer: Body) -> bool:
    """Whether a part is inside a solid whose surface it does not meet."""
    return (
        held_vertex(outer, _placed(rig, room, part, part, local_array(_POSE_NUMBERS, np.float64)))
        >= 0
    )
