"""Boxes that move: each bound goes in a straight line from its start to its end value.

Such a box holds vertices that move in straight lines. Unlike a box round the whole sweep it stays
small when neighbours move together, and it can be tested up to any time without a new fit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, Hierarchy, bottom_up
from carom.runtime.arrays import Float64Array, Int32Array, aligned_empty
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import with_row_shape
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
    where,
)

_BOUNDS = 6  # lower x, y and z, then the upper ones negated, so that a union is a minimum


class SweptTree(NamedTuple):
    children: Int32Array  # as in `Hierarchy`
    slots: Int32Array
    rows: Int32Array  # for a node above the bottom nodes, its row in `bounds`
    bounds: Float64Array  # (rows, 2, 6, 8): at the start and at the end


def fit_swept(
    hierarchy: Hierarchy,
    corners: Int32Array,
    start: Float64Array,
    end: Float64Array,
    workers: int | None,
) -> SweptTree:
    """Fit moving boxes to a hierarchy that is not empty. `corners` is from `list_corners`."""
    rows = np.cumsum(hierarchy.children[:, 0] > EMPTY, dtype=np.int32) - np.int32(1)
    bounds = aligned_empty((int(rows[-1]) + 1, 2, _BOUNDS, WIDTH), np.float64)
    bounds.fill(np.inf)  # an empty lane meets nothing
    tree = SweptTree(hierarchy.children, hierarchy.slots, rows, bounds)
    bottom_up(hierarchy, partial(_fit_nodes, tree, corners, start, end), workers)
    return tree


@inline
def _bound_faces(vertices: Float64Array, corners: Int32Array) -> Lanes:
    a, b = gather_points(vertices, 3, corners, 0), gather_points(vertices, 3, corners, WIDTH)
    c = gather_points(vertices, 3, corners, 2 * WIDTH)
    x, y, z = _ends(a[0], b[0], c[0]), _ends(a[1], b[1], c[1]), _ends(a[2], b[2], c[2])
    return least_of_each((x[0], y[0], z[0], x[1], y[1], z[1]))


@inline
def _ends(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(minimum(a, b), c), -maximum(maximum(a, b), c)


@inline
def _bound_children(bounds: Float64Array) -> Lanes:
    lower = load(bounds, 0), load(bounds, WIDTH), load(bounds, 2 * WIDTH)
    upper = load(bounds, 3 * WIDTH), load(bounds, 4 * WIDTH), load(bounds, 5 * WIDTH)
    return least_of_each(lower + upper)


@kernel
def _fit_nodes(
    tree: SweptTree,
    corners: Int32Array,
    start: Float64Array,
    end: Float64Array,
    first: int,
    stop: int,
) -> None:
    bounds = with_row_shape(tree.bounds, (2, _BOUNDS, WIDTH))
    for node in range(stop - 1, first - 1, -1):
        slot = tree.slots[node]
        for moment in range(2):
            if tree.children[node, 0] < EMPTY:
                union = _bound_faces(end if moment else start, corners[node])
            else:
                union = _bound_children(bounds[tree.rows[node], moment])
            for bound in range(_BOUNDS):
                bounds[tree.rows[slot >> 3], moment, bound, slot & 7] = lane(union, bound)


@inline
def children_met(
    tree: SweptTree,
    node: int,
    lanes: int,
    other: SweptTree,
    slot: int,
    margin: float,
    horizon: float,
) -> int:
    """Which of a node's children, given as bits, come within `margin` of a slot by `horizon`.

    With u = 2^-53, rounding is worth 16u of the largest coordinate or of the margin: 5u in a gap,
    and 2u of the time in a root. The margin must allow for that.
    """
    bounds = with_row_shape(tree.bounds, (2, _BOUNDS, WIDTH))[tree.rows[node]]
    box = with_row_shape(other.bounds, (2, _BOUNDS, WIDTH))[other.rows[slot >> 3], :, :, slot & 7]
    if horizon == 0.0:
        widest = _gaps(bounds, box, 0, margin)[0]
        for bound in range(1, _BOUNDS):
            widest = maximum(widest, _gaps(bounds, box, bound, margin)[0])
        return lanes & bits(widest <= 0.0)
    # Most children are settled by one side that is always clear, or by an overlap at the start.
    before, after = _gaps(bounds, box, 0, margin)
    widest, lasting = before, minimum(before, after)
    for bound in range(1, _BOUNDS):
        before, after = _gaps(bounds, box, bound, margin)
        widest, lasting = maximum(widest, before), maximum(lasting, minimum(before, after))
    lanes &= bits(lasting <= 0.0)
    at_once = lanes & bits(widest <= 0.0)
    if lanes == at_once:
        return at_once
    enter = minimum(abs(widest), 0.0)
    leave = enter + horizon
    for bound in range(_BOUNDS):
        before, after = _gaps(bounds, box, bound, margin)
        root = before / (before - after)
        enter = maximum(enter, where(before > 0.0, root, 0.0))
        leave = minimum(leave, where(after > 0.0, root, 1.0))
    return lanes & bits(enter <= leave)


@inline
def _gaps(
    bounds: Float64Array, box: Float64Array, bound: int, margin: float
) -> tuple[Lanes, Lanes]:
    """How far beyond the margin one side of each child is from the box, at the start and end."""
    facing = bound + 3 if bound < 3 else bound - 3
    before = load(bounds, bound * WIDTH) + (box[0, facing] - margin)
    return before, load(bounds, (_BOUNDS + bound) * WIDTH) + (box[1, facing] - margin)
