"""Signed distances between bodies: where they collide, minus the depth of the deepest pair."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.distance.nearest import measure
from carom.backends.cpu.distance.penetration import convex_penetration, penetration
from carom.backends.cpu.overlap.broad_phase import near_body_pairs
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.geometry.convex.kinds import COMPOUND, MESH
from carom.methods.tree import Tree
from carom.results.distance import Distance, Penetration
from carom.runtime.arrays import Float64Array, Int64Array
from carom.shapes.bodies import NO_FACE, Bodies, Table, lone_table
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
    depth, normal, point_a, point_b = vars(_penetrations(a, other, pairs, workers)).values()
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


def _penetrations(a: Table, b: Table, pairs: Int64Array, workers: int | None) -> Penetration:
    """Convex pairs go in one batch, and the others in a batch for each two bodies."""
    found = Penetration(np.empty(len(pairs)), *np.empty((3, len(pairs), 3)))
    at_a, at_b = pairs[:, INSTANCE_A], pairs[:, INSTANCE_B]
    i, j = at_a % len(a.bodies.shapes), at_b % len(b.bodies.shapes)

    def keep(chosen: Int64Array, part: Penetration) -> None:
        for whole, values in zip(vars(found).values(), vars(part).values(), strict=True):
            whole[chosen] = values

    def lone(table: Table, body: int, instances: Int64Array) -> Table:
        record, poses = table.bodies.shapes[body : body + 1], table.bodies.poses[instances]
        return lone_table(record, table.owners[body], poses, len(poses), record["kind"][0] == MESH)

    kinds = a.bodies.shapes["kind"][i], b.bodies.shapes["kind"][j]
    has_compound = np.isin(kinds, COMPOUND).any(axis=0)
    chosen = np.flatnonzero(~has_compound)
    first = Bodies(a.bodies.shapes[i[chosen]], a.bodies.poses[at_a[chosen]])
    second = Bodies(b.bodies.shapes[j[chosen]], b.bodies.poses[at_b[chosen]])
    keep(chosen, Penetration(*convex_penetration(first, second, len(chosen), workers)))
    groups: dict[tuple[int, int], list[int]] = {}
    for k in np.flatnonzero(has_compound).tolist():
        groups.setdefault((i[k], j[k]), []).append(k)
    for (body_a, body_b), members in groups.items():
        tables = lone(a, body_a, at_a[members]), lone(b, body_b, at_b[members])
        keep(np.array(members), penetration(*tables, len(members), workers))
    return found
