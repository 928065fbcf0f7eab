"""Run a search to its end: on the calling thread first, and on all once it proves to be long."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from carom.methods.cursor import divide, new_cursor
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.stored import Stamped
from carom.runtime.threads import parallel_map, thread_count
from carom.shapes.bodies import Bodies, PlainBodies

Search = Callable[[PlainBodies, PlainBodies, Int64Array, BoolArray, Int32Array, Array, int], bool]

# A test takes some 80 ns. The first stretch is what waking threads costs several times over. The
# others keep Ctrl-C prompt, and bound a thread's buffer and how long it waits for the others.
_FIRST_BUDGET = 1 << 13
_BUDGET = 1 << 15
_CURSORS_PER_THREAD = 8

_NO_ROOM = np.empty((0, 3), np.int32)
_COUNTS = "volume_tests", "primitive_tests", "volume_updates"


@dataclass(frozen=True)
class Stats(Stamped):
    """The work that a query did."""

    volume_tests: int  # one bounding volume against another; a node of a tree counts as eight
    primitive_tests: int  # one face against another, exactly
    volume_updates: int = 0  # bounding volumes that the query itself had to recompute
    survivors: tuple[tuple[str, int], ...] = ()  # for a method with stages, what each one left

    def __add__(self, other: "Stats") -> "Stats":
        survivors = dict(self.survivors)
        for stage, count in other.survivors:
            survivors[stage] = survivors.get(stage, 0) + count
        return Stats(
            self.volume_tests + other.volume_tests,
            self.primitive_tests + other.primitive_tests,
            self.volume_updates + other.volume_updates,
            tuple(survivors.items()),
        )


_NO_WORK = Stats(0, 0)


class Tally:
    """Adds up the work of a search, from any thread."""

    def __init__(self) -> None:
        self.stats, self._lock = _NO_WORK, threading.Lock()

    def count(self, stats: Stats) -> None:
        with self._lock:
            self.stats = stats if self.stats is _NO_WORK else self.stats + stats


def mark_meeting(
    search: Search, a: Bodies, b: Bodies, tasks: Int64Array, hits: BoolArray, workers: int | None
) -> None:
    """Set `hits` for the row of each task whose surfaces meet."""
    cursor = new_cursor(0, len(tasks))
    if not search(a[:], b[:], tasks, hits, _NO_ROOM, cursor, _FIRST_BUDGET):
        _finish(
            lambda part, budget: search(a[:], b[:], tasks, hits, _NO_ROOM, part, budget),
            cursor,
            workers,
        )


def list_meeting(
    search: Search, a: Bodies, b: Bodies, tasks: Int64Array, max_pairs: int, workers: int | None
) -> tuple[Int32Array, Stats]:
    """(row, face, face) for all faces that meet, in no order. Rows are below `len(tasks)`."""
    pieces: list[Int32Array] = []
    hits, counter = np.zeros(len(tasks), np.bool_), PairCounter(max_pairs)
    stats = collect_meeting(search, a, b, tasks, hits, counter, pieces, workers)
    return np.concatenate(pieces), stats


def collect_meeting(
    search: Search,
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    hits: BoolArray,
    counter: PairCounter,
    pieces: list[Int32Array],
    workers: int | None,
) -> Stats:
    """Append to `pieces` what `list_meeting` returns."""

    def step(part: Array, budget: int) -> bool:
        found = np.empty((budget, 3), np.int32)
        finished = search(a[:], b[:], tasks, hits, found, part, budget)
        pieces.append(found[: counter.add(int(part["found"][0]))].copy())
        return finished

    cursor = new_cursor(0, len(tasks))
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
