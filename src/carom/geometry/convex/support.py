"""Convex sets as support maps, which give the point that is furthest along any direction."""

import math
from typing import NamedTuple

from carom.geometry.convex.kinds import CYLINDER, HULL, MESH
from carom.geometry.transforms import Matrix, apply, transposed
from carom.geometry.vectors import Point, Vector, add, dot, max_norm, norm, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, greatest, lane, load, where


class ConvexSet(NamedTuple):
    """A convex core, grown by `radius`. A face has the kind MESH, and its corners as `linear`."""

    kind: int
    linear: Matrix
    shift: Point
    size: Point  # as in a shape's record; a half-space has it and `radius` in the world
    radius: float
    columns: Float64Array
    center: Point
    reach: float  # how far the core goes from the centre along any axis
    noise: float  # how far rounding may move a support


@inline
def _eight_points(columns: Float64Array, first: int) -> Vector:
    count = columns.shape[1]
    return load(columns, first), load(columns, count + first), load(columns, 2 * count + first)


@inline
def _furthest_column(columns: Float64Array, direction: Point) -> Point:
    heights = dot(_eight_points(columns, 0), direction)
    firsts = heights * 0.0  # as floats, so that one kind of mask selects both
    for first in range(WIDTH, columns.shape[1], WIDTH):
        new = dot(_eight_points(columns, first), direction)
        firsts, heights = where(new > heights, first, firsts), where(new > heights, new, heights)
    best = lowest_bit(bits(heights >= greatest(heights)) | 0x80)
    column = int64(lane(firsts, best)) + best
    return columns[0, column], columns[1, column], columns[2, column]


@inline
def support(solid: ConvexSet, direction: Point) -> Point:
    """The point of a bounded core that is furthest along a direction."""
    if solid.kind == MESH:
        a, b, c = solid.linear
        to_b, to_c = dot(subtract(b, a), direction), dot(subtract(c, a), direction)
        return a if to_b <= 0.0 and to_c <= 0.0 else b if to_b >= to_c else c
    own, size = apply(transposed(solid.linear), direction), solid.size
    if solid.kind == HULL:
        point = _furthest_column(solid.columns, scaled(own, 1.0 / (max_norm(own) + 2.0**-1020)))
    elif solid.kind == CYLINDER:
        across = norm((own[0], own[1], 0.0))
        x, y = (own[0] / across, own[1] / across) if across > 0.0 else (0.0, 0.0)
        point = x * size[0], y * size[1], math.copysign(size[2], own[2])
    else:
        point = (
            math.copysign(size[0], own[0]),
            math.copysign(size[1], own[1]),
            math.copysign(size[2], own[2]),
        )
    return add(apply(solid.linear, point), solid.shift)
