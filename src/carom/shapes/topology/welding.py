"""Weld the vertices that are at equal positions, and find how the faces then connect."""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import lesser, point_at, same
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import float_bits, int64, prefetch
from carom.shapes.topology.components import labels_of_forest, merge_sets
from carom.shapes.topology.shells import Shells, consistent_shells, find_shells

_NONE = 2**32 - 1
_LOOK_AHEAD = 16
# What is noted of an edge: its faces that run up less those that run down, and ~ its first face.
_BALANCE, _FIRST_FACE = range(2)


class Topology(NamedTuple):
    closed: bool  # every edge has an even number of faces
    oriented: bool  # and they run along it as often one way as the other
    components: IndexArray  # one vertex of each connected component
    shells: Shells | None = None  # None for an open mesh, and for a single manifold shell


def find_topology(faces: IndexArray, welded: IndexArray) -> Topology:
    """An ordinary mesh, which is open or is one manifold shell, costs a few passes and no sort."""
    count = len(welded)
    starts, edges = np.zeros(count + 2, np.uint32), np.empty((faces.size, 2), np.uint32)
    _list_edges(faces, welded, starts, edges)
    parents, scratch = np.arange(len(faces), dtype=np.uint32), np.zeros((count, 2), np.int32)
    closed, oriented, manifold, shell_count = _check_edges(starts, edges, scratch, parents)
    none_collapsed = starts[-1] == faces.size
    if not closed or (manifold and shell_count <= 1):
        shells = None
    elif manifold and oriented and none_collapsed:
        shells = consistent_shells(labels_of_forest(parents))
    else:
        shells = find_shells(welded[faces].astype(np.int64))
    if closed and shell_count == 1 and none_collapsed:
        lowest = starts.searchsorted(np.uint32(1)) - 1
        return Topology(closed, oriented, np.array([lowest], np.uint32), shells)
    return Topology(closed, oriented, find_components(faces, welded), shells)


def weld_vertices(vertices: Float64Array) -> IndexArray:
    """For each vertex, the first vertex at the same position."""
    table_bits = (2 * len(vertices)).bit_length() + 1
    welded = np.empty(len(vertices), np.uint32)
    _weld(vertices, np.full(1 << table_bits, _NONE, np.uint32), 64 - table_bits, welded)
    return welded


def used_vertices(faces: IndexArray) -> Int64Array:
    """The vertices that belong to some face, in order."""
    return np.flatnonzero(np.bincount(faces.ravel()))


def find_components(faces: IndexArray, welded: IndexArray) -> IndexArray:
    """The first vertex of each connected component of the surface."""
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
def _weld(vertices: Float64Array, table: IndexArray, shift: int, welded: IndexArray) -> None:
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


@inline
def all_differ(a: int, b: int, c: int) -> bool:
    return a != b and b != c and c != a


@kernel
def _list_edges(
    faces: IndexArray, welded: IndexArray, starts: IndexArray, edges: IndexArray
) -> None:
    """Group the half-edges by their lower vertex, leaving out faces that have collapsed.

    A row holds twice the upper vertex, plus 1 if the half-edge runs down, and then the face.
    """
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            for start, end in ((a, b), (b, c), (c, a)):
                starts[lesser(start, end) + 2] += 1
    for vertex in range(2, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            for start, end in ((a, b), (b, c), (c, a)):
                low = lesser(start, end)
                row = starts[low + 1]
                edges[row, 0], edges[row, 1] = 2 * (start ^ end ^ low) + (start > end), face
                starts[low + 1] += 1


@kernel
def _check_edges(
    starts: IndexArray, edges: IndexArray, scratch: Int32Array, parents: IndexArray
) -> tuple[bool, bool, bool, int]:
    """Whether the mesh is closed, oriented and manifold, and its number of components by edges.

    Faces that share an edge are united in `parents`. All four are void if the mesh is open.
    """
    oriented, edge_count, components = True, 0, int64(starts[len(scratch)]) // 3
    for vertex in range(len(scratch)):
        for k in range(starts[vertex], starts[vertex + 1]):
            upper, face = edges[k, 0] >> 1, int64(edges[k, 1])
            scratch[upper, _BALANCE] += 1 - 2 * int64(edges[k, 0] & 1)
            if scratch[upper, _FIRST_FACE]:
                components -= merge_sets(parents, face, int64(~scratch[upper, _FIRST_FACE]))
            else:
                scratch[upper, _FIRST_FACE], edge_count = ~int64(face), edge_count + 1
        for k in range(starts[vertex], starts[vertex + 1]):
            upper = edges[k, 0] >> 1
            if scratch[upper, _BALANCE] & 1:
                return False, False, False, 0
            oriented &= scratch[upper, _BALANCE] == 0
            scratch[upper, _BALANCE] = scratch[upper, _FIRST_FACE] = 0
    return True, oriented, 2 * edge_count == starts[len(scratch)], components


@kernel
def _connect(faces: IndexArray, welded: IndexArray, parents: IndexArray) -> int:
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
