"""Cut space into regions, and deal each box to all the regions that it reaches.

A pair belongs to the region that holds the lower corner of its overlap. Both boxes reach it. In any
other region that both reach, both began before it along some axis. So a copy carries a bit for
each axis along which it began earlier, and a region keeps the pairs that share no bit. That takes
only comparisons, so it is exact wherever the cuts fall, and for infinite bounds too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, Float64Array, Int64Array


class Cut(NamedTuple):
    axis: int
    position: float  # it belongs to the upper side
    lower: "Cut | int"  # a further cut, or the number of a region
    upper: "Cut | int"


def plan_cuts(sample: Float64Array, regions: range) -> Cut | int:
    """Cuts that give the regions equal shares of (n, 2d) boxes, copies included."""
    if len(regions) == 1 or len(sample) == 0:
        return regions[0]
    sides, half = sample.shape[1] // 2, len(regions) // 2
    _, axis, position = min(_best_cut(sample, axis, half / len(regions)) for axis in range(sides))
    return Cut(
        axis,
        position,
        plan_cuts(sample[sample[:, axis] < position], regions[:half]),
        plan_cuts(sample[sample[:, axis + sides] >= position], regions[half:]),
    )


def _best_cut(sample: Float64Array, axis: int, lower_share: float) -> tuple[float, int, float]:
    """The fuller side's load, the axis and the position: a quantile, but for ties and copies."""
    starts, ends = np.sort(sample[:, axis]), np.sort(sample[:, axis + sample.shape[1] // 2])
    below, above = starts.searchsorted(starts), len(ends) - ends.searchsorted(starts)
    loads = np.maximum(below / lower_share, above / (1 - lower_share))
    return float(loads.min()), axis, float(starts[loads.argmin()])


def deal_into_regions(
    bounds: Float64Array, plan: Cut | int
) -> Iterator[tuple[int, Int64Array, Array]]:
    """For each region that gets any: its number, its rows in order, and their bits."""
    sides, columns = bounds.shape[1] // 2, bounds.T.copy()
    pending = [(plan, np.arange(len(bounds)), np.zeros(len(bounds), np.uint8))]
    while pending:
        node, rows, earlier = pending.pop()
        if len(rows) and isinstance(node, int):
            yield node, rows, earlier
        elif len(rows) and isinstance(node, Cut):
            begun = columns[node.axis].take(rows) < node.position
            below = np.flatnonzero(begun)
            above = np.flatnonzero(columns[node.axis + sides].take(rows) >= node.position)
            marked = earlier | begun.view(np.uint8) * np.uint8(1 << node.axis)
            pending.append((node.lower, rows.take(below), earlier.take(below)))
            pending.append((node.upper, rows.take(above), marked.take(above)))
