"""Find the pairs of bodies that are near each other, and their contacts as they come."""

import numpy as np

from carom.backends.cpu.manifolds.blocks import Block, contact_blocks
from carom.backends.cpu.manifolds.joining import joined
from carom.backends.cpu.overlap.broad_phase import (
    is_crowd,
    near_body_pairs,
    row_chunks,
    search_boxes,
)
from carom.results.manifolds import Manifolds
from carom.runtime.arrays import Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import ROW, row_body_pairs, rows_of
from carom.shapes.store.indexed import with_tree

_BODIES_WORTH_THREADS = 1 << 13  # in the broad phase; with fewer, they share out its body pairs
_BODIES_PER_CHUNK = 1 << 10  # of a batch, so that there are chunks for several threads


def manifolds(
    a: Table, b: Table | None, rows: int, within: float, counter: PairCounter, workers: int | None
) -> Manifolds:
    if b is not None and rows > 1:
        a, b = with_tree(a, rows), with_tree(b, rows)
    other = a if b is None else b
    blocks: list[Block] = []

    def measure(
        first: Table, second: Table, body_pairs: Int64Array, start: int, threads: int | None
    ) -> None:
        blocks.extend(contact_blocks(first, second, body_pairs, start, within, counter, threads))

    def by_trees(span: tuple[int, int]) -> None:
        first, second = rows_of(a, slice(*span)), rows_of(other, slice(*span))
        unsettled = np.zeros(span[1] - span[0], np.bool_)
        for body_pairs in near_body_pairs(first, None if b is None else second, unsettled, within):
            measure(first, second, body_pairs, span[0], inner)

    def by_broad_phase(span: tuple[int, int]) -> None:
        row = span[0]
        first, second = rows_of(a, slice(row, row + 1)), rows_of(other, slice(row, row + 1))
        is_huge = len(first.bodies.poses) > _BODIES_WORTH_THREADS

        def confirm(body_pairs: Int64Array) -> None:
            body_pairs[:, ROW] = 0
            measure(first, second, body_pairs, row, 1 if is_huge else inner)

        second_side = None if b is None else second
        search_boxes(first, second_side, within, confirm, PairCounter(0), inner if is_huge else 1)

    if a.ids is None and other.ids is None:
        measure(a, other, row_body_pairs(a, other, rows), 0, workers)
    else:
        chunks = spans(rows, 1) if is_crowd(a, b) else row_chunks(a, other, rows, _BODIES_PER_CHUNK)
        inner = workers if len(chunks) == 1 else 1
        parallel_map(by_broad_phase if is_crowd(a, b) else by_trees, chunks, workers)
    return joined(blocks, a, other, workers)
