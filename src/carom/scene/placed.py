"""A scene in other configurations."""

from typing import Any

import numpy as np

from carom.gpu.device import Device
from carom.gpu.select import host_array, session
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK, Operand
from carom.shapes.bodies import Table
from carom.shapes.poses import square_matrices
from carom.shapes.rigid_motion import RigidMotion


class PlacedScene(Operand):
    """A scene in other configurations, as `Scene.at` returns it."""

    def __init__(self, scene: Any, poses: Any, workers: int | None) -> None:
        self._scene, self._device, store = scene, scene._device, scene._store
        with STATE_LOCK:
            self._ids = store.ids.copy()
            poses = scene._without_removed(
                poses.as_matrix() if hasattr(poses, "as_matrix") else poses
            )
        count = len(self._ids)
        with session(self._device):
            given = store.read_floats(poses, "poses")
            if given.ndim > 4 or given.shape[-3:] != (count, 4, 4):
                raise InputError(
                    f"poses must have shape (n, {count}, 4, 4), a pose for each body,"
                    f" not {given.shape}"
                )
            self._batch = len(given) if given.ndim == 4 else None
            matrices = given.reshape(given.size // 16, 4, 4)
            self._poses = store.read_poses(matrices, count if given.ndim == 4 else None, workers)
        with STATE_LOCK:
            self._check_bodies()
            store.make_rigid(self._poses, None, 1 if self._batch is None else count)

    def moving_to(self, end: Any) -> RigidMotion:
        """The motion from here to other poses, which are given as for `Scene.at`.

        Each body moves as in `shape.at(start).moving_to(end)`. Later changes to the scene leave the
        motion alone. Alone in a query, its bodies are tested against each other.
        """
        with STATE_LOCK:
            self._check_bodies()
            scene = self._scene._frozen()
        last = PlacedScene(scene, end, 1)
        batch = last._batch if self._batch is None else self._batch
        if last._batch not in (None, batch):
            raise InputError(
                f"the start has {batch} configurations and the end has {last._batch};"
                " they must match"
            )
        with session(self._device):
            return RigidMotion(last._twin(self._poses, batch), last._twin(last._poses, batch))

    def _twin(self, poses: Float64Array, batch: int | None) -> "PlacedScene":
        """The same scene at checked poses, of which one configuration serves a whole batch."""
        twin, rows = object.__new__(PlacedScene), 1 if batch is None else batch
        if len(poses) != rows * len(self._ids):
            poses = np.tile(poses, (rows, 1, 1))
        vars(twin).update(vars(self), _poses=poses, _batch=batch)
        return twin

    def _table(self) -> Table:
        with STATE_LOCK:
            return self._posed(self._scene._table())

    def _table_on(self, device: Device) -> Table:
        with STATE_LOCK:
            return self._posed(self._scene._table_on(device))

    def _check_bodies(self) -> None:
        if self._scene._store.ids != self._ids:
            raise InputError("bodies were added to the scene or removed since `at` posed them")

    def _posed(self, table: Table) -> Table:
        self._check_bodies()
        return table._replace(bodies=table.bodies._replace(poses=self._poses), batch=self._batch)

    def __repr__(self) -> str:
        where = "a configuration" if self._batch is None else f"{self._batch} configurations"
        return f"<{self._scene!r} at {where}>"

    def __getstate__(self) -> dict[str, Any]:
        rows = () if self._batch is None else (self._batch,)
        poses = square_matrices(host_array(self._device, self._poses))
        return stamped(scene=self._scene, poses=poses.reshape(*rows, len(self._ids), 4, 4))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        PlacedScene.__init__(self, state["scene"], state["poses"], 1)
