"""Boxes stored by coordinate, and the scan that tests each against a run of others in SIMD lanes.

The lanes are float64, so a pair that the scan reports does overlap.
"""

from typing import NamedTuple

import numpy as np

from carom.broad.boxes import BEGAN_EARLIER, Boxes, dimensions, interval, prefetch_box, tag_row
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Flags, bits, load, store

_NOTES = 512
_NOTE_NUMBERS = 3 * _NOTES
_BUDGET = 1 << 25  # tests in one call, some ten milliseconds


class Columns(NamedTuple):
    """Boxes by coordinate. A set ends in eight places of NaN, so a scan may overshoot its run."""

    bounds: Float64Array  # (2d, places)
    tags: IndexArray
    run_starts: IndexArray  # each box is tested against the places from here
    run_stops: IndexArray  # to here


def new_columns(count: int, width: int) -> Columns:
    """Room for `count` boxes of `width` bounds, in one set or two."""
    places = (count + 2 * WIDTH) | 72  # rows a power of two apart would share cache sets
    return Columns(np.empty((width, places)), *np.zeros((3, places), np.uint32))


@inline
def put_in_columns(columns: Columns, place: int, boxes: Boxes, tag: int) -> None:
    count = dimensions(boxes)
    columns.tags[place] = tag
    columns.bounds[0, place], columns.bounds[count, place] = interval(boxes, tag, 0)
    columns.bounds[1, place], columns.bounds[count + 1, place] = interval(boxes, tag, 1)
    if count == 3:
        columns.bounds[2, place], columns.bounds[5, place] = interval(boxes, tag, 2)


@inline
def end_set(columns: Columns, place: int) -> None:
    for row in range(len(columns.bounds)):
        store(columns.bounds[row], place, np.nan)
    for k in range(place, place + WIDTH):
        columns.run_starts[k] = columns.run_stops[k] = 0


@kernel
def put_set(columns: Columns, start: int, boxes: Boxes, tags: IndexArray) -> None:
    """Store a set in the order given, each box to be tested against all that follow it."""
    for k in range(len(tags)):
        prefetch_box(boxes, tags, k)
        put_in_columns(columns, start + k, boxes, tags[k])
        columns.run_starts[start + k] = start + k + 1
        columns.run_stops[start + k] = start + len(tags)
    end_set(columns, start + len(tags))


@inline
def overlap_along(bounds: Float64Array, axis: int, place: int, lower: float, upper: float) -> Flags:
    """Which of the eight boxes from `place` on meet an interval."""
    lowers = load(bounds, axis * bounds.shape[1] + place)
    uppers = load(bounds, (axis + (len(bounds) >> 1)) * bounds.shape[1] + place)
    return (lowers <= upper) & (uppers >= lower)


@kernel
def scan(columns: Columns, start: int, stop: int, keys: Int64Array, count: int) -> tuple[int, int]:
    """Append the pairs of a range of places to `keys`, while it has room and for a bounded time.

    Returns the place reached and the new count. Hits are first noted without a branch, since no
    processor can predict them.
    """
    bounds, notes = columns.bounds, local_array(_NOTE_NUMBERS, np.uint32)
    upper, last, noted, budget = len(bounds) >> 1, (len(bounds) >> 1) - 1, 0, _BUDGET
    for place in range(start, stop):
        other, end = int64(columns.run_starts[place]), int64(columns.run_stops[place])
        if count + WIDTH * noted + (end - other) > len(keys) or budget < 0:
            return place, _write_pairs(columns.tags, notes, noted, keys, count)
        budget -= end - other
        x, y, z = bounds[0, place], bounds[1, place], bounds[last, place]
        x_end = bounds[upper, place]
        y_end = bounds[upper + 1, place]
        z_end = bounds[upper + last, place]
        while other < end:
            meet = overlap_along(bounds, 0, other, x, x_end) & overlap_along(
                bounds, 1, other, y, y_end
            )
            found = bits(meet & overlap_along(bounds, last, other, z, z_end))
            at = 3 * (noted & (_NOTES - 1))
            notes[at], notes[at + 1], notes[at + 2] = place, other, found
            noted += found != 0
            other += WIDTH
            if noted == _NOTES:
                count, noted = _write_pairs(columns.tags, notes, noted, keys, count), 0
    return stop, _write_pairs(columns.tags, notes, noted, keys, count)


@helper
def _write_pairs(
    tags: IndexArray, notes: IndexArray, noted: int, keys: Int64Array, count: int
) -> int:
    """Append the noted pairs to `keys`, and return the new count.

    A note is a place, the first of eight other places, and a bit for each of those that it meets.
    """
    for k in range(noted):
        tag, found = int64(tags[notes[3 * k]]), int64(notes[3 * k + 2])
        while found:
            other = tags[notes[3 * k + 1] + lowest_bit(found)]
            keys[count] = pair_key(tag_row(tag), tag_row(other))
            count += tag & other & BEGAN_EARLIER == 0
            found &= found - 1
    return count
