"""The point of one body's surface that is closest to another."""

import inspect
from typing import Any

from carom.geometry.closest import closest_on_triangle, from_barycentric
from carom.geometry.convex.primitives import Foot, foot_on
from carom.geometry.transforms import apply, inverse, posed
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    max_norm,
    subtract,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, prefetch
from carom.search.descent import Probe
from carom.search.surface.normals import posed_normal
from carom.shapes.bodies import (
    Bodies,
    Body,
    body_at,
    world_triangle,
)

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
def face_seen_from(body: Any, face: int, point: Point) -> Triangle:
    """A face with the point as origin, so that rounding does not grow with the coordinates."""
    a, b, c = world_triangle(body, face)
    return subtract(a, point), subtract(b, point), subtract(c, point)


@inline
def closest_to_origin(triangle: Triangle) -> Point:
    return from_barycentric(triangle, _closest_inlined(ZERO, triangle))


@helper
def primitive_foot(body: Body, point: Point) -> Foot:
    """In the world, for a shape that has no faces."""
    local = apply(inverse(body.pose.linear), subtract(point, body.pose.shift))
    height, foot, normal = own_foot(body, local)
    if abs(height) <= TOUCHING * (max_norm(point) + max_norm(local)):
        height = 0.0
    return Foot(height, posed(body.pose, foot), posed_normal(body.pose, normal))


@inline
def own_foot(body: Body, point: Point) -> Foot:
    """In the body's own frame, for a shape that has no faces."""
    return foot_on(body.kind, body.size, body.radius, point)
