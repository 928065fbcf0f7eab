"""Count the pairs that threads find, and put them in order."""

import itertools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.checks import integer
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.errors import TooManyPairs
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map, weighted_spans

_KEYS_WORTH_BUCKETS = 100_000
_KEYS_PER_BUCKET = 16_384  # with their copy and their rows they fit a 512 KiB cache
_MOST_BUCKETS = 2048  # with more, the writes would evict each other's cache lines
_LONGEST_ROW = 12  # on average; NumPy's vectorised sort beats insertion beyond


class PairCounter:
    """Counts a query's pairs from any thread, and raises `TooManyPairs` past `max_pairs`."""

    def __init__(self, max_pairs: Any) -> None:
        self._limit = integer(max_pairs, "max_pairs", 0)
        self._total = 0
        self._lock = threading.Lock()

    @property
    def room(self) -> int:
        """How many more pairs may be counted."""
        return min(self._limit - self._total, 2**62)

    def add(self, count: int) -> int:
        """Count more pairs, and return `count`."""
        with self._lock:
            self._total += count
            if self._total > self._limit:
                raise TooManyPairs(
                    f"there are more than {self._limit:,} pairs; raise max_pairs to list them all"
                )
        return count


def sorted_triples(triples: Int32Array) -> tuple[Int64Array, Int64Array]:
    """Sort rows of (batch, i, j), and return the (k,) batch numbers and the (k, 2) pairs."""
    batch, i, j = triples.T
    batch_bits, i_bits, j_bits = (
        int(column.max(initial=0)).bit_length() for column in (batch, i, j)
    )
    if batch_bits + i_bits + j_bits > 63:
        ordered = triples[np.lexsort((j, i, batch))]
        return ordered[:, 0].astype(np.int64), ordered[:, 1:].astype(np.int64)
    keys = (batch.astype(np.int64) << i_bits | i) << j_bits | j
    keys.sort()
    pairs = np.empty((len(keys), 2), np.int64)
    np.bitwise_and(keys, (1 << j_bits) - 1, out=pairs[:, 1])
    keys >>= j_bits
    np.bitwise_and(keys, (1 << i_bits) - 1, out=pairs[:, 0])
    keys >>= i_bits
    return keys, pairs


@inline
def pair_key(a: int, b: int) -> int:
    """Two row numbers as one integer, the lower first, so that keys sort as pairs do."""
    return (int64(a) << 32 | int64(b)) if a < b else (int64(b) << 32 | int64(a))


@inline
def key_rows(key: int) -> tuple[int, int]:
    return key >> 32, key & 0xFFFFFFFF


def pairs_from_keys(
    chunks: list[Int64Array], rows: int, offset: int, sort: bool, workers: int | None
) -> Int64Array:
    """Unpack chunks of `pair_key`s into (k, 2) pairs, less `offset` in the second column.

    The first row of every pair is below `rows`. `chunks` may be emptied, to free its memory.
    """
    ends = list(itertools.accumulate(map(len, chunks), initial=0))
    pairs = np.empty((ends[-1], 2), np.int64)
    if len(pairs) < _KEYS_WORTH_BUCKETS:
        keys = chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, np.int64), *chunks])
        if sort:
            keys.sort()
        _unpack(keys, offset, pairs)
    elif sort:
        _sort_by_buckets(chunks, rows, offset, pairs, workers)
    else:
        parallel_map(
            lambda k: _unpack(chunks[k], offset, pairs[ends[k] : ends[k + 1]]),
            range(len(chunks)),
            workers,
        )
    return pairs


def _sort_by_buckets(
    chunks: list[Int64Array], rows: int, offset: int, pairs: Int64Array, workers: int | None
) -> None:
    """Deal the keys into ranges of rows that fit the cache, then finish each range by itself."""
    buckets = min(max(len(pairs), rows) // _KEYS_PER_BUCKET + 1, _MOST_BUCKETS)
    row_bits = (rows // buckets).bit_length()
    groups = weighted_spans(np.cumsum([len(chunk) for chunk in chunks]), len(pairs) // 16)
    counts = np.zeros((len(groups), (rows >> row_bits) + 1), np.int64)

    def for_each_chunk(step: Callable[[Int64Array, int], None]) -> None:
        def run(group: int) -> None:
            for chunk in chunks[slice(*groups[group])]:
                step(chunk, group)

        parallel_map(run, range(len(groups)), workers)

    for_each_chunk(lambda chunk, group: _count_keys(chunk, 32 + row_bits, counts[group]))
    ends = np.cumsum(counts.T).reshape(-1, len(groups)).T
    places, starts = np.ascontiguousarray(ends - counts), np.append(0, ends[-1])
    # Each bucket waits in the front half of its own part of the result.
    places += starts[:-1]
    flat = pairs.reshape(-1)
    for_each_chunk(lambda chunk, group: _deal_keys(chunk, 32 + row_bits, places[group], flat))
    chunks.clear()

    def finish(span: tuple[int, int]) -> None:
        bounds = starts[span[0] : span[1] + 1]
        spare = np.empty(np.diff(bounds).max(), np.int64)
        row_ends = np.empty(1 << row_bits, np.int64)
        for start, stop in itertools.pairwise(bounds.tolist()):
            keys, ordered = flat[2 * start : start + stop], spare[: stop - start]
            if not _sort_short_rows(keys, row_ends, ordered):
                ordered.sort()
            _unpack(ordered, offset, pairs[start:stop])

    parallel_map(finish, weighted_spans(starts[1:], len(pairs) // 16), workers)


@kernel
def _count_keys(keys: Int64Array, shift: int, counts: Int64Array) -> None:
    for key in keys:
        counts[key >> shift] += 1


@kernel
def _deal_keys(keys: Int64Array, shift: int, places: Int64Array, out: Int64Array) -> None:
    for key in keys:
        bucket = key >> shift
        out[places[bucket]] = key
        places[bucket] += 1


@kernel
def _sort_short_rows(keys: Int64Array, row_ends: Int64Array, out: Int64Array) -> bool:
    """Sort the keys into `out`: a counting sort by first row, then insertion within each row.

    If the rows are too long for insertion, `out` is left grouped by row and the result is False.
    """
    mask = len(row_ends) - 1
    for row in range(len(row_ends)):
        row_ends[row] = 0
    for key in keys:
        row_ends[key >> 32 & mask] += 1
    total = moves = 0
    for row in range(len(row_ends)):
        count = row_ends[row]
        row_ends[row], total, moves = total, total + count, moves + count * count
    for key in keys:
        row = key >> 32 & mask
        out[row_ends[row]] = key
        row_ends[row] += 1
    if moves > _LONGEST_ROW * len(keys):
        return False
    for k in range(1, len(out)):
        key, place = out[k], k
        while place and out[place - 1] > key:
            out[place] = out[place - 1]
            place -= 1
        out[place] = key
    return True


@kernel
def _unpack(keys: Int64Array, offset: int, pairs: Int64Array) -> None:
    for k in range(len(keys)):
        first, second = key_rows(keys[k])
        pairs[k, 0], pairs[k, 1] = first, second - offset
