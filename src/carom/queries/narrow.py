"""Which tasks collide, or come within a margin: the part of `collides` after the broad phase."""

from typing import NamedTuple

import numpy as np

from carom.methods.brute import Brute
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.methods.method import Method
from carom.queries.inside import mark_contained
from carom.queries.nearest import nearest_points
from carom.queries.tasks import for_row
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import MESH, Bodies, Table, body_at

_TASKS_PER_CHUNK = 512


class Criterion(NamedTuple):
    method: Method
    margins: Float64Array | None  # one, or one a row; None for none


def mark_colliding(
    criterion: Criterion,
    a: Table,
    b: Table,
    tasks: Int64Array,
    hits: BoolArray,
    workers: int | None,
) -> None:
    """Set `hits` for the row of each task that collides."""
    method, margins = criterion
    if margins is None:
        method._mark_meeting(a, b, tasks, hits, workers)
    if margins is not None or not (a.meshes_only and b.meshes_only):
        arguments = (
            a.bodies,
            b.bodies,
            np.empty(0) if margins is None else margins,
            not isinstance(method, Brute),
            hits,
        )
        chunks = [tasks[start:stop] for start, stop in spans(len(tasks), _TASKS_PER_CHUNK)]
        parallel_map(lambda chunk: _mark_within(*arguments, chunk), chunks, workers)
    if len(hits) != 1 or not hits[0]:
        mark_contained(a.bodies, b.bodies, tasks, hits, workers)


@kernel
def _mark_within(
    a: Bodies, b: Bodies, margins: Float64Array, cull: bool, hits: BoolArray, tasks: Int64Array
) -> None:
    """With no margins, pairs of meshes are left to the method."""
    for k in range(len(tasks)):
        row = tasks[k, ROW]
        if hits[row]:
            continue
        first, second = body_at(a, tasks[k, PLACEMENT_A]), body_at(b, tasks[k, PLACEMENT_B])
        if len(margins) or first.kind != MESH or second.kind != MESH:
            margin = for_row(margins, row) if len(margins) else 0.0
            if nearest_points(first, second, margin, margin, cull).distance <= margin:
                hits[row] = True
