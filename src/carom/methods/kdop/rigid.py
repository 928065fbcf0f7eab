"""Walk two DOP trees from their front, tumbling the second mesh's nodes as they are reached."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import Pose
from carom.methods.cursor import ROW, Cursor, advance, settles
from carom.methods.kdop.build import CHILD, COUNT, PARENT, ROOT
from carom.methods.kdop.dops import MOST_BOUNDS, girth, least_overlaps
from carom.methods.kdop.fit import Fitted
from carom.methods.kdop.front import Front, begin_pose, is_full, restart
from carom.methods.kdop.hull import Hull
from carom.methods.kdop.tumble import Corners, Turn, make_turn, tumble, tumble_root
from carom.runtime.arrays import Array, BoolArray, Float32Array, Int32Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import WIDTH, bits, store
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, local_array, with_row_shape, with_rows
from carom.shapes.bodies import Bodies, Body
from carom.trees.anchor import anchored_shift
from carom.trees.overlap import relate

_CACHED = 512  # tumbled DOPs, each in the place that its node's number gives it
_CACHE_NUMBERS = _CACHED * MOST_BOUNDS
_DIRECTION_NUMBERS = 3 * MOST_BOUNDS
_STRIDE = 4.0
_DRIFT = 1.0
_BIAS = 1.0
_AHEAD = 6


class Pair(NamedTuple):
    host: Fitted
    guest: Fitted
    corners: Corners  # of the guest
    hull: Hull  # of the guest; without one its root is tumbled like any node
    directions: Float32Array


class _Tumbled(NamedTuple):
    turn: Turn
    nodes: Int32Array
    dops: Float32Array


@kernel
def search_pair(
    pair: Pair,
    front: Front,
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    """All tasks pair the same two meshes. The cursor must not be divided."""
    own = Pair(_shaped(pair.host), _shaped(pair.guest), pair.corners, pair.hull, pair.directions)
    return advance(_explore, (own, front), a, b, tasks, hits, found, cursors, budget)


@inline
def _shaped(tree: Fitted) -> Fitted:
    return Fitted(with_row_shape(tree.nodes, (4,)), tree.dops, tree.points, tree.anchor)


@inline
def _face_size(tree: Fitted) -> float:
    """About that of a face, if they form a surface."""
    return girth(tree.dops[ROOT]) / math.sqrt(tree.nodes[ROOT, COUNT])


@inline
def _explore(
    own: tuple[Pair, Front],
    task: Int64Array,
    a: Body,
    b: Body,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """The front takes the place of the stack, whose one entry says whether the task is begun."""
    pair, front = own
    host, guest, state = pair.host, pair.guest, front.states[0]
    relation, _ = relate(a.tree, a.pose, b.tree, b.pose)
    shift = anchored_shift(host.anchor, guest.anchor, relation)
    turned, offsets = (
        local_array(_DIRECTION_NUMBERS, np.float32),
        local_array(MOST_BOUNDS, np.float32),
    )
    tumbled = _Tumbled(
        make_turn(pair.directions, relation, shift, turned, offsets),
        local_array(_CACHED, np.int32),
        with_rows(local_array(_CACHE_NUMBERS, np.float32), MOST_BOUNDS),
    )
    for place in range(0, _CACHED, WIDTH):
        store(tumbled.nodes, place, 0)
    if pair.hull.serial:
        _climb(pair, front, tumbled, cursor)
    size = max(_face_size(host), _face_size(guest) * relation.forward_gain)
    if not cursor.stack[0, 0]:
        cursor.stack[0, 0] = 1
        radius = girth(guest.dops[ROOT]) / 4
        begin_pose(front, Pose(relation.pose.linear, shift), radius, _STRIDE * size)
        if state.waiting > 1 and _apart(pair, ROOT, ROOT, tumbled, cursor):
            restart(front)
    pruning = state.drift > _DRIFT * size
    _walk(pair, front, tumbled, pruning, a, b, task[ROW], hits, found, cursor)
    if pruning and not state.waiting:
        state.drift = 0.0


@inline
def _climb(pair: Pair, front: Front, tumbled: _Tumbled, cursor: Cursor) -> None:
    state = front.states[0]
    if state.hull != pair.hull.serial:
        state.hull = pair.hull.serial
        for bound in range(MOST_BOUNDS):
            state.extremes[bound] = 0
    tumble_root(pair.guest, pair.hull, state.extremes, tumbled.turn, tumbled.dops[ROOT])
    tumbled.nodes[ROOT] = ROOT
    cursor.volume_updates += 1


@inline
def _apart(pair: Pair, host_node: int, node: int, tumbled: _Tumbled, cursor: Cursor) -> bool:
    place = node & (_CACHED - 1)
    if tumbled.nodes[place] != node:
        tumble(pair.guest, pair.corners, pair.directions, node, tumbled.turn, tumbled.dops[place])
        tumbled.nodes[place] = node
        cursor.volume_updates += 1
    cursor.volume_tests += 1
    return bits(least_overlaps(pair.host.dops[host_node], tumbled.dops[place]) < 0.0) != 0


@inline
def _walk(
    pair: Pair,
    front: Front,
    tumbled: _Tumbled,
    pruning: bool,
    a: Body,
    b: Body,
    row: int,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    host, guest, ring, state = pair.host, pair.guest, front.ring, front.states[0]
    head, waiting, done, last = state.head, state.waiting, state.done, len(ring) - 1
    budget, fresh, met = cursor.budget, 0, False  # `fresh` pairs at the head come from this pose
    while waiting and budget > 0:
        key, budget = ring[head], budget - 1
        i, j = key_rows(key)
        apart = _apart(pair, i, j, tumbled, cursor)
        if not apart:
            child_a, child_b = int64(host.nodes[i, CHILD]), int64(guest.nodes[j, CHILD])
            if child_a > 0 or child_b > 0:
                if is_full(ring, waiting, done):
                    budget = 0
                    break
                open_host = child_b < 0 or (
                    child_a > 0
                    and girth(host.dops[i]) * _BIAS > girth(tumbled.dops[j & (_CACHED - 1)])
                )
                first = (child_a << 32 | j) if open_host else (i << 32 | child_b)
                ring[head] = first + (1 << 32 if open_host else 1)
                head, waiting, fresh = (head - 1) & last, waiting + 1, max(fresh, 1) + 1
                ring[head] = first
                continue
            if settles(a, ~child_a, b, ~child_b, row, hits, found, cursor):
                met = True
                break
        head, waiting = (head + 1) & last, waiting - 1
        while apart and pruning and done and not fresh:
            parent = _parent(pair, key, ring[(head + waiting + done - 1) & last])
            apart = parent != 0 and _apart(pair, parent >> 32, parent & 0xFFFFFFFF, tumbled, cursor)
            if apart:
                key, done = parent, done - 1
        ring[(head + waiting + done) & last] = key
        done, fresh = done + 1, max(fresh - 1, 0)
    state.head, state.waiting, state.done, cursor.budget = head, waiting, done, budget
    cursor.depth = waiting > 0 and not met


@inline
def _parent(pair: Pair, key: int, other: int) -> int:
    """The pair that covers just what two others do, or 0."""
    i, j = key_rows(key)
    if key ^ other == 1:
        return i << 32 | pair.guest.nodes[j, PARENT]
    return (int64(pair.host.nodes[i, PARENT]) << 32 | j) if key ^ other == 1 << 32 else 0
