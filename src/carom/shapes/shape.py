"""What all shapes share: they can be placed, and they supply a table of bodies."""

import weakref
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.convex.kinds import FACETED, MESH
from carom.gpu.device import Device
from carom.gpu.select import host_array, not_on_gpu
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Operand
from carom.shapes.bodies import Table, lone_table
from carom.shapes.device.poses import assemble_on_device, read_device_poses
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
        if self._device is not None:
            return Placed(self, *_poses_on(self._device, pose, position, rotation))
        pose = assemble(position, rotation) if pose is None else pose
        poses, batch = read_poses(pose, "pose", None, workers)
        if self._kind not in FACETED:
            make_rigid(poses, lambda row: (self, "pose" if batch is None else f"pose: row {row}"))
        return Placed(self, poses, batch)

    @abstractmethod
    def _record(self) -> tuple[Array, object]:
        """The shape's record in a table, and what owns the memory that it points to."""

    def _frozen(self) -> "Shape":
        """The shape as it is now. All that a shape holds is immutable, so nothing is copied."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        vars(twin).pop("_watchers", None)
        return twin

    @cached_property
    def _watchers(self) -> "weakref.WeakSet[Any]":
        """The body stores that hold this shape, if it is one that can change."""
        return weakref.WeakSet()

    def _table(self) -> Table:
        return lone_table(*self._record(), IDENTITY, None, self._kind == MESH)


class Placed(Operand):
    """A shape at a pose or a batch of poses, as `shape.at` returns it."""

    __slots__ = ("_address", "_batch", "_device", "_poses", "_shape")

    def __init__(self, shape: Shape, poses: Float64Array, batch: int | None) -> None:
        self._shape, self._poses, self._batch = shape, poses, batch
        self._device, self._address = shape._device, shape._address if batch is None else 0

    def moving_to(
        self, end: Any = None, *, position: ArrayLike | None = None, rotation: Any = None
    ) -> RigidMotion:
        """The motion from here to another pose or batch of poses, given as for `at`.

        The origin moves in a straight line while the shape turns the short way round. Of `position`
        and `rotation`, one that is left out stays as it is at the start. Half a turn, or a change
        of scale, is refused. The result is an operand of `time_of_impact`.
        """
        if self._device is not None:
            raise not_on_gpu("the mesh in a rigid motion")
        if end is None and (position is None) != (rotation is None):
            start = self._poses[0] if self._batch is None else self._poses
            position = start[..., 3] if position is None else position
            rotation = start[..., :3].copy() if rotation is None else rotation
        shape = self._shape._frozen()
        last = shape.at(end, position=position, rotation=rotation)
        batch = last._batch if self._batch is None else self._batch
        if last._batch not in (None, batch):
            raise InputError(
                f"the start has {batch} poses and the end has {last._batch}; they must match"
            )
        starts, ends = self._poses, last._poses
        if batch is not None:
            starts, ends = (np.broadcast_to(x, (batch, 3, 4)).copy() for x in (starts, ends))
            last = Placed(shape, ends, batch)
        return RigidMotion(Placed(shape, starts, batch), last)

    def _table(self) -> Table:
        shape = self._shape
        return lone_table(*shape._record(), self._poses, self._batch, shape._kind == MESH)

    def _handle(self, of_scene: bool = True) -> Any:
        own = self._shape._handle() if self._batch is None else None
        return own and (own[0], self._poses, own[2], own[3], own[4])

    def _device_table(self) -> Table:
        table = self._shape._device_table()
        return table._replace(bodies=table.bodies._replace(poses=self._poses), batch=self._batch)

    def __repr__(self) -> str:
        where = "a pose" if self._batch is None else f"{self._batch} poses"
        return f"<{self._shape!r} at {where}>"

    def __getstate__(self) -> dict[str, Any]:
        matrices = square_matrices(host_array(self._device, self._poses))
        return stamped(shape=self._shape, pose=matrices[0] if self._batch is None else matrices)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        shape, pose = state["shape"], state["pose"]
        device = shape._device
        poses = read_poses(pose, "pose") if device is None else _poses_on(device, pose, None, None)
        Placed.__init__(self, shape, *poses)


def _poses_on(
    device: Device, pose: Any, position: Any, rotation: Any
) -> tuple[Float64Array, int | None]:
    with device.session():
        pose = assemble_on_device(device, position, rotation) if pose is None else pose
        return read_device_poses(device, pose, "pose")
