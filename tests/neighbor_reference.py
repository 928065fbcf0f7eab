"""Neighbours straight from their definition: all images that could matter, in fractions."""

import itertools
from fractions import Fraction

import numpy as np
from scipy.spatial import cKDTree

exact = np.frompyfunc(Fraction, 1, 1)


def images(positions, reach, cell, periodic=True):
    """Sorted rows of i, j and a shift, their vectors and their squared lengths, as fractions.

    They hold every image within `reach`, and perhaps some just beyond. The cell must not be so
    skewed that a box of its own vectors round the reach is large.
    """
    positions, sides = np.asarray(positions, float), np.shape(positions)[1]
    cell = np.where(np.broadcast_to(periodic, sides)[:, None], cell, 0.0)
    unit = Fraction(np.abs(cell).max() or reach or 1.0)
    points, vectors, radius = exact(positions) / unit, exact(cell) / unit, float(reach / unit)
    duals = np.linalg.pinv(vectors.astype(float)) * cell.any(axis=1)
    homes = -np.round((points - points[0]).astype(float) @ duals).astype(np.int64)
    near = (points - points[0] + homes.astype(object) @ vectors).astype(float)
    most = np.ceil(radius * np.linalg.norm(duals, axis=0) + 1.01 * cell.any(axis=1)).astype(int)
    steps = np.array(list(itertools.product(*(range(-each, each + 1) for each in most))))
    moved = (near[:, None] + steps @ vectors.astype(float)).reshape(-1, sides)
    tree = cKDTree(moved, balanced_tree=False)
    found = cKDTree(near).sparse_distance_matrix(
        tree, radius * 1.000001 + 1e-9, output_type="ndarray"
    )
    i, (j, step) = found["i"], divmod(found["j"], len(steps))
    rows = np.column_stack([i, j, homes[j] - homes[i] + steps[step]])
    rows = rows[np.lexsort(rows.T[::-1])]
    given = exact(positions)
    offsets = given[rows[:, 1]] - given[rows[:, 0]] + rows[:, 2:].astype(object) @ exact(cell)
    return rows, offsets, (offsets * offsets).sum(axis=1)


def neighbors(positions, cutoff, cell=None, periodic=True):
    """Sorted rows of i, j and a shift, their vectors, and which of them are in the half list."""
    cell = np.zeros((len(positions[0]),) * 2) if cell is None else cell
    rows, offsets, squares = images(positions, cutoff, cell, periodic)
    signs = np.sign(np.column_stack([rows[:, 1] - rows[:, 0], rows[:, 2:]]))
    leading = signs[np.arange(len(rows)), np.abs(signs).argmax(axis=1)]
    kept = (squares <= Fraction(cutoff) ** 2) & (leading != 0)
    return rows[kept], offsets[kept].astype(float), leading[kept] > 0


def rows_of(found):
    return np.hstack([found.pairs, found.shifts])


CELLS = {
    "cube": [[7, 0, 0], [0, 7, 0], [0, 0, 7]],
    "triclinic": [[7, 0, 0], [3, 6, 0], [-2, 3, 8]],
    "left-handed": [[0, 6, 1], [7, 0, -1], [1, 2, 6]],
    "skewed": [[5, 0, 0], [16, 5, 0], [-9, 11, 6]],
    "tiny": [[1, 1, 0], [0, 1, 1], [1, 0, 1]],
    "needle": [[1, 0, 0], [0, 2, 1], [3, -4, 30]],
    "flat": [[6, 1], [-14, 4]],
    "flat and tiny": [[1, 0], [1, 2]],
}
