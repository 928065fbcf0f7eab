"""A point or a ray against the union of a body's capsules or voxels. A ball is a capsule too.

The surface of voxels is their exposed sides. That of capsules is all of theirs, even where buried.
Points and rays are in the world unless they are called `own`.
"""

import math

import numpy as np

from carom.bvh.frame import frame_of
from carom.bvh.volumes import Bvh
from carom.geometry.convex.kinds import POINTS
from carom.geometry.convex.passages import Passage, ball_passage, box_passage, capsule_passage
from carom.geometry.convex.primitives import Foot, ball_foot
from carom.geometry.rays import Ray
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    dot,
    greater,
    lesser,
    lower_corner,
    norm,
    same,
    subtract,
    upper_corner,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.search.probes.descent import UNANSWERED, Probe, descend_alone, offer
from carom.search.probes.point_probe import (
    POINT_PROBE,
    aim_at_point,
    key_within,
    metric_of,
    squared_gaps,
)
from carom.search.probes.ray_probe import entries, entry_cutoff
from carom.search.probes.surface import own_point, touching_height
from carom.shapes.bodies import NO_FACE, Body
from carom.shapes.ground.details import Solid, capsule_axes, exposed_sides, exposed_tree, solid_at


@inline
def _outward(side: int) -> Point:
    way, axis = 1.0 if side & 1 else -1.0, side >> 1
    return way if axis == 0 else 0.0, way if axis == 1 else 0.0, way if axis == 2 else 0.0


@inline
def _side_of(voxel: Solid, side: int) -> Solid:
    """One side of a voxel as a flat box. Neighbours share its numbers, so no crack opens."""
    (x, y, z), (u, v, w), _ = voxel
    start = u if side == 1 else x, v if side == 3 else y, w if side == 5 else z
    return Solid(start, (x if side == 0 else u, y if side == 2 else v, z if side == 4 else w), 0.0)


@inline
def _nearest_in_core(solid: Solid, own: Point) -> Point:
    return lower_corner(upper_corner(own, solid.start), solid.end)


@inline
def _height_over(body: Body, face: int, own: Point) -> float:
    """The distance from a point to a whole element, which inside it is 0 or less."""
    solid = solid_at(body, face)
    if body.kind == POINTS and not same(solid.start, solid.end):
        return _capsule_foot(solid, own).height
    return norm(subtract(own, _nearest_in_core(solid, own))) - solid.radius


@helper
def _capsule_foot(capsule: Solid, own: Point) -> Foot:
    """In the capsule's axes, where even a point on the edge has a normal that is square to it."""
    (start, end, radius), axes = capsule, capsule_axes(capsule)
    point, back = apply(axes, subtract(own, start)), transposed(axes)
    along = lesser(greater(point[2], 0.0), norm(subtract(end, start)))
    height, foot, normal = ball_foot((0.0, 0.0, along), radius, point)
    return Foot(height, add(start, apply(back, foot)), apply(back, normal))


@inline
def _passage_through(capsule: Solid, own: Ray) -> Passage:
    (start, end, radius), offset = capsule, subtract(own.origin, capsule.start)
    if same(start, end):
        return ball_passage(radius, offset, own.direction)
    axes, half = capsule_axes(capsule), 0.5 * norm(subtract(end, start))
    origin = subtract(apply(axes, offset), (0.0, 0.0, half))
    return capsule_passage(radius, half, Ray(origin, apply(axes, own.direction)))


@helper
def solid_foot(body: Body, face: int, own: Point) -> Foot:
    """On a capsule, or on the exposed sides of a voxel. Only a capsule's height has a sign."""
    solid = solid_at(body, face)
    if body.kind == POINTS:
        is_ball = same(solid.start, solid.end)
        return ball_foot(solid.start, solid.radius, own) if is_ball else _capsule_foot(solid, own)
    best, best_rise, rest = Foot(math.inf, ZERO, ZERO), 0.0, exposed_sides(body, face)
    while rest:
        side, rest = lowest_bit(rest), rest & (rest - 1)
        foot, normal = _nearest_in_core(_side_of(solid, side), own), _outward(side)
        height, rise = norm(subtract(own, foot)), dot(subtract(own, foot), normal)
        # Of the sides round an edge or a corner, the one that faces the point gives the normal.
        if height < best.height or (height == best.height and rise > best_rise):
            best, best_rise = Foot(height, foot, normal), rise
    return best


@inline
def _height_cutoff(probe: Probe) -> float:
    """Within a ball, only the volumes that hold the point can hold a deeper one."""
    return key_within(probe, greater(probe.best, 0.0)) if probe.best > -math.inf else -1.0


@inline
def _offer_height(subject: tuple[Body, Point, bool], probe: Probe, face: int) -> None:
    body, own, any_holder = subject
    if not any_holder:
        offer(probe, solid_foot(body, face, own).height, face)
    elif _height_over(body, face, own) <= probe.best:
        offer(probe, -math.inf, face)


@helper
def _search(
    body: Body, tree: Bvh, point: Point, limit: float, any_holder: bool
) -> tuple[float, int, int]:
    """The least height over any element, up to a limit; that element; and the visits.

    With `any_holder`, the element is the first that is found to hold the point.
    """
    probe, frame, own = (
        local_array(1, POINT_PROBE)[0],
        frame_of(tree, body.pose),
        own_point(body, point),
    )
    aim_at_point(probe, frame, metric_of(frame), point, greater(limit, touching_height(point, own)))
    subject = body, own, any_holder
    visits = descend_alone(tree, probe, squared_gaps, _height_cutoff, subject, _offer_height)
    return probe.best, probe.label, visits


@inline
def nearest_solid(body: Body, point: Point, limit: float) -> tuple[float, int, int]:
    """The distance to the surface, the element that has it, and the cost. There must be elements.

    For a point inside capsules, the element is the one in which the point is deepest. The limit
    is for points outside, and beyond it the distance is inf.
    """
    height, face, cost = _search(body, exposed_tree(body), point, limit, False)
    return (math.inf, int64(NO_FACE), cost) if face == UNANSWERED else (abs(height), face, cost)


@inline
def in_solids(body: Body, point: Point) -> tuple[bool, int]:
    """Whether a point is in or on some element, and the cost. There must be elements."""
    _, face, cost = _search(body, body.tree, point, 0.0, True)
    return face != UNANSWERED, cost


@inline
def _solid_time(body: Body, face: int, own: Ray) -> float:
    solid = solid_at(body, face)
    if body.kind == POINTS:
        enters, leaves = _passage_through(solid, own)
        return enters if enters >= 0.0 else leaves if leaves >= 0.0 else np.inf
    time, rest = np.inf, exposed_sides(body, face)
    while rest:
        (start, end, _), rest = _side_of(solid, lowest_bit(rest)), rest & (rest - 1)
        enters, leaves = box_passage(start, end, own)
        if leaves >= 0.0 and enters < time:
            time = greater(enters, 0.0)
    return time


@inline
def _offer_time(subject: tuple[Body, Ray, float], probe: Probe, face: int) -> None:
    body, own, touching = subject
    is_near = _height_over(body, face, own.origin) <= touching
    starts_on = is_near and abs(solid_foot(body, face, own.origin).height) <= touching
    time = 0.0 if starts_on else _solid_time(body, face, own)
    offer(probe, time, face if time < np.inf else UNANSWERED)


@helper
def cast_at_solids(body: Body, probe: Probe, own: Ray, touching: float) -> int:
    """Offer an aimed probe its first hit, and count the visits.

    A ray that starts within `touching` of the surface meets it at once.
    """
    subject = body, own, touching
    return descend_alone(exposed_tree(body), probe, entries, entry_cutoff, subject, _offer_time)
