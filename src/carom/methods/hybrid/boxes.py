"""The boxes of one snapshot. A node holds those of its eight children, and fits them when asked.

Boxes are in the anchor's frame, and hold their faces in spite of rounding. A box comes out the same
whether it is made from its faces or from its children's boxes.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import LEAST_SLACK, Anchor
from carom.bvh.build import EMPTY
from carom.geometry.vectors import Vector, add, scaled, subtract
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import count_bits, float32, local_array, with_row_shape, with_rows
from carom.runtime.publishing import publish, published
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    gather_points,
    lane,
    least_of_each,
    load,
    maximum,
    minimum,
    store,
    to_float32,
)

BOUNDS = 6  # lower x, y and z, then the upper ones negated, so that a union is a minimum
_NODE_NUMBERS = BOUNDS * WIDTH
_PADDING = 2.0**-22  # relative to a bound: four times what rounding it to float32 can cost
_HALF = float32(0.5)

Bounds = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


class NodeBoxes(NamedTuple):
    children: Int32Array  # as in `Hierarchy`
    corners: Int32Array  # as `list_corners` gives them
    runs: Int64Array  # with `listed`, the vertices of each node, as in `OctantHierarchy`
    listed: Int32Array
    vertices: Float64Array
    anchor: Anchor
    bounds: Float32Array  # (nodes, 6, 8). Empty lanes repeat the first.
    fitted: Int32Array  # for each node, 1 once its bounds are published


class NodeBox(NamedTuple):
    """Two corners: numbers for one box, or SIMD lanes for eight."""

    lower: Vector
    upper: Vector


@inline
def with_known_boxes(boxes: NodeBoxes) -> NodeBoxes:
    """The same boxes with their row shapes stated, so that the compiler knows the strides."""
    children, corners, runs, listed, vertices, anchor, bounds, fitted = boxes
    children, corners = with_row_shape(children, (WIDTH,)), with_row_shape(corners, (3, WIDTH))
    bounds = with_row_shape(bounds, (BOUNDS, WIDTH))
    return NodeBoxes(children, corners, runs, listed, vertices, anchor, bounds, fitted)


@inline
def used_bits(boxes: NodeBoxes, node: int) -> int:
    return bits(load(boxes.children, node * WIDTH) != EMPTY)


@inline
def node_boxes(boxes: NodeBoxes, node: int) -> NodeBox:
    x, y, z, right, back, top = _node_bounds(boxes.bounds[node])
    return NodeBox((x, y, z), (-right, -back, -top))


@inline
def slot_box(boxes: NodeBoxes, slot: int) -> NodeBox:
    column = boxes.bounds[slot >> 3, :, slot & 7]
    return NodeBox((column[0], column[1], column[2]), (-column[3], -column[4], -column[5]))


@inline
def center_and_half(box: NodeBox) -> tuple[Vector, Vector]:
    return scaled(add(box.lower, box.upper), _HALF), scaled(subtract(box.upper, box.lower), _HALF)


@inline
def ensure_fitted(boxes: NodeBoxes, node: int) -> int:
    """Fit the node's boxes to their faces unless that is done. Returns how many were fitted."""
    return 0 if published(boxes.fitted, node) else _fit(boxes, node, False)


@kernel
def fit_upward(boxes: NodeBoxes, first: int, stop: int, merged: int) -> int:
    """Fit a range of nodes, last first, those before `merged` from their children's boxes."""
    boxes, count = with_known_boxes(boxes), 0
    for node in range(stop - 1, first - 1, -1):
        count += _fit(boxes, node, node < merged)
    return count


@helper
def _fit(boxes: NodeBoxes, node: int, merging: bool) -> int:
    boxes = with_known_boxes(boxes)
    count, out = count_bits(used_bits(boxes, node)), boxes.bounds[node]
    if boxes.children[node, 0] < EMPTY:
        of_faces = _bound_vertices(boxes.vertices, boxes.corners, 3 * node, 3)
        _store_as_float32(of_faces, boxes.anchor, out)
    elif merging:
        for k in range(WIDTH):
            child = boxes.children[node, k if k < count else 0]
            _put_lane(least_of_each(_node_bounds(boxes.bounds[child])), out, k)
    else:
        # Other threads may be reading the node, so it is given nothing but final values.
        exact = with_rows(local_array(_NODE_NUMBERS, np.float64), WIDTH)
        for k in range(count):
            child = boxes.children[node, k]
            first, runs = boxes.runs[child], boxes.runs[child + 1] - boxes.runs[child]
            of_runs = _bound_vertices(boxes.vertices, boxes.listed, first, runs)
            _put_lane(least_of_each(of_runs), exact, k)
        for k in range(count, WIDTH):
            for bound in range(BOUNDS):
                exact[bound, k] = exact[bound, 0]
        _store_as_float32(_node_bounds(exact), boxes.anchor, out)
    publish(boxes.fitted, node, 1)
    return count


@inline
def _node_bounds(rows: Float32Array) -> Bounds:
    lower = load(rows, 0), load(rows, WIDTH), load(rows, 2 * WIDTH)
    return lower + (load(rows, 3 * WIDTH), load(rows, 4 * WIDTH), load(rows, 5 * WIDTH))


@inline
def _put_lane(box: Lanes, rows: Float32Array, k: int) -> None:
    for bound in range(BOUNDS):
        rows[bound, k] = lane(box, bound)


@inline
def _bound_vertices(vertices: Float64Array, listed: Int32Array, first: int, runs: int) -> Bounds:
    """Bound some runs of eight listed vertices, lane by lane."""
    x, y, z = right, back, top = gather_points(vertices, 3, listed, first * WIDTH)
    for run in range(first + 1, first + runs):
        p, q, r = gather_points(vertices, 3, listed, run * WIDTH)
        x, y, z = minimum(x, p), minimum(y, q), minimum(z, r)
        right, back, top = maximum(right, p), maximum(back, q), maximum(top, r)
    return x, y, z, -right, -back, -top


@inline
def _store_as_float32(bounds: Bounds, anchor: Anchor, out: Float32Array) -> None:
    for bound in range(BOUNDS):
        origin = anchor.origin[bound] if bound < 3 else -anchor.origin[bound - 3]
        exact = bounds[bound] * anchor.scale - origin
        store(out, bound * WIDTH, to_float32(exact - (abs(exact) * _PADDING + LEAST_SLACK)))
