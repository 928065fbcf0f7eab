"""The skin of a solid: its faces, less the parts that are buried where its shells meet.

Each face is lifted a little off either side, and cut up by the faces that then pass through it. No
face crosses a piece that is left, so one point tells whether the piece has the outside next to it.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.points.surface import UNPOSED
from carom.clash.depth import Probed, depth_in, faces_through, probed
from carom.geometry.cells import CELL, make_box, middle_of
from carom.geometry.clipping import (
    MOST_PARTS,
    drawn_toward,
    incircle,
    put_triangle,
    shifted,
    split_triangle,
)
from carom.geometry.closest import between
from carom.geometry.prisms import triangle_axes, wrap_triangle
from carom.geometry.vectors import (
    Triangle,
    norm,
    point_at,
    scaled,
    subtract,
    triangle_bounds,
    triangle_of,
)
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import int64, local_array
from carom.runtime.threads import checkpoint
from carom.search.containment import is_inside
from carom.shapes.bodies import Bodies, body_at, world_triangle
from carom.shapes.snapshot import Snapshot, take_snapshot

_CUTS_PER_STEP = 4096  # some tens of milliseconds
_MOST_CUTS = 250_000  # after which the remaining faces stay whole
_MOST_CUTS_OF_FACE = 20_000
_MOST_PENDING = 256
_MOST_PIECES = 2 * MOST_PARTS * _MOST_CUTS_OF_FACE  # on both sides
_NOISE = 2.0**-8  # of the lift: what is left to rounding
_WIDEST_RIM = 0.01  # of the radius of a face's incircle
_WHOLE = -1


class _Room(NamedTuple):
    near: Int64Array  # for the faces that pass through a piece
    pending: Float64Array  # (n, 3, 3)
    kept: Float64Array  # (n, 3, 3)
    cuts: Int64Array  # (1,): how many were made


def skin_of(
    bodies: Bodies, row: int, other: int, box: Float64Array, lift: float
) -> Snapshot | None:
    """In the world, and right within a (2, 3) box and the other solid. None if nothing is buried.

    Shells that are no further apart than `lift` are taken to meet.
    """
    near = np.empty(bodies.shapes["face_count"][row], np.int64)
    faces = near[: _list_faces(bodies, row, box, near)].copy()
    pending, kept = np.empty((_MOST_PENDING, 3, 3)), np.empty((_MOST_PIECES, 3, 3))
    room, whole = _Room(near, pending, kept, np.zeros(1, np.int64)), np.ones(len(faces), np.bool_)
    # A triangle beyond the box is in no ball's way, and keeps the skin from being empty.
    pieces, done = [(box[1] + np.diag(box[1] - box[0]))[None]], 0
    while done < len(faces) and room.cuts[0] < _MOST_CUTS:
        checkpoint()
        done, count = _peel(bodies, row, other, lift, faces, done, whole, room)
        pieces.append(kept[:count].copy())
    if whole.all():
        return None
    pieces.append(np.empty((whole.sum(), 3, 3)))
    _copy_faces(bodies, row, faces[whole], pieces[-1])
    corners = np.concatenate(pieces).reshape(-1, 3)
    numbers = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
    return take_snapshot(corners, np.abs(corners).max(), numbers, False, 1)


@kernel
def _list_faces(bodies: Bodies, row: int, box: Float64Array, found: Int64Array) -> int:
    cell = local_array(1, CELL)[0]
    make_box(cell, UNPOSED.linear, point_at(box, 0), point_at(box, 1))
    return faces_through(probed(body_at(bodies, row)), cell, middle_of(cell), math.inf, found)


@kernel
def _copy_faces(bodies: Bodies, row: int, faces: Int64Array, corners: Float64Array) -> None:
    body = body_at(bodies, row)
    for k in range(len(faces)):
        put_triangle(corners[k], world_triangle(body, faces[k]))


@kernel
def _peel(
    bodies: Bodies,
    row: int,
    other: int,
    lift: float,
    faces: Int64Array,
    start: int,
    whole: BoolArray,
    room: _Room,
) -> tuple[int, int]:
    """Work on the faces for a while. Returns the first that is left, and the pieces kept."""
    mesh, beside = probed(body_at(bodies, row)), probed(body_at(bodies, other))
    enough = room.cuts[0] + _CUTS_PER_STEP
    for k in range(start, min(start + _CUTS_PER_STEP, len(faces))):
        face = world_triangle(mesh.body, faces[k])
        front = _cut_up(mesh, beside, face, lift, room, int64(0))
        both = front if front == _WHOLE else _cut_up(mesh, beside, face, -lift, room, front)
        whole[k] = both == _WHOLE
        if both > 0 or room.cuts[0] > enough:
            return k + 1, max(both, 0)
    return min(start + _CUTS_PER_STEP, len(faces)), 0


@helper
def _cut_up(
    mesh: Probed, other: Probed, face: Triangle, lift: float, room: _Room, count: int
) -> int:
    """Append the pieces that are bare on one side, and count all; or _WHOLE if none is buried."""
    normal = triangle_axes(face)[2]
    gap, noise, first_cut = abs(lift), _NOISE * abs(lift), room.cuts[0]
    put_triangle(room.pending[0], shifted(face, scaled(normal, lift)))
    pending, buried = int64(1), False
    while pending:
        cuts = room.cuts[0] - first_cut
        if pending + MOST_PARTS > len(room.pending) or cuts == _MOST_CUTS_OF_FACE:
            return _WHOLE
        pending -= 1
        piece = triangle_of(room.pending[pending])
        center, radius = incircle(piece)
        # Only the core is judged and kept, so that a face which made an edge does not cut again.
        # A whole face loses more: its own neighbours pass through its rim once it is lifted.
        rim = noise if cuts else max(noise, min(2.0 * gap, _WIDEST_RIM * radius))
        if radius <= (0.5 * gap if cuts else rim):  # it may lie in a crack between shells
            buried = True
            continue
        core = drawn_toward(piece, center, rim / radius)
        if _may_reach(core, other, gap):
            parts = _cut(mesh, piece, core, noise, room, pending)
            if parts:
                pending, room.cuts[0] = pending + parts, room.cuts[0] + 1
                continue
            if is_inside(mesh.body, mesh.body.pose, center):
                buried = True
                continue
        put_triangle(room.kept[count], shifted(core, scaled(normal, -lift)))
        count += 1
    return count if buried else _WHOLE


@inline
def _may_reach(triangle: Triangle, solid: Probed, gap: float) -> bool:
    lower, upper = triangle_bounds(triangle)
    depth = depth_in(solid, between(lower, upper, 0.5)).depth
    return depth + 0.5 * norm(subtract(upper, lower)) + gap > 0.0


@helper
def _cut(
    mesh: Probed, piece: Triangle, core: Triangle, noise: float, room: _Room, pending: int
) -> int:
    """Make pending the parts into which a face through its core cuts a piece, and count them."""
    cells = local_array(2, CELL)
    wrap_triangle(core, 0.25 * noise, cells[0], cells[1])
    for k in range(faces_through(mesh, cells[0], middle_of(cells[0]), math.inf, room.near)):
        knife = world_triangle(mesh.body, room.near[k])
        normal = triangle_axes(knife)[2]
        parts = split_triangle(piece, knife[0], normal, 0.5 * noise, room.pending[pending:])
        if parts:
            return parts
    return 0
