"""Which bodies of scenes collide, in one configuration or in a batch."""

from collections.abc import Callable, Iterator

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.broad.auto import AutoFinder
from carom.broad.brute import BruteFinder
from carom.broad.collector import Collector
from carom.geometry.transforms import ALLOWANCE
from carom.geometry.vectors import put
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import TooManyPairs
from carom.runtime.pairs import PairCounter, key_rows, pairs_from_keys
from carom.runtime.primitives import local_array
from carom.runtime.threads import checkpoint, parallel_map, spans
from carom.search.bodies.walk import WALK_ENTRIES, begin_walk, next_near
from carom.search.driver import SearchKernel, list_meeting
from carom.search.frontier import Entries
from carom.shapes.bodies import Filters, Table
from carom.shapes.body_bounds import balls_apart, body_balls, body_boxes, may_meet
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, first_instance, rows_of
from carom.shapes.store.indexed import (
    ROOM_NUMBERS,
    fit_to_row,
    handle_of,
    has_tree,
    is_large,
    opened,
    with_tree,
)

_FEW_BOXES = 256  # among so many, testing every pair in lanes beats a broad phase
_BODIES_PER_CHUNK = 1 << 13  # that are posed anew in a chunk's rows
_PAIRS_PER_BATCH, _PAIRS_PER_CALL = 1 << 12, 1 << 18  # that are listed, and that are looked at
_NEXT_ROW, _DEPTH = range(2)  # a cursor


def colliding_bodies(
    criterion: Criterion, a: Table, b: Table | None, max_pairs: int, workers: int | None
) -> Int64Array:
    """The sorted (k, 2) rows that collide, within a table of one configuration or between two.

    Candidates are tested in batches as the broad phase finds them, so memory follows the result.
    """
    margin = 0.0 if criterion.margins is None else float(criterion.margins.max(initial=0))
    other, count = a if b is None else b, len(a.bodies.poses)

    def decide(body_pairs: Int64Array) -> BoolArray:
        hits = np.zeros(len(body_pairs), np.bool_)
        mark_colliding(criterion, a, other, body_pairs, hits, workers)
        return hits

    # The threads are for the faces, which cost far more than the boxes.
    keys = search_boxes(a, b, margin, decide, PairCounter(max_pairs), 1)
    return pairs_from_keys(keys, count, 0 if b is None else count, True, workers)


def search_boxes(
    a: Table,
    b: Table | None,
    margin: float,
    decide: Callable[[Int64Array], BoolArray | None],
    counter: PairCounter,
    workers: int | None,
) -> list[Int64Array]:
    """Hand `decide` the body pairs of one configuration that may be within a margin, in batches.

    Returns chunks of the keys of those that it marks.
    """
    boxes, balls = parallel_map(lambda of: of(a.bodies, margin), (body_boxes, body_balls), workers)
    other, offset = (a, 0) if b is None else (b, len(boxes))
    sides = balls, a.filters, balls if b is None else body_balls(b.bodies, margin), other.filters

    def confirm(keys: Int64Array) -> int:
        body_pairs = np.empty((len(keys), 3), np.int64)
        hits = decide(body_pairs[: _keys_to_body_pairs(*sides, offset, keys, body_pairs)])
        kept = keys[:0] if hits is None else keys[: len(hits)][hits]
        keys[: len(kept)] = kept
        return len(kept)

    collector = Collector(confirm, counter)
    if b is None and len(boxes) > 1:
        (BruteFinder if len(boxes) <= _FEW_BOXES else AutoFinder)(boxes).within(collector, workers)
    elif b is not None and len(boxes) and len(b.bodies.shapes):
        AutoFinder(body_boxes(b.bodies, margin)).against(boxes, collector, workers)
    return collector.chunks


def is_crowd(a: Table, b: Table | None) -> bool:
    """Where every body of a large table must be looked at, a broad phase beats building a tree."""
    return is_large(a) and (b is None or (is_large(b) and not (has_tree(a) or has_tree(b))))


def row_chunks(
    a: Table, b: Table, rows: int, most: int = _BODIES_PER_CHUNK
) -> list[tuple[int, int]]:
    """Spans of the rows of a batch, in each of which at most about so many bodies are posed."""
    posed = sum(len(x.bodies.shapes) for x in (a, b) if x.batch is not None)
    return spans(rows, max(1, most // max(1, posed)))


def colliding_rows(
    criterion: Criterion, a: Table, b: Table | None, rows: int, workers: int | None
) -> BoolArray:
    """For each row of a batch, whether any two bodies collide: within `a`, or between both."""
    if b is not None and rows > 1:
        a, b = with_tree(a, rows), with_tree(b, rows)
    other, hits = a if b is None else b, np.zeros(rows, np.bool_)
    margin = 0.0 if criterion.margins is None else float(criterion.margins.max(initial=0))
    chunks = row_chunks(a, other, rows)
    inner = workers if len(chunks) == 1 else 1

    def for_rows(start: int, stop: int) -> tuple[Criterion, Table, Table]:
        margins = criterion.margins
        margins = margins[start:stop] if margins is not None and len(margins) > 1 else margins
        return (
            criterion._replace(margins=margins),
            rows_of(a, slice(start, stop)),
            rows_of(other, slice(start, stop)),
        )

    def by_trees(span: tuple[int, int]) -> None:
        (own, first, second), part = for_rows(*span), hits[slice(*span)]
        for body_pairs in near_body_pairs(first, None if b is None else second, part, margin):
            mark_colliding(own, first, second, body_pairs, part, inner)

    def by_broad_phase(span: tuple[int, int]) -> None:
        for row in range(*span):
            own, first, second = for_rows(row, row + 1)
            try:
                colliding_bodies(own, first, None if b is None else second, 0, inner)
            except TooManyPairs:
                hits[row] = True

    parallel_map(by_broad_phase if is_crowd(a, b) else by_trees, chunks, workers)
    return hits


def near_body_pairs(
    a: Table, b: Table | None, hits: BoolArray, margin: float
) -> Iterator[Int64Array]:
    """The body pairs whose boxes are within a margin, in batches that the next one overwrites.

    `hits` has an entry for each row of the batch, and a row is passed over once that is set.
    """
    other = a if b is None else b
    first = handle_of(a, None if has_tree(other) else other, 1)
    second = first if b is None else handle_of(b, None if has_tree(a) else a, 1)
    most = len(hits) * len(a.bodies.shapes) * len(other.bodies.shapes)
    body_pairs, cursor = np.empty((min(most, _PAIRS_PER_BATCH), 3), np.int64), np.zeros(2, np.int64)
    stack = np.empty(WALK_ENTRIES), np.empty(WALK_ENTRIES, np.int64)
    while most and cursor[_NEXT_ROW] < len(hits):
        checkpoint()
        sides = *first[:3], *second[:3]
        if count := _list_body_pairs(*sides, b is None, margin, hits, cursor, *stack, body_pairs):
            yield body_pairs[:count]


def count_face_pairs(
    search: SearchKernel, table: Table, pairs: Int64Array, workers: int | None
) -> Int64Array:
    """For (k, 2) rows of the table, how many pairs of their faces meet."""
    body_pairs = np.column_stack([np.arange(len(pairs)), pairs])
    found, _ = list_meeting(
        search, table.bodies, table.bodies, body_pairs, DEFAULT_MAX_PAIRS, workers
    )
    return np.bincount(found[:, ROW], minlength=len(pairs))


@kernel
def _keys_to_body_pairs(
    balls_a: Float64Array,
    filters_a: Filters,
    balls_b: Float64Array,
    filters_b: Filters,
    offset: int,
    keys: Int64Array,
    body_pairs: Int64Array,
) -> int:
    """Keep the keys of bodies that may meet, and make each a body pair with a row of its own."""
    count = 0
    for key in keys:
        i, j = key_rows(key)
        j -= offset
        if may_meet(filters_a, i, filters_b, j, offset == 0):
            body_pairs[count, ROW], body_pairs[count, INSTANCE_A], body_pairs[count, INSTANCE_B] = (
                count,
                i,
                j,
            )
            keys[count] = key
            count += not balls_apart(balls_a[i], balls_b[j])
    return count


@kernel
def _list_body_pairs(
    records_a: int,
    poses_a: Float64Array,
    header_a: Int64Array,
    records_b: int,
    poses_b: Float64Array,
    header_b: Int64Array,
    within: bool,
    margin: float,
    hits: BoolArray,
    cursor: Int64Array,
    keys: Float64Array,
    slots: Int64Array,
    body_pairs: Int64Array,
) -> int:
    """Go on from the cursor until `body_pairs` is full or for a while, and count the pairs."""
    a = opened(records_a, poses_a, header_a, local_array(ROOM_NUMBERS, np.float64))
    b = a if within else opened(records_b, poses_b, header_b, local_array(ROOM_NUMBERS, np.float64))
    stack, start, depth = Entries(keys, slots), cursor[_NEXT_ROW], cursor[_DEPTH]
    count, budget = 0, _PAIRS_PER_CALL
    for row in range(start, len(hits)):
        fit_to_row(a, row, row == start)
        if not within:
            fit_to_row(b, row, row == start)
        first_a, first_b = first_instance(a.bodies, row), first_instance(b.bodies, row)
        depth = 0 if hits[row] else depth if depth else begin_walk(stack, 0)
        while depth:
            if count == len(body_pairs) or not budget:
                cursor[_NEXT_ROW], cursor[_DEPTH] = row, depth
                return count
            i, j, _, depth = next_near(a.tree, b.tree, within, margin * ALLOWANCE, stack, depth)
            i, j, budget = (j, i, budget - 1) if within and j < i else (i, j, budget - 1)
            if i >= 0 and may_meet(a.filters, i, b.filters, j, within):
                put(body_pairs[count], (row, first_a + i, first_b + j))
                count += 1
    cursor[_NEXT_ROW] = len(hits)
    return count
