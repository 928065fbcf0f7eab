"""Signed distances between bodies: where they collide, minus the depth of the deepest pair."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.distance.nearest import measure
from carom.backends.cpu.distance.penetration import penetration_of_pairs
from carom.backends.cpu.overlap.broad_phase import near_body_pairs
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.methods.tree import Tree
from carom.results.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array
from carom.shapes.bodies import NO_FACE, Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, rows_of


def measure_with_depths(
    a: Table,
    b: Table | None,
    rows: int,
    limits: Float64Array,
    signed: bool,
    each: bool,
    workers: int | None,
) -> Distance:
    found = measure(a, b, rows, limits, workers, each)
    if signed:
        _give_depths(found, a, b, each, workers)
    return found


def _give_depths(
    found: Distance, a: Table, b: Table | None, each: bool, workers: int | None
) -> None:
    """Change the answers of `measure` that are 0, in place."""
    count, other = len(a.bodies.shapes), a if b is None else b
    rows = np.unique(np.flatnonzero(found.distance == 0) // (max(count, 1) if each else 1))
    if not len(rows):
        return
    a, other = rows_of(a, rows), rows_of(other, rows)
    pairs = _colliding_pairs(a, None if b is None else other, len(rows), workers)
    depth, normal, point_a, point_b = vars(penetration_of_pairs(a, other, pairs, workers)).values()
    answers = rows[pairs[:, ROW]]
    i, j = pairs[:, INSTANCE_A] % count, pairs[:, INSTANCE_B] % len(other.bodies.shapes)
    if each and b is None:  # each pair is also seen from its second body
        answers, depth, normal = (
            np.tile(answers, 2),
            np.tile(depth, 2),
            np.vstack([normal, -normal]),
        )
        point_a, point_b = np.vstack([point_a, point_b]), np.vstack([point_b, point_a])
        i, j = np.concatenate([i, j]), np.concatenate([j, i])
    answers = answers * count + i if each else answers
    order = np.lexsort((j, i, -depth, answers))
    order = order[normal[order].any(axis=1)]  # a bare touch may have no normal, and stays as it is
    deepest = order[np.diff(answers[order], prepend=-1) != 0]
    answers = answers[deepest]
    found.distance[answers], found.normal[answers] = 0.0 - depth[deepest], normal[deepest]
    found.point_a[answers], found.point_b[answers] = point_a[deepest], point_b[deepest]
    found.face_a[answers] = found.face_b[answers] = NO_FACE
    for ids, table, bodies in ((found.body_a, a, i), (found.body_b, other, j)):
        if table.ids is not None:
            ids[answers] = table.ids[bodies[deepest]]


def _colliding_pairs(a: Table, b: Table | None, rows: int, workers: int | None) -> Int64Array:
    kept = [np.empty((0, 3), np.int64)]
    for pairs in near_body_pairs(a, b, np.zeros(rows, np.bool_), 0.0):
        alone, hits = pairs.copy(), np.zeros(len(pairs), np.bool_)
        alone[:, ROW] = np.arange(len(pairs))
        mark_colliding(Criterion(Tree(), None), a, a if b is None else b, alone, hits, workers)
        kept.append(pairs[hits])
    return np.concatenate(kept)
