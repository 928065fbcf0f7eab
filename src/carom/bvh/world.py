"""The boxes of a posed BVH along the world's axes."""

from carom.bvh.overlap import FLOAT32_ERROR, matrix_to_float32, posing_error
from carom.bvh.volumes import (
    Bvh,
    is_oriented,
    node_axes,
    node_origin,
    node_radius,
    node_volumes,
    slot_child,
    used_lanes,
)
from carom.geometry.transforms import (
    Matrix,
    Pose,
    apply,
    magnitudes,
    product,
    safe_gain,
    scaled_matrix,
    transposed,
)
from carom.geometry.vectors import Point, Vector, add, scaled, subtract
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64
from carom.runtime.simd.lanes import Flags, lane, least_of_each


@inline
def world_unit(tree: Bvh, pose: Pose) -> float:
    """A world length in which the BVH's size is about 1. It never underflows to 0."""
    return max(safe_gain(pose.linear) / tree.scale, 2.0**-1000)


@inline
def _turn(tree: Bvh, pose: Pose, node: int) -> Matrix:
    """The float32 matrix from a node's axes to the world's, in units of `world_unit`."""
    turn = scaled_matrix(pose.linear, 1.0 / (tree.scale * world_unit(tree, pose)))
    if is_oriented(tree, node):
        turn = product(turn, transposed(node_axes(tree, node)))
    return matrix_to_float32(turn)


@inline
def _turned_boxes(tree: Bvh, pose: Pose, node: int) -> tuple[Point, Vector, Vector]:
    """The node's origin in the world, and its boxes' centres from there and half-widths.

    The last two are in units of `world_unit`. The boxes have yet to be grown by `posing_error`,
    which in these units may overflow float32.
    """
    turn, volumes = _turn(tree, pose, node), node_volumes(tree, node)
    slack = FLOAT32_ERROR * node_radius(tree, node)
    origin = add(apply(pose.linear, scaled(node_origin(tree, node), 1.0 / tree.scale)), pose.shift)
    half = add(apply(magnitudes(turn), volumes.half), (slack, slack, slack))
    return origin, apply(turn, volumes.center), half


@inline
def world_bounds(tree: Bvh, pose: Pose) -> tuple[Point, Point]:
    """A box that holds every posed face. The BVH must not be empty."""
    origin, center, half = _turned_boxes(tree, pose, slot_child(tree, 0))
    low, high, unit = subtract(center, half), add(center, half), world_unit(tree, pose)
    ends = least_of_each((low[0], low[1], low[2], -high[0], -high[1], -high[2]))
    below = float64(lane(ends, 0)), float64(lane(ends, 1)), float64(lane(ends, 2))
    above = float64(lane(ends, 3)), float64(lane(ends, 4)), float64(lane(ends, 5))
    error = posing_error(tree, pose)
    below = subtract(scaled(below, unit), (error, error, error))
    above = subtract(scaled(above, unit), (error, error, error))
    return add(origin, below), subtract(origin, above)


@inline
def children_in_box(tree: Bvh, pose: Pose, node: int, box: tuple[Point, Point]) -> Flags:
    """The children of a node that may meet a box along the world's axes."""
    origin, center, half = _turned_boxes(tree, pose, node)
    per_unit, error = 1.0 / world_unit(tree, pose), posing_error(tree, pose)
    lower = scaled(subtract(subtract(box[0], origin), (error, error, error)), per_unit)
    upper = scaled(add(subtract(box[1], origin), (error, error, error)), per_unit)
    below, above = add(center, half), subtract(center, half)
    missed = (below[0] < lower[0]) | (below[1] < lower[1]) | (below[2] < lower[2])
    missed |= (above[0] > upper[0]) | (above[1] > upper[1]) | (above[2] > upper[2])
    return ~missed & used_lanes(tree, node)
