"""A scene in other configurations."""

from typing import Any

from carom.gpu.select import host_array, session
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK, Operand
from carom.shapes.bodies import Table
from carom.shapes.body_store import BodyStore
from carom.shapes.poses import square_matrices


class PlacedScene(Operand):
    """A scene in other configurations, as `Scene.at` returns it."""

    def __init__(self, scene: Operand, store: BodyStore, poses: Any, workers: int | None) -> None:
        self._store, self._device = store, scene._device
        with STATE_LOCK:
            self._scene, self._ids = scene, store.ids.copy()
        count, poses = len(self._ids), poses.as_matrix() if hasattr(poses, "as_matrix") else poses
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

    def _table(self) -> Table:
        with STATE_LOCK:
            return self._posed(self._scene._table())

    def _device_table(self) -> Table:
        with STATE_LOCK:
            return self._posed(self._scene._device_table())

    def _check_bodies(self) -> None:
        if self._store.ids != self._ids:
            raise InputError("bodies were added to the scene or removed since `at` posed them")

    def _posed(self, table: Table) -> Table:
        self._check_bodies()
        return table._replace(bodies=table.bodies._replace(poses=self._poses), batch=self._batch)

    def __getstate__(self) -> dict[str, Any]:
        rows = () if self._batch is None else (self._batch,)
        poses = square_matrices(host_array(self._device, self._poses))
        return stamped(scene=self._scene, poses=poses.reshape(*rows, len(self._ids), 4, 4))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        PlacedScene.__init__(self, state["scene"], state["scene"]._store, state["poses"], 1)
