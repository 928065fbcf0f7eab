"""Cut pairs of ranges of fragments into blocks, so that no thread has much to do."""

from collections.abc import Iterator

import numpy as np

from carom.gpu.device import Device, DeviceArray, per_thread
from carom.methods.passes.fragments import runs_of, starts_of
from carom.runtime.arrays import Int64Array
from carom.runtime.threads import checkpoint, spans

# The columns of a pair of ranges, and of a block.
OWNER, START_A, STOP_A, START_B, STOP_B, RANGE_NUMBERS = range(6)
SIDE = 64  # of a block, at most: the bits of a word


def blocks_of(device: Device, ranges: DeviceArray, most: int) -> Iterator[DeviceArray]:
    """Yield the blocks of some pairs of ranges, up to `most` at a time. Each keeps its `OWNER`."""
    down, across = (
        (ranges[:, stop] - ranges[:, start] + (SIDE - 1)) // SIDE
        for start, stop in ((START_A, STOP_A), (START_B, STOP_B))
    )
    starts = starts_of(device, down * across)
    for first, stop in spans(int(device.to_host(starts[-1:])[0]), most):
        checkpoint()
        blocks = device.xp.empty((stop - first, RANGE_NUMBERS), np.int64)
        runs = runs_of(device, starts, first, stop)
        device.launch(_cut, len(blocks), ranges, across, starts, runs, first, blocks)
        yield blocks


@per_thread
def _cut(
    k: int,
    ranges: Int64Array,
    across: Int64Array,
    starts: Int64Array,
    runs: Int64Array,
    first: int,
    blocks: Int64Array,
) -> None:
    run = runs[k]
    whole, block, place = ranges[run], blocks[k], first + k - starts[run]
    row = place // across[run]
    start_a = whole[START_A] + SIDE * row
    start_b = whole[START_B] + SIDE * (place - row * across[run])
    block[OWNER], block[START_A], block[START_B] = whole[OWNER], start_a, start_b
    block[STOP_A] = min(start_a + SIDE, whole[STOP_A])
    block[STOP_B] = min(start_b + SIDE, whole[STOP_B])
