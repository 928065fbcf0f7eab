"""A search for the vertex-face and edge-edge pairs of one or two meshes, and the method `brute`.

An edge of curves is a face whose last corner repeats, and a point is a face with a single corner.
Where neither side has true faces, a point is paired as an edge of no length.

A method proposes pairs in small batches, each pair once, and a query tests each batch at once.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from carom.bvh.labels import face_labels
from carom.geometry.element_pairs import PAIR_FACE, PAIR_NUMBERS, TWO_EDGES
from carom.geometry.vectors import point_at, same
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import parallel_map, spans
from carom.search.elements.nearby import Nearby
from carom.search.elements.owners import PLACES, Owners
from carom.shapes.snapshot import Snapshot

_BRUTE_BATCH = 1 << 16


class MeshPart(NamedTuple):
    """One mesh of a search, and which of its vertices are welded."""

    snapshot: Snapshot
    owners: Owners
    span: slice  # of its vertices among those of the search
    welded: IndexArray  # for each of its vertices, the one that stands for it in `owners`
    dimension: int  # 2 for a mesh, 1 for curves and 0 for points


class Elements(NamedTuple):
    """The vertices of the first mesh, followed by those of the second if there is one."""

    parts: tuple[MeshPart, ...]
    start: Float64Array
    end: Float64Array
    groups: Int32Array  # a label for each vertex, -1 for no group; or empty
    extent: float  # the largest magnitude of a coordinate, plus the largest of `radii`
    thickness: float  # the sum of both elements' radii, as far as that is the same for all pairs
    radii: Float64Array  # the rest, for each vertex; or empty
    nearby: Nearby | None  # for thick curves against themselves


class ElementSearch:
    """Hands `test` every pair that may come within `margin` by the time `horizon`."""

    def __init__(
        self, elements: Elements, margin: float, horizon: float, test: Callable[[Int32Array], None]
    ) -> None:
        self.elements, self.margin, self.horizon, self._test = elements, margin, horizon, test
        self._lock = threading.Lock()

    def shorten(self, horizon: float) -> None:
        """Lower the horizon, so that later times are not searched. One below 0 ends the search."""
        with self._lock:
            self.horizon = min(self.horizon, horizon)

    def propose(self, pairs: Int32Array) -> None:
        """Test those of (k, 5) pairs that are not excluded. The array may be overwritten."""
        parts, start, _, groups, *_, nearby = self.elements
        count = _admit(start, groups, len(parts) == 1 and parts[0].dimension > 0, pairs)
        count = count if nearby is None else nearby.drop(pairs[:count])
        if count:
            self._test(pairs[:count])


def face_groups(elements: Elements, part: MeshPart) -> Int32Array:
    """For each face, the group that all its vertices are in, or `NO_LABEL`."""
    return face_labels(elements.groups[part.span], part.snapshot.faces)


@inline
def pair_radius(radii: Float64Array, pair: Any) -> float:
    """The sum of both elements' `Elements.radii`."""
    return radii[pair[0]] + radii[pair[2]] if len(radii) else 0.0


@inline
def _in_one_group(groups: Array, pair: Any) -> bool:
    a, b, c, d = groups[pair[0]], groups[pair[1]], groups[pair[2]], groups[pair[3]]
    return a >= 0 and a == b and a == c and a == d


@inline
def _one_corner(start: Float64Array, groups: Array, i: int, j: int) -> bool:
    """Whether two vertices start at one position and have one label, which is -1 for no group."""
    together = same(point_at(start, i), point_at(start, j))
    return together and (len(groups) == 0 or groups[i] == groups[j])


@inline
def _share_a_corner(start: Float64Array, groups: Array, pair: Any) -> bool:
    a, b, c, d = pair[0], pair[1], pair[2], pair[3]
    if _one_corner(start, groups, a, c) or _one_corner(start, groups, a, d):
        return True
    if pair[PAIR_FACE] == TWO_EDGES:
        return _one_corner(start, groups, b, c) or _one_corner(start, groups, b, d)
    return _one_corner(start, groups, a, b)


@inline
def is_excluded(start: Float64Array, groups: Array, alone: bool, pair: Any) -> bool:
    """Whether a pair is left out: as neighbours in one mesh, or as lying within one group.

    `pair` is the five numbers of a pair, as an array or a tuple.
    """
    neighbours = alone and _share_a_corner(start, groups, pair)
    return neighbours or (len(groups) > 0 and _in_one_group(groups, pair))


@kernel
def _admit(start: Float64Array, groups: Int32Array, alone: bool, pairs: Int32Array) -> int:
    """Move the pairs that count to the front and count them. Edges are put in a fixed order."""
    count = 0
    for row in range(len(pairs)):
        pair, kept = pairs[row], pairs[count]
        if is_excluded(start, groups, alone, pair):
            continue
        for k in range(PAIR_NUMBERS):
            kept[k] = pair[k]
        if kept[PAIR_FACE] == TWO_EDGES:
            first, second = pair_key(kept[0], kept[1]), pair_key(kept[2], kept[3])
            kept[0], kept[1] = key_rows(min(first, second))
            kept[2], kept[3] = key_rows(max(first, second))
        count += 1
    return count


def search_every_element_pair(search: ElementSearch, workers: int | None) -> None:
    listed = [_list_elements(part) for part in search.elements.parts]
    (vertices, edges, faces), (other_vertices, other_edges, other_faces) = listed[0], listed[-1]
    alone = len(listed) == 1
    _propose_all(search, vertices, other_faces, False, workers)
    _propose_all(search, edges, np.insert(other_edges, 2, TWO_EDGES, axis=1), alone, workers)
    if not alone:
        _propose_all(search, other_vertices, faces, False, workers)


def _list_elements(part: MeshPart) -> tuple[Array, Array, Array]:
    """The owned vertices (n, 1) and edges (n, 2), and the faces (n, 4) with their numbers last."""
    owners, faces, places = part.owners, part.snapshot.faces, np.arange(PLACES)
    corners = owners.corners + part.span.start
    ends = np.stack([corners, np.roll(corners, -WIDTH, axis=1)], axis=2)
    return (
        corners[owners.vertices[:, None] >> places & 1 == 1][:, None],
        ends[owners.edges[:, None] >> places & 1 == 1],
        np.column_stack([faces + part.span.start, np.arange(len(faces))]),
    )


def _propose_all(
    search: ElementSearch, left: Array, right: Array, later_only: bool, workers: int | None
) -> None:
    def propose(span: tuple[int, int]) -> None:
        if search.horizon >= 0:
            i, j = np.divmod(np.arange(*span), len(right))
            pairs = np.hstack([left[i], right[j]]).astype(np.int32)
            search.propose(pairs[i < j] if later_only else pairs)

    parallel_map(propose, spans(len(left) * len(right), _BRUTE_BATCH), workers)
