"""The triangles of a grid of heights, and the grid that lies some way inside it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Float64Array, IndexArray

_TO_THE_MIDDLE = 0.49  # of the footprint: the furthest that a wall moves in
_BALL_SAMPLES = 8  # at most, along a radius; each costs a pass over the grid


class Terrain(NamedTuple):
    """`heights[i, j]` is over `(xs[i], ys[j])`."""

    xs: Float64Array
    ys: Float64Array
    heights: Float64Array


def walled_triangles(terrain: Terrain, base: float) -> tuple[Float64Array, IndexArray]:
    """The terrain and then its walls, down to a level, as vertices and faces that wind outward.

    The samples come first among the vertices. The feet of the walls follow, anticlockwise.
    """
    xs, ys, heights = terrain
    numbers = np.arange(heights.size, dtype=np.uint32).reshape(heights.shape)
    rim = np.concatenate([numbers[:-1, 0], numbers[-1, :-1], numbers[:0:-1, -1], numbers[0, :0:-1]])
    feet = np.arange(heights.size, heights.size + len(rim), dtype=np.uint32)
    vertices = np.empty((heights.size + len(rim), 3))
    samples = vertices[: heights.size].reshape(*heights.shape, 3)
    samples[..., 0], samples[..., 1], samples[..., 2] = xs[:, None], ys, heights
    vertices[feet, :2], vertices[feet, 2] = vertices[rim, :2], base
    top = _halved(numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:])
    return vertices, np.vstack([top, _halved(rim, feet, np.roll(feet, -1), np.roll(rim, -1))])


def _halved(a: IndexArray, b: IndexArray, c: IndexArray, d: IndexArray) -> IndexArray:
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def inset_terrain(terrain: Terrain, distance: float) -> Terrain:
    """For an even grid: each triangle and each wall moved inward by a distance."""
    xs, ys, heights = terrain
    steps = xs[1] - xs[0], ys[1] - ys[0]
    lowered = np.minimum(
        _under_faces(heights, steps, distance), _under_ball(heights, steps, distance)
    )
    lowered = np.maximum(lowered, heights.min() - distance)  # all below that is deep enough
    xs, lowered = _narrowed(xs, lowered, distance)
    ys, lowered = _narrowed(ys, lowered.T, distance)
    return Terrain(xs, ys, lowered.T)


def _under_faces(
    heights: Float64Array, steps: tuple[float, float], distance: float
) -> Float64Array:
    """Each sample, lowered until the steepest of its triangles has moved in by the distance."""
    with np.errstate(over="ignore"):
        along_x, along_y = np.diff(heights, axis=0) / steps[0], np.diff(heights, axis=1) / steps[1]
        first = distance * np.hypot(1, np.hypot(along_x[:, :-1], along_y[1:]))
        second = distance * np.hypot(1, np.hypot(along_x[:, 1:], along_y[:-1]))
    drops, both = np.zeros_like(heights), np.maximum(first, second)
    for corners, drop in (
        (drops[:-1, :-1], both),
        (drops[1:, 1:], both),
        (drops[1:, :-1], first),
        (drops[:-1, 1:], second),
    ):
        np.maximum(corners, drop, out=corners)
    return heights - drops


def _under_ball(heights: Float64Array, steps: tuple[float, float], radius: float) -> Float64Array:
    """The highest that a ball's centre can be under each sample, with no sample inside the ball.

    This lets a cliff move in by more than one cell.
    """
    from scipy.ndimage import minimum_filter

    lowered, (rows, columns) = heights.copy(), heights.shape
    reach = [int(min(radius / x, count - 1)) for x, count in zip(steps, heights.shape, strict=True)]
    # A wide ball is tried only at every few samples, each of which stands for those round it.
    strides = [k // _BALL_SAMPLES + 1 for k in reach]
    heights = minimum_filter(heights, [x | 1 for x in strides], mode="nearest")
    offsets = (range(-(k // x) * x, k + 1, x) for k, x in zip(reach, strides, strict=True))
    for i, j in itertools.product(*offsets):
        if (share := math.hypot(i * steps[0], j * steps[1]) / radius) < 1:
            here = lowered[max(-i, 0) : rows - i, max(-j, 0) : columns - j]
            there = heights[max(i, 0) : rows + i, max(j, 0) : columns + j]
            np.minimum(here, there - radius * math.sqrt(1 - share**2), out=here)
    return lowered


def _narrowed(
    lines: Float64Array, heights: Float64Array, distance: float
) -> tuple[Float64Array, Float64Array]:
    """The lines of a grid and its rows of heights, cut back at both ends."""
    distance = min(distance, _TO_THE_MIDDLE * (lines[-1] - lines[0]))
    first, last = lines[0] + distance, lines[-1] - distance
    kept = np.concatenate([[first], lines[(first < lines) & (lines < last)], [last]])
    cells = (lines.searchsorted(kept, "right") - 1).clip(max=len(lines) - 2)
    shares = ((kept - lines[cells]) / np.diff(lines)[cells])[:, None]
    return kept, heights[cells] + shares * (heights[cells + 1] - heights[cells])
