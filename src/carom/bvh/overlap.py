"""Test one volume of a posed BVH, the query, against the eight in a node of another, the target.

The separating axes are the three of each box and the normal of each slab. Nothing assumes that
a pose is rigid, so scale, mirror and shear take the same path. Where a node is oriented the test
is in float64, and has one more axis, across the slivers of both.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.volumes import (
    Bvh,
    Volume,
    beyond,
    in_every_lane,
    is_oriented,
    node_axes,
    node_origin,
    node_radius,
    node_volumes,
    outside_slab,
    slot_volume,
    used_lanes,
    wide_slot_volume,
    widened,
)
from carom.geometry.transforms import (
    FLOAT64_ERROR,
    UNTURNED,
    Matrix,
    Pose,
    apply,
    gain,
    inverse,
    inversion_error,
    magnitudes,
    product,
    rounding_of,
    scaled_matrix,
    transposed,
)
from carom.geometry.vectors import (
    ZERO,
    Point,
    Vector,
    absolute,
    add,
    dot,
    max_norm,
    subtract,
    sum_norm,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32, float64, fma
from carom.runtime.simd.lanes import Flags, Lanes, minimum, to_float32, where

# If two volumes share a point, every term of a test is at most 8 times the target node's radius
# plus the query node's as the target sees it. The volumes' own 16u along a normal and three axes,
# the rounded matrices and some ten operations then stay under 200u of that sum, with u = 2^-24.
FLOAT32_ERROR = float32(2.0**-16)
# The same for the volumes of a slender mesh in float64, with u = 2^-53: their own 64u, and 400u for
# the axes of both nodes and the same operations.
ORIENTED_ERROR = 2.0**-42
_UNDERFLOW = 2.0**-120  # covers that of a relation's error bound in float32
FARTHEST_CHILD = 2.0**127
# Below this no float32 product overflows unless the volumes are apart.
_LARGEST_TERM = 2.0**40


class Relation(NamedTuple):
    """How the coordinates of the query's BVH map to those of the target's."""

    pose: Pose  # query to target, in float64
    forward: Matrix  # its linear part, in float32
    backward: Matrix  # target to query, in float32
    forward_gain: float
    backward_gain: float
    error: float  # bounds that of `pose` and of the posed vertices, in the target's units
    undo: Matrix  # `backward` in float64
    undo_error: float  # its `inversion_error`


class VolumePair(NamedTuple):
    """A target's node and a query's slot, each in its node's axes. All is float32 or float64."""

    eight: Volume
    one: Volume
    forward: Matrix
    backward: Matrix
    center: Point  # of the slot, from the origin of the target's node
    slack: float  # the error bound of a test, in the target's units
    backward_gain: float


@inline
def point_to_float32(vector: Point) -> Vector:
    return float32(vector[0]), float32(vector[1]), float32(vector[2])


@inline
def matrix_to_float32(matrix: Matrix) -> Matrix:
    return point_to_float32(matrix[0]), point_to_float32(matrix[1]), point_to_float32(matrix[2])


@inline
def tree_extent(tree: Bvh) -> float:
    """A bound on the magnitude of the BVH's coordinates."""
    return max_norm(node_origin(tree, 0)) + 2.0 * node_radius(tree, 0)


@inline
def posing_error(tree: Bvh, pose: Pose) -> float:
    """A bound on the rounding of the BVH's world coordinates, and of sums of their size."""
    # A coordinate that is subnormal before scaling rounds as the least normal float does.
    return rounding_of(pose, tree_extent(tree) / tree.scale + 2.0**-1022)


@helper
def relate(a: Bvh, pose_a: Pose, b: Bvh, pose_b: Pose) -> tuple[Relation, Relation]:
    """The relations with `a` as the target, and with `b`. The two share most of their terms."""
    return _relation(a, pose_a, b, pose_b), _relation(b, pose_b, a, pose_a)


@inline
def _linear_map(target: Bvh, target_pose: Pose, query: Bvh, query_pose: Pose) -> Matrix:
    """The matrix from query to target. The scales go in first, so that no product underflows."""
    into_target = scaled_matrix(inverse(target_pose.linear), target.scale)
    return product(into_target, scaled_matrix(query_pose.linear, 1.0 / query.scale))


@inline
def _relation(target: Bvh, target_pose: Pose, query: Bvh, query_pose: Pose) -> Relation:
    """Relate two posed BVHs. A bound that cannot be trusted is infinite, and separates nothing.

    With U near the inverse of the target's matrix A, points x of the target and y of the query that
    are posed to one place have x = U (query(y) - shift) + U (both roundings) - (U A - I) x. The
    last two terms are the error.
    """
    undo = inverse(target_pose.linear)
    into_target = scaled_matrix(undo, target.scale)
    forward = _linear_map(target, target_pose, query, query_pose)
    shift = apply(into_target, subtract(query_pose.shift, target_pose.shift))
    error = gain(into_target) * (
        posing_error(target, target_pose) + posing_error(query, query_pose)
    )
    error += inversion_error(undo, target_pose.linear) * tree_extent(target)
    if not error + gain(forward) + gain(transposed(forward)) < _LARGEST_TERM:
        forward, shift, error = (ZERO, ZERO, ZERO), ZERO, np.inf
    backward = _linear_map(query, query_pose, target, target_pose)
    backward_gain, undo_error = gain(backward), inversion_error(backward, forward)
    accurate = undo_error <= 2.0**-24 * backward_gain * gain(forward)
    if not (accurate and backward_gain < _LARGEST_TERM):
        backward, backward_gain, undo_error = (ZERO, ZERO, ZERO), np.inf, 0.0
    return Relation(
        Pose(forward, shift),
        matrix_to_float32(forward),
        matrix_to_float32(backward),
        float32(gain(forward)),
        float32(backward_gain),
        float32(error),
        backward,
        undo_error,
    )


@inline
def _fused_dot(a: Point, b: Point, rest: float) -> float:
    return fma(a[2], b[2], fma(a[1], b[1], fma(a[0], b[0], rest)))


@inline
def _query_center(target: Bvh, node: int, own: Point, relation: Relation) -> Point:
    linear, shift = relation.pose
    x, y, z = subtract(shift, node_origin(target, node))
    return (
        _fused_dot(linear[0], own, x),
        _fused_dot(linear[1], own, y),
        _fused_dot(linear[2], own, z),
    )


@inline
def aligned_pair(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation
) -> tuple[VolumePair, Point]:
    """The pair in float32, for nodes that are not oriented, and its `center` in float64."""
    eight, one = node_volumes(target, node), slot_volume(query, slot)
    center = _query_center(target, node, add(node_origin(query, slot >> 3), one.center), relation)
    size = node_radius(target, node) + relation.forward_gain * node_radius(query, slot >> 3)
    slack, (_, forward, backward) = FLOAT32_ERROR * size + relation.error, relation[:3]
    # In lanes, the slot's products are fused, and need not be spread afterwards.
    one, rounded = in_every_lane(one), point_to_float32(center)
    return VolumePair(eight, one, forward, backward, rounded, slack, relation.backward_gain), center


@inline
def volume_error(tree: Bvh, node: int) -> float:
    """The share of a node in the error bound of a test in float64."""
    return (ORIENTED_ERROR if len(tree.axes) else float64(FLOAT32_ERROR)) * node_radius(tree, node)


@inline
def oriented_pair(target: Bvh, node: int, query: Bvh, slot: int, relation: Relation) -> VolumePair:
    """The pair in float64, for any nodes. Each set of axes multiplies a gain by at most √3."""
    axes, query_axes = node_axes(target, node), node_axes(query, slot >> 3)
    eight, one = widened(node_volumes(target, node)), wide_slot_volume(query, slot)
    own = add(node_origin(query, slot >> 3), apply(transposed(query_axes), one.center))
    center = apply(axes, _query_center(target, node, own, relation))
    forward = product(axes, product(relation.pose.linear, transposed(query_axes)))
    backward = product(query_axes, product(relation.undo, transposed(axes)))
    query_error = volume_error(query, slot >> 3)
    query_error += 8.0 * relation.undo_error * node_radius(query, slot >> 3)
    slack = volume_error(target, node) + relation.forward_gain * query_error
    slack += 2.0 * relation.error + _UNDERFLOW
    return VolumePair(eight, one, forward, backward, center, slack, 3.0 * relation.backward_gain)


@inline
def has_oriented_node(target: Bvh, node: int, query: Bvh, slot: int) -> bool:
    return is_oriented(target, node) or is_oriented(query, slot >> 3)


@inline
def across_both(pair: VolumePair) -> Point:
    """A direction at right angles to the first axis of each node, in the target node's axes."""
    return 0.0, -pair.forward[2][0], pair.forward[1][0]


@inline
def gap_along(pair: VolumePair, direction: Point) -> Lanes:
    """How far apart the boxes are along a direction, times its length and less the slack."""
    own = dot(absolute(direction), pair.eight.half)
    other = dot(absolute(apply(transposed(pair.forward), direction)), pair.one.half)
    between = dot(direction, subtract(pair.eight.center, pair.center))
    return abs(between) - own - (other + sum_norm(direction) * pair.slack)


@inline
def _apart(pair: VolumePair) -> tuple[Flags, Lanes]:
    """Which children surely miss the slot, and the squared distances between their centres."""
    eight, one, forward, backward, center, slack, backward_gain = pair
    gap, query_slack = subtract(eight.center, center), slack * backward_gain
    query_gap = apply(backward, gap)

    apart = beyond(gap, eight.half, apply(magnitudes(forward), one.half), slack)
    apart |= beyond(query_gap, apply(magnitudes(backward), eight.half), one.half, query_slack)

    target_normals = apply(transposed(forward), eight.normal)
    apart |= outside_slab(eight, -dot(eight.normal, gap), one, target_normals, slack)
    query_normal = apply(transposed(backward), one.normal)
    apart |= outside_slab(one, dot(one.normal, query_gap), eight, query_normal, query_slack)
    return apart, dot(gap, gap)


@helper
def _overlapping_oriented(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation
) -> Lanes:
    pair = oriented_pair(target, node, query, slot, relation)
    apart, distances = _apart(pair)
    near = ~(apart | (gap_along(pair, across_both(pair)) > 0.0)) & used_lanes(target, node)
    return where(near, minimum(to_float32(distances), FARTHEST_CHILD), np.inf)


@inline
def overlapping_within(tree: Bvh, node: int, slot: int) -> Lanes:
    """`overlapping_children` for a node and a slot of one BVH, in float64."""
    unturned, one = matrix_to_float32(UNTURNED), float32(1.0)
    error = float32(FLOAT64_ERROR * tree_extent(tree))
    itself = Relation(Pose(UNTURNED, ZERO), unturned, unturned, one, one, error, UNTURNED, 0.0)
    return _overlapping_oriented(tree, node, tree, slot, itself)


@inline
def overlapping_children(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation
) -> Lanes:
    """The squared distance from the centre of each child of the target's node to the slot's.

    It is inf where they cannot touch, and otherwise at most `FARTHEST_CHILD`. Flags would be packed
    and unpacked again wherever they outlive a branch.
    """
    if has_oriented_node(target, node, query, slot):
        return _overlapping_oriented(target, node, query, slot, relation)
    apart, distances = _apart(aligned_pair(target, node, query, slot, relation)[0])
    return where(~apart & used_lanes(target, node), minimum(distances, FARTHEST_CHILD), np.inf)
