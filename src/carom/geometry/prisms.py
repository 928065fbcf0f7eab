"""Where to cut a cell, to part what lies within a radius of a triangle from what does not.

The cuts are the sides of a prism round the triangle that lies within the radius. They follow the
surface, so their number depends on the faces and not on how small the radius is.
"""

import math

from carom.geometry.cells import (
    Cell,
    Plane,
    clip,
    corner_of,
    extent_along,
    farthest_corner,
    make_box,
)
from carom.geometry.closest import closest_on_triangle, from_barycentric
from carom.geometry.convex.primitives import unit_or
from carom.geometry.transforms import Matrix, apply
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    lesser,
    norm,
    scaled,
    subtract,
    triangle_bounds,
)
from carom.runtime.compile.jit import helper, inline

# In radii: half the prism's height, and how far its sides stand off. Neighbouring sides are at most
# a right angle apart, so its corners are sqrt(HEIGHT² + 2 _OVERHANG²) < 1 from the triangle.
HEIGHT = 0.995
_OVERHANG = 0.068
_THINNEST_CUT = 1e-4
# Against a cut along an edge. One along the face also does away with the faces in its plane, and
# one that only bevels a corner adds sides that no neighbour shares.
_END_WORTH, _BEVEL_WORTH = 8.0, 0.1
# A cell that is this many radii high is also halved across the normal, or it would become a needle.
_LOW_CELL, _HIGH_CELL = 0.02, 4.0


@inline
def _across(axis: Point, hint: Point) -> Point:
    """A unit vector at right angles to the axis, and toward the hint if that gives a direction."""
    normal = unit_or(cross(axis, hint), ZERO)
    found = cross(normal, axis)
    if dot(found, found) < 0.5:
        found = cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.5 else (0.0, 1.0, 0.0))
    return unit_or(found, ZERO)


@helper
def triangle_axes(triangle: Triangle) -> Matrix:
    """Unit axes along the longest edge, across it and normal to the triangle, even a sliver."""
    longest, along, third = 0.0, ZERO, ZERO
    for k in range(3):
        edge = subtract(triangle[(k + 1) % 3], triangle[k])
        if norm(edge) > longest:
            longest, along, third = norm(edge), edge, subtract(triangle[(k + 2) % 3], triangle[k])
    along = unit_or(along, (1.0, 0.0, 0.0))
    across = _across(along, third)
    return along, across, cross(along, across)


@inline
def _side(triangle: Triangle, direction: Point, gap: float) -> Plane:
    a, b, c = apply(triangle, direction)
    return Plane(direction, greater(greater(a, b), c) + gap)


@inline
def _edge_normal(triangle: Triangle, k: int, axes: Matrix) -> Point:
    edge = subtract(triangle[(k + 1) % 3], triangle[k])
    return unit_or(cross(edge, axes[2]), axes[0])


@helper
def wrap_triangle(triangle: Triangle, gap: float, cell: Cell, spare: Cell) -> None:
    """Make `cell` a prism that stands off from the triangle by the gap."""
    axes, gaps = triangle_axes(triangle), (gap, gap, gap)
    a, b, c = triangle
    lower, upper = triangle_bounds((apply(axes, a), apply(axes, b), apply(axes, c)))
    make_box(spare, axes, subtract(lower, gaps), add(upper, gaps))
    clip(spare, _side(triangle, _edge_normal(triangle, 0, axes), gap), cell)
    clip(cell, _side(triangle, _edge_normal(triangle, 1, axes), gap), spare)
    clip(spare, _side(triangle, _edge_normal(triangle, 2, axes), gap), cell)


@helper
def all_within(cell: Cell, triangle: Triangle, radius: float) -> bool:
    """Whether all of a cell is within the radius of a triangle. By convexity its corners decide."""
    for k in range(cell.count):
        point = corner_of(cell, k)
        if (
            norm(subtract(from_barycentric(triangle, closest_on_triangle(point, triangle)), point))
            > radius
        ):
            return False
    return True


@helper
def prism_round(triangle: Triangle, point: Point, radius: float) -> tuple[Triangle, Matrix]:
    """The core and axes of a prism that holds a point which is less than `HEIGHT` radii away.

    The core is the triangle, or its nearest edge or corner if the point is too far to one side.
    """
    axes, barycentric = triangle_axes(triangle), closest_on_triangle(point, triangle)
    foot = from_barycentric(triangle, barycentric)
    gap = subtract(point, foot)
    if math.hypot(dot(gap, axes[0]), dot(gap, axes[1])) < 0.9 * _OVERHANG * radius:
        return triangle, axes
    start = end = foot
    for k in range(3):
        if (
            barycentric[k] == 0.0
            and barycentric[(k + 1) % 3] > 0.0
            and barycentric[(k + 2) % 3] > 0.0
        ):
            start, end = triangle[(k + 1) % 3], triangle[(k + 2) % 3]
    along = unit_or(subtract(end, start), _across(unit_or(gap, axes[2]), ZERO))
    normal = _across(along, gap)
    return (start, end, end), (along, cross(normal, along), normal)


@inline
def _evenness(cell: Cell, plane: Plane) -> float:
    """How far the cell reaches on the side of the plane where it reaches less."""
    low, high = extent_along(cell, plane.normal)
    return lesser(high - plane.offset, plane.offset - low)


@helper
def halving_plane(cell: Cell, middle: Point) -> Plane:
    normal = unit_or(farthest_corner(cell, middle), (1.0, 0.0, 0.0))
    return Plane(normal, dot(normal, middle))


@helper
def best_cut(cell: Cell, middle: Point, core: Triangle, axes: Matrix, radius: float) -> Plane:
    """The side of a prism that cuts deepest into the cell, for what its kind is worth."""
    best, cut = 0.0, halving_plane(cell, middle)
    for k in range(9):
        direction = _edge_normal(core, k, axes) if k < 3 else axes[k % 3]
        is_end = k == 5 or k == 8
        gap = radius * (HEIGHT if is_end else _OVERHANG)
        plane = _side(core, scaled(direction, -1.0) if k >= 6 else direction, gap)
        evenness = _evenness(cell, plane)
        worth = evenness * (1.0 if k < 3 else _END_WORTH if is_end else _BEVEL_WORTH)
        if evenness > _THINNEST_CUT * radius and worth > best:
            best, cut = worth, plane
    plane = Plane(axes[2], dot(axes[2], middle))
    low, high = extent_along(cell, axes[2])
    if _LOW_CELL * radius < high - low < _HIGH_CELL * radius and _evenness(cell, plane) > 2 * best:
        return plane
    return cut
