"""Choose, from a sample, where to cut a crowded cell into slabs."""

import math
from typing import NamedTuple

import numpy as np

from carom.broad.boxes import Boxes, bucket, dimensions, interval
from carom.broad.cells import LARGEST_CELL
from carom.broad.survey import Survey, sampled
from carom.geometry.vectors import greater
from carom.runtime.arrays import Array, Float64Array, IndexArray
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import local_array

_MOST_SLABS = 64
_WANTED_TESTS = 24  # for each box of a cell that is swept: three scans of eight
_MOST_STRADDLING = 0.3  # of the boxes that start in a slab, how many may reach into the next
_LEAST_GAIN = 1.3
_CELLS_WORTH_TWO_AXES = 6  # two that share the work list fewer boxes twice
_SAMPLES_PER_SLAB = 16
_STEPS = 2048


class Cuts(NamedTuple):
    """A coordinate's slab is `table[bucket(coordinate, start, per_length, len(table))]`."""

    axis: int
    start: float
    per_length: float
    table: Array
    gain: float  # by how much the slabs lessen the pairs that share a cell


NO_CUTS = Cuts(0, 0.0, 0.0, np.zeros(1, np.uint8), 1.0)


def choose_cuts(boxes: Boxes, tags: IndexArray, found: Survey) -> tuple[Cuts, Cuts]:
    """Cuts along two axes, of which the second, or both, may be `NO_CUTS`."""
    sides = boxes.first.shape[1] // 2
    # Cuts across the sweep shorten its runs. Cuts along it only make cells small and even.
    for_runs, for_size = found.tests / (_WANTED_TESTS * len(tags)), 1.5 * len(tags) / LARGEST_CELL
    wanted = max(for_runs, for_size, 2)
    sample = np.empty((2 * sides, min(len(tags), _SAMPLES_PER_SLAB * (_slabs(wanted) + 4))))
    _sample_bounds(boxes, tags, sample)
    sample.sort()

    def cuts_along(axis: int, cells: float) -> Cuts:
        table = np.empty(_STEPS, np.uint8)
        start, per_length, gain = _cut(sample[axis], sample[axis + sides], _slabs(cells), table)
        return Cuts(axis, start, per_length, table, gain) if gain >= _LEAST_GAIN else NO_CUTS

    across = [axis for axis in range(sides) if axis != found.axis and for_runs > 2]
    if len(across) == 2 and wanted > _CELLS_WORTH_TWO_AXES:
        worse, better = sorted((cuts_along(axis, wanted**0.5) for axis in across), key=_gain)
        if worse is not NO_CUTS:
            return worse, cuts_along(better.axis, max(wanted / worse.gain, 2))
    best = max((cuts_along(axis, wanted) for axis in across), key=_gain, default=NO_CUTS)
    return cuts_along(found.axis, max(for_size, 2)) if best is NO_CUTS else best, NO_CUTS


def _gain(cuts: Cuts) -> float:
    return cuts.gain


def _slabs(cells: float) -> int:
    """How many slabs to cut now so as to end with `cells` cells, plus a few for the straddlers."""
    rounds = math.ceil(math.log(cells, _MOST_SLABS))
    return min(math.ceil(1.15 * cells ** (1 / rounds)), _MOST_SLABS)


@kernel
def _sample_bounds(boxes: Boxes, tags: IndexArray, sample: Float64Array) -> None:
    for k in range(sample.shape[1]):
        tag = tags[sampled(len(tags), sample.shape[1], k)]
        for axis in range(dimensions(boxes)):
            sample[axis, k], sample[axis + dimensions(boxes), k] = interval(boxes, tag, axis)


@kernel
def _cut(
    lowers: Float64Array, uppers: Float64Array, slabs: int, table: Array
) -> tuple[float, float, float]:
    """Choose planes and fill the table of `Cuts`. Returns its start, per_length and gain.

    The table's equal steps run from the first plane to the last, and planes in one step merge.
    """
    planes = local_array(_MOST_SLABS, np.float64)
    made, gain = _place_planes(lowers, uppers, slabs, planes)
    if made == 0:
        return 0.0, 0.0, 1.0
    first, last = planes[0], planes[made - 1]
    step = greater((last - first) / (_STEPS - 2.5), 2.0**-50 * abs(first) + 1e-300)
    for k in range(_STEPS):
        table[k] = 0
    for k in range(made):
        table[greater(bucket(planes[k], first - step, 1.0 / step, _STEPS), 1)] = 1
    for k in range(1, _STEPS):
        table[k] += table[k - 1]
    return first - step, 1.0 / step, gain


@inline
def _place_planes(
    lowers: Float64Array, uppers: Float64Array, slabs: int, planes: Float64Array
) -> tuple[int, float]:
    """Cut at even counts of the sorted bounds, but wait where too many boxes would straddle."""
    count, share = len(lowers), len(lowers) / slabs
    made = slab_start = carried = ended = squares = 0
    for k in range(1, count - int(share / 2)):
        while uppers[ended] < lowers[k]:
            ended += 1
        straddling, begun = k - ended, k - slab_start
        distinct = lowers[k - 1] < lowers[k] < np.inf
        if begun >= share and distinct and straddling <= _MOST_STRADDLING * begun:
            # In a gap the plane goes midway, clear of the unsampled boxes on both sides.
            before = (
                lowers[k - 1]
                if ended == 0 or uppers[ended - 1] < lowers[k - 1]
                else uppers[ended - 1]
            )
            midway = 0.5 * (before + lowers[k])
            planes[made] = midway if midway > before else lowers[k]
            squares += (begun + carried) * (begun + carried)
            made, slab_start, carried = made + 1, k, straddling
    last = count - slab_start + carried
    return made, count * count / (squares + last * last)
