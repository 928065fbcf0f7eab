"""The corners and the volume of a DOP, by cutting its box with one plane after another.

The planes are first moved outward onto an integer grid. The components of a normal are 0 or ±1, so
three normals have a determinant of at most 4, and with bounds that are multiples of 12 every corner
is an integer point. All of the cutting is thus exact, however degenerate the DOP.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import Point, add, cross, dot, greater, point_at, put, scaled, subtract
from carom.methods.kdop.dops import OPPOSITE
from carom.runtime.arrays import Float32Array, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float64, local_array, lowest_bit, with_rows
from carom.runtime.simd.lanes import WIDTH

_GRID = 2.0**16  # steps from the centre to the farthest side; products of two stay below 2^53
_SUBSTEPS = 12.0
_ROOM = 96  # a polytope of 26 sides has at most 48 corners, and a cut adds its own before it drops
_ROOM_NUMBERS = 3 * _ROOM


class _Polytope(NamedTuple):
    corners: Float64Array  # (room, 3), on the grid
    planes: Int64Array  # for each corner, a bit for each bound that it lies on


class _Grid(NamedTuple):
    center: Point
    step: float


@helper
def write_corners(directions: Float32Array, k: int, dop: Float32Array, out: Float32Array) -> int:
    """Write points whose hull holds the DOP, but for their rounding to float32, and count them.

    The last is repeated up to a multiple of three.
    """
    corners = with_rows(local_array(_ROOM_NUMBERS, np.float64), 3)
    planes = local_array(_ROOM, np.int64)
    grid, count = _carve(directions, k, dop, _Polytope(corners, planes))
    total = (count + 2) // 3 * 3
    for corner in range(total):
        point = scaled(point_at(corners, min(corner, count - 1)), grid.step / _SUBSTEPS)
        put(out[corner], add(point, grid.center))
    return total


@helper
def volume_of(directions: Float32Array, k: int, dop: Float32Array) -> float:
    """The volume of a DOP, as a sum of tetrahedra.

    Each is spanned by corner 0, an edge, and the first corner of a side that has this edge.
    """
    corners = with_rows(local_array(_ROOM_NUMBERS, np.float64), 3)
    planes = local_array(_ROOM, np.int64)
    grid, count = _carve(directions, k, dop, _Polytope(corners, planes))
    apex, total = point_at(corners, 0), 0.0
    for i in range(1, count):
        for j in range(1, i):
            sides = planes[i] & planes[j]
            if not _several(sides):
                continue
            wedge = cross(
                subtract(point_at(corners, i), apex), subtract(point_at(corners, j), apex)
            )
            while sides:
                side, sides, first = lowest_bit(sides), sides & (sides - 1), 0
                while not planes[first] >> side & 1:
                    first += 1
                total += abs(dot(wedge, subtract(point_at(corners, first), apex)))
    return total * (grid.step / _SUBSTEPS) ** 3 / 6


@inline
def _several(planes: int) -> bool:
    """Two corners are the ends of an edge if they have several planes in common."""
    return planes & (planes - 1) != 0


@helper
def _carve(
    directions: Float32Array, k: int, dop: Float32Array, shape: _Polytope
) -> tuple[_Grid, int]:
    upper = float64(dop[0]), float64(dop[1]), float64(dop[2])
    lower = -float64(dop[OPPOSITE]), -float64(dop[OPPOSITE + 1]), -float64(dop[OPPOSITE + 2])
    x, y, z = subtract(upper, lower)
    grid = _Grid(scaled(add(lower, upper), 0.5), greater(greater(x, y), z) / (2 * _GRID))
    for corner in range(8):
        shape.planes[corner] = 0
        for axis in range(3):
            bound = axis + OPPOSITE * (corner >> axis & 1)
            normal, offset = _plane(directions, dop, bound, grid)
            shape.corners[corner, axis] = normal[axis] * offset
            shape.planes[corner] |= 1 << bound
    count = 8
    for side in range(6, k):
        direction = side >> 1
        bound = direction // OPPOSITE * WIDTH + direction % OPPOSITE + OPPOSITE * (side & 1)
        normal, offset = _plane(directions, dop, bound, grid)
        count = _cut(shape, count, normal, offset, 1 << bound)
    return grid, count


@inline
def _plane(
    directions: Float32Array, dop: Float32Array, bound: int, grid: _Grid
) -> tuple[Point, float]:
    """A bound's normal and grid offset. An extra step covers rounding, and leaves no DOP flat."""
    column = directions[bound // WIDTH, :, bound % WIDTH]
    normal = float64(column[0]), float64(column[1]), float64(column[2])
    return normal, _SUBSTEPS * (math.ceil((dop[bound] - dot(normal, grid.center)) / grid.step) + 1)


@inline
def _cut(shape: _Polytope, count: int, normal: Point, offset: float, plane: int) -> int:
    (corners, planes), heights, total = shape, local_array(_ROOM, np.float64), count
    for i in range(count):
        heights[i] = dot(normal, point_at(corners, i)) - offset
    for i in range(count):
        for j in range(count if heights[i] > 0.0 else 0):
            if _several(planes[i] & planes[j]) & (heights[j] < 0.0):
                above, below = heights[i], heights[j]
                for axis in range(3):
                    weighted = corners[j, axis] * above - corners[i, axis] * below
                    corners[total, axis] = weighted / (above - below)
                planes[total], heights[total] = planes[i] & planes[j], 0.0
                total += 1
    count = 0
    for i in range(total):
        put(corners[count], point_at(corners, i))
        planes[count] = planes[i] | plane * (heights[i] == 0.0)
        count += heights[i] <= 0.0
    return count
