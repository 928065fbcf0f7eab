"""Tell the pairs of faces of one mesh that share a welded vertex from those that do not."""

import numpy as np

from carom.broad.collector import BATCH
from carom.runtime.arrays import BoolArray, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.threads import parallel_map, spans
from carom.search.self_search import SelfSearch
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.edges import welded_corners


def split_adjacent(connectivity: Connectivity, keys: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Split keys of two faces, in either order, into the adjacent and the rest, as `pair_key`s."""
    keys, adjacent = keys.copy(), np.empty(len(keys), np.bool_)
    _mark_adjacent(connectivity.faces, connectivity.welded, keys, adjacent)
    return keys[adjacent], keys[~adjacent]


def propose_apart(search: SelfSearch, keys: Int64Array, workers: int | None) -> None:
    """Test those of the pairs that are not adjacent. `search_fans` tests the others."""
    connectivity, candidates = search.snapshot.connectivity, search.candidates()

    def test(span: tuple[int, int]) -> None:
        candidates.keep(split_adjacent(connectivity, keys[slice(*span)])[1])

    parallel_map(test, spans(len(keys), BATCH), workers)


@inline
def are_adjacent(faces: IndexArray, welded: IndexArray, i: int, j: int) -> bool:
    (a, b, c), shares = welded_corners(faces, welded, i), False
    for corner in welded_corners(faces, welded, j):
        shares |= (corner == a) | (corner == b) | (corner == c)
    return shares


@kernel
def _mark_adjacent(
    faces: IndexArray, welded: IndexArray, keys: Int64Array, adjacent: BoolArray
) -> None:
    for k in range(len(keys)):
        i, j = key_rows(keys[k])
        keys[k], adjacent[k] = pair_key(i, j), are_adjacent(faces, welded, i, j)
