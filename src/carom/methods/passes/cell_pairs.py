"""From pairs of cells to the pairs of their octants, and in the end of their fragments."""

import numpy as np

from carom.gpu.boxes import EMPTY_BOX, box_at, boxes_meet, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import (
    BODY_PAIR,
    KEY,
    NOTES,
    Frontier,
    Traversal,
    count_tests,
    entry_of,
    hand_on,
    note,
)
from carom.methods.passes.blocks import OWNER, SIDE, START_A, START_B, STOP_A, STOP_B
from carom.methods.passes.cells import FragmentCells
from carom.methods.passes.fragments import Fragments
from carom.methods.passes.grid import MemberGrid, place_of
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import count_bits, int64, local_array, lowest_bit

# A word has a bit for each pair of octants, `8 * a + b`. These are the pairs in which a, or b, is
# in the lower half along each axis.
_LOWER_A = 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF
_LOWER_B = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
_EVERY_A = 0x0101010101010101


def octant_pairs(device: Device, cells: FragmentCells, pairs: DeviceArray, cuts: int) -> Traversal:
    """A traversal that finds the octants that hold faces and meet.

    `pairs` has rows of (body pair, cell << 32 | cell), for cells after `cuts` cuts.
    """
    return Traversal(device, _pair_octants, len(pairs), cells.grid, cells.totals, pairs, cuts)


def fragment_ranges(device: Device, cells: FragmentCells, pairs: DeviceArray) -> DeviceArray:
    """The two ranges of fragments, as `blocks_of` takes them, for pairs of the smallest cells."""
    columns = [pairs[:, BODY_PAIR]]
    for cell in (pairs[:, KEY] >> 32, pairs[:, KEY] & 0xFFFFFFFF):
        start = cells.starts[cell]
        columns += [start, start + cells.totals[cell + 1] - cells.totals[cell]]
    return device.xp.stack(columns, axis=1)


def fragment_pairs(device: Device, cells: FragmentCells, blocks: DeviceArray) -> Traversal:
    """A traversal that finds the fragments whose boxes meet, in blocks of `fragment_ranges`."""
    return Traversal(device, _pair_fragments, len(blocks), cells.fragments, blocks)


@inline
def _half(grid: MemberGrid, cell: int, cuts: int, axis: int, half: int) -> tuple[float, float]:
    """The two ends, along an axis, of the lower or upper half of a cell."""
    member, finer = cell >> 3 * cuts, grid.cuts - cuts - 1
    first = 2 * place_of(cell, cuts)[axis] + half << finer
    return grid.lows[member, axis, first], grid.highs[member, axis, first + (1 << finer) - 1]


@inline
def _holds_faces(totals: Int64Array, cell: int, finer: int) -> int:
    return int64(totals[cell + 1 << 3 * finer] > totals[cell << 3 * finer])


@per_thread
def _pair_octants(
    thread: int,
    frontier: Frontier,
    grid: MemberGrid,
    totals: Int64Array,
    pairs: Int64Array,
    cuts: int,
) -> None:
    pair = pairs[entry_of(frontier, thread)[0]]
    (a, b), finer, full_a, full_b = key_rows(pair[KEY]), grid.cuts - cuts - 1, 0, 0
    for octant in range(8):
        full_a |= 0xFF * _holds_faces(totals, 8 * a + octant, finer) << 8 * octant
        full_b |= _EVERY_A * _holds_faces(totals, 8 * b + octant, finer) << octant
    meeting = full_a & full_b
    count_tests(frontier, thread, count_bits(meeting))
    for axis in range(3):
        for half_a in range(2):
            low_a, high_a = _half(grid, a, cuts, axis, half_a)
            for half_b in range(2):
                low_b, high_b = _half(grid, b, cuts, axis, half_b)
                apart = -int64((low_a > high_b) | (low_b > high_a))
                meeting &= ~((_LOWER_A[axis] ^ -half_a) & (_LOWER_B[axis] ^ -half_b) & apart)
    notes, count = local_array(NOTES, np.int64), 0
    while meeting:
        bit, meeting = lowest_bit(meeting), meeting & (meeting - 1)
        count = note(
            frontier, pair[BODY_PAIR], notes, count, 8 * a + (bit >> 3) << 32 | 8 * b + (bit & 7)
        )
    hand_on(frontier, pair[BODY_PAIR], notes, range(0), notes, count)


@per_thread
def _pair_fragments(
    thread: int, frontier: Frontier, fragments: Fragments, blocks: Int64Array
) -> None:
    """Pair the fragments of one block.

    Few fragments of one cell reach the filled part of the other, so those are picked out first.
    """
    block, boxes = blocks[entry_of(frontier, thread)[0]], fragments.boxes
    near, notes = local_array(SIDE, np.int64), local_array(NOTES, np.int64)
    filled, size, count = EMPTY_BOX, 0, 0
    for a in range(block[START_A], block[STOP_A]):
        filled = union(filled, box_at(boxes, a))
    for b in range(block[START_B], block[STOP_B]):
        near[size] = b
        size += boxes_meet(filled, box_at(boxes, b))
    for k in range(size):
        box = box_at(boxes, near[k])
        for a in range(block[START_A], block[STOP_A]):
            if boxes_meet(box, box_at(boxes, a)):
                count = note(frontier, block[OWNER], notes, count, a << 32 | near[k])
    hand_on(frontier, block[OWNER], notes, range(0), notes, count)
    tests = block[STOP_B] - block[START_B] + size * (block[STOP_A] - block[START_A])
    count_tests(frontier, thread, tests)
