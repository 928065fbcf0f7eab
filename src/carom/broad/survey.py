"""Judge from a sample how many tests a sweep of some boxes would make along each axis."""

from typing import NamedTuple

import numpy as np

from carom.broad.boxes import Boxes
from carom.broad.columns import Columns, end_set, overlap_along, put_in_columns
from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import count_bits
from carom.runtime.simd.lanes import WIDTH, bits

_MIXER = 2654435761  # 2^32 over the golden ratio
# The thinnest slab that pays leaves this many times the pairs that overlap along its axis.
_SLAB_WIDTH = 2.2


class Survey(NamedTuple):
    axis: int  # the best to sweep along
    tests: float  # the pairs that overlap along it
    after_cuts: float  # what might be left of them, were the other axes cut as finely as pays
    pairs: float  # the pairs that overlap along every axis
    start: float  # of the sample's finite lower bounds along it
    length: float


@inline
def sampled(count: int, samples: int, k: int) -> int:
    """Sample `k` of `count` rows, jittered so that a lattice's rows are not sampled in step."""
    start, stop = count * k // samples, count * (k + 1) // samples
    return start + (((k * k * _MIXER) & 0xFFFFFFFF) * (stop - start) >> 32)


@inline
def _put_sample(columns: Columns, start: int, boxes: Boxes, tags: IndexArray, most: int) -> int:
    samples = lesser(len(tags), most)
    for k in range(samples):
        put_in_columns(columns, start + k, boxes, tags[sampled(len(tags), samples, k)])
    end_set(columns, start + samples)
    return start + samples


@inline
def _finite_range(values: Float64Array, count: int) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for k in range(count):
        if abs(values[k]) < np.inf:
            low, high = lesser(low, values[k]), greater(high, values[k])
    return (low, high - low) if low < high else (0.0, 0.0)


@kernel
def survey(boxes: Boxes, tags: IndexArray, split: int, samples: int, columns: Columns) -> Survey:
    """Survey the pairs among `tags`, or those across `split` if that is above 0.

    At most `samples` of each side are looked at, and `columns` is overwritten with them.
    """
    bounds, upper = columns.bounds, len(columns.bounds) >> 1
    middle = end = _put_sample(columns, 0, boxes, tags[: split or len(tags)], samples)
    weight = len(tags) * (len(tags) - 1.0) / greater(middle * (middle - 1.0), 1.0)
    if split:
        end = _put_sample(columns, middle + WIDTH, boxes, tags[split:], samples)
        weight = split * (len(tags) - split + 0.0) / (middle * (end - middle - WIDTH))
    along_x = along_y = along_z = pairs = 0
    for place in range(middle):
        for other in range(middle + WIDTH if split else place + 1, end, WIDTH):
            x = bits(overlap_along(bounds, 0, other, bounds[0, place], bounds[upper, place]))
            y = bits(overlap_along(bounds, 1, other, bounds[1, place], bounds[upper + 1, place]))
            z = bits(
                overlap_along(
                    bounds, upper - 1, other, bounds[upper - 1, place], bounds[2 * upper - 1, place]
                )
            )
            along_x, along_y = along_x + count_bits(x), along_y + count_bits(y)
            along_z, pairs = along_z + count_bits(z), pairs + count_bits(x & y & z)
    axis, tests = (0, along_x) if along_x <= along_y else (1, along_y)
    if along_z < tests:
        axis, tests = 2, along_z
    start, length = _finite_range(bounds[axis], end)
    looked = middle * (end - middle - WIDTH) if split else middle * (middle - 1) // 2
    left = 1.0
    for other_axis in range(upper):
        if other_axis != axis:
            along = (along_x, along_y, along_z)[other_axis]
            left *= lesser(1.0, _SLAB_WIDTH * along / greater(looked, 1))
    return Survey(axis, tests * weight, tests * weight * left, pairs * weight, start, length)
