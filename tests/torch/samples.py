"""Meshes that pass through themselves."""

import numpy as np

from carom.cli.models import sphere
from tests.samples import box_arrays, joined


def sheet(n, place):
    """An n by n grid over the square from -1 to 1, with its vertices at `place(x, y)`."""
    i, j = np.divmod(np.arange(n * n), n)
    a = np.flatnonzero((i < n - 1) & (j < n - 1))
    faces = np.vstack([np.c_[a, a + n, a + n + 1], np.c_[a, a + n + 1, a + 1]])
    return np.column_stack(place(2 * i / (n - 1) - 1, 2 * j / (n - 1) - 1)), faces


def ball_and(subdivisions, radii, center):
    vertices, faces = sphere(subdivisions)
    return joined(sphere(2), (vertices * radii + center, faces))


def _flat():
    return sheet(15, lambda x, y: (x, y, 0 * x))


def _dent():
    return sheet(16, lambda x, y: (0.9 * x, 0.9 * y, 0.2 - 0.45 * np.exp(-5 * (x * x + y * y))))


TANGLES = {
    "equal balls, in line": ball_and(2, 1, [1.5, 0, 0]),
    "a ball sunk past its middle": ball_and(2, 0.4, [0.9, 0.03, 0.02]),
    "a rod": ball_and(2, [0.9, 0.2, 0.2], [1.3, 0.01, 0.02]),
    "boxes": joined(box_arrays([0] * 3, [1] * 3), box_arrays([0.7, 0.2, 0.3], [2, 0.6, 0.8])),
    "boxes on a lattice": joined(box_arrays([0] * 3, [2] * 3), box_arrays([1] * 3, [3] * 3)),
    "bars, edge through edge": joined(
        box_arrays([-1, -0.2, -0.2], [1, 0.2, 0.2]), box_arrays([-0.25, -1, 0.1], [0.15, 1, 0.5])
    ),
    "a dent through a sheet": joined(_flat(), _dent()),
    "a sheet on edge": joined(_flat(), sheet(10, lambda x, y: (x / 2, 0.03 + 0 * x, y / 2 + 0.3))),
    "linked triangles": (
        np.array(
            [[0, 0, 0], [1, -0.5, 0], [1, 0.5, 0], [0.8, 0.1, -0.5], [0.8, 0.1, 0.5], [2, 0, 0]]
        ),
        np.array([[0, 1, 2], [3, 4, 5]]),
    ),
}
