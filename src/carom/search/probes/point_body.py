"""One point against one body: the nearest face, the closest point, and which side it is on."""

import math

from carom.bvh.frame import frame_of
from carom.bvh.volumes import node_radius
from carom.geometry.convex.kinds import HULL, is_primitive
from carom.geometry.convex.primitives import Foot
from carom.geometry.transforms import gain
from carom.geometry.vectors import NOWHERE, Point, add, max_norm, norm, scaled
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.search.containment import ON_SURFACE, OUTSIDE, locate, signed_by
from carom.search.probes.descent import UNANSWERED, Probe, descend_alone, offer
from carom.search.probes.point_probe import (
    POINT_PROBE,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.search.probes.surface import (
    TOUCHING,
    closest_to_origin,
    face_normal,
    face_seen_from,
    primitive_foot,
)
from carom.shapes.bodies import Body

# A hull's faces may leave out points that are 1e-12 of its size outside them.
_HULL_TOLERANCE = 1e-11


@inline
def hull_tolerance(body: Body, point: Point) -> float:
    """The distance from its faces within which a point counts as on a hull."""
    size = gain(body.pose.linear) * (node_radius(body.tree, 0) / body.tree.scale)
    return _HULL_TOLERANCE * size + TOUCHING * (max_norm(point) + max_norm(body.pose.shift))


@inline
def _offer_face(body: Body, probe: Probe, face: int) -> None:
    offer(probe, norm(closest_to_origin(face_seen_from(body, face, probe.point))), face)


@inline
def nearest_face(body: Body, point: Point, limit: float) -> tuple[float, int]:
    """The distance to the nearest face within a limit, and its number; or inf and -1."""
    if is_primitive(body.kind) or not len(body.faces):
        return math.inf, int64(-1)
    probe, frame = local_array(1, POINT_PROBE)[0], frame_of(body.tree, body.pose)
    aim_at_point(probe, frame, metric_of(frame), point, limit)
    descend_alone(body.tree, probe, squared_gaps, squared_cutoff, body, _offer_face)
    return (math.inf, int64(-1)) if probe.label == UNANSWERED else (probe.best, probe.label)


@inline
def closest_foot(body: Body, point: Point, distance: float, face: int) -> Foot:
    """The closest point and its normal. The height is the distance, with no sign."""
    if is_primitive(body.kind):
        height, foot, normal = primitive_foot(body, point)
        return Foot(abs(height), foot, normal)
    if face < 0:
        return Foot(distance, NOWHERE, NOWHERE)
    step = closest_to_origin(face_seen_from(body, face, point))
    return Foot(distance, add(point, step), face_normal(body, face, scaled(step, -1.0)))


@inline
def with_sign(body: Body, point: Point, distance: float) -> tuple[float, int]:
    """The signed distance, given that to the nearest face, and what it cost to find."""
    if is_primitive(body.kind):
        return primitive_foot(body, point).height, 0
    if not len(body.faces):
        return distance, 0
    touches = body.kind == HULL and distance <= hull_tolerance(body, point)
    place, cost = (ON_SURFACE, 0) if touches else locate(body, point)
    return signed_by(place, distance), cost


@inline
def holds(body: Body, point: Point) -> tuple[bool, int]:
    """Whether the point is in the body, and the cost. A hull also holds points near its faces."""
    if is_primitive(body.kind):
        return primitive_foot(body, point).height <= 0.0, 0
    place, cost = locate(body, point) if len(body.faces) else (OUTSIDE, 0)
    return place != OUTSIDE, cost
