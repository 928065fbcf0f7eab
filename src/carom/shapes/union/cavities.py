"""Decide which shells of a mesh are cavities: those that lie within another and wind against it."""

import numpy as np

from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import triangle_at
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.shapes.bodies import CAVITY, INCONSISTENT, SHELL_STEP, WOUND_INWARD
from carom.shapes.union.box_search import box_overlaps, padded_boxes
from carom.shapes.union.fragments import cut_faces, find_knives
from carom.shapes.union.shell_set import ShellSet


def find_face_codes(union: ShellSet) -> Int64Array:
    """The code of each face, as `shapes.bodies` defines it."""
    shells, cavities = union.shells, find_cavities(union)
    codes = SHELL_STEP * np.arange(len(union)) + CAVITY * cavities
    codes += INCONSISTENT * shells.inconsistent + WOUND_INWARD * ((union.volumes < 0) != cavities)
    return codes[shells.labels] ^ WOUND_INWARD * (shells.turns < 0)


def find_cavities(union: ShellSet) -> BoolArray:
    """Per shell, whether it takes material away from the shells round it.

    A shell that is wound at random counts as wound against every other.
    """
    windings = np.where(union.shells.unwound, 0, np.sign(union.volumes)).astype(np.int64)
    proper = windings[union.volumes != 0]
    if len(proper) < 2 or abs(proper.sum()) == len(proper):
        return np.zeros(len(union), np.bool_)
    inner, outer = _nested_pairs(union)
    around: dict[int, list[int]] = {}
    for shell, other in zip(inner.tolist(), outer.tolist(), strict=True):
        around.setdefault(shell, []).append(other)
    roles, signs = [1] * len(union), windings.tolist()  # a role is 1 for solid and -1 for a cavity
    for shell, others in around.items():
        # A cavity belongs to material that is wound against it, so an island is solid either way.
        against = [k for k in others if signs[shell] * signs[k] * roles[k] <= 0]
        if min(sum(roles[k] for k in against), sum(roles[k] for k in others)) > 0:
            roles[shell] = -1
    return np.array(roles) < 0


def holders_of_cavities(union: ShellSet) -> Int64Array:
    """Per shell: for a cavity, the smallest shell of material round it, and else itself."""
    holders, cavities = np.arange(len(union)), find_cavities(union)
    if cavities.any():
        inner, outer = _nested_pairs(union)
        for row in np.argsort(-np.abs(union.volumes[outer]), kind="stable"):
            if cavities[inner[row]] and not cavities[outer[row]]:
                holders[inner[row]] = outer[row]
    return holders


def _nested_pairs(union: ShellSet) -> tuple[Int64Array, Int64Array]:
    """Each shell that lies within a larger one, and that one. The largest inner ones come first."""
    ranks = np.argsort(np.argsort(-np.abs(union.volumes), kind="stable"))
    boxes, roomy = union.boxes, padded_boxes(union.boxes, union.resolution)

    def may_hold(inner: Int64Array, outer: Int64Array) -> BoolArray:
        fits = (roomy[outer, :3] <= boxes[inner, :3]) & (boxes[inner, 3:] <= roomy[outer, 3:])
        return fits.all(axis=1) & (ranks[outer] < ranks[inner]) & (union.volumes[inner] != 0)

    inner, outer = box_overlaps(boxes, roomy, may_hold)
    within, meet = np.empty(len(inner), np.bool_), _surfaces_meet(union, inner, outer)
    corners = union.vertices[union.faces[union.largest_faces()[inner[~meet]], 0]]
    within[~meet] = union.windings(corners, outer[~meet]) > 0
    within[meet] = ~_sticks_out(union, inner[meet], outer[meet])
    order = np.flatnonzero(within)[np.argsort(ranks[inner[within]], kind="stable")]
    return inner[order], outer[order]


def _surfaces_meet(union: ShellSet, first: Int64Array, second: Int64Array) -> BoolArray:
    """Per pair of shells, whether they touch or cross. Exact."""
    (pairs, faces), meet = union.faces_of(first), np.zeros(len(first), np.bool_)

    def mark(rows: Int64Array, others: Int64Array) -> BoolArray:
        _mark_meeting(union.vertices, union.faces, pairs[rows], faces[rows], others, meet)
        return np.zeros(len(rows), np.bool_)

    union.faces_in_boxes(union.face_boxes[faces], second[pairs], mark)
    return meet


def _sticks_out(union: ShellSet, inner: Int64Array, outer: Int64Array) -> BoolArray:
    """Per pair of shells, whether some point just inside the inner one is outside the outer."""
    pairs, faces = union.faces_of(inner)
    knives = find_knives(union, faces, outer[pairs], union.resolution)
    fragments = cut_faces(union, faces, *knives, union.resolution)
    pairs, samples = pairs[fragments.sides >> 1], fragments.samples
    outside = np.flatnonzero(union.windings(samples, outer[pairs]) == 0)
    witnesses = outside[union.windings(samples[outside], inner[pairs[outside]]) > 0]
    return np.bincount(pairs[witnesses], minlength=len(inner)) > 0


@kernel
def _mark_meeting(
    vertices: Float64Array,
    faces: IndexArray,
    pairs: Int64Array,
    first: Int64Array,
    second: Int64Array,
    meet: BoolArray,
) -> None:
    for k in range(len(pairs)):
        if not meet[pairs[k]]:
            p, q = triangle_at(vertices, faces, first[k]), triangle_at(vertices, faces, second[k])
            meet[pairs[k]] = triangles_meet(p, q)
