"""The bodies of a scene whose poses and table live on a device."""

from typing import Any, cast

from carom.gpu.device import Device, DeviceArray
from carom.gpu.inputs import floats, on_host
from carom.gpu.select import check_device
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.checks import cuda_number
from carom.runtime.errors import InputError
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.body_store import BodyStore
from carom.shapes.device.bodies import as_words
from carom.shapes.device.poses import read_device_poses
from carom.shapes.device.snapshot import resident
from carom.shapes.mesh import Mesh
from carom.shapes.shape import Shape


class DeviceBodyStore(BodyStore):
    """A mesh that is in main memory is copied to the device, and again after each update."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self._uploaded: DeviceArray | None = None  # the poses
        self._host_is_behind = False
        self._records: Array | None = None  # the shape records from which `_table` was made
        self._table: Table

    @property
    def poses(self) -> Float64Array:
        if self._host_is_behind:
            with self.device.session():
                self._poses, self._host_is_behind = self.device.to_host(self._uploaded), False
        return super().poses

    def read_floats(self, value: Any, name: str) -> DeviceArray:
        """The value as float64. One in main memory stays there until it has been checked."""
        if cuda_number(value) is None:
            return super().read_floats(value, name)
        return floats(self.device, value, name)

    def read_poses(
        self, value: Any, per_row: int | None = None, workers: int | None = 1
    ) -> DeviceArray:
        with self.device.session():
            return read_device_poses(self.device, value, "poses", per_row)[0]

    def read_ids(self, ids: Any) -> Int64Array:
        with self.device.session():
            return super().read_ids(on_host(self.device, ids, "ids"))

    def admit(self, shape: Shape) -> None:
        if not isinstance(shape, Mesh):
            raise InputError(
                f"a scene on the GPU takes only meshes, not {shape!r}; use a mesh of that shape"
            )
        if shape._device is not None:
            check_device(shape, "shape", self.device, "the scene")

    def append(self, body: int, shape: Shape, pose: Float64Array, layers: tuple[int, int]) -> None:
        self._edit_on_host()
        super().append(body, shape, pose, layers)

    def remove(self, body: int) -> None:
        self._edit_on_host()
        super().remove(body)

    def move(self, poses: DeviceArray, rows: Int64Array | None) -> None:
        if rows is not None:
            with self.device.session():
                moved, poses = poses, self._device_poses().copy()
                poses[self.device.xp.asarray(rows)] = moved
        self._uploaded, self._host_is_behind = poses, True

    def make_rigid(self, poses: Float64Array, rows: Int64Array | None, per_row: int = 1) -> None:
        """Do nothing: this store holds only meshes, and a mesh takes any pose."""

    def table(self) -> Table:
        xp, packed = self.device.xp, self._pack()
        records, owners = packed.current_records(self._record_of)
        if records is not self._records:
            filters = Filters(*map(xp.asarray, packed.filters))
            bodies = Bodies(xp.asarray(as_words(records)), self._device_poses())
            self._table = Table(bodies, None, owners, True, filters, xp.asarray(packed.ids))
            self.device.wait()
            self._records = records
        return self._table._replace(bodies=Bodies(self._table.bodies.shapes, self._device_poses()))

    def _record_of(self, shape: Shape) -> tuple[Array, object]:
        snapshot = resident(self.device, cast(Mesh, shape)._state)
        return snapshot.record, snapshot

    def _device_poses(self) -> DeviceArray:
        if self._uploaded is None:
            self._uploaded = self.device.xp.asarray(self.poses)
            self.device.wait()
        return self._uploaded

    def _edit_on_host(self) -> None:
        if self._host_is_behind:
            self._poses = self.poses
        self._uploaded = None
