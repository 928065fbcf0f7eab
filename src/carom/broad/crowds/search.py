"""Find the pairs of overlapping boxes without ever testing two boxes of one crowd.

The crowds are numbered, and two numbers first differ at just one bit. So for each bit, the crowds
that agree in the higher bits make a cell, and that bit puts them on its two sides. Searching across
the sides finds each pair of different crowds once, in log2(crowds) passes over the boxes.
"""

import numpy as np

from carom.broad.boxes import AXIS_BITS, BEGAN_EARLIER, Boxes, tags_of
from carom.broad.cells import Cells
from carom.broad.collector import Collector
from carom.broad.crowds.estimate import pairs_in_groups
from carom.broad.slabs import SlabSearch
from carom.broad.survey import Survey
from carom.broad.tree import TreeFinder
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.pairs import PairCounter

# A pass costs as much as finding and dropping this many pairs for each box, plus this many for its
# calls from Python. Numbering the crowds costs about as much as a pass.
_PAIRS_PER_PASS = 8
_PAIRS_PER_CALL = 1 << 12
_LARGEST_SMALL_GROUP = 4 * _PAIRS_PER_PASS  # its pairs cost no more than the numbering and a pass
# A BVH costs as much as this many tests of a sweep for each box, and for each pair that it finds.
_TESTS_PER_BOX = 512
_TESTS_PER_PAIR = 32


def search_crowds(
    boxes: Boxes, labels: Int64Array, collector: Collector, workers: int | None
) -> bool:
    """Search one set, or between two, if setting the crowds apart pays. Returns whether it did.

    The pairs within a small group still reach the collector.
    """
    count, split = len(labels), len(boxes.first) if len(boxes.second) else 0
    per_pass = _PAIRS_PER_PASS * count + _PAIRS_PER_CALL
    most_pairs = split * (count - split) if split else count * count // 2
    passes_saved = pairs_in_groups(boxes, labels) / per_pass if most_pairs > 2 * per_pass else 0
    if passes_saved < 2:
        return False
    names, sizes = np.unique(labels, return_counts=True)
    crowds = names[(names >= 0) & (sizes > _LARGEST_SMALL_GROUP)]
    bits = (len(crowds) - 1).bit_length()
    if not len(crowds) or passes_saved < 1 + bits:
        return False

    numbers = crowds[:-1].searchsorted(labels)
    in_crowd = crowds[numbers] == labels
    search = _CrowdSearch(boxes, collector)
    members, rest = np.flatnonzero(in_crowd), np.flatnonzero(~in_crowd)
    if split:
        search.across(tags_of(rest[rest < split]), tags_of(rest[rest >= split]), workers)
    else:
        search.within(tags_of(rest), workers)
    search.in_cells(_cells(np.arange(count), in_crowd.astype(np.int64), split), workers)
    numbers = numbers[members]
    for bit in range(bits):
        search.in_cells(_cells(members, numbers >> bit, split), workers)
    return True


def _cells(rows: Int64Array, numbers: Int64Array, split: int) -> Cells:
    """Cells across whose sides lie the pairs of rows whose numbers differ in the last bit alone.

    If `split` is above 0 the second set starts at that row, and each side holds rows of one set.
    """
    in_second = rows >= split
    sides = 2 * (numbers ^ in_second) + in_second if split else numbers
    last = int(sides.max()) | 1
    # A stable sort of short integers is a radix sort.
    order = np.argsort(sides.astype(np.min_scalar_type(last)), kind="stable")
    marks = np.append(0, np.bincount(sides, minlength=last + 1).cumsum())
    return Cells(tags_of(rows[order]), marks, True)


class _CrowdSearch(SlabSearch):
    """Slabs, with a BVH for the cells that would be slow to sweep.

    No plane divides a crowd, so a cell may be left with a crowd on one side, and on the other many
    boxes that lie all round it without touching it.
    """

    def _search_whole(
        self, tags: IndexArray, split: int, found: Survey, workers: int | None
    ) -> None:
        if not split or found.tests < _TESTS_PER_BOX * len(tags) + _TESTS_PER_PAIR * found.pairs:
            super()._search_whole(tags, split, found, workers)
            return
        few, many = sorted((tags[:split], tags[split:]), key=len)
        listed = np.concatenate([few, many]).astype(np.int64)

        def pass_on(keys: Int64Array) -> int:
            """Turn places in `listed` into rows, and drop the pairs that another cell finds."""
            a, b = listed[keys >> 32], listed[keys & 0xFFFFFFFF]
            keys = np.minimum(a, b) >> AXIS_BITS << 32 | np.maximum(a, b) >> AXIS_BITS
            self._collector.keep(keys[a & b & BEGAN_EARLIER == 0])
            return 0

        tree = TreeFinder(self._gathered(many))
        tree.against(self._gathered(few), Collector(pass_on, PairCounter(0)), workers)

    def _gathered(self, side: IndexArray) -> Float64Array:
        """The boxes of one side of a cell, which are all of one set."""
        (first, second), rows = self._boxes, side >> AXIS_BITS
        return first[rows] if rows[0] < len(first) else second[rows - len(first)]
