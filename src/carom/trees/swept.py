"""Boxes that move: each bound goes in a straight line from its start to its end value.

Such a box holds vertices that move in straight lines. Unlike a box round the whole sweep it stays
small when neighbours move together, and it can be tested up to any time without a new fit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Float64Array, Int32Array, aligned_empty
from carom.runtime.jit import inline, kernel
from carom.runtime.lanes import (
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
from carom.runtime.primitives import with_row_shape
from carom.trees.build import EMPTY, Hierarchy, bottom_up

_BOUNDS = 6  # lower x, y and z, then the upper ones negated, so that a union is a minimum


class SweptTree(NamedTuple):
    children: Int32Array  # as in `Hierarchy`
    slots: Int32Array
    rows: Int32Array  # for a node of nodes, its row in `bounds`
    bounds: Float64Array  # (rows, 2, 6, 8): at the start and at the end


def fit_swept(
    hierarchy: Hierarchy,
    corners: Int32Array,
    start: Float64Array,
    end: Float64Array,
    workers: int | None,
) -> SweptTree:
    """`corners` is as `list_corners` gives it. The hierarchy is not empty."""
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
    tree: SweptTree, node: int, other: SweptTree, slot: int, margin: float, horizon: float
) -> int:
    """A bit for each child that comes within `margin` of a slot of a tree by the time `horizon`.

    With u = 2^-53, rounding is worth 16u of the largest coordinate or of the margin: 5u in a gap,
    and 2u of the time in a root. The margin must allow for that.
    """
    bounds = with_row_shape(tree.bounds, (2, _BOUNDS, WIDTH))[tree.rows[node]]
    box = with_row_shape(other.bounds, (2, _BOUNDS, WIDTH))[other.rows[slot >> 3], :, :, slot & 7]
    used = load(tree.children, node * WIDTH) != EMPTY
    enter = minimum(abs(load(bounds, 0)), 0.0)
    leave = enter + horizon
    for bound in range(_BOUNDS):
        facing = (bound + 3) % _BOUNDS
        before = load(bounds, bound * WIDTH) + (box[0, facing] - margin)
        after = load(bounds, (_BOUNDS + bound) * WIDTH) + (box[1, facing] - margin)
        root = before / (before - after)
        enter = maximum(enter, where(before > 0.0, where(after > 0.0, np.inf, root), 0.0))
        leave = minimum(leave, where((after > 0.0) & (before <= 0.0), root, 1.0))
    return bits(used & (enter <= leave))
