"""Propose face pairs by walking two trees together, always opening the larger volume."""

from dataclasses import dataclass

import numpy as np

from carom.geometry.transforms import gain
from carom.methods.cursor import ROW, Cursor, advance, settles
from carom.methods.element_search import ElementSearch
from carom.methods.element_tree import search_element_trees
from carom.methods.kept import array_bytes
from carom.methods.method import EVERY_JOB, Method
from carom.methods.pair_search import PairSearch
from carom.methods.search import mark_meeting
from carom.methods.self_search import SelfSearch
from carom.methods.self_tree import search_tree_within
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import WIDTH, bits, least, minimum, where
from carom.runtime.primitives import lowest_bit, prefetch
from carom.shapes.bodies import Body, PlainBodies, Table
from carom.shapes.snapshot import Snapshot
from carom.trees.overlap import Relation, overlapping, relate
from carom.trees.volumes import Tree as FittedTree
from carom.trees.volumes import prefetch_node, slot_child, slot_size

_FARTHEST = 2.0**127
_NODES_IN_CACHE = 1024  # a tree this small stays in a 512 KiB cache, and needs no prefetching


@dataclass(frozen=True)
class Tree(Method):
    """An 8-wide bounding-volume tree, whose children are tested together in vector lanes.

    Every mesh has one, and for meshes this method is "auto". It also serves boxes.
    """

    _serves = EVERY_JOB

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        search.walk(search_trees, workers)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_tree_within(search, workers)

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        search_element_trees(search, workers)

    def _mark_meeting(
        self, a: Table, b: Table, tasks: Int64Array, hits: BoolArray, workers: int | None
    ) -> None:
        """With no `PairSearch`, which would be a tenth of a small query."""
        mark_meeting(search_trees, a.bodies, b.bodies, tasks, hits, workers)

    def _memory(self, snapshot: Snapshot) -> int:
        return array_bytes([snapshot.tree, snapshot.layout.hierarchy])


@kernel
def search_trees(
    a: PlainBodies,
    b: PlainBodies,
    tasks: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    return advance(_explore, None, a, b, tasks, hits, found, cursors, budget)


@inline
def _explore(
    _: None, task: Int64Array, a: Body, b: Body, hits: BoolArray, found: Int32Array, cursor: Cursor
) -> None:
    """An entry of the stack is a slot of each tree."""
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.zoom / b.tree.zoom)
    stack, depth, budget = cursor.stack, cursor.depth, cursor.budget
    if cursor.last_hit[0]:
        depth = _push_last_hit(a.tree, b.tree, cursor)
    while depth and budget > 0:
        depth, budget = depth - 1, budget - 1
        slot_a, slot_b = stack[depth, 0], stack[depth, 1]
        child_a, child_b = slot_child(a.tree, slot_a), slot_child(b.tree, slot_b)
        if child_a < 0 and child_b < 0:
            if settles(a, ~child_a, b, ~child_b, task[ROW], hits, found, cursor):
                cursor.last_hit[0], cursor.last_hit[1], depth = slot_a, slot_b, 0
            continue
        cursor.volume_tests += WIDTH
        if child_b < 0 or (
            child_a > 0 and slot_size(a.tree, slot_a) > slot_size(b.tree, slot_b) * b_scale
        ):
            depth = _open(a, child_a, b.tree, slot_b, b_in_a, stack, depth, 0)
        else:
            depth = _open(b, child_b, a.tree, slot_a, a_in_b, stack, depth, 1)
    cursor.depth, cursor.budget = depth, budget


@inline
def _push_last_hit(a: FittedTree, b: FittedTree, cursor: Cursor) -> int:
    """Along a path, the faces that met at one pose often meet at the next, so they go first.

    Other bodies may have anything in those slots, but any two faces that meet settle a task.
    """
    slot_a, slot_b, cursor.last_hit[0] = cursor.last_hit[0], cursor.last_hit[1], 0
    if slot_a >= a.children.size or slot_b >= b.children.size:
        return cursor.depth
    cursor.stack[cursor.depth, 0], cursor.stack[cursor.depth, 1] = slot_a, slot_b
    return cursor.depth + (slot_child(a, slot_a) < 0 and slot_child(b, slot_b) < 0)


@inline
def _open(
    host: Body,
    node: int,
    guest: FittedTree,
    slot: int,
    relation: Relation,
    stack: Int64Array,
    depth: int,
    side: int,
) -> int:
    """Push the node's children that may touch the slot, with the nearest, a likely hit, on top."""
    near, distances = overlapping(host.tree, node, guest, slot, relation)
    # Flags that outlive a branch are packed and unpacked again, so the distances stand for them.
    distances = where(near, minimum(distances, _FARTHEST), np.inf)
    rest = bits(distances <= _FARTHEST)
    if not rest:
        return depth
    nearest = lowest_bit(bits(distances == least(distances)))
    rest ^= 1 << nearest
    while rest:
        _push(host, node * WIDTH + lowest_bit(rest), slot, stack[depth], side)
        depth, rest = depth + 1, rest & (rest - 1)
    _push(host, node * WIDTH + nearest, slot, stack[depth], side)
    return depth + 1


@inline
def _push(host: Body, host_slot: int, guest_slot: int, entry: Int64Array, side: int) -> None:
    entry[side], entry[1 - side] = host_slot, guest_slot
    if len(host.tree.children) < _NODES_IN_CACHE:
        return
    child = slot_child(host.tree, host_slot)
    if child < 0:
        prefetch(host.faces, 3 * ~child)
    else:
        prefetch_node(host.tree, child)
