"""Weld the vertices that are at equal positions, and find how the faces then connect."""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import point_at, same
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import float_bits, int64, prefetch
from carom.shapes.topology.components import merge_sets
from carom.shapes.topology.edges import (
    check_edges,
    count_edges,
    flood_shells,
    list_edges,
    pair_edges,
    welded_corners,
)
from carom.shapes.topology.shells import Shells, consistent_shells, find_shells

NO_VERTEX = 2**32 - 1
_LOOK_AHEAD = 16


class Topology(NamedTuple):
    closed: bool  # every edge has an even number of faces
    oriented: bool  # and they run along it as often one way as the other
    components: IndexArray  # one vertex of each connected component
    shells: Shells | None = None  # None for an open mesh, and for a single manifold shell


def find_topology(faces: IndexArray, welded: IndexArray) -> Topology:
    """An ordinary mesh, which is open or has manifold shells, costs a few passes and no sort."""
    starts = np.zeros(len(welded) + 2, np.uint32)
    if not count_edges(faces, welded, starts):
        return Topology(False, False, find_components(faces, welded))
    edges, neighbours = np.empty((faces.size, 3), np.uint32), np.empty(4 * len(faces), np.uint32)
    list_edges(faces, welded, starts, edges)
    none_collapsed = starts[-1] == faces.size
    if none_collapsed and pair_edges(edges, np.zeros(2 * len(welded), np.uint32), neighbours):
        labels = np.full(len(faces), -1, np.int32)
        count = flood_shells(neighbours, np.empty(len(faces) + 1, np.uint32), labels)
        if count == 1:
            return Topology(True, True, edges[0, :1].copy())
        shells = consistent_shells(labels.astype(np.int64)) if count else None
        return Topology(True, True, find_components(faces, welded), shells)
    parents, scratch = np.arange(len(faces), dtype=np.uint32), np.zeros((len(welded), 2), np.int32)
    closed, oriented, manifold, count = check_edges(starts, edges, scratch, parents)
    has_shells = closed and not (manifold and count <= 1)
    shells = find_shells(welded[faces].astype(np.int64)) if has_shells else None
    return Topology(closed, oriented, find_components(faces, welded), shells)


def weld_vertices(vertices: Float64Array) -> IndexArray:
    """For each vertex, the first vertex at the same position."""
    table_bits = (2 * len(vertices)).bit_length() + 1
    welded = np.empty(len(vertices), np.uint32)
    find_equal_vertices(
        vertices, np.full(1 << table_bits, NO_VERTEX, np.uint32), 64 - table_bits, welded
    )
    return welded


def used_vertices(faces: IndexArray) -> Int64Array:
    """The vertices that belong to some face, in order."""
    return np.flatnonzero(np.bincount(faces.ravel()))


def find_components(faces: IndexArray, welded: IndexArray) -> IndexArray:
    """The first vertex of each connected component of the surface."""
    parents = np.full(len(welded), NO_VERTEX, np.uint32)
    return parents[: connect_vertices(faces, welded, parents)].copy()


def find_boundary(faces: IndexArray, welded: IndexArray) -> IndexArray:
    """(k, 2): the directed edges that are left when those that run opposite ways have cancelled."""
    starts = welded[faces].astype(np.int64)
    ends = np.roll(starts, -1, axis=1)
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    keys, edges = np.unique(keys.ravel(), return_inverse=True)
    excess = np.bincount(edges, np.sign(ends - starts).ravel()).astype(np.int64)
    upward = np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.uint32)
    return np.where(excess[:, None] > 0, upward, upward[:, ::-1]).repeat(np.abs(excess), axis=0)


@inline
def _hash(vertices: Float64Array, vertex: int) -> np.uint64:
    mixed = np.uint64(0)
    for axis in range(3):
        coordinate = vertices[vertex, axis] + 0.0  # turns -0 into 0
        mixed = mixed_with(mixed, float_bits(coordinate))
    return mixed


@kernel
def find_equal_vertices(
    vertices: Float64Array, table: IndexArray, shift: int, welded: IndexArray
) -> None:
    for vertex in range(len(vertices)):
        welded[vertex] = _hash(vertices, vertex) >> np.uint64(shift)
    for vertex in range(len(vertices)):
        if vertex + _LOOK_AHEAD < len(vertices):
            prefetch(table, welded[vertex + _LOOK_AHEAD])
        place, position = int64(welded[vertex]), point_at(vertices, vertex)
        while table[place] != NO_VERTEX and not same(point_at(vertices, table[place]), position):
            place = (place + 1) & (len(table) - 1)
        if table[place] == NO_VERTEX:
            table[place] = vertex
        welded[vertex] = table[place]


@kernel
def connect_vertices(faces: IndexArray, welded: IndexArray, parents: IndexArray) -> int:
    """Union-find over the corners. Leaves the roots at the front of `parents`, and counts them."""
    for face in range(len(faces)):
        for vertex in welded_corners(faces, welded, face):
            parents[vertex] = vertex
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        merge_sets(parents, a, b)
        merge_sets(parents, a, c)
    count = 0
    for vertex in range(len(parents)):
        if parents[vertex] == vertex:
            parents[count] = vertex
            count += 1
    return count
