"""One point against one body: the nearest face, and which side it is on."""

import math

import numpy as np

from carom.bvh.frame import frame_of
from carom.bvh.volumes import node_radius
from carom.geometry.convex.kinds import HEIGHT_FIELD, HULL, has_solids, is_primitive
from carom.geometry.transforms import gain
from carom.geometry.vectors import Point, lesser, max_norm, norm
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array
from carom.search.containment import INSIDE, ON_SURFACE, OUTSIDE, locate, signed_by
from carom.search.probes.descent import UNANSWERED, Probe, descend_alone, offer
from carom.search.probes.point_probe import (
    POINT_PROBE,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.search.probes.solids import in_solids, nearest_solid
from carom.search.probes.surface import (
    TOUCHING,
    closest_to_origin,
    face_seen_from,
    own_point,
    primitive_foot,
    touching_height,
)
from carom.search.probes.terrain import shaft_foot
from carom.shapes.bodies import Body
from carom.shapes.ground.details import shaft_corners

NO_LIMIT = np.full(1, math.inf)  # on the distance, for all rows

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
    if has_solids(body.kind):
        return nearest_solid(body, point, limit)[:2]
    probe, frame = local_array(1, POINT_PROBE)[0], frame_of(body.tree, body.pose)
    aim_at_point(probe, frame, metric_of(frame), point, limit)
    descend_alone(body.tree, probe, squared_gaps, squared_cutoff, body, _offer_face)
    return (math.inf, int64(-1)) if probe.label == UNANSWERED else (probe.best, probe.label)


@helper
def _ground_distance(body: Body, point: Point, distance: float) -> tuple[float, int]:
    """`with_sign` for balls, voxels and height fields."""
    own = own_point(body, point)
    if body.kind == HEIGHT_FIELD:
        place, cost = locate(body, point)
        # From inside, the way out to the side is as long at any level, and rounds least there.
        level = lesser(own[2], shaft_corners(body)[1][2]) if place == INSIDE else own[2]
        distance = lesser(distance, shaft_foot(body, (own[0], own[1], level)).height)
    else:
        is_held, cost = in_solids(body, point)
        place = INSIDE if is_held else OUTSIDE
    is_on_surface = place == INSIDE and distance <= touching_height(point, own)
    return signed_by(ON_SURFACE if is_on_surface else place, distance), cost


@inline
def with_sign(body: Body, point: Point, distance: float) -> tuple[float, int]:
    """The signed distance, given that to the nearest face, and what it cost to find."""
    if is_primitive(body.kind):
        return primitive_foot(body, point).height, 0
    if not len(body.faces):
        return distance, 0
    if has_solids(body.kind) or body.kind == HEIGHT_FIELD:
        return _ground_distance(body, point, distance)
    touches = body.kind == HULL and distance <= hull_tolerance(body, point)
    place, cost = (ON_SURFACE, 0) if touches else locate(body, point)
    return signed_by(place, distance), cost


@inline
def holds(body: Body, point: Point) -> tuple[bool, int]:
    """Whether the point is in the body, and the cost. A hull also holds points near its faces."""
    if is_primitive(body.kind):
        return primitive_foot(body, point).height <= 0.0, 0
    if has_solids(body.kind) and len(body.faces):
        return in_solids(body, point)
    place, cost = locate(body, point) if len(body.faces) else (OUTSIDE, 0)
    return place != OUTSIDE, cost
