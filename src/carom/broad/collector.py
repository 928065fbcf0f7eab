"""Gather what the threads of a search find, passing it through the query's exact test."""

from collections.abc import Callable, Sequence
from threading import get_ident

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import finish_spans

# A function that moves the true pairs among some keys to their front, and returns their number.
Confirm = Callable[[Int64Array], int]
# A function of (start, stop, keys) that writes keys, and returns the row that it reached and how
# many keys it wrote.
SearchStep = Callable[[int, int, Int64Array], tuple[int, int]]

# So many keys are confirmed at a time, while their boxes are still in the cache.
BATCH = 1 << 15


class Collector:
    def __init__(self, confirm: Confirm | None, counter: PairCounter) -> None:
        self._confirm, self._counter = confirm, counter
        self.chunks: list[Int64Array] = []

    def keep(self, keys: Int64Array) -> None:
        count = len(keys) if self._confirm is None else self._confirm(keys)
        if self._counter.add(count):
            self.chunks.append(keys[:count].copy())

    def drain(
        self, step: SearchStep, spans: Sequence[tuple[int, int]], room: int, workers: int | None
    ) -> None:
        """Run a step to the end of each span. One row of a span writes at most `room` keys."""
        # A large buffer comes in huge pages, whose clearing can cost more than a step.
        buffers: dict[int, Int64Array] = {}

        def advance(start: int, stop: int) -> int:
            if (keys := buffers.get(get_ident())) is None:
                keys = buffers[get_ident()] = np.empty(BATCH + room, np.int64)
            reached, count = step(start, stop, keys)
            self.keep(keys[:count])
            return reached

        finish_spans(advance, spans, workers)
