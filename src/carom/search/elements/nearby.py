"""The edges of thick curves that are too near along them to count as a pair.

Capsules that are shorter than their radius overlap many of their neighbours. A tube of radius r can
bend no tighter than r, so it takes a length of πr to turn back onto itself. Edges that a path of
at most that length joins are therefore neighbours, like those that share a vertex.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from carom.geometry.closest import between, closest_between_segments
from carom.geometry.element_pairs import PAIR_NUMBERS
from carom.geometry.vectors import ZERO, lesser, max_norm, norm, point_at, subtract, sum_norm
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64

_NO_LINK = -1
_SUM_ERROR = 2.0**-24  # of a running sum of up to 2^28 lengths
_STEPS_PER_CHECKPOINT = 1 << 16
# A vertex in the search at hand. `search` is the number of the last one that reached it.
_VISIT = np.dtype([("search", np.int64), ("length", np.float64), ("next", np.int64)])
_LAST, _NOT_QUEUED = -1, -2


class _Graph(NamedTuple):
    """The edges that are short enough for a path. Link 2k + j leaves corner j of face k."""

    faces: IndexArray
    welded: IndexArray
    lengths: Float64Array  # of each such edge
    first: Int32Array  # a link of each welded vertex
    links: Int32Array  # the next link of the same vertex
    reach: float
    along: Float64Array  # of each welded vertex: how far it is along edges that follow each other


class Nearby:
    def __init__(
        self,
        faces: IndexArray,
        welded: IndexArray,
        start: Float64Array,
        end: Float64Array,
        radius: float,
    ) -> None:
        first, links = np.full(len(welded), _NO_LINK, np.int32), np.empty(2 * len(faces), np.int32)
        lengths, along = np.empty(len(faces)), np.full(len(welded), np.nan)
        self._graph = _Graph(faces, welded, lengths, first, links, math.pi * radius, along)
        self._has_paths = _link(self._graph, start, end)
        self._own = threading.local()

    def drop(self, pairs: Int32Array) -> int:
        """Move the pairs of edges that are no neighbours to the front, and count them."""
        if not self._has_paths:
            return len(pairs)
        own = vars(self._own)
        if not own:
            own.update(visits=np.zeros(len(self._graph.welded), _VISIT), searches=0)
        own["searches"] += len(pairs)
        return _drop(self._graph, own["visits"], own["searches"] - len(pairs), pairs)


@kernel
def _link(graph: _Graph, start: Float64Array, end: Float64Array) -> bool:
    """Measure each edge at its shortest in the step, so that no straight strand meets itself."""
    last, along = int64(-1), 0.0
    for face in range(len(graph.faces)):
        tail, head = graph.faces[face, 0], graph.faces[face, 1]
        before = subtract(point_at(start, head), point_at(start, tail))
        after = subtract(point_at(end, head), point_at(end, tail))
        if max_norm(before) - sum_norm(subtract(after, before)) > graph.reach:
            continue
        time, _ = closest_between_segments(before, after, ZERO, ZERO)
        graph.lengths[face] = lesser(norm(between(before, after, time)), norm(before))
        if graph.lengths[face] <= graph.reach:
            # A break in the run counts as further than any path goes.
            along += 0.0 if graph.welded[tail] == last else 2.0 * graph.reach
            graph.along[graph.welded[tail]] = along
            last, along = int64(graph.welded[head]), along + graph.lengths[face]
            graph.along[last] = along
            for corner in range(2):
                link, vertex = 2 * face + corner, graph.welded[graph.faces[face, corner]]
                graph.links[link], graph.first[vertex] = graph.first[vertex], link
    return last >= 0


@inline
def _reach(visits: Array, search: int, vertex: int, length: float, last: int) -> int:
    """Note a path to a vertex, and queue the vertex if none was as short. Returns the last one."""
    visit = visits[vertex]
    is_new = visit.search != search
    if not is_new and visit.length <= length:
        return last
    visit.search, visit.length = search, length
    if not is_new and visit.next != _NOT_QUEUED:
        return last
    visits[last].next, visit.next = vertex, _LAST
    return vertex


@inline
def _spread(graph: _Graph, visits: Array, search: int, tail: int, head: int) -> int:
    """Mark all that is in reach of two vertices, by Moore's queue (1959). Returns the steps."""
    last = _reach(visits, search, head, 0.0, _reach(visits, search, tail, 0.0, tail))
    vertex, steps = tail, 0
    while vertex != _LAST:
        visit, link = visits[vertex], int64(graph.first[vertex])
        while link != _NO_LINK:
            length, steps = visit.length + graph.lengths[link >> 1], steps + 1
            if length <= graph.reach:
                other = int64(graph.welded[graph.faces[link >> 1, ~link & 1]])
                last = _reach(visits, search, other, length, last)
            link = int64(graph.links[link])
        vertex, visit.next = visit.next, _NOT_QUEUED
    return steps


@inline
def _are_in_one_run(graph: _Graph, pair: Int32Array) -> bool:
    """Whether the edges are plainly neighbours, which in a thick rope spares most searches."""
    one, other = graph.along[graph.welded[pair[1]]], graph.along[graph.welded[pair[2]]]
    return abs(other - one) + _SUM_ERROR * (one + other) < graph.reach


@kernel
def _drop(graph: _Graph, visits: Array, search: int, pairs: Int32Array) -> int:
    """`search` is at least the number of any search that `visits` has seen."""
    count, steps, welded, tail, head = 0, 0, graph.welded, int64(-1), int64(-1)
    for row in range(len(pairs)):
        pair = pairs[row]
        if _are_in_one_run(graph, pair):
            continue
        if welded[pair[0]] != tail or welded[pair[1]] != head:
            search, tail, head = search + 1, int64(welded[pair[0]]), int64(welded[pair[1]])
            steps += _spread(graph, visits, search, tail, head)
        if steps > _STEPS_PER_CHECKPOINT:
            allow_interrupt()
            steps = 0
        if visits[welded[pair[2]]].search != search and visits[welded[pair[3]]].search != search:
            for k in range(PAIR_NUMBERS):
                pairs[count, k] = pair[k]
            count += 1
    return count
