"""The broad phase between two sets of boxes, on the calling thread."""

from collections.abc import Callable

import numpy as np

from carom.broad.auto import AutoFinder
from carom.broad.collector import Collector
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.pairs import PairCounter

# Is given each batch of pairs, as rows of the two sets, and marks those that are to be returned.
PairFilter = Callable[[Int64Array, Int64Array], BoolArray]


def box_overlaps(
    first: Float64Array, second: Float64Array, wanted: PairFilter | None = None
) -> tuple[Int64Array, Int64Array]:
    """The rows of the (n, 6) boxes of two sets that overlap or touch, sorted by both rows."""
    chunks = [np.empty(0, np.int64)]

    def collect(keys: Int64Array) -> int:
        keys = keys - len(first)  # the finder numbers the second set after the first
        chunks.append(keys if wanted is None else keys[wanted(keys >> 32, keys & 0xFFFFFFFF)])
        return 0

    if len(first) and len(second):
        AutoFinder(second).against(first, Collector(collect, PairCounter(0)), 1)
    keys = np.sort(np.concatenate(chunks))
    return keys >> 32, keys & 0xFFFFFFFF


def padded_boxes(boxes: Float64Array, margin: float) -> Float64Array:
    return boxes + np.repeat([-margin, margin], 3)
