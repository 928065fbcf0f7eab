"""From pairs of faces of one mesh to the pairs of the vertices and edges that they own."""

import numpy as np

from carom.geometry.element_pairs import FACE, TWO_EDGES
from carom.methods.element_leaves import is_nearly_full, pad_pairs
from carom.methods.element_outlet import Outlet
from carom.methods.element_search import ElementSearch
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import WIDTH
from carom.runtime.pairs import key_rows
from carom.runtime.threads import checkpoint
from carom.shapes.owners import PLACES, Owners, following, with_known_places
from carom.trees.build import EMPTY


class FaceElements:
    """Proposes the elements of pairs of faces, without those that share a vertex."""

    def __init__(self, search: ElementSearch) -> None:
        (part,) = search.elements.parts
        self.outlet, self._search, self._owners = Outlet(search), search, part.owners
        children = part.snapshot.layout.hierarchy.children.reshape(-1)
        slots = np.flatnonzero(children < EMPTY)
        self._slots = np.empty(len(slots), np.int64)
        self._slots[~children[slots]] = slots

    def propose(self, keys: Int64Array) -> None:
        while len(keys) and (horizon := self._search.horizon) >= 0:
            checkpoint()
            taken, count = _pair_elements(self._owners, self._slots, keys, self.outlet.found)
            self.outlet.flush(count, horizon)
            keys = keys[taken:]


@inline
def _pair_vertices(
    owners: Owners, slots: Int64Array, owner: int, face: int, out: Int32Array, count: int
) -> int:
    node, lane = slots[owner] >> 3, slots[owner] & 7
    corners, joined = owners.corners[slots[face] >> 3], owners.joined[slots[face] >> 3]
    first = slots[face] & 7
    for place in range(lane, PLACES, WIDTH):
        out[0, count], out[FACE, count] = owners.corners[node, place], face
        wanted = owners.vertices[node] >> place & 1 == 1
        for k in range(3):
            out[1 + k, count] = corners[first + k * WIDTH]
            wanted &= joined[first + k * WIDTH] != owners.joined[node, place]
        count += wanted
    return count


@inline
def _pair_edges(owners: Owners, slot: int, other_slot: int, out: Int32Array, count: int) -> int:
    (corners, joined, _, edges), node, other = owners, slot >> 3, other_slot >> 3
    for tail in range(slot & 7, PLACES, WIDTH):
        for theirs in range(other_slot & 7, PLACES, WIDTH):
            wanted = edges[node] >> tail & edges[other] >> theirs & 1 == 1
            for k, (mine, its) in enumerate(((tail, theirs), (following(tail), following(theirs)))):
                out[k, count], out[2 + k, count] = corners[node, mine], corners[other, its]
                wanted &= joined[node, mine] != joined[other, theirs]
                wanted &= joined[node, mine] != joined[other, following(theirs)]
            out[FACE, count] = TWO_EDGES
            count += wanted
    return count


@kernel
def _pair_elements(
    owners: Owners, slots: Int64Array, keys: Int64Array, out: Int32Array
) -> tuple[int, int]:
    """Returns the keys taken before `out` was nearly full, and the number of its pairs."""
    owners, taken, count = with_known_places(owners), 0, 0
    while taken < len(keys) and not is_nearly_full(count):
        i, j = key_rows(keys[taken])
        count = _pair_vertices(owners, slots, i, j, out, count)
        count = _pair_vertices(owners, slots, j, i, out, count)
        taken, count = taken + 1, _pair_edges(owners, slots[i], slots[j], out, count)
    pad_pairs(out, count)
    return taken, count
