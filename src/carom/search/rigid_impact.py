"""When two bodies in rigid motion first meet, by traversing their BVHs in the order of time.

A pair of boxes is advanced until it comes close, and its children go on from there. So a pair of
faces is advanced only over the time in which it may matter.
"""

import math

import numpy as np

from carom.bvh.volumes import used_lanes
from carom.geometry.ccd.advancement import MeasureGap, Mover, Twist, advance_conservatively
from carom.geometry.convex.support import ConvexSet
from carom.geometry.vectors import lesser
from carom.runtime.compile.jit import helper
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits
from carom.search.frontier import STACK_ENTRIES, Entries, entry, push_in_order
from carom.search.nearest import element_in
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set, slot_box_set

_MOST_ELEMENT_STEPS = 100_000
_MOST_BOX_STEPS = 6  # after these, opening a box is the quicker way on
_BOX_CLOSENESS = 0.07  # of the smaller box's extent
_STEPS_PER_CHECKPOINT = 128  # each opens a node


@helper
def _slot_set(body: Body, slot: int) -> ConvexSet:
    child = element_in(body, slot)
    return element_set(body, ~child) if child < 0 else slot_box_set(body, slot)


@helper
def first_approach(
    measure: MeasureGap,
    a: Body,
    motion_a: Twist,
    b: Body,
    motion_b: Twist,
    keep: float,
    close: float,
    end: float,
) -> float:
    """As `advance_conservatively`, for two bodies from time 0.

    The stack holds pairs of slots, never both elements, by the time at which they come close.
    """
    if element_in(a, 0) < 0 and element_in(b, 0) < 0:
        movers = Mover(_slot_set(a, 0), motion_a), Mover(_slot_set(b, 0), motion_b)
        return advance_conservatively(
            measure, movers[0], movers[1], 0.0, end, keep, close, _MOST_ELEMENT_STEPS
        )
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    depth, best, steps = push_in_order(stack, 0, 0, 0.0, 0, 0), math.inf, 0
    while depth:
        steps += 1
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        depth = first = depth - 1
        since, slot_a, slot_b = entry(stack, depth)
        if since >= best:
            continue
        child_a, child_b = element_in(a, slot_a), element_in(b, slot_b)
        open_a = child_b < 0 or (
            child_a > 0 and _slot_set(a, slot_a).extent > _slot_set(b, slot_b).extent
        )
        node = child_a if open_a else child_b
        rest = bits(used_lanes(a.tree if open_a else b.tree, node))
        while rest:
            child, rest = node * WIDTH + lowest_bit(rest), rest & (rest - 1)
            own_a, own_b = (child, slot_b) if open_a else (slot_a, child)
            one, other = Mover(_slot_set(a, own_a), motion_a), Mover(_slot_set(b, own_b), motion_b)
            if element_in(a, own_a) < 0 and element_in(b, own_b) < 0:
                best = lesser(
                    best,
                    advance_conservatively(
                        measure,
                        one,
                        other,
                        since,
                        lesser(best, end),
                        keep,
                        close,
                        _MOST_ELEMENT_STEPS,
                    ),
                )
                continue
            near = close + _BOX_CLOSENESS * lesser(one.shape.extent, other.shape.extent)
            time = advance_conservatively(
                measure, one, other, since, lesser(best, end), keep, near, _MOST_BOX_STEPS
            )
            if time < best:
                depth = push_in_order(stack, first, depth, time, own_a, own_b)
    return best
