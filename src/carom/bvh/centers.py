"""Divide a range of faces by where their centres lie along an axis."""

from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor
from carom.geometry.vectors import Point, add, point_at, scaled
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import with_row_shape


class Centers(NamedTuple):
    """The centres of a mesh's faces. Both arrays are reordered together."""

    points: Float64Array  # (faces, 3), in the anchor's frame
    order: Int32Array  # the face in each row


def face_centers(vertices: Float64Array, faces: IndexArray, anchor: Anchor) -> Centers:
    points = vertices * anchor.scale - anchor.origin
    a, b, c = (points.take(corners, axis=0) for corners in faces.T)
    return Centers((a + b + c) / 3, np.arange(len(faces), dtype=np.int32))


@inline
def mean_center(centers: Centers, start: int, stop: int) -> Point:
    total = 0.0, 0.0, 0.0
    for row in range(start, stop):
        total = add(total, point_at(centers.points, row))
    return scaled(total, 1.0 / (stop - start))


@inline
def _swap(centers: Centers, i: int, j: int) -> None:
    points, order = with_row_shape(centers.points, (3,)), centers.order
    order[i], order[j] = order[j], order[i]
    for axis in range(3):
        points[i, axis], points[j, axis] = points[j, axis], points[i, axis]


@helper
def cut_at(centers: Centers, start: int, stop: int, axis: int, plane: float) -> int:
    """Bring the centres below the plane to the front, without a branch. Returns where they end."""
    middle = start
    for row in range(start, stop):
        below = centers.points[row, axis] < plane
        _swap(centers, row, middle)
        middle += below
    return middle


@helper
def cut_in_half(centers: Centers, start: int, stop: int, axis: int) -> int:
    """Partition a range at its median, by quickselect, and return the middle row.

    Equal centres may fall on both sides.
    """
    middle, draw = (start + stop) >> 1, 1
    while stop - start > 1:
        draw = draw * 48271 % 2147483647  # any fixed choice of pivot is slow on some regular mesh
        pivot = centers.points[start + draw % (stop - start), axis]
        lower = cut_at(centers, start, stop, axis, pivot)
        if middle < lower:
            stop = lower
            continue
        start = cut_at(centers, lower, stop, axis, np.nextafter(pivot, np.inf))
        if middle < start:
            break
    return middle
