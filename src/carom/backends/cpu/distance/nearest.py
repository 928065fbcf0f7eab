"""The nearest points of two shapes or scenes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import COMPOUND, HALF_SPACE, is_unbounded
from carom.geometry.transforms import ALLOWANCE
from carom.geometry.vectors import lesser, put
from carom.results.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array, address
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array
from carom.runtime.threads import parallel_map, spans
from carom.search.bodies.walk import WALK_ENTRIES, begin_walk, next_near
from carom.search.frontier import Entries
from carom.search.nearest import (
    Nearest,
    have_a_gap,
    nearest_bodies,
    nearest_sets,
    nothing_near,
    with_reported_faces,
)
from carom.shapes.bodies import Table, body_at
from carom.shapes.body_bounds import may_meet
from carom.shapes.body_pairs import first_instance, for_row, lone_body, rows_of
from carom.shapes.convex_sets import shape_set
from carom.shapes.store.indexed import (
    ROOM_NUMBERS,
    Indexed,
    bodies_at,
    fit_to_row,
    handle_of,
    has_tree,
    id_of,
    is_large,
    opened,
    with_tree,
)

# What a traversal is charged, in tests of two bodies' boxes.
SEARCH_COST = 1 << 13
_WORK_PER_CHECKPOINT = 1 << 20
# Each takes a few milliseconds: a mesh costs as much as a hundred convex pairs.
_ANSWERS_PER_CHUNK, CONVEX_ROWS_PER_CHUNK = 32, 4096
_BODIES_PER_CHUNK = 1024  # of one row, where each has an answer


class _Found(NamedTuple):
    nearest: Nearest
    body_a: int
    body_b: int


def measure(
    a: Table,
    b: Table | None,
    rows: int,
    limits: Float64Array,
    workers: int | None,
    each: bool = False,
) -> Distance:
    """One answer per row, or with `each` one for every body of `a` in every row."""
    per_row = len(a.bodies.shapes) if each else 1
    count = rows * per_row
    distances, vectors = np.empty(count), np.empty((3, count, 3))
    if b is not None and _is_lone_convex(a) and _is_lone_convex(b):
        sides = address(a.bodies.shapes), a.bodies.poses, address(b.bodies.shapes), b.bodies.poses
        step = partial(measure_convex, *sides, 0.0, limits, distances, vectors.reshape(-1, 3))
        parallel_map(lambda span: step(*span), spans(rows, CONVEX_ROWS_PER_CHUNK), workers)
        return _distance(distances, vectors, np.full((4, rows), -1))
    probes = rows * len((a if b is None else b).bodies.shapes), rows * len(a.bodies.shapes)
    a, b = with_tree(a, probes[0]), b and with_tree(b, probes[1])
    numbers, other = np.empty((4, count), np.int64), a if b is None else b
    # A large table that is a batch gets a tree of its own for each row.
    own_trees = is_large(a) and is_large(other) and (a.batch, other.batch) != (None, None)
    shared = has_tree(a) and has_tree(other)

    def work(span: tuple[int, int]) -> None:
        row = span[0] // per_row
        first = handle_of(rows_of(a, slice(row, None)), other, 1)
        second = first if b is None else handle_of(rows_of(b, slice(row, None)), a, 1)
        own_limits = limits[row:] if len(limits) > 1 else limits
        outputs = distances, vectors.reshape(-1, 3), numbers
        measure_bodies(*first[:3], *second[:3], b is None, each, False, own_limits, *outputs, *span)

    if shared:
        chunks = spans(count, _BODIES_PER_CHUNK if each else 1)
    else:
        step_rows = 1 if own_trees else max(_ANSWERS_PER_CHUNK // max(per_row, 1), 1)
        chunks = [(i * per_row, j * per_row) for i, j in spans(rows * bool(per_row), step_rows)]
    parallel_map(work, chunks, workers)
    return _distance(distances, vectors, numbers)


def _distance(distances: Float64Array, vectors: Float64Array, numbers: Int64Array) -> Distance:
    face_a, face_b, body_a, body_b = numbers
    return Distance(distances, vectors[0], vectors[1], face_a, face_b, body_a, body_b, vectors[2])


def _is_lone_convex(table: Table) -> bool:
    may_be = table.ids is None and not table.meshes_only
    return may_be and int(table.bodies.shapes["kind"][0]) not in COMPOUND


@inline
def _put_vectors(vectors: Float64Array, row: int, found: Nearest) -> None:
    """`vectors` is every `point_a`, then every `point_b`, then every normal; or it is empty."""
    if len(vectors):
        count = len(vectors) // 3
        put(vectors[row], found.point_a)
        put(vectors[count + row], found.point_b)
        put(vectors[2 * count + row], found.normal)


@kernel
def measure_convex(
    records_a: int,
    poses_a: Float64Array,
    records_b: int,
    poses_b: Float64Array,
    enough: float,
    limits: Float64Array,
    distances: Float64Array,
    vectors: Float64Array,
    start: int,
    stop: int,
) -> float:
    """Two lone convex shapes need no traversal, which would cost as much as their GJK.

    Outputs that are empty are left out. Returns the last distance, or NaN for two half-spaces.
    """
    a, b, found = bodies_at(records_a, poses_a, 1), bodies_at(records_b, poses_b, 1), nothing_near()
    for row in range(start, stop):
        first, second, limit = lone_body(a, row), lone_body(b, row), for_row(limits, row)
        if first.kind == HALF_SPACE and second.kind == HALF_SPACE:
            return math.nan
        found = nothing_near()
        if have_a_gap(first, second):
            nearest = nearest_sets(shape_set(first), shape_set(second), enough, limit)
            found = nearest if nearest.distance <= limit else found
        if len(distances):
            distances[row] = found.distance
        _put_vectors(vectors, row, found)
    return found.distance


@inline
def after_work(work: int, more: int) -> int:
    """The work among the bodies of scenes since Ctrl-C was last let in."""
    if work < _WORK_PER_CHECKPOINT:
        return work + more
    allow_interrupt()
    return more


@inline
def _nearest_pair(
    a: Indexed, b: Indexed, row: int, body: int, within: bool, enough: float, limit: float
) -> _Found:
    """The nearest bodies in a row of the batch. Of `a` only one takes part, unless `body` is -1."""
    stack = Entries(local_array(WALK_ENTRIES, np.float64), local_array(WALK_ENTRIES, np.int64))
    best, work = _Found(nothing_near(), int64(-1), int64(-1)), 0
    slot = int64(a.tree.homes[body]) if body >= 0 else 0
    depth = begin_walk(stack, slot) if slot >= 0 else 0
    while best.nearest.distance > enough:
        wanted = lesser(best.nearest.distance, limit)
        i, j, _, depth = next_near(a.tree, b.tree, within, wanted * ALLOWANCE, stack, depth)
        if i < 0:
            break
        i, j = (j, i) if within and body < 0 and j < i else (i, j)
        work = after_work(work, SEARCH_COST)
        if may_meet(a.filters, i, b.filters, j, within):
            first = body_at(a.bodies, first_instance(a.bodies, row) + i)
            second = body_at(b.bodies, first_instance(b.bodies, row) + j)
            found = nearest_bodies(first, second, enough, wanted)
            if found.distance < best.nearest.distance:
                best = _Found(with_reported_faces(found, first, second), i, j)
    return best


@kernel
def measure_bodies(
    records_a: int,
    poses_a: Float64Array,
    header_a: Int64Array,
    records_b: int,
    poses_b: Float64Array,
    header_b: Int64Array,
    within: bool,
    each: bool,
    any_within: bool,
    limits: Float64Array,
    distances: Float64Array,
    vectors: Float64Array,
    numbers: Int64Array,
    start: int,
    stop: int,
) -> tuple[float, int, int, int, int]:
    """Find the answers from `start` on, whose first row is row 0 of the handles and the limits.

    With `any_within`, any pair within the limit will do. `numbers` are both faces, then both
    bodies. Outputs that are empty are left out, and the last distance and numbers are returned.
    That distance is NaN for two lone shapes that are both unbounded.
    """
    a = opened(records_a, poses_a, header_a, local_array(ROOM_NUMBERS, np.float64))
    b = a if within else opened(records_b, poses_b, header_b, local_array(ROOM_NUMBERS, np.float64))
    per_row, fitted = len(a.bodies.shapes) if each else 1, -1
    are_lone = len(a.bodies.shapes) == 1 and len(b.bodies.shapes) == 1  # so no box is looked at
    distance, found = math.inf, (int64(-1), int64(-1), int64(-1), int64(-1))
    are_shapes = are_lone and len(a.ids) + len(b.ids) == 0
    if are_shapes and is_unbounded(a.bodies.shapes[0].kind) & is_unbounded(b.bodies.shapes[0].kind):
        return math.nan, found[0], found[1], found[2], found[3]
    for answer in range(start, stop):
        row, body = (
            (answer // per_row - start // per_row, answer % per_row)
            if each
            else (answer - start, -1)
        )
        if row != fitted and not are_lone:
            fit_to_row(a, row, fitted < 0)
            if not within:
                fit_to_row(b, row, fitted < 0)
        limit, fitted = for_row(limits, row), row
        nearest, i, j = _nearest_pair(a, b, row, body, within, limit if any_within else 0.0, limit)
        distance, found = (
            nearest.distance,
            (nearest.face_a, nearest.face_b, id_of(a, i), id_of(b, j)),
        )
        _put_vectors(vectors, answer, nearest)
        if len(distances):
            distances[answer] = distance
            numbers[0, answer], numbers[1, answer], numbers[2, answer], numbers[3, answer] = found
    return distance, found[0], found[1], found[2], found[3]
