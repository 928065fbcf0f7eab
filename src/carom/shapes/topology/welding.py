"""How the faces of a soup hang together, once vertices at equal positions are joined."""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import lesser, point_at, same
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import float_bits, int64, prefetch

_NONE = 2**32 - 1
_LOOK_AHEAD = 16


class Topology(NamedTuple):
    closed: bool  # every edge has an even number of faces
    oriented: bool  # and they run along it as often one way as the other
    components: IndexArray  # one vertex of each connected piece


def find_topology(faces: IndexArray, welded: IndexArray) -> Topology:
    count = len(welded)
    starts, edges = np.zeros(count + 2, np.uint32), np.empty(faces.size, np.uint32)
    _list_edges(faces, welded, starts, edges)
    closed, oriented = _check_edges(starts, edges, np.zeros(count, np.int32))
    return Topology(closed, oriented, find_components(faces, welded))


def weld_vertices(vertices: Float64Array) -> IndexArray:
    """For each vertex, the first vertex at the same position."""
    table_bits = (2 * len(vertices)).bit_length() + 1
    welded = np.empty(len(vertices), np.uint32)
    _join(vertices, np.full(1 << table_bits, _NONE, np.uint32), 64 - table_bits, welded)
    return welded


def used_vertices(faces: IndexArray) -> Int64Array:
    """Those that some face has, in order."""
    return np.flatnonzero(np.bincount(faces.ravel()))


def find_components(faces: IndexArray, welded: IndexArray) -> IndexArray:
    """The first vertex of each connected piece of the surface."""
    parents = np.full(len(welded), _NONE, np.uint32)
    return parents[: _connect(faces, welded, parents)].copy()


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
def _join(vertices: Float64Array, table: IndexArray, shift: int, welded: IndexArray) -> None:
    for vertex in range(len(vertices)):
        welded[vertex] = _hash(vertices, vertex) >> np.uint64(shift)
    for vertex in range(len(vertices)):
        if vertex + _LOOK_AHEAD < len(vertices):
            prefetch(table, welded[vertex + _LOOK_AHEAD])
        place, position = int64(welded[vertex]), point_at(vertices, vertex)
        while table[place] != _NONE and not same(point_at(vertices, table[place]), position):
            place = (place + 1) & (len(table) - 1)
        if table[place] == _NONE:
            table[place] = vertex
        welded[vertex] = table[place]


@inline
def welded_corners(faces: IndexArray, welded: IndexArray, face: int) -> tuple[int, int, int]:
    return welded[faces[face, 0]], welded[faces[face, 1]], welded[faces[face, 2]]


@kernel
def _list_edges(
    faces: IndexArray, welded: IndexArray, starts: IndexArray, edges: IndexArray
) -> None:
    """Group edges by their lower vertex. An entry is twice the upper, plus 1 if it runs down."""
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        for start, end in ((a, b), (b, c), (c, a)):
            starts[lesser(start, end) + 2] += 1
    for vertex in range(2, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        for start, end in ((a, b), (b, c), (c, a)):
            low = lesser(start, end)
            edges[starts[low + 1]] = 2 * (start ^ end ^ low) + np.uint32(start > end)
            starts[low + 1] += 1


@kernel
def _check_edges(starts: IndexArray, edges: IndexArray, balance: Int32Array) -> tuple[bool, bool]:
    oriented = True
    for vertex in range(len(balance)):
        for k in range(starts[vertex], starts[vertex + 1]):
            balance[edges[k] >> 1] += 1 - 2 * int64(edges[k] & 1)
        balance[vertex] = 0  # an edge from a vertex to itself is no edge
        for k in range(starts[vertex], starts[vertex + 1]):
            excess = balance[edges[k] >> 1]
            if excess:
                if excess & 1:
                    return False, False
                oriented, balance[edges[k] >> 1] = False, 0
    return True, oriented


@inline
def _root(parents: IndexArray, vertex: int) -> int:
    while parents[vertex] != vertex:
        parents[vertex] = parents[parents[vertex]]
        vertex = parents[vertex]
    return vertex


@kernel
def _connect(faces: IndexArray, welded: IndexArray, parents: IndexArray) -> int:
    """Union-find over the corners. Leaves the roots at the front of `parents`, and counts them."""
    for face in range(len(faces)):
        for vertex in welded_corners(faces, welded, face):
            parents[vertex] = vertex
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        a, b, c = _root(parents, a), _root(parents, b), _root(parents, c)
        parents[a] = parents[b] = parents[c] = lesser(lesser(a, b), c)
    count = 0
    for vertex in range(len(parents)):
        if parents[vertex] == vertex:
            parents[count] = vertex
            count += 1
    return count
