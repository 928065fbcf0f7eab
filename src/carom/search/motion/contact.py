"""When and where two bodies in rigid motion meet, within the tolerance that was asked for."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.geometry.ccd.advancement import MeasureGap, Mover, at_time
from carom.geometry.ccd.motion import Twist, is_spinning
from carom.geometry.convex.kinds import HALF_SPACE, HEIGHT_FIELD
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import dot, greater, lesser, norm, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array
from carom.search.motion.rigid_impact import Limits, first_approach
from carom.search.nearest import Nearest, nothing_near
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set, slot_box_set
from carom.shapes.ground.shaft import SHAFT_NUMBERS, levels_of, shaft_between

DEFAULT_TOLERANCE = 1e-6  # relative to an operand's diagonal
LATEST = 1 - 2.0**-53
SOONEST = 5e-324  # a time that is above 0 but moves nothing


class Terms(NamedTuple):
    least: float  # the gap that counts as meeting
    tolerance: float  # NaN for the default
    most_tolerance: float
    any_time: bool  # whether any time of contact will do, and not only the first
    is_described: bool  # whether the points and the normal are wanted
    end: float  # no later time matters


@inline
def diagonal_of(body: Body) -> float:
    """Of the body's own box, or inf where that says nothing about the scale."""
    box = slot_box_set(body, 0)
    diagonal = 2.0 * (
        norm(apply(transposed(box.axes), box.half_widths)) + math.sqrt(3.0) * body.radius
    )
    return diagonal if body.kind != HALF_SPACE and diagonal > 2.0**20 * box.error else math.inf


@inline
def first_contact_of(
    at_start: Callable[[Body, Body, float, float], Nearest],
    measure: MeasureGap,
    a: Body,
    motion_a: Twist,
    b: Body,
    motion_b: Twist,
    terms: Terms,
) -> Nearest:
    """The nearest points at the impact, with its time, or inf, in place of the distance."""
    least, tolerance, most_tolerance, any_time, is_described, end = terms
    if math.isnan(tolerance):
        size = lesser(diagonal_of(a), diagonal_of(b))
        travel = norm(subtract(motion_a.velocity, motion_b.velocity))
        tolerance = DEFAULT_TOLERANCE * (size if size < math.inf else travel)
    tolerance = lesser(tolerance, most_tolerance)
    start = at_start(a, b, -math.inf if is_described else least, least + 2.0 * tolerance)
    if start.distance <= least:
        return Nearest(0.0, start.point_a, start.point_b, start.normal, start.face_a, start.face_b)
    # Bodies that start close must come closer to count as meeting, so they can part or slide.
    tolerance = lesser(tolerance, (start.distance - least) / 2)
    limits = Limits(least + tolerance / 2, least + tolerance, end, any_time)
    hit = _first_touch(measure, a, motion_a, b, motion_b, limits, is_described)
    if a.kind == HEIGHT_FIELD or b.kind == HEIGHT_FIELD:
        return _or_on_shaft(hit, measure, a, motion_a, b, motion_b, limits, is_described)
    return hit


@inline
def _levels_on_path(field: Body, motion: Twist, other: Body, its: Twist) -> tuple[float, float]:
    """`levels_of` for all of a motion."""
    (low, high), box = levels_of(field, other), slot_box_set(other, 0)
    velocity = subtract(its.velocity, motion.velocity)
    rise = dot(transposed(field.pose.linear)[2], velocity)
    # A turn moves no point by more than its angle times the point's distance from the pivot.
    arm = norm(subtract(box.origin, its.pivot)) + box.extent + box.radius
    stray = arm * norm(its.spin)
    if is_spinning(motion):
        stray += (norm(subtract(its.pivot, motion.pivot)) + norm(velocity) + arm) * norm(
            motion.spin
        )
    return low + lesser(rise, 0.0) - stray, high + greater(rise, 0.0) + stray


@helper
def _or_on_shaft(
    hit: Nearest,
    measure: MeasureGap,
    a: Body,
    motion_a: Twist,
    b: Body,
    motion_b: Twist,
    limits: Limits,
    is_described: bool,
) -> Nearest:
    """The sooner of a hit on the triangles of a height field, and one on its shaft."""
    if limits.any_time and hit.distance < math.inf:
        return hit
    is_first = a.kind == HEIGHT_FIELD
    field, motion, other, its = (
        (a, motion_a, b, motion_b) if is_first else (b, motion_b, a, motion_a)
    )
    low, high = _levels_on_path(field, motion, other, its)
    shaft = shaft_between(field, low, high, local_array(SHAFT_NUMBERS, np.float64))
    a, b = (shaft, other) if is_first else (other, shaft)
    limits = Limits(limits.keep, limits.close, lesser(limits.end, hit.distance), limits.any_time)
    below = _first_touch(measure, a, motion_a, b, motion_b, limits, is_described)
    return below if below.distance < hit.distance else hit


@helper
def _first_touch(
    measure: MeasureGap,
    a: Body,
    motion_a: Twist,
    b: Body,
    motion_b: Twist,
    limits: Limits,
    is_described: bool,
) -> Nearest:
    time, face_a, face_b = first_approach(measure, a, motion_a, b, motion_b, limits)
    _, point_a, point_b, normal, _, _ = nothing_near()
    if is_described and time < math.inf:
        one = at_time(Mover(element_set(a, face_a), motion_a), time)
        other = at_time(Mover(element_set(b, face_b), motion_b), time)
        _, _, normal, point_a, point_b = measure(one.shape, other.shape, -math.inf)
    return Nearest(greater(time, SOONEST), point_a, point_b, normal, face_a, face_b)
