"""Boxes that move: each bound goes in a straight line from its start to its end value.

Such a box holds vertices that move in straight lines. Unlike a box round the whole sweep it stays
small when neighbours move together, and it can be tested up to any time without a new fit.

In a slender mesh the boxes of a node are along the axes that suit its slivers at the start.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.axes import Corners, corner_bounds, in_axes
from carom.bvh.build import EMPTY, Hierarchy, bottom_up
from carom.bvh.volumes import axes_at
from carom.geometry.transforms import Matrix, apply, magnitudes, product, transposed
from carom.geometry.vectors import Vector, add, scaled, subtract, sum_norm
from carom.runtime.arrays import Float64Array, Int32Array, aligned_empty
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import flattened, local_array, with_row_shape
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    gather,
    gather_points,
    lane,
    least_of_each,
    load,
    maximum,
    minimum,
    store,
    where,
)

_BOUNDS = 6  # lower x, y and z, then the upper ones negated, so that a union is a minimum
SWEPT_NUMBERS = 2 * _BOUNDS * WIDTH
# With u = 2^-53, axes are orthonormal to 16u, and a box passes through two sets of them. Padding
# it by 64u of its coordinates keeps errors from building up toward the root.
_PADDING = 2.0**-47
NO_RADII = np.empty(0)


class SweptTree(NamedTuple):
    children: Int32Array  # as in `Hierarchy`
    slots: Int32Array
    rows: Int32Array  # for a node above the bottom nodes, its row in `bounds`
    bounds: Float64Array  # (rows, 2, 6, 8): at the start and at the end
    axes: Float64Array  # as in `Bvh`


def fit_swept(
    hierarchy: Hierarchy,
    corners: Int32Array,
    start: Float64Array,
    end: Float64Array,
    radii: Float64Array,
    axes: Float64Array,
    workers: int | None,
) -> SweptTree:
    """Fit moving boxes to a hierarchy that is not empty. `corners` is from `list_corners`.

    `radii` has one per vertex, which all corners of a face share, or is `NO_RADII`.
    """
    rows = np.cumsum(hierarchy.children[:, 0] > EMPTY, dtype=np.int32) - np.int32(1)
    bounds = aligned_empty((int(rows[-1]) + 1, 2, _BOUNDS, WIDTH), np.float64)
    bounds.fill(np.inf)  # an empty lane meets nothing
    tree = SweptTree(hierarchy.children, hierarchy.slots, rows, bounds, axes)
    bottom_up(hierarchy, partial(_fit_nodes, tree, corners, start, end, radii), workers)
    return tree


@inline
def face_corners(vertices: Float64Array, listed: Int32Array) -> Corners:
    a, b = gather_points(vertices, 3, listed, 0), gather_points(vertices, 3, listed, WIDTH)
    return a, b, gather_points(vertices, 3, listed, 2 * WIDTH)


@inline
def face_boxes(faces: Corners, radii: Float64Array, listed: Int32Array) -> tuple[Vector, Vector]:
    """The lower and the negated upper corners of the boxes of a bottom node's faces."""
    lower, (x, y, z) = corner_bounds(faces)
    if not len(radii):
        return lower, (-x, -y, -z)
    r = gather(radii, load(listed, 0), 1, 0)
    return subtract(lower, (r, r, r)), (-x - r, -y - r, -z - r)


@inline
def _union(lower: Vector, negated_upper: Vector) -> Lanes:
    return least_of_each(lower + negated_upper)


@inline
def corners_at(bounds: Float64Array, moment: int) -> tuple[Vector, Vector]:
    """The lower and the negated upper corners of a node's boxes."""
    at = moment * _BOUNDS * WIDTH
    lower = load(bounds, at), load(bounds, at + WIDTH), load(bounds, at + 2 * WIDTH)
    at += 3 * WIDTH
    return lower, (load(bounds, at), load(bounds, at + WIDTH), load(bounds, at + 2 * WIDTH))


@helper
def _turn_boxes(bounds: Float64Array, turn: Matrix, turned: Float64Array) -> None:
    """Enclose a node's moving boxes in those of other axes. An empty lane stays empty."""
    for moment in range(2):
        lower, negated = corners_at(bounds, moment)
        center, half = scaled(subtract(lower, negated), 0.5), scaled(add(lower, negated), -0.5)
        padding, used = _PADDING * (sum_norm(center) + sum_norm(half)), lower[0] < np.inf
        center, half = apply(turn, center), apply(magnitudes(turn), half)
        for axis in range(3):
            at, reach = (moment * _BOUNDS + axis) * WIDTH, half[axis] + padding
            store(turned, at, where(used, center[axis] - reach, np.inf))
            store(turned, at + 3 * WIDTH, where(used, -center[axis] - reach, np.inf))


@inline
def _turn_between(tree: SweptTree, node: int, other: SweptTree, other_node: int) -> Matrix:
    """The matrix from the other node's axes to this one's."""
    return product(axes_at(tree.axes, node), transposed(axes_at(other.axes, other_node)))


@kernel
def _fit_nodes(
    tree: SweptTree,
    corners: Int32Array,
    start: Float64Array,
    end: Float64Array,
    radii: Float64Array,
    first: int,
    stop: int,
) -> None:
    bounds = with_row_shape(tree.bounds, (2, _BOUNDS, WIDTH))
    turned = local_array(SWEPT_NUMBERS, np.float64)
    for node in range(stop - 1, first - 1, -1):
        slot, is_bottom = tree.slots[node], tree.children[node, 0] < EMPTY
        own = flattened(bounds[tree.rows[node]])
        if len(tree.axes) and not is_bottom:
            _turn_boxes(own, _turn_between(tree, slot >> 3, tree, node), turned)
            own = turned
        for moment in range(2):
            if is_bottom:
                faces = face_corners(end if moment else start, corners[node])
                faces = in_axes(axes_at(tree.axes, slot >> 3), faces) if len(tree.axes) else faces
                lower, negated = face_boxes(faces, radii, corners[node])
            else:
                lower, negated = corners_at(own, moment)
            union = _union(lower, negated)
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
    and 2u of the time in a root. Axes add 64u. The margin must allow for that.
    """
    bounds = flattened(with_row_shape(tree.bounds, (2, _BOUNDS, WIDTH))[tree.rows[node]])
    others = flattened(with_row_shape(other.bounds, (2, _BOUNDS, WIDTH))[other.rows[slot >> 3]])
    if len(tree.axes) or len(other.axes):
        turn = _turn_between(tree, node, other, slot >> 3)
        return _met_in_both_axes(bounds, lanes, others, slot & 7, turn, margin, horizon)
    return boxes_met(bounds, lanes, others[slot & 7 :], margin, horizon)


@helper
def _met_in_both_axes(
    bounds: Float64Array,
    lanes: int,
    others: Float64Array,
    other_lane: int,
    turn: Matrix,
    margin: float,
    horizon: float,
) -> int:
    turned = local_array(SWEPT_NUMBERS, np.float64)
    _turn_boxes(others, turn, turned)
    lanes = boxes_met(bounds, lanes, turned[other_lane:], margin, horizon)
    if lanes:
        _turn_boxes(bounds, transposed(turn), turned)
        lanes = boxes_met(turned, lanes, others[other_lane:], margin, horizon)
    return lanes


@inline
def boxes_met(
    bounds: Float64Array, lanes: int, box: Float64Array, margin: float, horizon: float
) -> int:
    """`box` is the bounds of another node, from one lane on."""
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
    before = load(bounds, bound * WIDTH) + (box[facing * WIDTH] - margin)
    return before, load(bounds, (_BOUNDS + bound) * WIDTH) + (
        box[(_BOUNDS + facing) * WIDTH] - margin
    )
