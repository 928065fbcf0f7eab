"""Rows of different lengths, held end to end in one array."""

import numpy as np

from carom.io.model import Integers


def offsets(sizes: Integers) -> Integers:
    """Where each row begins.

    >>> offsets(np.array([3, 4, 3]))
    array([0, 3, 7])
    """
    return np.cumsum(sizes) - sizes


def runs(starts: Integers, sizes: Integers, step: int = 1) -> Integers:
    """A run of `size` numbers from each start, end to end.

    >>> runs(np.array([10, 20]), np.array([2, 3]))
    array([10, 11, 20, 21, 22])
    """
    numbers = np.repeat(starts - step * offsets(sizes), sizes)
    numbers += np.arange(0, step * len(numbers), step)
    return numbers


def row_of(position: int, sizes: Integers) -> int:
    """The row that holds the item at `position`."""
    return int(np.searchsorted(np.cumsum(sizes), position, side="right"))
