"""Run a search to its end: on the calling thread first, and on all once it proves to be long."""

import threading
from collections.abc import Callable
from itertools import compress

import numpy as np

from carom.results.stats import Stats
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import parallel_map, thread_count
from carom.search.cursor import divide, new_cursor
from carom.shapes.bodies import Bodies, PlainBodies

SearchKernel = Callable[
    [PlainBodies, PlainBodies, Int64Array, BoolArray, Int32Array, Array, int], bool
]

# A test takes some 80 ns. The first stretch is what waking threads costs several times over. The
# others keep Ctrl-C prompt, and bound a thread's buffer and how long it waits for the others.
_FIRST_BUDGET = 1 << 13
_BUDGET = 1 << 15
_CURSORS_PER_THREAD = 8

_NO_ROOM = np.empty((0, 3), np.int32)
_COUNTS = "volume_tests", "primitive_tests", "volume_updates"


_NO_WORK = Stats(0, 0)


class Tally:
    """Adds up the work of a search, from any thread."""

    def __init__(self) -> None:
        self.stats, self._lock = _NO_WORK, threading.Lock()

    def count(self, stats: Stats) -> None:
        with self._lock:
            self.stats = stats if self.stats is _NO_WORK else self.stats + stats


def mark_meeting(
    search: SearchKernel,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    workers: int | None,
) -> None:
    """Set `hits` for the result row of each body pair whose surfaces meet."""
    cursor = new_cursor(0, len(body_pairs))
    if not search(a[:], b[:], body_pairs, hits, _NO_ROOM, cursor, _FIRST_BUDGET):
        _finish(
            lambda part, budget: search(a[:], b[:], body_pairs, hits, _NO_ROOM, part, budget),
            cursor,
            workers,
        )


def list_meeting(
    search: SearchKernel,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    max_pairs: int,
    workers: int | None,
) -> tuple[Int32Array, Stats]:
    """List (row, face, face) for faces that meet, unsorted. Rows are below `len(body_pairs)`."""
    chunks: list[Int32Array] = []
    hits, counter = np.zeros(len(body_pairs), np.bool_), PairCounter(max_pairs)
    stats = collect_meeting(search, a, b, body_pairs, hits, counter, chunks, workers)
    return np.concatenate(chunks), stats


def collect_meeting(
    search: SearchKernel,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    counter: PairCounter,
    chunks: list[Int32Array],
    workers: int | None,
) -> Stats:
    """Append to `chunks` the rows that `list_meeting` returns, and return the count of the work."""

    def step(part: Array, budget: int) -> bool:
        found = np.empty((budget, 3), np.int32)
        finished = search(a[:], b[:], body_pairs, hits, found, part, budget)
        chunks.append(found[: counter.add(int(part["found"][0]))].copy())
        return finished

    cursor = new_cursor(0, len(body_pairs))
    totals = cursor if step(cursor, _FIRST_BUDGET) else _finish(step, cursor, workers)
    return Stats(*[totals[name].item() for name in _COUNTS])


def _finish(step: Callable[[Array, int], bool], cursor: Array, workers: int | None) -> Array:
    """Step the cursor, and those divided from it, until all are finished. Returns their counts."""
    threads = thread_count(workers)
    wanted = _CURSORS_PER_THREAD * threads if threads > 1 else 1
    pending, totals = [cursor], new_cursor(0, 0)
    # A lone thread waits for no other, and each return to Python takes the GIL from those that run.
    budget = _BUDGET if threads > 1 else 8 * _BUDGET
    while pending:
        if len(pending) < wanted:
            parts = -(-wanted // len(pending))
            pending = [part for whole in pending for part in divide(whole, parts)]
        finished = parallel_map(lambda part: step(part, budget), pending, threads)
        for part in compress(pending, finished):
            for name in _COUNTS:
                totals[name] += part[name]
        pending = [part for part, done in zip(pending, finished, strict=True) if not done]
    return totals
