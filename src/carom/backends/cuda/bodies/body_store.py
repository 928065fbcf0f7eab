"""The bodies of a scene whose poses and table live on a device."""

from functools import partial
from typing import Any

from carom.backends.cuda.bodies.body_trees import KeptTrees
from carom.gpu.device import Device, DeviceArray, mirrored
from carom.gpu.inputs import floats, on_host
from carom.gpu.select import check_device
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.checks import cuda_number
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.device.poses import assemble_on_device, make_device_rigid, read_device_poses
from carom.shapes.shape import Shape
from carom.shapes.store.body_store import IS_FACETED, BodyStore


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
        if self._non_meshes:
            kinds = self._columns.kinds[: len(self)] if rows is None else self._columns.kinds[rows]
            check = partial(super().make_rigid, rows=rows, per_row=per_row)
            with self.device.session():
                make_device_rigid(self.device, poses, ~IS_FACETED[kinds], check)

    def frozen(self) -> BodyStore:
        with self.device.session():
            self._fetch_poses()
            return super().frozen()

    def _blank(self) -> BodyStore:
        return DeviceBodyStore(self.device)

    def table(self) -> Table:
        xp, source = self.device.xp, super().table()
        if source is not self._source:
            filters = Filters(*map(xp.asarray, source.filters))
            bodies = Bodies(
                mirrored(self.device, source.bodies.shapes.copy()), self._device_poses()
            )
            self._on_device = Table(
                bodies, None, source.owners, source.meshes_only, filters, xp.asarray(source.ids)
            )
            self.device.wait()
            self._source = source
        if (
            self._on_device.tree_source is None
            or self._on_device.bodies.poses is not self._device_poses()
        ):
            bodies = Bodies(self._on_device.bodies.shapes, self._device_poses())
            self._on_device = self._on_device._replace(bodies=bodies, tree_source=KeptTrees(bodies))
        return self._on_device

    def _record_of(self, shape: Shape) -> tuple[Array, object]:
        return shape._copy_on(self.device)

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
