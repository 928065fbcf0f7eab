"""Sweep and prune: order boxes along one axis, and test each against those that start within it."""

import math
from functools import cached_property

import numpy as np

from carom.broad.boxes import AXIS_BITS, Boxes, all_tags, interval, one_set, prefetch_box
from carom.broad.collector import Collector
from carom.broad.columns import Columns, new_columns, put_set, scan
from carom.broad.finder import Finder
from carom.broad.survey import Survey, survey
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import kernel
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import weighted_spans

_TESTS_PER_SPAN = 1 << 22  # a millisecond or two
_MOST_SAMPLES = 1024
# Past this many moves per box, or this much worse an axis, the last order is no help.
_MOST_MOVES = 32
_STALE_AXIS = 1.5


class SweepFinder(Finder):
    """A finder that keeps its sorted order, and repairs that order after an update."""

    def __init__(self, boxes: Float64Array, last: tuple[int, IndexArray] | None = None) -> None:
        super().__init__(boxes)
        self._last = last

    def updated(self, boxes: Float64Array) -> "SweepFinder":
        last = vars(self).get("_order", self._last)
        return SweepFinder(boxes, last if boxes.shape == self.boxes.shape else None)

    @cached_property
    def _order(self) -> tuple[int, IndexArray]:
        boxes, tags = one_set(self.boxes), all_tags(0, len(self.boxes))
        best = survey_whole(boxes, tags, 0)
        if self._last is not None:
            axis, order = self._last[0], self._last[1].copy()
            still_good = (
                axis == best.axis or _tests_along(boxes, tags, axis) < _STALE_AXIS * best.tests
            )
            if still_good and _repair(
                _lower_bounds(boxes, order, axis), order, _MOST_MOVES * len(order)
            ):
                return axis, order
        return best.axis, sorted_along(boxes, tags, best.axis)

    def within(self, collector: Collector, workers: int | None) -> None:
        axis, order = self._order
        sweep_sorted(one_set(self.boxes), order, order[:0], axis, collector, workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        (axis, order), boxes = self._order, Boxes(queries, self.boxes)
        first = sorted_along(boxes, all_tags(0, len(queries)), axis)
        sweep_sorted(
            boxes, first, order + np.uint32(len(queries) << AXIS_BITS), axis, collector, workers
        )


def survey_whole(boxes: Boxes, tags: IndexArray, split: int) -> Survey:
    """Survey all the boxes. A sample of 2√n of them sees some four pairs per test of a box."""
    samples = min(2 * math.isqrt(len(tags)) + 32, _MOST_SAMPLES)
    return survey(boxes, tags, split, samples, new_columns(2 * samples, boxes.first.shape[1]))


def _tests_along(boxes: Boxes, tags: IndexArray, axis: int) -> float:
    """The estimate of `survey_whole` for a given axis."""
    upper = axis + boxes.first.shape[1] // 2
    sample = boxes.first[:: len(tags) // _MOST_SAMPLES + 1, [axis, axis, upper, upper]]
    found = survey_whole(one_set(np.ascontiguousarray(sample)), tags[: len(sample)], 0)
    return found.tests * (len(tags) / len(sample)) ** 2


def sorted_along(boxes: Boxes, tags: IndexArray, axis: int) -> IndexArray:
    return tags[np.argsort(_lower_bounds(boxes, tags, axis))]


def sweep_sorted(
    boxes: Boxes,
    first: IndexArray,
    second: IndexArray,
    axis: int,
    collector: Collector,
    workers: int | None,
) -> None:
    """Find the pairs in `first`, or between it and `second` if that has any. Both are sorted."""
    columns = side_by_side(boxes, first, second)
    lowers, uppers = columns.bounds[axis], columns.bounds[axis + len(columns.bounds) // 2]
    a, b = slice(0, len(first)), slice(len(first) + WIDTH, len(first) + WIDTH + len(second))
    if len(second):
        # Of two boxes that start together, the one of the first set finds the other.
        columns.run_starts[a] = b.start + lowers[b].searchsorted(lowers[a], "left")
        columns.run_stops[a] = b.start + lowers[b].searchsorted(uppers[a], "right")
        columns.run_starts[b] = lowers[a].searchsorted(lowers[b], "right")
        columns.run_stops[b] = lowers[a].searchsorted(uppers[b], "right")
    else:
        columns.run_stops[a] = lowers[a].searchsorted(uppers[a], "right")
    scan_all(columns, b.stop, collector, workers)


def side_by_side(boxes: Boxes, first: IndexArray, second: IndexArray) -> Columns:
    """Two sets in one `Columns`. The second starts eight places after the first."""
    columns = new_columns(len(first) + len(second), boxes.first.shape[1])
    put_set(columns, 0, boxes, first)
    put_set(columns, len(first) + WIDTH, boxes, second)
    return columns


def scan_all(columns: Columns, places: int, collector: Collector, workers: int | None) -> None:
    """Scan the first places, with the threads balanced by tests."""
    runs = columns.run_stops[:places] - columns.run_starts[:places]
    spans = weighted_spans(np.cumsum(runs + WIDTH, dtype=np.int64), _TESTS_PER_SPAN)
    collector.drain(
        lambda i, j, keys: scan(columns, i, j, keys, 0), spans, int(runs.max()), workers
    )


def _lower_bounds(boxes: Boxes, tags: IndexArray, axis: int) -> Float64Array:
    lowers = np.empty(len(tags))
    _gather_lower_bounds(boxes, tags, axis, lowers)
    return lowers


@kernel
def _gather_lower_bounds(boxes: Boxes, tags: IndexArray, axis: int, lowers: Float64Array) -> None:
    for k in range(len(tags)):
        prefetch_box(boxes, tags, k)
        lowers[k] = interval(boxes, tags[k], axis)[0]


@kernel
def _repair(lowers: Float64Array, tags: IndexArray, moves: int) -> bool:
    """Insertion sort, which is linear for an order that is nearly right. False if it gives up."""
    for k in range(1, len(tags)):
        lower, tag, place = lowers[k], tags[k], k
        while place and lowers[place - 1] > lower:
            lowers[place], tags[place] = lowers[place - 1], tags[place - 1]
            place -= 1
        lowers[place], tags[place] = lower, tag
        moves -= k - place
        if moves < 0:
            return False
    return True
