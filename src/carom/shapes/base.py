"""The two kinds of thing that queries take: operands, which stand still, and motions."""

from abc import abstractmethod

from carom.gpu.device import Device
from carom.runtime.threads import fork_safe_lock
from carom.shapes.bodies import Table

# Held briefly to change a shape or a scene, or to read several, so that a query sees one state.
STATE_LOCK = fork_safe_lock()


class Operand:
    """Anything that a query can run on. It is no `ABC`, whose `isinstance` is slow."""

    __slots__ = ()

    _device: Device | None = None

    @abstractmethod
    def _table(self) -> Table:
        """The bodies as they are now. Later changes leave the table alone."""

    def _device_table(self) -> Table:
        """The same for an operand that is on a device, whose `_table` refuses."""
        raise NotImplementedError


class Motion:
    """A shape that moves or deforms over t in [0, 1]."""

    __slots__ = ()

    _device: Device | None = None
