"""Order boxes along Morton's curve through their centres.

A code begins with a bit for each axis along which the box is long, which keeps parallel rods
together and huge boxes apart, and has 20 more for each axis. Where that leaves a crowd in one cell,
as a far outlier does, the crowd gets a further word of code, for a grid over its own bounds.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import greater, lesser, max_norm, subtract
from carom.gpu.boxes import box_at, given_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.pyramid import build_pyramid, range_boxes
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64

MOST_WORDS = 4  # beyond so many nested scales a tree is slow, though still right
_CODE_BITS = 63
_CROWD = 64  # so many in one cell are quicker to test against each other than to sort again
_LONG = 8.0  # times the spacing of evenly spread boxes


class Curve(NamedTuple):
    order: Int64Array  # the row at each rank
    codes: Int64Array  # (words, n), by rank


class _Grid(NamedTuple):
    bounds: Float64Array  # of the centres in each cell
    cells: Int64Array  # of each rank; empty if there is but one
    set_size: int
    bits: int  # for each axis
    long_share: float  # of the side of the bounds


def along_curve(device: Device, boxes: DeviceArray, set_size: int) -> Curve:
    """Sort the boxes along the curve. Each set of `set_size` rows keeps its own range of ranks."""
    xp, count = device.xp, len(boxes)
    none, whole = xp.empty(0, np.int64), xp.zeros(1, np.int64)
    codes = _cell_codes(device, boxes, None, whole, none, set_size)
    order = xp.argsort(codes)
    words = [codes[order]]
    cells = words[0]  # by rank, equal within a cell
    while len(words) < MOST_WORDS and count > _CROWD and (cells[_CROWD:] == cells[:-_CROWD]).any():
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
    bits = (_CODE_BITS - (len(boxes) // set_size - 1).bit_length()) // 3 - 1
    grid = _Grid(bounds, cells, set_size, bits, _LONG / max(set_size ** (1 / 3), 4 * _LONG))
    order = device.xp.empty(0, np.int64) if order is None else order
    device.launch(_encode, len(boxes), boxes, order, centers.levels, grid, codes)
    return codes


@inline
def _spread(value: int) -> int:
    """Put two zeros between each two bits of a 21-bit number."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@per_thread
def _encode(
    rank: int,
    boxes: Float64Array,
    order: Int64Array,
    centers: Float64Array,
    grid: _Grid,
    codes: Int64Array,
) -> None:
    lower, upper = box_at(grid.bounds, grid.cells[rank] if len(grid.cells) else 0)
    offset, side = subtract(box_at(centers, rank)[0], lower), max_norm(subtract(upper, lower))
    box = given_box(boxes, order[rank] if len(order) else rank)
    sizes, code = subtract(box[1], box[0]), rank // grid.set_size << 3 * (grid.bits + 1)
    for axis in range(3):
        share = lesser(greater(offset[axis] / side, 0.0), 1.0 - 2.0**-30)  # 0 for NaN
        is_long = int64(sizes[axis] > grid.long_share * side)
        code |= _spread(is_long << grid.bits | int64(share * (1 << grid.bits))) << axis
    codes[rank] = code
