"""Terrain on a grid, which is solid all the way down."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.build import face_hierarchy
from carom.geometry.convex.kinds import HEIGHT_FIELD
from carom.runtime.arrays import Float64Array, read_only
from carom.runtime.checks import MAX_COORDINATE, float_array, largest_magnitude, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.bodies import ALL_BELOW
from carom.shapes.ground.details import GRID
from carom.shapes.ground.packing import Packed, PackedShape, check_count, fit_unwelded, read_step
from carom.shapes.ground.terrain import Terrain, inset_terrain, walled_triangles

# The shaft starts below the lowest sample by these shares of the footprint and of that height. That
# is far more than the gap which counts as touching it, so exact triangles decide all above.
_OF_FOOTPRINT, _OF_HEIGHT = 2.0**-10, 2.0**-36


class PackedField(Packed):
    def __init__(self, terrain: Terrain, workers: int | None) -> None:
        self.terrain, lowest = terrain, terrain.heights.min()
        depth = _OF_FOOTPRINT * max(terrain.xs[-1], terrain.ys[-1]) + _OF_HEIGHT * abs(lowest)
        vertices, faces = walled_triangles(terrain, lowest - 2 * depth)
        fitted = fit_unwelded(vertices, faces, face_hierarchy(vertices, faces, workers), workers)
        fitted.facing[:] = 1
        grid = np.array([(*terrain.heights.shape, lowest - depth)], GRID)
        super().__init__(HEIGHT_FIELD, fitted, details=grid)
        record = self.record
        record["inside"], record["size"], record["ball_radius"] = ALL_BELOW, (0, 0, -1), np.inf

    def inset(self, distance: float, workers: int | None) -> Packed:
        return PackedField(inset_terrain(self.terrain, distance), workers)


class HeightField(PackedShape):
    """Terrain with `heights[i, j]` along z at `(i, j) * spacing`, and all that is under it.

    `heights` is (n, m), at least 2 by 2, and `spacing` is one number, or one each for x and y. The
    cell from `(i, j)` to `(i + 1, j + 1)` is cut along that diagonal. In a result, its half with
    the corner `(i + 1, j)` is face `2 * (i * (m - 1) + j)`, and its other half is the next. The
    four walls go down without end, and are face -1.

    >>> import carom
    >>> ramp = HeightField([[0, 0], [1, 1]], spacing=4)
    >>> carom.collides(ramp, carom.Sphere(0.1).at(position=[[2, 2, 1], [2, 2, -1e6], [5, 2, -1]]))
    array([False,  True, False])
    """

    _kind = HEIGHT_FIELD
    _packed: PackedField

    def __init__(
        self, heights: ArrayLike, spacing: ArrayLike, *, workers: int | None = None
    ) -> None:
        samples, steps = _read_heights(heights), _read_spacing(spacing)
        xs, ys = (np.arange(count) * x for count, x in zip(samples.shape, steps, strict=True))
        if max(xs[-1], ys[-1]) > MAX_COORDINATE:
            raise InputError(
                f"spacing is {spacing!r}, which puts samples beyond {MAX_COORDINATE:g}, the largest"
                " coordinate"
            )
        self._packed = PackedField(Terrain(xs, ys, samples), worker_limit(workers))

    @property
    def heights(self) -> Float64Array:
        """(n, m), read-only."""
        return read_only(self._packed.terrain.heights)

    @property
    def spacing(self) -> tuple[float, float]:
        """Between samples, along x and along y."""
        xs, ys, _ = self._packed.terrain
        return float(xs[1]), float(ys[1])

    def __repr__(self) -> str:
        rows, columns = self.heights.shape
        return f"HeightField({rows}×{columns} heights, spacing={self.spacing})"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(heights=self._packed.terrain.heights, spacing=self.spacing)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        HeightField.__init__(self, state["heights"], state["spacing"])


def _read_heights(heights: ArrayLike) -> Float64Array:
    samples = float_array(heights, "heights")
    if samples.ndim != 2 or min(samples.shape) < 2:
        raise InputError(f"heights must have shape (n, m), at least 2 by 2, not {samples.shape}")
    check_count(2 * (samples.size + sum(samples.shape) - 3), "heights", "triangles with its walls")
    samples = samples.copy()
    if not largest_magnitude(samples.reshape(-1)) <= MAX_COORDINATE:
        i, j = np.argwhere(~(np.abs(samples) <= MAX_COORDINATE))[0]
        raise InputError(
            f"heights[{i}, {j}] is {samples[i, j]}; heights must be finite and at most"
            f" {MAX_COORDINATE:g} in magnitude, so fill a hole with a low one"
        )
    return samples


def _read_spacing(spacing: ArrayLike) -> list[float]:
    steps = float_array(spacing, "spacing")
    if steps.shape not in ((), (2,)):
        raise InputError(f"spacing must be one number or two, not of shape {steps.shape}")
    return [read_step(step, "spacing") for step in np.broadcast_to(steps, 2).tolist()]
