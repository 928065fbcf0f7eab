"""The gap and the overlap between two convex pieces."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.closest import between, closest_between_segments
from carom.geometry.convex.epa import POLYTOPE_NUMBERS, epa, square_to
from carom.geometry.convex.gjk import SIMPLEX_NUMBERS, GjkResult, gjk
from carom.geometry.convex.kinds import CAPSULE, CYLINDER, HALF_SPACE
from carom.geometry.convex.support import ConvexSet, support
from carom.geometry.transforms import transposed
from carom.geometry.vectors import Point, add, cross, dot, greater, max_norm, norm, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array

# Both are shares of the pieces' size. A gap is sought to the first, and below the second it is
# doubt, which counts as touching.
_PRECISION = 2.0**-44
_TOUCHING = 2.0**-36
_SIDEWAYS_SAMPLES = 64
_UP = (0.0, 0.0, 1.0)


class Gap(NamedTuple):
    """Where the cores overlap, both distances are at most 0 and mean no more than that."""

    least: float  # no two points are closer, rounding aside
    distance: float  # of the two points
    normal: Point  # unit, from a to b
    point_a: Point
    point_b: Point


class _Pair(NamedTuple):
    a: ConvexSet
    b: ConvexSet
    scale: float  # brings the differences of their points to a size of about 1


@inline
def touching_gap(a: ConvexSet, b: ConvexSet) -> float:
    """The gap up to which two pieces count as touching."""
    size = a.reach + b.reach + _rounding_radius(a) + _rounding_radius(b)
    return _TOUCHING * size + a.noise + b.noise


@inline
def _rounding_radius(solid: ConvexSet) -> float:
    return 0.0 if solid.kind == HALF_SPACE else solid.radius


@inline
def _paired(a: ConvexSet, b: ConvexSet) -> tuple[_Pair, float]:
    """With the precision that can be had, in the pair's own scale."""
    scale = 1.0 / (a.reach + b.reach + max_norm(subtract(a.center, b.center)) + 2.0**-1020)
    precision = _PRECISION * (a.reach + b.reach) * scale + (a.noise + b.noise) * scale + 2.0**-51
    return _Pair(a, b, scale), precision


@inline
def _support(pair: _Pair, direction: Point) -> tuple[Point, Point]:
    point_a = support(pair.a, direction)
    return scaled(subtract(point_a, support(pair.b, scaled(direction, -1.0))), pair.scale), point_a


@inline
def _approach(
    pair: _Pair, enough: float, too_far: float, precision: float, simplex: Float64Array
) -> GjkResult:
    guess = scaled(subtract(pair.b.center, pair.a.center), pair.scale)
    return gjk(_support, pair, guess, greater(enough, precision), too_far, precision, simplex)


@inline
def _grown(
    a: ConvexSet, b: ConvexSet, least: float, distance: float, normal: Point, core_a: Point
) -> Gap:
    """From the gap between the cores to that between the pieces."""
    radii = a.radius + b.radius
    point_a = add(core_a, scaled(normal, a.radius))
    point_b = add(core_a, scaled(normal, distance - b.radius))
    return Gap(least - radii, distance - radii, normal, point_a, point_b)


@inline
def _direction(vector: Point, length: float) -> Point:
    return (vector[0] / length, vector[1] / length, vector[2] / length) if length > 0.0 else _UP


@inline
def _gap_found(pair: _Pair, found: GjkResult) -> Gap:
    normal = _direction(scaled(found.gap, -1.0), found.distance)
    least, distance = found.least / pair.scale, found.distance / pair.scale
    return _grown(pair.a, pair.b, least, distance, normal, found.point_a)


@inline
def _ends(capsule: ConvexSet) -> tuple[Point, Point]:
    axis = scaled(transposed(capsule.linear)[2], capsule.size[2])
    return subtract(capsule.shift, axis), add(capsule.shift, axis)


@inline
def _above_plane(ground: ConvexSet, other: ConvexSet, is_first: bool) -> Gap:
    up = ground.size
    lowest = subtract(support(other, scaled(up, -1.0)), scaled(up, other.radius))
    height = dot(up, lowest) - ground.radius
    foot = subtract(lowest, scaled(up, height))
    if is_first:
        return Gap(height, height, up, foot, lowest)
    return Gap(height, height, scaled(up, -1.0), lowest, foot)


@helper
def gap_between(a: ConvexSet, b: ConvexSet, enough: float, too_far: float) -> Gap:
    """It may stop once the distance is at most `enough`, or the least is above `too_far`."""
    if a.kind == HALF_SPACE or b.kind == HALF_SPACE:
        return _above_plane(a, b, True) if a.kind == HALF_SPACE else _above_plane(b, a, False)
    if a.kind == CAPSULE and b.kind == CAPSULE:
        (p, q), (r, s) = _ends(a), _ends(b)
        along_a, along_b = closest_between_segments(p, q, r, s)
        core_a = between(p, q, along_a)
        offset = subtract(between(r, s, along_b), core_a)
        distance = norm(offset)
        return _grown(a, b, distance, distance, _direction(offset, distance), core_a)
    pair, precision = _paired(a, b)
    radii = a.radius + b.radius
    simplex = local_array(SIMPLEX_NUMBERS, np.float64)
    found = _approach(
        pair, (enough + radii) * pair.scale, (too_far + radii) * pair.scale, precision, simplex
    )
    return _gap_found(pair, found)


@helper
def overlap_between(a: ConvexSet, b: ConvexSet) -> Gap:
    """As `gap_between`, but an overlap has its depth as a negative distance, and its way out."""
    tolerance = touching_gap(a, b)
    radii = a.radius + b.radius
    if a.kind == HALF_SPACE or b.kind == HALF_SPACE or (a.kind == CAPSULE and b.kind == CAPSULE):
        gap = gap_between(a, b, -math.inf, tolerance)
        # Between cores that all but meet, the closed form's direction would be mostly rounding.
        if a.kind != b.kind or gap.distance + radii > 2.0**12 * tolerance:
            return gap
    pair, precision = _paired(a, b)
    corners = local_array(POLYTOPE_NUMBERS, np.float64)
    found = _approach(pair, 0.0, (tolerance + radii) * pair.scale, precision, corners)
    if found.distance > 2 * precision and found.least > 0.0:
        return _gap_found(pair, found)
    # Among long, thin shapes the search may have stalled just short of the origin.
    precision = greater(precision, found.distance)
    depth, normal, point = epa(_support, pair, precision, corners, found.corners)
    if math.isnan(point[0]):
        for solid in (a, b):
            if solid.kind == CYLINDER:
                depth, normal = _way_out_sideways(pair, transposed(solid.linear)[2], depth, normal)
        point = _touching_point(a, b, scaled(normal, depth / pair.scale))
    return _grown(a, b, -depth / pair.scale, -depth / pair.scale, normal, point)


@helper
def _touching_point(a: ConvexSet, b: ConvexSet, step: Point) -> Point:
    """Where the cores touch once `b` has taken the step."""
    shift, center = add(b.shift, step), add(b.center, step)
    moved = ConvexSet(b.kind, b.linear, shift, b.size, 0.0, b.columns, center, b.reach, b.noise)
    core = ConvexSet(a.kind, a.linear, a.shift, a.size, 0.0, a.columns, a.center, a.reach, a.noise)
    return gap_between(core, moved, 0.0, math.inf).point_a


@helper
def _depth_sideways(pair: _Pair, axis: Point, angle: float) -> tuple[float, Point]:
    across = square_to(axis)
    way = add(scaled(across, math.cos(angle)), scaled(cross(axis, across), math.sin(angle)))
    return dot(_support(pair, way)[0], way), way


@helper
def _way_out_sideways(pair: _Pair, axis: Point, depth: float, way: Point) -> tuple[float, Point]:
    """Search the circle round a cylinder, where ways out can tie too closely for EPA."""
    for k in range(_SIDEWAYS_SAMPLES):
        step = 2 * math.pi / _SIDEWAYS_SAMPLES
        angle, (least, best) = k * step, _depth_sideways(pair, axis, k * step)
        before = _depth_sideways(pair, axis, angle - step)
        after = _depth_sideways(pair, axis, angle + step)
        while least <= before[0] and least <= after[0] and step > _PRECISION:
            step, middle = step / 2, angle
            for tried in (middle - step, middle + step):
                own, direction = _depth_sideways(pair, axis, tried)
                if own < least:
                    angle, least, best = tried, own, direction
        if least < depth:
            depth, way = least, best
    return depth, way
