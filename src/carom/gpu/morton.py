"""Order boxes along Morton's curve through their centres.

A code begins with the number of the box's set. Then comes a bit for each axis along which the box
is long, which keeps parallel rods together and huge boxes apart, and up to 20 more for each axis.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import (
    Point,
    add,
    greater,
    lesser,
    lower_corner,
    max_norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.gpu.boxes import Aabb, box_at, center_of, given_box, merge_box, merged_box
from carom.gpu.buckets import CROWD, Buckets, blank_buckets, deal, sort_dealt
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.pyramid import build_pyramid, range_boxes
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import int64, leading_zeros

_MOST_WORDS = 4  # beyond so many nested scales a tree is slow, though still right
_CODE_BITS = 63
_LONG = 8.0  # times the spacing of evenly spread boxes
_SAMPLES = 1024  # their bounds leave out a thousandth of the boxes on each side, and most outliers
_SPARE = 1 / 32  # of each side, so that the grid has room for the rest that are no outliers
_FEW_BUCKETS = 1 << 21  # so many are cleared and summed in about the time that a launch takes
_BUCKETS_PER_THREAD = 16


class Curve(NamedTuple):
    order: Int64Array  # the row at each rank
    codes: Int64Array  # (words, n), by rank


class _Grid(NamedTuple):
    set_size: int
    bits: int  # for each axis
    long_share: float  # of the side of the bounds


def _grid_for(count: int, set_size: int) -> _Grid:
    bits = (_CODE_BITS - (count // set_size - 1).bit_length()) // 3 - 1
    return _Grid(set_size, bits, _LONG / max(set_size ** (1 / 3), 4 * _LONG))


def morton_order(
    work: Workspace, name: str, boxes: DeviceArray, set_size: int | None = None
) -> Curve:
    """Sort some boxes or points, of which each `set_size` rows keep their own range of ranks.

    It takes five launches and no read-back, and `name` for its buffers and its counters, which
    must be fresh. Where boxes crowd into a small part of their bounds their order is arbitrary, and
    the counter `crowded(name)` is raised.
    """
    count = len(boxes)
    grid = _grid_for(count, set_size or count)
    # There are two to four buckets a row, or eight times as many while that is free.
    sets, bits = count // grid.set_size, grid.set_size.bit_length() + 1
    bits += min((_FEW_BUCKETS // (sets << bits) >> 1).bit_length(), 3)
    buckets = blank_buckets(work, name, sets << bits, count)
    bounds = work.counter(f"{name} bounds", 6)
    threads = max(min(count, _SAMPLES), len(buckets.sizes) // _BUCKETS_PER_THREAD)
    work.device.launch(_survey, threads, boxes, threads, bounds, buckets.sizes)
    work.device.launch(_deal, count, boxes, bounds, grid, bits, buckets)
    order, codes = sort_dealt(work, name, buckets)
    return Curve(order, codes.reshape(1, count))


def along_curve(device: Device, boxes: DeviceArray, set_size: int) -> Curve:
    """As `morton_order`, but it waits for the device, and puts crowds in order too.

    A crowd in one cell, as a far outlier leaves, gets a further word of code, for a grid over its
    own bounds.
    """
    xp, count = device.xp, len(boxes)
    none, whole = xp.empty(0, np.int64), xp.zeros(1, np.int64)
    codes = _cell_codes(device, boxes, None, whole, none, set_size)
    order = xp.argsort(codes)
    words = [codes[order]]
    cells = words[0]  # by rank, equal within a cell
    while len(words) < _MOST_WORDS and count > CROWD and (cells[CROWD:] == cells[:-CROWD]).any():
        begins = _changes(device, cells)
        cells = xp.cumsum(begins) - 1
        codes = _cell_codes(device, boxes, order, xp.flatnonzero(begins), cells, count)
        finer = xp.lexsort(xp.stack([codes, cells]))
        order = order[finer]
        words.append(codes[finer])
        parted = _changes(device, words[-1]) & ~begins
        if not parted.any():
            break
        cells = xp.cumsum(begins | parted)
    return Curve(order, xp.stack(words) if len(words) > 1 else words[0].reshape(1, count))


def _changes(device: Device, values: DeviceArray) -> DeviceArray:
    return device.xp.concatenate([device.xp.ones(1, np.bool_), values[1:] != values[:-1]])


def _cell_codes(
    device: Device,
    boxes: DeviceArray,
    order: DeviceArray | None,
    starts: DeviceArray,
    cells: DeviceArray,
    set_size: int,
) -> DeviceArray:
    """The code of each rank: the number of its set, then its place in a grid over its cell."""
    centers = build_pyramid(device, boxes, order, of_centers=True)
    bounds, codes = range_boxes(device, centers, starts), device.xp.empty(len(boxes), np.int64)
    order = device.xp.empty(0, np.int64) if order is None else order
    grid = _grid_for(len(boxes), set_size)
    device.launch(_encode, len(boxes), boxes, order, bounds, cells, grid, codes)
    return codes


@inline
def shared_bits(codes: Int64Array, rank: int) -> int:
    """How many leading bits a rank shares with the next: of their codes, then of themselves."""
    for word in range(len(codes)):
        if codes[word, rank] != codes[word, rank + 1]:
            return 64 * word + leading_zeros(codes[word, rank] ^ codes[word, rank + 1])
    return 64 * len(codes) + leading_zeros(rank ^ rank + 1)


@inline
def _spread(value: int) -> int:
    """Put two zeros between each two bits of a 21-bit number."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@inline
def _cell(offset: float, side: float, grid: _Grid) -> int:
    share = lesser(greater(offset / side, 0.0), 1.0 - 2.0**-30)  # 0 for NaN
    return int64(share * (1 << grid.bits))


@inline
def _code(grid: _Grid, bounds: Aabb, box: Aabb, row: int) -> int:
    """The code of a box. A centre outside the bounds counts as the nearest point in them."""
    center = lower_corner(upper_corner(center_of(box), bounds[0]), bounds[1])
    offset, side = subtract(center, bounds[0]), max_norm(subtract(bounds[1], bounds[0]))
    sizes, code = subtract(box[1], box[0]), row // grid.set_size << 3 * (grid.bits + 1)
    for axis in range(3):
        is_long = int64(sizes[axis] > grid.long_share * side)
        code |= _spread(is_long << grid.bits | _cell(offset[axis], side, grid)) << axis
    return code


@inline
def _used_bits(grid: _Grid, sides: Point, may_be_long: bool) -> int:
    """The bits in which the codes of one set can differ. Flat bounds leave many out."""
    used = 0
    for axis in range(3):
        cells = (1 << 64 - leading_zeros(_cell(sides[axis], max_norm(sides), grid))) - 1
        used |= _spread(int64(may_be_long) << grid.bits | cells) << axis
    return used


@per_thread
def _survey(
    thread: int, boxes: Float64Array, threads: int, bounds: Int64Array, sizes: Int32Array
) -> None:
    """Empty the buckets, and bound a sample of the centres: one from each stretch of the rows."""
    for bucket in range(thread, len(sizes), threads):
        sizes[bucket] = 0
    samples = min(len(boxes), _SAMPLES)
    if thread < samples:
        chance = int64(mixed_with(mixed_with(np.uint64(0), thread + 1), 0) >> np.uint64(32))
        row = (thread * len(boxes) + chance % len(boxes)) // samples
        center = center_of(given_box(boxes, row))
        merge_box(bounds, (center, center))


@per_thread
def _deal(
    row: int, boxes: Float64Array, counters: Int64Array, grid: _Grid, bits: int, buckets: Buckets
) -> None:
    """A bucket is the number of a set, and so many leading bits of a code, of those in use."""
    lower, upper = merged_box(counters)
    spare = scaled(subtract(upper, lower), _SPARE)
    bounds = subtract(lower, spare), add(upper, spare)
    code = _code(grid, bounds, given_box(boxes, row), row)
    used = _used_bits(grid, subtract(bounds[1], bounds[0]), boxes.shape[1] > 3)
    bucket = code >> 3 * (grid.bits + 1)
    for _ in range(bits):
        top = 63 - leading_zeros(used | 1)
        bucket, used = bucket << 1 | (code & used) >> top & 1, used & ~(1 << top)
    deal(buckets, row, code, bucket)


@per_thread
def _encode(
    rank: int,
    boxes: Float64Array,
    order: Int64Array,
    bounds: Float64Array,  # of the centres in each cell
    cells: Int64Array,  # of each rank; empty if there is but one
    grid: _Grid,
    codes: Int64Array,
) -> None:
    box = given_box(boxes, order[rank] if len(order) else rank)
    codes[rank] = _code(grid, box_at(bounds, cells[rank] if len(cells) else 0), box, rank)
