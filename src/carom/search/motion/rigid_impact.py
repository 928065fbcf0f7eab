"""When two bodies in rigid motion first meet, by traversing their BVHs in the order of time.

Each pair of slots has the span of time in which they may be near, and their children get parts of
that. So a pair of faces is advanced only over the time in which it may matter.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.volumes import slot_size, used_lanes
from carom.geometry.ccd.advancement import MeasureGap, Mover, advance_conservatively, rigid_stride
from carom.geometry.ccd.motion import Twist
from carom.geometry.convex.kinds import BOX, HALF_SPACE, has_triangles
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import ALLOWANCE, gain
from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, lane
from carom.search.frontier import STACK_ENTRIES
from carom.search.motion.passage import Moving, passage
from carom.search.nearest import element_in
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set, slot_box_set

MOST_ELEMENT_STEPS = 100_000
_MOST_BOX_STEPS = 6  # after these, opening a box is the quicker way on
_BOX_CLOSENESS = 0.07  # of the smaller box's extent
_STEPS_PER_CHECKPOINT = 1024
# A span of time is halved, and its node left shut, while the motion blurs the test by more than
# this share of the node's size. Each halving leaves one entry on the stack.
_MOST_BLUR, _MOST_HALVINGS = 0.3, 30
_SHORTEST_SPAN = 2.0 ** (1 - _MOST_HALVINGS)

_ENTRY = np.dtype([("enter", np.float64), ("leave", np.float64), ("a", np.int64), ("b", np.int64)])
_ENTRIES = STACK_ENTRIES + _MOST_HALVINGS


class Limits(NamedTuple):
    """As for `advance_conservatively`."""

    keep: float
    close: float
    end: float
    any_time: bool  # whether any time of contact will do, and not only the first


class Approach(NamedTuple):
    time: float
    face_a: int  # the elements that come close, 0 for a convex shape
    face_b: int


@helper
def _slot_set(body: Body, slot: int) -> ConvexSet:
    child = element_in(body, slot)
    return element_set(body, ~child) if child < 0 else slot_box_set(body, slot)


@inline
def _moving(body: Body, motion: Twist) -> Moving:
    faces = body.faces if has_triangles(body.kind) else body.faces[:0]
    return Moving(body.tree, body.pose, motion, body.vertices, faces)


@inline
def _push(stack: Array, first: int, depth: int, enter: float, leave: float, a: int, b: int) -> int:
    """Insert among the entries from `first` on, with the earliest on top. Returns the depth."""
    place = depth
    while place > first and stack[place - 1].enter < enter:
        stack[place], place = stack[place - 1], place - 1
    pushed = stack[place]
    pushed.enter, pushed.leave, pushed.a, pushed.b = enter, leave, a, b
    return depth + 1


@helper
def first_approach(
    measure: MeasureGap, a: Body, motion_a: Twist, b: Body, motion_b: Twist, limits: Limits
) -> Approach:
    """As `advance_conservatively`, for two bodies from time 0."""
    (keep, close, end, any_time), stack = limits, local_array(_ENTRIES, _ENTRY)
    moving_a, moving_b = _moving(a, motion_a), _moving(b, motion_b)
    unit_a, unit_b = gain(a.pose.linear) / a.tree.scale, gain(b.pose.linear) / b.tree.scale
    room = (greater(close, 0.0) + a.radius + b.radius) * ALLOWANCE
    unbounded = a.kind == HALF_SPACE or b.kind == HALF_SPACE
    # A round shape fills its box badly, and a turn blurs all of a height field's wide shaft. So the
    # other body's boxes are also advanced against those.
    loose = (element_in(a, 0) < 0 and a.kind != BOX) or (element_in(b, 0) < 0 and b.kind != BOX)
    depth, best, steps = (
        _push(stack, 0, 0, 0.0, end, 0, 0),
        Approach(math.inf, int64(0), int64(0)),
        0,
    )
    while depth and not (any_time and best.time < math.inf):
        depth = first = depth - 1
        top, steps = stack[depth], steps + 1
        enter, leave, slot_a, slot_b = top.enter, lesser(top.leave, best.time), top.a, top.b
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        if enter >= best.time:
            continue
        child_a, child_b = element_in(a, slot_a), element_in(b, slot_b)
        if child_a < 0 and child_b < 0:
            one, other = (
                Mover(_slot_set(a, slot_a), motion_a),
                Mover(_slot_set(b, slot_b), motion_b),
            )
            time = advance_conservatively(
                rigid_stride, measure, one, other, enter, leave, keep, close, MOST_ELEMENT_STEPS
            )
            best = Approach(time, ~child_a, ~child_b) if time < best.time else best
            continue
        size_a, size_b = slot_size(a.tree, slot_a) * unit_a, slot_size(b.tree, slot_b) * unit_b
        open_a = child_b < 0 or (child_a > 0 and size_a > size_b)
        target, query = (moving_a, moving_b) if open_a else (moving_b, moving_a)
        node, slot = (child_a, slot_b) if open_a else (child_b, slot_a)
        rest, enters, leaves, blur = passage(target, node, query, slot, room, enter, leave)
        is_blurred = blur > _MOST_BLUR * (greater(size_a, size_b) + room)
        if unbounded:
            rest = bits(used_lanes(target.tree, node))
        elif rest and is_blurred and leave - enter > _SHORTEST_SPAN:
            middle = 0.5 * (enter + leave)
            depth = _push(stack, first, depth, middle, leave, slot_a, slot_b)
            depth = _push(stack, first, depth, enter, middle, slot_a, slot_b)
            continue
        while rest:
            k, rest = lowest_bit(rest), rest & (rest - 1)
            since, until = (enter, leave) if unbounded else (lane(enters, k), lane(leaves, k))
            own_a, own_b = (node * WIDTH + k, slot_b) if open_a else (slot_a, node * WIDTH + k)
            if loose and (element_in(a, own_a) > 0 or element_in(b, own_b) > 0):
                one, other = (
                    Mover(_slot_set(a, own_a), motion_a),
                    Mover(_slot_set(b, own_b), motion_b),
                )
                near = close + _BOX_CLOSENESS * lesser(one.shape.extent, other.shape.extent)
                since = advance_conservatively(
                    rigid_stride, measure, one, other, since, until, keep, near, _MOST_BOX_STEPS
                )
            if since < math.inf:
                depth = _push(stack, first, depth, since, greater(until, since), own_a, own_b)
    return best
