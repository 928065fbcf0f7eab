"""Pair the faces of a deforming shape with the elements of bodies, by the moving boxes of both.

A body's boxes are made as its nodes are reached, so the cost follows what is near. They go in
straight lines between two poses. Points with an acceleration of at most A stray from those by at
most A h² / 8 in a time h, so a body that turns far is taken in several legs.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, MAX_DEPTH
from carom.bvh.overlap import posing_error, volume_error
from carom.bvh.swept import (
    SWEPT_NUMBERS,
    SweptTree,
    boxes_met,
    face_boxes,
    face_corners,
)
from carom.bvh.volumes import Bvh, node_axes, node_origin, node_volumes, used_lanes, widened
from carom.geometry.ccd.motion import is_spinning
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.transforms import (
    ALLOWANCE,
    Pose,
    apply,
    magnitudes,
    product,
    scaled_matrix,
    transposed,
)
from carom.geometry.vectors import Vector, add, lesser, scaled, subtract
from carom.runtime.arrays import Array, Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import flattened, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, load, store
from carom.search.deforming.fence import FENCE_NUMBERS, fence, within_fence
from carom.search.deforming.paths import Paths, bounds_of, motion_at, posed_body
from carom.search.nearest import element_in
from carom.shapes.bodies import Body

# A leg is a body and a span of time.
LEG = np.dtype([("body", np.int64), ("enter", np.float64), ("leave", np.float64)])
# The columns of a candidate: a face of the deforming shape, a leg, and an element of its body.
OWN, LEG_NUMBER, ELEMENT = range(3)

# A cursor is the leg in hand, the height of its stack, and the stack of pairs of slots.
LEG_IN_HAND, _HEIGHT, _STACK = range(3)
CURSOR_NUMBERS = _STACK + 2 * MAX_DEPTH * WIDTH
_BUDGET = 1 << 16  # pairs of slots in one call
_MOMENT, _SCRATCH_NUMBERS = SWEPT_NUMBERS // 2, 2 * SWEPT_NUMBERS + FENCE_NUMBERS


class Swept(NamedTuple):
    """The deforming shape, with an upright tree."""

    tree: SweptTree
    corners: Int32Array
    start: Float64Array
    end: Float64Array
    radii: Float64Array


class _Leg(NamedTuple):
    body: Body
    poses: tuple[Pose, Pose]
    times: tuple[float, float]
    room: float  # the gap between boxes up to which they count
    share: float  # of the leg, up to the horizon
    planes: Float64Array  # its `fence`
    own: Float64Array  # the boxes in one node of the deforming shape
    other: Float64Array  # and in one of the body
    nodes: Int64Array  # those two


@inline
def _put_boxes(boxes: Float64Array, moment: int, lower: Vector, negated: Vector) -> None:
    for axis in range(3):
        store(boxes, moment * _MOMENT + axis * WIDTH, lower[axis])
        store(boxes, moment * _MOMENT + (axis + 3) * WIDTH, negated[axis])


@helper
def _box_own(swept: Swept, node: int, enter: float, leave: float, boxes: Float64Array) -> None:
    """The moving boxes of a node's children between two times. Empty lanes hold anything."""
    tree, listed, whole = swept.tree, swept.corners[node], boxes
    if tree.children[node, 0] < EMPTY:
        for moment in range(2):
            faces = face_corners(swept.end if moment else swept.start, listed)
            lower, negated = face_boxes(faces, swept.radii, listed)
            _put_boxes(boxes, moment, lower, negated)
    else:
        whole = flattened(tree.bounds[tree.rows[node]])
    for at in range(0, _MOMENT, WIDTH):
        before, after = load(whole, at), load(whole, _MOMENT + at)
        store(boxes, at, before + (after - before) * enter)
        store(boxes, _MOMENT + at, before + (after - before) * leave)


@helper
def _box_body(
    tree: Bvh, radius: float, poses: tuple[Pose, Pose], node: int, boxes: Float64Array
) -> None:
    eight, slack = widened(node_volumes(tree, node)), 2.0 * volume_error(tree, node)
    for moment in range(2):
        linear, shift = poses[moment]
        linear, error = (
            scaled_matrix(linear, 1.0 / tree.scale),
            4.0 * posing_error(tree, poses[moment]) + radius * ALLOWANCE,
        )
        origin = add(apply(linear, node_origin(tree, node)), shift)
        linear = product(linear, transposed(node_axes(tree, node)))
        center = add(apply(linear, eight.center), origin)
        half = add(
            apply(magnitudes(linear), add(eight.half, (slack, slack, slack))), (error, error, error)
        )
        _put_boxes(boxes, moment, subtract(center, half), scaled(add(center, half), -1.0))


@inline
def _size(boxes: Float64Array, slot: int) -> float:
    size = 0.0
    for bound in range(6):
        size -= boxes[bound * WIDTH + (slot & 7)]
    return size


@inline
def _leg_at(
    paths: Paths, leg: Any, margin: float, horizon: float, scratch: Float64Array, nodes: Int64Array
) -> _Leg:
    (first, motion), span = motion_at(paths, leg.body, leg.enter), leg.leave - leg.enter
    last, bounds = motion_at(paths, leg.body, leg.leave)[0], bounds_of(paths, leg.body)
    body, planes = posed_body(paths, leg.body, first), scratch[2 * SWEPT_NUMBERS :]
    count = fence(body, posed_body(paths, leg.body, last), is_spinning(motion), planes)
    room = (margin + 0.125 * bounds.acceleration * span * span + bounds.error) * ALLOWANCE
    share = lesser((horizon - leg.enter) / span * ALLOWANCE, 1.0) if span > 0.0 else 0.0
    own, other, nodes[0], nodes[1] = scratch, scratch[SWEPT_NUMBERS:], -1, -1
    times = leg.enter, leg.leave
    return _Leg(body, (first, last), times, room, share, planes[:count], own, other, nodes)


@inline
def _box_nodes(swept: Swept, leg: _Leg, own: int, other: int) -> None:
    """Siblings follow each other, so one of the nodes is often still in hand."""
    if own != leg.nodes[0]:
        _box_own(swept, own, leg.times[0], leg.times[1], leg.own)
    if other != leg.nodes[1]:
        _box_body(leg.body.tree, leg.body.radius, leg.poses, other, leg.other)
    leg.nodes[0], leg.nodes[1] = own, other


@inline
def _near_own(swept: Swept, leg: _Leg, node: int, slot: int) -> int:
    """The children of a node of the deforming shape that may meet a slot of the body."""
    lanes = bits(load(swept.tree.children, node * WIDTH) != EMPTY)
    _box_nodes(swept, leg, node, slot >> 3)
    if leg.body.kind != HALF_SPACE:
        lanes = boxes_met(leg.own, lanes, leg.other[slot & 7 :], leg.room, leg.share)
    return within_fence(leg.own, lanes, leg.planes, leg.room)


@inline
def _open(
    swept: Swept, leg: _Leg, slots: tuple[int, int], children: tuple[int, int], cursor: Int64Array
) -> None:
    """Push those children of the larger slot that may meet the other."""
    (slot_a, slot_b), (child_a, child_b) = slots, children
    opens_own = child_b < 0
    if child_a > 0 and child_b > 0:
        _box_nodes(swept, leg, slot_a >> 3, slot_b >> 3)
        opens_own = _size(leg.own, slot_a) > _size(leg.other, slot_b)
    if opens_own:
        lanes, first, shift = (
            _near_own(swept, leg, child_a, slot_b),
            child_a * WIDTH << 32 | slot_b,
            32,
        )
    else:
        _box_nodes(swept, leg, slot_a >> 3, child_b)
        lanes, first, shift = (
            bits(used_lanes(leg.body.tree, child_b)),
            slot_a << 32 | child_b * WIDTH,
            0,
        )
        lanes = boxes_met(leg.other, lanes, leg.own[slot_a & 7 :], leg.room, leg.share)
    while lanes:
        cursor[_STACK + cursor[_HEIGHT]] = first + (lowest_bit(lanes) << shift)
        cursor[_HEIGHT], lanes = cursor[_HEIGHT] + 1, lanes & (lanes - 1)


@kernel
def find_candidates(
    swept: Swept,
    paths: Paths,
    legs: Array,
    margin: float,
    horizon: float,
    cursor: Int64Array,
    out: Int64Array,
) -> int:
    """Resume the walk for a while, and count the rows of `out`. A cursor starts at the leg -1."""
    scratch, nodes = local_array(_SCRATCH_NUMBERS, np.float64), local_array(2, np.int64)
    count, budget = 0, _BUDGET
    while budget > 0 and count < len(out):
        if not cursor[_HEIGHT]:
            cursor[LEG_IN_HAND], cursor[_HEIGHT], cursor[_STACK] = cursor[LEG_IN_HAND] + 1, 1, 0
        number = cursor[LEG_IN_HAND]
        if number == len(legs) or legs[number].enter > horizon:
            cursor[LEG_IN_HAND] = len(legs)
            break
        leg = _leg_at(paths, legs[number], margin, horizon, scratch, nodes)
        while cursor[_HEIGHT] and budget > 0 and count < len(out):
            cursor[_HEIGHT], budget = cursor[_HEIGHT] - 1, budget - 1
            slot_a, slot_b = slots = key_rows(cursor[_STACK + cursor[_HEIGHT]])
            own, other = (
                int64(swept.tree.children[slot_a >> 3, slot_a & 7]),
                element_in(leg.body, slot_b),
            )
            if own < 0 and other < 0:
                out[count, OWN], out[count, LEG_NUMBER], out[count, ELEMENT] = ~own, number, ~other
                count += 1
            else:
                _open(swept, leg, slots, (own, other), cursor)
    return count
