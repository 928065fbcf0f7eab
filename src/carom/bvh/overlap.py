"""Test one volume of a posed BVH, the query, against the eight in a node of another, the target.

The separating axes are the three of each box and the normal of each slab. Nothing assumes that
a pose is rigid, so scale, mirror and shear take the same path.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.volumes import (
    Bvh,
    beyond,
    node_origin,
    node_radius,
    node_volumes,
    outside_slab,
    slot_volume,
    used_lanes,
)
from carom.geometry.transforms import (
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
from carom.geometry.vectors import ZERO, Point, Vector, add, dot, max_norm, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32
from carom.runtime.simd.lanes import Flags, Lanes

# If two volumes share a point, every term of a test is at most 8 times the target node's radius
# plus the query node's as the target sees it. The volumes' own 16u along a normal and three axes,
# the rounded matrices and some ten operations then stay under 200u of that sum, with u = 2^-24.
FLOAT32_ERROR = float32(2.0**-16)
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
    backward_gain = gain(backward)
    accurate = inversion_error(backward, forward) <= 2.0**-24 * backward_gain * gain(forward)
    if not (accurate and backward_gain < _LARGEST_TERM):
        backward, backward_gain = (ZERO, ZERO, ZERO), np.inf
    return Relation(
        Pose(forward, shift),
        matrix_to_float32(forward),
        matrix_to_float32(backward),
        float32(gain(forward)),
        float32(backward_gain),
        float32(error),
    )


@inline
def slack_between(target: Bvh, node: int, query: Bvh, slot: int, relation: Relation) -> float:
    """The error bound of a test between a target's node and a query's slot, in target units."""
    size = node_radius(target, node) + relation.forward_gain * node_radius(query, slot >> 3)
    return FLOAT32_ERROR * size + relation.error


@inline
def query_center(target: Bvh, node: int, query: Bvh, slot: int, relation: Relation) -> Point:
    """The centre of the query's slot, relative to the origin of the target's node."""
    own = add(node_origin(query, slot >> 3), slot_volume(query, slot).center)
    return subtract(
        add(apply(relation.pose.linear, own), relation.pose.shift), node_origin(target, node)
    )


@inline
def overlapping_children(
    target: Bvh, node: int, query: Bvh, slot: int, relation: Relation
) -> tuple[Flags, Lanes]:
    """Which children of the target's node may touch the query's slot.

    The second result is the squared distance from each child's centre to the slot's.
    """
    eight, one = node_volumes(target, node), slot_volume(query, slot)
    forward, backward = relation.forward, relation.backward
    slack = slack_between(target, node, query, slot, relation)
    query_slack = slack * relation.backward_gain
    gap = subtract(
        eight.center, point_to_float32(query_center(target, node, query, slot, relation))
    )
    query_gap = apply(backward, gap)

    apart = beyond(gap, eight.half, apply(magnitudes(forward), one.half), slack)
    apart |= beyond(query_gap, apply(magnitudes(backward), eight.half), one.half, query_slack)

    target_normals = apply(transposed(forward), eight.normal)
    apart |= outside_slab(eight, -dot(eight.normal, gap), one, target_normals, slack)
    query_normal = apply(transposed(backward), one.normal)
    apart |= outside_slab(one, dot(one.normal, query_gap), eight, query_normal, query_slack)
    return ~apart & used_lanes(target, node), dot(gap, gap)
