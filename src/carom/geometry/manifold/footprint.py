"""The corners of the region in which two convex sets face each other, seen along their normal.

The features are clipped against each other in the plane of the contact. Each corner of what is left
is a line along the normal, and the contact is where that line leaves the one set and meets the
other. So both of its points lie on their surfaces.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.clipping import clip_polygon, clip_segment
from carom.geometry.closest import between
from carom.geometry.convex.gap import Gap, touching_gap
from carom.geometry.convex.kinds import CAPSULE, CONE, CYLINDER
from carom.geometry.convex.pair import overlap_between
from carom.geometry.convex.passages import primitive_passage
from carom.geometry.convex.support import ConvexSet
from carom.geometry.manifold.facet_table import MOST_CORNERS
from carom.geometry.manifold.features import (
    Feature,
    support_feature,
)
from carom.geometry.manifold.frame import (
    ContactFrame,
    contact_frame,
    point_in_frame,
    set_in_frame,
    smaller_of,
)
from carom.geometry.rays import ray_along
from carom.geometry.transforms import apply
from carom.geometry.vectors import (
    ZERO,
    Point,
    dot,
    greater,
    lesser,
    norm,
    point_at,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array, with_rows

_MOST_POINTS = 2 * MOST_CORNERS
_CLIP_ROWS = 3 * MOST_CORNERS  # rounding may let one clip add half as many corners again
_CLIP_NUMBERS = 3 * _CLIP_ROWS
# The corners of a footprint: x, y and distance, and the height of the point on A.
POINTS = np.dtype([("places", np.float64, (_CLIP_ROWS, 3)), ("heights", np.float64, (_CLIP_ROWS,))])
Points = Any
_PARALLEL = 2.0**-3  # segments at a smaller sine lie along each other, and touch at two points
_MOST_LIFT = 1.5  # in radii: along z, a capsule that lies down ends within this of its axis
_ATTAINED = 4.0  # in touching gaps: a corner so near the signed distance is the deepest point


class Footprint(NamedTuple):
    frame: ContactFrame
    a: Feature
    b: Feature
    points: int
    least: float  # the least distance
    needs_witness: bool  # no corner was the deepest point, which was added after them


@inline
def _clip(
    outline: Float64Array, winding: float, points: Float64Array, count: int, slack: float
) -> int:
    """Keep the part of a polygon or a segment that is within a convex outline, and count it."""
    spare = with_rows(local_array(_CLIP_NUMBERS, np.float64), 3)
    is_segment, start = count == 2, point_at(outline, len(outline) - 1)
    for k in range(len(outline)):
        end = point_at(outline, k)
        x, y = end[1] - start[1], start[0] - end[0]
        outward = scaled((x, y, 0.0), winding / (abs(x) + abs(y)))
        offset, start, lowest, highest = dot(outward, end), end, math.inf, -math.inf
        for j in range(count):
            height = outward[0] * points[j, 0] + outward[1] * points[j, 1] - offset
            lowest, highest = lesser(height, lowest), greater(height, highest)
        if not highest > slack:
            continue
        if lowest > slack:
            return 0
        offset += slack if lowest > -slack else 0.0  # what only touches the side stays
        if is_segment:
            _, p, q = clip_segment(point_at(points, 0), point_at(points, 1), outward, offset)
            put(points[0], p)
            put(points[1], q)
        else:
            count = lesser(clip_polygon(points[:count], outward, offset, spare), _MOST_POINTS)
            for j in range(count):
                put(points[j], point_at(spare, j))
    return count


@helper
def _round_height(shape: ConvexSet, up: float, point: Point) -> float:
    """Where the line along z through a point last leaves a primitive, or NaN if it misses."""
    direction = scaled((shape.axes[0][2], shape.axes[1][2], shape.axes[2][2]), up)
    ray = ray_along(apply(shape.axes, subtract(point, shape.origin)), direction)
    enters, leaves = primitive_passage(shape.kind, shape.half_widths, shape.radius, ray)
    return point[2] + up * leaves * dot(ray.direction, direction) if enters <= leaves else math.nan


@helper
def _warped_height(hull: ConvexSet, up: float, point: Point) -> float:
    """The height of a hull's surface at a point that is all but on it."""
    dot_set = ConvexSet(CAPSULE, point, hull.axes, ZERO, 0.0, hull.table, 0.0, 0.0)
    gap = overlap_between(hull, dot_set, -math.inf, math.inf)
    return point[2] - gap.distance / gap.normal[2] if up * gap.normal[2] > 0.5 else point[2]


@inline
def surface_height(shape: ConvexSet, feature: Feature, up: float, point: Point) -> float:
    """The height of the set's surface, given a point of its feature."""
    if feature.is_warped:
        return _warped_height(shape, up, point)
    return _round_height(shape, up, point) if shape.radius > 0.0 else point[2]


@inline
def _over_polygon(
    polygon: ConvexSet,
    flat: Feature,
    outline: Float64Array,
    other: ConvexSet,
    feature: Feature,
    corners: Float64Array,
    up: float,
    slack: float,
    limit: float,
    found: Points,
) -> int:
    """For a polygon or a half-space that reaches along `up * z`, and a polygon or a segment."""
    points, count, base = found.places, len(corners), polygon.origin
    for k in range(count):
        put(points[k], point_at(corners, k))
    if flat.corners:
        base = point_at(outline, 0)
        count = _clip(outline, math.copysign(1.0, flat.normal[2]), points, count, slack)
    slope_x, slope_y, _ = scaled(flat.normal, -1.0 / flat.normal[2])
    for k in range(count):
        x, y, _ = point = point_at(points, k)
        own = base[2] + slope_x * (x - base[0]) + slope_y * (y - base[1])
        if up * (point[2] - own) > limit + _MOST_LIFT * other.radius and not (
            flat.is_warped or feature.is_warped
        ):
            points[k, 2] = math.inf
            continue
        own = surface_height(polygon, flat, up, (x, y, own))
        facing = surface_height(other, feature, -up, point)
        points[k, 2], found.heights[k] = up * (facing - own), own if up > 0.0 else facing
    return count


@inline
def _roundness(shape: ConvexSet) -> float:
    is_revolved = (shape.kind == CYLINDER) | (shape.kind == CONE)
    return shape.half_widths[0] if is_revolved else shape.radius


@helper
def _side_by_side(
    a: ConvexSet,
    ends_a: Float64Array,
    b: ConvexSet,
    ends_b: Float64Array,
    slack: float,
    found: Points,
) -> int:
    """The ends of the stretch along which two segments are beside each other, if they are parallel.

    Where they part sideways, the contact is between them, nearer to the one that is sharper.
    """
    p, q, r, s = point_at(ends_a, 0), point_at(ends_a, 1), point_at(ends_b, 0), point_at(ends_b, 1)
    side_a, side_b = (q[0] - p[0], q[1] - p[1], 0.0), (s[0] - r[0], s[1] - r[1], 0.0)
    length = norm(side_a)
    along = scaled(side_a, 1.0 / length)
    sine = abs(along[0] * side_b[1] - along[1] * side_b[0]) / norm(side_b)
    if not sine < _PARALLEL:
        return 0
    at_r, at_s = dot(along, subtract(r, p)), dot(along, subtract(s, p))
    first, last = greater(lesser(at_r, at_s), 0.0), lesser(greater(at_r, at_s), length)
    if first >= last:
        return 0
    round_a, round_b, points = _roundness(a), _roundness(b), found.places
    for k in range(2):
        at = last if k else first
        on_a, on_b = between(p, q, at / length), between(r, s, (at - at_r) / (at_s - at_r))
        apart = abs(on_b[0] - on_a[0]) + abs(on_b[1] - on_a[1])
        is_apart = apart > slack
        if is_apart:  # a step back from the end, or the line would pass beside a cylinder's rim
            back = 2.0 * apart * (sine + apart / (round_a + round_b)) + slack
            at += lesser(back, 0.5 * (last - first)) * (-1.0 if k else 1.0)
            on_a, on_b = between(p, q, at / length), between(r, s, (at - at_r) / (at_s - at_r))
        x, y, _ = between(on_a, on_b, round_a / (round_a + round_b)) if is_apart else on_a
        height_a, height_b = on_a[2], on_b[2]
        if a.radius > 0.0 or (is_apart and round_a > 0.0):
            height_a = _round_height(a, 1.0, (x, y, height_a))
        if b.radius > 0.0 or (is_apart and round_b > 0.0):
            height_b = _round_height(b, -1.0, (x, y, height_b))
        # Two sharp edges that part have no such point: x is then NaN.
        put(points[k], (x, y, height_b - height_a if x == x else math.nan))
        found.heights[k] = height_a
    return 2


@helper
def footprint(
    a: ConvexSet, b: ConvexSet, gap: Gap, limit: float, outlines: Array, found: Points
) -> Footprint:
    """The corners that are within `limit`, and in any case the deepest point.

    `gap` is the signed distance of the sets, and `outlines` has room for that of each feature.
    """
    slack, frame = touching_gap(a, b), contact_frame(smaller_of(a, b)[0], gap.normal)
    a, b = set_in_frame(frame, a), set_in_frame(frame, b)
    x, y, z = witness = point_in_frame(frame, gap.point_a)
    of_a = support_feature(a, 1.0, witness, outlines[0])
    of_b = support_feature(b, -1.0, (x, y, z + gap.distance), outlines[1])
    on_a, on_b = outlines[0].corners[: of_a.corners], outlines[1].corners[: of_b.corners]
    clipped = int64(0)
    if of_a.corners == 2 and of_b.corners == 2:
        clipped = _side_by_side(a, on_a, b, on_b, slack, found)
    elif of_a.corners != 1 and of_b.corners != 1:
        if of_a.corners == 2 or of_b.corners == 0:
            clipped = _over_polygon(b, of_b, on_b, a, of_a, on_a, -1.0, slack, limit, found)
        else:
            clipped = _over_polygon(a, of_a, on_a, b, of_b, on_b, 1.0, slack, limit, found)
    points, count, least = found.places, int64(0), math.inf
    for k in range(clipped):
        if points[k, 2] <= limit:
            put(points[count], point_at(points, k))
            found.heights[count], least = found.heights[k], lesser(points[k, 2], least)
            count += 1
    if least <= gap.distance + _ATTAINED * slack:
        return Footprint(frame, of_a, of_b, count, least, False)
    put(points[count], (x, y, gap.distance))
    found.heights[count] = z
    return Footprint(frame, of_a, of_b, count + 1, gap.distance, True)
