"""Where a ray first meets the surface of one body, and the normal there."""

import numpy as np

from carom.geometry.rays import Ray, triangle_time
from carom.geometry.solids import (
    box_passage,
    capsule_passage,
    cylinder_passage,
    half_space_passage,
    unit_or,
)
from carom.geometry.transforms import apply, inverse
from carom.geometry.vectors import Point, add, max_norm, scaled, subtract
from carom.queries.surface import TOUCHING, ZERO, face_normal, own_foot
from carom.runtime.jit import helper, inline
from carom.shapes.bodies import BOX, CAPSULE, CYLINDER, HULL, Body, world_triangle
from carom.trees.descent import NO_LABEL, Least, descend
from carom.trees.frame import Frame
from carom.trees.ray_probe import entries, entry_cutoff, ray_probe

# Short of a hit by more than its rounding, a point is on the ray's side of even a flat shape.
_JUST_BEFORE = 1.0 - 2.0**-48


@inline
def _face_time(subject: tuple[Body, Ray], face: int, _: float) -> Least:
    time = triangle_time(subject[1], world_triangle(subject[0], face))
    return time, face if time < np.inf else NO_LABEL, 1


@helper
def first_hit(body: Body, frame: Frame, ray: Ray, limit: float) -> Least:
    """The time and the face, which is 0 for a shape that has none and `NO_LABEL` for a miss."""
    if body.kind > HULL:
        time = _primitive_time(body, ray)
        return time, 0 if time <= limit and time < np.inf else NO_LABEL, 1
    probe = ray_probe(body.tree, frame, ray)
    return descend(body.tree, probe, entries, entry_cutoff, (body, ray), _face_time, limit)


@inline
def hit_normal(body: Body, frame: Frame, ray: Ray, time: float, face: int) -> Point:
    if body.kind <= HULL:
        return face_normal(body, frame, face, scaled(ray.direction, -1.0))
    origin, direction = _own_ray(body, ray)
    foot = own_foot(body, add(origin, scaled(direction, time * _JUST_BEFORE)))
    return unit_or(apply(body.pose.linear, foot.normal), ZERO)


@helper
def _own_ray(body: Body, ray: Ray) -> Ray:
    undo = inverse(body.pose.linear)
    return Ray(apply(undo, subtract(ray.origin, body.pose.shift)), apply(undo, ray.direction))


@helper
def _primitive_time(body: Body, ray: Ray) -> float:
    own = _own_ray(body, ray)
    doubt = TOUCHING * (max_norm(ray.origin) + max_norm(own.origin))
    if abs(own_foot(body, own.origin).height) <= doubt:
        return 0.0
    if body.kind == BOX:
        enters, leaves = box_passage(body.size, own)
    elif body.kind == CAPSULE:
        enters, leaves = capsule_passage(body.radius, body.size[2], own)
    elif body.kind == CYLINDER:
        enters, leaves = cylinder_passage(body.size[0], body.size[2], own)
    else:
        enters, leaves = half_space_passage(body.size, body.radius, own)
    return enters if enters >= 0.0 else leaves if leaves >= 0.0 else np.inf
