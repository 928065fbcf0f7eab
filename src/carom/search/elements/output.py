"""Where a tree puts the pairs of elements that its boxes let through, on their way to the test."""

import threading
from collections.abc import Callable

import numpy as np

from carom.geometry.element_pairs import PAIR_NUMBERS
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.threads import checkpoint
from carom.search.elements.leaves import CAPACITY
from carom.search.elements.plane_filter import filter_by_planes
from carom.search.elements.search import ElementSearch
from carom.shapes.snapshot import scale_for

# Of the largest coordinate plus the margin. With u = 2^-53, the float64 stages of the culling are
# off by under 32u. The rest covers what the tests of a pair count as touching, under 512u.
_SLACK = 2.0**-42
_UNDERFLOW_SLACK = 2.0**-1050

# Given keys, a horizon and `OutputBuffer.found`, it writes pairs until that is nearly full. It
# returns how many keys it took and how many pairs it wrote.
Expand = Callable[[Int64Array, float, Int32Array], tuple[int, int]]


class OutputBuffer:
    def __init__(self, search: ElementSearch) -> None:
        reach = search.elements.reach
        self.margin = search.margin + _SLACK * (reach + search.margin) + _UNDERFLOW_SLACK
        self.scale = scale_for(max(reach, self.margin))
        self._search = search
        self._own = threading.local()  # a thread keeps its buffers: fresh pages are slow to touch

    @property
    def found(self) -> Int32Array:
        """This thread's (5, CAPACITY) buffer, for a pair in each column."""
        if not hasattr(self._own, "buffers"):
            self._own.buffers = np.empty((2, PAIR_NUMBERS, CAPACITY), np.int32)
        return self._own.buffers[0]

    def flush(self, count: int, horizon: float) -> None:
        """Sift so many pairs of `found`, and propose the rest."""
        _, start, end, _, _ = self._search.elements
        found, kept = self.found, self._own.buffers[1].reshape(CAPACITY, PAIR_NUMBERS)
        count = filter_by_planes(start, end, self.scale, self.margin, horizon, found, count, kept)
        self._search.propose(kept[:count])

    def take(self, expand: Expand, keys: Int64Array) -> None:
        """Flush the pairs of elements in some pairs of nodes or faces, until the search ends."""
        while len(keys) and (horizon := self._search.horizon) >= 0:
            checkpoint()
            taken, count = expand(keys, horizon, self.found)
            self.flush(count, horizon)
            keys = keys[taken:]
