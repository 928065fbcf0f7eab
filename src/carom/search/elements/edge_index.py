"""Find an edge's row in `Mesh.edges`, by an index that is built from the edges' owning faces."""

import weakref
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.primitives import lowest_bit
from carom.search.elements.owners import Owners, find_owners, following
from carom.shapes.snapshot import MeshHierarchy


class EdgeIndex(NamedTuple):
    keys: Int64Array  # the `pair_key` of each edge, in order
    starts: Int64Array  # for each vertex, the first edge whose lower end is not before it


_known: "weakref.WeakKeyDictionary[MeshHierarchy, EdgeIndex]" = weakref.WeakKeyDictionary()


def edge_index(layout: MeshHierarchy, owners: Owners) -> EdgeIndex:
    """The index of a mesh, cached by its hierarchy. `owners` is reused unless it welds vertices."""
    if layout not in _known:
        faces, count = layout.connectivity.faces, len(layout.connectivity.welded)
        if not np.array_equal(owners.corners, owners.welded):
            owners = find_owners(layout.hierarchy, faces, np.arange(count, dtype=np.uint32))
        keys, counts = np.empty(faces.size, np.int64), np.zeros(count + 1, np.int64)
        keys = keys[: _list_owned(owners, keys, counts)]
        keys.sort()
        _known[layout] = EdgeIndex(keys, counts.cumsum())
    return _known[layout]


@kernel
def _list_owned(owners: Owners, keys: Int64Array, counts: Int64Array) -> int:
    total = 0
    for node in range(len(owners.edges)):
        corners, places = owners.corners[node], owners.edges[node]
        while places:
            place, places = lowest_bit(places), places & (places - 1)
            keys[total] = pair_key(corners[place], corners[following(place)])
            counts[key_rows(keys[total])[0] + 1] += 1
            total += 1
    return total


@inline
def edge_number(index: EdgeIndex, lower: int, upper: int) -> int:
    key, start, stop = pair_key(lower, upper), index.starts[lower], index.starts[lower + 1]
    while stop - start > 1:
        middle = (start + stop) >> 1
        start, stop = (start, middle) if index.keys[middle] > key else (middle, stop)
    return start
