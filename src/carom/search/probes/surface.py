"""The point of one body's surface that is closest to another, and the normal there."""

import inspect
import math

from carom.geometry.closest import closest_on_triangle, from_barycentric
from carom.geometry.convex.kinds import HULL
from carom.geometry.convex.primitives import Foot, foot_on, unit_or
from carom.geometry.rays import power_to_one
from carom.geometry.transforms import UNTURNED, Pose, apply, gain, inverse, posed, scaled_matrix
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    max_norm,
    scaled,
    subtract,
    triangle_at,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, prefetch
from carom.runtime.simd.lanes import uniform
from carom.search.containment import is_inside
from carom.search.probes.descent import Probe
from carom.shapes.bodies import (
    NOTHING,
    UNION_OF_SHELLS,
    WOUND_INWARD,
    Bodies,
    Body,
    body_at,
    face_code,
    world_triangle,
)

UNPOSED = Pose(UNTURNED, ZERO)

# A face's centre is computed to 4 ulps of its coordinates, so a step of 16 clears its plane.
_CLEAR_OF_FACE = 2.0**-48
# A point this share of its coordinates from a convex shape, 4 ulps, counts as on it.
TOUCHING = 2.0**-50

# Merged into a loop over faces, it is compiled to measure several at once.
_closest_inlined = inline(inspect.unwrap(closest_on_triangle))


@inline
def prefetch_corners(body: Body, face: int) -> None:
    for corner in range(3):
        prefetch(body.vertices, 3 * int64(body.faces[face, corner]) + 1)


@inline
def fetch_face(bodies: Bodies, probe: Probe) -> None:
    prefetch_corners(body_at(bodies, probe.instance), ~probe.target)


@inline
def face_seen_from(body: Body, face: int, point: Point) -> Triangle:
    """A face with the point as origin, so that rounding does not grow with the coordinates."""
    a, b, c = world_triangle(body, face)
    return subtract(a, point), subtract(b, point), subtract(c, point)


@inline
def closest_to_origin(triangle: Triangle) -> Point:
    return from_barycentric(triangle, _closest_inlined(ZERO, triangle))


@inline
def own_point(body: Body, point: Point) -> Point:
    """A point of the world in the body's own frame."""
    return apply(inverse(body.pose.linear), subtract(point, body.pose.shift))


@inline
def touching_height(point: Point, own: Point) -> float:
    """Up to which a point counts as on a convex surface, given its place in both frames."""
    return TOUCHING * (max_norm(point) + max_norm(own))


@helper
def primitive_foot(body: Body, point: Point) -> Foot:
    """In the world, for a shape that has no faces."""
    local = own_point(body, point)
    height, foot, normal = own_foot(body, local)
    if abs(height) <= touching_height(point, local):
        height = 0.0
    return Foot(height, posed(body.pose, foot), posed_normal(body.pose, normal))


@inline
def own_foot(body: Body, point: Point) -> Foot:
    """In the body's own frame, for a shape that has no faces."""
    return foot_on(body.kind, body.size, body.radius, point)


@inline
def posed_normal(pose: Pose, normal: Point) -> Point:
    """A normal in the world: of unit length, and on the same side even under a mirror."""
    a, b, c = scaled_matrix(pose.linear, power_to_one(gain(pose.linear)))
    cofactors = cross(b, c), cross(c, a), cross(a, b)
    turned = scaled(apply(cofactors, normal), math.copysign(1.0, dot(a, cofactors[0])))
    return unit_or(add(turned, ZERO), ZERO)  # adding 0 turns -0 into 0


@inline
def face_normal(body: Body, face: int, toward: Point) -> Point:
    """The unit normal of a face: out of a solid, or on the side from which a surface winds.

    A face of no area, and a flat hull, have no such side, and their normal leans `toward`.
    """
    triangle = triangle_at(body.vertices, body.faces, face)
    u, v = subtract(triangle[1], triangle[0]), subtract(triangle[2], triangle[0])
    # The scale, a power of two, keeps the products from underflowing.
    own = cross(scaled(u, body.tree.scale), scaled(v, body.tree.scale))
    normal = posed_normal(body.pose, own)
    if max_norm(normal) == 0.0:
        return unit_or(toward, ZERO)
    if body.inside == NOTHING:
        return scaled(normal, -1.0) if body.kind == HULL and dot(normal, toward) < 0.0 else normal
    facing = uniform(int64(body.facing[face]))
    if facing == 0:
        facing = body.facing[face] = _facing(body, face, unit_or(own, ZERO))
    return scaled(normal, facing)


@helper
def _facing(body: Body, face: int, normal: Point) -> int:
    """1 if the normal of a solid's face points out of the solid, and -1 if it points in.

    Where both sides are alike, as on a buried face, the face's own shell decides in a union.
    """
    a, b, c = triangle = triangle_at(body.vertices, body.faces, face)
    center = from_barycentric(triangle, (1 / 3, 1 / 3, 1 / 3))
    extent = greater(greater(max_norm(a), max_norm(b)), max_norm(c))
    step = scaled(normal, _CLEAR_OF_FACE * extent)
    in_front = is_inside(body, UNPOSED, add(center, step))
    in_union = body.inside == UNION_OF_SHELLS
    if (in_front or in_union) and in_front != is_inside(body, UNPOSED, subtract(center, step)):
        return -1 if in_front else 1
    return -1 if in_union and face_code(body, face) & WOUND_INWARD else 1
