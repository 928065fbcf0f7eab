"""Traverse two DOP trees from their front, tumbling the second mesh's nodes as they are reached."""

import math

import numpy as np

from carom.bvh.anchor import anchored_shift
from carom.bvh.overlap import relate
from carom.geometry.transforms import Pose
from carom.geometry.triangles import triangles_meet
from carom.methods.kdop.build import COUNT, ROOT
from carom.methods.kdop.dops import MOST_BOUNDS, girth
from carom.methods.kdop.fit import Fitted
from carom.methods.kdop.front import ROOTS, CoherentFront, State, begin_pose, is_full, restart
from carom.methods.kdop.records import Pair, pair_at
from carom.methods.kdop.tumble import make_turn, tumble_root
from carom.methods.kdop.visit import (
    CACHED,
    Tumbled,
    apart,
    children,
    halves,
    parent,
    prefetch_nodes,
    prefetch_points,
)
from carom.runtime.arrays import Array, BoolArray, Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import local_array, with_rows
from carom.runtime.simd.lanes import WIDTH, store
from carom.search.cursor import CURSOR, Cursor, resume, settles
from carom.shapes.bodies import Body, world_triangle
from carom.shapes.body_pairs import ROW

_CACHE_NUMBERS, _TURN_NUMBERS = CACHED * MOST_BOUNDS, 3 * MOST_BOUNDS
# In sizes of a face. After a longer step the front costs more tests than the roots would. Pruning
# tests the parents of its pairs, which pays only once they have had room to part.
_LONGEST_STEP, _DRIFT_WORTH_PRUNING = 1.0, 0.25
_AHEAD = 6  # pairs whose tests take about as long as a fetch from memory


@kernel
def search_pair(
    targets: Array,
    queries: Array,
    ring: Int64Array,
    states: Array,
    shapes_a: Array,
    poses_a: Float64Array,
    shapes_b: Array,
    poses_b: Float64Array,
    body_pairs: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    """Search body pairs that are all of the same two meshes. The cursor must not be divided.

    A lone call would spend a microsecond on each named tuple and on making a cursor. So the front
    and the bodies come in parts, and a search that will not be resumed needs no cursor.
    """
    a, b = (shapes_a, poses_a), (shapes_b, poses_b)
    if not len(cursors):
        cursors = local_array(1, CURSOR)
        cursors[0].next_body_pair, cursors[0].stop_body_pair, cursors[0].depth = (
            0,
            len(body_pairs),
            0,
        )
    own = pair_at(targets[0], queries[0]), CoherentFront(ring, states)
    return resume(_explore, own, a, b, body_pairs, hits, found, cursors, budget)


@inline
def _explore(
    own: tuple[Pair, CoherentFront],
    body_pair: Int64Array,
    a: Body,
    b: Body,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """Search one body pair from the front. The stack's one entry says whether it is begun."""
    (pair, front), begun = own, cursor.stack[0, 0]
    if not (begun or len(found)) and _still_meet(pair, front, a, b, cursor):
        hits[body_pair[ROW]], cursor.depth = True, 0
        return
    relation, _ = relate(a.tree, a.pose, b.tree, b.pose)
    state, shift = front.states[0], anchored_shift(pair.target.anchor, pair.query.anchor, relation)
    turned, offsets = local_array(_TURN_NUMBERS, np.float32), local_array(MOST_BOUNDS, np.float32)
    tumbled = Tumbled(
        make_turn(pair.directions, relation, shift, turned, offsets),
        relation.forward,
        local_array(CACHED, np.int32),
        with_rows(local_array(_CACHE_NUMBERS, np.float32), MOST_BOUNDS),
    )
    for place in range(0, CACHED, WIDTH):
        store(tumbled.nodes, place, 0)
    if pair.hull.serial:
        _climb(pair, state, tumbled)
        cursor.volume_updates += 1
    size = max(_face_size(pair.target), _face_size(pair.query) * relation.forward_gain)
    if not begun:
        cursor.stack[0, 0], radius = 1, girth(pair.query.dops[ROOT]) / 4
        begin_pose(front, Pose(relation.pose.linear, shift), radius, _LONGEST_STEP * size)
        if state.waiting > 1 and apart(pair, ROOTS, tumbled, cursor):
            restart(front)
    pruning = state.drift > _DRIFT_WORTH_PRUNING * size
    met = _traverse(pair, front, tumbled, pruning, (a, b, body_pair[ROW]), hits, found, cursor)
    cursor.depth = state.waiting > 0 and not met
    if pruning and not state.waiting:
        state.drift = 0.0


@inline
def _still_meet(pair: Pair, front: CoherentFront, a: Body, b: Body, cursor: Cursor) -> bool:
    """Whether the faces that met at the last pose, if any did, meet at this one."""
    state = front.states[0]
    child_a, child_b = children(pair, front.ring[state.head]) if state.waiting else (0, 0)
    if child_a >= 0 or child_b >= 0:
        return False
    cursor.primitive_tests += 1
    return triangles_meet(world_triangle(a, ~child_a), world_triangle(b, ~child_b))


@inline
def _face_size(tree: Fitted) -> float:
    """The rough size of one face, if the faces form a surface."""
    return girth(tree.dops[ROOT]) / math.sqrt(tree.nodes[ROOT, COUNT])


@inline
def _climb(pair: Pair, state: State, tumbled: Tumbled) -> None:
    if state.hull != pair.hull.serial:
        state.hull = pair.hull.serial
        for bound in range(MOST_BOUNDS):
            state.extremes[bound] = 0
    tumble_root(pair.query, pair.hull, state.extremes, tumbled.turn, tumbled.dops[ROOT])
    tumbled.nodes[ROOT] = ROOT


@inline
def _traverse(
    pair: Pair,
    front: CoherentFront,
    tumbled: Tumbled,
    pruning: bool,
    body_pair: tuple[Body, Body, int],
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> bool:
    """Traverse until no pair waits or the budget or the ring runs out. True if a hit ends it."""
    (a, b, row), ring, state = body_pair, front.ring, front.states[0]
    head, waiting, done, last = state.head, state.waiting, state.done, len(ring) - 1
    budget, met = cursor.budget, False
    fresh = 0  # pairs at the head whose parents overlap at this pose
    while waiting and budget > 0:
        key, budget = ring[head], budget - 1
        if not fresh and waiting > 2 * _AHEAD:
            prefetch_nodes(pair, ring[(head + 2 * _AHEAD) & last])
            prefetch_points(pair, ring[(head + _AHEAD) & last])
        parted = apart(pair, key, tumbled, cursor)
        if not parted:
            child_a, child_b = children(pair, key)
            if child_a < 0 and child_b < 0:
                met = settles(a, ~child_a, b, ~child_b, row, hits, found, cursor)
                if met:
                    break
            elif is_full(ring, waiting, done):
                budget = 0
                break
            else:
                first, ring[head] = halves(pair, key, tumbled, len(found) == 0)
                prefetch_nodes(pair, ring[head])
                head, waiting, fresh = (head - 1) & last, waiting + 1, max(fresh, 1) + 1
                ring[head] = first
                continue
        head, waiting = (head + 1) & last, waiting - 1
        while parted and pruning and done and not fresh:
            above = parent(pair, key, ring[(head + waiting + done - 1) & last])
            parted = above != 0 and apart(pair, above, tumbled, cursor)
            if parted:
                key, done = above, done - 1
        ring[(head + waiting + done) & last] = key
        done, fresh = done + 1, max(fresh - 1, 0)
    state.head, state.waiting, state.done, cursor.budget = head, waiting, done, budget
    return met
