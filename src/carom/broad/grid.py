"""An adaptive grid: a cell that overflows is shrunk to its boxes and split 4 ways per axis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.broad.boxes import Boxes, all_tags, bucket, dimensions, interval, prefetch_box
from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import parallel_map, weighted_spans

WAYS = 4
SUBCELLS = WAYS**3  # in 2D, only the first 16 hold anything
MAX_LEVELS = 48
UNSPLIT = -1

_CAPACITY = 48  # boxes in a cell before it overflows
_TESTS_PER_LISTING = 64  # what it costs to list a box in one more cell
_BOXES_PER_SPAN = 1 << 15
_FOUND_NUMBERS = 2 * SUBCELLS

SubcellRange = tuple[int, int]


class AdaptiveGrid(NamedTuple):
    """Nested cells. Cell 0 is all of space, and needs no bounds: outer subcells are open."""

    tags: IndexArray
    marks: Int64Array  # cell k lists tags[marks[k] : marks[k + 1]]
    splits: (
        Int64Array  # for each cell, LEAF or the number n of its split: cells 64n + 1 to 64n + 64
    )
    frames: Float64Array  # (splits, 3, 2): along each axis, the start and the subcells per length


def build_grid(boxes: Boxes, workers: int | None) -> AdaptiveGrid:
    """Build the grid level by level, with the threads balanced by the boxes in their cells."""
    tags, marks = all_tags(0, len(boxes.first)), np.array([0, len(boxes.first)])
    levels: list[tuple[IndexArray, Int64Array, Int64Array, Float64Array]] = []
    made = 0
    while len(marks) > 1:
        sizes = np.diff(marks)
        full = np.flatnonzero((sizes > _CAPACITY) & (len(levels) < MAX_LEVELS - 1))
        full, frames, next_tags, next_marks = _split_level(boxes, tags, marks, full, workers)
        splits = np.full(len(sizes), UNSPLIT)
        splits[full] = made + np.arange(len(full))
        leaf_tags = tags[np.repeat(splits == UNSPLIT, sizes)]
        levels.append((leaf_tags, sizes * (splits == UNSPLIT), splits, frames))
        tags, marks, made = next_tags, next_marks, made + len(full)
    tags, sizes, splits, frames = (np.concatenate(part) for part in zip(*levels, strict=True))
    tags = np.append(tags, np.zeros(WIDTH, np.uint32))  # a load of lanes may pass the last leaf
    return AdaptiveGrid(tags, np.cumsum(np.append(0, sizes)), splits, frames)


def _split_level(
    boxes: Boxes, tags: IndexArray, marks: Int64Array, full: Int64Array, workers: int | None
) -> tuple[Int64Array, Float64Array, IndexArray, Int64Array]:
    """Split the full cells where that helps. Returns them, their frames and the subcells' lists."""

    def for_each(step: Callable[..., None], *arrays: Array) -> None:
        spans = weighted_spans(np.cumsum(marks[full + 1] - marks[full]), _BOXES_PER_SPAN)
        parallel_map(lambda span: step(boxes, tags, marks, full, *arrays, *span), spans, workers)

    frames, counts = np.zeros((len(full), 3, 2)), np.zeros((len(full), SUBCELLS), np.int64)
    for_each(_measure, frames, counts)
    sizes, listed = marks[full + 1] - marks[full], counts.sum(axis=1)
    cheaper = (counts * counts).sum(axis=1) / 2 + _TESTS_PER_LISTING * listed < sizes * sizes / 2
    # A split that only parts a cluster from outliers saves nothing yet, but lets the cell shrink.
    helps = cheaper | ((listed < 1.1 * sizes) & (counts.max(axis=1) < sizes))
    full, frames = full[helps], frames[helps]
    next_marks = np.cumsum(np.append(0, counts[helps]))
    next_tags = np.empty(next_marks[-1], np.uint32)
    for_each(_scatter, frames, next_marks[:-1].reshape(-1, SUBCELLS).copy(), next_tags)
    return full, frames, next_tags, next_marks


@inline
def _range_along(frame: Float64Array, boxes: Boxes, tag: int, axis: int) -> SubcellRange:
    lower, upper = interval(boxes, tag, axis)
    start, per_length = frame[axis, 0], frame[axis, 1]
    return bucket(lower, start, per_length, WAYS), bucket(upper, start, per_length, WAYS)


@inline
def subcells(frame: Float64Array, boxes: Boxes, tag: int, found: IndexArray, start: int) -> int:
    """Write (subcell, the box's tag there) for each subcell that a box reaches.

    They go into `found` from `start` on, and the result is where they end.
    """
    x_first, x_last = _range_along(frame, boxes, tag, 0)
    y_first, y_last = _range_along(frame, boxes, tag, 1)
    z_first, z_last = _range_along(frame, boxes, tag, 2) if dimensions(boxes) == 3 else (0, 0)
    for z in range(z_first, z_last + 1):
        for y in range(y_first, y_last + 1):
            for x in range(x_first, x_last + 1):
                found[start] = (z * WAYS + y) * WAYS + x
                found[start + 1] = tag | (x > x_first) | (y > y_first) << 1 | (z > z_first) << 2
                start += 2
    return start


@helper
def _shrink(boxes: Boxes, tags: IndexArray, frame: Float64Array) -> None:
    """Fit the frame to the finite lower corners that lie in the cell."""
    for axis in range(dimensions(boxes)):
        low, high = np.inf, -np.inf
        for k in range(len(tags)):
            prefetch_box(boxes, tags, k)
            lower, _ = interval(boxes, tags[k], axis)
            if abs(lower) < np.inf and not tags[k] >> axis & 1:
                low, high = lesser(low, lower), greater(high, lower)
        if high - low > 1e-290:
            frame[axis, 0], frame[axis, 1] = low, WAYS / (high - low)


@kernel
def _measure(
    boxes: Boxes,
    tags: IndexArray,
    marks: Int64Array,
    cells: Int64Array,
    frames: Float64Array,
    counts: Int64Array,
    start: int,
    stop: int,
) -> None:
    found = local_array(_FOUND_NUMBERS, np.uint32)
    for k in range(start, stop):
        members = tags[marks[cells[k]] : marks[cells[k] + 1]]
        _shrink(boxes, members, frames[k])
        for tag in members:
            for at in range(0, subcells(frames[k], boxes, tag, found, 0), 2):
                counts[k, found[at]] += 1


@kernel
def _scatter(
    boxes: Boxes,
    tags: IndexArray,
    marks: Int64Array,
    cells: Int64Array,
    frames: Float64Array,
    places: Int64Array,
    dealt: IndexArray,
    start: int,
    stop: int,
) -> None:
    found = local_array(_FOUND_NUMBERS, np.uint32)
    for k in range(start, stop):
        members = tags[marks[cells[k]] : marks[cells[k] + 1]]
        for member in range(len(members)):
            prefetch_box(boxes, members, member)
            for at in range(0, subcells(frames[k], boxes, members[member], found, 0), 2):
                dealt[places[k, found[at]]] = found[at + 1]
                places[k, found[at]] += 1
