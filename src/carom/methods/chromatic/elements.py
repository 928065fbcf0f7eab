"""From pairs of faces of one mesh to the pairs of the vertices and edges that they own."""

import numpy as np

from carom.bvh.build import EMPTY
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows
from carom.runtime.simd.lanes import WIDTH
from carom.search.elements.leaves import is_nearly_full, pad_pairs
from carom.search.elements.output import Expand
from carom.search.elements.owners import PLACES, Owners, following, with_known_places
from carom.search.elements.search import MeshPart


def face_expander(part: MeshPart) -> Expand:
    """The `Expand` for keys of two faces. It leaves out pairs of elements that share a vertex."""
    children = part.snapshot.layout.hierarchy.children.reshape(-1)
    used = np.flatnonzero(children < EMPTY)
    slots = np.empty(len(used), np.int64)
    slots[~children[used]] = used
    return lambda keys, _, out: _pair_elements(part.owners, slots, keys, out)


@inline
def _pair_vertices(
    owners: Owners, slots: Int64Array, owner: int, face: int, out: Int32Array, count: int
) -> int:
    node, lane = slots[owner] >> 3, slots[owner] & 7
    corners, welded = owners.corners[slots[face] >> 3], owners.welded[slots[face] >> 3]
    first = slots[face] & 7
    for place in range(lane, PLACES, WIDTH):
        out[0, count], out[PAIR_FACE, count] = owners.corners[node, place], face
        wanted = owners.vertices[node] >> place & 1 == 1
        for k in range(3):
            out[1 + k, count] = corners[first + k * WIDTH]
            wanted &= welded[first + k * WIDTH] != owners.welded[node, place]
        count += wanted
    return count


@inline
def _pair_edges(owners: Owners, slot: int, other_slot: int, out: Int32Array, count: int) -> int:
    (corners, welded, _, edges), node, other = owners, slot >> 3, other_slot >> 3
    for tail in range(slot & 7, PLACES, WIDTH):
        for theirs in range(other_slot & 7, PLACES, WIDTH):
            wanted = edges[node] >> tail & edges[other] >> theirs & 1 == 1
            for k, (mine, its) in enumerate(((tail, theirs), (following(tail), following(theirs)))):
                out[k, count], out[2 + k, count] = corners[node, mine], corners[other, its]
                wanted &= welded[node, mine] != welded[other, theirs]
                wanted &= welded[node, mine] != welded[other, following(theirs)]
            out[PAIR_FACE, count] = TWO_EDGES
            count += wanted
    return count


@kernel
def _pair_elements(
    owners: Owners, slots: Int64Array, keys: Int64Array, out: Int32Array
) -> tuple[int, int]:
    owners, taken, count = with_known_places(owners), 0, 0
    while taken < len(keys) and not is_nearly_full(count):
        i, j = key_rows(keys[taken])
        count = _pair_vertices(owners, slots, i, j, out, count)
        count = _pair_vertices(owners, slots, j, i, out, count)
        taken, count = taken + 1, _pair_edges(owners, slots[i], slots[j], out, count)
    pad_pairs(out, count)
    return taken, count
