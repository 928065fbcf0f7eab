"""Write the contacts of body pairs in blocks, and join those in one order, whoever wrote them."""

from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import HULL, MESH
from carom.geometry.manifold.rows import (
    DISTANCE,
    FEATURE,
    NO_ROOM,
    NORMAL,
    PATCH,
    POINT_A,
    POINT_B,
    ROW_NUMBERS,
    vector_in,
)
from carom.geometry.vectors import lesser, put
from carom.results.manifolds import Manifolds
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import array_at, int64, prefetch, with_row_shape
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.search.manifolds.body_pair import MOST_ROWS, body_contacts
from carom.shapes.bodies import Bodies, PlainBodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

_FEWEST_PAIRS, _MOST_PAIRS = 128, 1 << 13  # that a thread takes at a time
_SPANS_PER_THREAD = 4
_MESH_COST = 8  # a pair with a mesh counts as so many, so that a kernel returns as often
_LOOK_AHEAD = 4  # pairs whose hulls are on their way from memory; their records are twice as far
_ROWS_WORTH_THREADS = 1 << 14
_LINE = 8  # numbers in a cache line
_TABLE_START = 13 * _LINE  # holds the points of a hull of up to 24, and where their rings are
# After its row of the batch and its two bodies, a pair that touches has these columns.
_ROWS, _PATCHES, _PAIR_NUMBERS = 3, 4, 5


class Block(NamedTuple):
    pairs: Int64Array  # (n, 5), for the pairs that have contacts
    rows: Float64Array  # theirs, in the same order


def contact_blocks(
    a: Table,
    b: Table,
    body_pairs: Int64Array,
    first_row: int,
    within: float,
    counter: PairCounter,
    workers: int | None,
) -> list[Block]:
    """The tables are those of the rows of the batch from `first_row` on."""

    def write(span: tuple[int, int]) -> list[Block]:
        blocks, rest = [], body_pairs[slice(*span)]
        while len(rest):
            checkpoint()
            pairs = np.empty((len(rest), _PAIR_NUMBERS), np.int64)
            rows = np.empty((2 * len(rest) + MOST_ROWS, ROW_NUMBERS))
            sides = a.bodies[:], b.bodies[:]
            done, touching, count = _write(*sides, rest, first_row, within, pairs, rows)
            rest = rest[done:]
            if counter.add(count):  # a buffer that is mostly empty is not held on to
                rows = rows[:count] if 16 * count > len(rows) else rows[:count].copy()
                blocks.append(Block(pairs[:touching].copy(), rows))
        return blocks

    threads = thread_count(workers)
    share = _MOST_PAIRS if threads == 1 else len(body_pairs) // (threads * _SPANS_PER_THREAD)
    parts = spans(len(body_pairs), min(max(share, _FEWEST_PAIRS), _MOST_PAIRS))
    return [block for blocks in parallel_map(write, parts, workers) for block in blocks]


@inline
def _prefetch_body(bodies: PlainBodies, later: int, sooner: int) -> None:
    shapes, poses = bodies
    later_shape, shape = lesser(later, len(shapes) - 1), shapes[lesser(sooner, len(shapes) - 1)]
    prefetch(shapes, later_shape)
    prefetch(shapes, later_shape + 1)
    prefetch(poses, 12 * later)
    prefetch(poses, 12 * later + 11)
    if shape.kind == HULL:
        table = array_at(shape.support_table, (shape.support_table_length,), np.float64)
        for number in range(0, _TABLE_START, _LINE):
            prefetch(table, number)


@inline
def _prefetch_pair(a: PlainBodies, b: PlainBodies, body_pairs: Int64Array, k: int) -> None:
    last = len(body_pairs) - 1
    later, sooner = (
        body_pairs[lesser(k + 2 * _LOOK_AHEAD, last)],
        body_pairs[lesser(k + _LOOK_AHEAD, last)],
    )
    _prefetch_body(a, later[INSTANCE_A], sooner[INSTANCE_A])
    _prefetch_body(b, later[INSTANCE_B], sooner[INSTANCE_B])


@kernel
def _write(
    a: PlainBodies,
    b: PlainBodies,
    body_pairs: Int64Array,
    first_row: int,
    within: float,
    pairs: Int64Array,
    rows: Float64Array,
) -> tuple[int, int, int]:
    """Go on for a while. Returns how many body pairs are done, how many touch, and their rows."""
    rows, touching, count, budget = with_row_shape(rows, (ROW_NUMBERS,)), 0, int64(0), _MOST_PAIRS
    for k in range(len(body_pairs)):
        _prefetch_pair(a, b, body_pairs, k)
        at_a, at_b = body_pairs[k, INSTANCE_A], body_pairs[k, INSTANCE_B]
        first, second = body_at(Bodies(*a), at_a), body_at(Bodies(*b), at_b)
        found = body_contacts(first, second, within, rows[count:]) if budget > 0 else NO_ROOM
        if found == NO_ROOM:
            return k, touching, count
        budget -= _MESH_COST if first.kind == MESH or second.kind == MESH else 1
        if found:
            pair, touching, count = pairs[touching], touching + 1, count + found
            put(pair, (first_row + body_pairs[k, ROW], at_a % len(a[0]), at_b % len(b[0])))
            pair[_ROWS], pair[_PATCHES] = found, rows[count - 1, PATCH] + 1
    return len(body_pairs), touching, count


def joined(blocks: list[Block], a: Table, b: Table, workers: int | None) -> Manifolds:
    pairs = np.concatenate([np.empty((0, _PAIR_NUMBERS), np.int64), *(x.pairs for x in blocks)])
    places = np.empty((len(pairs), 2), np.int64)
    count = _place(pairs, _order(pairs, len(a.bodies.shapes), len(b.bodies.shapes)), places)
    batch, manifold, feature = np.empty((3, count), np.int64)
    fields = np.empty((count, 2), np.int64), batch, manifold, *np.empty((3, count, 3))
    fields += np.empty(count), feature
    ids = [np.array([-1]) if table.ids is None else table.ids for table in (a, b)]
    starts = np.cumsum([0, *(len(block.pairs) for block in blocks)]).tolist()
    parallel_map(
        lambda k: _deal(*blocks[k], places[starts[k] :], *ids, *fields),
        range(len(blocks)),
        workers if count > _ROWS_WORTH_THREADS else 1,
    )
    return Manifolds(*fields)


def _order(pairs: Int64Array, bodies_a: int, bodies_b: int) -> Int64Array:
    """By row and bodies. Where all that fits one number with the pair's own, a plain sort does."""
    row, i, j = pairs.T[:3]
    place_bits = len(pairs).bit_length()
    if (int(row.max(initial=0)) + 1) * bodies_a * bodies_b << place_bits >= 2**63:
        return np.lexsort((j, i, row))
    keys = ((row * bodies_a + i) * bodies_b + j) << place_bits | np.arange(len(pairs))
    keys.sort()
    return keys & (1 << place_bits) - 1


@kernel
def _place(pairs: Int64Array, order: Int64Array, places: Int64Array) -> int:
    """Give each pair its first row and its first manifold in the result, and count the rows."""
    rows = patches = 0
    for k in order:
        places[k, 0], places[k, 1] = rows, patches
        rows, patches = rows + pairs[k, _ROWS], patches + pairs[k, _PATCHES]
    return rows


@kernel
def _deal(
    pairs: Int64Array,
    rows: Float64Array,
    places: Int64Array,
    ids_a: Int64Array,
    ids_b: Int64Array,
    bodies: Int64Array,
    batch: Int64Array,
    manifold: Int64Array,
    point_a: Float64Array,
    point_b: Float64Array,
    normal: Float64Array,
    distance: Float64Array,
    feature: Int64Array,
) -> None:
    source = 0
    for k, pair in enumerate(pairs):
        for at in range(places[k, 0], places[k, 0] + pair[_ROWS]):
            row, source = rows[source], source + 1
            bodies[at, 0], bodies[at, 1] = ids_a[pair[INSTANCE_A]], ids_b[pair[INSTANCE_B]]
            batch[at], manifold[at] = pair[ROW], places[k, 1] + int64(row[PATCH])
            distance[at], feature[at] = row[DISTANCE], row[FEATURE]
            put(point_a[at], vector_in(row, POINT_A))
            put(point_b[at], vector_in(row, POINT_B))
            put(normal[at], vector_in(row, NORMAL))
