"""Fit the nodes of a slender mesh, each in axes of its own where those pay.

The work is in float64, and each bound is rounded outward to float32. So the error across a sliver
follows its width and not its length, and a volume holds its faces but for `ORIENTED_ERROR`.
"""

import numpy as np

from carom.bvh.axes import common_axes, corner_bounds, ends_of, face_axes, girth, in_axes
from carom.bvh.fitting import LEAST_RADIUS, normal_sum, padded
from carom.bvh.volumes import (
    Bvh,
    Volume,
    is_oriented,
    node_axes,
    node_origin,
    node_radius,
    node_volumes,
    range_along,
    set_node_axes,
    set_node_origin,
    set_node_radius,
    set_node_volumes,
    used_lanes,
    widened,
)
from carom.geometry.transforms import UNTURNED, Matrix, apply, transposed
from carom.geometry.vectors import (
    ZERO,
    Point,
    Vector,
    cross,
    dot,
    greater,
    point_at,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import count_bits, float64, local_array
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    Lanes,
    bits,
    gather_points,
    greatest,
    lane,
    least,
    load,
    maximum,
    sqrt,
    to_float32,
    to_float64,
    total,
    where,
)

# A node has axes of its own if its children's boxes are at most this wide in them, for their
# length. Its tests cost twice as much, and boxes along the mesh's axes could be of this girth or 2.
_MOST_GIRTH = 0.25
_OUTWARD = 1.0 + 2.0**-22  # covers a rounding to float32
_UNDERFLOW = 2.0**-126
# With u = 2^-53, axes are orthonormal to 16u, and a child's volumes pass through three sets of
# them. Padding by 256u of the lengths keeps errors from building up toward the root.
_PADDING = 2.0**-45
_VECTOR_NUMBERS, _RANGE_NUMBERS = 3 * WIDTH, 8 * WIDTH

Range = tuple[Lanes, Lanes]


@inline
def _rounded(lanes: Lanes) -> Lanes:
    return to_float64(to_float32(lanes))


@inline
def _slab_normal(vector: Vector) -> Vector:
    """The vector at unit length, or zero, as float32 will hold it."""
    x, y, z = scaled(vector, 1.0 / sqrt(dot(vector, vector) + 1e-300))
    return _rounded(x), _rounded(y), _rounded(z)


@inline
def _stored(low: Lanes, high: Lanes) -> Range:
    """The float32 middle and half-width of a range that holds this one."""
    middle = _rounded((low + high) * 0.5)
    half = maximum(high - middle, middle - low) * _OUTWARD + _UNDERFLOW
    return to_float32(middle), to_float32(half)


@helper
def _enclose(
    tree: Bvh, node: int, lower: Vector, upper: Vector, normal: Vector, heights: Range
) -> None:
    """Set a node's volumes and radius from bounds that are measured from its origin."""
    x, half_x = _stored(lower[0], upper[0])
    y, half_y = _stored(lower[1], upper[1])
    z, half_z = _stored(lower[2], upper[2])
    height = dot(normal, (to_float64(x), to_float64(y), to_float64(z)))
    offset, thickness = _stored(heights[0] - height, heights[1] - height)
    normal = to_float32(normal[0]), to_float32(normal[1]), to_float32(normal[2])
    volumes = Volume((x, y, z), (half_x, half_y, half_z), normal, offset, thickness)
    set_node_volumes(tree, node, volumes)
    radius = greatest(maximum(maximum(abs(x) + half_x, abs(y) + half_y), abs(z) + half_z))
    set_node_radius(tree, node, greater(radius * _OUTWARD, float64(LEAST_RADIUS)))


@inline
def fit_sliver_faces(tree: Bvh, node: int, vertices: Float64Array, listed: Int32Array) -> None:
    origin = scaled(point_at(vertices, listed[0, 0]), tree.scale)
    corners = (
        subtract(scaled(gather_points(vertices, 3, listed, 0), tree.scale), origin),
        subtract(scaled(gather_points(vertices, 3, listed, WIDTH), tree.scale), origin),
        subtract(scaled(gather_points(vertices, 3, listed, 2 * WIDTH), tree.scale), origin),
    )
    axes = face_axes(corners)
    turned = in_axes(axes, corners)
    lower, upper = corner_bounds(turned)
    oriented = girth(subtract(upper, lower)) < _MOST_GIRTH
    if not oriented:
        axes, turned, (lower, upper) = UNTURNED, corners, corner_bounds(corners)
    a, b, c = turned
    normal = _slab_normal(cross(subtract(b, a), subtract(c, a)))
    set_node_origin(tree, node, origin)
    set_node_axes(tree, node, axes, oriented)
    _enclose(
        tree, node, lower, upper, normal, ends_of(dot(normal, a), dot(normal, b), dot(normal, c))
    )


@inline
def _put_lane(table: Float64Array, k: int, vector: Point) -> None:
    table[k], table[WIDTH + k], table[2 * WIDTH + k] = vector


@inline
def _vectors_in(table: Float64Array, first: int, used: Flags) -> Vector:
    return (
        padded(load(table, first * WIDTH), used),
        padded(load(table, (first + 1) * WIDTH), used),
        padded(load(table, (first + 2) * WIDTH), used),
    )


@helper
def _node_range(tree: Bvh, node: int, origin: Point, direction: Point) -> tuple[float, float]:
    """The range of a node's volumes from an origin, along a direction in the BVH's axes."""
    volumes, own = widened(node_volumes(tree, node)), apply(node_axes(tree, node), direction)
    shift = subtract(node_origin(tree, node), origin)
    center, (low, high) = dot(own, volumes.center), range_along(volumes, own)
    height, padding = dot(direction, shift), _PADDING * (node_radius(tree, node) + sum_norm(shift))
    return height + least(center + low) - padding, height + greatest(center + high) + padding


@helper
def _enclose_children(tree: Bvh, node: int, axes: Matrix, normals: Vector) -> float:
    """Fit a node's volumes in the given axes, and return their girth."""
    used, origin = used_lanes(tree, node), node_origin(tree, node)
    ranges, normal = local_array(_RANGE_NUMBERS, np.float64), _slab_normal(apply(axes, normals))
    for k in range(count_bits(bits(used))):
        up = apply(transposed(axes), (lane(normal[0], k), lane(normal[1], k), lane(normal[2], k)))
        for row in range(4):
            ends = _node_range(tree, tree.children[node, k], origin, axes[row] if row < 3 else up)
            ranges[row * WIDTH + k], ranges[(4 + row) * WIDTH + k] = ends
    lower, upper = _vectors_in(ranges, 0, used), _vectors_in(ranges, 4, used)
    heights = padded(load(ranges, 3 * WIDTH), used), padded(load(ranges, 7 * WIDTH), used)
    _enclose(tree, node, lower, upper, normal, heights)
    return girth(subtract(upper, lower))


@inline
def _widths(tree: Bvh, node: int) -> Lanes:
    """The size of each child across the slivers, which is what a poor hierarchy lets grow."""
    x, y, z = node_volumes(tree, node).half
    return where(used_lanes(tree, node), y + z if is_oriented(tree, node) else x + y + z, 0.0)


@inline
def fit_sliver_children(tree: Bvh, node: int, crowding: Float32Array) -> None:
    directions = local_array(_VECTOR_NUMBERS, np.float64)
    sums, used = local_array(_VECTOR_NUMBERS, np.float64), used_lanes(tree, node)
    count, may_orient = count_bits(bits(used)), False
    for k in range(count):
        child = tree.children[node, k]
        own, summed = node_axes(tree, child), to_float64(normal_sum(tree, child))
        along = scaled(own[0], greatest(node_volumes(tree, child).half[0]))
        _put_lane(directions, k, along if is_oriented(tree, child) else ZERO)
        normal = lane(summed, 0), lane(summed, 1), lane(summed, 2)
        _put_lane(sums, k, apply(transposed(own), normal))
        may_orient |= is_oriented(tree, child)
    set_node_origin(tree, node, node_origin(tree, tree.children[node, 0]))
    normals = _vectors_in(sums, 0, used)
    axes = common_axes(_vectors_in(directions, 0, used), normals)
    # Slot 0 is the box of the whole mesh along its own axes.
    oriented = (
        may_orient and node > 0 and _enclose_children(tree, node, axes, normals) < _MOST_GIRTH
    )
    if not oriented:
        axes = UNTURNED
        _enclose_children(tree, node, axes, normals)
    set_node_axes(tree, node, axes, oriented)
    widths = _widths(tree, node)
    for k in range(count):
        child = tree.children[node, k]
        crowding[child] = total(_widths(tree, child)) / lane(widths, k)
