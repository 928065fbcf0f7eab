"""The bodies of a scene in id order, and their table."""

import bisect
from typing import Any, cast

import numpy as np

from carom.geometry.convex.kinds import CHANGEABLE, FACETED, MESH
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.checks import float_array, integer_array, real_array
from carom.runtime.errors import InputError
from carom.shapes.bodies import SHAPE_RECORD, Table
from carom.shapes.poses import assemble, make_rigid, read_poses
from carom.shapes.shape import Shape
from carom.shapes.store.columns import Columns
from carom.shapes.store.indexed import Handle, handle_of

_FEW_ROWS = 8  # so many are dealt with one by one, which is quicker than by whole arrays
_NO_BODY = np.zeros(1, SHAPE_RECORD)
_AS_BYTES = np.dtype((np.void, SHAPE_RECORD.itemsize))
IS_FACETED = np.isin(np.arange(128), FACETED)


class BodyStore:
    """The store trusts its arguments and takes no lock. A table that it gives out never changes.

    No edit costs more than the bodies that it concerns. So a removed body leaves a gap, a row with
    no faces, until something needs all the rows.
    """

    def __init__(self) -> None:
        self._ids: list[int] = []
        self._shapes: list[Shape | None] = []  # None in a gap
        self._columns = Columns()
        self._gaps = self._non_meshes = 0  # how many rows are gaps, and how many are no meshes
        self._ignored: set[tuple[int, int]] = set()  # ids, the lower first
        self._ignored_keys: Int64Array | None = None
        self._rows_of: dict[Shape, set[int]] = {}  # for each shape that an update may change
        self._unrecorded: set[int] = set()  # rows whose record is missing or out of date
        self._updated: set[Shape] = set()
        self._table: Table | None = None
        self.known_handle: Handle | None = None  # which needs no lock to read

    def __len__(self) -> int:
        return len(self._ids) - self._gaps

    @property
    def ids(self) -> list[int]:
        self.close_gaps()
        return self._ids

    @property
    def shapes(self) -> list[Shape]:
        self.close_gaps()
        return cast(list[Shape], self._shapes)

    @property
    def layers(self) -> list[tuple[int, int]]:
        self.close_gaps()
        return list(map(tuple, self._columns.layers[: len(self)].tolist()))

    @property
    def ignored(self) -> set[tuple[int, int]]:
        self.close_gaps()
        return self._ignored

    @property
    def poses(self) -> Float64Array:
        """A view, which the next edit may change."""
        self.close_gaps()
        return self._columns.poses[: len(self)]

    def read_floats(self, value: Any, name: str) -> Float64Array:
        return float_array(value, name)

    def read_poses(
        self, value: Any, per_row: int | None = None, workers: int | None = 1
    ) -> Float64Array:
        return read_poses(value, "poses", per_row, workers)[0]

    def assemble(self, position: Any, rotation: Any) -> Float64Array:
        return assemble(position, rotation)

    def read_ids(self, ids: Any) -> Int64Array:
        return integer_array(np.atleast_1d(real_array(ids, "ids")), "ids")

    def admit(self, shape: Shape) -> None:
        """Refuse a shape that cannot be in this body store."""
        if shape._device is not None:
            raise InputError(
                f"shape is on {shape._device.name} but the scene is on the CPU; use"
                ' Scene(device="cuda"), or mesh.to("cpu")'
            )

    def append(self, body: int, shape: Shape, pose: Float64Array, layers: tuple[int, int]) -> None:
        row = len(self._ids)
        columns = self._editing(row + 1)
        columns.ids[row], columns.kinds[row] = body, shape._kind
        columns.poses[row], columns.layers[row] = pose, layers
        columns.tree.note_edit(row)
        self._ids.append(body)
        self._shapes.append(shape)
        self._unrecorded.add(row)
        self._non_meshes += shape._kind != MESH
        if shape in self._rows_of:
            self._rows_of[shape].add(row)
        elif shape._kind in CHANGEABLE:
            self._rows_of[shape] = {row}
            shape._watchers.add(self)

    def remove(self, body: int) -> None:
        row, columns = self.row(body), self._editing()
        shape, self._shapes[row] = cast(Shape, self._shapes[row]), None
        columns.records[row], columns.owners[row] = _NO_BODY[0], None
        columns.tree.note_edit(row)
        self._unrecorded.discard(row)
        self._gaps += 1
        self._non_meshes -= shape._kind != MESH
        if shape._kind in CHANGEABLE:
            self._rows_of[shape].remove(row)
            if not self._rows_of[shape]:
                del self._rows_of[shape]
                self._updated.discard(shape)
                shape._watchers.discard(self)
        if self._gaps > len(self) + _FEW_ROWS:
            self.close_gaps()

    def ignore(self, first: int, second: int) -> None:
        self._ignored.add((min(first, second), max(first, second)))
        self._ignored_keys = self._table = self.known_handle = None

    def move(self, poses: Float64Array, rows: Int64Array | None) -> None:
        """Set the poses of some rows, or of all bodies."""
        if rows is None:
            self.close_gaps()
        columns = self._editing()
        columns.poses[slice(len(poses)) if rows is None else rows] = poses
        columns.tree.note_moves(rows, len(self._ids))

    def poses_of(self, rows: Int64Array | None) -> Float64Array:
        return self.poses if rows is None else self._columns.poses[rows]

    def _note_update(self, mesh: Shape) -> None:
        """A mesh calls this on each store that holds it."""
        if mesh in self._rows_of:
            self._updated.add(mesh)
            self._table = self.known_handle = None

    def row(self, body: int) -> int:
        row = bisect.bisect_left(self._ids, body)
        if self._ids[row : row + 1] != [body] or self._shapes[row] is None:
            raise InputError(f"the scene has no body with id {body}")
        return row

    def rows(self, bodies: Int64Array) -> Int64Array:
        if len(bodies) > _FEW_ROWS and len(self):
            ids = self._columns.ids[: len(self._ids)]
            rows = ids.searchsorted(bodies).clip(max=len(ids) - 1)
            has_gap = self._gaps and None in map(self._shapes.__getitem__, rows.tolist())
            if not has_gap and np.array_equal(ids[rows], bodies):
                return rows
        return np.array([self.row(body) for body in bodies.tolist()], np.int64)

    def make_rigid(self, poses: Float64Array, rows: Int64Array | None, per_row: int = 1) -> None:
        """Make the poses of all but meshes and hulls exactly rigid in place, or refuse them.

        The poses are those of `rows`, or else of every body in one configuration after another.
        `per_row` is for naming a fault where each row of the caller's array held so many poses.
        """
        if not self._non_meshes:
            return
        if rows is None:
            rows = np.arange(len(poses))
            rows = rows if len(rows) <= len(self.ids) else rows % len(self.ids)
        chosen = (~IS_FACETED[self._columns.kinds[rows]]).nonzero()[0]

        def describe(k: int) -> tuple[object, str]:
            row = rows[chosen[k]]
            return self._shapes[
                row
            ], f"poses: row {chosen[k] // per_row}, for body {self._ids[row]},"

        if len(chosen) == len(poses):
            make_rigid(poses, describe)
        elif len(chosen):
            rigid = poses.take(chosen, axis=0)
            make_rigid(rigid, describe)
            poses[chosen] = rigid

    def table(self) -> Table:
        self.close_gaps()
        return self.table_with_gaps()

    def table_with_gaps(self) -> Table:
        """For a query that reaches the bodies only through their tree."""
        if self._table is None:
            self._record()
            count = len(self._ids)
            if self._ignored_keys is None:
                pairs = np.array(list(self._ignored), np.int64).reshape(-1, 2)
                rows = self._columns.ids[:count].searchsorted(pairs)
                self._ignored_keys = np.sort(rows[:, 0] << 32 | rows[:, 1])
            self._table = self._columns.table(count, self._ignored_keys, not self._non_meshes)
        return self._table

    def handle(self) -> Handle:
        if self.known_handle is None:
            table = self.table_with_gaps()
            self.known_handle = handle_of(table, table, None)
        return self.known_handle

    def frozen(self) -> "BodyStore":
        """A store of the bodies as they are now, which must not be edited."""
        table, twin = BodyStore.table(self), self._blank()
        twins = {mesh: mesh._frozen() for mesh in self._rows_of}
        twin._ids, twin._shapes = self._ids.copy(), [twins.get(x, x) for x in self.shapes]
        # While the twin holds the table, this store edits a copy of the columns.
        twin._columns, twin._table, twin._non_meshes = self._columns, table, self._non_meshes
        twin._ignored = self._ignored.copy()
        return twin

    def _blank(self) -> "BodyStore":
        return BodyStore()

    def close_gaps(self) -> None:
        """Renumber the rows without the gaps. The tree is built anew when it is next needed."""
        if not self._gaps:
            return
        is_kept = np.array([shape is not None for shape in self._shapes])
        new_rows = (is_kept.cumsum() - 1).tolist()
        self._table = self.known_handle = self._ignored_keys = None
        self._columns, self._gaps = self._columns.only(np.flatnonzero(is_kept)), 0
        self._ids = self._columns.ids.tolist()
        self._shapes = [shape for shape in self._shapes if shape is not None]
        self._unrecorded = {new_rows[row] for row in self._unrecorded}
        self._rows_of = {
            x: set(map(new_rows.__getitem__, rows)) for x, rows in self._rows_of.items()
        }
        if self._ignored:
            kept = set(self._ids)
            self._ignored = set(filter(kept.issuperset, self._ignored))

    def _editing(self, count: int = 0) -> Columns:
        self._table = self.known_handle = None
        self._columns = self._columns.for_editing(count)
        return self._columns

    def _record_of(self, shape: Shape) -> tuple[Array, object]:
        return shape._record()

    def _record(self) -> None:
        """Fill in the records of new bodies and of updated meshes."""
        changed = {shape: [*self._rows_of[shape]] for shape in self._updated}
        if not (changed or self._unrecorded):
            return
        columns, moved = self._editing(), [row for rows in changed.values() for row in rows]
        for row in self._unrecorded:
            changed.setdefault(cast(Shape, self._shapes[row]), []).append(row)
        for shape, rows in changed.items():
            (record, owner), owners = self._record_of(shape), np.empty(1, object)
            owners[0], where = (
                owner,
                slice(rows[0], rows[0] + 1) if len(rows) == 1 else np.array(rows),
            )
            # As bytes, since NumPy copies a record field by field.
            columns.records.view(_AS_BYTES)[where] = record.view(_AS_BYTES)
            columns.owners[where] = owners
        if moved:
            columns.tree.note_moves(np.array(moved), len(self._ids))
        self._updated, self._unrecorded = set(), set()
