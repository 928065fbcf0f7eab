"""The 8-wide BVH over boxes. An update refits it, or rebuilds it if the refit quality is poor."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.broad.collector import BATCH, Collector
from carom.broad.columns import overlap_along
from carom.broad.finder import Finder
from carom.bvh.build import EMPTY, MAX_DEPTH, Hierarchy, bottom_up, build_hierarchy
from carom.bvh.refit_quality import Baseline, baseline_of, blank_measures, needs_rebuild
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, Int64Array, aligned_empty
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, gather, greatest, lane, least, load, store, where
from carom.runtime.threads import spans

_QUERIES_PER_SPAN = 1 << 13
_BUDGET = 1 << 20  # nodes visited in one call
_STACK_NODES = MAX_DEPTH * WIDTH


class _Fitted(NamedTuple):
    hierarchy: Hierarchy
    bounds: Float64Array  # (nodes, 2d, 8)
    baseline: Baseline  # of the summed sides of each node


class TreeFinder(Finder):
    def __init__(self, boxes: Float64Array, last: _Fitted | None = None) -> None:
        super().__init__(boxes)
        self._last = last
        self._fitted: _Fitted | None = None

    def updated(self, boxes: Float64Array) -> "TreeFinder":
        last = (self._fitted or self._last) if boxes.shape == self.boxes.shape else None
        return type(self)(boxes, last)

    def _tree(self, workers: int | None) -> _Fitted:
        if self._fitted is None:
            self._fitted, self._last = self._refitted(workers) or self._built(workers), None
        return self._fitted

    def _built(self, workers: int | None) -> _Fitted:
        solid = self.boxes
        if solid.shape[1] == 4:
            solid = np.zeros((len(solid), 6))
            solid[:, [0, 1, 3, 4]] = self.boxes
        hierarchy = build_hierarchy(solid, workers)
        bounds, sizes = _fit(hierarchy, self.boxes, workers)
        return _Fitted(hierarchy, bounds, baseline_of(hierarchy, sizes))

    def _refitted(self, workers: int | None) -> _Fitted | None:
        last = self._last
        if last is None:
            return None
        bounds, sizes = _fit(last.hierarchy, self.boxes, workers)
        return None if needs_rebuild(last.baseline, sizes) else last._replace(bounds=bounds)

    def within(self, collector: Collector, workers: int | None) -> None:
        children = self._tree(workers).hierarchy.children
        # In the tree's own order, each query finds the nodes of the last one still in the cache.
        self._search(self.boxes, ~children[children < EMPTY], 0, collector, workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        self._search(
            queries, np.arange(len(queries), dtype=np.int32), len(queries), collector, workers
        )

    def _search(
        self,
        queries: Float64Array,
        order: Int32Array,
        offset: int,
        collector: Collector,
        workers: int | None,
    ) -> None:
        hierarchy, bounds, _ = self._tree(workers)
        step = partial(_query, hierarchy.children, bounds, queries, order, offset)
        collector.drain(step, spans(len(order), _QUERIES_PER_SPAN), len(self.boxes) + 1, workers)


def _fit(
    hierarchy: Hierarchy, boxes: Float64Array, workers: int | None
) -> tuple[Float64Array, Float32Array]:
    bounds = aligned_empty((len(hierarchy.children), boxes.shape[1], WIDTH), np.float64)
    sizes = blank_measures(hierarchy)
    fit = partial(_fit_nodes, hierarchy.children, hierarchy.slots, boxes, bounds, sizes)
    bottom_up(hierarchy, fit, workers)
    return bounds, sizes


@kernel
def _fit_nodes(
    children: Int32Array,
    slots: Int32Array,
    boxes: Float64Array,
    bounds: Float64Array,
    sizes: Float32Array,
    start: int,
    stop: int,
) -> None:
    width = boxes.shape[1]
    for node in range(stop - 1, start - 1, -1):
        own, slot = load(children, node * WIDTH), slots[node]
        used, size = own != EMPTY, 0.0
        for column in range(width):
            at, is_lower = (node * width + column) * WIDTH, column < width >> 1
            if lane(own, 0) < EMPTY:
                values = gather(boxes, where(used, ~own, 0), width, column)
            else:
                values = load(bounds, at)
            store(bounds, at, where(used, values, np.nan))
            values = where(used, values, lane(values, 0))
            bound = least(values) if is_lower else greatest(values)
            bounds[slot >> 3, column, slot & 7] = bound
            size += -bound if is_lower else bound
        sizes[node] = size


@kernel
def _query(
    children: Int32Array,
    bounds: Float64Array,
    queries: Float64Array,
    order: Int32Array,
    offset: int,
    start: int,
    stop: int,
    keys: Int64Array,
) -> tuple[int, int]:
    """Write the pairs of a query and a box whose row, plus `offset`, is above the query's."""
    stack, count, budget = local_array(_STACK_NODES, np.int32), 0, _BUDGET
    upper = queries.shape[1] >> 1
    for k in range(start, stop):
        if count > BATCH or budget < 0:
            return k, count
        row = int64(order[k])
        box = queries[row]
        stack[0], top = children[0, 0], 1
        while top:
            top, budget = top - 1, budget - 1
            node = np.uint32(stack[top])
            meet = overlap_along(bounds[node], 0, 0, box[0], box[upper])
            meet &= overlap_along(bounds[node], 1, 0, box[1], box[upper + 1])
            found = bits(
                meet & overlap_along(bounds[node], upper - 1, 0, box[upper - 1], box[2 * upper - 1])
            )
            while found:
                child = int64(children[node, lowest_bit(found)])
                found &= found - 1
                if child > EMPTY:
                    stack[top], top = child, top + 1
                else:
                    keys[count] = pair_key(row, ~child + offset)
                    count += ~child + offset > row
    return stop, count
