"""Find the equal rows of an array, with a hash table that all threads fill at once."""

import numpy as np

from carom.gpu.atomics import atomic_min, compare_and_swap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import int64

_FREE = -1


def first_equal_rows(device: Device, rows: DeviceArray) -> DeviceArray:
    """For each of (n, k) integer rows, the first row that equals it."""
    xp, rows = device.xp, device.xp.ascontiguousarray(rows, np.int64)
    bits = (2 * len(rows)).bit_length() + 1
    table, places = xp.full(1 << bits, _FREE, np.int64), xp.empty(len(rows), np.int64)
    device.launch(_enter, len(rows), rows, bits, table, places)
    return table[places]


def position_bits(device: Device, points: DeviceArray) -> DeviceArray:
    """Integers that are equal just where the float64 coordinates are."""
    return device.xp.where(points == 0.0, 0.0, points).view(np.int64)


@inline
def _equal(rows: Int64Array, i: int, j: int) -> bool:
    equal = True
    for column in range(rows.shape[1]):
        equal &= rows[i, column] == rows[j, column]
    return equal


@per_thread
def _enter(row: int, rows: Int64Array, bits: int, table: Int64Array, places: Int64Array) -> None:
    """Enter a row in the hash table. A place, once taken, only ever passes to an equal row."""
    mixed = np.uint64(0)
    for column in range(rows.shape[1]):
        mixed = mixed_with(mixed, rows[row, column])
    place = int64(mixed >> np.uint64(64 - bits))
    holder = compare_and_swap(table, place, _FREE, row)
    while holder != _FREE and not _equal(rows, holder, row):
        place = (place + 1) & (len(table) - 1)
        holder = compare_and_swap(table, place, _FREE, row)
    if holder > row:
        atomic_min(table, place, row)
    places[row] = place
