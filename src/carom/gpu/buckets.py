"""Sort rows by their codes without waiting for the device, as CuPy's own sort does.

The rows are dealt into buckets by a counting sort, and each then counts the lesser codes in its own
bucket. A crowded bucket is left in any order, so that the work stays linear.
"""

from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import DeviceArray, per_thread
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64

_CROWD = 1024  # rows in a bucket, beyond which counting would cost more than a radix sort


class Buckets(NamedTuple):
    sizes: Int32Array  # of each bucket; the caller sets them to 0
    codes: Int64Array  # of each row
    places: Int64Array  # of each row: its bucket, then 32 bits for its turn in there


def blank_buckets(work: Workspace, name: str, buckets: int, rows: int) -> Buckets:
    return Buckets(
        work.array(f"{name} sizes", (buckets,), np.int32),
        work.array(f"{name} codes", (rows,), np.int64),
        work.array(f"{name} places", (rows,), np.int64),
    )


@inline
def deal(buckets: Buckets, row: int, code: int, bucket: int) -> None:
    """Enter a row. A greater code must not have a lesser bucket."""
    buckets.codes[row] = code
    buckets.places[row] = bucket << 32 | int64(atomic_add(buckets.sizes, bucket, 1))


def sort_dealt(work: Workspace, name: str, buckets: Buckets) -> tuple[DeviceArray, DeviceArray]:
    """New arrays of the row and the code at each rank. All of a crowd get one of its codes."""
    device, count = work.device, len(buckets.codes)
    ends = work.array(f"{name} ends", buckets.sizes.shape, np.int32)
    dealt = work.array(f"{name} dealt", (count, 2), np.int64)
    order, codes = device.xp.empty(count, np.int64), device.xp.empty(count, np.int64)
    device.xp.cumsum(buckets.sizes, dtype=np.int32, out=ends)
    device.launch(_scatter, count, buckets, ends, dealt)
    device.launch(_arrange, count, ends, dealt, order, codes)
    return order, codes


@per_thread
def _scatter(row: int, buckets: Buckets, ends: Int32Array, dealt: Int64Array) -> None:
    bucket, turn = buckets.places[row] >> 32, buckets.places[row] & 0xFFFFFFFF
    place = ends[bucket] - 1 - turn
    dealt[place, 0], dealt[place, 1] = buckets.codes[row], bucket << 32 | row


@per_thread
def _arrange(
    place: int, ends: Int32Array, dealt: Int64Array, order: Int64Array, codes: Int64Array
) -> None:
    code, tag = dealt[place, 0], dealt[place, 1]
    start, stop = int64(ends[(tag >> 32) - 1]) if tag >> 32 else 0, int64(ends[tag >> 32])
    if stop - start > _CROWD:
        rank, code = place, dealt[start, 0]
    else:
        rank = start
        for other in range(start, stop):
            rank += dealt[other, 0] < code or (dealt[other, 0] == code and dealt[other, 1] < tag)
    order[rank], codes[rank] = tag & 0xFFFFFFFF, code
