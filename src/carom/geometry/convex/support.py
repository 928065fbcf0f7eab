"""Convex sets as support maps, which give the point that is furthest along any direction.

Every bounded set is a unit shape that is stretched along three axes and then grown by a radius:

| kind | unit shape |
|---|---|
| `MESH`, for one face | the triangle 0, x, y |
| `HULL` | the hull of the points in its table |
| `BOX`, `SKEW_BOX`, `CAPSULE` | the cube [-1, 1]³. A capsule's has width only along z. |
| `CYLINDER`, `CONE` | radius 1, from z = -1 to 1, where the cone has its apex |
| `ELLIPSOID` | the ball of radius 1, less the set's `radius` (see `rolling_radius`) |
"""

import math
from typing import NamedTuple

from carom.geometry.convex.kinds import BOX, CAPSULE, CONE, ELLIPSOID, HULL, MESH, SKEW_BOX
from carom.geometry.convex.support_table import furthest_in_table
from carom.geometry.rays import power_to_one
from carom.geometry.transforms import Matrix, apply, transposed
from carom.geometry.vectors import Point, add, dot, lesser, max_norm, norm, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float64

# Sums with this round to multiples of 2^-51. Below 1 those have differences that are exact.
_SNAP = 3.0
_ROOM = 2.0 + 2.0**-40  # brings a length below 1, with its rounding


class ConvexSet(NamedTuple):
    """A convex core in the world, grown by `radius`.

    A half-space has `origin` on its boundary, its outward unit normal as `axes[2]`, and no extent.
    """

    kind: int
    origin: Point
    axes: Matrix  # the set's own x, y and z, as rows; orthonormal for a primitive
    half_widths: Point  # the factor for each axis
    radius: float
    table: Float64Array  # of a hull
    extent: float  # no point of the core is further from the origin
    error: float  # how far the rounding of coordinates may have moved the set


class SupportMap(NamedTuple):
    """The core of a bounded set, about its own origin and at some scale."""

    kind: int
    spans: Matrix  # the images of the unit shape's axes, as rows
    radius: float
    table: Float64Array


class Difference(NamedTuple):
    """The Minkowski difference of two cores, A - B, scaled into the cube [-1, 1]³.

    The cores overlap just where it holds the origin, and their gap or depth is the distance from
    the origin to its boundary.
    """

    a: SupportMap
    b: SupportMap
    offset: Point  # from the origin of B to that of A
    scale: float  # a power of two


class Corner(NamedTuple):
    """A support point of a difference."""

    point: Point
    on_a: Point  # the point of A that it came from, from A's origin and at the same scale


@inline
def rolling_radius(radii: Point) -> float:
    """That of the largest ball which can roll everywhere inside an ellipsoid (Blaschke).

    The ellipsoid is a convex core grown by it. A nearly round one has a tiny core, which spares
    the search for a depth from comparing directions that all but tie.
    """
    least, most = lesser(lesser(radii[0], radii[1]), radii[2]), max_norm(radii)
    return least * (least / most) if least > 0.0 else 0.0


@inline
def support_map(shape: ConvexSet, scale: float) -> SupportMap:
    (x, y, z), half = shape.axes, scaled(shape.half_widths, scale)
    spans = scaled(x, half[0]), scaled(y, half[1]), scaled(z, half[2])
    return SupportMap(shape.kind, spans, shape.radius * scale, shape.table)


@inline
def _unit_support(kind: int, table: Float64Array, direction: Point) -> Point:
    x, y, z = direction
    if (kind == BOX) | (kind == CAPSULE) | (kind == SKEW_BOX):
        return math.copysign(1.0, x), math.copysign(1.0, y), math.copysign(1.0, z)
    if kind == MESH:
        return float64((x > 0.0) & (x >= y)), float64((y > 0.0) & (y > x)), 0.0
    if kind == HULL:
        return furthest_in_table(table, direction)
    length = norm((x, y, z if kind == ELLIPSOID else 0.0))
    per_length = 1.0 / length if length > 2.0**-1000 else 0.0
    if kind == ELLIPSOID:
        return scaled(direction, per_length)
    if kind == CONE and 2.0 * z >= length:
        return 0.0, 0.0, 1.0
    return x * per_length, y * per_length, -1.0 if kind == CONE else math.copysign(1.0, z)


@inline
def support(core: SupportMap, direction: Point) -> Point:
    """The point of the core that is furthest along a direction of any length."""
    unit = _unit_support(core.kind, core.table, apply(core.spans, direction))
    point = apply(transposed(core.spans), unit)
    if core.kind == ELLIPSOID and max_norm(direction) > 0.0:
        return subtract(point, scaled(direction, core.radius / norm(direction)))
    return point


@helper
def height_along(shape: ConvexSet, direction: Point) -> float:
    """How far the core of a bounded set goes from its origin, times the direction's length."""
    return dot(direction, support(support_map(shape, 1.0), direction))


@inline
def difference_of(a: ConvexSet, b: ConvexSet) -> Difference:
    offset = subtract(a.origin, b.origin)
    scale = power_to_one(_ROOM * (a.extent + b.extent + max_norm(offset)) + 2.0**-1000)
    return Difference(support_map(a, scale), support_map(b, scale), scaled(offset, scale), scale)


@inline
def snapped(point: Point) -> Point:
    """The nearest point of a grid on which differences within the cube [-1, 1]³ are exact."""
    return (point[0] + _SNAP) - _SNAP, (point[1] + _SNAP) - _SNAP, (point[2] + _SNAP) - _SNAP


@inline
def difference_support(sets: Difference, direction: Point) -> Corner:
    on_a, on_b = support(sets.a, direction), support(sets.b, scaled(direction, -1.0))
    return Corner(snapped(add(sets.offset, subtract(on_a, on_b))), on_a)


@inline
def moved_set(shape: ConvexSet, origin: Point) -> ConvexSet:
    """The same set about another origin."""
    kind, _, axes, half_widths, radius, table, extent, error = shape
    return ConvexSet(kind, origin, axes, half_widths, radius, table, extent, error)
