"""Count the pairs that threads find, and put them in order."""

import threading
from typing import Any

import numpy as np

from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.checks import integer
from carom.runtime.errors import TooManyPairs


class PairCounter:
    """Holds a query to its `max_pairs`."""

    def __init__(self, max_pairs: Any) -> None:
        self._limit = integer(max_pairs, "max_pairs", 0)
        self._total = 0
        self._lock = threading.Lock()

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
    """Rows of (batch, i, j) in order, as the first column and the other two."""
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
