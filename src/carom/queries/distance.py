"""How far apart two shapes or scenes are, and where."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.transforms import posed
from carom.geometry.vectors import lesser, point_at
from carom.gpu.select import shapes_device
from carom.queries.body_boxes import body_boxes, box_gap, may_meet
from carom.queries.inside import held_vertex
from carom.queries.nearest import Nearest, nearest_points, nothing_near
from carom.queries.tasks import first_placement, for_row, read_operands, rows_per_chunk
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import lengths, worker_limit
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.jit import helper, inline, kernel
from carom.runtime.primitives import int64
from carom.runtime.stored import Record
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import MESH, NO_FACE, Bodies, Body, Filters, Table, body_at


@dataclass(frozen=True, eq=False)
class Distance(Record):
    """Numbers and (3,) points, or arrays of them with a leading axis for a batch.

    - `distance` is 0 where the shapes collide, and inf beyond `max_distance` or for an empty shape.
    - `point_a` and `point_b` are the nearest points, in the world. Where the shapes collide they
      are one point that both hold, and at inf they are NaN.
    - `face_a` and `face_b` are the faces of a mesh that they lie on. They are -1 for other shapes,
      at inf, and where one shape holds the other whole.
    - `body_a` and `body_b` are ids in a scene. They are -1 for a lone shape, and at inf.
    """

    distance: Any
    point_a: Float64Array
    point_b: Float64Array
    face_a: Any
    face_b: Any
    body_a: Any
    body_b: Any


# In tests of two bodies' boxes.
SEARCH_COST = 1 << 13
_WORK_PER_CHECKPOINT = 1 << 20


class BoxedTable(NamedTuple):
    """A table as a kernel sees it, with the boxes of its placements if it has several bodies."""

    bodies: Bodies
    filters: Filters
    boxes: Float64Array


def distance(
    a: Any, b: Any, *, max_distance: ArrayLike = math.inf, workers: int | None = None
) -> Distance:
    """The least distance between two shapes or scenes, with the points and faces that have it.

    It is 0 exactly where `collides` is true. `max_distance`, one number or one for each pose of a
    batch, ends the search sooner; beyond it the distance is inf.

    >>> import carom
    >>> gap = carom.distance(carom.Box([2, 2, 2]), carom.Sphere(1).at(position=[5, 0, 0]))
    >>> gap.distance, gap.point_a.tolist(), gap.point_b.tolist()
    (3.0, [1.0, 0.0, 0.0], [4.0, 0.0, 0.0])
    """
    workers = worker_limit(workers)
    if device := shapes_device(a, b):
        from carom.queries.device.distance import distance_on

        return distance_on(device, a, b, max_distance)
    first, second, batch = read_operands(a, b)
    limits = lengths(max_distance, "max_distance", batch, infinite=True)
    found = measure(first, second, 1 if batch is None else batch, limits, workers)
    return found if batch is not None else found._only_row()


def measure(
    first: Table, second: Table, rows: int, limits: Float64Array, workers: int | None
) -> Distance:
    distances, points = np.empty(rows), np.empty((2, rows, 3))
    numbers = np.empty((4, rows), np.int64)  # both faces, then both bodies
    several = len(first.bodies.shapes) * len(second.bodies.shapes) > 1
    a, b = _boxed(first, several), _boxed(second, several)
    chunks = spans(rows, rows_per_chunk(first, second))
    parallel_map(
        lambda span: _measure(a, b, limits, distances, points, numbers, *span), chunks, workers
    )
    ids = [
        np.full(rows, -1) if table.ids is None else np.append(table.ids, -1)[found]
        for table, found in zip((first, second), numbers[2:], strict=True)
    ]
    return Distance(distances, points[0], points[1], numbers[0], numbers[1], *ids)


def _boxed(table: Table, several: bool) -> BoxedTable:
    boxes = body_boxes(table.bodies, 0.0) if several else np.empty((0, 6))
    return BoxedTable(table.bodies, table.filters, boxes)


@helper
def nearest_solids(a: Body, b: Body, limit: float) -> Nearest:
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
def _least_gap(a: BoxedTable, b: BoxedTable, row: int, i: int, j: int) -> float:
    """Between the boxes of two bodies, or inf if they are not to be tested."""
    if not may_meet(a.filters, i, b.filters, j, False):
        return math.inf
    if len(a.boxes) == 0:
        return 0.0
    first, second = first_placement(a.bodies, row) + i, first_placement(b.bodies, row) + j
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
                gap = _least_gap(a, b, row, i, j)
                if gap < least:
                    likeliest, least = i * columns + j, gap
        i, j = divmod(likeliest, columns) if pairs > 1 else (0, 0)
        for _ in range(pairs):
            limit, gap = lesser(best.distance, for_row(limits, row)), _least_gap(a, b, row, i, j)
            wanted = gap <= limit and gap < math.inf and best.distance > 0.0
            work = after_work(work, SEARCH_COST if wanted and pairs > 1 else 1)
            if wanted:
                first = body_at(a.bodies, first_placement(a.bodies, row) + i)
                second = body_at(b.bodies, first_placement(b.bodies, row) + j)
                found = nearest_solids(first, second, limit)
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
