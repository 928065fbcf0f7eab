"""Turn what users pass into the one dtype and layout that kernels take, or say what is wrong."""

import numbers
import operator
from typing import Any

import numpy as np

from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import InputError
from carom.runtime.primitives import float_bits, from_bits

# The cube of a posed coordinate, at most 3e60, is still far from overflowing float64.
MAX_COORDINATE = 1e30
DEFAULT_MAX_PAIRS = 100_000_000

_CUDA_MEMORY = 2, 13  # DLPack's numbers for device memory and managed memory
_FLOAT64 = np.dtype(np.float64)
_PLAIN_NUMBERS = {int, float, np.float64}


def real_array(value: Any, name: str) -> Array:
    """The value as a NumPy array of real numbers, in whatever dtype and layout it has."""
    array = value if type(value) is np.ndarray else _to_numpy(value, name)
    if array.dtype.kind == "O" and all(isinstance(x, numbers.Real) for x in array.flat):
        try:
            return array.astype(np.float64)
        except OverflowError:
            raise InputError(f"{name} holds a number too large for float64") from None
    if array.dtype.kind not in "fiu":
        found = type(value).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise InputError(f"{name} must be an array of real numbers, not {found}")
    return array


def cuda_number(value: Any) -> int | None:
    """The number of the GPU that holds an array, or None for any other value."""
    if type(value) is np.ndarray or not hasattr(type(value), "__dlpack_device__"):
        return None
    try:
        kind, number = value.__dlpack_device__()
    except (ValueError, TypeError, BufferError, RuntimeError):
        return None  # reading it will fail with the reason
    return int(number) if kind in _CUDA_MEMORY else None


def _plain(value: Any) -> Any:
    """A 0-d array on a GPU, such as a reduction gives, as a Python number. Others are unchanged."""
    return value.item() if cuda_number(value) is not None and value.ndim == 0 else value


def _to_numpy(value: Any, name: str) -> Array:
    value = _plain(value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries; fill or remove them")
    if (number := cuda_number(value)) is not None:
        raise InputError(
            f"{name} is on cuda:{number}, but this call runs on the CPU; copy it to main memory,"
            ' or use a call that runs on the GPU, with shapes moved there by mesh.to("cuda")'
        )
    try:
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return np.from_dlpack(value.detach() if hasattr(value, "detach") else value)
        return np.asarray(value)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array in main memory: {error}") from None


def float_array(value: Any, name: str) -> Float64Array:
    """The value as C-ordered float64. It may share the caller's memory, so only read it."""
    array = real_array(value, name)
    if array.dtype == _FLOAT64 and array.flags.carray:
        return array
    # A read-only array is copied too: Numba would compile every kernel once more for it.
    with np.errstate(over="ignore"):
        return np.array(array, np.float64, order="C")


def one_vector(value: Any) -> tuple[float, float, float] | None:
    """Three valid coordinates, if the value is plainly that or one row of that; or else None."""
    if type(value) is np.ndarray:
        value = value.tolist() if value.size == 3 and value.dtype.kind in "fiu" else None
    if type(value) is not list and type(value) is not tuple:
        return None
    if len(value) == 1 and type(value[0]) is list:
        value = value[0]
    if len(value) != 3:
        return None
    x, y, z = value
    if not (type(x) is type(y) is type(z) is float):
        if not {type(x), type(y), type(z)} <= _PLAIN_NUMBERS or max(map(abs, value)) > 2**53:
            return None
        x, y, z = float(x), float(y), float(z)
    return (x, y, z) if abs(x) + abs(y) + abs(z) <= MAX_COORDINATE else None


def with_shape(array: Array, name: str, *row_shape: int) -> Array:
    """The array, which must be (n, *row_shape). An empty list is n = 0."""
    if array.shape == (0,):
        return array.reshape(0, *row_shape)
    if array.ndim == 0 or array.shape[1:] != row_shape:
        expected = ", ".join(map(str, row_shape))
        raise InputError(
            f"{name} must have shape (n,{expected and ' '}{expected}), not {array.shape}"
        )
    return array


def first_row(wrong: Array) -> int:
    """The number of the first row in which any entry is true."""
    return int(np.argmax(wrong.reshape(len(wrong), -1).any(axis=1)))


def check_coordinates(array: Float64Array, name: str, noun: str = "row") -> float:
    """Return the largest magnitude, or refuse the first row with a NaN or too large a number."""
    extent = largest_magnitude(array.reshape(-1))
    if not extent <= MAX_COORDINATE:
        row = first_row(~(np.abs(array) <= MAX_COORDINATE))
        raise InputError(
            f"{name}: {noun} {row} is {array[row].tolist()}; "
            f"coordinates must be finite and at most {MAX_COORDINATE:g} in magnitude"
        )
    return extent


@kernel
def largest_magnitude(values: Float64Array) -> float:
    """The largest absolute value, or NaN if there is one.

    Magnitudes order as their bits do, with NaN last, and a maximum of integers is vectorised.
    """
    largest = 0
    for k in range(len(values)):
        magnitude = float_bits(abs(values[k]))
        largest = magnitude if magnitude > largest else largest
    return from_bits(largest)


def coordinates(value: Any, name: str, *row_shape: int) -> Float64Array:
    """The value as (n, *row_shape) valid coordinates."""
    array = with_shape(float_array(value, name), name, *row_shape)
    check_coordinates(array, name)
    return array


def integer_array(value: Any, name: str, *row_shape: int) -> Int64Array:
    """The value as (n, *row_shape) int64. Floats are accepted if they are whole."""
    array = value if type(value) is np.ndarray else _to_numpy(value, name)
    # As float64, two large labels could become one.
    if array.dtype.kind != "O" or not all(isinstance(x, numbers.Integral) for x in array.flat):
        array = real_array(array if array.ndim else value, name)
    array = with_shape(array, name, *row_shape)
    if not np.can_cast(array.dtype, np.int64):
        if array.dtype.kind == "f":
            wrong = ~(np.abs(array) < np.float64(2**63)) | (array != np.floor(array))
        else:
            wrong = (array >= 2**63) | (array < -(2**63))
        if wrong.any():
            row = first_row(wrong)
            found = np.asarray(array[row]).tolist()
            raise InputError(f"{name}: row {row} is {found}; expected 64-bit integers")
    return np.require(array, np.int64, ["C", "A", "W"])


def integer(value: Any, name: str, least: int | None = None, most: int | None = None) -> int:
    """The value as an int, within the limits that are given."""
    value = value if type(value) is int else _plain(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be an integer, not {value!r}")
    if least is not None and value < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    if most is not None and int(value) > most:
        raise InputError(f"{name} must be at most {most}, not {value}")
    return operator.index(value)


def length(value: Any, name: str) -> float:
    """The value as one number from 0 to the largest coordinate."""
    array = real_array(value, name)
    if array.ndim or not 0 <= float(array) <= MAX_COORDINATE:
        raise InputError(f"{name} must be one number from 0 to {MAX_COORDINATE:g}, not {value!r}")
    return float(array)


def lengths(
    value: Any, name: str, batch: int | None, *, infinite: bool = False, signed: bool = False
) -> Float64Array:
    """(1,) for one length that serves every row of a batch, or (batch,) for one per row."""
    array, least = float_array(value, name), -MAX_COORDINATE if signed else 0
    if array.ndim and array.shape != (batch,):
        allowed = "one number" if batch is None else f"one number or {batch}, one per row"
        raise InputError(f"{name} must be {allowed}, not of shape {array.shape}")
    wrong = np.atleast_1d(~((array >= least) & ((array <= MAX_COORDINATE) | infinite)))
    if wrong.any():
        subject = f"{name}: row {first_row(wrong)}" if array.ndim else name
        limit = "0 or more" if infinite else f"from {least:g} to {MAX_COORDINATE:g}"
        raise InputError(f"{subject} is {array.flat[first_row(wrong)]}; it must be {limit}")
    return array.reshape(-1)


def flag(value: Any, name: str) -> bool:
    """The value as a bool. A string such as "no" must not pass for true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def worker_limit(workers: Any) -> int | None:
    """The `workers` option: None for the default, or a positive number of threads."""
    return None if workers is None else integer(workers, "workers", 1)
