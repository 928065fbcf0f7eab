"""Faces of one mesh that touch at a split corner: two vertices at one position, in two groups.

Every method takes vertices at one position for one shared corner, and clears neighbours in bulk on
that ground. A split corner is not shared, so two faces with an area that have one meet beyond what
they share. They are the only pairs that the methods miss, and are listed here for all methods.
"""

from typing import NamedTuple

import numpy as np

from carom.broad.collector import BATCH
from carom.geometry.neighbours import has_area
from carom.geometry.vectors import point_at, same, triangle_at
from carom.runtime.arrays import Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import pair_key
from carom.runtime.threads import spans
from carom.search.self_search import SelfSearch, Surface, crosses
from carom.shapes.topology.defects import find_degenerate
from carom.shapes.topology.welding import weld_vertices

_CORNERS_PER_SPAN = 1 << 12
_BUDGET = 1 << 18  # tests in one call


class _SplitCorners(NamedTuple):
    """The corners of faces at positions that several groups have, by position and then by label."""

    corners: Int64Array  # each is `3 * face + k`
    starts: Int64Array  # the corners from here have the same position and a greater label
    stops: Int64Array  # up to here


def search_split_corners(search: SelfSearch, labels: Int32Array, workers: int | None) -> None:
    """Add the pairs that cross only at split corners. `labels` is per vertex, -1 for no group."""
    split = _list_split_corners(search.surface, labels)
    if split is None:
        return

    def step(start: int, stop: int, keys: Int64Array) -> tuple[int, int]:
        reached, count, tests = _pair_corners(search.surface, labels, split, start, stop, keys)
        search.count_tests(0, tests)
        return reached, count

    total = len(split.corners)
    search.found.drain(step, spans(total, _CORNERS_PER_SPAN), total, workers)


def _list_split_corners(surface: Surface, labels: Int32Array) -> _SplitCorners | None:
    """The split corners of the faces that have an area, or None if no position is split."""
    welded = weld_vertices(surface.vertices)
    is_split = np.zeros(len(welded), np.bool_)
    is_split[welded[labels != labels[welded]]] = True
    if not is_split.any():
        return None
    wanted = is_split[welded[surface.faces]]
    wanted[find_degenerate(surface.vertices, surface.faces)] = False
    corners, vertices = np.flatnonzero(wanted), surface.faces[wanted]
    positions = welded[vertices].astype(np.int64)
    keys = positions << 32 | labels[vertices].astype(np.int64) + 1
    order = keys.argsort()
    keys, positions = keys[order], positions[order]
    return _SplitCorners(
        corners[order], keys.searchsorted(keys, "right"), positions.searchsorted(positions, "right")
    )


@inline
def _first_split_corner(surface: Surface, labels: Array, i: int, j: int) -> int:
    """The first corner of face `i` at which face `j` has a vertex of another group, or -1."""
    for own in range(3):
        for other in range(3):
            a, b = surface.faces[i, own], surface.faces[j, other]
            if labels[a] != labels[b] and same(
                point_at(surface.vertices, a), point_at(surface.vertices, b)
            ):
                return own
    return -1


@inline
def touch_at_split_corner(surface: Surface, labels: Array, i: int, j: int) -> bool:
    """Whether two faces with an area have a split corner, for a search that tests neighbours."""
    vertices, faces, _, _ = surface
    return (
        _first_split_corner(surface, labels, i, j) >= 0
        and has_area(triangle_at(vertices, faces, i))
        and has_area(triangle_at(vertices, faces, j))
    )


@kernel
def _pair_corners(
    surface: Surface,
    labels: Int32Array,
    split: _SplitCorners,
    start: int,
    stop: int,
    keys: Int64Array,
) -> tuple[int, int, int]:
    """Pair a range of corners. Returns the corner reached, and the pairs written and tested.

    Faces with several split corners are paired at the first of the lower face. Those that `crosses`
    accepts are left to the method, so that no pair comes twice.
    """
    count = tests = 0
    for k in range(start, stop):
        if count > BATCH or tests > _BUDGET or (count and surface.first):
            return k, count, tests
        own = split.corners[k]
        for other in split.corners[split.starts[k] : split.stops[k]]:
            (i, corner), j = divmod(min(own, other), 3), max(own, other) // 3
            tests += 1
            if _first_split_corner(surface, labels, i, j) == corner and not crosses(surface, i, j):
                keys[count], count = pair_key(i, j), count + 1
    return stop, count, tests
