"""Offer the contacts of one pair of elements to the patches of their bodies."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.closest import between
from carom.geometry.convex.gap import Gap
from carom.geometry.convex.kinds import CONE, CYLINDER, ELLIPSOID, HALF_SPACE, MESH
from carom.geometry.convex.pair import depth_bounds, overlap_between
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, support, support_map
from carom.geometry.manifold.features import OUTLINE, support_feature
from carom.geometry.manifold.footprint import (
    POINTS,
    Footprint,
    footprint,
    surface_height,
)
from carom.geometry.manifold.frame import contact_frame, point_in_world, set_in_frame
from carom.geometry.manifold.rows import vector_in
from carom.geometry.manifold.triangle import (
    BY_HOLLOW,
    CANDIDATE_NUMBERS,
    CORNER_SLOPE,
    MOST_CANDIDATES,
    ON_FACE,
    SIDE_SLOPE,
    Face,
    Search,
    heights_over,
    is_over,
    sides_of,
    triangle_candidates,
    way_in,
    wound_normal,
)
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    add,
    dot,
    greater,
    lesser,
    max_norm,
    norm,
    point_at,
    same,
    scaled,
    subtract,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, with_rows
from carom.search.manifolds.around import Surface, outward_sign
from carom.search.manifolds.patches import Contact, Patches, keep, offer, places_won
from carom.search.manifolds.screening import (
    LEVEL_SLOPE,
    SHALLOW,
    is_exposed,
    is_local_depth,
    lowest_over,
)

_CANDIDATES_NUMBERS = MOST_CANDIDATES * CANDIDATE_NUMBERS
_IN_HOLLOW = 2.0**-4  # of its size: how far a set's corner may be past the edge of a hollow
_TIE = 2.0**-16  # bounds on a depth that EPA leaves further apart than this share are of a tie
_SQUARE_ON = (
    2.0**-16
)  # a normal so near that of a flat feature is its own, as a curved set finds it


class Pair(NamedTuple):
    """Two elements, and how far to look."""

    a: ConvexSet
    b: ConvexSet
    face_a: int
    face_b: int
    tolerance: float  # their `touching_gap`
    limit: float  # the greatest distance that is listed
    reach: float  # how deep the search goes


@helper
def _keep_if_real(
    a: Surface,
    b: Surface,
    pair: Pair,
    contact: Contact,
    own: tuple[Point, Point],
    slopes: tuple[float, float],
    patches: Patches,
) -> None:
    """`own` holds the normals of the two faces, and `slopes` what is allowed at each."""
    (point, normal, distance, _, _), tolerance = contact, pair.tolerance
    on_b, back = add(point, scaled(normal, distance)), scaled(normal, -1.0)
    trusted = lesser(pair.reach, SHALLOW * patches.size)
    if (
        is_exposed(a, point, normal, own[0], slopes[0], tolerance)
        and is_exposed(b, on_b, back, own[1], slopes[1], tolerance)
        and (distance >= -tolerance or is_local_depth(a, b, contact, slopes, trusted, tolerance))
    ):
        patch, places = places_won(patches, contact)
        keep(patches, contact, patch, places)


@inline
def triangle_contacts(a: Surface, b: Surface, pair: Pair, patches: Patches) -> float:
    """For two triangles. Returns how far apart their planes show them to be, which may be below 0.

    It is inf if one is too far in front of the other to matter.
    """
    first, second = pair.a, pair.b
    wound_a, wound_b = wound_normal(first), wound_normal(second)
    sign_a, sign_b = outward_sign(a, pair.face_a, wound_a), outward_sign(b, pair.face_b, wound_b)
    low_b, high_b = heights_over(first, wound_a, second)
    low_a, high_a = heights_over(second, wound_b, first)
    over_a = low_b if sign_a > 0.0 else -high_b if sign_a < 0.0 else -math.inf
    over_b = low_a if sign_b > 0.0 else -high_a if sign_b < 0.0 else -math.inf
    apart, cosine = greater(greater(low_b, -high_b), greater(low_a, -high_a)), dot(wound_a, wound_b)
    if greater(over_a, over_b) > pair.limit or apart > pair.reach + pair.tolerance:
        return math.inf
    is_solid_a, is_solid_b = sign_a != 0.0, sign_b != 0.0
    if same(wound_a, ZERO) or same(wound_b, ZERO) or sign_a * sign_b * cosine > 0.0:
        return apart
    # A mesh that is not solid turns to face a solid, or else to the side that the other is more on.
    sign_a = sign_a or math.copysign(1.0, -sign_b * cosine if is_solid_b else low_b + high_b)
    sign_b = sign_b or math.copysign(1.0, -sign_a * cosine if is_solid_a else low_a + high_a)
    own = scaled(wound_a, sign_a), scaled(wound_b, sign_b)
    faces = Face(first, wound_a, own[0], is_solid_a), Face(second, wound_b, own[1], is_solid_b)
    search = Search(pair.limit, pair.reach, pair.tolerance)
    rows = with_rows(local_array(_CANDIDATES_NUMBERS, np.float64), CANDIDATE_NUMBERS)
    for row in rows[: triangle_candidates(faces[0], faces[1], search, rows)]:
        contact = Contact(vector_in(row, 0), vector_in(row, 3), row[6], pair.face_a, pair.face_b)
        if places_won(patches, contact)[1]:
            _keep_if_real(a, b, pair, contact, own, (row[7], row[8]), patches)
    return apart


@helper
def _corner_contacts(a: Surface, b: Surface, pair: Pair, normal: Point, patches: Patches) -> None:
    """The lowest point of a convex element and the corners round it, where over a triangle.

    As between triangles, its sides stand for a corner that is pushed into both walls of a hollow.
    """
    outline, shape, down = local_array(1, OUTLINE)[0], pair.b, scaled(normal, -1.0)
    frame, sides = contact_frame(shape.origin, normal), sides_of(pair.a, wound_normal(pair.a))
    local = set_in_frame(frame, shape)
    lowest = subtract(support(support_map(local, 1.0), (0.0, 0.0, -1.0)), (0.0, 0.0, shape.radius))
    feature = support_feature(local, -1.0, lowest, outline)
    corners = outline.corners[: feature.corners if feature.corners > 1 else 0]
    near, count = _IN_HOLLOW * shape.extent, len(corners)
    for k in range(-1, count):
        corner = lowest if k < 0 else point_at(corners, k)
        start = subtract(point_in_world(frame, corner), pair.a.origin)
        is_inside = is_over(sides, start, pair.tolerance)
        if not (is_inside or (k >= 0 and is_over(sides, start, near))):
            continue
        for side in range(1 if is_inside else 2):
            point, offset = corner, start
            if not is_inside:
                following = point_at(corners, (k + (count - 1 if side else 1)) % count)
                end = subtract(point_in_world(frame, following), pair.a.origin)
                share = way_in(sides, start, subtract(end, start))
                point, offset = between(corner, following, share), between(start, end, share)
                is_near = share <= lesser(2.0 * near / norm(subtract(end, start)), 1.0)
                if not (is_near and is_over(sides, offset, pair.tolerance)):
                    continue
            lift = 0.0 if k < 0 else surface_height(local, feature, -1.0, point) - point[2]
            height = dot(normal, offset)
            foot = add(pair.a.origin, subtract(offset, scaled(normal, height)))
            contact = Contact(foot, normal, height + lift, pair.face_a, pair.face_b)
            if contact.distance <= pair.limit and places_won(patches, contact)[1]:
                slopes = ON_FACE if is_inside else BY_HOLLOW, SIDE_SLOPE
                _keep_if_real(a, b, pair, contact, (normal, down), slopes, patches)


@inline
def _allowed_slope(found: Footprint) -> float:
    """On A, by what B meets it with: a face, a side, or a point, which has no patch to widen."""
    x, y, _ = unit_or(found.b.normal, (1.0, 0.0, 0.0))
    if abs(x) + abs(y) <= _SQUARE_ON:
        return CORNER_SLOPE
    return 0.0 if found.b.corners == 1 else SIDE_SLOPE


@helper
def _clipped_contacts(
    a: Surface, b: Surface, pair: Pair, gap: Gap, own: Point, patches: Patches
) -> bool:
    """Offer the elements' own manifold, if both bodies can push along its normal."""
    outlines, points, normal = local_array(2, OUTLINE), local_array(1, POINTS)[0], gap.normal
    found = footprint(pair.a, pair.b, gap, pair.limit, outlines, points)
    slope, back = _allowed_slope(found), scaled(normal, -1.0)
    if max_norm(subtract(normal, own)) <= LEVEL_SLOPE:
        slope = ON_FACE
    elif pair.a.kind != MESH:
        slope = SIDE_SLOPE
    if pair.b.kind != HALF_SPACE and not (
        is_exposed(a, gap.point_a, normal, own, slope, pair.tolerance)
        and is_exposed(b, gap.point_b, back, back, SIDE_SLOPE, pair.tolerance)
    ):
        return False
    for k in range(found.points):
        x, y, distance = point_at(points.places, k)
        point = point_in_world(found.frame, (x, y, points.heights[k]))
        offer(patches, Contact(point, normal, distance, pair.face_a, pair.face_b))
    return True


@inline
def _depth_worth_finding(pair: Pair) -> float:
    """It is inf, unless many ways out tie, as round the axis of a cone.

    It would then take long to learn which is least, and none would be the normal of a surface.
    """
    kind = pair.b.kind
    if not ((kind == CYLINDER) | (kind == CONE) | (kind == ELLIPSOID)) or pair.a.kind != MESH:
        return math.inf
    lower, upper = depth_bounds(pair.a, pair.b)
    is_tie = upper - lower > _TIE * upper + pair.tolerance
    return pair.b.radius + 0.5 * lower if is_tie else math.inf


@inline
def element_contacts(a: Surface, b: Surface, pair: Pair, patches: Patches) -> Gap:
    """For a `b` that is no triangle. Returns the signed distance, or inf if it does not matter.

    Where the elements' own normal is not their bodies', as at an edge within a floor, a triangle
    still pushes along its face on the corners that are over it.
    """
    own, is_solid, lowest = ZERO, False, -math.inf
    if pair.a.kind == MESH and pair.b.kind != HALF_SPACE:
        wound, origin = wound_normal(pair.a), pair.a.origin
        sign = outward_sign(a, pair.face_a, wound)
        own, is_solid = scaled(wound, sign or 1.0), sign != 0.0
        lowest = lowest_over(pair.b, origin, own)
        behind = -math.inf if is_solid else lowest_over(pair.b, origin, scaled(own, -1.0))
        if behind > lowest:
            own, lowest = scaled(own, -1.0), behind
    if lowest > pair.limit:
        return Gap(lowest, math.inf, own, NOWHERE, NOWHERE)
    too_deep = -_depth_worth_finding(pair) if lowest < 0.0 else -math.inf
    gap = overlap_between(pair.a, pair.b, too_deep, pair.reach + 2.0 * pair.tolerance)
    is_outward = not is_solid or dot(gap.normal, own) >= -LEVEL_SLOPE
    if (
        too_deep < gap.distance <= pair.limit
        and is_outward
        and _clipped_contacts(a, b, pair, gap, own, patches)
    ):
        return gap
    if gap.distance < math.inf and not same(own, ZERO):
        _corner_contacts(a, b, pair, own, patches)
    return gap
