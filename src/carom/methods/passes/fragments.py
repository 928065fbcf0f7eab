"""Fragments: each is some faces of one patch of a member, with a box in the world.

A pair of faces belongs to the pair of fragments whose boxes both hold the lower corner of the
overlap of the faces' boxes. So a face may be in many fragments, if their boxes share no point.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import Pose, posed
from carom.geometry.vectors import Point, lower_corner, upper_corner
from carom.gpu.boxes import Aabb, box_at, put_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.pyramid import build_pyramid, range_boxes
from carom.methods.passes.patches import BOXES, Patch, PlacedMeshes, patch_at, posed_box
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at

# The columns of a fragment. Its mask has a bit for each face of the patch that it holds.
MEMBER, NUMBER, MASK = range(3)


class Fragments(NamedTuple):
    rows: Int64Array  # (n, 3)
    boxes: Float64Array  # (n, 6)


def blank_fragments(device: Device, count: int) -> Fragments:
    return Fragments(device.xp.empty((count, 3), np.int64), device.xp.empty((count, 6), np.float64))


def whole_patches(device: Device, placed: PlacedMeshes, starts: Int64Array) -> Fragments:
    """One fragment per patch. `starts`, on the host, is each member's first and then the end."""
    fragments, firsts = blank_fragments(device, int(starts[-1])), device.xp.asarray(starts)
    members = runs_of(device, firsts, 0, len(fragments.rows))
    device.launch(_place, len(members), placed, members, firsts, fragments)
    return fragments


def starts_of(device: Device, lengths: DeviceArray) -> DeviceArray:
    """Where each run starts when they are laid end to end, and then where the last one ends."""
    return device.xp.concatenate([device.xp.zeros(1, np.int64), device.xp.cumsum(lengths)])


def runs_of(device: Device, starts: DeviceArray, first: int, stop: int) -> DeviceArray:
    """The run that holds each place of a range."""
    places = device.xp.arange(first, stop, dtype=np.int64)
    return device.xp.searchsorted(starts, places, side="right") - 1


def run_boxes(device: Device, boxes: DeviceArray, starts: DeviceArray) -> DeviceArray:
    """The box round each run."""
    return range_boxes(device, build_pyramid(device, boxes, None), starts[:-1])


@inline
def patch_of(placed: PlacedMeshes, fragments: Fragments, fragment: int) -> Patch:
    return patch_at(placed, fragments.rows[fragment, MEMBER], fragments.rows[fragment, NUMBER])


@inline
def put_fragment(
    fragments: Fragments, fragment: int, member: int, number: int, mask: int, box: Aabb
) -> None:
    row = fragments.rows[fragment]
    row[MEMBER], row[NUMBER], row[MASK] = member, number, mask
    put_box(fragments.boxes, fragment, box)


@inline
def overlap_of(a: Aabb, b: Aabb) -> Aabb:
    return upper_corner(a[0], b[0]), lower_corner(a[1], b[1])


@inline
def _corner(direction: Point, behind: Point, ahead: Point) -> Point:
    return (
        behind[0] if direction[0] < 0.0 else ahead[0],
        behind[1] if direction[1] < 0.0 else ahead[1],
        behind[2] if direction[2] < 0.0 else ahead[2],
    )


@inline
def _extreme(pose: Pose, behind: Point, ahead: Point) -> Point:
    """Along each world axis, the posed coordinate of the box's corner furthest toward `ahead`.

    Rounding keeps order, so a posed coordinate is extreme at a corner and needs no slack.
    """
    x, y, z = pose.linear
    return (
        posed(pose, _corner(x, behind, ahead))[0],
        posed(pose, _corner(y, behind, ahead))[1],
        posed(pose, _corner(z, behind, ahead))[2],
    )


@per_thread
def _place(
    fragment: int,
    placed: PlacedMeshes,
    members: Int64Array,
    starts: Int64Array,
    fragments: Fragments,
) -> None:
    """Make one patch a fragment, from the box that its mesh keeps or else from its vertices."""
    member = members[fragment]
    number, words = fragment - starts[member], placed.members[member]
    patch = patch_at(placed, member, number)
    if words[BOXES + 1]:
        lower, upper = box_at(array_at(words[BOXES], (words[BOXES + 1], 6), np.float64), number)
        box = _extreme(patch.pose, upper, lower), _extreme(patch.pose, lower, upper)
    else:
        box = posed_box(patch)
    put_fragment(fragments, fragment, member, number, (1 << len(patch.faces)) - 1, box)
