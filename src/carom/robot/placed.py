"""A robot in configurations, and on its way from those to others."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.select import backend_on
from carom.gpu.device import Device
from carom.gpu.select import device_named, device_of, host_array, name_of, not_on_gpu, session
from carom.queries.robots.checks import common_batch
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Jointed, JointedMotion
from carom.shapes.bodies import Bodies, Table
from carom.shapes.poses import IDENTITY, first_not_rigid, read_poses, square_up

_AT_ORIGIN, _FLOAT64 = IDENTITY[None], np.dtype(np.float64)


class PlacedRobot(Jointed):
    """A robot in one configuration or a batch, as `Robot.at` returns it."""

    __slots__ = ("_bases", "_batch", "_device", "_q", "_robot")

    def __init__(self, robot: Any, q: Any, base: Any) -> None:
        self._robot, self._bases, self._device, self._batch = robot, _AT_ORIGIN, None, None
        # The usual call, where a microsecond counts.
        is_plain = (
            type(q) is np.ndarray and q.dtype == _FLOAT64 and q.shape == (robot._joint_count,)
        )
        if is_plain and base is None and math.hypot(*q.tolist()) <= MAX_COORDINATE:
            self._q = q[None].copy()
            return
        self._device = device_of(q) or device_of(base)
        self._q, self._batch = _read_configurations(self._device, q, robot.joints)
        if base is not None:
            self._bases, bases = _read_bases(self._device, base)
            self._batch = common_batch(self._batch, "q", bases, "base")

    @property
    def poses(self) -> Float64Array:
        """(links, 4, 4), or (n, links, 4, 4) for a batch: the pose of each link in the world."""
        model, rows = self._robot._setup.mechanism.bare, 1 if self._batch is None else self._batch
        with session(self._device):
            found = model.posed(self._device, model.links, self._q, self._bases, rows)[1]
            poses = backend_on(self._device).xp.zeros((*found.shape[:2], 4, 4))
            poses[:, :, :3], poses[:, :, 3, 3] = found, 1
            return poses[0] if self._batch is None else poses

    def moving_to(self, q: ArrayLike) -> "RobotMotion":
        """The motion along a straight line in joint space to one configuration, or to one per row.

        The base stays where it is. Later changes to the robot leave the motion alone.
        """
        robot = self._robot._frozen()
        end = PlacedRobot(robot, q, None)
        batch = common_batch(self._batch, "the start", end._batch, "the end")
        device = self._device or end._device
        return RobotMotion(
            self._twin(robot, self._q, batch, device), self._twin(robot, end._q, batch, device)
        )

    def _twin(
        self, robot: Any, q: Float64Array, batch: int | None, device: Device | None
    ) -> "PlacedRobot":
        twin = object.__new__(PlacedRobot)
        twin._robot, twin._q, twin._bases, twin._batch, twin._device = (
            robot,
            q,
            self._bases,
            batch,
            device,
        )
        return twin

    def _part_way(self, end: Jointed, rows: Any, times: Any) -> "PlacedRobot":
        xp = backend_on(device_of(times)).xp
        start, last, bases = (xp.asarray(x) for x in (self._q, end._q, self._bases))
        start, last, bases = (x[rows] if len(x) > 1 else x for x in (start, last, bases))
        twin = self._twin(
            self._robot, start + times[:, None] * (last - start), len(times), device_of(times)
        )
        twin._bases = bases
        return twin

    def _table(self) -> Table:
        if self._device is not None:
            raise not_on_gpu("the robot")
        return self._table_on(None)

    def _table_on(self, device: Device | None) -> Table:
        model, rows = self._robot._setup.model, 1 if self._batch is None else self._batch
        table = model.table if device is None else model.on(device)[1]
        poses = model.posed(device, model.parts, self._q, self._bases, rows)[1]
        bodies = Bodies(table.bodies.shapes, poses.reshape(rows * len(model.paddings), 3, 4))
        return table._replace(bodies=bodies, batch=self._batch)

    def __repr__(self) -> str:
        where = "a configuration" if self._batch is None else f"{self._batch} configurations"
        return f"<{self._robot!r} at {where}>"

    def __getstate__(self) -> dict[str, Any]:
        q, bases = (
            x if device_of(x) is None else host_array(self._device, x)
            for x in (self._q, self._bases)
        )
        return stamped(
            robot=self._robot, q=q, bases=bases, batch=self._batch, device=name_of(self._device)
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        self._robot, self._batch, self._device = (
            state["robot"],
            state["batch"],
            device_named(state["device"]),
        )
        self._q, self._bases = np.array(state["q"]), np.array(state["bases"])


class RobotMotion(JointedMotion):
    """As `robot.at(start).moving_to(end)` returns it."""

    def __init__(self, start: PlacedRobot, end: PlacedRobot) -> None:
        self._start, self._end, self._device = start, end, start._device

    def __repr__(self) -> str:
        return f"<motion of {repr(self._start)[1:]}"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(start=self._start, end=self._end)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        RobotMotion.__init__(self, state["start"], state["end"])


def _read_configurations(
    device: Device | None, q: Any, joints: list[str]
) -> tuple[Float64Array, int | None]:
    """A checked (n, joints) copy, and the size of the batch if it is one."""
    backend = backend_on(device)
    with backend.session():
        given = backend.floats(q, "q")
        given = given.reshape(0, len(joints)) if given.shape == (0,) and joints else given
        if given.ndim not in (1, 2) or given.shape[-1] != len(joints):
            raise InputError(
                f"q must have shape ({len(joints)},) or (n, {len(joints)}), a value for each of"
                f" {', '.join(joints)}; not {given.shape}"
            )
        rows = (given[None] if given.ndim == 1 else given).copy()
        backend.check_coordinates(rows, "q")
        return rows, len(rows) if given.ndim == 2 else None


def _read_bases(device: Device | None, base: Any) -> tuple[Float64Array, int | None]:
    """(n, 1, 3, 4) rigid poses in main memory, and the size of the batch if they are one."""
    with session(device):
        poses, batch = read_poses(backend_on(device).on_host(base, "base"), "base")
    if (row := first_not_rigid(poses)) >= 0:
        subject = "base" if batch is None else f"base: row {row}"
        raise InputError(f"{subject} scales, mirrors or shears; a robot's base is rigid")
    square_up(poses)
    return poses[:, None].copy(), batch
