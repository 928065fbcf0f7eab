"""The method `tree` for pairs of elements: moving boxes, then boxes of elements, then planes.

Each bottom node of the first mesh looks through the tree of the second. Within one mesh it looks
into itself and the later siblings of its ancestors, so that two nodes meet once.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from carom.geometry.element_pairs import PAIR_NUMBERS
from carom.geometry.vectors import point_at
from carom.methods.element_leaves import (
    BOX_NUMBERS,
    CAPACITY,
    MOST_PAIRS,
    Leaf,
    Side,
    box_elements,
    pair_leaves,
)
from carom.methods.element_search import Elements, ElementSearch, Part
from carom.methods.element_sieve import sift
from carom.runtime.arrays import Int32Array
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import WIDTH, bits, load, store
from carom.runtime.primitives import int64, local_array, lowest_bit, with_row_shape
from carom.runtime.threads import checkpoint, parallel_map, spans
from carom.shapes.owners import with_known_places
from carom.trees.build import EMPTY, MAX_DEPTH
from carom.trees.labels import NO_LABEL, common_labels
from carom.trees.swept import SweptTree, children_met, fit_swept

_NODES_PER_SPAN = 1024
_BUDGET = 1 << 14  # nodes visited in one call
# Of the largest coordinate plus the margin. With u = 2^-53, the float64 stages of the culling are
# off by under 32u. The rest covers what the tests of a pair count as touching, under 512u.
_SLACK = 2.0**-42
_UNDERFLOW_SLACK = 2.0**-1050

# A cursor is the bottom node in hand, the height of its stack, and the stack.
_LEAF, _HEIGHT, _STACK = range(3)
_CURSOR_NUMBERS = _STACK + 2 * MAX_DEPTH * WIDTH


class _Branches(NamedTuple):
    tree: SweptTree
    groups: Int32Array  # (nodes, 8): a group that all vertices in a slot are in, or -1; or empty


def search_element_trees(search: ElementSearch, workers: int | None) -> None:
    elements = search.elements
    fitted = [_fit(elements, part, workers) for part in elements.parts]
    margin = search.margin + _SLACK * (elements.reach + search.margin) + _UNDERFLOW_SLACK
    zoom = math.ldexp(1.0, -math.frexp(max(elements.reach, margin, 2.0**-1000))[1])
    meshes, alone = (*fitted[0], *fitted[-1]), len(fitted) == 1

    own = threading.local()  # a thread keeps its buffers, since fresh pages are slow to touch

    def finish(span: tuple[int, int]) -> None:
        cursor = np.zeros(_CURSOR_NUMBERS, np.int32)
        cursor[_LEAF] = span[0] - 1
        if not hasattr(own, "buffers"):
            own.buffers = np.empty((2, PAIR_NUMBERS, CAPACITY), np.int32)
        found, kept = own.buffers[0], own.buffers[1].reshape(CAPACITY, PAIR_NUMBERS)
        while cursor[_LEAF] < span[1] and (horizon := search.horizon) >= 0:
            checkpoint()
            count = _walk(*meshes, alone, margin, horizon, span[1], cursor, found)
            count = sift(elements.start, elements.end, zoom, margin, horizon, found, count, kept)
            search.propose(kept[:count])

    parallel_map(finish, spans(len(fitted[0][0].children), _NODES_PER_SPAN), workers)


def _fit(elements: Elements, part: Part, workers: int | None) -> tuple[Side, _Branches]:
    hierarchy = part.snapshot.layout.hierarchy
    start, end = elements.start[part.span], elements.end[part.span]
    groups = hierarchy.children[:0]
    if len(elements.groups):
        labels = elements.groups[part.span][part.snapshot.faces]
        uniform = (labels == labels[:, :1]).all(axis=1)
        groups = common_labels(hierarchy, np.where(uniform, labels[:, 0], np.int32(NO_LABEL)))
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
    """Of some lanes of a node, stack those that meet a slot of `own` and are not in its group."""
    lanes = children_met(branches.tree, node, lanes, own.tree, slot, limits[0], limits[1])
    group = int64(own.groups[slot >> 3, slot & 7]) if len(own.groups) else NO_LABEL
    if group >= 0:
        lanes &= bits(load(branches.groups, node * WIDTH) != group)
    while lanes:
        cursor[_STACK + cursor[_HEIGHT]] = branches.tree.children[node, lowest_bit(lanes)]
        cursor[_HEIGHT] += 1
        lanes &= lanes - 1


@inline
def _with_known_shapes(side: Side) -> Side:
    children, owners = with_row_shape(side.children, (WIDTH,)), with_known_places(side.owners)
    return Side(side.start, side.end, children, owners, side.first_vertex)


@kernel
def _walk(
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
    """Go on from the cursor until `out` is nearly full, and return the number of its pairs."""
    a, b, out = _with_known_shapes(a), _with_known_shapes(b), with_row_shape(out, (CAPACITY,))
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
        anchor = a.owners.corners[leaf, 0]
        frame = point_at(a.start, anchor), point_at(a.end, anchor)
        if boxed != leaf:
            box_elements(mine, frame, horizon, margin)
            boxed = leaf
        box_elements(theirs, frame, horizon, 0.0)
        count = pair_leaves(mine, theirs, alone, out, count)
        if count > CAPACITY - MOST_PAIRS - WIDTH:
            break
    for row in range(PAIR_NUMBERS):
        store(out, row * CAPACITY + count, 0)  # the sieve reads whole lanes
    return count
