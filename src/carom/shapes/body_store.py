"""The bodies of a scene in id order, and their packed table."""

import bisect
from collections.abc import Callable
from typing import Any

import numpy as np

from carom.geometry.convex.kinds import FACETED, MESH
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.checks import float_array, integer_array, real_array
from carom.runtime.errors import InputError
from carom.shapes.bodies import SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.poses import make_rigid, read_poses
from carom.shapes.shape import Shape

# So few are looked up one by one. Packing anew would make adding and moving in turn quadratic.
_FEW_BODIES = 8


class BodyStore:
    """The store trusts its arguments and takes no lock. A table that it gives out never changes."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.shapes: list[Shape] = []
        self.layers: list[tuple[int, int]] = []
        self.ignored: set[tuple[int, int]] = set()  # ids, the lower first
        self._poses = np.empty((0, 3, 4))  # with spare rows at the end
        self._poses_are_lent = False
        self._packed: _Packed | None = None

    @property
    def poses(self) -> Float64Array:
        return self._poses[: len(self.ids)]

    def read_floats(self, value: Any, name: str) -> Float64Array:
        return float_array(value, name)

    def read_poses(
        self, value: Any, per_row: int | None = None, workers: int | None = 1
    ) -> Float64Array:
        return read_poses(value, "poses", per_row, workers)[0]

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
        count = len(self.ids)
        if count == len(self._poses):
            self._poses = np.concatenate([self._poses, np.empty((count + 1, 3, 4))])
        self._poses[count] = pose
        self.ids.append(body)
        self.shapes.append(shape)
        self.layers.append(layers)
        self._packed = None

    def remove(self, body: int) -> None:
        row = self.row(body)
        self._poses = np.delete(self.poses, row, axis=0)
        del self.ids[row], self.shapes[row], self.layers[row]
        self.ignored = {pair for pair in self.ignored if body not in pair}
        self._packed = None

    def ignore(self, first: int, second: int) -> None:
        self.ignored.add((min(first, second), max(first, second)))
        self._packed = None

    def move(self, poses: Float64Array, rows: Int64Array | None) -> None:
        if rows is None:
            self._poses = poses
        else:
            if self._poses_are_lent:
                self._poses = self._poses.copy()
            self._poses[rows] = poses
        self._poses_are_lent = False

    def row(self, body: int) -> int:
        row = bisect.bisect_left(self.ids, body)
        if self.ids[row : row + 1] != [body]:
            raise InputError(f"the scene has no body with id {body}")
        return row

    def rows(self, bodies: Int64Array) -> Int64Array:
        if len(bodies) <= _FEW_BODIES:
            return np.array([self.row(body) for body in bodies.tolist()], np.int64)
        ids = self._pack().ids
        rows = ids.searchsorted(bodies)
        known = rows < len(ids)
        known[known] = ids[rows[known]] == bodies[known]
        if not known.all():
            raise InputError(f"the scene has no body with id {bodies[~known][0]}")
        return rows

    def make_rigid(self, poses: Float64Array, rows: Int64Array | None, per_row: int = 1) -> None:
        """Make the poses of convex primitives exactly rigid in place, or refuse them.

        The poses are those of `rows`, or else of every row in one configuration after another.
        `per_row` is for naming a fault where each row of the caller's array held so many poses.
        """
        if rows is not None and len(rows) <= _FEW_BODIES:
            kinds = np.array([self.shapes[row]._kind for row in rows.tolist()])
        elif self._pack().meshes_only:
            return
        else:
            rows = np.arange(len(poses)) % len(self.ids) if rows is None else rows
            kinds = self._pack().kinds[rows]
        chosen = np.flatnonzero(~np.isin(kinds, FACETED))

        def describe(k: int) -> tuple[Shape, str]:
            row = rows[chosen[k]]
            return self.shapes[row], f"poses: row {chosen[k] // per_row}, for body {self.ids[row]},"

        if len(chosen):
            rigid = poses[chosen]
            make_rigid(rigid, describe)
            poses[chosen] = rigid

    def table(self) -> Table:
        packed, self._poses_are_lent = self._pack(), True
        records, owners = packed.current_records(lambda shape: shape._record())
        return Table(
            Bodies(records, self.poses),
            None,
            owners,
            packed.meshes_only,
            packed.filters,
            packed.ids,
        )

    def _pack(self) -> "_Packed":
        if self._packed is None:
            self._packed = _Packed(self)
        return self._packed


class _Packed:
    """The arrays of a table that stay the same while bodies only move."""

    def __init__(self, store: BodyStore) -> None:
        self.ids = np.array(store.ids, np.int64)
        rows = self.ids.searchsorted(np.array(list(store.ignored), np.int64).reshape(-1, 2))
        layers = np.array(store.layers, np.int64).reshape(-1, 2)
        self.filters = Filters(layers, np.sort(rows[:, 0] << 32 | rows[:, 1]))
        numbers = {shape: k for k, shape in enumerate(dict.fromkeys(store.shapes))}
        self._distinct = list(numbers)
        self._shape_of = np.fromiter(map(numbers.__getitem__, store.shapes), np.int64)
        self.kinds = np.array([shape._kind for shape in self._distinct], np.int64)[self._shape_of]
        self.meshes_only = bool((self.kinds == MESH).all())
        self._revision: object = None
        self._records: tuple[Array, list[object]]

    def current_records(
        self, record_of: Callable[[Shape], tuple[Array, object]]
    ) -> tuple[Array, list[object]]:
        """Each body's record and owner, gathered again only after some shape has changed."""
        revision = Shape._revision
        if revision is not self._revision:
            pairs = [record_of(shape) for shape in self._distinct]
            records = np.frombuffer(b"".join(record.tobytes() for record, _ in pairs), SHAPE_RECORD)
            owners = np.fromiter((owner for _, owner in pairs), object, len(pairs))
            self._records = records[self._shape_of], owners[self._shape_of].tolist()
            self._revision = revision
        return self._records
