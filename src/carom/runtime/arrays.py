"""Names for the array types that kernels take, and allocation on cache-line boundaries."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
BoolArray = NDArray[np.bool_]
Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
IndexArray = NDArray[np.uint32]

CACHE_LINE = 64


def address(array: Array) -> int:
    """Where the array's data starts in memory."""
    return array.__array_interface__["data"][0]


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but aligned, so that no load of SIMD lanes straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE, np.uint8)
    start = -address(block) % CACHE_LINE
    return block[start : start + size].view(dtype).reshape(shape)


def read_only(array: Array) -> Array:
    """A view of the array that cannot be written to. A CuPy array has none, and stays as it is."""
    if not isinstance(array, np.ndarray):
        return array
    view = array.view()
    view.flags.writeable = False
    return view
