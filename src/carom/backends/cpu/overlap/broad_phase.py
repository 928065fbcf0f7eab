"""Which bodies of scenes collide, in one configuration or in a batch."""

import functools
from collections.abc import Callable

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.broad.auto import AutoFinder
from carom.broad.brute import BruteFinder
from carom.broad.collector import Collector
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import TooManyPairs
from carom.runtime.pairs import PairCounter, key_rows, pairs_from_keys
from carom.runtime.threads import parallel_map, spans
from carom.search.driver import SearchKernel, list_meeting
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.body_bounds import balls_apart, body_balls, body_boxes, box_gap, may_meet
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, first_instance, rows_of

# With no more bodies than this on one side, testing every pair of boxes beats a broad phase.
_FEW_BODIES = 64
_FEW_BOXES = 256  # and within one configuration, where the boxes are tested in lanes
_BOX_TESTS_PER_CHUNK = 1 << 18


def colliding_bodies(
    criterion: Criterion, a: Table, b: Table | None, max_pairs: int, workers: int | None
) -> Int64Array:
    """The sorted (k, 2) rows that collide, within a table of one configuration or between two.

    Candidates are tested in batches as the broad phase finds them, so memory follows the result.
    """
    margin = 0.0 if criterion.margins is None else float(criterion.margins.max(initial=0))
    boxes, other = body_boxes(a.bodies, margin), a if b is None else b
    offset = 0 if b is None else len(boxes)
    balls = body_balls(a.bodies, margin)
    sides = balls, a.filters, balls if b is None else body_balls(b.bodies, margin), other.filters

    def confirm(keys: Int64Array) -> int:
        body_pairs = np.empty((len(keys), 3), np.int64)
        body_pairs = body_pairs[: _keys_to_body_pairs(*sides, offset, keys, body_pairs)]
        hits = np.zeros(len(body_pairs), np.bool_)
        mark_colliding(criterion, a, other, body_pairs, hits, workers)
        kept = keys[: len(body_pairs)][hits]
        keys[: len(kept)] = kept
        return len(kept)

    # The threads are for the faces, which cost far more than the boxes.
    collector = Collector(confirm, PairCounter(max_pairs))
    if b is None and len(boxes) > 1:
        (BruteFinder if len(boxes) <= _FEW_BOXES else AutoFinder)(boxes).within(collector, 1)
    elif b is not None and len(boxes) and len(b.bodies.shapes):
        AutoFinder(body_boxes(b.bodies, margin)).against(boxes, collector, 1)
    return pairs_from_keys(collector.chunks, len(boxes), offset, True, workers)


def colliding_rows(
    criterion: Criterion, a: Table, b: Table | None, rows: int, workers: int | None
) -> BoolArray:
    """For each row of a batch, whether any two bodies collide: within `a`, or between both."""
    other, hits = a if b is None else b, np.zeros(rows, np.bool_)
    counts = len(a.bodies.shapes), len(other.bodies.shapes)
    chunks = spans(rows, max(1, _BOX_TESTS_PER_CHUNK // max(1, counts[0] * counts[1])))
    inner = workers if len(chunks) == 1 else 1
    margin = 0.0 if criterion.margins is None else float(criterion.margins.max(initial=0))
    boxes_a, boxes_b = _box_source(a, margin), _box_source(other, margin)

    def for_rows(start: int, stop: int) -> tuple[Criterion, Table, Table]:
        margins = criterion.margins
        margins = margins[start:stop] if margins is not None and len(margins) > 1 else margins
        return (
            criterion._replace(margins=margins),
            rows_of(a, slice(start, stop)),
            rows_of(other, slice(start, stop)),
        )

    def by_every_pair(span: tuple[int, int]) -> None:
        (own, first, second), part = for_rows(*span), hits[slice(*span)]
        boxes = boxes_a(first)
        sides = (
            (first.bodies, a.filters, boxes),
            (second.bodies, other.filters, boxes if b is None else boxes_b(second)),
        )
        body_pairs = np.empty((len(part) * counts[0] * counts[1], 3), np.int64)
        count = _list_body_pairs(*sides[0], *sides[1], b is None, len(part), body_pairs)
        mark_colliding(own, first, second, body_pairs[:count], part, inner)

    def by_broad_phase(span: tuple[int, int]) -> None:
        for row in range(*span):
            own, first, second = for_rows(row, row + 1)
            try:
                colliding_bodies(own, first, None if b is None else second, 0, inner)
            except TooManyPairs:
                hits[row] = True

    parallel_map(by_every_pair if min(counts) <= _FEW_BODIES else by_broad_phase, chunks, workers)
    return hits


def _box_source(table: Table, margin: float) -> Callable[[Table], Float64Array]:
    """The boxes for some rows of a table. Those of one that is no batch are made once."""
    if table.batch is not None:
        return lambda part: body_boxes(part.bodies, margin)
    once = functools.cache(lambda: body_boxes(table.bodies, margin))
    return lambda part: once()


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
    """Keep the keys of bodies that may meet, and make each a task with a row of its own."""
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
    a: Bodies,
    filters_a: Filters,
    boxes_a: Float64Array,
    b: Bodies,
    filters_b: Filters,
    boxes_b: Float64Array,
    within: bool,
    rows: int,
    body_pairs: Int64Array,
) -> int:
    count = 0
    for row in range(rows):
        first_a, first_b = first_instance(a, row), first_instance(b, row)
        for i in range(len(a.shapes)):
            for j in range(i + 1 if within else 0, len(b.shapes)):
                near = box_gap(boxes_a, first_a + i, boxes_b, first_b + j) <= 0.0
                if near and may_meet(filters_a, i, filters_b, j, within):
                    body_pairs[count, ROW] = row
                    body_pairs[count, INSTANCE_A], body_pairs[count, INSTANCE_B] = (
                        first_a + i,
                        first_b + j,
                    )
                    count += 1
    return count
