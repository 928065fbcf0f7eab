"""Split an open mesh into the solid that it was meant to be, and the sheets that are left over.

Exported parts have T-junctions, repeated faces, cracks, small holes and stray surfaces. These are
mended on a copy, which only the search for clashes sees. `corners` is always (m, 3) int64: the
welded vertices of each face.
"""

from typing import NamedTuple

import numpy as np

from carom.clash.rims import crack_bridges, fill_bands, fill_rim, rim_of, sums_by, weld_cracks
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot, take_snapshot
from carom.shapes.topology.components import component_labels
from carom.shapes.topology.half_edges import (
    HalfEdges,
    edge_components,
    has_three_corners,
    list_half_edges,
    majority_turns,
    manifold_patches,
)
from carom.shapes.topology.welding import weld_vertices

_WIDEST_CRACK = 1e-3  # of the mesh's longest side
# The area of a shell's holes over that of its faces. A cube has 1/11 without one triangle, and is
# mended. It has 1/5 without its lid, and is a sheet.
_LARGEST_HOLES = 0.15
_FLAT = 0.9  # the length of the summed area vectors over the area, from which on no hole is small
_THINNEST = 1e-6  # of the mesh's longest side: a mean thickness that is only float32 rounding


class Mended(NamedTuple):
    solid: Snapshot
    sheets: Snapshot | None


def mended(snapshot: Snapshot) -> Mended | None:
    """The solid in an open mesh and its sheets, or None if the mesh is to be taken as it is.

    A mesh that was marked as a surface stays one, and one marked as a solid is never given sheets.
    """
    if snapshot.marked_solid is False or snapshot.connectivity.topology.closed:
        return None
    (found,) = kept(snapshot, __name__, "mended", lambda: [_mend(snapshot)])
    return None if snapshot.marked_solid and found and found.sheets else found


def _mend(snapshot: Snapshot) -> Mended | None:
    corners = snapshot.connectivity.welded[snapshot.faces].astype(np.int64)
    corners = corners[has_three_corners(corners)]
    corners = corners[~_repeats(corners)]
    vertices = snapshot.vertices * snapshot.tree.scale
    closed = _in_closed_shells(list_half_edges(corners))
    rest = np.flatnonzero(~closed)
    rest = rest[~_fins(vertices, corners[rest])]
    size = np.ptp(snapshot.bounds, axis=0).max() * snapshot.tree.scale
    repaired, used = _close_small_holes(vertices, corners[rest], size)
    solid, left_over = np.concatenate([corners[closed], repaired]), ~closed
    left_over[rest[used]] = False
    if not len(solid):
        return None
    sheets = _snapshot_of(snapshot, corners[left_over], False) if left_over.any() else None
    return Mended(_snapshot_of(snapshot, solid, True), sheets)


def _snapshot_of(source: Snapshot, corners: Int64Array, solid: bool) -> Snapshot:
    used, numbers = np.unique(corners, return_inverse=True)
    vertices, faces = source.vertices[used], numbers.reshape(-1, 3).astype(np.uint32)
    return take_snapshot(vertices, np.abs(vertices).max(), faces, solid, 1)


def _in_groups_with(groups: Int64Array, faces: Int64Array) -> BoolArray:
    """Per face, whether its group has any of the listed faces."""
    return (np.bincount(groups[faces], minlength=len(groups)) > 0)[groups]


def _repeats(corners: Int64Array) -> BoolArray:
    """Per face, whether it is a needless copy of an earlier one, wound either way.

    A wall that two shells share is there twice as well, but its edges have even numbers of faces.
    """
    firsts = weld_vertices(np.sort(corners).astype(np.float64))
    repeats = firsts != np.arange(len(corners))
    if repeats.any():
        half, copies = list_half_edges(corners), np.flatnonzero(repeats)
        on_odd_edge = np.bincount(half.faces, half.valences & 1) > 0
        groups = edge_components(list_half_edges(corners[copies]))
        single = np.flatnonzero(np.bincount(firsts, minlength=len(firsts)) == 1)
        two_sided = ~_in_groups_with(edge_components(half), single)[copies]
        repeats[copies] = two_sided | _in_groups_with(groups, np.flatnonzero(on_odd_edge[copies]))
    return repeats


def _in_closed_shells(half: HalfEdges) -> BoolArray:
    """Per face, whether its component is closed, or its manifold patch is closed by itself."""
    closed = np.zeros(half.face_count, np.bool_)
    for groups in (edge_components(half), manifold_patches(half)):
        own = half.within(groups)
        closed |= ~_in_groups_with(groups, own.faces[own.valences & 1 == 1])
    return closed


def _area_vectors(vertices: Float64Array, corners: Int64Array) -> Float64Array:
    a, b, c = vertices[corners.T]
    return np.cross(b - a, c - a) / 2


def _fins(vertices: Float64Array, corners: Int64Array) -> BoolArray:
    """Per face, whether it is in a fin or an inner wall: a patch that is an edge's odd one out.

    Of the patches that end at such an edge, the fin is the one whose outline is mostly free, or
    else the smallest.
    """
    fins = np.zeros(len(corners), np.bool_)
    while True:
        live = np.flatnonzero(~fins)
        half = list_half_edges(corners[live])
        if not ((half.valences > 1) & (half.valences & 1 == 1)).any():
            return fins
        labels, valences = manifold_patches(half), half.valences
        own = half.within(labels)  # has the same edges in the same rows
        patches, ends = labels[own.faces], vertices[[half.keys >> 32, half.keys & 0xFFFFFFFF]]
        lengths = np.linalg.norm(ends[1] - ends[0], axis=1)
        attached = np.bincount(patches, lengths * np.sign(valences - 2)) >= 0
        areas = np.linalg.norm(_area_vectors(vertices, corners[live]), axis=1)
        ranks = np.argsort(np.lexsort((np.bincount(labels, areas), attached)))
        suspects = (valences > 1) & (valences & own.valences & 1 == 1)
        lowest = np.full(half.edges[-1] + 1, len(ranks))
        np.minimum.at(lowest, half.edges[suspects], ranks[patches[suspects]])
        fins[live[np.isin(ranks[labels], lowest)]] = True


def _close_small_holes(
    vertices: Float64Array, corners: Int64Array, size: float
) -> tuple[Int64Array, BoolArray]:
    """The shells that could be closed, as faces, and per given face whether it is in one."""
    count, width = len(vertices), _WIDEST_CRACK * size
    welded = weld_cracks(vertices, rim_of(corners, count), width)
    shift = np.linalg.norm(vertices[welded] - vertices, axis=1).max(initial=0)
    faces = welded[corners]
    sources = np.flatnonzero(has_three_corners(faces))
    faces = faces[sources]
    faces = np.where(majority_turns(list_half_edges(faces))[:, None] < 0, faces[:, ::-1], faces)
    faces = np.concatenate([faces, crack_bridges(vertices, rim_of(faces, count), width)])
    faces = np.concatenate([faces, fill_bands(vertices, rim_of(faces, count))])
    rim = rim_of(faces[~_is_flat(vertices, faces)], count)
    faces = np.concatenate([faces, fill_rim(vertices, rim)])
    is_new = np.arange(len(faces)) >= len(sources)

    half, vectors = list_half_edges(faces), _area_vectors(vertices, faces)
    shells, areas = edge_components(half), np.linalg.norm(vectors, axis=1)
    origins = vertices[faces[np.unique(shells, return_index=True)[1], 0]]
    cones = (vectors * (vertices[faces[:, 0]] - origins[shells])).sum(axis=1) / 3
    area, holes, volume = (np.bincount(shells, x) for x in (areas * ~is_new, areas * is_new, cones))
    thick = 2 * np.abs(volume) > max(shift, _THINNEST * size) * area
    good = (thick & (holes <= _LARGEST_HOLES * area))[shells]
    good &= ~_in_groups_with(shells, half.faces[half.valences & 1 == 1])
    used = np.ones(len(corners), np.bool_)
    used[sources] = good[~is_new]
    return faces[good], used


def _is_flat(vertices: Float64Array, corners: Int64Array) -> BoolArray:
    """Per face, whether its component is too flat to close, so that its rim need not be filled."""
    links = corners[:, :2].ravel(), corners[:, 1:].ravel()
    groups = component_labels(len(vertices), *links)[corners[:, 0]]
    vectors = _area_vectors(vertices, corners)
    summed = np.linalg.norm(sums_by(groups, vectors), axis=1)
    return (summed > _FLAT * np.bincount(groups, np.linalg.norm(vectors, axis=1)))[groups]
