"""Bring what users pass to a device, in the one dtype and layout that kernels take.

Values are only screened here. Faulty ones are copied to the CPU's own checks, which name the fault.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from carom.gpu.atomics import atomic_max
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.select import check_device
from carom.runtime.arrays import Float32Array, Float64Array, Int64Array
from carom.runtime.checks import (
    MAX_COORDINATE,
    check_coordinates,
    cuda_number,
    float_array,
    integer_array,
    with_shape,
)
from carom.runtime.errors import InputError
from carom.runtime.primitives import float64, float_bits

_VALUES_PER_THREAD = 32


def shared(device: Device, value: Any, name: str) -> DeviceArray:
    """A real array on a GPU as an array of the device's `xp`, without a copy."""
    check_device(value, name, device, "the rest of this call")
    try:
        array = device.xp.from_dlpack(value.detach() if hasattr(value, "detach") else value)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array on {device.name}: {error}") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be an array of real numbers, not an array of {array.dtype}")
    return array


def reals(device: Device, value: Any, name: str) -> DeviceArray:
    """The value on the device. A GPU's array keeps its dtype and layout; others become float64."""
    if cuda_number(value) is None:
        return device.xp.asarray(float_array(value, name))
    return shared(device, value, name)


def floats(device: Device, value: Any, name: str, *, copy: bool = False) -> DeviceArray:
    """The value as C-ordered float64. Without `copy` it may be the caller's, so only read it."""
    xp, array = device.xp, reals(device, value, name)
    if array.dtype != np.float32:
        return array.astype(np.float64, order="C", copy=copy)
    wide = xp.empty(array.shape, np.float64)
    device.launch(_widen, wide.size, xp.ascontiguousarray(array).reshape(-1), wide.reshape(-1))
    return wide


def integers(device: Device, value: Any, name: str, *row_shape: int) -> DeviceArray:
    """The value as (n, *row_shape) int64 on the device, checked as by `integer_array`."""
    if cuda_number(value) is not None:
        array = shared(device, value, name)
        if np.can_cast(array.dtype, np.int64):
            return with_shape(array.astype(np.int64, order="C", copy=False), name, *row_shape)
    return device.xp.asarray(integer_array(on_host(device, value, name), name, *row_shape))


def on_host(device: Device, value: Any, name: str) -> Any:
    """A small option, such as a period or a margin, copied to main memory if it is on a GPU."""
    return value if cuda_number(value) is None else device.to_host(shared(device, value, name))


def extent_of(device: Device, array: DeviceArray) -> float:
    """The largest magnitude in a float64 array, or NaN."""
    largest, threads = device.xp.zeros(1, np.int64), -(-array.size // _VALUES_PER_THREAD)
    device.launch(_largest, threads, array.reshape(-1), threads, largest)
    return float(device.to_host(largest).view(np.float64)[0])


def checked_extent(device: Device, array: DeviceArray, name: str, noun: str = "row") -> float:
    """The largest magnitude in a device's array, which is checked as by `check_coordinates`."""
    extent = extent_of(device, array)
    if not extent <= MAX_COORDINATE:
        refuse(lambda host: check_coordinates(host, name, noun), device, array)
    return extent


def refuse(check: Callable[..., object], device: Device, *arrays: DeviceArray) -> NoReturn:
    """Let a check for the CPU raise its error about arrays that are known to be faulty."""
    check(*map(device.to_host, arrays))
    raise InputError("an array was changed while it was being read")


@per_thread
def _widen(k: int, narrow: Float32Array, wide: Float64Array) -> None:
    """Convert one float32 to float64. CuPy's own cast flushes subnormal numbers to zero."""
    wide[k] = float64(narrow[k])


@per_thread
def _largest(thread: int, values: Float64Array, threads: int, largest: Int64Array) -> None:
    """Raise `largest` to the bits of the largest magnitude. Bits order as magnitudes, NaN last."""
    own = 0
    for k in range(thread, len(values), threads):
        own = max(own, float_bits(abs(values[k])))
    if own > largest[0]:
        atomic_max(largest, 0, own)
