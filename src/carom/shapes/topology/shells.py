"""Split a closed mesh into its shells: the closed surfaces that it was put together from.

Faces that are connected by edges are one shell, unless several shells share an edge. Those are told
apart by the order of the faces: a shell ends wherever the faces so far form a closed surface.
"""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, BoolArray, Int64Array
from carom.shapes.topology.half_edges import (
    HalfEdges,
    edge_components,
    has_three_corners,
    list_half_edges,
    majority_turns,
)

# With more of its faces flipped, a shell is taken to be wound at random. One side of a box is 1/6.
_MOST_FLIPPED = 0.2


class Shells(NamedTuple):
    """What the connectivity alone says of a mesh's shells. The arrays are in main memory."""

    labels: Int64Array  # per face: its shell
    turns: Array  # per face, int8: -1 if it is wound against most of its shell, and else 1
    inconsistent: BoolArray  # per shell: its faces do not all wind the same way
    unwound: BoolArray  # per shell: not even a clear majority of them do
    tangled: BoolArray  # per shell: it may bury its own faces, as it has a non-manifold edge


def consistent_shells(labels: Int64Array) -> Shells:
    """The shells with these labels, which are known to be manifold and consistently wound."""
    none = np.zeros(labels.max() + 1, np.bool_)
    return Shells(labels, np.ones(len(labels), np.int8), none, none, none)


def find_shells(corners: Int64Array) -> Shells:
    """The shells of a closed mesh, given its (m, 3) welded corners, not all of them collapsed."""
    proper = has_three_corners(corners)
    half = list_half_edges(corners[proper])
    labels = _split_in_face_order(half, edge_components(half))
    half = half.within(labels)
    turns, owners = majority_turns(half), labels[half.faces]

    def shells_with(half_edges: BoolArray) -> BoolArray:
        return np.bincount(owners, half_edges) > 0

    inconsistent = shells_with(_is_unbalanced(half, half.ways))
    turns[~inconsistent[labels]] = 1
    unwound = shells_with(_is_unbalanced(half, half.ways * turns[half.faces]))
    unwound |= np.bincount(labels, turns < 0) > _MOST_FLIPPED * np.bincount(labels)
    # A collapsed face goes with a shell that has its first corner, if there is one.
    shell_at = np.zeros(corners.max() + 1, np.int64)
    shell_at[corners[proper]] = labels[:, None]
    all_labels, all_turns = shell_at[corners[:, 0]], np.ones(len(corners), np.int8)
    all_labels[proper], all_turns[proper] = labels, turns
    return Shells(all_labels, all_turns, inconsistent, unwound, shells_with(half.valences > 2))


def _is_unbalanced(half: HalfEdges, ways: Int64Array) -> BoolArray:
    """Per half-edge, whether more faces run along its edge one way than the other."""
    return (np.bincount(half.edges, ways) != 0)[half.edges]


def _split_in_face_order(half: HalfEdges, components: Int64Array) -> Int64Array:
    """Per face, its shell: each component is cut wherever none of its edges is left open."""
    count = half.face_count
    places = np.empty(count, np.int64)
    places[np.argsort(components, kind="stable")] = np.arange(count)
    # An edge is open after a half-edge until the ways cancel or, if they never will, until the
    # number of faces is even. These steps add up to 0 over each edge of a closed mesh.
    steps = np.where(_is_unbalanced(half, half.ways), 1 - 2 * (np.arange(3 * count) & 1), half.ways)
    left_open = np.flatnonzero(np.cumsum(steps))
    opened = np.bincount(places[half.faces[left_open]], minlength=count)
    closed = np.bincount(places[half.faces[left_open + 1]], minlength=count)
    ends_shell = np.cumsum(opened - closed) == 0
    return (np.cumsum(ends_shell) - ends_shell)[places]
