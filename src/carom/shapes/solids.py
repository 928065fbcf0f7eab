"""Convex pieces in the world, as their support functions: shapes, faces and the boxes of a tree."""

import math
from typing import NamedTuple

from carom.geometry.transforms import Matrix, apply, gain, transposed
from carom.geometry.vectors import (
    Point,
    Vector,
    add,
    dot,
    greater,
    max_norm,
    norm,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.jit import inline
from carom.runtime.lanes import WIDTH, bits, greatest, lane, load, where
from carom.runtime.primitives import float64, int64, lowest_bit
from carom.shapes.bodies import BOX, CYLINDER, HALF_SPACE, HULL, MESH, Body, world_triangle
from carom.trees.overlap import FLOAT32_ERROR
from carom.trees.volumes import node_origin, node_radius, slot_volume

# Of a coordinate's terms: posing, and the difference of two supports, round it by under 8u.
_ROUNDING = 2.0**-50


class Solid(NamedTuple):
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
def _slot_box(body: Body, slot: int) -> tuple[Point, Point]:
    """The centre and half-widths, in the body's own frame."""
    tree, volume = body.tree, slot_volume(body.tree, slot)
    slack = float64(FLOAT32_ERROR * node_radius(tree, slot >> 3))
    center = add(node_origin(tree, slot >> 3), volume.center)
    half = add(volume.half, (slack, slack, slack))
    return scaled(center, 1.0 / tree.zoom), scaled(half, 1.0 / tree.zoom)


@inline
def box_solid(body: Body, slot: int) -> Solid:
    """A box that holds the cores in a slot of the body's tree, grown by the body's radius."""
    (own_center, half), (linear, shift) = _slot_box(body, slot), body.pose
    center, reach = add(apply(linear, own_center), shift), gain(linear) * max_norm(half)
    noise = _ROUNDING * (gain(linear) * max_norm(own_center) + max_norm(shift) + reach)
    return Solid(BOX, linear, center, half, body.radius, body.columns, center, reach, noise)


@inline
def element_solid(body: Body, face: int) -> Solid:
    """A face of a mesh, or the whole of any other shape."""
    linear, shift = body.pose
    if body.kind == MESH:
        a, b, c = world_triangle(body, face)
        reach = greater(max_norm(subtract(b, a)), max_norm(subtract(c, a)))
        return Solid(MESH, (a, b, c), shift, a, 0.0, body.columns, a, reach, _ROUNDING * reach)
    if body.kind == HALF_SPACE:
        # The normal is carried by the pose's inverse transpose, which for a rigid one is itself.
        normal = apply(linear, body.size)
        normal = scaled(normal, 1.0 / norm(normal))
        level = body.radius + dot(normal, shift)
        noise = _ROUNDING * (abs(body.radius) + max_norm(shift))
        foot = scaled(normal, level)
        return Solid(HALF_SPACE, linear, shift, normal, level, body.columns, foot, 0.0, noise)
    box = box_solid(body, 0)
    center = box.center if body.kind == HULL else shift
    size, radius, columns = body.size, body.radius, body.columns
    return Solid(body.kind, linear, shift, size, radius, columns, center, box.reach, box.noise)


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
def furthest(solid: Solid, direction: Point) -> Point:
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
