"""One mesh against itself: fans pair the faces that share a vertex, and the tree the rest.

Each bottom node looks into itself and the later siblings of its ancestors, as in the method `tree`.
"""

import numpy as np

from carom.broad.collector import BATCH
from carom.bvh.build import EMPTY, MAX_DEPTH
from carom.bvh.labels import common_labels
from carom.methods.hybrid.boxes import (
    NodeBoxes,
    ensure_fitted,
    node_boxes,
    slot_box,
    used_bits,
    with_known_boxes,
)
from carom.methods.hybrid.trees import HybridParameters, fitted_octant_tree
from carom.results.stats import Stats
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import count_bits, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits
from carom.runtime.threads import spans
from carom.search.self_fans import search_fans
from carom.search.self_marks import (
    Marks,
    later_lanes,
    marked_alike,
    share_a_corner,
    with_known_lanes,
)
from carom.search.self_search import SelfSearch
from carom.shapes.kept import kept

_NODES_PER_SPAN = 2048
_BUDGET = 1 << 23  # tests in one call
_STACK_NODES = MAX_DEPTH * WIDTH


def search_within(method: HybridParameters, search: SelfSearch, workers: int | None) -> None:
    search_fans(search, workers)
    connectivity, groups = search.snapshot.connectivity, search.surface.groups
    layout, boxes, _ = fitted_octant_tree(method, search.snapshot, search, workers)
    hierarchy, slots = layout.hierarchy, layout.hierarchy.slots
    hubs = kept(
        connectivity, method, "hubs", lambda: common_labels(hierarchy, connectivity.fans.hubs)
    )
    labels = common_labels(hierarchy, groups) if len(groups) else hubs[:0]
    marks = Marks(boxes.corners, hubs, labels)

    def step(start: int, stop: int, keys: Int64Array) -> tuple[int, int]:
        reached, count, tests, updates = _search(boxes, slots, marks, start, stop, keys)
        search.count(Stats(tests, 0, updates))
        return reached, count

    room = WIDTH * len(connectivity.faces)
    search.candidates().drain(step, spans(len(slots), _NODES_PER_SPAN), room, workers)


@inline
def _near_children(boxes: NodeBoxes, marks: Marks, node: int, slot: int) -> int:
    """A bit for each child of the node that may hold a pair with the faces in the slot."""
    eight, one = node_boxes(boxes, node), slot_box(boxes, slot)
    apart = marked_alike(marks, node, slot)
    for axis in range(3):
        apart |= bits((eight.lower[axis] > one.upper[axis]) | (eight.upper[axis] < one.lower[axis]))
    return ~apart & used_bits(boxes, node)


@kernel
def _search(
    boxes: NodeBoxes, slots: Int32Array, marks: Marks, start: int, stop: int, keys: Int64Array
) -> tuple[int, int, int, int]:
    """Search a range of nodes. Returns the node reached and the keys, tests and fits counted."""
    boxes, marks = with_known_boxes(boxes), with_known_lanes(marks)
    stack, count, tests, updates = local_array(_STACK_NODES, np.int32), 0, 0, 0
    for leaf in range(start, stop):
        if count > BATCH or tests > _BUDGET:
            return leaf, count, tests, updates
        if boxes.children[leaf, 0] >= EMPTY:
            continue
        above, stack[0], depth = int64(slots[leaf]), leaf, 1
        updates += ensure_fitted(boxes, above >> 3)
        while depth or above:
            if depth:
                depth -= 1
                node, wanted = int64(stack[depth]), 0xFF
            else:
                node, wanted = above >> 3, later_lanes(above & 7)
                above = int64(slots[node])
            updates, tests = updates + ensure_fitted(boxes, node), tests + WIDTH
            if boxes.children[node, 0] < EMPTY:
                lanes = _near_children(boxes, marks, leaf, slots[node])
                count = _pair_faces(boxes, marks, leaf, lanes, node, keys, count)
                tests += WIDTH * count_bits(lanes)
                continue
            near = _near_children(boxes, marks, node, slots[leaf]) & wanted
            while near:
                stack[depth] = boxes.children[node, lowest_bit(near)]
                depth, near = depth + 1, near & (near - 1)
    return stop, count, tests, updates


@inline
def _pair_faces(
    boxes: NodeBoxes, marks: Marks, leaf: int, lanes: int, node: int, keys: Int64Array, count: int
) -> int:
    """Pair some of the leaf's faces with those of a bottom node, which may be the leaf."""
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        near = _near_children(boxes, marks, node, leaf * WIDTH + lane)
        near &= ~bits(share_a_corner(marks.corners, node, leaf, lane))
        near &= later_lanes(lane) if node == leaf else 0xFF
        while near:
            other, near = ~boxes.children[node, lowest_bit(near)], near & (near - 1)
            keys[count], count = pair_key(~boxes.children[leaf, lane], other), count + 1
    return count
