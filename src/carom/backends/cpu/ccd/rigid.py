"""The time of impact of shapes in rigid motion: a broad phase on their paths, then each pair."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion, MovingBodies
from carom.backends.cpu.ccd.pair_times import DEFAULT_TOLERANCE
from carom.backends.cpu.distance.nearest import SEARCH_COST, BoxedTable, after_work, nearest_bodies
from carom.backends.cpu.overlap.allowance import stand_ins
from carom.backends.cpu.overlap.collide import collides
from carom.geometry.ccd.advancement import MeasureGap, Twist, clearance, signed_clearance
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import greater, lesser, max_norm, norm, point_at, put, subtract
from carom.methods.tree import Tree
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import have_a_gap, least_signed_gap
from carom.search.rigid_impact import first_approach
from carom.shapes.bodies import Bodies, Body, Table, body_at
from carom.shapes.body_bounds import body_boxes, may_meet
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, first_instance, for_row, rows_of
from carom.shapes.convex_sets import slot_box_set

_SOONEST = 5e-324  # a time that is above 0 but moves nothing
_LATEST = 1 - 2.0**-53
_BOX_TESTS_PER_BLOCK = 1 << 18  # so that the list of body pairs stays small
_ROWS_PER_CHUNK = 4


class _Question(NamedTuple):
    """What all the body pairs of a call share. The first three have one row, or one per row."""

    twists_a: Float64Array
    twists_b: Float64Array
    min_distances: Float64Array
    tolerance: float  # NaN for the default
    most_tolerance: float


def rigid_time_of_impact(
    a: MovingBodies,
    b: MovingBodies,
    rows: int,
    min_distances: Float64Array,
    tolerance: float | None,
    workers: int | None,
) -> Float64Array:
    times, tolerance = np.full(rows, math.inf), math.nan if tolerance is None else tolerance
    question = _Question(a.twists, b.twists, min_distances, tolerance, math.inf)
    boxed = [BoxedTable(x.bodies, x.filters, body_boxes(x.bodies, 0.0)) for x in (a.start, b.start)]
    per_row = max(len(a.start.bodies.shapes) * len(b.start.bodies.shapes), 1)
    for start, stop in spans(rows, max(_BOX_TESTS_PER_BLOCK // per_row, 1)):
        body_pairs = np.empty(((stop - start) * per_row, 3), np.int64)
        body_pairs = body_pairs[
            : _list_near_paths(boxed[0], boxed[1], question, start, stop, body_pairs)
        ]
        if min_distances.min() < 0:
            allows = np.broadcast_to(min_distances < 0, rows)[body_pairs[:, ROW]]
            _allow_depths(a.start, b.start, body_pairs[allows], question, times, workers)
            body_pairs = body_pairs[~allows]
        _lower_times(_lower_to_gap, a.start, b.start, body_pairs, question, times, workers)
    # The path ends on a true rotation, which a float32 end pose misses by a little.
    if len(clear := np.flatnonzero(times > 1)):
        margins = min_distances[clear] if len(min_distances) > 1 else min_distances
        ends = rows_of(a.end, clear), rows_of(b.end, clear)
        criterion = Criterion(Tree(), margins if margins.any() else None)
        times[clear[collides(*ends, len(clear), criterion, workers)]] = _LATEST
    return times


def _allow_depths(
    a: Table,
    b: Table,
    body_pairs: Int64Array,
    question: _Question,
    times: Float64Array,
    workers: int | None,
) -> None:
    """For rows with a negative `min_distance`, whose tolerance must leave mere touching free."""
    for first, second, pairs, depth, are_inset in stand_ins(
        a, b, body_pairs, question.min_distances, workers
    ):
        least, lower = (0.0, _lower_to_gap) if are_inset else (-depth, _lower_to_depth)
        own = question._replace(min_distances=np.array([least]), most_tolerance=depth / 2)
        _lower_times(lower, first, second, pairs, own, times, workers)


def _lower_times(
    lower: Callable[..., None],
    a: Table,
    b: Table,
    body_pairs: Int64Array,
    question: _Question,
    times: Float64Array,
    workers: int | None,
) -> None:
    """Run a kernel over body pairs that are in order of row. Each row stays with one thread."""
    rows = body_pairs[:, ROW]
    cuts = (np.flatnonzero(rows[1:] != rows[:-1]) + 1)[_ROWS_PER_CHUNK - 1 :: _ROWS_PER_CHUNK]
    ends = itertools.pairwise([0, *cuts.tolist(), len(rows)])
    chunks = [body_pairs[start:stop] for start, stop in ends if stop]
    parallel_map(partial(lower, a.bodies, b.bodies, question, times), chunks, workers)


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


@inline
def _diagonal(body: Body) -> float:
    """Of the body's own box, or inf where that says nothing about the scale."""
    box = slot_box_set(body, 0)
    diagonal = 2.0 * (
        norm(apply(transposed(box.axes), box.half_widths)) + math.sqrt(3.0) * body.radius
    )
    return diagonal if body.kind != HALF_SPACE and diagonal > 2.0**20 * box.error else math.inf


@kernel
def _list_near_paths(
    a: BoxedTable, b: BoxedTable, question: _Question, start: int, stop: int, body_pairs: Int64Array
) -> int:
    """List the body pairs of some rows whose paths may come near each other, and count them."""
    count = int64(0)
    for row in range(start, stop):
        gap = 2.0 * greater(for_row(question.min_distances, row), 0.0)
        for i in range(len(a.bodies.shapes)):
            for j in range(len(b.bodies.shapes)):
                at_a, at_b = first_instance(a.bodies, row) + i, first_instance(b.bodies, row) + j
                first, second = body_at(a.bodies, at_a), body_at(b.bodies, at_b)
                motion_a = _motion(first, question.twists_a, row)
                motion_b = _motion(second, question.twists_b, row)
                wanted = may_meet(a.filters, i, b.filters, j, False) and have_a_gap(first, second)
                if wanted and not _paths_apart(
                    a.boxes[at_a], motion_a, b.boxes[at_b], motion_b, gap
                ):
                    put(body_pairs[count], (row, at_a, at_b))
                    count += 1
    return count


@inline
def _lower_to_first_contact(
    start_gap: Callable[[Body, Body, float, float], float],
    measure: MeasureGap,
    a: Bodies,
    b: Bodies,
    question: _Question,
    times: Float64Array,
    body_pairs: Int64Array,
) -> None:
    """Lower the time of each body pair's row to that pair's own, where that is sooner."""
    work = 0
    for pair in body_pairs:
        row, work = pair[ROW], after_work(work, 8 * SEARCH_COST)
        if times[row] == 0.0:
            continue
        first, second = body_at(a, pair[INSTANCE_A]), body_at(b, pair[INSTANCE_B])
        motion_a = _motion(first, question.twists_a, row)
        motion_b = _motion(second, question.twists_b, row)
        least, tolerance = for_row(question.min_distances, row), question.tolerance
        if math.isnan(tolerance):
            size = lesser(_diagonal(first), _diagonal(second))
            travel = norm(subtract(motion_a.velocity, motion_b.velocity))
            tolerance = DEFAULT_TOLERANCE * (size if size < math.inf else travel)
        tolerance = lesser(tolerance, question.most_tolerance)
        gap = start_gap(first, second, least, least + 2.0 * tolerance) - least
        if gap <= 0.0:
            times[row] = 0.0
            continue
        # Bodies that start close must come closer to count as meeting, so they can part or slide.
        tolerance, end = lesser(tolerance, gap / 2), lesser(times[row], 1.0)
        keep, close = least + tolerance / 2, least + tolerance
        time = first_approach(measure, first, motion_a, second, motion_b, keep, close, end)
        times[row] = lesser(times[row], greater(time, _SOONEST))


@inline
def _distance(a: Body, b: Body, enough: float, limit: float) -> float:
    return nearest_bodies(a, b, limit).distance


@kernel
def _lower_to_gap(
    a: Bodies, b: Bodies, question: _Question, times: Float64Array, body_pairs: Int64Array
) -> None:
    _lower_to_first_contact(_distance, clearance, a, b, question, times, body_pairs)


@kernel
def _lower_to_depth(
    a: Bodies, b: Bodies, question: _Question, times: Float64Array, body_pairs: Int64Array
) -> None:
    _lower_to_first_contact(least_signed_gap, signed_clearance, a, b, question, times, body_pairs)
