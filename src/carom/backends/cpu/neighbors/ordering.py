"""Sort the keys of each atom."""

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH, load, splat, store, to_float64, where
from carom.search.periodic.cells import prefetch_image
from carom.search.periodic.plan import Plan, code_bits

_VECTORS = 3  # of keys that are ranked at once; most lists need one or two rounds
RANKED_AT_ONCE = _VECTORS * WIDTH  # the keys need so much padding
LONGEST_RANKED = 6 * RANKED_AT_ONCE  # NumPy sorts a longer list sooner, the call included


@inline
def sort_by_rank(plan: Plan, keys: Int64Array, count: int) -> None:
    """Put each of some distinct keys after as many as are less. No branch depends on a key.

    Memory would be idle meanwhile, so this also starts to fetch the atoms that the keys name.
    """
    given, ranks = local_array(LONGEST_RANKED, np.int64), local_array(LONGEST_RANKED, np.float64)
    for block in range(0, count, RANKED_AT_ONCE):
        a, b, c = load(keys, block), load(keys, block + WIDTH), load(keys, block + 2 * WIDTH)
        rank_a = rank_b = rank_c = to_float64(splat(0.0))
        for k in range(count):
            key = keys[k]
            prefetch_image(plan.wrapped, key >> code_bits(plan))
            rank_a = where(key < a, rank_a + 1, rank_a)
            rank_b = where(key < b, rank_b + 1, rank_b)
            rank_c = where(key < c, rank_c + 1, rank_c)
        for k in range(_VECTORS):
            store(given, block + k * WIDTH, (a, b, c)[k])
            store(ranks, block + k * WIDTH, (rank_a, rank_b, rank_c)[k])
    for k in range(count):
        keys[int64(ranks[k])] = given[k]


def sort_long_lists(keys: Int64Array, counts: Int64Array) -> None:
    """Sort those of the lists, which follow each other, that are too long to be ranked."""
    long = counts > LONGEST_RANKED
    if long.any():
        for stop, count in zip(counts.cumsum()[long].tolist(), counts[long].tolist(), strict=True):
            keys[stop - count : stop].sort()
