"""List each box of a cell in all the columns, between two sets of cuts, that it reaches."""

import numpy as np

from carom.broad.boxes import Boxes, bucket, interval, prefetch_box
from carom.broad.cells import Cells
from carom.broad.cuts import Cuts
from carom.runtime.arrays import Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map, spans

_BOXES_PER_CHUNK = 1 << 17  # a millisecond or two


def deal_into_cells(
    boxes: Boxes, tags: IndexArray, split: int, cuts: tuple[Cuts, Cuts], workers: int | None
) -> Cells:
    """List the boxes by column, as `Cells`. In each, they keep their order and so their sides."""
    first = spans(split, _BOXES_PER_CHUNK)
    chunks = first + [(split + i, split + j) for i, j in spans(len(tags) - split, _BOXES_PER_CHUNK)]
    major, minor = cuts
    counts = np.zeros((len(chunks), major.table[-1] + 2, minor.table[-1] + 2), np.int64)
    ranges = np.empty((len(tags), 4), np.uint8)
    views = [(tags[i:j], ranges[i:j], own) for (i, j), own in zip(chunks, counts, strict=True)]
    parallel_map(lambda view: _count(boxes, major, minor, *view), views, workers)

    sizes = counts.cumsum(axis=1).cumsum(axis=2)[:, :-1, :-1].transpose(1, 2, 0)
    ends = sizes.cumsum().reshape(sizes.shape)
    starts = ends - sizes
    counts[:, :-1, :-1] = starts.transpose(2, 0, 1)
    dealt = np.empty(ends[-1, -1, -1], np.uint32)
    parallel_map(lambda view: _scatter(major.axis, minor.axis, dealt, *view), views, workers)
    return Cells(dealt, np.append(starts[:, :, [0, len(first)]], len(dealt)), split > 0)


@inline
def _slabs_reached(boxes: Boxes, tag: int, cuts: Cuts) -> tuple[int, int]:
    """The first slab that a box reaches, and the one after its last."""
    axis, start, per_length, table, _ = cuts
    if len(table) == 1:
        return 0, 1
    lower, upper = interval(boxes, tag, axis)
    first = table[bucket(lower, start, per_length, len(table))]
    return int64(first), table[bucket(upper, start, per_length, len(table))] + 1


@kernel
def _count(
    boxes: Boxes, major: Cuts, minor: Cuts, tags: IndexArray, ranges: Array, changes: Int64Array
) -> None:
    """Mark the corners of each box's rectangle of columns, so that running sums give the counts."""
    for k in range(len(tags)):
        prefetch_box(boxes, tags, k)
        i, i_stop = _slabs_reached(boxes, tags[k], major)
        j, j_stop = _slabs_reached(boxes, tags[k], minor)
        ranges[k, 0], ranges[k, 1], ranges[k, 2], ranges[k, 3] = i, i_stop, j, j_stop
        changes[i, j] += 1
        changes[i, j_stop] -= 1
        changes[i_stop, j] -= 1
        changes[i_stop, j_stop] += 1


@kernel
def _scatter(
    major_axis: int,
    minor_axis: int,
    dealt: IndexArray,
    tags: IndexArray,
    ranges: Array,
    places: Int64Array,
) -> None:
    for k in range(len(tags)):
        i_start, i_stop, j_start, j_stop = ranges[k, 0], ranges[k, 1], ranges[k, 2], ranges[k, 3]
        i, j = int64(i_start), int64(j_start)
        while i < i_stop:  # one loop, so that a straddler costs one misprediction
            dealt[places[i, j]] = (
                tags[k] | (i > i_start) << major_axis | (j > j_start) << minor_axis
            )
            places[i, j] += 1
            row_done = j + 1 == j_stop
            i, j = i + row_done, j + 1 - row_done * (j + 1 - j_start)
