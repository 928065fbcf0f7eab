"""Find pairs with the adaptive grid, testing its leaves in SIMD lanes."""

from functools import partial

import numpy as np

from carom.broad.boxes import AXIS_BITS, Boxes, one_set
from carom.broad.collector import BATCH, Collector
from carom.broad.columns import Columns, new_columns, put_set, scan
from carom.broad.finder import Finder
from carom.broad.grid import MAX_LEVELS, SUBCELLS, UNSPLIT, AdaptiveGrid, build_grid, subcells
from carom.broad.listed import match_listed
from carom.broad.sweep import scan_all, side_by_side
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import parallel_map, spans, weighted_spans

_LARGEST_LEAF = 1024  # a larger one, which no split helped, is scanned by all threads
_BOXES_PER_SPAN = 1 << 14
_BUDGET = 1 << 23  # tests in one call
_STACK_NUMBERS = 2 * SUBCELLS * MAX_LEVELS


class GridFinder(Finder):
    _grid: AdaptiveGrid | None = None

    def _built(self, workers: int | None) -> AdaptiveGrid:
        if self._grid is None:
            self._grid = build_grid(one_set(self.boxes), workers)
        return self._grid

    def within(self, collector: Collector, workers: int | None) -> None:
        boxes, grid = one_set(self.boxes), self._built(workers)

        def scan_span(span: tuple[int, int]) -> None:
            columns = new_columns(_LARGEST_LEAF, self.boxes.shape[1])
            step = partial(_scan_leaves, boxes, grid, columns)
            collector.drain(step, [span], _LARGEST_LEAF * _LARGEST_LEAF, 1)

        parallel_map(scan_span, weighted_spans(grid.marks[1:], _BOXES_PER_SPAN), workers)
        for leaf in np.flatnonzero(np.diff(grid.marks) > _LARGEST_LEAF):
            tags = grid.tags[grid.marks[leaf] : grid.marks[leaf + 1]]
            scan_all(side_by_side(boxes, tags, tags[:0]), len(tags), collector, workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        step = partial(_query, Boxes(queries, self.boxes), self._built(workers))
        collector.drain(step, spans(len(queries), _BOXES_PER_SPAN), len(self.boxes) + 1, workers)


@kernel
def _scan_leaves(
    boxes: Boxes, grid: AdaptiveGrid, columns: Columns, start: int, stop: int, keys: Int64Array
) -> tuple[int, int]:
    count = 0
    for cell in range(start, stop):
        if count > BATCH:
            return cell, count
        tags = grid.tags[grid.marks[cell] : grid.marks[cell + 1]]
        if 1 < len(tags) <= _LARGEST_LEAF:
            put_set(columns, 0, boxes, tags)
            _, count = scan(columns, 0, len(tags), keys, count)
    return stop, count


@kernel
def _query(
    boxes: Boxes, grid: AdaptiveGrid, start: int, stop: int, keys: Int64Array
) -> tuple[int, int]:
    """Search the grid for a range of queries. The stack holds (cell, the query's tag there)."""
    stack, count, budget = local_array(_STACK_NUMBERS, np.uint32), 0, _BUDGET
    for query in range(start, stop):
        if count > BATCH or budget < 0:
            return query, count
        stack[0], stack[1], top = 0, query << AXIS_BITS, 2
        while top:
            top -= 2
            cell, tag = stack[top], stack[top + 1]
            split = grid.splits[cell]
            if split == UNSPLIT:
                count = match_listed(
                    boxes, tag, grid.tags, grid.marks[cell], grid.marks[cell + 1], keys, count
                )
                budget -= WIDTH + grid.marks[cell + 1] - grid.marks[cell]
            else:
                first, top = top, subcells(grid.frames[split], boxes, tag, stack, top)
                for at in range(first, top, 2):
                    stack[at] += split * SUBCELLS + 1
    return stop, count
