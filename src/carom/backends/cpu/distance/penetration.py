"""How deeply two shapes overlap: by EPA where both are convex, and otherwise by `escape`."""

import weakref

import numpy as np

from carom.backends.cpu.distance.escape import find_escape
from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.convex.pair import overlap_between, touching_gap
from carom.geometry.vectors import greater
from carom.results.distance import Penetration
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import have_a_gap
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import first_instance, rows_of
from carom.shapes.convex_sets import element_set
from carom.shapes.hull import is_convex, supported_record
from carom.shapes.snapshot import Snapshot

_ROWS_PER_CHUNK = 2048
_convexity: "weakref.WeakKeyDictionary[Snapshot, bool]" = weakref.WeakKeyDictionary()


def penetration(a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
    depths, vectors = np.zeros(rows), np.full((3, rows, 3), np.nan)
    vectors[0] = 0
    on_plane = any(table.bodies.shapes["kind"][0] == HALF_SPACE for table in (a, b))
    if on_plane or (_is_convex(a) and _is_convex(b)):
        hulls = _as_hull(a), _as_hull(b)
        parallel_map(
            lambda span: _overlap(hulls[0].bodies, hulls[1].bodies, depths, vectors, *span),
            spans(rows, _ROWS_PER_CHUNK),
            workers,
        )
    else:

        def escape(row: int) -> None:
            found = find_escape(rows_of(a, slice(row, row + 1)), rows_of(b, slice(row, row + 1)))
            if found is not None:
                depths[row], vectors[:, row] = found

        parallel_map(escape, range(rows), workers)
    return Penetration(depths, *vectors)


def _mesh_of(table: Table) -> Snapshot | None:
    (owner,) = table.owners
    return owner if table.meshes_only and isinstance(owner, Snapshot) else None


def _is_convex(table: Table) -> bool:
    mesh = _mesh_of(table)
    if mesh is not None and mesh not in _convexity:
        _convexity[mesh] = is_convex(mesh)
    return mesh is None or _convexity[mesh]


def _as_hull(table: Table) -> Table:
    mesh = _mesh_of(table)
    if mesh is None:
        return table
    record, owner = supported_record(mesh)
    bodies = Bodies(record, table.bodies.poses)
    return table._replace(bodies=bodies, owners=(owner,), meshes_only=False)


@kernel
def _overlap(
    a: Bodies, b: Bodies, depths: Float64Array, vectors: Float64Array, start: int, stop: int
) -> None:
    for row in range(start, stop):
        first, second = body_at(a, first_instance(a, row)), body_at(b, first_instance(b, row))
        if not have_a_gap(first, second):
            continue
        solids = element_set(first, 0), element_set(second, 0)
        gap = overlap_between(*solids)
        if gap.distance <= touching_gap(*solids):
            depths[row] = greater(-gap.distance, 0.0)
            for k, vector in enumerate((gap.normal, gap.point_a, gap.point_b)):
                vectors[k, row, 0], vectors[k, row, 1], vectors[k, row, 2] = vector
