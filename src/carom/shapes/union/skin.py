"""The skin of a solid: its faces, less the parts that have material on both sides."""

import numpy as np

from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.shapes.union.box_search import box_overlaps, padded_boxes
from carom.shapes.union.fragments import FaceFragments, cut_faces, find_knives
from carom.shapes.union.shell_set import ShellSet


def skin_triangles(union: ShellSet, cavities: BoolArray, crack: float = 0.0) -> Float64Array | None:
    """The skin as (n, 3, 3) triangles in the mesh's frame, or None if no face is buried.

    `cavities` is per shell. A gap between shells counts as material if it is no wider than `crack`,
    or than the set's resolution.
    """
    lift, labels = max(crack * union.scale, union.resolution), union.shells.labels
    near, shells = _faces_near_shells(union, lift)
    rows, knives = find_knives(union, near, shells, lift)
    # A shell that nothing cuts is wholly bare or wholly buried, so its largest face speaks for all.
    is_cut = union.shells.tangled | (np.bincount(labels[near[rows]], minlength=len(union)) > 0)
    speakers = np.where(is_cut[labels], np.arange(len(labels)), union.largest_faces()[labels])
    is_near = np.bincount(near, minlength=len(labels)) > 0
    faces = np.flatnonzero(is_near & (speakers == np.arange(len(labels))))
    fragments = cut_faces(union, faces, faces.searchsorted(near[rows]), knives, lift)
    bare = ~_is_material(union, cavities, fragments.samples)
    counts, bare_counts = (np.bincount(fragments.sides, x, 2 * len(faces)) for x in (None, bare))
    whole = np.ones(len(labels), np.bool_)
    whole[faces] = ((bare_counts > 0) & (bare_counts == counts)).reshape(-1, 2).any(axis=1)
    if whole.all():
        return None
    remains = _triangulated(fragments, bare & ~whole[faces[fragments.sides >> 1]])
    return np.concatenate([union.vertices[union.faces[whole[speakers]]], remains]) / union.scale


def _faces_near_shells(union: ShellSet, lift: float) -> tuple[Int64Array, Int64Array]:
    """Pairs of a face and a shell that may bury some of it, sorted by face."""
    labels, tangled, roomy = (
        union.shells.labels,
        union.shells.tangled,
        padded_boxes(union.boxes, 2 * lift),
    )
    crowded, _ = box_overlaps(union.boxes, roomy, lambda i, j: (i != j) | tangled[i])
    faces = np.flatnonzero((np.bincount(crowded, minlength=len(union)) > 0)[labels])
    rows, shells = box_overlaps(
        union.face_boxes[faces], roomy, lambda i, j: (labels[faces[i]] != j) | tangled[j]
    )
    return faces[rows], shells


def _is_material(union: ShellSet, cavities: BoolArray, points: Float64Array) -> BoolArray:
    rows, shells = box_overlaps(np.hstack([points, points]), union.boxes)
    layers = union.windings(points[rows], shells) * np.where(cavities[shells], -1, 1)
    return np.bincount(rows, layers, len(points)) > 0


def _triangulated(fragments: FaceFragments, chosen: BoolArray) -> Float64Array:
    """The chosen fragments, each as a fan of triangles from its first corner."""
    sizes = fragments.sizes
    firsts = (np.cumsum(sizes) - sizes).repeat(sizes)
    thirds = np.flatnonzero(chosen.repeat(sizes) & (np.arange(len(firsts)) >= firsts + 2))
    return fragments.corners[np.column_stack([firsts[thirds], thirds - 1, thirds])]
