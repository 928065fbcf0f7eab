"""Fit the volumes of a hierarchy to a mesh's faces, bottom up, eight children at a time."""

import math
from functools import partial

import numpy as np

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
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray, Int32Array, aligned_empty
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import (
    WIDTH,
    Flags,
    Lanes,
    gather,
    gather_points,
    lane,
    least,
    least_of_each,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    swap_halves,
    to_float32,
    total_of_each,
    where,
)
from carom.runtime.primitives import float32, local_array, prefetch, with_row_shape
from carom.trees.build import EMPTY, Hierarchy, bottom_up
from carom.trees.volumes import (
    NODE_ROWS,
    Tree,
    Volume,
    node_origin,
    node_volumes,
    prefetch_node,
    set_node_origin,
    set_node_radius,
    set_node_volumes,
    set_slot_volume,
    span_along,
    used_lanes,
    with_known_shapes,
)
from carom.trees.wear import blank_measures

# A summary inherits 16u of the radius from each child along its normal and three axes (under 64u),
# and its own sums add under 32u. Padding it by 128u keeps errors from building up toward the root.
_PADDING = float32(2.0**-17)
# No radius is smaller, so float32 underflow (2^-126 at worst) is below every relative error.
_LEAST_RADIUS = float32(2.0**-100)
_TINY = float32(2.0**-120)  # keeps a vanishing normal from being divided by zero
# With sides from 2^-59 to 2, the square of a normal times this is within the range of float32.
_NORMAL_SCALE = float32(2.0**60)
_HALF = float32(0.5)
_RUN = 16  # nodes that go through each step together; their long chains of latency then overlap
_RUN_NUMBERS = _RUN * WIDTH
_IS_SIZE = np.array([0, 0, 0, 1] * 2, np.int32)


def list_corners(hierarchy: Hierarchy, faces: IndexArray, joined: IndexArray) -> Int32Array:
    """(nodes, 3, 8): for a node of faces, the joined vertex at each corner of each.

    For a node of nodes, row 0 is the children. Either way, empty lanes repeat the first.
    """
    corners = aligned_empty((len(hierarchy.children), 3, WIDTH), np.int32)
    _list_corners(hierarchy.children, faces.view(np.int32), joined.view(np.int32), corners)
    return corners


def fit_tree(
    hierarchy: Hierarchy,
    corners: Int32Array,
    vertices: Float64Array,
    zoom: float,
    workers: int | None,
) -> tuple[Tree, Float32Array]:
    """A new tree over these vertices, and for each node how large its children are beside it."""
    count, crowding = len(hierarchy.children), blank_measures(hierarchy)
    volumes = aligned_empty((count, NODE_ROWS, WIDTH), np.float32)
    tree = Tree(hierarchy.children, volumes, volumes.reshape(count, -1).view(np.float64), zoom)
    volumes[0] = 0
    fit = partial(_fit_nodes, tree, hierarchy.slots, corners, vertices, crowding)
    if count > 1:
        bottom_up(hierarchy, fit, workers)
        fit(0, 1)
    return tree, crowding


@kernel
def _list_corners(
    children: Int32Array, faces: Int32Array, joined: Int32Array, corners: Int32Array
) -> None:
    for node in range(len(children)):
        own = load(children, node * WIDTH)
        own = _padded(own, own != EMPTY)
        for k in range(3):
            listed = (
                gather(joined, gather(faces, ~own, 3, k), 1, 0) if lane(own, 0) < EMPTY else own
            )
            store(corners[node, k], 0, listed)


@kernel
def _fit_nodes(
    tree: Tree,
    slots: Int32Array,
    corners: Int32Array,
    vertices: Float64Array,
    crowding: Float32Array,
    start: int,
    stop: int,
) -> None:
    tree, corners = with_known_shapes(tree), with_row_shape(corners, (3, WIDTH))
    sums = local_array(_RUN_NUMBERS, np.float32)
    for last in range(stop - 1, start - 1, -_RUN):
        run = range(last, greater(last - _RUN, start - 1), -1)
        for node in run:
            if tree.children[node, 0] < EMPTY:
                _fit_faces(tree, node, vertices, corners[node])
        for node in run:
            if tree.children[node, 0] < EMPTY:
                store(sums, (last - node) * WIDTH, _mean_normal(tree, node))
        for node in run:
            prefetch_node(tree, node - _RUN)
            prefetch(corners, (node - _RUN) * 3 * WIDTH)
            prefetch(corners, (node - _RUN) * 3 * WIDTH + 2 * WIDTH)
            if tree.children[node, 0] > EMPTY:
                _gather_children(tree, node, corners[node])
                store(sums, (last - node) * WIDTH, _mean_normal(tree, node))
            mean = sums[(last - node) * WIDTH :]
            summary, radius = _summary(node_volumes(tree, node), (mean[0], mean[1], mean[2]))
            set_node_radius(tree, node, radius)
            crowding[node] = mean[3] / (summary.half[0] + summary.half[1] + summary.half[2])
            if node:
                # Relative to this node's origin, until its parent has chosen its own.
                set_slot_volume(tree, slots[node], summary)


@inline
def _padded(lanes: Lanes, used: Flags) -> Lanes:
    """Empty lanes repeat the first, so that they change no minimum or maximum."""
    return where(used, lanes, lane(lanes, 0))


@inline
def _padded_vector(vector: Vector, used: Flags) -> Vector:
    return _padded(vector[0], used), _padded(vector[1], used), _padded(vector[2], used)


@inline
def _offsets(points: Vector, zoom: float, origin: Point) -> Vector:
    x, y, z = subtract(scaled(points, zoom), origin)
    return to_float32(x), to_float32(y), to_float32(z)


@inline
def _range(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The middle and half-width of three values."""
    low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
    return (low + high) * _HALF, (high - low) * _HALF


@inline
def _fit_faces(tree: Tree, node: int, vertices: Float64Array, corners: Int32Array) -> None:
    origin = scaled(point_at(vertices, corners[0, 0]), tree.zoom)
    a = _offsets(gather_points(vertices, 3, corners, 0), tree.zoom, origin)
    b = _offsets(gather_points(vertices, 3, corners, WIDTH), tree.zoom, origin)
    c = _offsets(gather_points(vertices, 3, corners, 2 * WIDTH), tree.zoom, origin)
    x, half_x = _range(a[0], b[0], c[0])
    y, half_y = _range(a[1], b[1], c[1])
    z, half_z = _range(a[2], b[2], c[2])
    center = x, y, z
    # The slab is measured from the corners, so an inaccurate normal only makes it thicker.
    normal = cross(scaled(subtract(b, a), _NORMAL_SCALE), subtract(c, a))
    normal = scaled(normal, 1.0 / sqrt(dot(normal, normal) + _TINY))
    height, thickness = _range(dot(normal, a), dot(normal, b), dot(normal, c))
    offset = height - dot(normal, center)
    set_node_origin(tree, node, origin)
    set_node_volumes(
        tree, node, Volume(center, (half_x, half_y, half_z), normal, offset, thickness)
    )


@inline
def _gather_children(tree: Tree, node: int, children: Int32Array) -> None:
    """Bring the summaries that the children have left to one origin, that of the first."""
    origin, stored = node_origin(tree, children[0, 0]), node_volumes(tree, node)
    used = used_lanes(tree, node)
    shifts = _offsets(gather_points(tree.origins, NODE_ROWS * WIDTH // 2, children, 0), 1.0, origin)
    volumes = Volume(
        add(_padded_vector(stored.center, used), shifts),
        _padded_vector(stored.half, used),
        _padded_vector(stored.normal, used),
        _padded(stored.offset, used),
        _padded(stored.thickness, used),
    )
    set_node_origin(tree, node, origin)
    set_node_volumes(tree, node, volumes)


@inline
def _mean_normal(tree: Tree, node: int) -> Lanes:
    """In lanes 0 to 2, weighted by the children's sizes. Lane 3 is the sum of those.

    All are turned the first one's way, since faces may wind either way.
    """
    volumes = node_volumes(tree, node)
    x, y, z = volumes.normal
    sizes = where(used_lanes(tree, node), volumes.half[0] + volumes.half[1] + volumes.half[2], 0.0)
    weights = where(dot(volumes.normal, (lane(x, 0), lane(y, 0), lane(z, 0))) < 0.0, -sizes, sizes)
    sums = total_of_each((x * weights, y * weights, z * weights, sizes))
    mean = lane(sums, 0), lane(sums, 1), lane(sums, 2)
    return where(load(_IS_SIZE, 0) != 0, sums, sums / math.sqrt(dot(mean, mean) + _TINY))


@inline
def _summary(volumes: Volume, normal: Vector) -> tuple[Volume, float]:
    """One volume round eight, and how far they reach from the origin."""
    middle, half = span_along(volumes, normal)
    middle += dot(normal, volumes.center)
    lower, upper = subtract(volumes.center, volumes.half), add(volumes.center, volumes.half)
    # The lower bounds along x, y, z and the normal, then the negated upper bounds.
    ends = least_of_each(lower + (middle - half, -upper[0], -upper[1], -upper[2], -middle - half))
    radius = greater(-least(ends), _LEAST_RADIUS)
    middles = (ends - swap_halves(ends)) * _HALF
    halves = _PADDING * radius - (ends + swap_halves(ends)) * _HALF
    center = lane(middles, 0), lane(middles, 1), lane(middles, 2)
    x, y, z = lane(halves, 0), lane(halves, 1), lane(halves, 2)
    summary = Volume(
        center, (x, y, z), normal, lane(middles, 3) - dot(normal, center), lane(halves, 3)
    )
    return summary, radius
