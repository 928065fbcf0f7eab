"""How to move one shape so that it leaves another."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from carom.geometry.vectors import greater
from carom.queries.convex_pair import doubt, overlap_between
from carom.queries.escape import find_escape
from carom.queries.nearest import have_a_gap
from carom.queries.tasks import first_placement, read_operands, rows_of
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import kernel
from carom.runtime.stored import Record
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import HALF_SPACE, Bodies, Table, body_at
from carom.shapes.hull import is_convex, supported_record
from carom.shapes.snapshot import Snapshot
from carom.shapes.solids import element_solid

_ROWS_PER_CHUNK = 2048

_convexity: "weakref.WeakKeyDictionary[Snapshot, bool]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Penetration(Record):
    """A number and (3,) vectors, or arrays of them with a leading axis for a batch.

    - `depth` is how far `b` must move. It is 0 where the shapes only touch or are apart.
    - `normal` is the way to move it, of unit length, or zero where they are apart.
    - `point_a` is where they touch once `b` has moved, and `point_b` is the same point of `b`
      before the move. Both are NaN where they are apart.
    """

    depth: Any
    normal: Float64Array
    point_a: Float64Array
    point_b: Float64Array


def penetration(a: Any, b: Any, *, workers: int | None = None) -> Penetration:
    """How deep two shapes overlap: moving `b` by `depth * normal` leaves them just touching.

    For two convex shapes, convex meshes included, and for anything against a half-space, it is the
    shortest such translation. For other meshes it is checked to separate them and no small change
    shortens it, but another may be shorter: the depth is an upper bound. Scenes are refused.

    >>> import carom
    >>> wall = carom.Box([4, 0.5, 3])
    >>> found = carom.penetration(wall, wall.at(position=[4 - 1 / 64, 0, 0]))
    >>> round(found.depth, 12), found.normal.round(9).tolist() == [1, 0, 0]
    (0.015625, True)
    """
    first, second, batch = read_operands(a, b)
    workers = worker_limit(workers)
    if first.ids is not None or second.ids is not None:
        raise InputError(
            "penetration takes two shapes, not a scene; see Scene.collisions for pairs"
        )
    rows = 1 if batch is None else batch
    depths, vectors = np.zeros(rows), np.full((3, rows, 3), np.nan)
    vectors[0] = 0
    on_plane = any(table.bodies.shapes["kind"][0] == HALF_SPACE for table in (first, second))
    if on_plane or (_is_convex(first) and _is_convex(second)):
        hulls = _as_hull(first), _as_hull(second)
        parallel_map(
            lambda span: _overlap(hulls[0].bodies, hulls[1].bodies, depths, vectors, *span),
            spans(rows, _ROWS_PER_CHUNK),
            workers,
        )
    else:

        def escape(row: int) -> None:
            found = find_escape(rows_of(first, row, row + 1), rows_of(second, row, row + 1))
            if found is not None:
                depths[row], vectors[:, row] = found

        parallel_map(escape, range(rows), workers)
    found = Penetration(depths, *vectors)
    return found if batch is not None else found._only_row()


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
        first, second = body_at(a, first_placement(a, row)), body_at(b, first_placement(b, row))
        if not have_a_gap(first, second):
            continue
        solids = element_solid(first, 0), element_solid(second, 0)
        gap = overlap_between(*solids)
        if gap.distance <= doubt(*solids):
            depths[row] = greater(-gap.distance, 0.0)
            for k, vector in enumerate((gap.normal, gap.point_a, gap.point_b)):
                vectors[k, row, 0], vectors[k, row, 1], vectors[k, row, 2] = vector
