"""The time of impact of shapes in rigid motion: a broad phase on their paths, then each pair."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion, MovingBodies, RigidQuery, Wanted
from carom.backends.cpu.ccd.pair_times import DEFAULT_TOLERANCE
from carom.backends.cpu.ccd.paths import BODY_A, BODY_B, SOONEST, near_paths, twist_of
from carom.backends.cpu.distance.depths import measure_with_depths
from carom.backends.cpu.distance.nearest import SEARCH_COST, after_work, nearest_bodies
from carom.backends.cpu.overlap.allowance import stand_ins
from carom.backends.cpu.overlap.collide import collides
from carom.geometry.ccd.advancement import MeasureGap, Mover, at_time, clearance, signed_clearance
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import Point, add, greater, lesser, norm, put, scaled, subtract
from carom.methods.tree import Tree
from carom.results.impact import Impact
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import from_bits
from carom.runtime.threads import parallel_map
from carom.search.motion.rigid_impact import Limits, first_approach
from carom.search.nearest import Nearest, deepest_points
from carom.shapes.bodies import Bodies, Body, PlainBodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, for_row, rows_of
from carom.shapes.convex_sets import element_set, slot_box_set

_SOONEST = 5e-324  # a time that is above 0 but moves nothing
_LATEST = 1 - 2.0**-53
_ROWS_PER_CHUNK = 4


class _Question(NamedTuple):
    """What all the body pairs of a call share, and the answers so far."""

    twists_a: Float64Array  # one per instance, or one for all
    twists_b: Float64Array
    min_distances: Float64Array  # one per row, or one for all
    tolerance: float  # NaN for the default
    most_tolerance: float
    any_time: bool
    times: Float64Array
    # These are empty unless the contact is wanted.
    points: Float64Array
    normals: Float64Array
    bodies: Int64Array  # (rows, 2), as rows of the tables


def rigid_impact(query: RigidQuery, workers: int | None) -> Impact:
    a, b, rows, min_distances, tolerance, wanted = query
    other, described = a if b is None else b, rows if wanted is Wanted.CONTACT else 0
    times, bodies = np.full(rows, math.inf), np.full((described, 2), -1)
    points, normals = np.full((described, 3), math.nan), np.zeros((described, 3))
    options = math.nan if tolerance is None else tolerance, math.inf, wanted is Wanted.ANY_TIME
    question = _Question(
        a.twists, other.twists, min_distances, *options, times, points, normals, bodies
    )
    if wanted is Wanted.ANY_TIME:
        times[_colliding_at_end(query, np.arange(rows), workers)] = _LATEST
    for paths in near_paths(a, b, rows, min_distances):
        if min_distances.min() < 0:
            allows = np.broadcast_to(min_distances < 0, rows)[paths[:, ROW]]
            _allow_depths(a, other, paths[allows], question, workers)
            paths = paths[~allows]
        _lower_times(_lower_to_gap, a.start, other.start, paths, question, workers)
    found = Impact(
        times, points, normals, _ids(a.start, bodies[:, 0]), _ids(other.start, bodies[:, 1])
    )
    # The path ends on a true rotation, which a float32 end pose misses by a little.
    if wanted is not Wanted.ANY_TIME and len(clear := (times > 1).nonzero()[0]):
        late = _colliding_at_end(query, clear, workers)
        times[late] = _LATEST
        if described and len(late):
            _describe_end(query, late, found, workers)
    return found


def _ids(table: Table, bodies: Int64Array) -> Int64Array:
    found = np.full(len(bodies), -1)
    if table.ids is not None:
        found[bodies >= 0] = table.ids[bodies[bodies >= 0]]
    return found


def _ends(query: RigidQuery, rows: Int64Array) -> tuple[Table, Table | None]:
    return rows_of(query.a.end, rows), None if query.b is None else rows_of(query.b.end, rows)


def _colliding_at_end(query: RigidQuery, rows: Int64Array, workers: int | None) -> Int64Array:
    margins = query.min_distances[rows] if len(query.min_distances) > 1 else query.min_distances
    criterion = Criterion(Tree(), margins if margins.any() else None)
    return rows[collides(*_ends(query, rows), len(rows), criterion, workers)]


def _describe_end(query: RigidQuery, rows: Int64Array, found: Impact, workers: int | None) -> None:
    limits = np.full(1, math.inf)
    gap = measure_with_depths(*_ends(query, rows), len(rows), limits, True, False, workers)
    found.point[rows], found.normal[rows] = (gap.point_a + gap.point_b) / 2, gap.normal
    found.body_a[rows], found.body_b[rows] = gap.body_a, gap.body_b


def _allow_depths(
    a: MovingBodies, b: MovingBodies, paths: Int64Array, question: _Question, workers: int | None
) -> None:
    """For rows with a negative `min_distance`, whose tolerance must leave mere touching free."""
    for first, second, pairs, chosen, depth, are_inset in stand_ins(
        a.start, b.start, paths, question.min_distances, workers
    ):
        least, lower = (0.0, _lower_to_gap) if are_inset else (-depth, _lower_to_depth)
        twists_a, twists_b = (
            side.twists[paths[chosen, column]] if len(side.twists) > 1 else side.twists
            for side, column in ((a, INSTANCE_A), (b, INSTANCE_B))
        )
        own = question._replace(
            twists_a=twists_a,
            twists_b=twists_b,
            min_distances=np.array([least]),
            most_tolerance=depth / 2,
        )
        _lower_times(lower, first, second, pairs, own, workers)


def _lower_times(
    lower: Callable[..., None],
    a: Table,
    b: Table,
    paths: Int64Array,
    question: _Question,
    workers: int | None,
) -> None:
    """Run a kernel over pairs of paths that are in order of row. Each row stays with one thread."""
    rows, chunks = paths[:, ROW], [paths] if len(paths) else []
    if len(question.times) > _ROWS_PER_CHUNK and len(paths):
        cuts = (np.flatnonzero(rows[1:] != rows[:-1]) + 1)[_ROWS_PER_CHUNK - 1 :: _ROWS_PER_CHUNK]
        chunks = [paths[i:j] for i, j in itertools.pairwise([0, *cuts.tolist(), len(rows)])]
    parallel_map(partial(lower, a.bodies[:], b.bodies[:], question[:]), chunks, workers)


@inline
def _diagonal(body: Body) -> float:
    """Of the body's own box, or inf where that says nothing about the scale."""
    box = slot_box_set(body, 0)
    diagonal = 2.0 * (
        norm(apply(transposed(box.axes), box.half_widths)) + math.sqrt(3.0) * body.radius
    )
    return diagonal if body.kind != HALF_SPACE and diagonal > 2.0**20 * box.error else math.inf


@inline
def _note_contact(question: _Question, path: Int64Array, a: Point, b: Point, normal: Point) -> None:
    row = path[ROW]
    put(question.points[row], add(a, scaled(subtract(b, a), 0.5)))
    put(question.normals[row], normal)
    question.bodies[row, 0], question.bodies[row, 1] = path[BODY_A], path[BODY_B]


@inline
def _lower_to_first_contact(
    at_start: Callable[[Body, Body, float, float], Nearest],
    measure: MeasureGap,
    a: Bodies,
    b: Bodies,
    question: _Question,
    paths: Int64Array,
) -> None:
    """Lower the time of each pair's row to that pair's own, where that is sooner."""
    times, is_described, work = question.times, len(question.points) > 0, 0
    for path in paths:
        row, work = path[ROW], after_work(work, 8 * SEARCH_COST)
        if times[row] <= (1.0 if question.any_time else greater(from_bits(path[SOONEST]), 0.0)):
            continue
        first, second = body_at(a, path[INSTANCE_A]), body_at(b, path[INSTANCE_B])
        motion_a = twist_of(a, question.twists_a, path[INSTANCE_A])
        motion_b = twist_of(b, question.twists_b, path[INSTANCE_B])
        least, tolerance = for_row(question.min_distances, row), question.tolerance
        if math.isnan(tolerance):
            size = lesser(_diagonal(first), _diagonal(second))
            travel = norm(subtract(motion_a.velocity, motion_b.velocity))
            tolerance = DEFAULT_TOLERANCE * (size if size < math.inf else travel)
        tolerance = lesser(tolerance, question.most_tolerance)
        start = at_start(
            first, second, -math.inf if is_described else least, least + 2.0 * tolerance
        )
        if start.distance <= least:
            times[row] = 0.0
            if is_described:
                _note_contact(question, path, start.point_a, start.point_b, start.normal)
            continue
        # Bodies that start close must come closer to count as meeting, so they can part or slide.
        tolerance, end = lesser(tolerance, (start.distance - least) / 2), lesser(times[row], 1.0)
        limits = Limits(least + tolerance / 2, least + tolerance, end, question.any_time)
        time, face_a, face_b = first_approach(measure, first, motion_a, second, motion_b, limits)
        if time < times[row]:
            times[row] = greater(time, _SOONEST)
            if is_described:
                one = at_time(Mover(element_set(first, face_a), motion_a), time)
                other = at_time(Mover(element_set(second, face_b), motion_b), time)
                gap = measure(one.shape, other.shape, -math.inf)
                _note_contact(question, path, gap.point_a, gap.point_b, gap.normal)


@kernel
def _lower_to_gap(a: PlainBodies, b: PlainBodies, question: _Question, paths: Int64Array) -> None:
    _lower_to_first_contact(
        nearest_bodies, clearance, Bodies(*a), Bodies(*b), _Question(*question), paths
    )


@kernel
def _lower_to_depth(a: PlainBodies, b: PlainBodies, question: _Question, paths: Int64Array) -> None:
    _lower_to_first_contact(
        deepest_points, signed_clearance, Bodies(*a), Bodies(*b), _Question(*question), paths
    )
