"""Convex pieces in the world, as their support functions: shapes, faces and the boxes of a tree."""

from carom.bvh.overlap import FLOAT32_ERROR
from carom.bvh.volumes import node_origin, node_radius, slot_volume
from carom.geometry.convex.kinds import BOX, HALF_SPACE, HULL, MESH
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import apply, gain
from carom.geometry.vectors import Point, add, dot, greater, max_norm, norm, scaled, subtract
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64
from carom.shapes.bodies import Body, world_triangle

# Of a coordinate's terms: posing, and the difference of two supports, round it by under 8u.
_ROUNDING = 2.0**-50


@inline
def _slot_box(body: Body, slot: int) -> tuple[Point, Point]:
    """The centre and half-widths, in the body's own frame."""
    tree, volume = body.tree, slot_volume(body.tree, slot)
    slack = float64(FLOAT32_ERROR * node_radius(tree, slot >> 3))
    center = add(node_origin(tree, slot >> 3), volume.center)
    half = add(volume.half, (slack, slack, slack))
    return scaled(center, 1.0 / tree.scale), scaled(half, 1.0 / tree.scale)


@inline
def slot_box_set(body: Body, slot: int) -> ConvexSet:
    """A box that holds the cores in a slot of the body's tree, grown by the body's radius."""
    (own_center, half), (linear, shift) = _slot_box(body, slot), body.pose
    center, reach = add(apply(linear, own_center), shift), gain(linear) * max_norm(half)
    noise = _ROUNDING * (gain(linear) * max_norm(own_center) + max_norm(shift) + reach)
    return ConvexSet(BOX, linear, center, half, body.radius, body.columns, center, reach, noise)


@inline
def element_set(body: Body, face: int) -> ConvexSet:
    """A face of a mesh, or the whole of any other shape."""
    linear, shift = body.pose
    if body.kind == MESH:
        a, b, c = world_triangle(body, face)
        reach = greater(max_norm(subtract(b, a)), max_norm(subtract(c, a)))
        return ConvexSet(MESH, (a, b, c), shift, a, 0.0, body.columns, a, reach, _ROUNDING * reach)
    if body.kind == HALF_SPACE:
        # The normal is carried by the pose's inverse transpose, which for a rigid one is itself.
        normal = apply(linear, body.size)
        normal = scaled(normal, 1.0 / norm(normal))
        level = body.radius + dot(normal, shift)
        noise = _ROUNDING * (abs(body.radius) + max_norm(shift))
        foot = scaled(normal, level)
        return ConvexSet(HALF_SPACE, linear, shift, normal, level, body.columns, foot, 0.0, noise)
    box = slot_box_set(body, 0)
    center = box.center if body.kind == HULL else shift
    size, radius, columns = body.size, body.radius, body.columns
    return ConvexSet(body.kind, linear, shift, size, radius, columns, center, box.reach, box.noise)
