"""Fit the volumes of a hierarchy to a mesh's faces, bottom up, eight children at a time."""

import math

import numpy as np

from carom.geometry.vectors import (
    Point,
    Vector,
    absolute,
    add,
    cross,
    dot,
    greater,
    point_at,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, aligned_empty
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import (
    WIDTH,
    Flags,
    Lanes,
    gather,
    greatest,
    lane,
    least,
    load,
    maximum,
    minimum,
    sqrt,
    to_float32,
    total,
    where,
)
from carom.runtime.primitives import float32
from carom.runtime.threads import parallel_map
from carom.trees.build import EMPTY, Hierarchy
from carom.trees.volumes import (
    NODE_ROWS,
    Tree,
    Volume,
    node_origin,
    node_volumes,
    set_node_frame,
    set_node_volumes,
    set_slot_volume,
    span_along,
)

# A summary inherits 16u of the radius from each child along its normal and three axes (under 64u),
# and its own sums add under 32u. Padding it by 128u keeps errors from building up toward the root.
_PADDING = float32(2.0**-17)
# No radius is smaller, so float32 underflow (2^-126 at worst) is below every relative error.
_LEAST_RADIUS = float32(2.0**-100)
_TINY = float32(2.0**-100)  # keeps a vanishing normal from being divided by zero
_HALF = float32(0.5)
_NODES_WORTH_THREADS = 10_000


def fit_tree(
    hierarchy: Hierarchy,
    vertices: Float64Array,
    faces: IndexArray,
    zoom: float,
    workers: int | None,
) -> Tree:
    """A new tree over these vertices."""
    count = len(hierarchy.children)
    volumes = aligned_empty((count, NODE_ROWS, WIDTH), np.float32)
    tree = Tree(hierarchy.children, volumes, volumes.reshape(count, -1).view(np.float64), zoom)
    volumes[0] = 0

    def fit(block: tuple[int, int]) -> None:
        _fit_nodes(tree, hierarchy.slots, vertices, faces, *block)

    if count > _NODES_WORTH_THREADS:
        parallel_map(fit, hierarchy.blocks[1:], workers)
        fit((0, hierarchy.blocks[0][1]))
    elif len(faces):
        fit((0, count))
    return tree


@kernel
def _fit_nodes(
    tree: Tree, slots: Int32Array, vertices: Float64Array, faces: IndexArray, start: int, stop: int
) -> None:
    for node in range(stop - 1, start - 1, -1):
        children = load(tree.children, node * WIDTH)
        used = children != EMPTY
        children = _padded(children, used)
        if lane(children, 0) < EMPTY:
            origin, volumes = _face_volumes(vertices, faces, ~children, tree.zoom)
        else:
            origin, volumes = _child_volumes(tree, node, children, used)
        radius = _radius(volumes)
        set_node_frame(tree, node, origin, radius)
        set_node_volumes(tree, node, volumes)
        if node:
            # Relative to this node's origin, until its parent has chosen its own.
            set_slot_volume(tree, slots[node], _summary(volumes, used, radius))


@inline
def _padded(lanes: Lanes, used: Flags) -> Lanes:
    """Empty lanes repeat the first, so that they change no minimum or maximum."""
    return where(used, lanes, lane(lanes, 0))


@inline
def _padded_vector(vector: Vector, used: Flags) -> Vector:
    return _padded(vector[0], used), _padded(vector[1], used), _padded(vector[2], used)


@inline
def _offsets(points: Float64Array, rows: Lanes, stride: int, origin: Point, zoom: float) -> Vector:
    return (
        to_float32((gather(points, rows, stride, 0) - origin[0]) * zoom),
        to_float32((gather(points, rows, stride, 1) - origin[1]) * zoom),
        to_float32((gather(points, rows, stride, 2) - origin[2]) * zoom),
    )


@inline
def _range(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The middle and half-width of three values."""
    low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
    return (low + high) * _HALF, (high - low) * _HALF


@inline
def _face_volumes(
    vertices: Float64Array, faces: IndexArray, numbers: Lanes, zoom: float
) -> tuple[Point, Volume]:
    first = point_at(vertices, faces[lane(numbers, 0), 0])
    a = _offsets(vertices, gather(faces, numbers, 3, 0), 3, first, zoom)
    b = _offsets(vertices, gather(faces, numbers, 3, 1), 3, first, zoom)
    c = _offsets(vertices, gather(faces, numbers, 3, 2), 3, first, zoom)
    x, half_x = _range(a[0], b[0], c[0])
    y, half_y = _range(a[1], b[1], c[1])
    z, half_z = _range(a[2], b[2], c[2])
    center = x, y, z
    # The slab is measured from the corners, so an inaccurate normal only makes it thicker.
    per_size = 1.0 / (half_x + half_y + half_z + _LEAST_RADIUS)
    normal = cross(scaled(subtract(b, a), per_size), scaled(subtract(c, a), per_size))
    normal = scaled(normal, 1.0 / sqrt(dot(normal, normal) + _TINY))
    height, thickness = _range(dot(normal, a), dot(normal, b), dot(normal, c))
    volumes = Volume(
        center, (half_x, half_y, half_z), normal, height - dot(normal, center), thickness
    )
    return scaled(first, zoom), volumes


@inline
def _child_volumes(tree: Tree, node: int, children: Lanes, used: Flags) -> tuple[Point, Volume]:
    origin, stored = node_origin(tree, lane(children, 0)), node_volumes(tree, node)
    shifts = _offsets(tree.origins, children, NODE_ROWS * WIDTH // 2, origin, 1.0)
    return origin, Volume(
        add(_padded_vector(stored.center, used), shifts),
        _padded_vector(stored.half, used),
        _padded_vector(stored.normal, used),
        _padded(stored.offset, used),
        _padded(stored.thickness, used),
    )


@inline
def _radius(volumes: Volume) -> float:
    x, y, z = add(absolute(volumes.center), volumes.half)
    return greater(greatest(maximum(maximum(x, y), z)), _LEAST_RADIUS)


@inline
def _union(middle: Lanes, half: Lanes, padding: float) -> tuple[float, float]:
    low, high = least(middle - half), greatest(middle + half)
    return (low + high) * _HALF, (high - low) * _HALF + padding


@inline
def _mean_normal(volumes: Volume, used: Flags, radius: float) -> Vector:
    """Weighted by size, and all turned the first one's way, since faces may wind either way."""
    x, y, z = volumes.normal
    size = scaled(volumes.half, float32(1.0) / radius)
    weight = where(used, dot(size, size), 0.0)
    weight = where(dot(volumes.normal, (lane(x, 0), lane(y, 0), lane(z, 0))) < 0.0, -weight, weight)
    mean = total(x * weight), total(y * weight), total(z * weight)
    return scaled(mean, float32(1.0) / math.sqrt(dot(mean, mean) + _TINY))


@inline
def _summary(volumes: Volume, used: Flags, radius: float) -> Volume:
    """One volume round eight."""
    padding = _PADDING * radius
    x, half_x = _union(volumes.center[0], volumes.half[0], padding)
    y, half_y = _union(volumes.center[1], volumes.half[1], padding)
    z, half_z = _union(volumes.center[2], volumes.half[2], padding)
    normal = _mean_normal(volumes, used, radius)
    middle, half = span_along(volumes, normal)
    middle += dot(normal, subtract(volumes.center, (x, y, z)))
    offset, thickness = _union(middle, half, padding)
    return Volume((x, y, z), (half_x, half_y, half_z), normal, offset, thickness)
