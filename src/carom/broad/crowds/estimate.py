"""Judge from a sample how many of the pairs of overlapping boxes lie within one group."""

import math

import numpy as np

from carom.broad.boxes import AXIS_BITS, Boxes, dimensions, interval
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline, kernel

_MIXER = 0x45D9F3B  # an odd multiplier that spreads the bits of a 32-bit number well
_LOW_BITS = 0xFFFFFFFF


def pairs_in_groups(boxes: Boxes, labels: Int64Array) -> float:
    """The estimate for one set, or between two.

    Each of √n rows meets each of √n others. That takes n comparisons of labels, and a pair that is
    seen stands for about one pair per box.
    """
    samples = math.isqrt(len(labels))
    return _estimate(boxes, labels, *np.empty((2, samples), np.int64))


@kernel
def _estimate(boxes: Boxes, labels: Int64Array, others: Int64Array, theirs: Int64Array) -> float:
    """`others` and `theirs` are room for the rows of the second sample, and their labels."""
    count, samples, two_sets = len(boxes.first), len(others), len(boxes.second) > 0
    start = count if two_sets else 0
    for k in range(samples):
        others[k] = start + _random_row(2 * k, len(labels) - start)
        theirs[k] = labels[others[k]]
    seen, rows = 0, count if count < samples else samples
    for k in range(rows):
        row = k if rows == count else _random_row(2 * k + 1, count)
        label = labels[row]
        if label >= 0:
            for place in range(samples):
                if theirs[place] == label and others[place] != row:
                    seen += _overlap(boxes, row, others[place])
    ordered = seen * (count / rows) * ((len(labels) - start) / samples)
    return ordered if two_sets else ordered / 2


@inline
def _random_row(seed: int, count: int) -> int:
    """A row chosen by a hash. Evenly spread rows would never be two of one short run of labels."""
    mixed = seed + 1
    for _ in range(3):
        mixed = ((mixed >> 16 ^ mixed) * _MIXER) & _LOW_BITS
    return mixed * count >> 32


@inline
def _overlap(boxes: Boxes, i: int, j: int) -> bool:
    meet = True
    for axis in range(dimensions(boxes)):
        lower_i, upper_i = interval(boxes, i << AXIS_BITS, axis)
        lower_j, upper_j = interval(boxes, j << AXIS_BITS, axis)
        meet &= (lower_i <= upper_j) & (lower_j <= upper_i)
    return meet
