"""A bounding ball round a whole BVH. Unlike a box, it does not grow as its body turns."""

import math

from carom.bvh.overlap import FLOAT32_ERROR, posing_error
from carom.bvh.volumes import Bvh, node_origin, node_radius, slot_volume
from carom.bvh.world import world_unit
from carom.geometry.transforms import Pose, apply, stretch_over_gain
from carom.geometry.vectors import Point, add, dot, lesser, norm, point_at, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float64, float_bits, from_bits


@inline
def _center(tree: Bvh) -> Point:
    return add(node_origin(tree, 0), slot_volume(tree, 0).center)


@kernel
def ball_radius(tree: Bvh, vertices: Float64Array) -> float:
    """The ball's radius in the BVH's units, about its box's centre. Padding covers underflow."""
    center, largest = _center(tree), 0
    for k in range(len(vertices)):
        offset = subtract(scaled(point_at(vertices, k), tree.scale), center)
        squared = float_bits(dot(offset, offset))  # a maximum of integers is vectorised
        largest = squared if squared > largest else largest
    x, y, z = slot_volume(tree, 0).half
    corner = norm((float64(x), float64(y), float64(z)))  # nearer than a vertex that no face uses
    return lesser(math.sqrt(from_bits(largest)), corner) + FLOAT32_ERROR * node_radius(tree, 0)


@inline
def world_ball(tree: Bvh, radius: float, pose: Pose) -> tuple[Point, float]:
    """The centre and radius of a ball that holds every posed face."""
    center = add(apply(pose.linear, scaled(_center(tree), 1.0 / tree.scale)), pose.shift)
    world_radius = stretch_over_gain(pose.linear) * radius * world_unit(tree, pose)
    return center, world_radius + 2.0 * posing_error(tree, pose)
