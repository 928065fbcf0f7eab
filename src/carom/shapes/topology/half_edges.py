"""The half-edges of a mesh, grouped by the edge that they run along.

`corners` is always (m, 3) int64: the welded vertices of each face, all three different.
"""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, BoolArray, Int64Array
from carom.shapes.topology.components import component_labels


class HalfEdges(NamedTuple):
    """Sorted by edge, and then by face. Each array has 3m rows."""

    faces: Int64Array
    edges: Int64Array  # numbered from 0
    ways: Int64Array  # 1 from the lower vertex to the higher, and -1 the other way
    keys: Int64Array  # the lower vertex << 32 | the higher

    @property
    def valences(self) -> Int64Array:
        """Per half-edge, the number of faces on its edge."""
        return np.bincount(self.edges)[self.edges]

    @property
    def face_count(self) -> int:
        return len(self.faces) // 3

    def within(self, labels: Int64Array) -> "HalfEdges":
        """These half-edges, with each edge split into one for each label that its faces have."""
        order = np.lexsort((labels[self.faces], self.edges))
        faces = self.faces[order]
        changes = (np.diff(self.edges, prepend=-1) != 0) | (np.diff(labels[faces], prepend=-1) != 0)
        return HalfEdges(faces, np.cumsum(changes) - 1, self.ways[order], self.keys)


def list_half_edges(corners: Int64Array) -> HalfEdges:
    starts, ends = corners.ravel(), np.roll(corners, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    order = np.argsort(keys, kind="stable")
    edges = np.cumsum(np.diff(keys[order], prepend=-1) != 0) - 1
    return HalfEdges(order // 3, edges, np.sign(ends - starts)[order], keys[order])


def has_three_corners(corners: Array) -> BoolArray:
    """Per face, whether its welded vertices all differ. Other faces bound nothing."""
    a, b, c = corners[:, 0], corners[:, 1], corners[:, 2]
    return (a != b) & (b != c) & (c != a)


def edge_components(half: HalfEdges) -> Int64Array:
    """Per face, its component when faces are connected across every edge that they share."""
    linked = np.flatnonzero(np.diff(half.edges) == 0)
    return component_labels(half.face_count, half.faces[linked], half.faces[linked + 1])


def manifold_patches(half: HalfEdges) -> Int64Array:
    """Per face, its component when faces are connected only across edges that have two faces."""
    first, second = half.faces[half.valences == 2].reshape(-1, 2).T
    return component_labels(half.face_count, first, second)


def majority_turns(half: HalfEdges) -> Array:
    """Per face, -1 if it is wound against most of its manifold patch, and else 1. As int8.

    Each face is two nodes, one for either winding, and an edge links the windings that agree. A
    patch that cannot be oriented links a face's two nodes, and is left as it is.
    """
    manifold = half.valences == 2
    first, second = half.faces[manifold].reshape(-1, 2).T
    disagree = np.equal(*half.ways[manifold].reshape(-1, 2).T)
    ends = np.r_[2 * first, 2 * first + 1], np.r_[2 * second + disagree, 2 * second + ~disagree]
    given, turned = component_labels(2 * half.face_count, *ends).reshape(-1, 2).T
    votes = np.bincount(given, minlength=2 * half.face_count)
    outvoted = (votes[given] < votes[turned]) | ((votes[given] == votes[turned]) & (given > turned))
    return np.where(outvoted, -1, 1).astype(np.int8)
