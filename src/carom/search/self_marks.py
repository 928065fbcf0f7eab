"""Tell, for eight children at a time, which faces of one mesh a BVH need not pair."""

from typing import NamedTuple

from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import with_row_shape
from carom.runtime.simd.lanes import WIDTH, Flags, bits, load


class Marks(NamedTuple):
    """What shows, without geometry, that two faces are neighbours or are in one group."""

    corners: Int32Array  # as `list_corners` gives them
    hubs: Int32Array  # (nodes, 8): a vertex that all faces in a slot share, or -1
    groups: Int32Array  # (nodes, 8): a group that all are in, or -1; empty if none is in any


@inline
def with_known_lanes(marks: Marks) -> Marks:
    """The same marks with their row shapes stated, so that the compiler knows the strides."""
    corners, hubs, groups = marks
    return Marks(with_row_shape(corners, (3, WIDTH)), with_row_shape(hubs, (WIDTH,)), groups)


@inline
def later_lanes(lane: int) -> int:
    return 0xFE << lane & 0xFF


@inline
def _same_label(labels: Int32Array, node: int, slot: int) -> int:
    label = labels[slot >> 3, slot & 7]
    return bits(load(labels, node * WIDTH) == (label if label >= 0 else -2))


@inline
def marked_alike(marks: Marks, node: int, slot: int) -> int:
    """A bit for each child of the node that has its hub or its group in common with the slot."""
    alike = _same_label(marks.hubs, node, slot)
    return alike | _same_label(marks.groups, node, slot) if len(marks.groups) else alike


@inline
def share_a_corner(corners: Int32Array, node: int, leaf: int, lane: int) -> Flags:
    theirs = corners[node]
    a, b, c = load(theirs, 0), load(theirs, WIDTH), load(theirs, 2 * WIDTH)
    x, y, z = corners[leaf, 0, lane], corners[leaf, 1, lane], corners[leaf, 2, lane]
    return (
        (a == x)
        | (b == x)
        | (c == x)
        | (a == y)
        | (b == y)
        | (c == y)
        | (a == z)
        | (b == z)
        | (c == z)
    )
