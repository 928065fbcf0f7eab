"""Deal the faces of each member into the cells of its grid, as a fragment per patch and cell."""

from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import Pose, posed
from carom.geometry.vectors import point_at
from carom.gpu.atomics import atomic_add
from carom.gpu.boxes import box_at, boxes_meet
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.methods.passes.fragments import (
    MASK,
    MEMBER,
    NUMBER,
    Fragments,
    blank_fragments,
    overlap_of,
    patch_of,
    put_fragment,
    starts_of,
)
from carom.methods.passes.grid import MemberGrid, cell_at, cell_box, grid_over, place_at
from carom.methods.passes.patches import Patch, PlacedMeshes
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, local_array, with_rows

MOST_LEVELS = 6
_MOST_SLICES = 1 << MOST_LEVELS - 1
_SLICE_NUMBERS = 3 * _MOST_SLICES
# Faces that are so large as to need more fragments, 150 MB, are not separated by finer cells
# anyway.
_MOST_FRAGMENTS, _MOST_FRAGMENTS_PER_PATCH = 1 << 21, 8


class FragmentCells(NamedTuple):
    grid: MemberGrid
    fragments: Fragments
    starts: Int64Array  # of the fragments of each smallest cell, which may leave a gap after them
    totals: Int64Array  # the number of fragments in all the cells before


def near_partners(
    device: Device, patches: Fragments, bounds: DeviceArray, a: DeviceArray, b: DeviceArray
) -> DeviceArray:
    """The patches that meet the box of a member with which their own is paired."""
    xp = device.xp
    partners = xp.sort(xp.concatenate([a << 32 | b, b << 32 | a]))
    starts = xp.searchsorted(partners, xp.arange(len(bounds) + 1, dtype=np.int64) << 32)
    near = xp.empty(len(patches.rows), np.bool_)
    device.launch(_mark_near, len(near), patches, bounds, partners, starts, near)
    return xp.flatnonzero(near)


def cut_into_cells(
    device: Device,
    placed: PlacedMeshes,
    patches: Fragments,
    bounds: DeviceArray,
    wanted: DeviceArray,
    cuts: int,
) -> FragmentCells:
    """Deal the faces of the `wanted` patches into cells, with fewer cuts if memory demands."""
    xp, grid = device.xp, grid_over(device, bounds, cuts)
    rooms, counts = (xp.zeros(len(bounds) << 3 * cuts, np.int64) for _ in range(2))
    device.launch(_reserve, len(wanted), patches, wanted, grid, rooms)
    starts = starts_of(device, rooms)
    room = int(device.to_host(starts[-1:])[0])
    if room > max(_MOST_FRAGMENTS, _MOST_FRAGMENTS_PER_PATCH * len(wanted)):
        return cut_into_cells(device, placed, patches, bounds, wanted, cuts - 1)
    fragments = blank_fragments(device, room)
    device.launch(_deal, len(wanted), placed, patches, wanted, grid, starts, counts, fragments)
    return FragmentCells(grid, fragments, starts, starts_of(device, counts))


@inline
def _faces_either_side(patch: Patch, axis: int, plane: float) -> tuple[int, int]:
    """The masks of the faces with a corner below the plane, and with one that is not."""
    below = above = 0
    rows, shift = patch.pose
    row = rows[0] if axis == 0 else rows[1] if axis == 1 else rows[2]
    along = Pose((row, row, row), (shift[axis], 0.0, 0.0))
    for k in range(len(patch.corners)):
        is_below = -int64(posed(along, point_at(patch.vertices, patch.corners[k]))[0] < plane)
        below, above = below | patch.users[k] & is_below, above | patch.users[k] & ~is_below
    return below, above


@per_thread
def _mark_near(
    k: int,
    patches: Fragments,
    bounds: Float64Array,
    partners: Int64Array,
    starts: Int64Array,
    near: BoolArray,
) -> None:
    member, box, meets = patches.rows[k, MEMBER], box_at(patches.boxes, k), False
    for pair in range(starts[member], starts[member + 1]):
        meets |= boxes_meet(box, box_at(bounds, key_rows(partners[pair])[1]))
    near[k] = meets


@per_thread
def _reserve(
    thread: int, patches: Fragments, wanted: Int64Array, grid: MemberGrid, rooms: Int64Array
) -> None:
    member, box = patches.rows[wanted[thread], MEMBER], box_at(patches.boxes, wanted[thread])
    first, last = place_at(grid, member, box[0]), place_at(grid, member, box[1])
    for x in range(first[0], last[0] + 1):
        for y in range(first[1], last[1] + 1):
            for z in range(first[2], last[2] + 1):
                atomic_add(rooms, cell_at(member, (x, y, z), grid.cuts), 1)


@per_thread
def _deal(
    thread: int,
    placed: PlacedMeshes,
    patches: Fragments,
    wanted: Int64Array,
    grid: MemberGrid,
    starts: Int64Array,
    counts: Int64Array,
    fragments: Fragments,
) -> None:
    """Deal one patch. A face is in a cell if it reaches into the cell's slice along each axis."""
    k = wanted[thread]
    member, box = patches.rows[k, MEMBER], box_at(patches.boxes, k)
    first, last = place_at(grid, member, box[0]), place_at(grid, member, box[1])
    patch = patch_of(placed, patches, k)
    masks = with_rows(local_array(_SLICE_NUMBERS, np.int64), _MOST_SLICES)
    for axis in range(3):
        reaching = patches.rows[k, MASK]
        for step in range(first[axis], last[axis]):
            below, above = _faces_either_side(patch, axis, grid.lows[member, axis, step + 1])
            masks[axis, step], reaching = reaching & below, above
        masks[axis, last[axis]] = reaching
    for x in range(first[0], last[0] + 1):
        for y in range(first[1], last[1] + 1):
            for z in range(first[2], last[2] + 1):
                mask = masks[0, x] & masks[1, y] & masks[2, z]
                if mask:
                    cell = cell_at(member, (x, y, z), grid.cuts)
                    fragment = starts[cell] + atomic_add(counts, cell, 1)
                    part = overlap_of(box, cell_box(grid, member, (x, y, z)))
                    put_fragment(fragments, fragment, member, patches.rows[k, NUMBER], mask, part)
