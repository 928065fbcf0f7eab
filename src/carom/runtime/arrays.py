"""Names for the array types that kernels take, and allocation on cache-line boundaries."""

import ctypes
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
_OBJECT_HEADER, _word_at = object.__basicsize__, ctypes.c_size_t.from_address


def address(array: Array) -> int:
    """Where the array's data starts in memory.

    This reads the first field of the array's object, as `PyArray_DATA` does in NumPy's stable ABI.
    `array.ctypes.data` takes several times as long, and a small mesh needs a dozen addresses.
    """
    return _word_at(id(array) + _OBJECT_HEADER).value


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but aligned, so that no load of SIMD lanes straddles two cache lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, block, -address(block) % CACHE_LINE)


def read_only(array: Array) -> Array:
    """A view of the array that cannot be written to. A CuPy array has none, and stays as it is."""
    if not isinstance(array, np.ndarray):
        return array
    view = array.view()
    view.flags.writeable = False
    return view
