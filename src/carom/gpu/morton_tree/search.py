"""Find the boxes that may overlap, and have them tested, with one read-back where that can be.

All of an ordinary search is launched before the host looks at any of it. Only if the boxes crowd
together, a thread has met too many nodes, or the finds would take too much memory, does it start
again, with a refined tree and in rounds.
"""

from collections.abc import Callable, Iterator

import numpy as np

from carom.gpu.buckets import crowded
from carom.gpu.device import DeviceArray
from carom.gpu.frontier import MOST_ROOM, TEST_COUNTERS, Frontier, Traversal
from carom.gpu.morton import morton_order
from carom.gpu.morton_tree.fit import Lbvh, fit_lbvh, ranked, refined_lbvh
from carom.gpu.morton_tree.probe import Probes, probe
from carom.gpu.workspace import Listing, Workspace
from carom.runtime.threads import spans

# The nodes that a thread may test. A box among others of its size takes some 60, and the host must
# wait for the slowest thread. In rounds, a long walk is soon shared among threads.
_BUDGET_AT_ONCE, _BUDGET_IN_ROUNDS = 2048, 384
# The candidates to make room for, until more have been met. A face of a mesh has some ten.
_ROOM_PER_BOX, _CHEAP_ROOM, _LEAST_ROOM_PER_BOX = 16, 1 << 21, 2
_CANDIDATES_PER_TEST = 1 << 20  # in rounds; a test may list a few rows for each
_SPOILED = crowded("box")  # the same counter is raised by a thread that runs out of budget

# It launches the exact stage on a listing of (probe, row of the tree), and waits for nothing. It
# may be called again on the same candidates, after its listings have been emptied.
Test = Callable[[Listing], None]


class Search:
    """A search of each set of `set_size` boxes within itself, or of one set for some `queries`.

    There must be boxes and queries, and the workspace must have begun.
    """

    def __init__(
        self,
        work: Workspace,
        boxes: DeviceArray,
        queries: DeviceArray | None = None,
        set_size: int | None = None,
        counts_tests: bool = True,
    ) -> None:
        self.work, self.boxes, self.set_size = work, boxes, set_size or len(boxes)
        # Threads that run together should take the same path.
        self._queries = None if queries is None else (queries, morton_order(work, "query", queries))
        self._counts_tests = counts_tests
        self.tree: Lbvh  # the one that gave the finds
        self.volume_tests = self.candidates = 0
        self.wasted_tests = 0  # those of `volume_tests` that an attempt made in vain

    def run(self, test: Test, tree: Lbvh | None = None) -> Iterator[None]:
        """Yield whenever the listings of `test` hold new rows, and their counts have been read."""
        work, boxes = self.work, self.boxes
        self.tree = tree or fit_lbvh(
            work, morton_order(work, "box", boxes, self.set_size), boxes, self.set_size
        )
        if self._at_once(test):
            yield
            return
        if not self.tree.is_refined:
            self.tree = refined_lbvh(work, boxes, self.set_size)
        yield from self._in_rounds(test)

    def _arguments(self, budget: int) -> tuple[Probes, DeviceArray, DeviceArray, DeviceArray]:
        (order, _), boxes, nodes, ticks, _ = self.tree
        terms = budget, self._counts_tests
        if self._queries is None:
            return Probes(boxes, order, True, *terms), boxes, order, nodes
        queries, curve = self._queries
        probes = Probes(ranked(self.work.device, queries, ticks), curve.order, False, *terms)
        return probes, boxes, order, nodes

    def _at_once(self, test: Test) -> bool:
        """Try the whole search in one launch, with as much room as it proves to need."""
        work, arguments = self.work, self._arguments(_BUDGET_AT_ONCE)
        none, threads = work.array("none", (0, 2), np.int64), len(arguments[0].order)
        later, tests = Listing(none, work.counter(_SPOILED)), work.counter("tests", TEST_COUNTERS)
        room = max(min(_ROOM_PER_BOX * threads, _CHEAP_ROOM), _LEAST_ROOM_PER_BOX * threads)
        most_room = max(MOST_ROOM, 2 * room)
        while True:
            found = work.listing("candidates", 2, room)
            work.device.launch(
                probe, threads, Frontier(none, 0, False, later, found, tests), *arguments
            )
            test(found)
            self.volume_tests = int(work.counts("tests").sum())
            if work.count(_SPOILED) or work.longest() > most_room:
                return False
            if work.settle():
                self.candidates = work.count("candidates")
                return True
            work.again()
            tests.fill(0)

    def _in_rounds(self, test: Test) -> Iterator[None]:
        work, arguments = self.work, self._arguments(_BUDGET_IN_ROUNDS)
        traversal = Traversal(work.device, probe, len(arguments[0].order), *arguments)
        wasted = self.wasted_tests = self.volume_tests
        for found in traversal:
            self.volume_tests = wasted + traversal.volume_tests
            for start, stop in spans(len(found), _CANDIDATES_PER_TEST):
                total = work.device.xp.full(1, stop - start, np.int64)
                is_done = False
                while not is_done:
                    work.again()
                    test(Listing(found[start:stop], total))
                    is_done = work.settle()
                self.candidates += stop - start
                yield
        self.volume_tests = wasted + traversal.volume_tests
