"""Pairs by rational arithmetic and by NumPy, straight from their definitions."""

import itertools
from fractions import Fraction

import numpy as np


def overlapping(first, second=None):
    """The sorted pairs of closed (n, 2d) boxes that share a point."""
    other, sides = first if second is None else second, first.shape[1] // 2
    meet = np.ones((len(first), len(other)), bool)
    for axis in range(sides):
        meet &= first[:, None, axis] <= other[None, :, axis + sides]
        meet &= other[None, :, axis] <= first[:, None, axis + sides]
    return np.argwhere(np.triu(meet, 1) if second is None else meet)


def _exact(array):
    return [[Fraction(x) for x in row] for row in np.asarray(array, float).tolist()]


def _pairs(first, second, excess, touching):
    rows = range(len(first))
    pairs = (
        itertools.combinations(rows, 2)
        if second is None
        else itertools.product(rows, range(len(second)))
    )
    found = ((i, j, excess(first[i], (second or first)[j])) for i, j in pairs)
    return [[i, j] for i, j, beyond in found if beyond < 0 or (touching and beyond == 0)]


def _nearest(difference, period):
    if period == np.inf:
        return abs(difference)
    return min(difference % Fraction(period), -difference % Fraction(period))


def box_pairs(first, second=None, *, margin=0.0, touching=True, period=None):
    sides = np.shape(first)[1] // 2

    def excess(a, b):
        gaps = []
        for k, length in enumerate([np.inf] * sides if period is None else period):
            between = _nearest((a[k] + a[k + sides] - b[k] - b[k + sides]) / 2, length)
            gaps.append(between - (a[k + sides] - a[k] + b[k + sides] - b[k]) / 2)
        return max(gaps) - Fraction(margin)

    return _pairs(_exact(first), None if second is None else _exact(second), excess, touching)


def sphere_pairs(first, second=None, *, margin=0.0, touching=True, period=None):
    """Each row is a centre and then a radius."""
    lengths = [np.inf] * (np.shape(first)[1] - 1) if period is None else period

    def excess(a, b):
        squared = sum(_nearest(a[k] - b[k], length) ** 2 for k, length in enumerate(lengths))
        return squared - (a[-1] + b[-1] + Fraction(margin)) ** 2

    return _pairs(_exact(first), None if second is None else _exact(second), excess, touching)
