"""Give each vertex and each edge one owning face, so that a search over faces meets it once.

Among vertices that are welded together, the lowest number stands for all. So it does among edges
whose ends are welded together.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, Hierarchy
from carom.bvh.refit import list_corners
from carom.runtime.arrays import Array, IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64, lowest_bit, with_row_shape
from carom.runtime.simd.lanes import WIDTH, bits, load, store, where
from carom.shapes.snapshot import MeshHierarchy

# Corner k of the face in a lane has the place `k * 8 + lane`, and so has its edge to corner k + 1.
PLACES = 3 * WIDTH
_NONE, _FREE = 2**63 - 1, -1
_LANES = np.arange(WIDTH, dtype=np.int32)
_SPOT_BITS = 33  # a spot is `node * 32 + place`; a vertex fits in the bits above
_SPOT_MASK = (1 << _SPOT_BITS) - 1


class Owners(NamedTuple):
    """The elements in each bottom node of a hierarchy, and which of them the node owns."""

    corners: Int32Array  # (nodes, 24): the vertex at each place
    welded: Int32Array  # (nodes, 24): one number for all the vertices that are welded together
    vertices: Int32Array  # (nodes,): a bit for each place that owns its vertex
    edges: Int32Array  # (nodes,): a bit for each place that owns its edge


_known: "weakref.WeakKeyDictionary[MeshHierarchy, tuple[IndexArray, Owners]]" = (
    weakref.WeakKeyDictionary()
)


def owners_of(layout: MeshHierarchy, welded: IndexArray) -> Owners:
    """The owners of a mesh's elements, cached for as long as the same vertices are welded."""
    known = _known.get(layout)
    if known is None or known[0].tobytes() != welded.tobytes():
        corners, faces = unwelded_corners(layout), layout.connectivity.faces
        known = _known[layout] = welded, find_owners(layout.hierarchy, faces, welded, corners)
    return known[1]


def unwelded_corners(layout: MeshHierarchy) -> Int32Array:
    """The result of `list_corners` with nothing welded."""
    faces, welded = layout.connectivity.faces, layout.connectivity.welded
    if is_unwelded(welded):
        return layout.corners
    return list_corners(layout.hierarchy, faces, np.arange(len(welded), dtype=np.uint32))


@kernel
def is_unwelded(welded: IndexArray) -> bool:
    differences = 0
    for vertex in range(len(welded)):
        differences |= welded[vertex] ^ vertex
    return differences == 0


def unweld_unequal(welded: IndexArray, traits: Array) -> IndexArray:
    """A copy of `welded` in which vertices stay welded only if their rows of `traits` are equal.

    If that changes nothing, the result is `welded` itself.
    """
    if is_unwelded(welded):
        return welded
    seams = np.flatnonzero(welded != np.arange(len(welded)))
    if np.array_equal(traits[seams], traits[welded[seams]]):
        return welded
    rows = np.column_stack([welded, traits])
    _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return firsts[kinds.reshape(-1)].astype(np.uint32)


def find_owners(
    hierarchy: Hierarchy, faces: IndexArray, welded: IndexArray, corners: Int32Array | None = None
) -> Owners:
    """Choose the owners. `corners` may be the result of `list_corners` with nothing welded."""
    if corners is None:
        corners = list_corners(hierarchy, faces, np.arange(len(welded), dtype=np.uint32))
    common = corners if is_unwelded(welded) else list_corners(hierarchy, faces, welded)
    tables = corners.reshape(-1, PLACES), common.reshape(-1, PLACES)
    owners = Owners(*tables, *np.zeros((2, len(corners)), np.int32))
    if common is corners:
        ends = np.full((len(welded), WIDTH), _FREE, np.int32)
        if _claim_in_order(hierarchy.children, owners, ends, np.zeros(len(welded), np.uint8)):
            return owners
        owners.vertices[:] = owners.edges[:] = 0
    lowest, last = np.full((2, len(welded)), _NONE)
    links = np.empty(tables[0].shape, np.int64)
    _choose_vertices(hierarchy.children, owners, lowest, last, links)
    _choose_edges(owners, last, links, np.full((len(welded), 3), _NONE))
    return owners


def paired_with(owners: Owners, dimension: int, other_dimension: int) -> Owners:
    """The owners of just those elements that have partners in another shape.

    Vertices pair with faces. Edges pair with edges, and with the points that stand in for those.
    """
    if other_dimension == 2:
        return owners
    none = np.zeros_like(owners.edges)
    if dimension == 2:
        return owners._replace(vertices=none, edges=owners.edges if other_dimension else none)
    return owners._replace(vertices=none, edges=owners.edges | _lone_balls(owners, dimension))


def _lone_balls(owners: Owners, dimension: int) -> Any:
    """A bit for the first place of each face that owns a vertex from which no edge leads away."""
    lanes = (owners.vertices | owners.vertices >> WIDTH) & 0xFF
    if dimension == 0:
        return lanes
    leaving = owners.edges | owners.edges >> 2 * WIDTH
    if not (lanes & ~leaving).any():
        return 0
    starts, ends = owners.welded[:, :WIDTH], owners.welded[:, WIDTH : 2 * WIDTH]
    is_edge = (starts != ends) & (owners.edges != 0)[:, None]
    is_lone = ~np.isin(starts, [starts[is_edge], ends[is_edge]])
    return lanes & np.packbits(is_lone, axis=1, bitorder="little")[:, 0]


@inline
def following(place: int) -> int:
    """The place of the next corner of the same face."""
    return place + WIDTH if place < 2 * WIDTH else place - 2 * WIDTH


@inline
def with_known_places(owners: Owners) -> Owners:
    """The same owners with their row shapes stated, so that the compiler knows the strides."""
    corners, welded, vertices, edges = owners
    corners, welded = with_row_shape(corners, (PLACES,)), with_row_shape(welded, (PLACES,))
    return Owners(corners, welded, vertices, edges)


@kernel
def _claim_in_order(children: Int32Array, owners: Owners, ends: Int32Array, seen: Array) -> bool:
    """Where nothing is welded, the first place to come to an element may own it.

    Each edge is noted among the eight `ends` of its lower vertex, or if those are full of its upper
    one. Returns False if both are.
    """
    corners, _, vertices, edges = with_known_places(owners)
    for node in range(len(children)):
        own_vertices = own_edges = 0
        for lane in range(WIDTH):
            if children[node, lane] >= EMPTY:
                break
            for place in (lane, lane + WIDTH, lane + 2 * WIDTH):
                tail, head = corners[node, place], corners[node, following(place)]
                own_vertices, seen[tail] = own_vertices | int64(not seen[tail]) << place, True
                row, other = min(tail, head), max(tail, head)
                noted = load(ends, row * WIDTH)
                if not bits((noted == other) | (noted == _FREE)):
                    row, other, noted = other, row, load(ends, other * WIDTH)
                    if not bits((noted == other) | (noted == _FREE)):
                        return False
                is_new = (bits(noted == other) == 0) & (row != other)
                taken = lowest_bit(bits(noted == _FREE) if is_new else 1 << WIDTH)
                store(ends, row * WIDTH, where(load(_LANES, 0) == taken, other, noted))
                own_edges |= int64(is_new) << place
        vertices[node], edges[node] = own_vertices, own_edges
    return True


@kernel
def _choose_vertices(
    children: Int32Array, owners: Owners, lowest: Int64Array, last: Int64Array, links: Int64Array
) -> None:
    """Give each welded vertex to the place with the lowest vertex number, and chain the edges.

    The spots of the edges whose lower end is vertex v start at `last[v]`, and follow `links`.
    """
    corners, welded, vertices, _ = with_known_places(owners)
    for node in range(len(children)):
        for lane in range(WIDTH):
            if children[node, lane] >= EMPTY:
                break
            for place in (lane, lane + WIDTH, lane + 2 * WIDTH):
                spot, vertex = node << 5 | place, welded[node, place]
                claim = int64(corners[node, place]) << _SPOT_BITS | spot
                lowest[vertex] = min(lowest[vertex], claim)
                lower = min(vertex, welded[node, following(place)])
                links[node, place], last[lower] = last[lower], spot
    for claim in lowest:
        if claim != _NONE:
            vertices[(claim & _SPOT_MASK) >> 5] |= 1 << (claim & 31)


@kernel
def _choose_edges(owners: Owners, last: Int64Array, links: Int64Array, claims: Int64Array) -> None:
    """Give each welded edge to the place with the lowest key.

    `claims` holds, for each upper end, the lower end, key and spot of the best edge so far.
    """
    corners, welded, _, edges = with_known_places(owners)
    for lower in range(len(last)):
        spot = last[lower]
        while spot != _NONE:
            node, place, ahead = spot >> 5, spot & 31, following(spot & 31)
            upper = int64(welded[node, place]) + welded[node, ahead] - lower
            key = pair_key(corners[node, place], corners[node, ahead])
            rival_lower, rival_key, rival = claims[upper, 0], claims[upper, 1], claims[upper, 2]
            contested = rival_lower == lower
            if contested & (key < rival_key):
                edges[rival >> 5] &= ~(1 << (rival & 31))
                contested = False
            edges[node] |= int64((not contested) & (upper != lower)) << place
            claims[upper, 0], claims[upper, 1] = lower, rival_key if contested else key
            claims[upper, 2], spot = rival if contested else spot, links[node, place]
