"""Shapes, their elements and the boxes of a BVH as convex sets in the world."""

from carom.bvh.overlap import volume_error
from carom.bvh.volumes import is_oriented, node_axes, node_origin, slot_volume
from carom.geometry.convex.kinds import (
    BOX,
    CAPSULE,
    ELLIPSOID,
    HALF_SPACE,
    HEIGHT_FIELD,
    HULL,
    MESH,
    POINTS,
    SKEW_BOX,
    is_compound,
)
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, rolling_radius
from carom.geometry.convex.support_table import table_center
from carom.geometry.transforms import Matrix, apply, gain, magnitudes, product, transposed
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    absolute,
    add,
    dot,
    max_norm,
    norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.shapes.bodies import Body, world_triangle
from carom.shapes.ground.details import capsule_axes, solid_at

# Of a coordinate's terms: posing rounds it by under 8u, with u = 2^-53.
_ROUNDING = 2.0**-50


@inline
def _placed_set(
    body: Body, kind: int, center: Point, turn: Matrix, half_widths: Point, radius: float
) -> ConvexSet:
    """A set whose core is within a box about a point of the body, with `turn`'s columns as axes."""
    linear, shift = body.pose
    origin, extent = add(apply(linear, center), shift), norm(apply(magnitudes(turn), half_widths))
    error = _ROUNDING * (gain(linear) * max_norm(center) + max_norm(shift) + extent)
    axes = transposed(turn)
    return ConvexSet(kind, origin, axes, half_widths, radius, body.support_table, extent, error)


@inline
def slot_box_set(body: Body, slot: int) -> ConvexSet:
    """A box that holds the cores in a slot of the body's BVH, grown by the body's radius."""
    tree, node, volume = body.tree, slot >> 3, slot_volume(body.tree, slot)
    slack, unit = volume_error(tree, node), 1.0 / tree.scale
    offset, turn = add(ZERO, volume.center), body.pose.linear
    if is_oriented(tree, node):
        back = transposed(node_axes(tree, node))
        offset, turn = apply(back, offset), product(turn, back)
    center, half_widths = (
        add(node_origin(tree, node), offset),
        add(volume.half, (slack, slack, slack)),
    )
    center, half_widths = scaled(center, unit), scaled(half_widths, unit)
    return _placed_set(body, SKEW_BOX, center, turn, half_widths, body.radius)


@inline
def triangle_set(triangle: Triangle, table: Float64Array) -> ConvexSet:
    """`table` is any array, which a triangle does not read."""
    a, b, c = triangle
    axes = subtract(b, a), subtract(c, a), ZERO
    extent = norm(upper_corner(absolute(axes[0]), absolute(axes[1])))
    return ConvexSet(MESH, a, axes, (1.0, 1.0, 0.0), 0.0, table, extent, _ROUNDING * extent)


@inline
def shape_set(body: Body) -> ConvexSet:
    """The whole of a convex body."""
    (linear, shift), table, size = body.pose, body.support_table, body.size
    if body.kind == HULL:
        return _placed_set(body, HULL, table_center(table), linear, size, body.radius)
    if body.kind == HALF_SPACE:
        # The normal is carried by the pose's inverse transpose, which for a rigid one is itself.
        normal = unit_or(apply(linear, size), ZERO)
        foot = scaled(normal, body.radius + dot(normal, shift))
        error = _ROUNDING * (abs(body.radius) + max_norm(shift))
        return ConvexSet(HALF_SPACE, foot, (ZERO, ZERO, normal), ZERO, 0.0, table, 0.0, error)
    radius, extent = rolling_radius(size) if body.kind == ELLIPSOID else body.radius, norm(size)
    error = _ROUNDING * (max_norm(shift) + extent)
    return ConvexSet(body.kind, shift, transposed(linear), size, radius, table, extent, error)


@helper
def _ground_set(body: Body, face: int) -> ConvexSet:
    if body.kind == HEIGHT_FIELD:
        return triangle_set(world_triangle(body, face), body.support_table)
    solid, turn = solid_at(body, face), body.pose.linear
    half = scaled(subtract(solid.end, solid.start), 0.5)
    kind, center = CAPSULE if body.kind == POINTS else BOX, add(solid.start, half)
    if body.kind == POINTS and max_norm(half) > 0.0:
        turn, half = product(turn, transposed(capsule_axes(solid))), (0.0, 0.0, norm(half))
    return _placed_set(body, kind, center, turn, half, solid.radius)


@inline
def element_set(body: Body, face: int) -> ConvexSet:
    """A triangle, a capsule or a voxel of a compound shape, or the whole of a convex one."""
    if body.kind == MESH:
        return triangle_set(world_triangle(body, face), body.support_table)
    return _ground_set(body, face) if is_compound(body.kind) else shape_set(body)
