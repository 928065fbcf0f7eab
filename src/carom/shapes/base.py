"""The two kinds of thing that queries take: operands, which stand still, and motions."""

from abc import abstractmethod
from typing import Any

from carom.gpu.device import Device
from carom.runtime.threads import fork_safe_lock
from carom.shapes.bodies import Table

# Held briefly to change a shape or a scene, or to read several, so that a query sees one state.
STATE_LOCK = fork_safe_lock()


class Operand:
    """Anything that a query can run on. It is no `ABC`, whose `isinstance` is slow."""

    __slots__ = ()

    _device: Device | None = None
    _is_portable = False  # whether it fits any device, as a list of numbers does
    _address = 0  # of the record, if this is one convex shape at one pose, which is in `_poses`
    _poses: Any

    @abstractmethod
    def _table(self) -> Table:
        """The bodies as they are now. Later changes leave the table alone."""

    def _table_with_gaps(self) -> Table:
        """The same for a query that reaches a scene's bodies only through their tree."""
        return self._table()

    def _handle(self, of_scene: bool = True) -> Any:
        """The fields of a `Handle`, if this is on the CPU in one configuration, or else None.

        Without `of_scene`, only a lone shape has one.
        """
        return None

    def _table_on(self, device: Device) -> Table:
        """The same on the device where the operand is, or on any if it is portable."""
        raise NotImplementedError


class Motion:
    """A shape that moves or deforms over t in [0, 1]."""

    __slots__ = ()

    _device: Device | None = None
    _is_portable = False


class Jointed(Operand):
    """A robot in configurations. As a table, its parts are bodies with their links as ids."""

    __slots__ = ()

    _robot: Any
    _q: Any  # (1 or rows, joints), in main memory or on the device
    _bases: Any  # (1 or rows, 1, 3, 4)
    _batch: int | None

    @property
    def _is_portable(self) -> bool:  # type: ignore[override]
        return self._device is None

    def _part_way(self, end: "Jointed", rows: Any, times: Any) -> "Jointed":
        """Some rows, each at its own time on the way to `end`."""
        raise NotImplementedError


class JointedMotion(Motion):
    """A robot on a straight line in joint space."""

    _start: Jointed
    _end: Jointed

    @property
    def _is_portable(self) -> bool:  # type: ignore[override]
        return self._device is None
