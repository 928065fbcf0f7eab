"""Bring points and directions of the world into the coordinates of a posed BVH."""

from typing import NamedTuple

from carom.bvh.overlap import FLOAT32_ERROR, point_to_float32, posing_error, tree_extent
from carom.bvh.volumes import Bvh, in_node_axes, is_oriented, node_origin, node_radius, node_volumes
from carom.geometry.transforms import (
    FLOAT64_ERROR,
    Matrix,
    Pose,
    apply,
    gain,
    inverse,
    inversion_error,
    scaled_matrix,
)
from carom.geometry.vectors import Point, Vector, max_norm, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32

# Beyond this a probe's float32 terms might overflow, so it is made to separate nothing.
FARTHEST_PROBE = 2.0**40
# With u = 2^-24, the gap from a probe to a child's centre is off by 2u of its offset from the node,
# its height over a slab by 9u, and its place beside the slab by 15u. The terms in the node's
# radius are within `FLOAT32_ERROR`.
_OFFSET_ERROR = float32(2.0**-20)
_ORIENTED_RADIUS_ERROR = float32(6.0) * _OFFSET_ERROR  # a centre's offset is at most three radii


class Frame(NamedTuple):
    undo: Matrix  # from the world to the BVH, scale included
    shift: Point
    error: float  # how far a point of a posed face may land from its place in the BVH
    error_rate: float  # the rounding of `undo`, per unit of the vector that it is applied to


@helper
def frame_of(tree: Bvh, pose: Pose) -> Frame:
    undo = inverse(pose.linear)
    stretch = gain(undo) * tree.scale
    error = stretch * posing_error(tree, pose)
    error += inversion_error(undo, pose.linear) * tree_extent(tree)
    return Frame(scaled_matrix(undo, tree.scale), pose.shift, error, FLOAT64_ERROR * stretch)


@inline
def into_tree(frame: Frame, point: Point) -> tuple[Point, float]:
    """The point in the BVH's coordinates, and an error bound on its place relative to any face."""
    offset = subtract(point, frame.shift)
    return apply(frame.undo, offset), frame.error + frame.error_rate * max_norm(offset)


@inline
def gaps_to_children(tree: Bvh, node: int, point: Point, error: float) -> tuple[Vector, float]:
    """The vectors from a point to the centres of a node's children, and their volumes' slack.

    The vectors are in the node's axes.
    """
    x, y, z = point_to_float32(in_node_axes(tree, node, subtract(node_origin(tree, node), point)))
    radius, slack = node_radius(tree, node), _OFFSET_ERROR * (abs(x) + abs(y) + abs(z)) + error
    if is_oriented(tree, node):
        # Its volumes have no error of their own, and its axes multiply the others by at most √3.
        slack += slack + _ORIENTED_RADIUS_ERROR * radius
    else:
        slack += FLOAT32_ERROR * radius
    center = node_volumes(tree, node).center
    return (center[0] + x, center[1] + y, center[2] + z), slack
