"""Machined parts, faceted as a CAD program does it: long, thin faces, and fans for caps."""

import numpy as np

from benchmarks.workloads import Array, Mesh

RADIUS, HALF_LENGTH = 0.99, 5.0  # of a shaft; the bore of its bush has radius 1
SPACING = 12.0  # between parts that lie side by side, so that none meets the next at any slant


def _ring(n: int, radius: float, z: float) -> Array:
    angles = np.arange(n) * 2 * np.pi / n
    return np.c_[radius * np.cos(angles), radius * np.sin(angles), np.full(n, z)]


def shaft(n: int) -> Mesh:
    """4n faces round the z axis."""
    ends = -HALF_LENGTH, HALF_LENGTH
    vertices = np.vstack([*(_ring(n, RADIUS, z) for z in ends), *([0, 0, z] for z in ends)])
    i, j, hub = np.arange(n), (np.arange(n) + 1) % n, np.full(n, 2 * n)
    sides = [np.c_[i, j, j + n], np.c_[i, j + n, i + n]]
    return vertices, np.vstack([*sides, np.c_[hub, j, i], np.c_[hub + 1, i + n, j + n]])


def bush(n: int) -> Mesh:
    """8n faces round the z axis: bore 1, outside 1.2, length 5."""
    outline = (1.2, -2.5), (1.2, 2.5), (1, 2.5), (1, -2.5)
    i = np.arange(4 * n)
    j = i // n * n + (i + 1) % n
    k, m = (j + n) % (4 * n), (i + n) % (4 * n)
    faces = np.vstack([np.c_[i, j, k], np.c_[i, k, m]])
    return np.vstack([_ring(n, radius, z) for radius, z in outline]), faces


def clearance(n: int) -> float:
    """The gap between each facet of a shaft and the facet of the bore that faces it."""
    return (1 - RADIUS) * np.cos(np.pi / n)


def laid_out(points: Array, turns: Array, spacing: float = SPACING) -> Array:
    """A copy of the points for each of the turns, in a row along x."""
    return np.vstack([points @ turn.T + [spacing * k, 0, 0] for k, turn in enumerate(turns)])


def side_by_side(part: Mesh, turns: Array) -> Mesh:
    """One mesh of several copies of a part, each with its own slant baked into its vertices."""
    vertices, faces = part
    copies = [faces + k * len(vertices) for k in range(len(turns))]
    return laid_out(vertices, turns), np.vstack(copies)
