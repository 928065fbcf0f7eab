"""Which parts of a mesh have sunk through it, and the springs that draw them back. On the host.

A pair of crossing faces cannot tell which of its sides is the wrong one. So the mesh is cut at each
edge that pierces a face, as in Baraff, Witkin and Kass, "Untangling Cloth" (2003). Of each
connected part, one region is taken to be where it belongs, and all others are sunk. Winding plays
no part, so a patch that has turned inside out is drawn back like any other.
"""

from typing import NamedTuple

import numpy as np

from carom.backends.cpu.gaps import shortest_gaps
from carom.elementary import triangles
from carom.gpu.select import host_array
from carom.queries.points import contains
from carom.runtime.arrays import Array, BoolArray, Float64Array, Int64Array
from carom.shapes.mesh import Mesh
from carom.shapes.topology.welding import weld_vertices

# The stiffness of each kind of spring, per side of a face.
_PIERCING = 0.5  # out of a face, for an edge with a sunk end or on a border
_CHORD = 0.05  # for an edge that goes in and out again, whose shortest way may be the wrong one
_SUNK = 0.25  # along sunk edges, so that a patch follows its rim and does not crumple
_CROSSING = 0.04  # round faces that cross, which smooths tangles too small to have a patch
# The most stiffness at one vertex, so that the step that is stable does not depend on the mesh.
_MOST_LOAD = 8.0
# A probe is this share of the way from a corner to its face's centre, and this share of that way
# off the face, but at least some ulps of its coordinates.
_PROBE_SHARE, _CLEAR_OF_FACE = 2.0**-12, 2.0**-48
# Of a piercing's five points, the edge's ends and then the face's corners, the four of each way
# out: either end passes back through the face, or the edge slips past one of the face's sides.
_WAYS_OUT = np.array([[0, 2, 3, 4], [1, 2, 3, 4], [0, 1, 2, 3], [0, 1, 3, 4], [0, 1, 4, 2]])
_TWO_EDGES = np.array([False, False, True, True, True])


class Springs(NamedTuple):
    """The first k springs belong to piercings, and the others lie along edges."""

    edges: Int64Array  # (k + m, 2)
    stiffness: Float64Array  # (k + m,)
    fours: Int64Array  # (k, 4): the way out, as the `vertices` of `Contacts`
    weights: Float64Array  # (k, 4)
    depths: Float64Array  # (k,): its length


class _Piercings(NamedTuple):
    """A row for each side of a face that meets another face, and has no end in common with it."""

    points: Int64Array  # (k, 5)
    side: Int64Array  # (k,): 3 * face + the corner at which the side starts
    along_curve: BoolArray  # (k, 5): the ways out that part the two faces by shortening their cut


def find_springs(mesh: Mesh, pairs: Int64Array, workers: int | None) -> Springs:
    """`pairs` are the faces of the mesh that cross, on its device."""
    vertices, faces, pairs = (
        np.array(host_array(mesh._device, x)) for x in (mesh.vertices, mesh.faces, pairs)
    )
    faces = weld_vertices(vertices).astype(np.int64)[faces]
    sides = np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2)
    keys = np.minimum(*sides.T) << 32 | np.maximum(*sides.T)
    piercings = _find_piercings(vertices, faces, pairs, workers)
    is_cut = np.isin(keys, keys[piercings.side])
    is_sunk = _sunk_vertices(mesh, vertices, sides, is_cut, workers)

    allowed, pull = _allowed_ways(piercings, is_sunk, keys, is_cut)
    rows = allowed.any(axis=1)
    points = piercings.points[rows]
    fours, weights, depths, two_edges = _shortest_ways(vertices, points, allowed[rows])
    sunk = sides[is_sunk[sides].all(axis=1)]
    crossing = sides.reshape(-1, 3, 2)[np.unique(pairs)].reshape(-1, 2)
    edges = np.concatenate([points[:, :2], sunk, crossing])
    stiffness = np.r_[pull[rows], np.full(len(sunk), _SUNK), np.full(len(crossing), _CROSSING)]
    stiffness /= _overload(len(vertices), edges, stiffness, fours, two_edges)
    return Springs(edges, stiffness, fours, weights, depths)


def _find_piercings(
    vertices: Float64Array, faces: Int64Array, pairs: Int64Array, workers: int | None
) -> _Piercings:
    """Each pair is taken both ways round, and the three sides of its first face are tried."""
    own, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    points = np.empty((len(own), 3, 5), np.int64)
    points[..., 0], points[..., 1] = faces[own], np.roll(faces[own], -1, axis=1)
    points[..., 2:] = faces[other, None]
    meets = ~(points[..., :2, None] == points[..., None, 2:]).any(axis=(2, 3))
    tried = points[meets]
    meets[meets] = triangles(vertices[tried[:, [0, 1, 1]]], vertices[tried[:, 2:]], workers=workers)
    rows, corners = np.nonzero(meets)
    at_ends = meets[rows, (corners + 2) % 3], meets[rows, (corners + 1) % 3]
    along_curve = np.column_stack([*at_ends, np.roll(meets, len(pairs), axis=0)[rows]])
    return _Piercings(points[meets], 3 * own[rows] + corners, along_curve)


def _components(count: int, links: Int64Array) -> Array:
    from scipy.sparse import coo_array, csgraph  # which takes longer to import than carom

    graph = coo_array((np.ones(len(links), np.bool_), tuple(links.T)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _sunk_vertices(
    mesh: Mesh, vertices: Float64Array, sides: Int64Array, is_cut: BoolArray, workers: int | None
) -> BoolArray:
    """Each part keeps its largest region, and a solid's part the largest that is not buried."""
    regions = _components(len(vertices), sides[~is_cut])
    sizes = np.bincount(regions)
    parts, is_bare = _components(len(sizes), regions[sides[is_cut]]), np.ones(len(sizes), np.bool_)
    if mesh.solid and is_cut.any():
        starts = np.flatnonzero(is_cut)
        cut_off, firsts = np.unique(regions[sides[starts, 0]], return_index=True)
        face, corner = np.divmod(starts[firsts, None], 3)
        corners = vertices[sides[3 * face + (corner + np.arange(3)) % 3, 0]]
        is_bare[cut_off] = ~_is_buried(mesh, corners, workers)
    kept, order = np.empty(len(sizes), np.int64), np.lexsort((sizes, is_bare, parts))
    is_last = np.diff(parts[order], append=-1) != 0
    kept[parts[order[is_last]]] = order[is_last]
    return kept[parts[regions]] != regions


def _is_buried(mesh: Mesh, corners: Float64Array, workers: int | None) -> BoolArray:
    """Whether the solid is on both sides of each triangle, next to its first corner."""
    a, b, c = corners.transpose(1, 0, 2)
    way = _PROBE_SHARE * (b - a + (c - a)) / 3
    normal = _shrunk(np.cross(_shrunk(b - a), _shrunk(c - a)))
    lift = (_PROBE_SHARE * abs(way) + _CLEAR_OF_FACE * abs(a)).max(axis=1, keepdims=True) * normal
    probes = np.concatenate([a + way + lift, a + way - lift]).tolist()  # a list fits any device
    held = host_array(mesh._device, contains(mesh, probes, workers=workers))
    return held[: len(a)] & held[len(a) :]


def _shrunk(vectors: Float64Array) -> Float64Array:
    return vectors / np.maximum(abs(vectors).max(axis=1, keepdims=True), np.finfo(float).tiny)


def _allowed_ways(
    piercings: _Piercings, is_sunk: BoolArray, keys: Int64Array, is_cut: BoolArray
) -> tuple[BoolArray, Float64Array]:
    """(k, 5): the ways out that agree with those of the neighbours; and (k,): the stiffness.

    If one end of the edge is sunk, that end comes back. If neither is, an edge that goes in and out
    again may take any way, and one on a border moves along the slit that it has cut.
    """
    ends, side = is_sunk[piercings.points[:, :2]], piercings.side
    cut_keys, face_counts = np.unique(keys[is_cut], return_counts=True)
    on_border = face_counts[np.searchsorted(cut_keys, keys[side])] == 1
    allowed = (np.bincount(side)[side] > 1)[:, None] | (piercings.along_curve & on_border[:, None])
    allowed &= ~ends.any(axis=1, keepdims=True)
    allowed[:, :2] |= ends & ~ends[:, ::-1]
    return allowed, np.where(ends.any(axis=1) | on_border, _PIERCING, _CHORD)


def _shortest_ways(
    vertices: Float64Array, points: Int64Array, allowed: BoolArray
) -> tuple[Int64Array, Float64Array, Float64Array, BoolArray]:
    """Per piercing: the four points, the weights, the length, and whether it is of two edges."""
    rows, ways = np.nonzero(allowed)
    fours = points[rows[:, None], _WAYS_OUT[ways]]
    lengths, weights = shortest_gaps(vertices, fours, _TWO_EDGES[ways])
    best = np.lexsort((lengths, rows))[np.diff(rows, prepend=-1) != 0]
    return fours[best], weights[best], lengths[best], _TWO_EDGES[ways[best]]


def _overload(
    count: int, edges: Int64Array, stiffness: Float64Array, fours: Int64Array, two_edges: BoolArray
) -> Float64Array:
    """Per spring: how many times `_MOST_LOAD` the busiest of its vertices bears, and at least 1."""
    ways = len(fours)
    shares = np.where(two_edges[:, None], 1 / 2, [1, 1 / 3, 1 / 3, 1 / 3]) * stiffness[:ways, None]
    loads = np.bincount(fours.ravel(), shares.ravel(), count) + np.bincount(
        edges[ways:].ravel(), stiffness[ways:].repeat(2), count
    )
    most = np.concatenate([loads[fours].max(axis=1), loads[edges[ways:]].max(axis=1)])
    return np.maximum(most / _MOST_LOAD, 1.0)
