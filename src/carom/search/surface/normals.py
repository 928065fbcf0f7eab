"""The normals of a body's faces in the world, and which way is out of a solid."""

import math
from collections.abc import Callable
from typing import Any

from carom.geometry.closest import from_barycentric
from carom.geometry.convex.kinds import HULL
from carom.geometry.convex.primitives import unit_or
from carom.geometry.rays import power_to_one
from carom.geometry.transforms import UNTURNED, Pose, apply, gain, scaled_matrix
from carom.geometry.vectors import (
    ZERO,
    Point,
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
from carom.shapes.bodies import (
    NOTHING,
    UNION_OF_SHELLS,
    WOUND_INWARD,
    face_code,
)

# The `is_inside` for a `Body`, or that for a `DeviceBody`.
Inside = Callable[[Any, Pose, Point], bool]

UNPOSED = Pose(UNTURNED, ZERO)

# A face's centre is computed to 4 ulps of its coordinates, so a step of 16 clears its plane.
_CLEAR_OF_FACE = 2.0**-48


@inline
def posed_normal(pose: Pose, normal: Point) -> Point:
    """A normal in the world: of unit length, and on the same side even under a mirror."""
    a, b, c = scaled_matrix(pose.linear, power_to_one(gain(pose.linear)))
    cofactors = cross(b, c), cross(c, a), cross(a, b)
    turned = scaled(apply(cofactors, normal), math.copysign(1.0, dot(a, cofactors[0])))
    return unit_or(add(turned, ZERO), ZERO)  # adding 0 turns -0 into 0


@inline
def face_normal(body: Any, scale: float, face: int, toward: Point, is_inside: Inside) -> Point:
    """The unit normal of a face: out of a solid, or on the side from which a surface winds.

    A face of no area, and a flat hull, have no such side, and their normal leans `toward`.
    """
    triangle = triangle_at(body.vertices, body.faces, face)
    u, v = subtract(triangle[1], triangle[0]), subtract(triangle[2], triangle[0])
    # The scale, a power of two, keeps the products from underflowing.
    own = cross(scaled(u, scale), scaled(v, scale))
    normal = posed_normal(body.pose, own)
    if max_norm(normal) == 0.0:
        return unit_or(toward, ZERO)
    if body.inside == NOTHING:
        return scaled(normal, -1.0) if body.kind == HULL and dot(normal, toward) < 0.0 else normal
    if body.facing[face] == 0:
        body.facing[face] = _facing(body, face, unit_or(own, ZERO), is_inside)
    return scaled(normal, body.facing[face])


@helper
def _facing(body: Any, face: int, normal: Point, is_inside: Inside) -> int:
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
