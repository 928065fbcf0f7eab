"""Balls round points, such as a depth camera's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.runtime.arrays import Float64Array
from carom.runtime.checks import (
    check_coordinates,
    first_row,
    float_array,
    largest_magnitude,
    lengths,
    with_shape,
    worker_limit,
)
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.ground.capsules import Capsules, CapsuleState
from carom.shapes.ground.packing import check_count


class Balls(Capsules):
    """All of `Points` but `load`, which `io` adds, since shapes know nothing of files."""

    _dimension = 0

    def __init__(
        self, vertices: ArrayLike, *, radius: ArrayLike = 0.0, workers: int | None = None
    ) -> None:
        centers = _read_centers(vertices)
        radii = _read_radius(radius, centers)
        self._state = CapsuleState(centers, None, radii, worker_limit(workers))

    def update(
        self, vertices: ArrayLike, *, radius: ArrayLike | None = None, workers: int | None = None
    ) -> None:
        """Replace the points in place, by any number of others. The radius stays unless given.

        The tree is refitted if each point has moved only a little, and otherwise built anew. Placed
        shapes and scenes see the change at their next query.
        """
        old, centers, workers = self._state, _read_centers(vertices), worker_limit(workers)
        if radius is None and np.ndim(old.radius) and len(centers) != len(old.vertices):
            raise InputError(
                f"vertices has {len(centers)} rows, but there are {len(old.vertices)} radii;"
                " to change their number, give radius too"
            )
        radius = old.radius if radius is None else _read_radius(radius, centers)
        self._become(CapsuleState(centers, None, radius, workers, old))

    def __repr__(self) -> str:
        held = self._state
        radii = f"radius={held.radius}" if isinstance(held.radius, float) else "a radius each"
        return f"{type(self).__name__}({len(held.vertices)} points, {radii})"

    def __getstate__(self) -> dict[str, Any]:
        held = self._state
        return stamped(vertices=held.vertices, radius=held.radius)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Balls.__init__(self, state["vertices"], radius=state["radius"])


def _read_centers(vertices: ArrayLike) -> Float64Array:
    centers = with_shape(float_array(vertices, "vertices"), "vertices", 3)
    check_count(len(centers), "vertices", "rows")
    centers = centers.copy()
    if not np.isfinite(largest_magnitude(centers.reshape(-1))):
        row = first_row(~np.isfinite(centers))
        raise InputError(
            f"vertices: row {row} is {centers[row].tolist()}; drop the rows that are not finite,"
            " as in vertices[np.isfinite(vertices).all(axis=1)]"
        )
    check_coordinates(centers, "vertices")
    return centers


def _read_radius(radius: ArrayLike, centers: Float64Array) -> float | Float64Array:
    given = float_array(radius, "radius")
    checked = lengths(given, "radius", len(centers))
    return checked.copy() if given.ndim else float(given)
