"""Compact what the threads of a launch keep, and put pairs in order."""

from typing import Any, NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray, PerThread, per_thread
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows


class KeptRows(NamedTuple):
    rows: Int64Array  # (threads, width)
    total: Int64Array  # (1,)


def compact(
    device: Device, work: PerThread, threads: int, width: int, *arguments: Any
) -> DeviceArray:
    """Launch `work(thread, kept, *arguments)`, and return the (k, width) rows that it keeps.

    A thread may `keep` at most one row.
    """
    kept = KeptRows(device.xp.empty((threads, width), np.int64), device.xp.zeros(1, np.int64))
    device.launch(work, threads, kept, *arguments)
    return kept.rows[: int(device.to_host(kept.total)[0])].copy()


@inline
def keep(kept: KeptRows, values: tuple[int, ...]) -> None:
    place = atomic_add(kept.total, 0, 1)
    for column in range(len(values)):
        kept.rows[place, column] = values[column]


def concatenated(device: Device, chunks: list[DeviceArray], *row_shape: int) -> DeviceArray:
    """Int64 chunks end to end. The list may be empty."""
    if not chunks:
        return device.xp.empty((0, *row_shape), np.int64)
    return chunks[0] if len(chunks) == 1 else device.xp.concatenate(chunks)


def sorted_rows(device: Device, rows: DeviceArray) -> DeviceArray:
    """Sort (k, width) integers by their first column, then their second, and so on."""
    if len(rows) < 2:
        return rows
    return rows[device.xp.lexsort(device.xp.ascontiguousarray(rows.T[::-1]))]


def unpacked(device: Device, keys: DeviceArray, offset: int = 0) -> DeviceArray:
    """Keys as (k, 2) pairs, less `offset` in the second column."""
    pairs = device.xp.empty((len(keys), 2), np.int64)
    device.launch(_unpack, len(keys), device.xp.ascontiguousarray(keys), offset, pairs)
    return pairs


@per_thread
def _unpack(k: int, keys: Int64Array, offset: int, pairs: Int64Array) -> None:
    first, second = key_rows(keys[k])
    pairs[k, 0], pairs[k, 1] = first, second - offset
