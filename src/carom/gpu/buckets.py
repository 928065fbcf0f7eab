"""Sort rows by their codes without waiting for the device, as CuPy's own sort does.

The rows are dealt into buckets by a counting sort, and each then counts the lesser codes in its own
bucket. An overfull bucket is left in any order, so that the work stays linear.
"""

from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import DeviceArray, per_thread
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64

CROWD = 64  # so many with one code are quicker to test against each other than to sort again
_FULL = 1024  # rows in a bucket, beyond which counting would cost more than a radix sort


class Buckets(NamedTuple):
    sizes: Int32Array  # of each bucket; the caller sets them to 0
    codes: Int64Array  # of each row
    places: Int64Array  # of each row: its bucket, then 32 bits for its turn in there


def crowded(name: str) -> str:
    return f"{name} crowded"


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
    """New arrays of the row and the code at each rank. An overfull bucket gets one of its codes.

    If more than a `CROWD` then have one code, the counter `crowded(name)` is raised.
    """
    device, count = work.device, len(buckets.codes)
    ends = work.array(f"{name} ends", buckets.sizes.shape, np.int32)
    dealt = work.array(f"{name} dealt", (count, 2), np.int64)
    order, codes = device.xp.empty(count, np.int64), device.xp.empty(count, np.int64)
    device.xp.cumsum(buckets.sizes, dtype=np.int32, out=ends)
    device.launch(_scatter, count, buckets, ends, dealt)
    device.launch(_arrange, count, ends, dealt, order, codes, work.counter(crowded(name)))
    return order, codes


@per_thread
def _scatter(row: int, buckets: Buckets, ends: Int32Array, dealt: Int64Array) -> None:
    bucket, turn = buckets.places[row] >> 32, buckets.places[row] & 0xFFFFFFFF
    place = ends[bucket] - 1 - turn
    dealt[place, 0], dealt[place, 1] = buckets.codes[row], bucket << 32 | row


@per_thread
def _arrange(
    place: int,
    ends: Int32Array,
    dealt: Int64Array,
    order: Int64Array,
    codes: Int64Array,
    is_crowded: Int64Array,
) -> None:
    code, tag = dealt[place, 0], dealt[place, 1]
    start, stop = int64(ends[(tag >> 32) - 1]) if tag >> 32 else 0, int64(ends[tag >> 32])
    if stop - start > _FULL:
        rank, code, equals = place, dealt[start, 0], stop - start
    else:
        rank, equals = start, 0
        for other in range(start, stop):
            rank += dealt[other, 0] < code
            if dealt[other, 0] == code:
                rank, equals = rank + (dealt[other, 1] < tag), equals + 1
    if equals > CROWD:
        is_crowded[0] = 1
    order[rank], codes[rank] = tag & 0xFFFFFFFF, code
