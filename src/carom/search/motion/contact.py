"""When and where two bodies in rigid motion meet, within the tolerance that was asked for."""

import math
from collections.abc import Callable
from typing import NamedTuple

from carom.geometry.ccd.advancement import MeasureGap, Mover, at_time
from carom.geometry.ccd.motion import Twist
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import greater, lesser, norm, subtract
from carom.runtime.compile.jit import inline
from carom.search.motion.rigid_impact import Limits, first_approach
from carom.search.nearest import Nearest, nothing_near
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set, slot_box_set

DEFAULT_TOLERANCE = 1e-6  # relative to an operand's diagonal
LATEST = 1 - 2.0**-53
_SOONEST = 5e-324  # a time that is above 0 but moves nothing


class Terms(NamedTuple):
    least: float  # the gap that counts as meeting
    tolerance: float  # NaN for the default
    most_tolerance: float
    any_time: bool  # whether any time of contact will do, and not only the first
    is_described: bool  # whether the points and the normal are wanted
    end: float  # no later time matters


@inline
def _diagonal(body: Body) -> float:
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
        size = lesser(_diagonal(a), _diagonal(b))
        travel = norm(subtract(motion_a.velocity, motion_b.velocity))
        tolerance = DEFAULT_TOLERANCE * (size if size < math.inf else travel)
    tolerance = lesser(tolerance, most_tolerance)
    start = at_start(a, b, -math.inf if is_described else least, least + 2.0 * tolerance)
    if start.distance <= least:
        return Nearest(0.0, start.point_a, start.point_b, start.normal, start.face_a, start.face_b)
    # Bodies that start close must come closer to count as meeting, so they can part or slide.
    tolerance = lesser(tolerance, (start.distance - least) / 2)
    limits = Limits(least + tolerance / 2, least + tolerance, end, any_time)
    time, face_a, face_b = first_approach(measure, a, motion_a, b, motion_b, limits)
    _, point_a, point_b, normal, _, _ = nothing_near()
    if is_described and time < math.inf:
        one = at_time(Mover(element_set(a, face_a), motion_a), time)
        other = at_time(Mover(element_set(b, face_b), motion_b), time)
        _, _, normal, point_a, point_b = measure(one.shape, other.shape, -math.inf)
    return Nearest(greater(time, _SOONEST), point_a, point_b, normal, face_a, face_b)
