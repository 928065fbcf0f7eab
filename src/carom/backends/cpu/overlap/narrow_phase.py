"""Which tasks collide, or come within a margin: the part of `collides` after the broad phase."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.geometry.convex.kinds import MESH
from carom.methods.brute import Brute
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.containment import mark_contained
from carom.search.nearest import nearest_points
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, for_row

_BODY_PAIRS_PER_CHUNK = 512


def mark_colliding(
    criterion: Criterion,
    a: Table,
    b: Table,
    body_pairs: Int64Array,
    hits: BoolArray,
    workers: int | None,
) -> None:
    """Set `hits` for the row of each task that collides."""
    method, margins = criterion
    if margins is None:
        method._mark_meeting(a, b, body_pairs, hits, workers)
    if margins is not None or not (a.meshes_only and b.meshes_only):
        arguments = (
            a.bodies,
            b.bodies,
            np.empty(0) if margins is None else margins,
            not isinstance(method, Brute),
            hits,
        )
        chunks = [
            body_pairs[start:stop] for start, stop in spans(len(body_pairs), _BODY_PAIRS_PER_CHUNK)
        ]
        parallel_map(lambda chunk: _mark_within(*arguments, chunk), chunks, workers)
    if len(hits) != 1 or not hits[0]:
        mark_contained(a.bodies, b.bodies, body_pairs, hits, workers)


@kernel
def _mark_within(
    a: Bodies, b: Bodies, margins: Float64Array, cull: bool, hits: BoolArray, body_pairs: Int64Array
) -> None:
    """With no margins, pairs of meshes are left to the method."""
    for k in range(len(body_pairs)):
        row = body_pairs[k, ROW]
        if hits[row]:
            continue
        first, second = body_at(a, body_pairs[k, INSTANCE_A]), body_at(b, body_pairs[k, INSTANCE_B])
        if len(margins) or first.kind != MESH or second.kind != MESH:
            margin = for_row(margins, row) if len(margins) else 0.0
            if nearest_points(first, second, margin, margin, cull).distance <= margin:
                hits[row] = True
