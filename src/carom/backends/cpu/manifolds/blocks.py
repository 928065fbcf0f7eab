"""Write the contacts of body pairs in blocks, on several threads."""

from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import HULL, is_compound
from carom.geometry.manifold.rows import (
    NO_ROOM,
    PATCH,
    ROW_NUMBERS,
)
from carom.geometry.vectors import lesser, put
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import array_at, int64, prefetch, with_row_shape
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.search.manifolds.body_pair import MOST_ROWS, body_contacts
from carom.shapes.bodies import Bodies, PlainBodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, first_instance

_FEWEST_PAIRS, _MOST_PAIRS = 128, 1 << 13  # that a thread takes at a time
_SPANS_PER_THREAD = 4
_MESH_COST = 8  # a pair with a mesh counts as so many, so that a kernel returns as often
_LOOK_AHEAD = 4  # pairs whose hulls are on their way from memory; their records are twice as far
_MOST_WASTE = 8  # with more body pairs than this for each row, the buffers are not held on to
_LINE = 8  # numbers in a cache line
_TABLE_START = 13 * _LINE  # holds the points of a hull of up to 24, and where their rings are
# After its row of the batch and its two bodies, a pair that touches has these columns.
ROWS, PATCHES, PAIR_NUMBERS = 3, 4, 5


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
            pairs = np.empty((len(rest), PAIR_NUMBERS), np.int64)
            rows = np.empty((2 * len(rest) + MOST_ROWS, ROW_NUMBERS))
            sides = a.bodies[:], b.bodies[:]
            done, touching, count = _write(*sides, rest, first_row, within, pairs, rows)
            rest = rest[done:]
            if counter.add(count):
                pairs, rows = pairs[:touching], rows[:count]
                is_sparse = _MOST_WASTE * count < done
                blocks.append(Block(pairs.copy(), rows.copy()) if is_sparse else Block(pairs, rows))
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
        row, at_a, at_b = body_pairs[k, ROW], body_pairs[k, INSTANCE_A], body_pairs[k, INSTANCE_B]
        first, second = body_at(Bodies(*a), at_a), body_at(Bodies(*b), at_b)
        found = body_contacts(first, second, within, rows[count:]) if budget > 0 else NO_ROOM
        if found == NO_ROOM:
            return k, touching, count
        budget -= _MESH_COST if is_compound(first.kind) or is_compound(second.kind) else 1
        if found:
            pair, touching, count = pairs[touching], touching + 1, count + found
            i, j = at_a - first_instance(Bodies(*a), row), at_b - first_instance(Bodies(*b), row)
            put(pair, (first_row + row, i, j))
            pair[ROWS], pair[PATCHES] = found, rows[count - 1, PATCH] + 1
    return len(body_pairs), touching, count
