"""Lower bounds on the distance from one volume of a posed BVH to eight volumes of another."""

from carom.bvh.overlap import (
    ORIENTED_ERROR,
    Relation,
    VolumePair,
    across_both,
    aligned_pair,
    gap_along,
    has_oriented_node,
    oriented_pair,
)
from carom.bvh.volumes import Bvh, slab_gap, span_along
from carom.geometry.transforms import Pose, apply, least_stretch, magnitudes, transposed
from carom.geometry.vectors import Vector, absolute, dot, lesser, norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32
from carom.runtime.simd.lanes import Lanes, maximum, minimum, sqrt, to_float64

# A bound that is made from a gap has lost a few roundings of the gap itself, beyond the slack.
_LOST = float32(2.0**-19)
_KEPT = float32(1.0) - _LOST
_FARTHEST = float32(2.0**49)  # no bound is larger, so one whose square overflowed is still true


@helper
def least_unit(tree: Bvh, pose: Pose) -> float:
    """A lower bound on the world length of one unit of the BVH. It is tight for a rigid pose."""
    return least_stretch(pose.linear) / tree.scale


@inline
def _box_gap(gap: Vector, first: Vector, second: Vector) -> Lanes:
    x, y, z = subtract(subtract(scaled(absolute(gap), _KEPT), first), second)
    apart = maximum(x, 0.0), maximum(y, 0.0), maximum(z, 0.0)
    return sqrt(dot(apart, apart))


@inline
def _gaps_beyond(pair: VolumePair, far: float, lost: float, query_unit: float) -> Lanes:
    """Lower bounds on the gaps, less `far`, the slot's distance from the origin of the node.

    So float32 can tell the children apart however far away the slot is. Rounding takes at most the
    share `lost` of that distance.
    """
    eight, one, forward, backward, center, slack, backward_gain = pair
    gap, slack = subtract(eight.center, center), slack + slack
    rough_slack = slack + lost * far

    # Along the line between the centres. Their distance less `far` is formed without cancelling.
    length = sqrt(dot(gap, gap))
    direction = scaled(gap, 1.0 / length)
    own_middle, own_half = span_along(eight, direction)
    other_middle, other_half = span_along(one, apply(transposed(forward), direction))
    beyond_far = dot(eight.center, subtract(gap, center)) / (length + far)
    along_line = beyond_far + (own_middle - own_half) - (other_middle + other_half) - slack

    # Along the axes and the normal of each volume, which separate large volumes that are close.
    query_gap = apply(backward, gap)
    in_target = maximum(
        slab_gap(eight, -dot(eight.normal, gap), one, apply(transposed(forward), eight.normal)),
        _box_gap(gap, eight.half, apply(magnitudes(forward), one.half)),
    )
    in_query = maximum(
        slab_gap(one, dot(one.normal, query_gap), eight, apply(transposed(backward), one.normal)),
        _box_gap(query_gap, apply(magnitudes(backward), eight.half), one.half),
    )
    in_query = (in_query - rough_slack * backward_gain) * query_unit
    along_axes = minimum(maximum(in_query, in_target - rough_slack) * _KEPT, _FARTHEST) - far
    return maximum(along_line, along_axes)


@helper
def _oriented_gaps(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation, query_unit: float
) -> Lanes:
    pair = oriented_pair(target, node, query, slot, relation)
    far, across = norm(pair.center), across_both(pair)
    lost = ORIENTED_ERROR * far
    between_lines = gap_along(pair, across) * (_KEPT / norm(across)) - lost
    return maximum(
        between_lines, _gaps_beyond(pair, far, ORIENTED_ERROR, query_unit) + (far - lost)
    )


@inline
def least_gaps(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation, query_unit: float
) -> Lanes:
    """Float64 lower bounds on the gap from the query's slot to each child of the target's node.

    They are in the target's units, as `query_unit` is, and NaN if unknown.
    """
    if has_oriented_node(target, node, query, slot):
        return _oriented_gaps(target, node, query, slot, relation, query_unit)
    pair, center = aligned_pair(target, node, query, slot, relation)
    far = norm(center)
    gaps = to_float64(_gaps_beyond(pair, float32(far), _LOST, float32(query_unit)))
    if not far < _FARTHEST:
        return gaps * 0.0 + lesser(far, 2.0 * _FARTHEST) / 2.0
    return gaps + far
