"""The default method: cut space into slabs until each cell is small and thin enough to sweep.

Every cut follows the boxes that are in its own cell, so clusters, outliers, planes and lines all
end in cells of a few thousand boxes, each of which meets a few dozen others along the sweep.
"""

import numpy as np

from carom.broad.boxes import Boxes, dimensions, interval, prefetch_box
from carom.broad.cells import Cells, sweep_cells
from carom.broad.collector import Collector
from carom.broad.cuts import NO_CUTS, choose_cuts
from carom.broad.deal import deal_into_cells
from carom.broad.survey import Survey
from carom.broad.sweep import sorted_along, survey_whole, sweep_sorted
from carom.runtime.arrays import Array, IndexArray
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.threads import checkpoint, parallel_map, weighted_spans

_BOXES_PER_SPAN = 1 << 15  # a few milliseconds of sweeping
_EVEN_GAIN = 4  # fewer slabs than this cannot balance threads, so each uses all in turn
_LEAST_GAIN = 1.1  # measured after the cut, whatever the sample promised; this ends the recursion
_WASTEFUL = 32  # tests for each box and pair, past which boxes are sorted by their shape
_ROD_ASPECT = 2
_OTHER, _ALONG_Y, _ALONG_Z = range(3)


class SlabSearch:
    def __init__(self, boxes: Boxes, collector: Collector, *, by_shape: bool = True) -> None:
        self._boxes, self._collector, self._by_shape = boxes, collector, by_shape

    def within(self, tags: IndexArray, workers: int | None) -> None:
        self._sweep(Cells(tags, np.array([0, 0, len(tags)]), False), (0, 1), workers)

    def across(self, first: IndexArray, second: IndexArray, workers: int | None) -> None:
        tags = np.concatenate([first, second])
        self._sweep(Cells(tags, np.array([0, len(first), len(tags)]), True), (0, 1), workers)

    def in_cells(self, cells: Cells, workers: int | None) -> None:
        parts = weighted_spans(cells.marks[2::2], _BOXES_PER_SPAN)
        if len(parts) < _EVEN_GAIN:
            self._sweep(cells, (0, len(cells.marks) // 2), workers)
        else:
            parallel_map(lambda span: self._sweep(cells, span, 1), parts, workers)

    def _sweep(self, cells: Cells, span: tuple[int, int], workers: int | None) -> None:
        for cell in sweep_cells(self._boxes, cells, *span, self._collector):
            start, middle, stop = cells.marks[2 * cell : 2 * cell + 3].tolist()
            self._divide(cells.tags[start:stop], middle - start, workers)

    def _divide(self, tags: IndexArray, split: int, workers: int | None) -> None:
        checkpoint()
        boxes, found = self._boxes, survey_whole(self._boxes, tags, split)
        if self._by_shape and found.after_cuts > _WASTEFUL * (len(tags) + found.pairs):
            self._divide_by_shape(tags, split, workers)
            return
        cuts = choose_cuts(boxes, tags, found)
        cells = None if cuts[0] is NO_CUTS else deal_into_cells(boxes, tags, split, cuts, workers)
        gain = 0.0 if cells is None else len(tags) ** 2 / (np.diff(cells.marks[::2]) ** 2).sum()
        if cells is not None and gain > _LEAST_GAIN:
            parts = weighted_spans(cells.marks[2::2], _BOXES_PER_SPAN)
            if gain < _EVEN_GAIN and len(parts) > _EVEN_GAIN:
                self._sweep(cells, (0, len(cells.marks) // 2), workers)
            else:
                parallel_map(lambda span: self._sweep(cells, span, 1), parts, workers)
        else:
            self._search_whole(tags, split, found, workers)

    def _search_whole(
        self, tags: IndexArray, split: int, found: Survey, workers: int | None
    ) -> None:
        """Search a cell that no cut makes smaller."""
        sides = (tags[:split], tags[split:]) if split else (tags, tags[:0])
        first, second = (sorted_along(self._boxes, side, found.axis) for side in sides)
        sweep_sorted(self._boxes, first, second, found.axis, self._collector, workers)

    def _divide_by_shape(self, tags: IndexArray, split: int, workers: int | None) -> None:
        """Search the boxes in three kinds: rods along y, rods along z, and the rest.

        No plane divides rods that run every way, but any two kinds are thin along some axis.
        """
        kinds = np.empty(len(tags), np.uint8)
        _classify(self._boxes, tags, kinds)
        search = type(self)(self._boxes, self._collector, by_shape=False)
        sides = [slice(0, split), slice(split, None)] if split else [slice(None)]
        groups = [[tags[side].compress(kinds[side] == kind) for kind in range(3)] for side in sides]
        flat = [np.concatenate([group[_OTHER], group[_ALONG_Y]]) for group in groups]
        for together in (flat, [group[_ALONG_Z] for group in groups]):
            if split:
                search.across(together[0], together[1], workers)
            else:
                search.within(together[0], workers)
        for group, facing in zip(groups, reversed(groups), strict=True):
            for kind in (_OTHER, _ALONG_Y):
                search.across(group[_ALONG_Z], facing[kind], workers)


@kernel
def _classify(boxes: Boxes, tags: IndexArray, kinds: Array) -> None:
    for k in range(len(tags)):
        prefetch_box(boxes, tags, k)
        x, y = _width(boxes, tags[k], 0), _width(boxes, tags[k], 1)
        z = _width(boxes, tags[k], 2) if dimensions(boxes) == 3 else 0.0
        along_y, along_z = y > _ROD_ASPECT * (x + z), z > _ROD_ASPECT * (x + y)
        kinds[k] = _ALONG_Y * along_y + _ALONG_Z * along_z


@inline
def _width(boxes: Boxes, tag: int, axis: int) -> float:
    lower, upper = interval(boxes, tag, axis)
    return upper - lower
