"""Walk two trees of bodies, and hand out their pairs of bodies one at a time, the likeliest first.

The caller keeps the stack and may lower the cutoff between pairs. So one walk serves overlaps,
distances, rays and impacts.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from carom.bvh.build import EMPTY
from carom.geometry.vectors import Point, dot
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, lowest_bit, with_rows
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, lane, load, maximum, minimum, sqrt, where
from carom.search.frontier import Entries, entry, push_in_order
from carom.shapes.store.body_tree import (
    MAX_BODY_DEPTH,
    BodyTree,
    Box,
    box_size,
    child_in,
    node_boxes,
    set_slot_box,
    slot_box,
)

# Each level of either tree leaves seven siblings behind, and one of a tree against itself 36 pairs.
WALK_ENTRIES = MAX_BODY_DEPTH * (2 * (WIDTH - 1) + 36)
PROBE_ENTRIES = MAX_BODY_DEPTH * (WIDTH - 1) + WIDTH  # where one side is a `tree_of_box`
_KEPT = 1.0 - 2.0**-49  # covers the roundings of a key
_STEPS_PER_CHECKPOINT = 1 << 16

Keys = Callable[[Box, Box, Any], Lanes]


class Step(NamedTuple):
    """A pair of rows of the two tables, or -1 twice at the end of the walk."""

    body_a: int
    body_b: int
    key: float
    depth: int  # of the stack, for the next step


@inline
def begin_walk(stack: Entries, slot_a: int) -> int:
    """Start with one slot of the first tree against all of the second. Returns the depth."""
    return push_in_order(stack, 0, 0, -math.inf, slot_a, 0)


@inline
def _sides_apart(eight: Box, one: Box) -> tuple[Any, Any]:
    """How far each of eight boxes is above one box on each axis, and how far below it."""
    above = eight[0] + one[3], eight[1] + one[4], eight[2] + one[5]
    return above, (eight[3] + one[0], eight[4] + one[1], eight[5] + one[2])


@inline
def _gaps(eight: Box, one: Box, cutoff: float) -> Lanes:
    """Lower bounds on the distances. Where boxes overlap, the deeper come first."""
    above, below = _sides_apart(eight, one)
    x, y, z = maximum(above[0], below[0]), maximum(above[1], below[1]), maximum(above[2], below[2])
    widest, apart = maximum(maximum(x, y), z), (maximum(x, 0.0), maximum(y, 0.0), maximum(z, 0.0))
    if cutoff == 0.0:
        return widest
    return where(widest > 0.0, maximum(sqrt(dot(apart, apart)), widest) * _KEPT, widest)


@inline
def _entry_times(eight: Box, one: Box, velocity: Point) -> Lanes:
    """Lower bounds on when a moving box first meets each of eight, or inf if it never does."""
    above, below = _sides_apart(eight, one)
    enters, leaves = minimum(abs(eight[0]), 0.0), abs(eight[0]) + math.inf
    for axis in range(3):
        speed, is_rising = abs(velocity[axis]), velocity[axis] >= 0.0
        ahead, behind = (above[axis], below[axis]) if is_rising else (below[axis], above[axis])
        # Sides that touch and stay so give NaN, which neither of these takes.
        enters, leaves = maximum(ahead / speed, enters), minimum(-behind / speed, leaves)
    return where(enters * _KEPT <= leaves, enters * _KEPT, math.inf)


@inline
def _push_children(
    keys: Lanes,
    lanes: int,
    node: int,
    other: int,
    side: int,
    stack: Entries,
    first: int,
    depth: int,
) -> int:
    while lanes:
        k, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        slot_a, slot_b = (other, node * WIDTH + k) if side else (node * WIDTH + k, other)
        depth = push_in_order(stack, first, depth, lane(keys, k), slot_a, slot_b)
    return depth


@inline
def _wanted(keys: Lanes, cutoff: float) -> int:
    return bits((keys <= cutoff) & (keys < math.inf))


@inline
def _open_within(tree: BodyTree, node: int, cutoff: float, stack: Entries, depth: int) -> int:
    """Push each two children of a node, and on top of those each child node with itself.

    Only a search for a distance gains enough by the order of all the pairs to pay for it.
    """
    first, eight = depth, node_boxes(tree, node)
    used = bits(eight[0] < math.inf)
    while used:
        slot, used = node * WIDTH + lowest_bit(used), used & (used - 1)
        keys = _gaps(eight, slot_box(tree, slot), cutoff)
        lanes, start = _wanted(keys, cutoff) & used, first if cutoff > 0.0 else depth
        depth = _push_children(keys, lanes, node, slot, 1, stack, start, depth)
    nodes = bits((load(tree.children, node * WIDTH) > EMPTY) & (eight[0] < math.inf))
    while nodes:
        slot, nodes = node * WIDTH + lowest_bit(nodes), nodes & (nodes - 1)
        depth = push_in_order(stack, depth, depth, -math.inf, slot, slot)
    return depth


@inline
def _next_pair(
    keys_of: Keys,
    subject: Any,
    a: BodyTree,
    b: BodyTree,
    within: bool,
    cutoff: float,
    stack: Entries,
    depth: int,
) -> Step:
    steps = 0
    while depth:
        depth, steps = depth - 1, steps + 1
        key, slot_a, slot_b = entry(stack, depth)
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        child_a, child_b = int64(child_in(a, slot_a)), int64(child_in(b, slot_b))
        if key > cutoff or child_a == EMPTY or child_b == EMPTY:
            continue
        if within and slot_a == slot_b:
            depth = _open_within(a, child_a, cutoff, stack, depth) if child_a > 0 else depth
        elif child_a < 0 and child_b < 0:
            return Step(~child_a, ~child_b, key, depth)
        else:
            box_a, box_b = slot_box(a, slot_a), slot_box(b, slot_b)
            open_b = child_a < 0 or (child_b > 0 and box_size(box_b) > box_size(box_a))
            node, other = (child_b, slot_a) if open_b else (child_a, slot_b)
            keys = keys_of(
                node_boxes(b if open_b else a, node), box_a if open_b else box_b, subject
            )
            lanes = _wanted(keys, cutoff)
            depth = _push_children(keys, lanes, node, other, int64(open_b), stack, depth, depth)
    return Step(-1, -1, math.inf, 0)


@inline
def next_near(
    a: BodyTree, b: BodyTree, within: bool, cutoff: float, stack: Entries, depth: int
) -> Step:
    """The next bodies whose boxes may be within the cutoff. The key is at most their distance.

    `within` says that the trees are the same. No body is then paired with itself, and from the
    root two bodies come once, in either order.
    """
    return _next_pair(_gaps, cutoff, a, b, within, cutoff, stack, depth)


@inline
def _gaps_of_larger(eight: Box, one: Box, limits: tuple[float, float]) -> Lanes:
    return where(box_size(eight) >= limits[0], _gaps(eight, one, limits[1]), math.inf)


@inline
def next_larger(
    a: BodyTree, source: BodyTree, size: float, cutoff: float, stack: Entries, depth: int
) -> Step:
    """`next_near` for a `tree_of_box`, less the bodies below a slot with a smaller `box_size`."""
    return _next_pair(_gaps_of_larger, (size, cutoff), a, source, False, cutoff, stack, depth)


@inline
def tree_of_box(box: Box, bounds: Float64Array, children: Int32Array) -> BodyTree:
    """A tree with a box as its only body, in local arrays of `NODE_NUMBERS` and `WIDTH`."""
    children[0] = ~0
    tree = BodyTree(with_rows(children, WIDTH), children, children, bounds)
    set_slot_box(tree, 0, box)
    return tree


@helper
def next_on_path(
    mover: BodyTree, velocity: Point, b: BodyTree, cutoff: float, stack: Entries, depth: int
) -> Step:
    """The next body that a `tree_of_box` may meet as it moves. The key is at most the time."""
    return _next_pair(_entry_times, velocity, mover, b, False, cutoff, stack, depth)
