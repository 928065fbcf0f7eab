"""Sort the keys of each atom."""

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH, load, splat, store, to_float64, where

LONGEST_RANKED = 128  # NumPy sorts a longer list sooner, the call included
RANKED_AT_ONCE = 4 * WIDTH  # the keys need so much padding


@inline
def sort_by_rank(keys: Int64Array, count: int) -> None:
    """Put each of some distinct keys after as many as are less. No branch depends on a key."""
    given, ranks = local_array(LONGEST_RANKED, np.int64), local_array(LONGEST_RANKED, np.float64)
    for block in range(0, count, RANKED_AT_ONCE):
        a, b = load(keys, block), load(keys, block + WIDTH)
        c, d = load(keys, block + 2 * WIDTH), load(keys, block + 3 * WIDTH)
        rank_a = rank_b = rank_c = rank_d = to_float64(splat(0.0))
        for k in range(count):
            key = keys[k]
            rank_a, rank_b = where(key < a, rank_a + 1, rank_a), where(key < b, rank_b + 1, rank_b)
            rank_c, rank_d = where(key < c, rank_c + 1, rank_c), where(key < d, rank_d + 1, rank_d)
        for k in range(4):
            store(given, block + k * WIDTH, (a, b, c, d)[k])
            store(ranks, block + k * WIDTH, (rank_a, rank_b, rank_c, rank_d)[k])
    for k in range(count):
        keys[int64(ranks[k])] = given[k]


def sort_long_lists(keys: Int64Array, counts: Int64Array) -> None:
    """Sort those of the lists, which follow each other, that are too long to be ranked."""
    long = counts > LONGEST_RANKED
    if long.any():
        for stop, count in zip(counts.cumsum()[long].tolist(), counts[long].tolist(), strict=True):
            keys[stop - count : stop].sort()
