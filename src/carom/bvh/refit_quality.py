"""Refit quality: whether motion has spoiled a hierarchy enough that building a new one pays."""

from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, Hierarchy
from carom.runtime.arrays import Float32Array, Int32Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import count_bits
from carom.runtime.simd.lanes import WIDTH, bits, gather, load, maximum, minimum, splat, total

# Turning a rigid mesh takes the mean change to 1.06. A crumpled sheet's queries cost a third more
# than on a new tree at 1.17.
_MOST_CHANGE = 1.12
_LARGEST_CHANGE = 64.0  # of one node, so that a single outlier decides nothing


class Baseline(NamedTuple):
    """The nodes as they were first fitted. Both arrays are padded with zeros to whole lanes."""

    measures: Float32Array  # a measure of each node's shape, such as its crowding
    weights: Float32Array  # each node's share of the elements, so that every level counts alike


def blank_measures(hierarchy: Hierarchy) -> Float32Array:
    return np.zeros(-(-len(hierarchy.children) // WIDTH) * WIDTH, np.float32)


def baseline_of(hierarchy: Hierarchy, measures: Float32Array) -> Baseline:
    weights = np.zeros_like(measures)
    _count_elements(hierarchy.children, weights)
    return Baseline(measures, weights / max(weights.sum(), 1))


def needs_rebuild(baseline: Baseline, measures: Float32Array) -> bool:
    """Whether the nodes' measures have changed, up or down, by too large a factor on average."""
    return _mean_change(baseline.measures, measures, baseline.weights) > _MOST_CHANGE


@kernel
def _count_elements(children: Int32Array, counts: Float32Array) -> None:
    for node in range(len(children) - 1, 0, -1):
        own = load(children, node * WIDTH)
        if children[node, 0] < EMPTY:
            counts[node] = count_bits(bits(own != EMPTY))
        else:
            counts[node] = total(gather(counts, own, 1, 0))  # an empty lane reads the 0 of node 0


@kernel
def _mean_change(before: Float32Array, after: Float32Array, weights: Float32Array) -> float:
    mean = splat(0.0)
    for node in range(0, len(weights), WIDTH):
        old, new = load(before, node), load(after, node)
        change = maximum(maximum(old, new) / minimum(old, new), 1.0)  # NaN counts as no change
        mean += minimum(change, _LARGEST_CHANGE) * load(weights, node)
    return total(mean)
