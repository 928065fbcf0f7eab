"""Allocate large arrays that are written once, and so cost mostly the faults of their pages."""

import math

import numpy as np
from numpy.typing import DTypeLike

from carom.runtime.arrays import Array, address

_HUGE_PAGE = 1 << 21


def empty_on_huge_pages(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but a large array starts at a huge page, and its last one is whole.

    NumPy asks Linux for huge pages, but the two ends of its array take some 500 small ones.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _HUGE_PAGE:
        return np.empty(shape, dtype)
    block = np.empty(size + -size % _HUGE_PAGE + _HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, block, -address(block) % _HUGE_PAGE)
