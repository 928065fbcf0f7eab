"""Sweep many small cells in one call, each sorted by counting and held in the cache."""

from typing import NamedTuple

import numpy as np

from carom.broad.boxes import Boxes, bucket, interval, prefetch_box
from carom.broad.collector import BATCH, Collector
from carom.broad.columns import Columns, end_set, new_columns, put_in_columns, scan
from carom.broad.survey import Survey, survey
from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import BoolArray, IndexArray, Int64Array
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.primitives import int64
from carom.runtime.simd.lanes import WIDTH

LARGEST_CELL = 6000  # with its columns it fits a 512 KiB cache
# Dividing a cell costs as much as this many tests per box, plus this many for the calls.
_TESTS_PER_BOX = 96.0
_TESTS_PER_DIVISION = 1 << 16
# Nor does dividing pay once this share of the tests are hits.
_TESTS_PER_PAIR = 8
_MOST_TESTS = _TESTS_PER_BOX * LARGEST_CELL + _TESTS_PER_DIVISION
_SAMPLES = 48


class Cells(NamedTuple):
    """Cell k lists `tags[marks[2k] : marks[2k + 2]]`, the second side from `marks[2k + 1]` on."""

    tags: IndexArray
    marks: Int64Array
    two_sided: bool  # whether the pairs wanted are across the sides; if not, all is on the second


def sweep_cells(
    boxes: Boxes, cells: Cells, start: int, stop: int, collector: Collector
) -> list[int]:
    """Sweep a range of cells. Those that had better be divided are skipped, and returned."""
    size = min(LARGEST_CELL, int(cells.marks[2 * stop] - cells.marks[2 * start]))
    columns, ends = new_columns(size, boxes.first.shape[1]), np.empty(2 * size + 8, np.uint32)
    crowded = np.zeros(stop, np.bool_)
    collector.drain(
        lambda i, j, keys: _sweep(boxes, cells, i, j, columns, ends, crowded, keys),
        [(start, stop)],
        min(int(_MOST_TESTS), size * size),
        1,
    )
    return crowded.nonzero()[0].tolist()


@kernel
def _sweep(
    boxes: Boxes,
    cells: Cells,
    start: int,
    stop: int,
    columns: Columns,
    ends: IndexArray,
    crowded: BoolArray,
    keys: Int64Array,
) -> tuple[int, int]:
    count = 0
    for cell in range(start, stop):
        if count > BATCH:
            return cell, count
        first = cells.marks[2 * cell]
        middle = cells.marks[2 * cell + 1]
        last = cells.marks[2 * cell + 2]
        tags, split = cells.tags[first:last], middle - first
        if len(tags) < 2 or (cells.two_sided and not 0 < split < len(tags)):
            continue
        crowded[cell] = True
        if len(tags) > LARGEST_CELL:
            continue
        found = survey(boxes, tags, split, lesser(_SAMPLES, len(tags) // 4 + 1), columns)
        affordable = greater(
            _TESTS_PER_BOX * len(tags) + _TESTS_PER_DIVISION, _TESTS_PER_PAIR * found.pairs
        )
        affordable = lesser(affordable, _MOST_TESTS)
        if (
            found.tests > 2 * affordable
            or _sort_by_counting(boxes, tags, split, found, columns, ends) > affordable
        ):
            continue
        crowded[cell], place, places = False, 0, len(tags) + (WIDTH if split else 0)
        while place < places:
            place, count = scan(columns, place, places, keys, count)
    return stop, count


@helper
def _sort_by_counting(
    boxes: Boxes, tags: IndexArray, split: int, found: Survey, columns: Columns, ends: IndexArray
) -> int:
    """Store a cell in buckets along the sweep, and return how many tests its runs hold.

    A run goes to the end of the bucket in which its box ends, so a bucket needs no order within.
    """
    axis, start, buckets = found.axis, found.start, len(tags) // 2 + 1
    per_length = buckets / found.length if found.length > 1e-290 else 0.0
    # `ends` has a list for each side, and each list has a leading entry for where it starts.
    second = buckets + 1 if split else 0
    for k in range(second + buckets + 2):
        ends[k] = 0
    if split:
        ends[second + 1] = WIDTH
    for k in range(len(tags)):
        prefetch_box(boxes, tags, k)
        lower, _ = interval(boxes, tags[k], axis)
        entry = bucket(lower, start, per_length, buckets) + (second if k >= split else 0) + 1
        columns.run_stops[k] = entry
        ends[entry + 1] += 1
    for k in range(1, second + buckets + 1):
        ends[k] += ends[k - 1]
    for k in range(len(tags)):
        entry = columns.run_stops[k]
        columns.tags[ends[entry]] = tags[k]
        ends[entry] += 1

    ends[second], tests = split + WIDTH, 0
    for k in range(len(tags)):
        place = k + WIDTH if 0 < split <= k else k
        tag = columns.tags[place]
        put_in_columns(columns, place, boxes, tag)
        lower, upper = interval(boxes, tag, axis)
        other_side, run_start = second if k < split else 0, place + 1
        if split:
            # Of two boxes that start in one bucket, the one of the first side finds the other.
            run_start = int64(
                ends[other_side + bucket(lower, start, per_length, buckets) + (k >= split)]
            )
        run_stop = ends[other_side + bucket(upper, start, per_length, buckets) + 1]
        columns.run_starts[place], columns.run_stops[place] = run_start, run_stop
        tests += run_stop - run_start
    if split:
        end_set(columns, split)
    end_set(columns, len(tags) + (WIDTH if split else 0))
    return tests
