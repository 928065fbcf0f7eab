"""A k-DOP: the support of a set of points in each of k fixed directions, as rows of SIMD lanes.

A row holds four directions and then their opposites. So a union is a maximum, and a row plus
another DOP's row with its halves swapped is by how much they overlap, from both sides at once.
The first three directions are the axes, and the last row is filled up by repeating directions.
"""

import numpy as np

from carom.bvh.anchor import LEAST_SLACK, Anchor, anchored
from carom.geometry.vectors import Point, Triangle, dot, greater, point_at, sum_norm
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float32, with_row_shape
from carom.runtime.simd.lanes import WIDTH, Lanes, lane, load, maximum, minimum, store, swap_halves

_AXES = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
_CORNERS = [(1, 1, 1), (1, -1, 1), (1, 1, -1), (1, -1, -1)]
_EDGES = [(1, 1, 0), (1, 0, 1), (0, 1, 1), (1, -1, 0), (1, 0, -1), (0, 1, -1)]
NORMALS = {6: _AXES, 14: _AXES + _CORNERS, 18: _AXES + _EDGES, 26: _AXES + _CORNERS + _EDGES}
MOST_BOUNDS = 4 * WIDTH
OPPOSITE = WIDTH // 2  # from a direction's lane to that of its opposite

# Relative to a corner's summed magnitudes. With u = 2^-24, rounding it to float32 and summing cost
# 4u. The other 12u cover the sums in a test of two DOPs.
_PADDING = float32(2.0**-20)


def _directions_of(k: int) -> Float32Array:
    normals = np.resize(NORMALS[k], (-(-k // WIDTH), OPPOSITE, 3)).transpose(0, 2, 1)
    return np.concatenate([normals, -normals], axis=2).astype(np.float32, order="C")


# (rows, 3, 8), not of unit length. Records hold their addresses, so there is only ever one of each.
DIRECTIONS = {k: _directions_of(k) for k in NORMALS}


@inline
def direction_row(directions: Float32Array, row: int) -> tuple[Lanes, Lanes, Lanes]:
    at = 3 * WIDTH * row
    return load(directions, at), load(directions, at + WIDTH), load(directions, at + 2 * WIDTH)


@inline
def three_points(points: Float32Array, first: int) -> Triangle:
    return point_at(points, first), point_at(points, first + 1), point_at(points, first + 2)


@inline
def support_row(directions: Float32Array, row: int, points: Triangle) -> Lanes:
    """One row of the DOP of three points."""
    lanes, (a, b, c) = direction_row(directions, row), points
    return maximum(maximum(dot(lanes, a), dot(lanes, b)), dot(lanes, c))


@inline
def bound_face(
    directions: Float32Array, points: Float32Array, place: int, dop: Float32Array
) -> None:
    """Fill `dop` so that it holds a face of `anchor_faces` as it was before rounding."""
    a, b, c = corners = three_points(points, 3 * place)
    padding = _PADDING * greater(greater(sum_norm(a), sum_norm(b)), sum_norm(c)) + LEAST_SLACK
    for row in range(len(directions)):
        store(dop, row * WIDTH, support_row(directions, row, corners) + padding)


@inline
def unite(a: Float32Array, b: Float32Array, union: Float32Array) -> None:
    for at in range(0, len(a), WIDTH):
        store(union, at, maximum(load(a, at), load(b, at)))


@inline
def overlaps(a: Float32Array, b: Float32Array, at: int) -> Lanes:
    """By how much two DOPs overlap, in the row from bound `at` on. A negative lane is a gap."""
    return load(a, at) + swap_halves(load(b, at))


@inline
def least_overlaps(a: Float32Array, b: Float32Array) -> Lanes:
    """The least of `overlaps` over all the rows of `a`, lane by lane."""
    found = overlaps(a, b, 0)
    for at in range(WIDTH, len(a), WIDTH):
        found = minimum(found, overlaps(a, b, at))
    return found


@inline
def girth(dop: Float32Array) -> float:
    """The sum of a DOP's widths along the axes."""
    widths = overlaps(dop, dop, 0)
    return lane(widths, 0) + lane(widths, 1) + lane(widths, 2)


@inline
def center(dop: Float32Array) -> Point:
    """Twice the centre of a DOP's box."""
    return dop[0] - dop[OPPOSITE], dop[1] - dop[OPPOSITE + 1], dop[2] - dop[OPPOSITE + 2]


def anchor_faces(vertices: Float64Array, faces: IndexArray, anchor: Anchor) -> Float32Array:
    """The (3 * faces, 3) corners of the faces, in the anchor's frame."""
    points = np.empty((faces.size, 3), np.float32)
    _anchor_corners(vertices, faces.reshape(-1), anchor, points)
    return points


@kernel
def _anchor_corners(
    vertices: Float64Array, corners: IndexArray, anchor: Anchor, points: Float32Array
) -> None:
    points = with_row_shape(points, (3,))
    for k in range(len(corners)):
        points[k, 0], points[k, 1], points[k, 2] = anchored(anchor, point_at(vertices, corners[k]))
