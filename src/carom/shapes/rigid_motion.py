"""A shape, or each body of a scene, on its way from one pose to another."""

import math
from typing import Any

import numpy as np

from carom.geometry.transforms import Matrix, inverse, pose_at, product
from carom.geometry.vectors import ZERO, Point, norm, put, same, scaled, subtract
from carom.gpu.atomics import atomic_min
from carom.gpu.device import Device, per_thread
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Motion
from carom.shapes.poses import is_rotation, squared_up

# Closer to half a turn than this, the rounding of a float32 pose could decide which way is short.
_LEAST_FROM_HALF_TURN = 1e-5

_SOUND, _NOT_RIGID, _HALF_A_TURN, _FAULT_KINDS = range(4)
_NO_FAULT = _FAULT_KINDS << 60
_FAULTS = {
    _NOT_RIGID: "differs from the start in scale, mirror or shear; a motion is rigid",
    _HALF_A_TURN: "is half a turn from the start, which could go either way round; split the motion"
    " in two",
}


class RigidMotion(Motion):
    """As `at(start).moving_to(end)` returns it. It keeps the shapes as they were at that time.

    Over t in [0, 1] each origin moves in a straight line, while its shape turns at constant speed
    about one axis, the short way round.
    """

    def __init__(self, start: Any, end: Any) -> None:
        """Both are one shape or scene that nothing else can change, at equally many `_poses`."""
        self._start, self._end, self._device = start, end, start._device
        self._twists, instance, fault = _twists_between(self._device, start._poses, end._poses)
        if fault:
            ids = getattr(start, "_ids", None)
            row, body = divmod(instance, 1 if ids is None else len(ids))
            subject = "end" if start._batch is None else f"end: row {row}"
            subject += "" if ids is None else f", for body {ids[body]},"
            raise InputError(f"{subject} {_FAULTS[fault]}")

    @property
    def _is_portable(self) -> bool:  # type: ignore[override]
        return self._start._is_portable

    def __repr__(self) -> str:
        return f"<motion of {repr(self._start)[1:]}"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(start=self._start, end=self._end)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        RigidMotion.__init__(self, state["start"], state["end"])


def _twists_between(
    device: Device | None, starts: Float64Array, ends: Float64Array
) -> tuple[Float64Array, int, int]:
    """The twists, then the first faulty instance and its fault."""
    if device is None:
        twists = np.empty((len(starts), 2, 3))
        return twists, *_find_twists(starts, ends, twists)
    with device.session():
        twists, faults = device.xp.empty((len(starts), 2, 3)), device.xp.full(1, _NO_FAULT)
        device.launch(_find_twist, len(starts), starts, ends, twists, faults)
        return twists, *divmod(int(device.to_host(faults)[0]), _FAULT_KINDS)


@inline
def _rotation_vector(turn: Matrix) -> Point:
    """By way of a quaternion, taken from its largest part as in Shepperd's method (1978)."""
    (a, b, c), (d, e, f), (g, h, i) = turn
    trace = a + e + i
    if trace >= max(a, e, i):
        w, axis = 1.0 + trace, (h - f, c - g, d - b)
    elif a >= max(e, i):
        w, axis = h - f, (1.0 + a - e - i, b + d, c + g)
    elif e >= i:
        w, axis = c - g, (b + d, 1.0 - a + e - i, f + h)
    else:
        w, axis = d - b, (c + g, f + h, 1.0 - a - e + i)
    length = norm(axis)
    return (
        scaled(axis, math.copysign(2.0 * math.atan2(length, abs(w)), w) / length)
        if length
        else ZERO
    )


@inline
def _write_twist(k: int, starts: Float64Array, ends: Float64Array, twists: Float64Array) -> int:
    """Write the velocity of one origin and the rotation vector, or return the fault."""
    start, end, spin = pose_at(starts, k), pose_at(ends, k), ZERO
    (a, b, c), (p, q, r) = start.linear, end.linear
    if not (same(a, p) and same(b, q) and same(c, r)):
        turn = product(end.linear, inverse(start.linear))
        if not is_rotation(turn):
            return _NOT_RIGID
        spin = _rotation_vector(squared_up(turn))
        if norm(spin) > math.pi - _LEAST_FROM_HALF_TURN:
            return _HALF_A_TURN
    put(twists[k, 0], subtract(end.shift, start.shift))
    put(twists[k, 1], spin)
    return _SOUND


@kernel
def _find_twists(starts: Float64Array, ends: Float64Array, twists: Float64Array) -> tuple[int, int]:
    for k in range(len(starts)):
        fault = _write_twist(k, starts, ends, twists)
        if fault:
            return k, fault
    return 0, _SOUND


@per_thread
def _find_twist(
    k: int, starts: Float64Array, ends: Float64Array, twists: Float64Array, faults: Int64Array
) -> None:
    fault = _write_twist(k, starts, ends, twists)
    if fault:
        atomic_min(faults, 0, k * _FAULT_KINDS + fault)
