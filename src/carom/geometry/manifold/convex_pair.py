"""The manifold of two convex sets."""

import math

from carom.geometry.convex.gap import Gap, touching_gap
from carom.geometry.convex.kinds import BOX, HALF_SPACE, HULL
from carom.geometry.convex.pair import gap_between, overlap_between
from carom.geometry.convex.support import ConvexSet, moved_set
from carom.geometry.manifold.features import OUTLINE
from carom.geometry.manifold.footprint import POINTS, footprint
from carom.geometry.manifold.frame import ASKEW, point_in_world, smaller_of
from carom.geometry.manifold.labels import NEAR, feature_id, label_at
from carom.geometry.manifold.reduction import NO_POINT, choose_four
from carom.geometry.manifold.rows import NO_ROOM, put_contact, reported, unused_feature
from carom.geometry.transforms import apply
from carom.geometry.vectors import ZERO, Point, add, dot, greater, point_at, same, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array

# Of the size: far above the precision of a depth, and below the 1e-9 that a depth is right to.
_NUDGE = 2.0**-32


@inline
def _nudge(a: ConvexSet, b: ConvexSet) -> Point:
    """A tiny move of B, into A and askew, that settles which of two equally good normals is taken.

    Between polytopes the normal jumps from one face to another, and made things are often placed
    just at the jump, where rounding would toss it about. The move puts the jump elsewhere.
    """
    if not (((a.kind == BOX) | (a.kind == HULL)) & ((b.kind == BOX) | (b.kind == HULL))):
        return ZERO
    askew = scaled(ASKEW, 0.5 * (a.extent + b.extent))
    return scaled(subtract(subtract(a.origin, b.origin), askew), _NUDGE)


@inline
def _gap_with_nudge(a: ConvexSet, b: ConvexSet, nudge: Point, limit: float) -> Gap:
    """The normal is that of the nudged sets, and the distance is the true one along that normal."""
    slack = abs(nudge[0]) + abs(nudge[1]) + abs(nudge[2])
    gap = overlap_between(a, moved_set(b, add(b.origin, nudge)), -math.inf, limit + slack)
    distance = gap.distance - dot(nudge, gap.normal)
    return Gap(gap.lower - slack, distance, gap.normal, gap.point_a, gap.point_b)


@inline
def _is_high_over(ground: ConvexSet, other: ConvexSet, limit: float) -> bool:
    """A broad phase pairs a half-space with everything."""
    height = dot(ground.axes[2], subtract(other.origin, ground.origin))
    return (ground.kind == HALF_SPACE) & (height - (other.extent + other.radius) > limit)


@inline
def convex_contacts(a: ConvexSet, b: ConvexSet, within: float, rows: Float64Array) -> int:
    """Write up to four rows, the deepest first, and return their number or `NO_ROOM`."""
    tolerance, base = touching_gap(a, b), smaller_of(a, b)[0]
    if _is_high_over(a, b, within + 2.0 * tolerance) or _is_high_over(
        b, a, within + 2.0 * tolerance
    ):
        return 0
    # About the smaller set, the nudge is not lost in the rounding of the coordinates.
    a, b = moved_set(a, subtract(a.origin, base)), moved_set(b, subtract(b.origin, base))
    gap = _gap_with_nudge(a, b, _nudge(a, b), within + 2.0 * tolerance)
    is_near = gap.distance <= within + 2.0 * tolerance
    return _manifold(a, b, base, gap, within, rows) if is_near else 0


@helper
def _manifold(
    a: ConvexSet, b: ConvexSet, base: Point, gap: Gap, within: float, rows: Float64Array
) -> int:
    """The sets are given from `base`."""
    outlines, points = local_array(2, OUTLINE), local_array(1, POINTS)[0]
    tolerance, size = touching_gap(a, b), smaller_of(a, b)[1]
    limit = within + 2.0 * tolerance
    found = footprint(a, b, gap, limit, outlines, points)
    if found.needs_witness and not same(_nudge(a, b), ZERO):
        gap = overlap_between(a, b, -math.inf, math.inf)  # the nudged witness is not quite on B
        found = footprint(a, b, gap, limit, outlines, points)

    collide = found.least <= 0.5 * tolerance
    if not collide and gap.distance <= 2.0 * tolerance:  # too close to call: decide as `collides`
        collide = gap_between(a, b, 0.0, tolerance).distance <= tolerance
    if not collide and (within == 0.0 or found.least > within + tolerance):
        return 0

    places, lead = points.places[: found.points], apply(found.frame.axes, ASKEW)
    tie, count = found.least + tolerance, int64(0)
    for k in choose_four(places, tie, size, lead[0], lead[1]):
        if k == NO_POINT:
            continue
        if count == len(rows):
            return NO_ROOM
        x, y, distance = point_at(places, k)
        label_a = label_at(found.a, outlines[0], x, y, NEAR * size)
        label_b = label_at(found.b, outlines[1], x, y, NEAR * size)
        feature = unused_feature(rows[:count], feature_id(a.kind, label_a, b.kind, label_b))
        point = add(base, point_in_world(found.frame, (x, y, points.heights[k])))
        distance = reported(distance, greater(tie, tolerance), collide, within)
        put_contact(rows[count], point, gap.normal, distance, feature, 0)
        count += 1
    return count
