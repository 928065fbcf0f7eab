"""The boxes of a posed tree along the world's axes."""

from carom.geometry.transforms import Pose, apply, magnitudes, safe_gain, scaled_matrix
from carom.geometry.vectors import Point, Vector, add, scaled, subtract
from carom.runtime.jit import inline
from carom.runtime.lanes import Flags, lane, least_of_each
from carom.runtime.primitives import float32, float64
from carom.trees.overlap import FLOAT32_ERROR, narrowed, narrowed_matrix, posing_error
from carom.trees.volumes import Tree, node_origin, node_radius, node_volumes, slot_child, used_lanes


@inline
def world_unit(tree: Tree, pose: Pose) -> float:
    """A world length in which the tree's size is about 1. It never underflows to 0."""
    return max(safe_gain(pose.linear) / tree.zoom, 2.0**-1000)


@inline
def _turned_boxes(tree: Tree, pose: Pose, node: int) -> tuple[Point, Vector, Vector]:
    """The node's origin in the world, and from there its boxes' centres and halves in units."""
    unit, volumes = world_unit(tree, pose), node_volumes(tree, node)
    turn = narrowed_matrix(scaled_matrix(pose.linear, 1.0 / (tree.zoom * unit)))
    slack = float32(FLOAT32_ERROR * node_radius(tree, node) + posing_error(tree, pose) / unit)
    origin = add(apply(pose.linear, scaled(node_origin(tree, node), 1.0 / tree.zoom)), pose.shift)
    half = add(apply(magnitudes(turn), volumes.half), (slack, slack, slack))
    return origin, apply(turn, volumes.center), half


@inline
def world_bounds(tree: Tree, pose: Pose) -> tuple[Point, Point]:
    """A box that holds every posed face of a tree that has some."""
    origin, center, half = _turned_boxes(tree, pose, slot_child(tree, 0))
    low, high, unit = subtract(center, half), add(center, half), world_unit(tree, pose)
    ends = least_of_each((low[0], low[1], low[2], -high[0], -high[1], -high[2]))
    below = float64(lane(ends, 0)), float64(lane(ends, 1)), float64(lane(ends, 2))
    above = float64(lane(ends, 3)), float64(lane(ends, 4)), float64(lane(ends, 5))
    return add(origin, scaled(below, unit)), subtract(origin, scaled(above, unit))


@inline
def in_line_of_ray(tree: Tree, pose: Pose, node: int, point: Point) -> Flags:
    """The children of a node that the ray from a point along the world's +x may meet."""
    origin, center, half = _turned_boxes(tree, pose, node)
    gap = add(center, narrowed(scaled(subtract(origin, point), 1.0 / world_unit(tree, pose))))
    missed = (-gap[0] > half[0]) | (abs(gap[1]) > half[1]) | (abs(gap[2]) > half[2])
    return ~missed & used_lanes(tree, node)
