"""A shape on its way from one pose to another."""

from typing import Any

import numpy as np

from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import Motion, Operand
from carom.shapes.poses import first_not_rigid

# Closer to half a turn than this, the rounding of a float32 pose could decide which way is short.
_LEAST_FROM_HALF_TURN = 1e-5


class RigidMotion(Motion):
    """As `shape.at(start).moving_to(end)` returns it. It keeps the shape as it was at that time.

    Over t in [0, 1] the origin moves in a straight line, while the shape turns at constant speed
    about one axis, the short way round.
    """

    def __init__(self, start: Operand, end: Operand) -> None:
        """Both are one shape that nothing else can change, at equally many poses."""
        self._start, self._end, first = start, end, start._table()
        self._twists = _twists(first.bodies.poses, end._table().bodies.poses, first.batch)

    def __repr__(self) -> str:
        return f"<motion of {repr(self._start)[1:]}"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(start=self._start, end=self._end)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        RigidMotion.__init__(self, state["start"], state["end"])


def _twists(starts: Float64Array, ends: Float64Array, batch: int | None) -> Float64Array:
    """(n, 2, 3): the velocity of the origin, and the rotation vector, both in the world."""
    from scipy.spatial.transform import Rotation

    def subject(row: int) -> str:
        return "end" if batch is None else f"end: row {row}"

    turns = np.zeros_like(starts)
    turns[:, :, :3] = np.linalg.solve(starts[:, :, :3].mT, ends[:, :, :3].mT).mT
    turns[(starts[:, :, :3] == ends[:, :, :3]).all(axis=(1, 2)), :, :3] = np.eye(3)
    if (row := first_not_rigid(turns)) >= 0:
        raise InputError(
            f"{subject(row)} differs from the start in scale, mirror or shear; a motion is rigid"
        )
    spins = Rotation.from_matrix(turns[:, :, :3]).as_rotvec() if len(turns) else np.empty((0, 3))
    halfway_round = np.linalg.norm(spins, axis=1) > np.pi - _LEAST_FROM_HALF_TURN
    if halfway_round.any():
        raise InputError(
            f"{subject(int(halfway_round.argmax()))} is half a turn from the start, which could go"
            " either way round; split the motion in two"
        )
    return np.stack([ends[:, :, 3] - starts[:, :, 3], spins], axis=1)
