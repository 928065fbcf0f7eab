"""Bring together the half-edges of each edge, without a sort, and find the shells that they join.

A row of `edges` is a half-edge: its lower vertex; twice its upper vertex, plus 1 if it runs down;
and four times its face, plus its corner. Faces that have collapsed are left out.
"""

import numpy as np

from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import IndexArray, Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import flattened, int64, with_row_shape
from carom.shapes.topology.components import merge_sets

_LOWER, _END, _PLACE = range(3)
# What is noted of an edge: its faces that run up less those that run down, and ~ its first face.
_BALANCE, _FIRST_FACE = range(2)


@inline
def welded_corners(faces: IndexArray, welded: IndexArray, face: int) -> tuple[int, int, int]:
    return welded[faces[face, 0]], welded[faces[face, 1]], welded[faces[face, 2]]


@inline
def all_differ(a: int, b: int, c: int) -> bool:
    return a != b and b != c and c != a


@inline
def _hash(lower: int, upper: int) -> np.uint64:
    return mixed_with(np.uint64(0), int64(lower) << 32 | int64(upper))


@kernel
def count_edges(faces: IndexArray, welded: IndexArray, starts: IndexArray) -> bool:
    """Count half-edges by lower vertex, from `starts[2]` on. False proves that the mesh is open.

    In a closed mesh each edge comes an even number of times, so the hashes cancel.
    """
    odd = np.uint64(0)
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            low, high = lesser(lesser(a, b), c), greater(greater(a, b), c)
            middle = int64(a ^ b ^ c ^ low ^ high)
            starts[low + 2] += 2
            starts[middle + 2] += 1
            odd ^= _hash(low, middle) ^ _hash(low, high) ^ _hash(middle, high)
    return odd == 0


@kernel
def list_edges(
    faces: IndexArray, welded: IndexArray, starts: IndexArray, edges: IndexArray
) -> None:
    """Group the half-edges by their lower vertex, and turn the counts into starts."""
    for vertex in range(2, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            _add_edge(a, b, 4 * face, starts, edges)
            _add_edge(b, c, 4 * face + 1, starts, edges)
            _add_edge(c, a, 4 * face + 2, starts, edges)


@inline
def _add_edge(start: int, end: int, place: int, starts: IndexArray, edges: IndexArray) -> None:
    low = lesser(start, end)
    row = starts[low + 1]
    starts[low + 1], at = row + 1, 3 * int64(row)
    flat = flattened(edges)
    flat[at + _LOWER], flat[at + _PLACE] = low, place
    flat[at + _END] = 2 * (start ^ end ^ low) + (start > end)


@kernel
def pair_edges(edges: IndexArray, latest: IndexArray, neighbours: IndexArray) -> bool:
    """Note the face across each half-edge. False unless each has one mate, that runs the other way.

    `latest` has a zero for each `_END`, and `neighbours` four entries for each face. No branch
    depends on the mesh, since none could be predicted.
    """
    edges, pairs, repeats = with_row_shape(edges, (3,)), 0, False
    for row in range(len(edges)):
        lower, end, place = edges[row, _LOWER], int64(edges[row, _END]), edges[row, _PLACE]
        mate, twin, latest[end] = latest[end ^ 1], latest[end], row
        repeats |= (edges[twin, _LOWER] == lower) & (edges[twin, _END] == end) & (twin != row)
        is_pair = (edges[mate, _LOWER] == lower) & (edges[mate, _END] == end ^ 1)
        # A half-edge that waits for its mate is overwritten then. The fourth entry is spare.
        neighbours[place] = edges[mate, _PLACE] >> 2
        neighbours[edges[mate, _PLACE] | 3 * (not is_pair)] = place >> 2
        pairs += is_pair
    return 2 * pairs == len(edges) and not repeats


@kernel
def flood_shells(neighbours: IndexArray, queue: IndexArray, labels: Int32Array) -> int:
    """Number the shells in `labels`, which start at -1, and count them. `queue` is one longer."""
    shells, head, tail = 0, 0, 0
    for first in range(len(labels)):
        if labels[first] < 0:
            queue[tail], labels[first], tail = first, shells, tail + 1
            while head < tail:
                for corner in range(3):
                    face = neighbours[4 * int64(queue[head]) + corner]
                    queue[tail], tail, labels[face] = face, tail + (labels[face] < 0), shells
                head += 1
            shells += 1
    return shells


@kernel
def check_edges(
    starts: IndexArray, edges: IndexArray, scratch: Int32Array, parents: IndexArray
) -> tuple[bool, bool, bool, int]:
    """Whether the mesh is closed, oriented and manifold, and its number of components by edges.

    Faces that share an edge are united in `parents`. All four are void if the mesh is open.
    """
    oriented, edge_count, components = True, 0, int64(starts[len(scratch)]) // 3
    for vertex in range(len(scratch)):
        for k in range(starts[vertex], starts[vertex + 1]):
            upper, face = edges[k, _END] >> 1, int64(edges[k, _PLACE] >> 2)
            scratch[upper, _BALANCE] += 1 - 2 * int64(edges[k, _END] & 1)
            if scratch[upper, _FIRST_FACE]:
                components -= merge_sets(parents, face, int64(~scratch[upper, _FIRST_FACE]))
            else:
                scratch[upper, _FIRST_FACE], edge_count = ~int64(face), edge_count + 1
        for k in range(starts[vertex], starts[vertex + 1]):
            upper = edges[k, _END] >> 1
            if scratch[upper, _BALANCE] & 1:
                return False, False, False, 0
            oriented &= scratch[upper, _BALANCE] == 0
            scratch[upper, _BALANCE] = scratch[upper, _FIRST_FACE] = 0
    return True, oriented, 2 * edge_count == starts[len(scratch)], components
