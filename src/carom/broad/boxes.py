"""One or two arrays of boxes under one numbering, and the tags by which cells list them.

A box that straddles cells is listed in each. Its tag has a bit for each axis along which it began
in an earlier cell, and a pair counts only where the two tags share no bit. That is the one cell
which holds the lower corner of their overlap, so no duplicate ever needs removing.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Array, Float64Array, IndexArray
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, prefetch

AXIS_BITS = 3
BEGAN_EARLIER = (1 << AXIS_BITS) - 1
MAX_BOXES = 2**28 - 1  # as many as a BVH holds

# How many rows ahead a gather asks for memory.
LOOK_AHEAD = 32


class Boxes(NamedTuple):
    """Rows of (n, 2d) bounds, lower then upper corner. The second set's follow the first's."""

    first: Float64Array
    second: Float64Array


def one_set(boxes: Float64Array) -> Boxes:
    return Boxes(boxes, boxes[:0])


def tags_of(rows: Array) -> IndexArray:
    return (rows << AXIS_BITS).astype(np.uint32)


def all_tags(start: int, stop: int) -> IndexArray:
    return np.arange(start << AXIS_BITS, stop << AXIS_BITS, 1 << AXIS_BITS, dtype=np.uint32)


@inline
def dimensions(boxes: Boxes) -> int:
    return boxes.first.shape[1] >> 1


@inline
def tag_row(tag: int) -> int:
    return int64(tag) >> AXIS_BITS


@inline
def interval(boxes: Boxes, tag: int, axis: int) -> tuple[float, float]:
    """A box's lower and upper bound along an axis."""
    array, row = boxes.first, tag_row(tag)
    if row >= len(array):
        array, row = boxes.second, row - len(array)
    return array[row, axis], array[row, axis + dimensions(boxes)]


@inline
def prefetch_box(boxes: Boxes, tags: IndexArray, index: int) -> None:
    """Ask for the box that a loop over `tags` will soon reach."""
    if index + LOOK_AHEAD < len(tags):
        array, row = boxes.first, tag_row(tags[index + LOOK_AHEAD])
        if row >= len(array):
            array, row = boxes.second, row - len(array)
        prefetch(array, row * array.shape[1])
        prefetch(array, (row + 1) * array.shape[1] - 1)


@inline
def bucket(value: float, start: float, per_length: float, buckets: int) -> int:
    """The bucket of a value, clamped. It never falls as the value rises, so no pair is lost."""
    return int64(lesser(greater((value - start) * per_length, 0.0), buckets - 1.0))
