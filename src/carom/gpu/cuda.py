"""A CUDA device. CuPy owns its memory, sorts and scans, and launches carom's compiled kernels."""

import contextlib
import functools
import importlib.metadata
import math
import sys
from collections.abc import Hashable, Iterator
from typing import Any

import numba
import numpy as np

from carom.gpu.device import Device, DeviceArray, Mirrored, PerThread
from carom.runtime.arrays import Array
from carom.runtime.compile.cache import CacheFile, announce_compile
from carom.runtime.compile.sources import fingerprint

_BLOCK = 128  # threads; at 255 registers each, two blocks still fit a multiprocessor
_GROUPS_PER_PROCESSOR = 64  # twice what fits, so that one is ready as another ends
_KEPT_ARRAYS = 4096  # descriptions; the buffers of all jobs, and the addresses that a pool reuses
_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64}


class Cuda(Device):
    def __init__(self, cupy: Any, number: int) -> None:
        super().__init__()
        self.name, self.xp, self.number = f"cuda:{number}", cupy, number
        digits = cupy.cuda.Device(number).compute_capability
        self.capability = int(digits[:-1]), int(digits[-1])
        self._functions: dict[Hashable, Any] = {}
        processors = cupy.cuda.Device(number).attributes["MultiProcessorCount"]
        self.groups_to_fill = processors * _GROUPS_PER_PROCESSOR

    def launch(self, work: PerThread, threads: int, *arguments: Any) -> None:
        if threads == 0:
            return
        parameters: list[Any] = [np.int64(threads)]
        key = work, self._flatten(arguments, parameters)
        if key not in self._functions:
            self._functions[key] = self._load(work, self._on_host(arguments))
        self._functions[key]((-(-threads * work.width // _BLOCK),), (_BLOCK,), tuple(parameters))

    def to_host(self, array: DeviceArray) -> Array:
        return self.xp.asnumpy(array)

    def address(self, array: DeviceArray) -> int:
        return int(array.data.ptr)

    def wait(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        """Run on the caller's stream and wait for it at the end, so any stream may use results."""
        if getattr(self.local, "within", False):
            yield
            return
        with self.xp.cuda.Device(self.number), self._callers_stream():
            self.local.within = True
            try:
                yield
            finally:
                self.local.within = False
                self.wait()

    def _callers_stream(self) -> Any:
        """The context of the caller's stream: CuPy's current one if set, or else PyTorch's."""
        torch = sys.modules.get("torch")
        if self.xp.cuda.get_current_stream().ptr or not (torch and torch.cuda.is_initialized()):
            return contextlib.nullcontext()
        handle = torch.cuda.current_stream(self.number).cuda_stream
        if not handle:
            return contextlib.nullcontext()
        if hasattr(self.xp.cuda.Stream, "from_external"):
            stream = self.xp.cuda.Stream.from_external(_ForeignStream(handle))
        else:  # before CuPy 14
            stream = self.xp.cuda.ExternalStream(handle)
        # CuPy takes its arrays to be ready on its current stream, which is about to change.
        stream.wait_event(self.xp.cuda.get_current_stream().record())
        return stream

    def _flatten(self, value: Any, parameters: list[Any]) -> Any:
        """Append what Numba's calling convention makes of a value, and return its type."""
        if isinstance(value, tuple):
            return type(value), *[self._flatten(part, parameters) for part in value]
        if not isinstance(value, self.xp.ndarray | Mirrored):
            parameters.append(_SCALARS.get(type(value), type(value))(value))
            return type(parameters[-1])
        if not value.flags.c_contiguous:
            raise TypeError("a kernel takes only contiguous arrays")
        start = self.address(value.on_device if isinstance(value, Mirrored) else value)
        parameters += _packed(start, value.shape, value.itemsize)
        return value.dtype, value.ndim

    def _on_host(self, value: Any) -> Any:
        """A value that Numba types as it would this one, with empty NumPy arrays for CuPy's."""
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(self._on_host, value))
        if isinstance(value, self.xp.ndarray | Mirrored):
            return np.empty((0,) * value.ndim, value.dtype)
        return value

    def _load(self, work: PerThread, arguments: tuple[Any, ...]) -> Any:
        symbol, cubin = compiled_kernel(work, arguments, self.capability)
        module = self.xp.cuda.Module()
        module.load(cubin)
        return module.get_function(symbol)


@functools.lru_cache(_KEPT_ARRAYS)
def _packed(start: int, shape: tuple[int, ...], itemsize: int) -> tuple[np.int64, ...]:
    """The parameters for a contiguous array. Only numbers are kept, so no array is kept alive."""
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, strides[0] * length)
    # The first two are for Numba's reference counts, which kernels do not keep.
    return tuple(map(np.int64, (0, 0, math.prod(shape), itemsize, start, *shape, *strides)))


class _ForeignStream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


def compiled_kernel(
    work: PerThread, arguments: tuple[Any, ...], capability: tuple[int, int]
) -> tuple[str, bytes]:
    """A kernel's symbol and cubin. If they are in the cache, numba-cuda is not even imported."""
    entry = CacheFile(
        f"{work.name}.cuda",
        work.sources,
        fingerprint("carom.gpu.compiler"),
        importlib.metadata.version("numba-cuda"),
        str(numba.typeof(arguments)),
        capability,
    )
    stored = entry.read()
    if stored is None:
        from carom.gpu.compiler import link, lower, to_ptx

        announce_compile("a kernel for the GPU")
        lowered = lower(work, arguments, capability)
        stored = (
            lowered.entry.encode() + b"\0" + link(to_ptx(lowered, capability), capability).cubin
        )
        entry.write(stored)
    symbol, cubin = stored.split(b"\0", 1)
    return symbol.decode(), cubin
