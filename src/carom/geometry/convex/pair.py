"""The gap and the overlap between two convex sets, each as a pair of bounds that agree."""

import math

import numpy as np

from carom.geometry.convex.box_pair import between_boxes
from carom.geometry.convex.closed_forms import closed_form
from carom.geometry.convex.depth_search import least_depth
from carom.geometry.convex.epa import POLYTOPE_NUMBERS, EpaResult, epa
from carom.geometry.convex.gap import UP, Gap, grown_gap
from carom.geometry.convex.gjk import SUPPORT_ERROR, GjkResult, gjk
from carom.geometry.convex.kinds import BOX, CONE, CYLINDER, ELLIPSOID
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.simplex import SIMPLEX_NUMBERS, witness
from carom.geometry.convex.support import (
    ConvexSet,
    Difference,
    difference_of,
    difference_support,
    moved_set,
    support_map,
)
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    absolute,
    add,
    cross,
    greater,
    lesser,
    max_norm,
    norm,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array

# Shares of the size of the cores, to which bounds must agree: those on a gap, those on a depth, and
# those on a depth that EPA gives up on.
_GAP_PRECISION, _DEPTH_PRECISION, _TIE_PRECISION = 2.0**-42, 2.0**-38, 2.0**-32


@inline
def _precision(a: ConvexSet, b: ConvexSet, sets: Difference, share: float) -> float:
    """A share of the size of the cores, at the scale of their difference."""
    return share * (a.extent + b.extent) * sets.scale + 8.0 * SUPPORT_ERROR


@inline
def _run_gjk(
    sets: Difference, enough: float, too_far: float, precision: float, simplex: Float64Array
) -> GjkResult:
    guess = scaled(sets.offset, -1.0) if max_norm(sets.offset) > SUPPORT_ERROR else UP
    enough, too_far = greater(enough * sets.scale, precision), too_far * sets.scale
    return gjk(difference_support, sets, guess, enough, too_far, precision, simplex)


@inline
def _gap_found(
    a: ConvexSet, b: ConvexSet, scale: float, found: GjkResult, simplex: Float64Array
) -> Gap:
    unit = 1.0 / scale
    nearest, normal = witness(simplex, found.feature), unit_or(found.feature.direction, UP)
    on_a = scaled(nearest.on_a, unit)
    # If the steps ran out, the lower bound is reported, so that doubt counts as touching.
    distance = found.feature.distance if found.is_settled else greater(found.lower, 0.0)
    return grown_gap(a, b, found.lower * unit, distance * unit, normal, on_a)


@inline
def _beyond(a: ConvexSet, b: ConvexSet, lower: float, normal: Point) -> Gap:
    """For cores that a plane shows to be too far apart to be measured."""
    return Gap(lower - (a.radius + b.radius), math.inf, normal, NOWHERE, NOWHERE)


@helper
def gap_between(a: ConvexSet, b: ConvexSet, enough: float, too_far: float) -> Gap:
    """The distance, if it is above `enough` and at most `too_far`.

    Below that range the points are any two within `enough`, and beyond it the distance may be inf.
    Where the cores overlap, the distance is at most 0 and is no depth.
    """
    settled, gap = closed_form(a, b, False)
    if settled:
        return gap
    sets, radii = difference_of(a, b), a.radius + b.radius
    simplex, precision = (
        local_array(SIMPLEX_NUMBERS, np.float64),
        _precision(a, b, sets, _GAP_PRECISION),
    )
    found = _run_gjk(sets, enough + radii, too_far + radii, precision, simplex)
    if found.lower > (too_far + radii) * sets.scale:
        return _beyond(a, b, found.lower / sets.scale, found.normal)
    return _gap_found(a, b, sets.scale, found, simplex)


@helper
def overlap_between(a: ConvexSet, b: ConvexSet, enough: float, too_far: float) -> Gap:
    """The signed distance, if it is above `enough` and at most `too_far`.

    Below that range it may be any upper bound up to `enough`, with no points, and beyond it inf.
    Moving `b` by `-distance * normal` leaves the sets just touching, at `point_a`.
    """
    if (a.kind == BOX) & (b.kind == BOX):
        settled, gap = between_boxes(a, b, too_far)
    else:
        settled, gap = closed_form(a, b, True)
    if settled:
        return gap
    sets, radii = difference_of(a, b), a.radius + b.radius
    corners, precision = (
        local_array(POLYTOPE_NUMBERS, np.float64),
        _precision(a, b, sets, _GAP_PRECISION),
    )
    found = _run_gjk(sets, 0.0, too_far + radii, precision, corners)
    if found.lower > (too_far + radii) * sets.scale:
        return _beyond(a, b, found.lower / sets.scale, found.normal)
    if found.feature.distance > precision:
        return _gap_found(a, b, sets.scale, found, corners)
    precision, unit = _precision(a, b, sets, _DEPTH_PRECISION), 1.0 / sets.scale
    deep_enough = -(enough + radii) * sets.scale
    depth = epa(sets, precision, deep_enough, corners, found.feature.corners)
    if math.isnan(depth.on_a[0]):
        return _overlap_the_slow_way(a, b, depth, deep_enough)
    return grown_gap(
        a, b, -depth.upper * unit, -depth.upper * unit, depth.normal, scaled(depth.on_a, unit)
    )


@helper
def depth_bounds(a: ConvexSet, b: ConvexSet) -> tuple[float, float]:
    """The least and the most that the depth of two bounded cores may be, by EPA alone.

    Where many directions tie, the bounds are some percent apart, but they take no longer.
    """
    sets, corners = difference_of(a, b), local_array(POLYTOPE_NUMBERS, np.float64)
    precision = _precision(a, b, sets, _GAP_PRECISION)
    feature = _run_gjk(sets, 0.0, 0.0, precision, corners).feature
    if feature.distance > precision:
        return 0.0, 0.0
    precision = _precision(a, b, sets, _DEPTH_PRECISION)
    depth = epa(sets, precision, math.inf, corners, feature.corners)
    return depth.lower / sets.scale, depth.upper / sets.scale


@helper
def _overlap_the_slow_way(a: ConvexSet, b: ConvexSet, depth: EpaResult, deep_enough: float) -> Gap:
    """Finish what EPA has begun, and find where the cores touch once `b` has moved."""
    sets = difference_of(a, b)
    precision = _precision(a, b, sets, _TIE_PRECISION)
    axis = _common_axis(a, b, 0.25 * precision / sets.scale)
    depth = least_depth(sets, depth, axis, precision, deep_enough)
    if depth.lower > deep_enough:
        return grown_gap(
            a, b, -depth.upper / sets.scale, -depth.lower / sets.scale, depth.normal, NOWHERE
        )
    upper, step = depth.upper / sets.scale, scaled(depth.normal, depth.upper / sets.scale)
    # The origin of A is taken as zero, so that the move adds no rounding of the coordinates.
    moved = moved_set(b, add(subtract(b.origin, a.origin), step))
    touch = gap_between(moved_set(a, ZERO), moved, -math.inf, math.inf)
    on_a = subtract(touch.point_a, scaled(touch.normal, a.radius))
    return grown_gap(a, b, -upper, -upper, depth.normal, on_a)


@inline
def _own_axis(shape: ConvexSet) -> tuple[Point, float]:
    """The axis that a core is most nearly round about, and how far it is from round."""
    if (shape.kind == CYLINDER) | (shape.kind == CONE):
        return shape.axes[2], 0.0
    spans = support_map(shape, 1.0).spans
    x, y, z = norm(spans[0]), norm(spans[1]), norm(spans[2])
    errors = y + z, z + x, x + y  # a polytope is round only if it is a needle
    if shape.kind == ELLIPSOID:
        errors = absolute((y - z, z - x, x - y))
    k = 2 if errors[2] <= lesser(errors[0], errors[1]) else 0 if errors[0] <= errors[1] else 1
    return unit_or(shape.axes[k], UP), errors[k]


@inline
def _common_axis(a: ConvexSet, b: ConvexSet, tolerance: float) -> Point:
    """A unit vector about which both cores are round to within a tolerance, or else zero."""
    (axis_a, error_a), (axis_b, error_b) = _own_axis(a), _own_axis(b)
    axis = axis_a if a.extent >= b.extent else axis_b
    error = error_a + error_b + norm(cross(axis_a, axis_b)) * lesser(a.extent, b.extent)
    error += norm(cross(axis, subtract(a.origin, b.origin)))
    return unit_or(axis, ZERO) if 2.0 * error <= tolerance else ZERO
