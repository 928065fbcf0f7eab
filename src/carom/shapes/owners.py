"""Give each vertex and each edge one owning face, so that a search over faces meets it once.

Of the vertices that are joined, and of the edges between such, the lowest number stands for all.
"""

import weakref
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, IndexArray, Int32Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import WIDTH
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64
from carom.shapes.snapshot import Layout
from carom.trees.build import EMPTY
from carom.trees.refit import list_corners

# Corner k of the face in a lane has the place `k * 8 + lane`, and so has its edge to corner k + 1.
PLACES = 3 * WIDTH
_NONE = -1


class Owners(NamedTuple):
    """The elements in each bottom node of a hierarchy."""

    corners: Int32Array  # (nodes, 3, 8): the vertex at each place
    joined: Int32Array  # the same, with one number for vertices that are joined
    vertices: Int32Array  # (nodes,): a bit for each place that owns its vertex
    edges: Int32Array  # and for each that owns its edge


_known: "weakref.WeakKeyDictionary[Layout, tuple[IndexArray, Owners]]" = weakref.WeakKeyDictionary()


def owners_of(layout: Layout, joined: IndexArray) -> Owners:
    """Kept with the layout for as long as the same vertices are joined."""
    known = _known.get(layout)
    if known is None or not np.array_equal(known[0], joined):
        known = _known[layout] = joined, _find_owners(layout, joined)
    return known[1]


def parted(joined: IndexArray, traits: Array) -> IndexArray:
    """The same, but with vertices joined only where their rows of `traits` are equal too."""
    seams = np.flatnonzero(joined != np.arange(len(joined)))
    if np.array_equal(traits[seams], traits[joined[seams]]):
        return joined
    rows = np.column_stack([joined, traits])
    _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return firsts[kinds.reshape(-1)].astype(np.uint32)


def _find_owners(layout: Layout, joined: IndexArray) -> Owners:
    hierarchy, faces = layout.hierarchy, layout.connectivity.faces
    numbers = np.arange(len(joined), dtype=np.uint32)
    corners = list_corners(hierarchy, faces, numbers)
    common = corners if np.array_equal(joined, numbers) else list_corners(hierarchy, faces, joined)
    owners = Owners(corners, common, *np.zeros((2, len(corners)), np.int32))
    best, last = np.full((2, len(joined)), _NONE, np.int64)
    _choose(hierarchy.children, owners, best, last, np.empty(corners.size, np.int64))
    return owners


@inline
def following(place: int) -> int:
    """The place of the next corner of the same face."""
    return place + WIDTH if place < 2 * WIDTH else place - 2 * WIDTH


@inline
def at_place(table: Int32Array, node: int, place: int) -> int:
    return int64(table[node, place >> 3, place & 7])


@inline
def _edge_key(table: Int32Array, spot: int) -> int:
    """A spot is `node * 32 + place`."""
    node, place = spot >> 5, spot & 31
    return pair_key(at_place(table, node, place), at_place(table, node, following(place)))


@kernel
def _choose(
    children: Int32Array, owners: Owners, best: Int64Array, last: Int64Array, links: Int64Array
) -> None:
    """`last` and `links` chain the edges by their lower end; `best` is a spot for each vertex."""
    corners, joined, vertices, edges = owners
    for node in range(len(children)):
        for place in range(PLACES):
            if children[node, place & 7] < EMPTY:
                spot, vertex = node << 5 | place, at_place(joined, node, place)
                rival, number = best[vertex], at_place(corners, node, place)
                if rival == _NONE or number < at_place(corners, rival >> 5, rival & 31):
                    best[vertex] = spot
                lower = _edge_key(joined, spot) >> 32
                links[node * PLACES + place], last[lower] = last[lower], spot
    for vertex in range(len(best)):
        if best[vertex] != _NONE:
            vertices[best[vertex] >> 5] |= 1 << (best[vertex] & 31)
            best[vertex] = _NONE
    for lower in range(len(last)):
        spot = last[lower]
        while spot != _NONE:
            key = _edge_key(joined, spot)
            upper = key & 0xFFFFFFFF
            rival = best[upper]
            if rival == _NONE or _edge_key(joined, rival) != key:
                best[upper] = spot
                edges[spot >> 5] |= int64(upper != lower) << (spot & 31)
            elif _edge_key(corners, spot) < _edge_key(corners, rival):
                best[upper] = spot
                edges[rival >> 5] &= ~(1 << (rival & 31))
                edges[spot >> 5] |= int64(upper != lower) << (spot & 31)
            spot = links[(spot >> 5) * PLACES + (spot & 31)]
