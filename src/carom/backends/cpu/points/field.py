"""Trilinear interpolation of a signed distance that is sampled on a grid."""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import Point, point_at, scaled, subtract
from carom.runtime.arrays import Float32Array, Float64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float64, int64, prefetch

_LOOK_AHEAD = 8  # points whose cells are on their way from memory


class FieldGrid(NamedTuple):
    samples: Float32Array  # (x, y, z), in units of `spacing`, which suits any scale
    lower: Point
    spacing: float


@inline
def _place(grid: FieldGrid, points: Float64Array, row: int) -> tuple[Point, bool]:
    """A point in units of cells, and whether it is in one."""
    nx, ny, nz = grid.samples.shape
    x, y, z = scaled(subtract(point_at(points, row), grid.lower), 1.0 / grid.spacing)
    return (x, y, z), 0.0 <= x < nx - 1 and 0.0 <= y < ny - 1 and 0.0 <= z < nz - 1


@inline
def _blend(low: float, high: float, share: float) -> float:
    return low + (high - low) * share


@inline
def _across_layer(layer: Float32Array, j: int, k: int, y: float, z: float) -> Point:
    """The value within one square of samples, and its slopes along y and z."""
    a, b = float64(layer[j, k]), float64(layer[j, k + 1])
    c, d = float64(layer[j + 1, k]), float64(layer[j + 1, k + 1])
    low, high = _blend(a, b, z), _blend(c, d, z)
    return _blend(low, high, y), high - low, _blend(b - a, d - c, y)


@kernel
def interpolate(
    grid: FieldGrid, points: Float64Array, results: Float64Array, start: int, stop: int
) -> None:
    """Fill in values or gradients, as `results` has one column or three. NaN is off the grid."""
    samples = grid.samples
    _, ny, nz = samples.shape
    for row in range(start, stop):
        (x, y, z), on_grid = _place(grid, points, min(row + _LOOK_AHEAD, stop - 1))
        if on_grid:
            for line in (0, nz, ny * nz, ny * nz + nz):
                prefetch(samples, (int64(x) * ny + int64(y)) * nz + int64(z) + line)
        (x, y, z), on_grid = _place(grid, points, row)
        if not on_grid:
            results[row, 0] = np.nan
            continue
        i, j, k = int64(x), int64(y), int64(z)
        low = _across_layer(samples[i], j, k, y - j, z - k)
        high = _across_layer(samples[i + 1], j, k, y - j, z - k)
        if results.shape[1] == 1:
            results[row, 0] = _blend(low[0], high[0], x - i) * grid.spacing
        else:
            results[row, 0] = high[0] - low[0]
            results[row, 1] = _blend(low[1], high[1], x - i)
            results[row, 2] = _blend(low[2], high[2], x - i)
