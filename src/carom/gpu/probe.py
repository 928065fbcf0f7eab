"""Which boxes of an LBVH overlap each of many boxes. Float64 comparisons alone decide."""

from typing import NamedTuple

import numpy as np

from carom.gpu.boxes import box_at, boxes_meet, given_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import (
    NOTES,
    STACK,
    Frontier,
    Traversal,
    count_tests,
    entry_of,
    hand_on,
    note,
)
from carom.gpu.lbvh import (
    BOX_NUMBER,
    CHILD,
    FIRST,
    LAST,
    LEAF,
    Lbvh,
    LbvhHierarchy,
    build_lbvh_hierarchy,
    fit_lbvh,
    with_known_rows,
)
from carom.gpu.morton import along_curve
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.primitives import int64, local_array

# Branches opened per thread. A box among others of its size takes some 30; a huge one is shared.
_BUDGET = 192


class Index(NamedTuple):
    """Boxes in sets of `set_size` rows, and their LBVH."""

    boxes: Float64Array
    set_size: int
    hierarchy: LbvhHierarchy
    tree: Lbvh


def build_index(device: Device, boxes: DeviceArray, set_size: int | None = None) -> Index:
    hierarchy = build_lbvh_hierarchy(device, boxes, set_size)
    return Index(boxes, set_size or len(boxes), hierarchy, fit_lbvh(device, hierarchy, boxes))


class _Probes(NamedTuple):
    boxes: Float64Array
    order: Int64Array  # the row of `boxes` that each job takes
    per_set: int  # so many consecutive rows search each set of the index
    set_size: int
    ranks: Int64Array  # of each row in the index itself, so that a pair is met once; or empty


def overlaps_within(device: Device, index: Index) -> Traversal:
    """A traversal that finds the overlapping rows of each set, each pair once in either order."""
    order, size = index.hierarchy.order, index.set_size
    ranks = device.xp.empty(len(order), np.int64)
    device.launch(_invert, len(order), order, ranks)
    probes = _Probes(index.boxes, order, size, size, ranks)
    return Traversal(device, _probe, len(order) if size > 1 else 0, probes, index.tree)


def overlaps_with(device: Device, queries: DeviceArray, index: Index) -> Traversal:
    """A traversal that finds (query, row of the index). Both come in equally many sets."""
    count, none = len(queries) if len(index.boxes) else 0, device.xp.empty(0, np.int64)
    per_set = count * index.set_size // len(index.boxes) if count else 1
    # Threads that run together should take the same path.
    order = along_curve(device, queries, per_set).order if count else none
    probes = _Probes(queries, order, per_set, index.set_size, none)
    return Traversal(device, _probe, count, probes, index.tree)


@per_thread
def _invert(rank: int, order: Int64Array, ranks: Int64Array) -> None:
    ranks[order[rank]] = rank


@per_thread
def _probe(thread: int, frontier: Frontier, probes: _Probes, tree: Lbvh) -> None:
    """Traverse the LBVH for one query box. A key is a branch whose children are to be tested."""
    (links, boxes), (row, key) = with_known_rows(tree), entry_of(frontier, thread)
    row = row if len(frontier.entries) else probes.order[row]
    box, start = given_box(probes.boxes, row), row // probes.per_set * probes.set_size
    start, stop = probes.ranks[row] + 1 if len(probes.ranks) else start, start + probes.set_size
    stack, notes = local_array(STACK, np.int64), local_array(NOTES, np.int64)
    stack[0], depth, count, steps = key, 1, 0, 0
    while 0 < depth < STACK and steps < _BUDGET:
        depth, steps = depth - 1, steps + 1
        first = int64(links[stack[depth], CHILD])
        # A root that is a leaf stands for its own only child.
        for slot in range(first, first + 1 + (first != LEAF)):
            link = links[slot]
            if (link[LAST] >= start) & (link[FIRST] < stop) & boxes_meet(box, box_at(boxes, slot)):
                if link[CHILD] == LEAF:
                    count = note(frontier, row, notes, count, int64(link[BOX_NUMBER]))
                else:
                    stack[depth], depth = slot, depth + 1
    hand_on(frontier, row, stack, range(depth), notes, count)
    count_tests(frontier, thread, 2 * steps)
