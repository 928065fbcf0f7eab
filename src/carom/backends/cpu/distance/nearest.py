"""The nearest points of two shapes or scenes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.geometry.transforms import posed
from carom.geometry.vectors import NOWHERE, lesser, point_at, put
from carom.results.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map, spans
from carom.search.containment import held_vertex
from carom.search.nearest import Nearest, have_a_gap, nearest_points, nearest_sets, nothing_near
from carom.shapes.bodies import NO_FACE, Bodies, Body, Filters, PlainBodies, Table, body_at
from carom.shapes.body_bounds import body_boxes, box_gap, may_meet
from carom.shapes.body_pairs import first_instance, for_row, lone_body
from carom.shapes.convex_sets import shape_set

# What a traversal is charged, in tests of two bodies' boxes.
SEARCH_COST = 1 << 13
_WORK_PER_CHECKPOINT = 1 << 20
# Each takes a few milliseconds: a mesh costs as much as a hundred convex pairs.
_ROWS_PER_CHUNK, CONVEX_ROWS_PER_CHUNK = 32, 4096


class BoxedTable(NamedTuple):
    """A table as a kernel sees it, with the boxes of its instances if it has several bodies."""

    bodies: Bodies
    filters: Filters
    boxes: Float64Array


def measure(
    a: Table, b: Table | None, rows: int, limits: Float64Array, workers: int | None
) -> Distance:
    within, b = b is None, a if b is None else b
    distances, points = np.empty(rows), np.empty((2, rows, 3))
    if _is_lone_convex(a) and _is_lone_convex(b):
        step = partial(_measure_convex, a.bodies[:], b.bodies[:], limits, distances, points)
        parallel_map(lambda span: step(*span), spans(rows, CONVEX_ROWS_PER_CHUNK), workers)
        return Distance(distances, points[0], points[1], *np.full((4, rows), -1))
    numbers = np.empty((4, rows), np.int64)  # both faces, then both bodies
    several = len(a.bodies.shapes) * len(b.bodies.shapes) > 1
    boxed = _boxed(a, several), _boxed(b, several)
    chunks = spans(rows, _ROWS_PER_CHUNK)
    parallel_map(
        lambda span: _measure(*boxed, within, limits, distances, points, numbers, *span),
        chunks,
        workers,
    )
    ids = [
        np.full(rows, -1) if table.ids is None else np.append(table.ids, -1)[found]
        for table, found in zip((a, b), numbers[2:], strict=True)
    ]
    return Distance(distances, points[0], points[1], numbers[0], numbers[1], *ids)


def _is_lone_convex(table: Table) -> bool:
    return table.ids is None and not table.meshes_only


@kernel
def _measure_convex(
    plain_a: PlainBodies,
    plain_b: PlainBodies,
    limits: Float64Array,
    distances: Float64Array,
    points: Float64Array,
    start: int,
    stop: int,
) -> None:
    """Two lone convex shapes need no traversal, which would cost as much as their GJK."""
    a, b = Bodies(*plain_a), Bodies(*plain_b)
    for row in range(start, stop):
        first, second, limit = lone_body(a, row), lone_body(b, row), for_row(limits, row)
        distance, point_a, point_b = math.inf, NOWHERE, NOWHERE
        if have_a_gap(first, second):
            found = nearest_sets(shape_set(first), shape_set(second), 0.0, limit)
            if found[0] <= limit:
                distance, point_a, point_b = found
        distances[row] = distance
        put(points[0, row], point_a)
        put(points[1, row], point_b)


def _boxed(table: Table, several: bool) -> BoxedTable:
    boxes = body_boxes(table.bodies, 0.0) if several else np.empty((0, 6))
    return BoxedTable(table.bodies, table.filters, boxes)


@helper
def nearest_bodies(a: Body, b: Body, limit: float) -> Nearest:
    """As `nearest_points`, but a body that is inside the other is at 0."""
    # Where meshes cross, a search for just that finds it far sooner than one for the least gap.
    found = nearest_points(a, b, 0.0, 0.0 if a.kind == MESH and b.kind == MESH else limit, True)
    if found.distance > 0.0 and (a.kind == MESH or b.kind == MESH):
        for outer, inner in ((a, b), (b, a)):
            vertex = held_vertex(outer, inner) if outer.kind == MESH else -1
            if vertex >= 0:
                point = posed(inner.pose, point_at(inner.vertices, vertex))
                return Nearest(0.0, point, point, int64(NO_FACE), int64(NO_FACE))
        if a.kind == b.kind and limit > 0.0:
            return nearest_points(a, b, 0.0, limit, True)
    return found


@inline
def _least_gap(a: BoxedTable, b: BoxedTable, within: bool, row: int, i: int, j: int) -> float:
    """The gap between the boxes of two bodies, or inf if they are not to be tested."""
    if (within and i >= j) or not may_meet(a.filters, i, b.filters, j, within):
        return math.inf
    if len(a.boxes) == 0:
        return 0.0
    first, second = first_instance(a.bodies, row) + i, first_instance(b.bodies, row) + j
    return box_gap(a.boxes, first, b.boxes, second)


@inline
def after_work(work: int, more: int) -> int:
    """The work among the bodies of scenes since Ctrl-C was last let in."""
    if work < _WORK_PER_CHECKPOINT:
        return work + more
    allow_interrupt()
    return more


@kernel
def _measure(
    a: BoxedTable,
    b: BoxedTable,
    within: bool,
    limits: Float64Array,
    distances: Float64Array,
    points: Float64Array,
    numbers: Int64Array,
    start: int,
    stop: int,
) -> None:
    """The pair whose boxes are closest goes first, so that its distance rules out most others."""
    columns = len(b.bodies.shapes)
    pairs = len(a.bodies.shapes) * columns
    work = 0
    for row in range(start, stop):
        best, body_a, body_b = nothing_near(), -1, -1
        likeliest, least = 0, math.inf
        for i in range(len(a.bodies.shapes) if pairs > 1 else 0):
            work = after_work(work, columns)
            for j in range(columns):
                gap = _least_gap(a, b, within, row, i, j)
                if gap < least:
                    likeliest, least = i * columns + j, gap
        i, j = divmod(likeliest, columns) if pairs > 1 else (0, 0)
        for _ in range(pairs):
            limit, gap = (
                lesser(best.distance, for_row(limits, row)),
                _least_gap(a, b, within, row, i, j),
            )
            wanted = gap <= limit and gap < math.inf and best.distance > 0.0
            work = after_work(work, SEARCH_COST if wanted and pairs > 1 else 1)
            if wanted:
                first = body_at(a.bodies, first_instance(a.bodies, row) + i)
                second = body_at(b.bodies, first_instance(b.bodies, row) + j)
                found = nearest_bodies(first, second, limit)
                if found.distance < best.distance:
                    best, body_a, body_b = found, i, j
            j += 1
            if j == columns:
                i, j = i + 1 if i + 1 < len(a.bodies.shapes) else 0, 0
        distances[row] = best.distance
        for axis in range(3):
            points[0, row, axis], points[1, row, axis] = best.point_a[axis], best.point_b[axis]
        numbers[0, row], numbers[1, row] = best.face_a, best.face_b
        numbers[2, row], numbers[3, row] = body_a, body_b
