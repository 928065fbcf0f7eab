"""Find an edge's row in `Mesh.edges` or `Curves.edges`, by an index in sorted order."""

import weakref
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.primitives import lowest_bit
from carom.search.elements.owners import Owners, find_owners, following, is_unwelded, owners_of
from carom.shapes.snapshot import MeshHierarchy


class EdgeIndex(NamedTuple):
    keys: Int64Array  # the `pair_key` of each edge, in order
    starts: Int64Array  # for each vertex, the first edge whose lower end is not before it
    rows: Int64Array = np.empty(0, np.int64)  # of each key, unless that is its place here


_known: "weakref.WeakKeyDictionary[MeshHierarchy, EdgeIndex]" = weakref.WeakKeyDictionary()


def edge_index(layout: MeshHierarchy, welded: IndexArray) -> EdgeIndex:
    """The index of a mesh, cached by its hierarchy. `welded` is that of the search at hand."""
    if layout not in _known:
        faces, count = layout.connectivity.faces, len(layout.connectivity.welded)
        owners = owners_of(layout, welded)
        if not is_unwelded(welded):
            owners = find_owners(layout.hierarchy, faces, np.arange(count, dtype=np.uint32))
        keys, counts = np.empty(faces.size, np.int64), np.zeros(count + 1, np.int64)
        keys = keys[: _list_owned(owners, keys, counts)]
        keys.sort()
        _known[layout] = EdgeIndex(keys, counts.cumsum())
    return _known[layout]


def capsule_index(layout: MeshHierarchy) -> EdgeIndex:
    """The index of curves, or of points as edges of no length. A repeated edge is its first row."""
    if layout not in _known:
        faces, count = layout.connectivity.faces, len(layout.connectivity.welded)
        start, end = faces[:, 0].astype(np.int64), faces[:, 1].astype(np.int64)
        keys = np.minimum(start, end) << 32 | np.maximum(start, end)
        is_in_order = (keys[1:] > keys[:-1]).all()
        keys, rows = (keys, keys[:0]) if is_in_order else np.unique(keys, return_index=True)
        starts = np.bincount((keys >> 32) + 1, minlength=count + 1).cumsum()
        _known[layout] = EdgeIndex(keys, starts, rows)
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
    return index.rows[start] if len(index.rows) else start
