"""Test one volume of a posed tree against the eight in a node of another.

The separating axes are the three of each box and the normal of each slab. Nothing assumes that
a pose is rigid, so scale, mirror and shear take the same path.
"""

from typing import NamedTuple

import numpy as np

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
from carom.runtime.jit import helper, inline
from carom.runtime.lanes import Flags, Lanes
from carom.runtime.primitives import float32
from carom.trees.volumes import (
    Tree,
    beyond,
    node_origin,
    node_radius,
    node_volumes,
    outside_slab,
    slot_volume,
    used_lanes,
)

# If two volumes share a point, every term of a test is at most 8 times the host node's radius plus
# the guest node's as the host sees it. The volumes' own 16u along a normal and three axes, the
# rounded matrices and some ten operations then stay under 200u of that sum, with u = 2^-24.
FLOAT32_ERROR = float32(2.0**-16)
# Below this no float32 product overflows unless the volumes are apart.
_LARGEST_TERM = 2.0**40


class Relation(NamedTuple):
    """How the coordinates of a guest tree map to those of a host tree."""

    pose: Pose  # guest to host, in float64
    forward: Matrix  # its linear part, in float32
    backward: Matrix  # host to guest, in float32
    forward_gain: float
    backward_gain: float
    error: float  # of `pose` and of the posed vertices, in the host's units


@inline
def narrowed(vector: Point) -> Vector:
    return float32(vector[0]), float32(vector[1]), float32(vector[2])


@inline
def narrowed_matrix(matrix: Matrix) -> Matrix:
    return narrowed(matrix[0]), narrowed(matrix[1]), narrowed(matrix[2])


@inline
def tree_reach(tree: Tree) -> float:
    """A bound on the magnitude of the tree's coordinates."""
    return max_norm(node_origin(tree, 0)) + 2.0 * node_radius(tree, 0)


@inline
def posing_error(tree: Tree, pose: Pose) -> float:
    """A bound on the rounding of the tree's world coordinates, and of sums of their size."""
    # A point of the tree that is subnormal without its zoom rounds as the least normal float does.
    return rounding_of(pose, tree_reach(tree) / tree.zoom + 2.0**-1022)


@helper
def relate(a: Tree, pose_a: Pose, b: Tree, pose_b: Pose) -> tuple[Relation, Relation]:
    """With `a` as the host, and with `b`. Made together, they share most of their terms."""
    return _relation(a, pose_a, b, pose_b), _relation(b, pose_b, a, pose_a)


@inline
def _linear_map(host: Tree, host_pose: Pose, guest: Tree, guest_pose: Pose) -> Matrix:
    """The zooms go in first, as everywhere here, so that no product underflows before they do."""
    into_host = scaled_matrix(inverse(host_pose.linear), host.zoom)
    return product(into_host, scaled_matrix(guest_pose.linear, 1.0 / guest.zoom))


@inline
def _relation(host: Tree, host_pose: Pose, guest: Tree, guest_pose: Pose) -> Relation:
    """Where a bound cannot be trusted it is made infinite, and its tests separate nothing."""
    undo = inverse(host_pose.linear)
    into_host = scaled_matrix(undo, host.zoom)
    forward = _linear_map(host, host_pose, guest, guest_pose)
    shift = apply(into_host, subtract(guest_pose.shift, host_pose.shift))
    error = gain(into_host) * (posing_error(host, host_pose) + posing_error(guest, guest_pose))
    error += inversion_error(undo, host_pose.linear) * tree_reach(host)
    if not error + gain(forward) + gain(transposed(forward)) < _LARGEST_TERM:
        forward, shift, error = (ZERO, ZERO, ZERO), ZERO, np.inf
    backward = _linear_map(guest, guest_pose, host, host_pose)
    backward_gain = gain(backward)
    accurate = inversion_error(backward, forward) <= 2.0**-24 * backward_gain * gain(forward)
    if not (accurate and backward_gain < _LARGEST_TERM):
        backward, backward_gain = (ZERO, ZERO, ZERO), np.inf
    return Relation(
        Pose(forward, shift),
        narrowed_matrix(forward),
        narrowed_matrix(backward),
        float32(gain(forward)),
        float32(backward_gain),
        float32(error),
    )


@inline
def slack_between(host: Tree, node: int, guest: Tree, slot: int, relation: Relation) -> float:
    """In the host's units."""
    size = node_radius(host, node) + relation.forward_gain * node_radius(guest, slot >> 3)
    return FLOAT32_ERROR * size + relation.error


@inline
def guest_center(host: Tree, node: int, guest: Tree, slot: int, relation: Relation) -> Point:
    """That of the guest's slot, from the origin of the host's node."""
    own = add(node_origin(guest, slot >> 3), slot_volume(guest, slot).center)
    return subtract(
        add(apply(relation.pose.linear, own), relation.pose.shift), node_origin(host, node)
    )


@inline
def overlapping(
    host: Tree, node: int, guest: Tree, slot: int, relation: Relation
) -> tuple[Flags, Lanes]:
    """The children of the host's node that the guest's slot may touch.

    With them come the squared distances between the centres.
    """
    eight, one = node_volumes(host, node), slot_volume(guest, slot)
    forward, backward = relation.forward, relation.backward
    slack = slack_between(host, node, guest, slot, relation)
    guest_slack = slack * relation.backward_gain
    gap = subtract(eight.center, narrowed(guest_center(host, node, guest, slot, relation)))
    guest_gap = apply(backward, gap)

    apart = beyond(gap, eight.half, apply(magnitudes(forward), one.half), slack)
    apart |= beyond(guest_gap, apply(magnitudes(backward), eight.half), one.half, guest_slack)

    host_normals = apply(transposed(forward), eight.normal)
    apart |= outside_slab(eight, -dot(eight.normal, gap), one, host_normals, slack)
    guest_normal = apply(transposed(backward), one.normal)
    apart |= outside_slab(one, dot(one.normal, guest_gap), eight, guest_normal, guest_slack)
    return ~apart & used_lanes(host, node), dot(gap, gap)
