"""Arrange faces in a binary tree from the top down, by the rules of Klosowski and others."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor
from carom.bvh.centers import Centers, cut_at, cut_in_half, face_centers, mean_center
from carom.methods.kdop.dops import (
    DIRECTIONS,
    MOST_BOUNDS,
    OPPOSITE,
    anchor_faces,
    bound_face,
    unite,
)
from carom.methods.kdop.polytope import volume_of
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray, Int32Array, aligned_empty
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import WIDTH, store
from carom.runtime.threads import finish_spans

AXIS_RULES = "least-sum", "least-max", "variance", "longest"
_LEAST_SUM, _LEAST_MAX, _VARIANCE, _LONGEST = range(4)

# The root is node 1, and the children of a node are an even number and the next. Its columns are
# its first child or ~face, the range of its faces in `order`, and its parent.
ROOT = 1
FIRST_CHILD, START, COUNT, PARENT = range(4)

# From this depth on every split is at the median, so 2^28 faces end within 28 more levels.
_MEDIAN_DEPTH = 48
MAX_DOP_DEPTH = _MEDIAN_DEPTH + 29
_BUDGET = 1 << 16  # faces of the nodes that one call splits


class DopHierarchy(NamedTuple):
    nodes: Int32Array  # (2 * faces, 4). Children come after their parent.
    order: Int32Array  # the faces, as the leaves hold them from left to right
    faces: IndexArray  # their corners, in that order


class _Work(NamedTuple):
    centers: Centers
    dops: Float32Array  # of each face
    directions: Float32Array
    k: int
    rule: int
    at_median: bool


def build_dop_hierarchy(
    vertices: Float64Array, faces: IndexArray, anchor: Anchor, k: int, axis: str, split: str
) -> DopHierarchy:
    """Build the hierarchy of a mesh that has at least one face."""
    directions, centers = DIRECTIONS[k], face_centers(vertices, faces, anchor)
    dops = aligned_empty((len(faces), WIDTH * len(directions)), np.float32)
    if axis != "variance":
        _bound_faces(directions, anchor_faces(vertices, faces, anchor), dops)
    work = _Work(centers, dops, directions, k, AXIS_RULES.index(axis), split == "median")
    nodes, depths = aligned_empty((2 * len(faces), 4), np.int32), np.zeros(2 * len(faces), np.int32)
    nodes[0], nodes[ROOT] = 0, (ROOT + 1, 0, len(faces), 0)
    finish_spans(partial(_split_nodes, work, nodes, depths), [(ROOT, len(nodes))], 1)
    return DopHierarchy(nodes, centers.order, faces.take(centers.order, axis=0))


@kernel
def _bound_faces(directions: Float32Array, points: Float32Array, dops: Float32Array) -> None:
    for face in range(len(dops)):
        bound_face(directions, points, face, dops[face])


@kernel
def _split_nodes(work: _Work, nodes: Int32Array, depths: Int32Array, first: int, end: int) -> int:
    """Split a range of nodes. One of n faces has 2n - 2 below it, which numbers its children."""
    budget = _BUDGET
    for node in range(first, end):
        if budget < 0:
            return node
        child, start, count = nodes[node, FIRST_CHILD], nodes[node, START], nodes[node, COUNT]
        stop, budget = start + count, budget - count
        if count == 1:
            nodes[node, FIRST_CHILD] = ~work.centers.order[start]
            continue
        at_median = work.at_median or depths[node] >= _MEDIAN_DEPTH
        middle = start + 1
        if count > 2:
            middle = _split(work, start, stop, _best_axis(work, start, stop, at_median), at_median)
        left, right = nodes[child], nodes[child + 1]
        left[FIRST_CHILD], left[START], left[COUNT] = child + 2, start, middle - start
        right[FIRST_CHILD], right[START], right[COUNT] = (
            child + 2 * left[COUNT],
            middle,
            stop - middle,
        )
        left[PARENT] = right[PARENT] = node
        depths[child] = depths[child + 1] = depths[node] + 1
    return end


@helper
def _split(work: _Work, start: int, stop: int, axis: int, at_median: bool) -> int:
    centers, middle = work.centers, start
    if not at_median:
        middle = cut_at(centers, start, stop, axis, mean_center(centers, start, stop)[axis])
    return middle if start < middle < stop else cut_in_half(centers, start, stop, axis)


@inline
def _best_axis(work: _Work, start: int, stop: int, at_median: bool) -> int:
    costs, dop = local_array(3, np.float64), local_array(MOST_BOUNDS, np.float32)
    if work.rule == _VARIANCE:
        mean = mean_center(work.centers, start, stop)
        costs[0] = costs[1] = costs[2] = 0.0
        for row in range(start, stop):
            for axis in range(3):
                costs[axis] -= (work.centers.points[row, axis] - mean[axis]) ** 2
    elif work.rule == _LONGEST:
        _enclose(work, start, stop, dop)
        for axis in range(3):
            costs[axis] = -(dop[axis] + dop[axis + OPPOSITE])
    else:
        for axis in range(3):
            middle = _split(work, start, stop, axis, at_median)
            left, right = _volume(work, start, middle, dop), _volume(work, middle, stop, dop)
            costs[axis] = left + right if work.rule == _LEAST_SUM else max(left, right)
    best = 0 if costs[0] <= costs[1] else 1
    return best if costs[best] <= costs[2] else 2


@helper
def _enclose(work: _Work, start: int, stop: int, dop: Float32Array) -> None:
    for at in range(0, MOST_BOUNDS, WIDTH):
        store(dop, at, -np.inf)
    for row in range(start, stop):
        unite(work.dops[work.centers.order[row]], dop, dop)


@inline
def _volume(work: _Work, start: int, stop: int, dop: Float32Array) -> float:
    _enclose(work, start, stop, dop)
    return volume_of(work.directions, work.k, dop)
