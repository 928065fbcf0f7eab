"""How deeply two shapes overlap.

Convex shapes go to EPA. A mesh that is nearly convex goes there as its hull, and the result is then
settled on its own faces. Any other pair, and a pose that does not settle, goes to `escape`.
"""

import math
from functools import partial

import numpy as np

from carom.backends.cpu.distance.convexity import HullRecord, near_hull
from carom.backends.cpu.distance.escape import find_escape
from carom.backends.cpu.distance.nearest import CONVEX_ROWS_PER_CHUNK
from carom.backends.cpu.distance.on_plane import depth_on_plane
from carom.backends.cpu.distance.settling import OverlapFields, set_apart, settle_on_faces
from carom.geometry.convex.gap import touching_gap
from carom.geometry.convex.kinds import COMPOUND, HALF_SPACE
from carom.geometry.convex.pair import overlap_between
from carom.geometry.vectors import NOWHERE, ZERO, greater, put
from carom.results.distance import Penetration
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import have_a_gap
from carom.shapes.bodies import Bodies, PlainBodies, Table
from carom.shapes.body_bounds import without_shafts
from carom.shapes.body_pairs import lone_body, rows_of
from carom.shapes.convex_sets import shape_set
from carom.shapes.hull import hull_record
from carom.shapes.snapshot import Snapshot

_ROWS_WORTH_A_TABLE = 256  # for the hull of a mesh against a half-space


def penetration(a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
    on_plane = any(table.bodies.shapes["kind"][0] == HALF_SPACE for table in (a, b))
    hull_a, hull_b = _as_hull(a, on_plane, rows), _as_hull(b, on_plane, rows)
    if hull_a is None or hull_b is None:
        if on_plane:
            return depth_on_plane(a, b, rows, workers)
        a, b = (x._replace(bodies=without_shafts(x.bodies)) for x in (a, b))  # for a finite size
        found, unsettled = _blank(rows), np.arange(rows)
    else:
        hulls = (hull_a.record, a.bodies.poses), (hull_b.record, b.bodies.poses)
        found = convex_penetration(*hulls, rows, workers)
        if not (hull_a.concavity or hull_b.concavity):
            return Penetration(*found)
        unsettled = settle_on_faces(a, b, (hull_a.concavity, hull_b.concavity), found, workers)

    def escape(row: int) -> None:
        way = find_escape(rows_of(a, slice(row, row + 1)), rows_of(b, slice(row, row + 1)))
        if way is None:
            set_apart(found, row)
        else:
            found.depth[row], (found.normal[row], found.point_a[row], found.point_b[row]) = way

    parallel_map(escape, unsettled.tolist(), workers)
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
