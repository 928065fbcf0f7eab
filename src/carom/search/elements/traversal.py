"""The method `tree` for pairs of elements: moving boxes, then boxes of elements, then planes.

Each bottom node of the first mesh looks through the tree of the second. Within one mesh it looks
into itself and the later siblings of its ancestors, so that two nodes meet once.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, MAX_DEPTH
from carom.bvh.labels import NO_LABEL, common_labels
from carom.bvh.swept import SweptTree, children_met, fit_swept
from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import int64, local_array, lowest_bit, with_row_shape
from carom.runtime.simd.lanes import WIDTH, bits, load
from carom.runtime.threads import checkpoint, parallel_map, spans
from carom.search.elements.boxes import BOX_NUMBERS, Leaf, Side, with_known_side
from carom.search.elements.leaves import CAPACITY, is_nearly_full, pad_pairs, pair_nodes
from carom.search.elements.output import OutputBuffer
from carom.search.elements.search import Elements, ElementSearch, MeshPart, face_groups

_NODES_PER_SPAN = 1024
_BUDGET = 1 << 14  # nodes visited in one call

# A cursor is the bottom node in hand, the height of its stack, and the stack.
_LEAF, _HEIGHT, _STACK = range(3)
_CURSOR_NUMBERS = _STACK + 2 * MAX_DEPTH * WIDTH


class _Branches(NamedTuple):
    tree: SweptTree
    groups: Int32Array  # (nodes, 8): a group that all vertices in a slot are in, or -1; or empty


def search_element_trees(search: ElementSearch, workers: int | None) -> None:
    elements = search.elements
    fitted = [_fit(elements, part, workers) for part in elements.parts]
    output = OutputBuffer(search)
    meshes, alone = (*fitted[0], *fitted[-1]), len(fitted) == 1

    def finish(span: tuple[int, int]) -> None:
        cursor = np.zeros(_CURSOR_NUMBERS, np.int32)
        cursor[_LEAF] = span[0] - 1
        while cursor[_LEAF] < span[1] and (horizon := search.horizon) >= 0:
            checkpoint()
            count = _traverse(*meshes, alone, output.margin, horizon, span[1], cursor, output.found)
            output.flush(count, horizon)

    parallel_map(finish, spans(len(fitted[0][0].children), _NODES_PER_SPAN), workers)


def _fit(elements: Elements, part: MeshPart, workers: int | None) -> tuple[Side, _Branches]:
    hierarchy = part.snapshot.layout.hierarchy
    start, end = elements.start[part.span], elements.end[part.span]
    groups = hierarchy.children[:0]
    if len(elements.groups):
        groups = common_labels(hierarchy, face_groups(elements, part))
    tree = fit_swept(hierarchy, part.owners.corners, start, end, workers)
    side = Side(start, end, hierarchy.children, part.owners, part.span.start)
    return side, _Branches(tree, groups)


@inline
def _push_children(
    branches: _Branches,
    node: int,
    lanes: int,
    own: _Branches,
    slot: int,
    limits: tuple[float, float],
    cursor: Int32Array,
) -> None:
    """Push those of some children of a node that meet a slot of `own` and are not in its group."""
    lanes = children_met(branches.tree, node, lanes, own.tree, slot, limits[0], limits[1])
    group = int64(own.groups[slot >> 3, slot & 7]) if len(own.groups) else NO_LABEL
    if group >= 0:
        lanes &= bits(load(branches.groups, node * WIDTH) != group)
    while lanes:
        cursor[_STACK + cursor[_HEIGHT]] = branches.tree.children[node, lowest_bit(lanes)]
        cursor[_HEIGHT] += 1
        lanes &= lanes - 1


@kernel
def _traverse(
    a: Side,
    above_a: _Branches,
    b: Side,
    above_b: _Branches,
    alone: bool,
    margin: float,
    horizon: float,
    stop: int,
    cursor: Int32Array,
    out: Int32Array,
) -> int:
    """Resume the traversal until `out` is nearly full, and return the number of pairs in it."""
    a, b, out = with_known_side(a), with_known_side(b), with_row_shape(out, (CAPACITY,))
    boxes_a, boxes_b = local_array(BOX_NUMBERS, np.float32), local_array(BOX_NUMBERS, np.float32)
    count, boxed, limits = 0, -1, (margin, horizon)
    for _ in range(_BUDGET):
        fresh = cursor[_HEIGHT] == 0
        cursor[_LEAF] += fresh
        leaf = int64(cursor[_LEAF])
        if leaf == stop:
            break
        if a.children[leaf, 0] >= EMPTY:
            continue
        slot = above = int64(above_a.tree.slots[leaf])
        if fresh and alone:
            while above:
                later = 0xFE << (above & 7)
                _push_children(above_a, above >> 3, later, above_a, slot, limits, cursor)
                above = int64(above_a.tree.slots[above >> 3])
            node = leaf
        elif fresh:
            node = 0
        else:
            cursor[_HEIGHT] -= 1
            node = int64(cursor[_STACK + cursor[_HEIGHT]])
        if b.children[node, 0] > EMPTY:
            _push_children(above_b, node, 0xFF, above_a, slot, limits, cursor)
            continue
        mine, theirs = Leaf(a, leaf, boxes_a), Leaf(b, node, boxes_b)
        count, boxed = pair_nodes(mine, boxed == leaf, theirs, alone, limits, out, count), leaf
        if is_nearly_full(count):
            break
    pad_pairs(out, count)
    return count
