"""Rows of different lengths, held end to end in one array."""

import numpy as np

from carom.runtime.arrays import Int64Array


def offsets(sizes: Int64Array) -> Int64Array:
    """Where each row begins.

    >>> offsets(np.array([3, 4, 3]))
    array([0, 3, 7])
    """
    return np.cumsum(sizes) - sizes


def runs(starts: Int64Array, sizes: Int64Array, step: int = 1) -> Int64Array:
    """A run of `size` numbers from each start, end to end.

    >>> runs(np.array([10, 20]), np.array([2, 3]))
    array([10, 11, 20, 21, 22])
    """
    numbers = np.repeat(starts - step * offsets(sizes), sizes)
    numbers += np.arange(0, step * len(numbers), step)
    return numbers


def row_of(position: int, sizes: Int64Array) -> int:
    """The row that holds the item at `position`."""
    return int(np.searchsorted(np.cumsum(sizes), position, side="right"))
