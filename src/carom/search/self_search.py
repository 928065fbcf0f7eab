"""What every search of a mesh against itself shares: the exact test, the groups and the counts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.broad.brute import BruteFinder
from carom.broad.collector import Collector
from carom.geometry.neighbours import faces_cross
from carom.geometry.vectors import triangle_at
from carom.results.stats import Stats
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import PairCounter, key_rows
from carom.search.driver import Tally
from carom.shapes.face_boxes import face_boxes
from carom.shapes.snapshot import Snapshot


class Surface(NamedTuple):
    vertices: Float64Array
    faces: IndexArray
    groups: Array  # of each face, or -1; empty if no face has one
    first: bool  # whether one pair is enough


class _Enough(Exception):
    """Ends a search that has the one pair that it wanted, which is its argument."""


class SelfSearch(Tally):
    """One frame's search. A method proposes candidates to it, and it keeps those that cross."""

    def __init__(
        self, snapshot: Snapshot, groups: Int32Array, first: bool, counter: PairCounter
    ) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.surface = Surface(snapshot.vertices, snapshot.faces, groups, first)
        self.found = Collector(self._count, counter)
        self._counter = counter

    def run(self, method: Callable[["SelfSearch", int | None], None], workers: int | None) -> None:
        try:
            method(self, workers)
        except _Enough as enough:
            self._counter.add(1)
            self.found.chunks.append(np.array(enough.args, np.int64))

    def count_tests(self, volume_tests: int, primitive_tests: int) -> None:
        self.count(Stats(volume_tests, primitive_tests))

    def candidates(self, to_faces: Callable[[Int64Array], Int64Array] | None = None) -> Collector:
        """A collector that tests the keys that it gets, once `to_faces` has made them face keys."""

        def test(keys: Int64Array) -> int:
            keys = keys if to_faces is None else to_faces(keys)
            self.count_tests(0, len(keys))
            self.found.keep(keys[: _keep_crossing(self.surface, keys)])
            return 0

        return Collector(test, PairCounter(0))

    def _count(self, keys: Int64Array) -> int:
        if self.surface.first and len(keys):
            raise _Enough(keys[0])
        return len(keys)


@inline
def crosses(surface: Surface, i: int, j: int) -> bool:
    """Whether faces `i` and `j` cross and are not in one group. Every method ends in this test.

    It takes any two corners at one position for shared. `self_groups` adds what that misses.
    """
    vertices, faces, groups, _ = surface
    if len(groups) and groups[i] >= 0 and groups[i] == groups[j]:
        return False
    return faces_cross(triangle_at(vertices, faces, i), triangle_at(vertices, faces, j))


@kernel
def _keep_crossing(surface: Surface, keys: Int64Array) -> int:
    kept = 0
    for key in keys:
        if crosses(surface, *key_rows(key)):
            keys[kept], kept = key, kept + 1
    return kept


def search_every_pair_within(search: SelfSearch, workers: int | None) -> None:
    """The method `brute`: every pair of faces whose boxes meet, neighbours or not."""
    count = len(search.surface.faces)
    search.count_tests(count * (count - 1) // 2, 0)
    boxes = face_boxes(search.surface.vertices, search.surface.faces)
    BruteFinder(boxes).within(search.candidates(), workers)
