"""The time of impact of shapes in rigid motion: a broad phase on their paths, then each pair."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion, MovingBodies, RigidQuery, Wanted
from carom.backends.cpu.ccd.paths import BODY_A, BODY_B, SOONEST, near_paths
from carom.backends.cpu.distance.depths import measure_with_depths
from carom.backends.cpu.distance.nearest import SEARCH_COST, after_work
from carom.backends.cpu.overlap.allowance import stand_ins
from carom.backends.cpu.overlap.collide import collides
from carom.geometry.ccd.advancement import MeasureGap, clearance, signed_clearance
from carom.geometry.vectors import add, greater, lesser, put, scaled, subtract
from carom.methods.tree import Tree
from carom.results.impact import Impact
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import from_bits
from carom.runtime.threads import parallel_map
from carom.search.motion.body_paths import twist_of
from carom.search.motion.contact import LATEST, Terms, first_contact_of
from carom.search.nearest import Nearest, deepest_points, nearest_bodies
from carom.shapes.bodies import Bodies, Body, PlainBodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, for_row, rows_of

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
        times[_colliding_at_end(query, np.arange(rows), workers)] = LATEST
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
        times[late] = LATEST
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
        least, end = for_row(question.min_distances, row), lesser(times[row], 1.0)
        terms = Terms(
            least, question.tolerance, question.most_tolerance, question.any_time, is_described, end
        )
        hit = first_contact_of(at_start, measure, first, motion_a, second, motion_b, terms)
        if hit.distance < times[row]:
            times[row] = hit.distance
            if is_described:
                put(
                    question.points[row],
                    add(hit.point_a, scaled(subtract(hit.point_b, hit.point_a), 0.5)),
                )
                put(question.normals[row], hit.normal)
                question.bodies[row, 0], question.bodies[row, 1] = path[BODY_A], path[BODY_B]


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
