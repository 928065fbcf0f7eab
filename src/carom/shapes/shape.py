"""What all shapes share: they can be placed, and they supply a table of bodies."""

import weakref
from abc import abstractmethod
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.convex.kinds import FACETED, MESH
from carom.gpu.device import Device, mirrored
from carom.gpu.select import device_named, device_of, host_array, name_of, not_on_gpu
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Operand
from carom.shapes.bodies import Table, lone_table
from carom.shapes.device.poses import assemble_on_device, make_device_rigid, read_device_poses
from carom.shapes.device.tables import at_poses, unposed_table
from carom.shapes.device.uploads import upload
from carom.shapes.poses import IDENTITY, assemble, make_rigid, one_pose, read_poses, square_matrices
from carom.shapes.rigid_motion import RigidMotion


class Shape(Operand):
    """A shape in its own frame."""

    __slots__ = ()

    _kind: ClassVar[int] = MESH
    _poses = IDENTITY
    # How far its faces may lie from the curved surfaces that a file reader made them for.
    _faceting = 0.0

    def at(
        self,
        pose: Any = None,
        *,
        position: ArrayLike | None = None,
        rotation: Any = None,
        workers: int | None = None,
    ) -> "Placed":
        """This shape at a pose or a batch of poses. The shape is not copied.

        `pose` is (4, 4), (n, 4, 4) or a SciPy `RigidTransform`. Or give `position`, (3,) or (n, 3),
        and `rotation`, matrices or a SciPy `Rotation`. A `Mesh` or a `Convex` may also be scaled,
        mirrored or sheared. Queries take the result, and its `moving_to` makes a rigid motion.
        """
        if workers is None and self._device is None:
            poses = one_pose(pose, position, rotation, self._kind not in FACETED)
            if poses is not None:
                return Placed(self, poses, None)
        workers = worker_limit(workers)
        if position is not None or rotation is not None:
            if pose is not None:
                raise InputError("give either pose, or position and rotation, but not both")
        elif pose is None:
            raise InputError("at needs a pose, a position or a rotation")
        if device := self._device or (
            self._is_portable and _device_of_poses(pose, position, rotation)
        ):
            return Placed(self, *self._poses_on(device, pose, position, rotation), device)
        pose = assemble(position, rotation) if pose is None else pose
        poses, batch = read_poses(pose, "pose", None, workers)
        if self._kind not in FACETED:
            make_rigid(poses, partial(self._name_pose, batch))
        return Placed(self, poses, batch)

    def _poses_on(
        self, device: Device, pose: Any, position: Any, rotation: Any
    ) -> tuple[Float64Array, int | None]:
        with device.session():
            pose = assemble_on_device(device, position, rotation) if pose is None else pose
            poses, batch = read_device_poses(device, pose, "pose")
            if self._kind not in FACETED:
                check = partial(make_rigid, describe=partial(self._name_pose, batch))
                make_device_rigid(device, poses, np.ones(1, np.bool_), check)
            return poses, batch

    def _name_pose(self, batch: int | None, row: int) -> tuple[object, str]:
        return self, "pose" if batch is None else f"pose: row {row}"

    @abstractmethod
    def _record(self) -> tuple[Array, object]:
        """The shape's record in a table, and what owns the memory that it points to."""

    def _frozen(self) -> "Shape":
        """The shape as it is now. All that a shape holds is immutable, so nothing is copied."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        vars(twin).pop("_watchers", None)
        vars(twin).pop("_copies", None)
        return twin

    @cached_property
    def _watchers(self) -> "weakref.WeakSet[Any]":
        """The body stores that hold this shape, if it is one that can change."""
        return weakref.WeakSet()

    def _table(self) -> Table:
        return lone_table(*self._record(), IDENTITY, None, self._kind == MESH)

    def _copy_on(self, device: Device) -> tuple[Array, object]:
        """As `_record`, for a copy on a device. It is made once, and again after an update."""
        (record, owner), copies = self._record(), vars(self).setdefault("_copies", {})
        copy = copies.get(device)
        if copy is None or copy.host_owner is not owner:
            copy = copies[device] = upload(device, record, owner)
        return copy.record, copy

    def _table_on(self, device: Device) -> Table:
        record, owner = self._copy_on(device)
        return unposed_table(device, mirrored(device, record), owner, False)


class Placed(Operand):
    """A shape at a pose or a batch of poses, as `shape.at` returns it."""

    __slots__ = ("_address", "_batch", "_device", "_poses", "_shape")

    def __init__(
        self, shape: Shape, poses: Float64Array, batch: int | None, device: Device | None = None
    ) -> None:
        self._shape, self._poses, self._batch, self._device = shape, poses, batch, device
        self._address = shape._address if batch is None and device is None else 0

    @property
    def _is_portable(self) -> bool:  # type: ignore[override]
        return self._device is None and self._shape._is_portable

    def moving_to(
        self, end: Any = None, *, position: ArrayLike | None = None, rotation: Any = None
    ) -> RigidMotion:
        """The motion from here to another pose or batch of poses, given as for `at`.

        The origin moves in a straight line while the shape turns the short way round. Of `position`
        and `rotation`, one that is left out stays as it is at the start. Half a turn, or a change
        of scale, is refused. The result is an operand of `time_of_impact`.
        """
        device = self._device or (self._is_portable and _device_of_poses(end, position, rotation))
        if device:
            with device.session():
                return self._on(device)._motion_to(end, position, rotation)
        return self._motion_to(end, position, rotation)

    def _on(self, device: Device) -> "Placed":
        return Placed(self._shape, device.xp.asarray(self._poses), self._batch, device)

    def _motion_to(self, end: Any, position: Any, rotation: Any) -> RigidMotion:
        device = self._device
        if end is None and (position is None) != (rotation is None):
            start = self._poses[0] if self._batch is None else self._poses
            position = start[..., 3] if position is None else position
            rotation = start[..., :3].copy() if rotation is None else rotation
        shape = self._shape._frozen()
        last = shape.at(end, position=position, rotation=rotation)
        last = last if device is None else last._on(device)
        batch = last._batch if self._batch is None else self._batch
        if last._batch not in (None, batch):
            raise InputError(
                f"the start has {batch} poses and the end has {last._batch}; they must match"
            )
        starts, ends = self._poses, last._poses
        if batch is not None:
            starts, ends = (np.broadcast_to(x, (batch, 3, 4)).copy() for x in (starts, ends))
            last = Placed(shape, ends, batch, device)
        return RigidMotion(Placed(shape, starts, batch, device), last)

    def _table(self) -> Table:
        shape = self._shape
        if self._device is not None:
            raise not_on_gpu("the placed shape")
        return lone_table(*shape._record(), self._poses, self._batch, shape._kind == MESH)

    def _handle(self, of_scene: bool = True) -> Any:
        own = self._shape._handle() if self._batch is None and self._device is None else None
        return own and (own[0], self._poses, own[2], own[3], own[4])

    def _table_on(self, device: Device) -> Table:
        return at_poses(self._shape._table_on(device), device.xp.asarray(self._poses), self._batch)

    def __repr__(self) -> str:
        where = "a pose" if self._batch is None else f"{self._batch} poses"
        return f"<{self._shape!r} at {where}>"

    def __getstate__(self) -> dict[str, Any]:
        matrices = square_matrices(host_array(self._device, self._poses))
        pose = matrices[0] if self._batch is None else matrices
        return stamped(shape=self._shape, pose=pose, device=name_of(self._device))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        shape, pose = state["shape"], state["pose"]
        device = shape._device or device_named(state.get("device", "cpu"))
        read = shape._poses_on(device, pose, None, None) if device else read_poses(pose, "pose")
        Placed.__init__(self, shape, read[0], read[1], device)


def _device_of_poses(*values: Any) -> Device | None:
    return next(filter(None, map(device_of, values)), None)
