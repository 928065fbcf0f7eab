"""Boxes on a Dask cluster of local processes, each with capped memory.

`python -m benchmarks.cluster MILLIONS` runs another size.
"""

import sys
import time

import dask
import dask.array as da
import numpy as np

import carom
import carom.dask
from benchmarks.harness import CORES, cores, duration, expect, report
from benchmarks.workloads import Array
from carom.dask.local import local_client

CAP = 3_000_000_000
WORKERS = 2
ROWS_PER_CHUNK = 1_000_000


def uniform_chunk(count: int, number: int) -> Array:
    """As `boxes_uniform` for so many in all. Every chunk is spread over the whole domain."""
    rng, shape = np.random.default_rng(number), (ROWS_PER_CHUNK, 3)
    centers = rng.uniform(0, (8 * count / 3) ** (1 / 3), shape)
    halves = rng.uniform(0.25, 0.75, shape)
    return np.hstack([centers - halves, centers + halves])


def digest(pairs: Array) -> Array:
    """(1, 2): how many, and a sum that changes with any pair, in any order."""
    i, j = pairs.astype(np.uint64).T
    mixed = (i << np.uint64(32) | j) * np.uint64(0x9E3779B97F4A7C15)
    return np.array([[len(pairs), (mixed ^ mixed >> np.uint64(29)).sum()]], np.uint64)


def peak_memory() -> int:
    """Of this process since it was started. `ru_maxrss` would inherit that of its parent."""
    with open("/proc/self/status", encoding="ascii") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def run(millions: int = 30) -> None:
    count = millions * ROWS_PER_CHUNK
    boxes = np.vstack([uniform_chunk(count, number) for number in range(millions)])
    carom.box_pairs(boxes[:1000])
    start = time.perf_counter()
    pairs = carom.box_pairs(boxes, max_pairs=2 * count, workers=1)
    seconds, memory = time.perf_counter() - start, peak_memory()
    expected = digest(pairs)[0]
    name = f"{millions}M boxes, {len(pairs):,} pairs"
    report(name, f"one thread, no cap: peak {memory / 1e9:.2f} GB", duration(seconds))
    del boxes, pairs
    with cores(len(CORES)):
        for sort in True, False:
            _on_a_cluster(millions, sort, expected)


def _on_a_cluster(millions: int, sort: bool, expected: Array) -> None:
    """The time includes making the boxes, and reducing each chunk of pairs to its digest."""
    make, count = dask.delayed(uniform_chunk, pure=True), millions * ROWS_PER_CHUNK
    boxes = da.concatenate(
        [da.from_delayed(make(count, k), (ROWS_PER_CHUNK, 6), float) for k in range(millions)]
    )
    with local_client(WORKERS, CAP) as client, dask.config.set(scheduler=client):
        carom.dask.box_pairs(boxes[:20_000].rechunk(2000)).compute()
        workers, start = set(client.run(peak_memory)), time.perf_counter()
        pairs = carom.dask.box_pairs(boxes, sort=sort)
        found = pairs.map_blocks(digest, chunks=(1, 2), dtype=np.uint64).compute().sum(axis=0)
        seconds, peaks = time.perf_counter() - start, client.run(peak_memory)
    expect(found, expected, "the pairs of one machine")
    expect(set(peaks) == workers, True, "no worker was restarted")
    peak = max(peaks.values())
    detail = f"{WORKERS} workers: peak {peak / 1e9:.2f} GB in one"
    report(f"on Dask, sort={sort}", detail, duration(seconds), "≤ 3 GB each", peak <= CAP)


if __name__ == "__main__":
    run(int(sys.argv[1]))
