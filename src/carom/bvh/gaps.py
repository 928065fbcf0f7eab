"""Lower bounds on the distance from one volume of a posed BVH to eight volumes of another."""

from carom.bvh.overlap import Relation, point_to_float32, query_center, slack_between
from carom.bvh.volumes import Bvh, node_volumes, slab_gap, slot_volume, span_along
from carom.geometry.transforms import Pose, apply, least_stretch, magnitudes, transposed
from carom.geometry.vectors import Vector, absolute, dot, lesser, norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32
from carom.runtime.simd.lanes import Lanes, maximum, minimum, sqrt

# A bound that is made from a gap has lost a few roundings of the gap itself, beyond the slack.
_KEPT = float32(1 - 2.0**-19)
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
def least_gaps(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation, query_unit: float
) -> tuple[float, Lanes]:
    """Lower bounds on the gap from the query's slot to each child of the target's node.

    A bound is the returned number plus its lane, in the target's units, and NaN if unknown. The
    number is the distance from the node's origin, so that the lanes can tell the children apart
    however far away the slot is. `query_unit` is in the target's units too.
    """
    eight, one = node_volumes(target, node), slot_volume(query, slot)
    forward, backward = relation.forward, relation.backward
    center = query_center(target, node, query, slot, relation)
    far, gap = norm(center), subtract(eight.center, point_to_float32(center))
    slack = slack_between(target, node, query, slot, relation) * float32(2.0)
    rough_slack = slack + (float32(1.0) - _KEPT) * float32(far)

    # Along the line between the centres. Their distance less `far` is formed without cancelling.
    length = sqrt(dot(gap, gap))
    direction = scaled(gap, 1.0 / length)
    own_middle, own_half = span_along(eight, direction)
    other_middle, other_half = span_along(one, apply(transposed(forward), direction))
    beyond_far = dot(eight.center, subtract(gap, point_to_float32(center))) / (
        length + float32(far)
    )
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
    in_query = (in_query - rough_slack * relation.backward_gain) * float32(query_unit)
    along_axes = minimum(maximum(in_query, in_target - rough_slack) * _KEPT, _FARTHEST) - float32(
        far
    )
    if not far < _FARTHEST:
        return lesser(far, 2.0 * _FARTHEST) / 2.0, along_axes * 0.0
    return far, maximum(along_line, along_axes)
