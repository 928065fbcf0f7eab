"""Arrange faces in an 8-ary tree, by splitting each node along all three axes at once."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor, anchored
from carom.bvh.build import EMPTY, MAX_DEPTH, Hierarchy
from carom.bvh.centers import Centers, cut_at, cut_in_half, face_centers, mean_center
from carom.geometry.vectors import Point, add, lower_corner, point_at, scaled, upper_corner
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array, aligned_empty
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array, with_row_shape
from carom.runtime.simd.lanes import WIDTH, store
from carom.runtime.threads import finish_spans

# From this level on the splits are even, so 2^28 faces end within 10 more.
_EVEN_LEVEL = MAX_DEPTH - 11
_BUDGET = 1 << 18  # faces of the nodes that one call splits
_CUTS = WIDTH + 1
_START, _STOP, _LEVEL, _SLOT = range(4)


class OctantHierarchy(NamedTuple):
    hierarchy: Hierarchy  # numbered level by level
    level_starts: list[int]  # the first node of each level, from node 0 on, and then their number
    # The vertices of node n's faces are vertices[8 * runs[n] : 8 * runs[n + 1]], each once but for
    # repeats that fill the last lanes.
    runs: Int64Array
    vertices: Int32Array


class _Work(NamedTuple):
    centers: Centers
    vertices: Float64Array
    faces: IndexArray
    anchor: Anchor
    at_center: bool


def build_octant_hierarchy(
    vertices: Float64Array, faces: IndexArray, anchor: Anchor, split: str
) -> OctantHierarchy:
    """Build the hierarchy of a mesh that has at least one face."""
    work = _Work(face_centers(vertices, faces, anchor), vertices, faces, anchor, split == "center")
    # Room for the worst case. The pages that stay untouched cost nothing.
    room = 2 * len(faces) + 1
    children, ranges = np.empty((room, WIDTH), np.int32), np.empty((room, 4), np.int32)
    children[0], children[0, 0], ranges[:2] = EMPTY, 1, [(0, 0, 0, 0), (0, len(faces), 1, 0)]
    total, level_starts = np.array([2]), [0, 1]
    while level_starts[-1] < total[0]:
        level_starts.append(int(total[0]))
        level = level_starts[-2], level_starts[-1]
        finish_spans(partial(_split_nodes, work, children, ranges, total), [level], 1)
    ranges, packed = ranges[: total[0]], aligned_empty((total[0], WIDTH), np.int32)
    packed[:] = children[: total[0]]
    hierarchy = Hierarchy(packed, ranges[:, _SLOT].copy(), ((1, len(packed)),))

    runs, seen = np.zeros(len(ranges) + 1, np.int64), np.zeros(len(vertices), np.int32)
    listed = np.empty(int((3 * (ranges[:, _STOP] - ranges[:, _START]) + WIDTH).sum()), np.int32)
    _list_vertices(faces.take(work.centers.order, axis=0), ranges, seen, runs, listed)
    return OctantHierarchy(hierarchy, level_starts, runs, listed[: WIDTH * runs[-1]].copy())


@kernel
def _split_nodes(
    work: _Work, children: Int32Array, ranges: Int32Array, total: Int64Array, first: int, end: int
) -> int:
    """Split a range of nodes, appending their children to the `total[0]` nodes made so far."""
    cuts, budget = local_array(_CUTS, np.int64), _BUDGET
    for node in range(first, end):
        if budget < 0:
            return node
        start, stop, level = ranges[node, _START], ranges[node, _STOP], ranges[node, _LEVEL]
        budget -= stop - start
        store(children, node * WIDTH, EMPTY)
        if stop - start <= WIDTH:
            for row in range(start, stop):
                children[node, row - start] = ~work.centers.order[row]
            continue
        cuts[0], cuts[WIDTH] = start, stop
        _cut(work, cuts, level >= _EVEN_LEVEL)
        lane = 0
        for octant in range(WIDTH):
            if cuts[octant] < cuts[octant + 1]:
                child = ranges[total[0]]
                child[_START], child[_STOP] = cuts[octant], cuts[octant + 1]
                child[_LEVEL], child[_SLOT] = level + 1, node * WIDTH + lane
                children[node, lane], lane = total[0], lane + 1
                total[0] += 1
    return end


@inline
def _cut(work: _Work, cuts: Int64Array, evenly: bool) -> None:
    """Cut a node's faces into octants, at the centre of its box or the mean of their centres.

    Where a point leaves all faces in one octant, the mean is tried next, and then medians.
    """
    centers, start, stop = work.centers, cuts[0], cuts[WIDTH]
    if not evenly:
        if work.at_center and _cut_at_point(centers, cuts, _box_center(work, start, stop)):
            return
        if _cut_at_point(centers, cuts, mean_center(centers, start, stop)):
            return
    for axis in range(3):
        half = 4 >> axis
        for cut in range(half, WIDTH, 2 * half):
            cuts[cut] = cut_in_half(centers, cuts[cut - half], cuts[cut + half], axis)


@helper
def _cut_at_point(centers: Centers, cuts: Int64Array, point: Point) -> bool:
    """Cut a node's faces into the octants round a point. Returns whether any were separated."""
    parted = False
    for axis in range(3):
        half = 4 >> axis
        for cut in range(half, WIDTH, 2 * half):
            cuts[cut] = cut_at(centers, cuts[cut - half], cuts[cut + half], axis, point[axis])
            parted |= cuts[0] < cuts[cut] < cuts[WIDTH]
    return parted


@inline
def _box_center(work: _Work, start: int, stop: int) -> Point:
    lower, upper, faces = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf), work.faces
    for row in range(start, stop):
        for corner in range(3):
            point = point_at(work.vertices, faces[work.centers.order[row], corner])
            lower, upper = lower_corner(lower, point), upper_corner(upper, point)
    return anchored(work.anchor, scaled(add(lower, upper), 0.5))


@kernel
def _list_vertices(
    faces: IndexArray, ranges: Int32Array, seen: Int32Array, runs: Int64Array, listed: Int32Array
) -> None:
    faces, count = with_row_shape(faces, (3,)), 0
    for node in range(1, len(ranges)):
        for row in range(ranges[node, _START], ranges[node, _STOP]):
            for corner in range(3):
                listed[count] = vertex = faces[row, corner]
                count += seen[vertex] != node
                seen[vertex] = node
        store(listed, count, listed[count - 1])
        runs[node + 1] = (count + WIDTH - 1) // WIDTH
        count = WIDTH * runs[node + 1]
