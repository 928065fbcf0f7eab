"""How deeply two shapes overlap.

Convex shapes go to EPA. A mesh that is nearly convex goes there as its hull, and the result is then
shortened on its own faces. Any other pair is searched by `search/depth/`.
"""

import math
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.distance.convexity import HullRecord, near_hull
from carom.backends.cpu.distance.nearest import CONVEX_ROWS_PER_CHUNK
from carom.backends.cpu.distance.on_plane import depth_on_plane
from carom.backends.cpu.overlap.collide import collides
from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.geometry.convex.gap import touching_gap
from carom.geometry.convex.kinds import COMPOUND, HALF_SPACE, MESH
from carom.geometry.convex.pair import overlap_between
from carom.geometry.vectors import NOWHERE, ZERO, dot, greater, point_at, put, subtract
from carom.methods.tree import Tree
from carom.results.distance import Penetration
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.depth.escape import Escape, correct_escape, find_escape
from carom.search.nearest import deepest_points, have_a_gap
from carom.shapes.bodies import Bodies, PlainBodies, Table, body_at
from carom.shapes.body_bounds import without_shafts
from carom.shapes.body_pairs import (
    INSTANCE_A,
    INSTANCE_B,
    ROW,
    lone_body,
    row_body_pairs,
    rows_of,
)
from carom.shapes.convex_sets import shape_set
from carom.shapes.hull import hull_record
from carom.shapes.snapshot import Snapshot

_ROWS_WORTH_A_TABLE = 256  # for the hull of a mesh against a half-space
# Each takes a few milliseconds, unless the overlaps are deep.
_SEARCHES_PER_CHUNK, _CORRECTIONS_PER_CHUNK = 8, 128
# How a body compares with its hull. A pair is as far from convex as the further of its bodies.
_CONVEX, _NEARLY_CONVEX, _NOT_CONVEX = range(3)


class OverlapFields(NamedTuple):
    """The fields of `Penetration`, for a kernel to fill."""

    depth: Float64Array
    normal: Float64Array
    point_a: Float64Array
    point_b: Float64Array


def penetration(a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
    """For two lone shapes."""
    on_plane = any(table.bodies.shapes["kind"][0] == HALF_SPACE for table in (a, b))
    hull_a, hull_b = _as_hull(a, on_plane, rows), _as_hull(b, on_plane, rows)
    form = max(_form_of(hull_a), _form_of(hull_b))
    if hull_a is None or hull_b is None:
        if on_plane:
            return depth_on_plane(a, b, rows, workers)
        found, chosen = _blank(rows), np.arange(rows)
    else:
        hulls = (hull_a.record, a.bodies.poses), (hull_b.record, b.bodies.poses)
        found = convex_penetration(*hulls, rows, workers)
        if form == _CONVEX:
            return Penetration(*found)
        chosen = np.flatnonzero(~np.isnan(found.point_a[:, 0]))
    chosen = _colliding(a, b, chosen, found, workers)
    if form == _NEARLY_CONVEX and len(chosen):
        in_a_hollow = np.zeros(len(chosen), np.bool_)
        for table, hull, points in ((a, hull_a, found.point_a), (b, hull_b, found.point_b)):
            if _form_of(hull) == _NEARLY_CONVEX:
                bodies = rows_of(table, chosen).bodies
                in_a_hollow |= nearest_faces(bodies, points[chosen], workers, touching=True)[1] < 0
        chosen = chosen[in_a_hollow]  # elsewhere the meshes touch where their hulls do
    _search(a, b, row_body_pairs(a, b, rows)[chosen], form, found, workers)
    return Penetration(*found)


def _colliding(
    a: Table, b: Table, rows: Int64Array, found: OverlapFields, workers: int | None
) -> Int64Array:
    """Those of some rows that collide. The others are marked as apart."""
    if not len(rows):
        return rows
    meet = collides(rows_of(a, rows), rows_of(b, rows), len(rows), Criterion(Tree(), None), workers)
    found.depth[rows[~meet]] = found.normal[rows[~meet]] = 0
    found.point_a[rows[~meet]] = found.point_b[rows[~meet]] = np.nan
    return rows[meet]


def penetration_of_pairs(a: Table, b: Table, pairs: Int64Array, workers: int | None) -> Penetration:
    """A row for each of some body pairs that collide."""
    found, at_a, at_b = _blank(len(pairs)), pairs[:, INSTANCE_A], pairs[:, INSTANCE_B]
    (hulls_a, forms_a), (hulls_b, forms_b) = _as_hulls(a, at_a), _as_hulls(b, at_b)
    forms, numbered = np.maximum(forms_a, forms_b), pairs.copy()
    on_plane = (hulls_a["kind"] == HALF_SPACE) | (hulls_b["kind"] == HALF_SPACE)
    forms[on_plane & (forms == _NEARLY_CONVEX)] = _CONVEX
    chosen, numbered[:, ROW] = np.flatnonzero(forms != _NOT_CONVEX), np.arange(len(pairs))
    first = hulls_a[chosen], a.bodies.poses[at_a[chosen]]
    second = hulls_b[chosen], b.bodies.poses[at_b[chosen]]
    of_hulls = convex_penetration(first, second, len(chosen), workers)
    for whole, part in zip(found, of_hulls, strict=True):
        whole[chosen] = part
    for form in (_NEARLY_CONVEX, _NOT_CONVEX):
        _search(a, b, numbered[forms == form], form, found, workers)
    return Penetration(*found)


def _blank(rows: int) -> OverlapFields:
    return OverlapFields(np.empty(rows), *np.empty((3, rows, 3)))


def convex_penetration(
    a: PlainBodies, b: PlainBodies, rows: int, workers: int | None
) -> OverlapFields:
    """For convex shapes. Each side has one shape or one per row, and so for its poses."""
    found = _blank(rows)
    step = partial(_overlap, a[:], b[:], *found)
    parallel_map(lambda span: step(*span), spans(rows, CONVEX_ROWS_PER_CHUNK), workers)
    return found


def _as_hull(table: Table, on_plane: bool, rows: int) -> HullRecord | None:
    """Against a half-space, any mesh is as deep as its hull."""
    (owner,) = table.owners
    if not (table.meshes_only and isinstance(owner, Snapshot)):
        is_convex = table.bodies.shapes["kind"][0] not in COMPOUND
        return HullRecord(table.bodies.shapes, np.empty(0), 0.0) if is_convex else None
    if on_plane:
        return HullRecord(*hull_record(owner, one_list=rows < _ROWS_WORTH_A_TABLE), 0.0)
    return near_hull(owner)


def _form_of(hull: HullRecord | None) -> int:
    return _NOT_CONVEX if hull is None else _NEARLY_CONVEX if hull.concavity else _CONVEX


def _as_hulls(table: Table, instances: Int64Array) -> tuple[Array, Int64Array]:
    """The record for EPA and the form of each instance. Each mesh is looked at once."""
    bodies = instances % len(table.bodies.shapes)
    records, forms = table.bodies.shapes[bodies], np.full(len(bodies), _CONVEX)
    forms[np.isin(records["kind"], COMPOUND)] = _NOT_CONVEX
    meshes = np.flatnonzero(records["kind"] == MESH)
    # Snapshots may share a tree, but each has its own `facing`.
    _, firsts, groups = np.unique(records["facing"][meshes], return_index=True, return_inverse=True)
    hulls = [near_hull(cast(Snapshot, table.owners[k])) for k in bodies[meshes[firsts]].tolist()]
    distinct = records[meshes[firsts]]
    for place, hull in enumerate(hulls):
        if hull is not None:
            distinct[place] = hull.record[0]
    records[meshes], forms[meshes] = distinct[groups], np.array([*map(_form_of, hulls)])[groups]
    return records, forms


def _search(
    a: Table, b: Table, pairs: Int64Array, form: int, found: OverlapFields, workers: int | None
) -> None:
    """Fill the rows of body pairs that collide. If nearly convex, they hold those of the hulls."""
    from_hulls = form == _NEARLY_CONVEX
    first, second = without_shafts(a.bodies)[:], without_shafts(b.bodies)[:]  # for a finite size

    def search(span: tuple[int, int]) -> None:
        _escape(first, second, pairs[slice(*span)], from_hulls, *found)

    chunk = _CORRECTIONS_PER_CHUNK if from_hulls else _SEARCHES_PER_CHUNK
    parallel_map(search, spans(len(pairs), chunk), workers)


@kernel
def _escape(
    a: PlainBodies,
    b: PlainBodies,
    pairs: Int64Array,
    from_hulls: bool,
    depths: Float64Array,
    normals: Float64Array,
    points_a: Float64Array,
    points_b: Float64Array,
) -> None:
    for pair in pairs:
        first, second = body_at(Bodies(*a), pair[INSTANCE_A]), body_at(Bodies(*b), pair[INSTANCE_B])
        row = pair[ROW]
        if first.kind == HALF_SPACE or second.kind == HALF_SPACE:
            _, point_a, point_b, normal, _, _ = deepest_points(first, second, -math.inf, math.inf)
            depth = greater(dot(normal, subtract(point_a, point_b)), 0.0)
            found = Escape(depth, normal, point_a, point_b)
        elif from_hulls:
            found = correct_escape(first, second, point_at(normals, row), depths[row])
        else:
            found = find_escape(first, second)
        depths[row] = found.depth
        put(normals[row], found.normal)
        put(points_a[row], found.point_a)
        put(points_b[row], found.point_b)


@kernel
def _overlap(
    plain_a: PlainBodies,
    plain_b: PlainBodies,
    depths: Float64Array,
    normals: Float64Array,
    points_a: Float64Array,
    points_b: Float64Array,
    start: int,
    stop: int,
) -> None:
    a, b = Bodies(*plain_a), Bodies(*plain_b)
    for row in range(start, stop):
        first, second = lone_body(a, row), lone_body(b, row)
        depth, normal, point_a, point_b = 0.0, ZERO, NOWHERE, NOWHERE
        if have_a_gap(first, second):
            set_a, set_b = shape_set(first), shape_set(second)
            tolerance = touching_gap(set_a, set_b)
            gap = overlap_between(set_a, set_b, -math.inf, tolerance)
            if gap.distance <= tolerance:
                depth, normal, point_a, point_b = (
                    greater(-gap.distance, 0.0),
                    gap.normal,
                    gap.point_a,
                    gap.point_b,
                )
        depths[row] = depth
        put(normals[row], normal)
        put(points_a[row], point_a)
        put(points_b[row], point_b)
