"""Find the faces of two meshes that meet: traverse both BVHs, opening the larger volume."""

import numpy as np

from carom.bvh.overlap import FARTHEST_CHILD, Relation, overlapping_children, relate
from carom.bvh.volumes import Bvh, prefetch_node, slot_child, slot_size
from carom.geometry.transforms import gain
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import local_array, lowest_bit, prefetch, with_rows
from carom.runtime.simd.lanes import WIDTH, bits, least
from carom.search.cursor import CURSOR, Cursor, resume, settles
from carom.shapes.bodies import Body, PlainBodies
from carom.shapes.body_pairs import ROW

_TESTS_PER_CHECKPOINT = 1 << 16
_NODES_IN_CACHE = 1024  # a tree this small stays in a 512 KiB cache, and needs no prefetching


@kernel
def search_trees(
    a: PlainBodies,
    b: PlainBodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    return resume(_explore, None, a, b, body_pairs, hits, found, cursors, budget)


@helper
def surfaces_meet(a: Body, b: Body) -> bool:
    """For two meshes that have faces, without a return to Python."""
    cursor, hits = local_array(1, CURSOR)[0], local_array(1, np.bool_)
    body_pair, no_room = local_array(1, np.int64), with_rows(local_array(1, np.int32), 3)
    cursor.volume_tests = cursor.primitive_tests = cursor.last_hit[0] = body_pair[ROW] = 0
    cursor.stack[0, 0], cursor.stack[0, 1], cursor.depth, hits[0] = 0, 0, 1, False
    while True:
        cursor.budget = _TESTS_PER_CHECKPOINT
        _explore(None, body_pair, a, b, hits, no_room, cursor)
        if not cursor.depth:
            return hits[0]
        allow_interrupt()


@inline
def _explore(
    _: None,
    body_pair: Int64Array,
    a: Body,
    b: Body,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """Traverse both BVHs for one body pair. An entry of the stack is a slot of each."""
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    stack, depth, budget = cursor.stack, cursor.depth, cursor.budget
    if cursor.last_hit[0]:
        depth = _push_last_hit(a.tree, b.tree, cursor)
    while depth and budget > 0:
        depth, budget = depth - 1, budget - 1
        slot_a, slot_b = stack[depth, 0], stack[depth, 1]
        child_a, child_b = slot_child(a.tree, slot_a), slot_child(b.tree, slot_b)
        if child_a < 0 and child_b < 0:
            if settles(a, ~child_a, b, ~child_b, body_pair[ROW], hits, found, cursor):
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
def _push_last_hit(a: Bvh, b: Bvh, cursor: Cursor) -> int:
    """Push the faces that met last, which along a path often meet again. Returns the depth.

    Other bodies may have anything in those slots, but any two faces that meet settle a body pair.
    """
    slot_a, slot_b, cursor.last_hit[0] = cursor.last_hit[0], cursor.last_hit[1], 0
    if slot_a >= a.children.size or slot_b >= b.children.size:
        return cursor.depth
    cursor.stack[cursor.depth, 0], cursor.stack[cursor.depth, 1] = slot_a, slot_b
    return cursor.depth + (slot_child(a, slot_a) < 0 and slot_child(b, slot_b) < 0)


@inline
def _open(
    target: Body,
    node: int,
    query: Bvh,
    slot: int,
    relation: Relation,
    stack: Int64Array,
    depth: int,
    side: int,
) -> int:
    """Push the node's children that may touch the slot, with the nearest, a likely hit, on top."""
    distances = overlapping_children(target.tree, node, query, slot, relation)
    rest = bits(distances <= FARTHEST_CHILD)
    if not rest:
        return depth
    nearest = lowest_bit(bits(distances == least(distances)))
    rest ^= 1 << nearest
    while rest:
        _push(target, node * WIDTH + lowest_bit(rest), slot, stack[depth], side)
        depth, rest = depth + 1, rest & (rest - 1)
    _push(target, node * WIDTH + nearest, slot, stack[depth], side)
    return depth + 1


@inline
def _push(target: Body, target_slot: int, query_slot: int, entry: Int64Array, side: int) -> None:
    entry[side], entry[1 - side] = target_slot, query_slot
    if len(target.tree.children) < _NODES_IN_CACHE:
        return
    child = slot_child(target.tree, target_slot)
    if child < 0:
        prefetch(target.faces, 3 * ~child)
    else:
        prefetch_node(target.tree, child)
