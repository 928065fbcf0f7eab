"""The motion of a mesh, of curves or of points, whose vertices move in straight lines."""

from typing import Any, Protocol

from carom.gpu.device import Device
from carom.gpu.select import host_array, session
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Motion


class _Deformable(Protocol):
    """What a deformation needs of the shapes that make deformations."""

    _device: Device | None

    @property
    def vertices(self) -> Float64Array: ...

    def _exposed(self, array: Array) -> Array: ...


class Deformation(Motion):
    """A shape on its way to other vertices over `t` in [0, 1], as its `moving_to` returns it."""

    __slots__ = ("_device", "_end", "_start")

    def __init__(self, start: _Deformable, end: Float64Array) -> None:
        """Nothing else may hold `start` or the checked `end`, so that neither changes."""
        self._start, self._end, self._device = start, end, start._device

    @property
    def start(self) -> Float64Array:
        """(n, 3), read-only: the vertices at time 0."""
        return self._start.vertices

    @property
    def end(self) -> Float64Array:
        """(n, 3), read-only: the vertices at time 1."""
        return self._start._exposed(self._end)

    def __repr__(self) -> str:
        return f"<{self._start!r} deforming>"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(start=self._start, end=host_array(self._device, self._end))

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        start, end = state["start"], state["end"].copy()
        with session(start._device):
            end = end if start._device is None else start._device.xp.asarray(end)
        Deformation.__init__(self, start, end)
