"""Fit the eight volumes of one node to its faces, or to the volumes of its children."""

import numpy as np

from carom.bvh.axes import ends_of
from carom.bvh.build import EMPTY
from carom.bvh.volumes import (
    NODE_ROWS,
    Bvh,
    Volume,
    node_origin,
    node_volumes,
    set_node_origin,
    set_node_radius,
    set_node_volumes,
    slot_volume,
    span_along,
    used_lanes,
)
from carom.geometry.vectors import (
    Point,
    Vector,
    add,
    cross,
    dot,
    greater,
    point_at,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float32, leading_zeros, local_array
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    Lanes,
    bits,
    columns,
    gather_points,
    lane,
    least,
    least_of_each,
    maximum,
    minimum,
    sqrt,
    store,
    to_float32,
    total_of_each,
    where,
)

# A volume inherits 16u of the radius from those in it, along its normal and three axes (under 64u),
# and its own sums add under 32u. Padding it by 128u keeps errors from building up toward the root.
_PADDING = float32(2.0**-17)
# No radius is smaller, so float32 underflow (2^-126 at worst) is below every relative error.
LEAST_RADIUS = float32(2.0**-100)
_TINY = float32(2.0**-120)  # keeps a vanishing normal from being divided by zero
# With sides from 2^-59 to 2, the square of a normal times this is within the range of float32.
_NORMAL_SCALE = float32(2.0**60)
_HALF = float32(0.5)
_TABLE = WIDTH * WIDTH


@inline
def padded(lanes: Lanes, used: Flags) -> Lanes:
    """Copy the first lane into the empty ones, so that they change no minimum or maximum."""
    return where(used, lanes, lane(lanes, 0))


@inline
def _padded_vector(vector: Vector, used: Flags) -> Vector:
    return padded(vector[0], used), padded(vector[1], used), padded(vector[2], used)


@inline
def _offsets(points: Vector, scale: float, origin: Point) -> Vector:
    x, y, z = subtract(scaled(points, scale), origin)
    return to_float32(x), to_float32(y), to_float32(z)


@inline
def _range(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The middle and half-width of three values."""
    low, high = ends_of(a, b, c)
    return (low + high) * _HALF, (high - low) * _HALF


@inline
def fit_faces(tree: Bvh, node: int, vertices: Float64Array, corners: Int32Array) -> None:
    origin = scaled(point_at(vertices, corners[0, 0]), tree.scale)
    a = _offsets(gather_points(vertices, 3, corners, 0), tree.scale, origin)
    b = _offsets(gather_points(vertices, 3, corners, WIDTH), tree.scale, origin)
    c = _offsets(gather_points(vertices, 3, corners, 2 * WIDTH), tree.scale, origin)
    x, half_x = _range(a[0], b[0], c[0])
    y, half_y = _range(a[1], b[1], c[1])
    z, half_z = _range(a[2], b[2], c[2])
    center = x, y, z
    # The slab is measured from the corners, so an inaccurate normal only makes it thicker.
    normal = _unit(cross(scaled(subtract(b, a), _NORMAL_SCALE), subtract(c, a)))
    height, thickness = _range(dot(normal, a), dot(normal, b), dot(normal, c))
    offset = height - dot(normal, center)
    set_node_origin(tree, node, origin)
    set_node_volumes(
        tree, node, Volume(center, (half_x, half_y, half_z), normal, offset, thickness)
    )


@inline
def fit_children(tree: Bvh, node: int, children: Int32Array, crowding: Float32Array) -> None:
    """Fit each of a node's volumes round the eight volumes of that child.

    Each child's lanes are reduced to a row of a table, whose columns are then lanes of children.
    """
    table, normals = local_array(_TABLE, np.float32), local_array(_TABLE, np.float32)
    used = used_lanes(tree, node)
    count = 64 - leading_zeros(bits(used))
    for k in range(count):
        store(table, k * WIDTH, normal_sum(tree, children[0, k]))
    sums = columns(table)
    normal = _unit(_padded_vector((sums[0], sums[1], sums[2]), used))
    for axis in range(3):
        store(normals, axis * WIDTH, normal[axis])
    for k in range(count):
        own = normals[k], normals[WIDTH + k], normals[2 * WIDTH + k]
        store(table, k * WIDTH, _ends(node_volumes(tree, children[0, k]), own))
    ends = columns(table)
    radius = maximum(-_least_of_eight(ends), LEAST_RADIUS)
    x, half_x = _span(ends[0], ends[4], radius, used)
    y, half_y = _span(ends[1], ends[5], radius, used)
    z, half_z = _span(ends[2], ends[6], radius, used)
    height, thickness = _span(ends[3], ends[7], radius, used)
    origin = node_origin(tree, children[0, 0])
    shifts = _offsets(gather_points(tree.origins, NODE_ROWS * WIDTH // 2, children, 0), 1.0, origin)
    center, offset = add((x, y, z), shifts), height - dot(normal, (x, y, z))
    set_node_origin(tree, node, origin)
    set_node_volumes(
        tree, node, Volume(center, (half_x, half_y, half_z), normal, offset, thickness)
    )
    store(table, 0, radius)
    store(table, WIDTH, sums[3] / (half_x + half_y + half_z))
    for k in range(count):
        set_node_radius(tree, children[0, k], table[k])
        crowding[children[0, k]] = table[WIDTH + k]


@inline
def fit_node(
    tree: Bvh, node: int, vertices: Float64Array, corners: Int32Array, crowding: Float32Array
) -> None:
    """Fit a node whose children are fitted. `corners` is as `list_corners` lists them."""
    if tree.children[node, 0] < EMPTY:
        fit_faces(tree, node, vertices, corners[node])
    else:
        fit_children(tree, node, corners[node], crowding)


@inline
def fit_outermost(tree: Bvh) -> None:
    """Set the radius of node 0. Every other node gets its radius when its parent is fitted."""
    ends = _ends(node_volumes(tree, 0), slot_volume(tree, 0).normal)
    set_node_radius(tree, 0, greater(-least(ends), LEAST_RADIUS))


@inline
def _unit(vector: Vector) -> Vector:
    return scaled(vector, 1.0 / sqrt(dot(vector, vector) + _TINY))


@inline
def normal_sum(tree: Bvh, node: int) -> Lanes:
    """The sum of a node's normals, weighted by size, in lanes 0 to 2, and of the sizes in lane 3.

    The normals are first turned to the side of the first one, since faces may wind either way.
    """
    volumes = node_volumes(tree, node)
    x, y, z = volumes.normal
    sizes = where(used_lanes(tree, node), volumes.half[0] + volumes.half[1] + volumes.half[2], 0.0)
    weights = where(dot(volumes.normal, (lane(x, 0), lane(y, 0), lane(z, 0))) < 0.0, -sizes, sizes)
    return total_of_each((x * weights, y * weights, z * weights, sizes))


@inline
def _ends(volumes: Volume, normal: Vector) -> Lanes:
    """The lower bounds of eight volumes along x, y, z and a normal, then the negated upper ones."""
    middle, half = span_along(volumes, normal)
    middle += dot(normal, volumes.center)
    lower, upper = subtract(volumes.center, volumes.half), add(volumes.center, volumes.half)
    return least_of_each(lower + (middle - half, -upper[0], -upper[1], -upper[2], -middle - half))


@inline
def _least_of_eight(ends: tuple[Lanes, ...]) -> Lanes:
    first = minimum(minimum(ends[0], ends[1]), minimum(ends[2], ends[3]))
    return minimum(first, minimum(minimum(ends[4], ends[5]), minimum(ends[6], ends[7])))


@inline
def _span(lower: Lanes, negated_upper: Lanes, radius: Lanes, used: Flags) -> tuple[Lanes, Lanes]:
    """The middle and the padded half-width of the range between two bounds."""
    half = _PADDING * radius - (lower + negated_upper) * _HALF
    return padded((lower - negated_upper) * _HALF, used), padded(half, used)
