"""The bounding volume of a mesh's BVH, a box cut by a slab, and how a node stores eight of them.

The slab lies along the mean normal of the faces, so it separates close, parallel surfaces that
boxes alone cannot. A node keeps its volumes in float32 relative to its own float64 origin, so
their precision follows the node's size and not its distance from anywhere.

With u = 2^-24, every volume holds its faces once it is grown by 16u of its node's radius.

In a slender mesh a node may be oriented: its volumes are then given in axes of its own, the first
of which lies along the slivers. Node 0 never is.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.bvh.build import EMPTY
from carom.geometry.transforms import UNTURNED, Matrix, apply
from carom.geometry.vectors import Point, Vector, absolute, dot, put, scaled, subtract, triangle_of
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64, prefetch, with_row_shape
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    Lanes,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_float64,
)

# A node is twelve rows of eight float32, six cache lines. Row 0 holds the origin, the radius, and
# in a slender mesh whether the node is oriented.
NODE_ROWS = 12
_CENTER, _HALF, _NORMAL, _OFFSET, _THICKNESS = 1, 4, 7, 10, 11
_RADIUS_LANE, _ORIENTED_LANE = 6, 7
NODES_IN_CACHE = 1024  # a tree this small stays in a 512 KiB cache, and needs no prefetching

NO_AXES = np.empty((0, 3, 3))


class Bvh(NamedTuple):
    """A fitted BVH. Its coordinates are the mesh's times `scale`, which keeps them below 1."""

    children: Int32Array  # (nodes, 8), as in `Hierarchy`
    volumes: Float32Array  # (nodes, 12, 8)
    origins: Float64Array  # (nodes, 48): the same memory, of which the first three are the origin
    scale: float  # a power of two
    axes: Float64Array  # (nodes, 3, 3): each node's axes as rows; empty unless the mesh is slender


class Volume(NamedTuple):
    """The points `center + d` with `|d| <= half` and `|normal · d - offset| <= thickness`.

    Each field is numbers for one volume, or SIMD lanes for eight. The normal is at most 1 long.
    """

    center: Vector
    half: Vector
    normal: Vector
    offset: Any
    thickness: Any


@inline
def with_known_shapes(tree: Bvh) -> Bvh:
    """The same BVH with its row shapes stated, so that the compiler knows the strides."""
    return Bvh(
        with_row_shape(tree.children, (WIDTH,)),
        with_row_shape(tree.volumes, (NODE_ROWS, WIDTH)),
        with_row_shape(tree.origins, (NODE_ROWS * WIDTH // 2,)),
        tree.scale,
        with_row_shape(tree.axes, (3, 3)),
    )


@inline
def without_axes(tree: Bvh) -> Bvh:
    """A BVH that plainly has no oriented node, so that the compiler drops the code for those."""
    return Bvh(tree.children, tree.volumes, tree.origins, tree.scale, tree.axes[:0])


@inline
def span_along(volume: Volume, direction: Vector) -> tuple[Any, Any]:
    """The middle and half-width of a range that holds `direction · d` over the volume.

    The slab bounds the part of the direction along the normal, and the box bounds the rest.
    """
    along = dot(direction, volume.normal)
    across = subtract(direction, scaled(volume.normal, along))
    return along * volume.offset, abs(along) * volume.thickness + dot(absolute(across), volume.half)


@inline
def range_along(volume: Volume, direction: Vector) -> tuple[Lanes, Lanes]:
    """The tighter of two ranges that hold `direction · d`: that of `span_along`, and the box's."""
    (middle, half), by_box = span_along(volume, direction), dot(absolute(direction), volume.half)
    return maximum(middle - half, -by_box), minimum(middle + half, by_box)


@inline
def beyond(gap: Vector, first: Vector, second: Vector, slack: float) -> Flags:
    """Whether boxes of these half-widths, with their centres `gap` apart, are surely disjoint."""
    x, y, z = subtract(absolute(gap), first)
    return (x > second[0] + slack) | (y > second[1] + slack) | (z > second[2] + slack)


@inline
def slab_gap(slab: Volume, height: Any, other: Volume, direction: Vector) -> Any:
    """How far `other` is from the slab, up to rounding.

    `direction` is the slab's normal in the frame of `other`, and `height` is how far the centre of
    `other` lies along that normal from the centre of `slab`.
    """
    middle, half = span_along(other, direction)
    return abs(height + middle - slab.offset) - (slab.thickness + half)


@inline
def outside_slab(
    slab: Volume, height: Any, other: Volume, direction: Vector, slack: float
) -> Flags:
    """Whether `other` surely misses the slab."""
    return slab_gap(slab, height, other, direction) > slack + slack


@inline
def node_origin(tree: Bvh, node: int) -> Point:
    return tree.origins[node, 0], tree.origins[node, 1], tree.origins[node, 2]


@inline
def node_radius(tree: Bvh, node: int) -> float:
    """A bound on how far the node's boxes extend from its origin along any axis."""
    return tree.volumes[node, 0, _RADIUS_LANE]


@inline
def is_oriented(tree: Bvh, node: int) -> bool:
    return len(tree.axes) > 0 and tree.volumes[node, 0, _ORIENTED_LANE] != 0


@inline
def axes_at(axes: Float64Array, node: int) -> Matrix:
    """The matrix that brings a vector into a node's axes, given `Bvh.axes`."""
    return triangle_of(axes[node]) if len(axes) else UNTURNED


@inline
def node_axes(tree: Bvh, node: int) -> Matrix:
    return axes_at(tree.axes, node)


@inline
def in_node_axes(tree: Bvh, node: int, vector: Point) -> Point:
    return apply(node_axes(tree, node), vector) if is_oriented(tree, node) else vector


@inline
def set_node_axes(tree: Bvh, node: int, axes: Matrix, oriented: bool) -> None:
    tree.volumes[node, 0, _ORIENTED_LANE] = oriented
    for row in range(3):
        put(tree.axes[node, row], axes[row])


@inline
def set_node_origin(tree: Bvh, node: int, origin: Point) -> None:
    tree.origins[node, 0], tree.origins[node, 1], tree.origins[node, 2] = origin


@inline
def set_node_radius(tree: Bvh, node: int, radius: float) -> None:
    tree.volumes[node, 0, _RADIUS_LANE] = radius


@inline
def node_volumes(tree: Bvh, node: int) -> Volume:
    """The volumes of a node's eight children, in SIMD lanes."""
    rows = tree.volumes[node]
    return Volume(
        _load_vector(rows, _CENTER),
        _load_vector(rows, _HALF),
        _load_vector(rows, _NORMAL),
        load(rows, _OFFSET * WIDTH),
        load(rows, _THICKNESS * WIDTH),
    )


@inline
def set_node_volumes(tree: Bvh, node: int, volumes: Volume) -> None:
    rows = tree.volumes[node]
    for axis in range(3):
        store(rows, (_CENTER + axis) * WIDTH, volumes.center[axis])
        store(rows, (_HALF + axis) * WIDTH, volumes.half[axis])
        store(rows, (_NORMAL + axis) * WIDTH, volumes.normal[axis])
    store(rows, _OFFSET * WIDTH, volumes.offset)
    store(rows, _THICKNESS * WIDTH, volumes.thickness)


@inline
def set_lone_box(tree: Bvh, center: Point, half: Point, radius: float) -> None:
    """Make the volume of slot 0 a box with no slab, for a BVH that has no other slot."""
    set_node_origin(tree, 0, center)
    set_node_radius(tree, 0, radius)
    for row in range(_CENTER, NODE_ROWS):
        tree.volumes[0, row, 0] = half[row - _HALF] if _HALF <= row < _NORMAL else 0.0


@inline
def slot_volume(tree: Bvh, slot: int) -> Volume:
    """The volume of one child, as plain numbers."""
    column = tree.volumes[slot >> 3, :, slot & 7]
    return Volume(
        (column[_CENTER], column[_CENTER + 1], column[_CENTER + 2]),
        (column[_HALF], column[_HALF + 1], column[_HALF + 2]),
        (column[_NORMAL], column[_NORMAL + 1], column[_NORMAL + 2]),
        column[_OFFSET],
        column[_THICKNESS],
    )


@inline
def in_every_lane(volume: Volume) -> Volume:
    center, (x, y, z), (a, b, c), offset, thickness = volume
    half, normal = (splat(x), splat(y), splat(z)), (splat(a), splat(b), splat(c))
    return Volume(center, half, normal, offset, thickness)


@inline
def slot_size(tree: Bvh, slot: int) -> float:
    """What opening a slot can shrink. Slivers stay as long as they are."""
    x, y, z = slot_volume(tree, slot).half
    return y + z if is_oriented(tree, slot >> 3) else x + y + z


@inline
def widened(volumes: Volume) -> Volume:
    """Eight volumes in float64."""
    center, half, normal, offset, thickness = volumes
    return Volume(
        _widened(center),
        _widened(half),
        _widened(normal),
        to_float64(offset),
        to_float64(thickness),
    )


@inline
def _widened(vector: Vector) -> Vector:
    return to_float64(vector[0]), to_float64(vector[1]), to_float64(vector[2])


@inline
def point_to_float64(vector: Vector) -> Point:
    return float64(vector[0]), float64(vector[1]), float64(vector[2])


@inline
def wide_slot_volume(tree: Bvh, slot: int) -> Volume:
    """The volume of one child in float64."""
    center, half, normal, offset, thickness = slot_volume(tree, slot)
    vectors = point_to_float64(center), point_to_float64(half), point_to_float64(normal)
    return Volume(vectors[0], vectors[1], vectors[2], float64(offset), float64(thickness))


@inline
def used_lanes(tree: Bvh, node: int) -> Flags:
    return load(tree.children, node * WIDTH) != EMPTY


@inline
def slot_child(tree: Bvh, slot: int) -> int:
    return tree.children[slot >> 3, slot & 7]


@inline
def prefetch_node(tree: Bvh, node: int) -> None:
    prefetch(tree.children, node * WIDTH)
    for row in range(0, NODE_ROWS, 2):
        prefetch(tree.volumes, (node * NODE_ROWS + row) * WIDTH)


@inline
def _load_vector(rows: Float32Array, first: int) -> Vector:
    return (
        load(rows, first * WIDTH),
        load(rows, (first + 1) * WIDTH),
        load(rows, (first + 2) * WIDTH),
    )
