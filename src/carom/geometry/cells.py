"""Convex cells, which planes cut into smaller ones.

A cell is kept both as planes and as corners. Each corner lies on three planes, and two corners that
share two are the ends of an edge: the double description of Motzkin and others (1953). A new corner
is interpolated along an edge, so planes that meet at a shallow angle cost no accuracy.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.clipping import clip_polygon, put_triangle
from carom.geometry.closest import between
from carom.geometry.transforms import Matrix, apply, transposed
from carom.geometry.vectors import Point, Triangle, add, dot, greater, lesser, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import count_bits, int64, local_array, lowest_bit, with_rows

_MOST_PLANES = 40
_MOST_CORNERS = 2 * _MOST_PLANES - 4  # by Euler's formula
_POLYGON_NUMBERS = 3 * 2 * (3 + _MOST_PLANES)

CELL = np.dtype(
    [
        ("count", np.int64),  # of corners
        ("used", np.int64),  # a bit for each plane that has a corner
        ("planes", np.float64, (_MOST_PLANES, 4)),
        ("corners", np.float64, (_MOST_CORNERS, 3)),
        ("on", np.int64, (_MOST_CORNERS,)),  # a bit for each plane that the corner is on
    ]
)
Cell = Any


class Plane(NamedTuple):
    """A plane that keeps the points with `normal · x <= offset`. The normal has length 1."""

    normal: Point
    offset: float


@inline
def reversed_plane(plane: Plane) -> Plane:
    return Plane(scaled(plane.normal, -1.0), -plane.offset)


@inline
def corner_of(cell: Cell, k: int) -> Point:
    return cell.corners[k, 0], cell.corners[k, 1], cell.corners[k, 2]


@inline
def plane_of(cell: Cell, k: int) -> Plane:
    return Plane((cell.planes[k, 0], cell.planes[k, 1], cell.planes[k, 2]), cell.planes[k, 3])


@inline
def _add_corner(cell: Cell, point: Point, on: int) -> None:
    k = cell.count
    cell.corners[k, 0], cell.corners[k, 1], cell.corners[k, 2] = point
    cell.on[k], cell.count, cell.used = on, k + 1, cell.used | on


@inline
def _set_plane(cell: Cell, k: int, plane: Plane) -> None:
    cell.planes[k, 0], cell.planes[k, 1], cell.planes[k, 2] = plane.normal
    cell.planes[k, 3] = plane.offset


@helper
def make_box(cell: Cell, axes: Matrix, lower: Point, upper: Point) -> None:
    """Make `cell` the box between two bounds along three orthonormal axes."""
    cell.count = cell.used = 0
    for axis in range(3):
        _set_plane(cell, 2 * axis, reversed_plane(Plane(axes[axis], lower[axis])))
        _set_plane(cell, 2 * axis + 1, Plane(axes[axis], upper[axis]))
    for k in range(8):
        x, y, z = k & 1, k >> 1 & 1, k >> 2
        place = (
            upper[0] if x else lower[0],
            upper[1] if y else lower[1],
            upper[2] if z else lower[2],
        )
        _add_corner(cell, apply(transposed(axes), place), 1 << x | 4 << y | 16 << z)


@inline
def middle_of(cell: Cell) -> Point:
    first, total = corner_of(cell, 0), (0.0, 0.0, 0.0)
    for k in range(1, cell.count):
        total = add(total, subtract(corner_of(cell, k), first))
    return add(first, scaled(total, 1.0 / cell.count))


@inline
def farthest_corner(cell: Cell, point: Point) -> Point:
    """The vector from a point to the corner of the cell that is farthest from it."""
    longest, step = -1.0, (0.0, 0.0, 0.0)
    for k in range(cell.count):
        gap = subtract(corner_of(cell, k), point)
        if dot(gap, gap) > longest:
            longest, step = dot(gap, gap), gap
    return step


@helper
def extent_along(cell: Cell, direction: Point) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for k in range(cell.count):
        height = dot(direction, corner_of(cell, k))
        low, high = lesser(low, height), greater(high, height)
    return low, high


@helper
def clip(cell: Cell, plane: Plane, kept: Cell) -> bool:
    """Make `kept` the part of a cell that a plane keeps. False if that has too many sides."""
    heights, spare = local_array(_MOST_CORNERS, np.float64), lowest_bit(~cell.used)
    if spare >= _MOST_PLANES:
        return False
    kept.count = kept.used = 0
    for k in range(cell.count):
        heights[k] = dot(plane.normal, corner_of(cell, k)) - plane.offset
        if heights[k] <= 0.0:
            _add_corner(kept, corner_of(cell, k), cell.on[k])
    for i in range(cell.count):
        for j in range(cell.count if heights[i] <= 0.0 else 0):
            shared = cell.on[i] & cell.on[j]
            if heights[j] > 0.0 and count_bits(shared) >= 2:
                if kept.count == _MOST_CORNERS:
                    return False
                share = heights[i] / (heights[i] - heights[j])
                point = between(corner_of(cell, i), corner_of(cell, j), share)
                _add_corner(kept, point, shared | 1 << spare)
    rest = kept.used & cell.used
    while rest:
        _set_plane(kept, lowest_bit(rest), plane_of(cell, lowest_bit(rest)))
        rest &= rest - 1
    _set_plane(kept, spare, plane)
    return True


@helper
def meets_cell(cell: Cell, triangle: Triangle) -> bool:
    """Whether anything is left of a triangle that is clipped by each plane. Right to rounding."""
    polygon = with_rows(local_array(_POLYGON_NUMBERS, np.float64), 3)
    clipped = with_rows(local_array(_POLYGON_NUMBERS, np.float64), 3)
    put_triangle(polygon, triangle)
    count, rest = int64(3), cell.used
    while rest and count:
        if 2 * count > len(clipped):
            return True  # rounding has made the polygon zigzag over the planes
        (normal, offset), rest = plane_of(cell, lowest_bit(rest)), rest & (rest - 1)
        count = clip_polygon(polygon[:count], normal, offset, clipped)
        polygon, clipped = clipped, polygon
    return count > 0
