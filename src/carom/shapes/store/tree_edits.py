"""Take bodies out of a tree of bodies and put them in, at the cost of one path each.

A full node is split in two and its parent takes the other half, as in Guttman's R-tree (1984), so
the tree stays shallow in whatever order bodies come.
"""

import math

import numpy as np

from carom.bvh.build import EMPTY
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import count_bits, int64, lowest_bit
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    greatest,
    lane,
    least,
    load,
    maximum,
    minimum,
    store,
    where,
)
from carom.shapes.bodies import Bodies, PlainBodies
from carom.shapes.store.body_tree import (
    BOUNDS,
    EMPTY_BOX,
    HOMELESS,
    MAX_BODY_DEPTH,
    MOST_NEW_ROOTS,
    NODE_NUMBERS,
    BodyTree,
    Box,
    PlainTree,
    box_size,
    child_in,
    fit_node,
    instance_box,
    node_boxes,
    set_slot_box,
    slot_box,
)

NODES, NEW_ROOTS = range(2)  # what `counts` holds
# A child is chosen by how much it would grow. A share of its own size is added, or one that holds
# a half-space, and so never grows, would take every body.
_SIZE_FORGIVEN = 0.9


@kernel
def relocate(
    plain_tree: PlainTree, plain: PlainBodies, rows: Int64Array, counts: Int64Array
) -> bool:
    """Put some bodies where they now belong. False if the tree has run out of room, and is spoilt.

    The arrays of the tree have spare nodes beyond the `counts[NODES]` in use. Its root is a node.
    """
    tree, bodies = BodyTree(*plain_tree), Bodies(*plain)
    for row in rows:
        if (
            counts[NODES] + MAX_BODY_DEPTH >= len(tree.children)
            or counts[NEW_ROOTS] == MOST_NEW_ROOTS
        ):
            return False
        slot, box = int64(tree.homes[row]), instance_box(bodies, row)
        if slot != HOMELESS:
            tree.homes[row] = HOMELESS
            _fill(tree, slot, EMPTY, EMPTY_BOX)
            _fit_upward(tree, slot >> 3)
        if box[0] < math.inf:
            node = _node_with_room(tree, box, counts)
            _fill(tree, node * WIDTH + lowest_bit(_free_lanes(tree, node)), ~row, box)
            _fit_upward(tree, node)
    return True


@helper
def _fill(tree: BodyTree, slot: int, child: int, box: Box) -> None:
    tree.children[slot >> 3, slot & 7] = child
    set_slot_box(tree, slot, box)
    if child > EMPTY:
        tree.slots[child] = slot
    elif child < EMPTY:
        tree.homes[~child] = slot


@helper
def _fit_upward(tree: BodyTree, node: int) -> None:
    while node:
        fit_node(tree, node)
        node = int64(tree.slots[node]) >> 3


@inline
def _free_lanes(tree: BodyTree, node: int) -> int:
    return bits(load(tree.children, node * WIDTH) == EMPTY)


@inline
def _bottom_node_for(tree: BodyTree, box: Box) -> int:
    node = int64(child_in(tree, 0))
    while True:
        are_nodes = load(tree.children, node * WIDTH) > EMPTY
        if not bits(are_nodes):
            return node
        b = node_boxes(tree, node)
        lower = minimum(b[0], box[0]), minimum(b[1], box[1]), minimum(b[2], box[2])
        union = lower + (minimum(b[3], box[3]), minimum(b[4], box[4]), minimum(b[5], box[5]))
        costs = box_size(union) - _SIZE_FORGIVEN * maximum(box_size(b), 0.0)
        costs = where(are_nodes, costs, np.inf)
        node = int64(tree.children[node, lowest_bit(bits(costs == least(costs)))])


@inline
def _node_with_room(tree: BodyTree, box: Box, counts: Int64Array) -> int:
    """The bottom node that is best for a box, once it and its full ancestors have been split."""
    bottom = _bottom_node_for(tree, box)
    while not _free_lanes(tree, bottom):
        node = bottom
        while tree.slots[node] and not _free_lanes(tree, tree.slots[node] >> 3):
            node = int64(tree.slots[node]) >> 3
        if not tree.slots[node]:
            root, whole = _new_node(tree, counts), slot_box(tree, 0)
            _fill(tree, 0, root, whole)
            _fill(tree, root * WIDTH, node, whole)
            counts[NEW_ROOTS] += 1
        _split(tree, node, _new_node(tree, counts))
    best = _bottom_node_for(tree, box)  # perhaps the other half
    return best if _free_lanes(tree, best) else bottom


@inline
def _new_node(tree: BodyTree, counts: Int64Array) -> int:
    node, counts[NODES] = counts[NODES], counts[NODES] + 1
    store(tree.children, node * WIDTH, EMPTY)
    for bound in range(BOUNDS):
        store(tree.bounds, node * NODE_NUMBERS + bound * WIDTH, np.inf)
    return node


@inline
def _wider(first: Lanes, second: Lanes) -> Lanes:
    return first if greatest(first) - least(first) > greatest(second) - least(second) else second


@helper
def _split(tree: BodyTree, node: int, sibling: int) -> None:
    """Move the upper half of a full node, along its widest axis, to a new node beside it."""
    b, parent = node_boxes(tree, node), int64(tree.slots[node]) >> 3
    used = b[0] < np.inf
    x, y, z = (
        where(used, b[0] - b[3], 0.0),
        where(used, b[1] - b[4], 0.0),
        where(used, b[2] - b[5], 0.0),
    )
    centers = _wider(_wider(x, y), z)
    for k in range(WIDTH):
        before = bits(centers < lane(centers, k)) | bits(centers == lane(centers, k)) & (1 << k) - 1
        if count_bits(before) >= WIDTH // 2:
            slot = node * WIDTH + k
            _fill(tree, sibling * WIDTH + k, int64(child_in(tree, slot)), slot_box(tree, slot))
            _fill(tree, slot, EMPTY, EMPTY_BOX)
    _fill(tree, parent * WIDTH + lowest_bit(_free_lanes(tree, parent)), sibling, EMPTY_BOX)
    fit_node(tree, node)
    fit_node(tree, sibling)
