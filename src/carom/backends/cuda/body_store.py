"""The bodies of a scene whose poses and table live on a device."""

from typing import Any, cast

from carom.gpu.device import Device, DeviceArray
from carom.gpu.inputs import floats, on_host
from carom.gpu.select import check_device
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.checks import cuda_number
from carom.runtime.errors import InputError
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.device.bodies import as_words
from carom.shapes.device.poses import assemble_on_device, read_device_poses
from carom.shapes.device.snapshot import resident
from carom.shapes.mesh import Mesh
from carom.shapes.shape import Shape
from carom.shapes.store.body_store import BodyStore


class DeviceBodyStore(BodyStore):
    """A mesh that is in main memory is copied to the device, and again after each update."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self._uploaded: DeviceArray | None = None  # the poses
        self._host_is_behind = False
        self._source: Table | None = None  # the table in main memory that `_on_device` copies
        self._on_device: Table

    @property
    def poses(self) -> Float64Array:
        self._fetch_poses()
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
        self.close_gaps()  # the device has no tree that could pass over them

    def move(self, poses: DeviceArray, rows: Int64Array | None) -> None:
        if rows is not None:
            with self.device.session():
                moved, poses = poses, self._device_poses().copy()
                poses[self.device.xp.asarray(rows)] = moved
        self._uploaded, self._host_is_behind = poses, True

    def poses_of(self, rows: Int64Array | None) -> DeviceArray:
        with self.device.session():
            poses = self._device_poses()
            return poses if rows is None else poses[self.device.xp.asarray(rows)]

    def assemble(self, position: Any, rotation: Any) -> DeviceArray:
        with self.device.session():
            return assemble_on_device(self.device, position, rotation)

    def make_rigid(self, poses: Float64Array, rows: Int64Array | None, per_row: int = 1) -> None:
        """Do nothing: this store holds only meshes, and a mesh takes any pose."""

    def table(self) -> Table:
        xp, source = self.device.xp, super().table()
        if source is not self._source:
            filters = Filters(*map(xp.asarray, source.filters))
            bodies = Bodies(xp.asarray(as_words(source.bodies.shapes)), self._device_poses())
            self._on_device = Table(
                bodies, None, source.owners, True, filters, xp.asarray(source.ids)
            )
            self.device.wait()
            self._source = source
        bodies = Bodies(self._on_device.bodies.shapes, self._device_poses())
        return self._on_device._replace(bodies=bodies)

    def _record_of(self, shape: Shape) -> tuple[Array, object]:
        snapshot = resident(self.device, cast(Mesh, shape)._state)
        return snapshot.record, snapshot

    def _device_poses(self) -> DeviceArray:
        if self._uploaded is None:
            self._uploaded = self.device.xp.asarray(self.poses.copy())
            self.device.wait()
        return self._uploaded

    def _fetch_poses(self) -> None:
        if self._host_is_behind:
            with self.device.session():
                super().move(self.device.to_host(self._uploaded), None)
            self._host_is_behind = False

    def _edit_on_host(self) -> None:
        self._fetch_poses()
        self._uploaded = None
