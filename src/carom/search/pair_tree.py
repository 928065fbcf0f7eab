"""Find the faces of two meshes that meet: traverse both BVHs, opening the larger volume."""

import numpy as np

from carom.bvh.overlap import FARTHEST_CHILD, overlapping_children, relate
from carom.bvh.volumes import (
    NODES_IN_CACHE,
    Bvh,
    prefetch_node,
    slot_child,
    slot_size,
    without_axes,
)
from carom.geometry.transforms import gain
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import local_array, lowest_bit, prefetch, with_rows
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, least
from carom.search.cursor import CURSOR, Cursor, resume, settles
from carom.search.face_batch import BATCH_NUMBERS, BATCH_PAIRS, list_meeting_faces
from carom.shapes.bodies import Body, PlainBodies
from carom.shapes.body_pairs import ROW

_TESTS_PER_CHECKPOINT = 1 << 16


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
    if len(a.tree.axes) or len(b.tree.axes):
        traverse_trees(body_pair[ROW], a, a.tree, b, b.tree, hits, found, cursor)
    else:
        tree_a, tree_b = without_axes(a.tree), without_axes(b.tree)
        traverse_trees(body_pair[ROW], a, tree_a, b, tree_b, hits, found, cursor)


@inline
def traverse_trees(
    row: int,
    a: Body,
    tree_a: Bvh,
    b: Body,
    tree_b: Bvh,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """Work off the cursor's stack while its budget lasts. The trees are those of the bodies."""
    b_in_a, a_in_b = relate(tree_a, a.pose, tree_b, b.pose)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (tree_a.scale / tree_b.scale)
    stack, depth, budget, wants_all = cursor.stack, cursor.depth, cursor.budget, len(found) > 0
    if cursor.last_hit[0]:
        depth = _push_last_hit(tree_a, tree_b, cursor)
    waiting, count = local_array(BATCH_NUMBERS, np.int32), 0
    while depth and budget > 0:
        depth, budget = depth - 1, budget - 1
        slot_a, slot_b = stack[depth, 0], stack[depth, 1]
        child_a, child_b = slot_child(tree_a, slot_a), slot_child(tree_b, slot_b)
        if child_a > 0 or child_b > 0:
            cursor.volume_tests += WIDTH
            if child_b < 0 or (
                child_a > 0 and slot_size(tree_a, slot_a) > slot_size(tree_b, slot_b) * b_scale
            ):
                distances = overlapping_children(tree_a, child_a, tree_b, slot_b, b_in_a)
                depth = _push_near(a, child_a, slot_b, distances, wants_all, stack, depth, 0)
            else:
                distances = overlapping_children(tree_b, child_b, tree_a, slot_a, a_in_b)
                depth = _push_near(b, child_b, slot_a, distances, wants_all, stack, depth, 1)
        elif wants_all:
            waiting[2 * count], waiting[2 * count + 1], count = ~child_a, ~child_b, count + 1
            if count == BATCH_PAIRS:
                list_meeting_faces(a, b, waiting, count, row, hits, found, cursor)
                count = 0
        elif settles(a, ~child_a, b, ~child_b, row, hits, found, cursor):
            cursor.last_hit[0], cursor.last_hit[1], depth = slot_a, slot_b, 0
    if count:
        list_meeting_faces(a, b, waiting, count, row, hits, found, cursor)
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
def _push_near(
    target: Body,
    node: int,
    slot: int,
    distances: Lanes,
    wants_all: bool,
    stack: Int64Array,
    depth: int,
    side: int,
) -> int:
    """Push the children that may touch the slot. If one hit will do, the nearest goes on top."""
    rest, last = bits(distances <= FARTHEST_CHILD), 0
    if not rest:
        return depth
    if not wants_all:
        last = bits(distances == least(distances))
        last &= -last
        rest ^= last
    while rest:
        _push(target, node * WIDTH + lowest_bit(rest), slot, stack[depth], side)
        depth, rest = depth + 1, rest & (rest - 1)
    if wants_all:
        return depth
    _push(target, node * WIDTH + lowest_bit(last), slot, stack[depth], side)
    return depth + 1


@inline
def _push(target: Body, target_slot: int, query_slot: int, entry: Int64Array, side: int) -> None:
    entry[side], entry[1 - side] = target_slot, query_slot
    if len(target.tree.children) < NODES_IN_CACHE:
        return
    child = slot_child(target.tree, target_slot)
    if child < 0:
        prefetch(target.faces, 3 * ~child)
    else:
        prefetch_node(target.tree, child)
