"""Test all pairs of boxes, reduce the result to a hierarchy of tiles, and read only the hits.

A tile is a word with a bit for each of its 64 parts that holds a hit, and the parts of tile t are
the tiles from 64 t + 1 on. The levels are: all, runs of blocks, blocks, and the rows of a block,
whose parts are pairs of boxes.
"""

from collections.abc import Iterator

import numpy as np

from carom.gpu.boxes import box_at, boxes_meet
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import NOTES, STACK, Frontier, Traversal, entry_of, hand_on, note
from carom.methods.passes.blocks import OWNER, SIDE, START_A, START_B, STOP_A, STOP_B, blocks_of
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.primitives import int64, local_array, lowest_bit

_MOST_BLOCKS = SIDE * SIDE
_RUNS, _BLOCKS, _ROWS = 1, 1 + SIDE, 1 + SIDE + _MOST_BLOCKS  # the first tile of each level


def meeting_boxes(
    device: Device, boxes: DeviceArray, ranges: DeviceArray, *, within: bool = False
) -> Iterator[DeviceArray]:
    """Yield rows of (body pair, box << 32 | box), for pairs of ranges as `blocks_of` takes them.

    `within` one range, the second box is never before the first.
    """
    xp, columns = device.xp, device.xp.ascontiguousarray(boxes.T)
    for blocks in blocks_of(device, ranges, _MOST_BLOCKS):
        tiles = xp.zeros(_ROWS + SIDE * len(blocks), np.int64)
        device.launch(_test_row, SIDE * len(blocks), boxes, columns, blocks, within, tiles)
        for first, count in ((_BLOCKS, len(blocks)), (_RUNS, SIDE), (0, 1)):
            device.launch(_reduce, count, first, tiles)
        yield from Traversal(device, _read, 1, blocks, tiles)


@per_thread
def _test_row(
    row: int,
    boxes: Float64Array,
    columns: Float64Array,
    blocks: Int64Array,
    within: bool,
    tiles: Int64Array,
) -> None:
    """Test one row of a block. `columns` is the boxes by coordinate, so the loop vectorises."""
    block = blocks[row // SIDE]
    a, first = block[START_A] + row % SIDE, block[START_B]
    if a < block[STOP_A]:
        box, hits = box_at(boxes, a), 0
        for b in range(max(first, a) if within else first, block[STOP_B]):
            lower = columns[0, b], columns[1, b], columns[2, b]
            upper = columns[3, b], columns[4, b], columns[5, b]
            hits |= int64(boxes_meet(box, (lower, upper))) << b - first
        tiles[_ROWS + row] = hits


@per_thread
def _reduce(k: int, first: int, tiles: Int64Array) -> None:
    hits = 0
    for part in range(SIDE):
        hits |= int64(tiles[SIDE * (first + k) + 1 + part] != 0) << part
    tiles[first + k] = hits


@per_thread
def _read(thread: int, frontier: Frontier, blocks: Int64Array, tiles: Int64Array) -> None:
    """Read one tile, which is the key. Its parts that hold hits are left to the next round."""
    tile = entry_of(frontier, thread)[1]
    parts, notes = local_array(STACK, np.int64), local_array(NOTES, np.int64)
    hits, row, size, count = tiles[tile], max(tile - _ROWS, 0), 0, 0
    block = blocks[row // SIDE]
    while hits:
        part, hits = lowest_bit(hits), hits & (hits - 1)
        if tile < _ROWS:
            parts[size], size = SIDE * tile + 1 + part, size + 1
        else:
            key = block[START_A] + row % SIDE << 32 | block[START_B] + part
            count = note(frontier, block[OWNER], notes, count, key)
    hand_on(frontier, block[OWNER], parts, range(size), notes, count)
