"""Join blocks of contacts into one result, in an order that does not depend on who wrote them."""

import itertools

import numpy as np

from carom.backends.cpu.manifolds.blocks import PAIR_NUMBERS, PATCHES, ROWS, Block
from carom.geometry.manifold.rows import (
    DISTANCE,
    FEATURE,
    NORMAL,
    PATCH,
    POINT_A,
    POINT_B,
    vector_in,
)
from carom.geometry.vectors import put
from carom.results.manifolds import Manifolds
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

_ROWS_WORTH_THREADS = 1 << 14
_NO_PAIRS, _NO_ID = np.empty((0, PAIR_NUMBERS), np.int64), np.array([-1])


def joined(blocks: list[Block], a: Table, b: Table, workers: int | None) -> Manifolds:
    pairs = np.concatenate([_NO_PAIRS, *(block.pairs for block in blocks)])
    places = np.empty((len(pairs), 2), np.int64)
    count = _place(pairs, _order(pairs, len(a.bodies.shapes), len(b.bodies.shapes)), places)
    batch, manifold, feature = np.empty((3, count), np.int64)
    point_a, point_b, normal = np.empty((3, count, 3))
    bodies, distance = np.empty((count, 2), np.int64), np.empty(count)
    fields = bodies, batch, manifold, point_a, point_b, normal, distance, feature
    ids_a, ids_b = (_NO_ID if table.ids is None else table.ids for table in (a, b))
    starts = list(itertools.accumulate((len(block.pairs) for block in blocks), initial=0))
    parallel_map(
        lambda k: _deal(
            blocks[k].pairs, blocks[k].rows, places[starts[k] :], ids_a, ids_b, *fields
        ),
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
        rows, patches = rows + pairs[k, ROWS], patches + pairs[k, PATCHES]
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
        for at in range(places[k, 0], places[k, 0] + pair[ROWS]):
            row, source = rows[source], source + 1
            bodies[at, 0], bodies[at, 1] = ids_a[pair[INSTANCE_A]], ids_b[pair[INSTANCE_B]]
            batch[at], manifold[at] = pair[ROW], places[k, 1] + int64(row[PATCH])
            distance[at], feature[at] = row[DISTANCE], row[FEATURE]
            put(point_a[at], vector_in(row, POINT_A))
            put(point_b[at], vector_in(row, POINT_B))
            put(normal[at], vector_in(row, NORMAL))
