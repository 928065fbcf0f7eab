"""The output buffer for the element pairs that pass a traversal's boxes, on their way to a test."""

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

# The slack is relative to the largest coordinate plus the margin. With u = 2^-53, the float64
# stages of the culling are off by under 128u. The rest covers what the tests of a pair count as
# touching, under 512u.
_SLACK = 2.0**-42
_UNDERFLOW_SLACK = 2.0**-1050

# A function of (keys, horizon, `OutputBuffer.found`) that writes element pairs until the buffer is
# nearly full. It returns how many keys it took and how many pairs it wrote.
Expand = Callable[[Int64Array, float, Int32Array], tuple[int, int]]

_own = threading.local()  # a thread keeps its buffers: fresh pages are slow to touch


def culling_margin(margin: float, extent: float) -> float:
    return margin + _SLACK * (extent + margin) + _UNDERFLOW_SLACK


class OutputBuffer:
    def __init__(self, search: ElementSearch) -> None:
        extent = search.elements.extent
        self.margin = culling_margin(search.margin + search.elements.thickness, extent)
        self.scale = scale_for(max(extent, self.margin))
        self._search = search

    @property
    def found(self) -> Int32Array:
        """This thread's (5, CAPACITY) buffer, with one pair per column."""
        if not hasattr(_own, "found"):
            _own.found = np.empty((PAIR_NUMBERS, CAPACITY), np.int32)
            _own.kept = np.empty((CAPACITY, PAIR_NUMBERS), np.int32)
        return _own.found

    def flush(self, count: int, horizon: float) -> None:
        """Propose those of the first `count` pairs of `found` that pass the plane filter."""
        elements = self._search.elements
        vertices = elements.start, elements.end, elements.radii
        found, kept = self.found, _own.kept
        count = filter_by_planes(*vertices, self.scale, self.margin, horizon, found, count, kept)
        self._search.propose(kept[:count])

    def take(self, expand: Expand, keys: Int64Array) -> None:
        """Expand keys of nodes or faces into element pairs, and flush until the search ends."""
        while len(keys) and (horizon := self._search.horizon) >= 0:
            checkpoint()
            taken, count = expand(keys, horizon, self.found)
            self.flush(count, horizon)
            keys = keys[taken:]
