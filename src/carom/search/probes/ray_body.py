"""Where a ray first meets the surface of one body, and the normal there."""

import numpy as np

from carom.bvh.frame import frame_of
from carom.geometry.convex.kinds import HEIGHT_FIELD, HULL, has_solids, has_triangles, is_faceted
from carom.geometry.convex.passages import primitive_passage
from carom.geometry.rays import Ray, triangle_time
from carom.geometry.transforms import apply, inverse
from carom.geometry.vectors import Point, add, scaled, subtract
from carom.runtime.arrays import Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array
from carom.search.probes.descent import UNANSWERED, Probe, descend, descend_alone, offer
from carom.search.probes.ray_probe import (
    RAY_PROBE,
    aim_along_ray,
    entries,
    entry_cutoff,
    probed_ray,
)
from carom.search.probes.solids import cast_at_solids, solid_foot
from carom.search.probes.surface import (
    face_normal,
    fetch_face,
    own_foot,
    posed_normal,
    touching_height,
)
from carom.search.probes.terrain import shaft_foot, shaft_time
from carom.shapes.bodies import Bodies, Body, body_at, world_triangle

# Short of a hit by more than its rounding, a point is on the ray's side of even a flat shape.
_JUST_BEFORE = 1.0 - 2.0**-48


@inline
def _offer_face(body: Body, probe: Probe, face: int) -> None:
    _offer_hit(probe, triangle_time(probed_ray(probe), world_triangle(body, face)), face)


@inline
def _offer_faces(bodies: Bodies, probes: Array, listed: Array) -> int:
    for number in listed:
        probe = probes[number]
        _offer_face(body_at(bodies, probe.instance), probe, ~probe.target)
    return len(listed)


@inline
def _offer_hit(probe: Probe, time: float, face: int) -> None:
    offer(probe, time, face if time < np.inf else UNANSWERED)


@inline
def _has_faces(body: Body) -> bool:
    return has_triangles(body.kind) or body.kind == HULL


@helper
def _cast_in_own_frame(body: Body, probe: Probe) -> int:
    """Offer a probe its hit on all of a body that is no triangle, and count the visits.

    The shaft of a height field has the number after its last face.
    """
    ray = probed_ray(probe)
    own = _own_ray(body, ray)
    touching = touching_height(ray.origin, own.origin)
    if has_solids(body.kind):
        return cast_at_solids(body, probe, own, touching)
    if body.kind == HEIGHT_FIELD:
        starts_on = shaft_foot(body, own.origin).height <= touching
        _offer_hit(probe, 0.0 if starts_on else shaft_time(body, own), len(body.faces))
    else:
        starts_on = abs(own_foot(body, own.origin).height) <= touching
        _offer_hit(probe, 0.0 if starts_on else _primitive_time(body, own), 0)
    return int64(1)


@helper
def cast_at_body(bodies: Bodies, probes: Array) -> int:
    """Give probes of one shape their time and face, 0 if it has none, and count the visits."""
    body = body_at(bodies, probes[0].instance)
    visits = int64(0)
    if not is_faceted(body.kind):
        for probe in probes:
            visits += _cast_in_own_frame(body_at(bodies, probe.instance), probe)
    if _has_faces(body):
        visits += descend(
            body.tree, probes, entries, entry_cutoff, bodies, fetch_face, _offer_faces
        )
    return visits


@helper
def cast_alone(body: Body, ray: Ray, limit: float) -> tuple[float, int, int]:
    """For one ray and a body with faces: the time, the face or `UNANSWERED`, and the visits."""
    probe, visits = local_array(1, RAY_PROBE)[0], int64(0)
    aim_along_ray(probe, body.tree, frame_of(body.tree, body.pose), ray, limit)
    if not is_faceted(body.kind):
        visits += _cast_in_own_frame(body, probe)
    if _has_faces(body):
        visits += descend_alone(body.tree, probe, entries, entry_cutoff, body, _offer_face)
    return probe.best, probe.label, visits


@inline
def hit_normal(body: Body, ray: Ray, time: float, face: int) -> Point:
    if _has_faces(body) and face < len(body.faces):
        return face_normal(body, face, scaled(ray.direction, -1.0))
    origin, direction = _own_ray(body, ray)
    point = add(origin, scaled(direction, time * _JUST_BEFORE))
    if has_solids(body.kind):
        foot = solid_foot(body, face, point)
    else:
        foot = shaft_foot(body, point) if body.kind == HEIGHT_FIELD else own_foot(body, point)
    return posed_normal(body.pose, foot.normal)


@helper
def _own_ray(body: Body, ray: Ray) -> Ray:
    undo = inverse(body.pose.linear)
    return Ray(apply(undo, subtract(ray.origin, body.pose.shift)), apply(undo, ray.direction))


@inline
def _primitive_time(body: Body, own: Ray) -> float:
    enters, leaves = primitive_passage(body.kind, body.size, body.radius, own)
    return enters if enters >= 0.0 else leaves if leaves >= 0.0 else np.inf
