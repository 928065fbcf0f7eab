"""The narrow phase: which of the body pairs from a broad phase collide, within their margins."""

from functools import partial
from typing import cast

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.allowance import stand_ins
from carom.geometry.convex.kinds import MESH
from carom.methods.brute import Brute
from carom.methods.tree import Tree
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.containment import mark_contained
from carom.search.nearest import deepest_points, nearest_points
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
    """Set `hits` for the row of each body pair that collides."""
    method, margins = criterion
    if margins is not None and margins.min() < 0:
        allows = np.broadcast_to(margins < 0, hits.shape)[body_pairs[:, ROW]]
        _mark_too_deep(criterion, a, b, body_pairs[allows], hits, workers)
        body_pairs = body_pairs[~allows]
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
        parallel_map(lambda chunk: _mark_within(*arguments, chunk), _in_chunks(body_pairs), workers)
    if len(hits) != 1 or not hits[0]:
        mark_contained(a.bodies, b.bodies, body_pairs, hits, workers)


def _mark_too_deep(
    criterion: Criterion,
    a: Table,
    b: Table,
    body_pairs: Int64Array,
    hits: BoolArray,
    workers: int | None,
) -> None:
    """For rows with negative margins. Only the pairs that collide at all need stand-ins."""
    alone, meet = body_pairs.copy(), np.zeros(len(body_pairs), np.bool_)
    alone[:, ROW] = np.arange(len(alone))
    mark_colliding(criterion._replace(margins=None), a, b, alone, meet, workers)
    margins = cast(Float64Array, criterion.margins)
    for first, second, pairs, _, depth, are_inset in stand_ins(
        a, b, body_pairs[meet], margins, workers
    ):
        if are_inset:
            mark_colliding(Criterion(Tree(), None), first, second, pairs, hits, workers)
        else:
            mark = partial(_mark_deeper, first.bodies, second.bodies, depth, hits)
            parallel_map(mark, _in_chunks(pairs), workers)


def _in_chunks(body_pairs: Int64Array) -> list[Int64Array]:
    return [body_pairs[start:stop] for start, stop in spans(len(body_pairs), _BODY_PAIRS_PER_CHUNK)]


@kernel
def _mark_deeper(
    a: Bodies, b: Bodies, depth: float, hits: BoolArray, body_pairs: Int64Array
) -> None:
    for pair in body_pairs:
        if not hits[pair[ROW]]:
            first, second = body_at(a, pair[INSTANCE_A]), body_at(b, pair[INSTANCE_B])
            if deepest_points(first, second, -depth, -depth).distance <= -depth:
                hits[pair[ROW]] = True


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
