"""The time of impact of shapes in rigid motion.

Both trees are walked in the order of time. A pair of boxes is advanced until it comes close, and
its children go on from there, so a pair of faces is advanced only over the time that it may matter.
"""

import math

import numpy as np

from carom.backends.arguments import MovingBodies
from carom.backends.cpu.ccd.pair_times import DEFAULT_TOLERANCE
from carom.backends.cpu.distance.nearest import (
    SEARCH_COST,
    BoxedTable,
    after_work,
    measure,
    nearest_bodies,
)
from carom.bvh.volumes import used_lanes
from carom.geometry.ccd.advancement import Mover, Twist, advance_conservatively
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import apply
from carom.geometry.vectors import greater, lesser, max_norm, norm, point_at, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits
from carom.runtime.threads import parallel_map, spans
from carom.search.frontier import STACK_ENTRIES, Entries, entry, push_in_order
from carom.search.nearest import element_in, have_a_gap
from carom.shapes.bodies import Body, body_at
from carom.shapes.body_bounds import body_boxes, may_meet
from carom.shapes.body_pairs import first_instance, for_row, rows_of
from carom.shapes.convex_sets import element_set, slot_box_set

_MOST_ELEMENT_STEPS = 100_000
_MOST_BOX_STEPS = 6  # after these, opening a box is the quicker way on
_BOX_CLOSENESS = 0.1  # of the boxes' reach
_SOONEST = 5e-324  # a time that is above 0 but moves nothing
_LATEST = 1 - 2.0**-53
_ROWS_PER_CHUNK = 4
_STEPS_PER_CHECKPOINT = 128  # each opens a node


def rigid_time_of_impact(
    a: MovingBodies,
    b: MovingBodies,
    rows: int,
    min_distances: Float64Array,
    tolerance: float | None,
    workers: int | None,
) -> Float64Array:
    times, tolerance = np.empty(rows), math.nan if tolerance is None else tolerance
    first, second = (
        BoxedTable(x.bodies, x.filters, body_boxes(x.bodies, 0.0)) for x in (a.start, b.start)
    )
    arguments = first, a.twists, second, b.twists, min_distances, tolerance, times
    parallel_map(lambda span: _find_times(*arguments, *span), spans(rows, _ROWS_PER_CHUNK), workers)
    # The path ends on a true rotation, which a float32 end pose misses by a little.
    if len(clear := np.flatnonzero(times > 1)):
        limits = min_distances[clear] if len(min_distances) > 1 else min_distances
        ends = measure(rows_of(a.end, clear), rows_of(b.end, clear), len(clear), limits, workers)
        times[clear[ends.distance < math.inf]] = _LATEST
    return times


@inline
def _motion(body: Body, twists: Float64Array, row: int) -> Twist:
    twist = twists[row if len(twists) > 1 else 0]
    return Twist(body.pose.shift, point_at(twist, 0), point_at(twist, 1))


@inline
def _swept_interval(box: Float64Array, motion: Twist, axis: int) -> tuple[float, float]:
    arm = 0.0
    if max_norm(motion.spin) > 0.0:
        for k in range(3):
            arm += greater(abs(box[k] - motion.pivot[k]), abs(box[k + 3] - motion.pivot[k]))
        arm *= lesser(norm(motion.spin), 2.0)  # no point strays further by turning
    travel = motion.velocity[axis] * (1 + 2.0**-40)
    return box[axis] - arm + lesser(travel, 0.0), box[axis + 3] + arm + greater(travel, 0.0)


@inline
def _paths_apart(
    box_a: Float64Array, motion_a: Twist, box_b: Float64Array, motion_b: Twist, gap: float
) -> bool:
    for axis in range(3):
        low_a, high_a = _swept_interval(box_a, motion_a, axis)
        low_b, high_b = _swept_interval(box_b, motion_b, axis)
        if low_a - high_b > gap or low_b - high_a > gap:
            return True
    return False


@kernel
def _find_times(
    a: BoxedTable,
    twists_a: Float64Array,
    b: BoxedTable,
    twists_b: Float64Array,
    least: Float64Array,
    tolerance: float,
    times: Float64Array,
    start: int,
    stop: int,
) -> None:
    work = 0
    for row in range(start, stop):
        time, keep = math.inf, for_row(least, row)
        for i in range(len(a.bodies.shapes)):
            for j in range(len(b.bodies.shapes)):
                at_a, at_b = first_instance(a.bodies, row) + i, first_instance(b.bodies, row) + j
                first, second = body_at(a.bodies, at_a), body_at(b.bodies, at_b)
                motion_a, motion_b = _motion(first, twists_a, row), _motion(second, twists_b, row)
                wanted = (
                    time > 0.0
                    and may_meet(a.filters, i, b.filters, j, False)
                    and have_a_gap(first, second)
                )
                wanted = wanted and not _paths_apart(
                    a.boxes[at_a], motion_a, b.boxes[at_b], motion_b, 2 * keep
                )
                work = after_work(work, 8 * SEARCH_COST if wanted else 1)
                if wanted:
                    time = lesser(
                        time,
                        _first_contact(first, motion_a, second, motion_b, keep, tolerance, time),
                    )
        times[row] = time


@inline
def _diagonal(body: Body) -> float:
    """Of the body's own box, or inf where that says nothing about the scale."""
    box = slot_box_set(body, 0)
    diagonal = 2.0 * (norm(apply(box.linear, box.size)) + math.sqrt(3.0) * body.radius)
    return diagonal if body.kind != HALF_SPACE and diagonal > 2.0**20 * box.noise else math.inf


@helper
def _first_contact(
    a: Body, motion_a: Twist, b: Body, motion_b: Twist, least: float, tolerance: float, end: float
) -> float:
    if math.isnan(tolerance):
        size = lesser(_diagonal(a), _diagonal(b))
        tolerance = DEFAULT_TOLERANCE * (
            size if size < math.inf else norm(subtract(motion_a.velocity, motion_b.velocity))
        )
    gap = nearest_bodies(a, b, least + 2.0 * tolerance).distance - least
    if gap <= 0.0:
        return 0.0
    # Bodies that start close must come closer to count as meeting, so they can part or slide.
    tolerance = lesser(tolerance, gap / 2)
    time = _walk(
        a, motion_a, b, motion_b, least + tolerance / 2, least + tolerance, lesser(end, 1.0)
    )
    return greater(time, _SOONEST)


@helper
def _piece(body: Body, slot: int) -> ConvexSet:
    child = element_in(body, slot)
    return element_set(body, ~child) if child < 0 else slot_box_set(body, slot)


@helper
def _walk(
    a: Body, motion_a: Twist, b: Body, motion_b: Twist, keep: float, close: float, end: float
) -> float:
    """The stack holds pairs of slots, never both elements, by the time that they come close."""
    if element_in(a, 0) < 0 and element_in(b, 0) < 0:
        movers = Mover(_piece(a, 0), motion_a), Mover(_piece(b, 0), motion_b)
        return advance_conservatively(
            movers[0], movers[1], 0.0, end, keep, close, _MOST_ELEMENT_STEPS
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
        open_a = child_b < 0 or (child_a > 0 and _piece(a, slot_a).reach > _piece(b, slot_b).reach)
        node = child_a if open_a else child_b
        rest = bits(used_lanes(a.tree if open_a else b.tree, node))
        while rest:
            child, rest = node * WIDTH + lowest_bit(rest), rest & (rest - 1)
            own_a, own_b = (child, slot_b) if open_a else (slot_a, child)
            one, other = Mover(_piece(a, own_a), motion_a), Mover(_piece(b, own_b), motion_b)
            if element_in(a, own_a) < 0 and element_in(b, own_b) < 0:
                best = lesser(
                    best,
                    advance_conservatively(
                        one, other, since, lesser(best, end), keep, close, _MOST_ELEMENT_STEPS
                    ),
                )
                continue
            near = close + _BOX_CLOSENESS * lesser(one.solid.reach, other.solid.reach)
            time = advance_conservatively(
                one, other, since, lesser(best, end), keep, near, _MOST_BOX_STEPS
            )
            if time < best:
                depth = push_in_order(stack, first, depth, time, own_a, own_b)
    return best
