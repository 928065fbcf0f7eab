"""Where a ray first meets the surface of one body, and the normal there."""

import numpy as np

from carom.backends.cpu.points.surface import TOUCHING, fetch_face, own_foot
from carom.geometry.convex.kinds import is_primitive
from carom.geometry.convex.passages import primitive_passage
from carom.geometry.rays import Ray, triangle_time
from carom.geometry.transforms import apply, inverse
from carom.geometry.vectors import Point, add, max_norm, scaled, subtract
from carom.runtime.arrays import Array
from carom.runtime.compile.jit import helper, inline
from carom.search.containment import is_inside
from carom.search.descent import UNANSWERED, Probe, descend, offer
from carom.search.ray_probe import entries, entry_cutoff, probed_ray
from carom.search.surface.normals import face_normal, posed_normal
from carom.shapes.bodies import Bodies, Body, body_at, world_triangle

# Short of a hit by more than its rounding, a point is on the ray's side of even a flat shape.
_JUST_BEFORE = 1.0 - 2.0**-48


@inline
def _offer_faces(bodies: Bodies, probes: Array, listed: Array) -> int:
    for number in listed:
        probe = probes[number]
        triangle = world_triangle(body_at(bodies, probe.instance), ~probe.target)
        _offer_hit(probe, triangle_time(probed_ray(probe), triangle), ~probe.target)
    return len(listed)


@inline
def _offer_hit(probe: Probe, time: float, face: int) -> None:
    offer(probe, time, face if time < np.inf else UNANSWERED)


@helper
def cast_at_body(bodies: Bodies, probes: Array) -> int:
    """Give probes of one shape their time and face, 0 if it has none, and count the visits."""
    body = body_at(bodies, probes[0].instance)
    if not is_primitive(body.kind):
        return descend(body.tree, probes, entries, entry_cutoff, bodies, fetch_face, _offer_faces)
    for probe in probes:
        time = _primitive_time(body_at(bodies, probe.instance), probed_ray(probe))
        _offer_hit(probe, time, 0)
    return len(probes)


@inline
def hit_normal(body: Body, ray: Ray, time: float, face: int) -> Point:
    if not is_primitive(body.kind):
        return face_normal(body, body.tree.scale, face, scaled(ray.direction, -1.0), is_inside)
    origin, direction = _own_ray(body, ray)
    foot = own_foot(body, add(origin, scaled(direction, time * _JUST_BEFORE)))
    return posed_normal(body.pose, foot.normal)


@helper
def _own_ray(body: Body, ray: Ray) -> Ray:
    undo = inverse(body.pose.linear)
    return Ray(apply(undo, subtract(ray.origin, body.pose.shift)), apply(undo, ray.direction))


@helper
def _primitive_time(body: Body, ray: Ray) -> float:
    own = _own_ray(body, ray)
    error_bound = TOUCHING * (max_norm(ray.origin) + max_norm(own.origin))
    if abs(own_foot(body, own.origin).height) <= error_bound:
        return 0.0
    enters, leaves = primitive_passage(body.kind, body.size, body.radius, own)
    return enters if enters >= 0.0 else leaves if leaves >= 0.0 else np.inf
