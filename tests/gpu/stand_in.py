"""Stands in for CuPy where there is no GPU, with arrays in main memory.

It is as strict as CuPy: nothing converts to or mixes with a NumPy array unasked, and a result is
never a NumPy scalar. Where CuPy is installed, every call must also fit the real signature.
It can also record what a GPU would be asked to do.
"""

import contextlib
import functools
import importlib.util
import inspect
import time
import types
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

real = importlib.import_module("cupy") if importlib.util.find_spec("cupy") else None

_LARGEST_SPOILED = 1 << 18  # bytes; larger blocks are left as they come

# What a GPU is asked to do. Only the first two can be part of a CUDA graph: CuPy sorts with Thrust,
# which may wait for the stream, and an upload reads memory that is about to be freed.
LAUNCH, OPERATION, SORT = "launch", "operation", "sort"
UPLOAD, READ_BACK, WAIT = "upload", "read-back", "wait"
_SORTS = {"sort", "argsort", "lexsort", "partition", "argpartition", "median", "unique"}
# The host needs values from the device, or the size of the result depends on them.
_READ_BACKS = {"item", "tolist", "nonzero", "flatnonzero", "argwhere", "unique", "bincount"}
_READ_BACKS |= {"compress", "extract", "delete", "isin", "setdiff1d", "intersect1d", "union1d"}


class Step(NamedTuple):
    kind: str
    name: str
    repeat: Callable | None = None  # does it again on the same memory, as a graph would


_recordings = []


@contextlib.contextmanager
def recording():
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def record(*step):
    for steps in _recordings:
        steps.append(Step(*step))


def _record_call(name, call, arguments, options, result):
    if name in _READ_BACKS or (name == "where" and len(arguments) == 1):
        record(READ_BACK, name)
    target = arguments[0] if result is None else result
    if not isinstance(target, np.ndarray) or not target.size or name == "empty_like":
        return
    is_in_place = result is None or "out" in options
    if is_in_place or not any(map(functools.partial(_shares_memory, result), arguments)):
        repeat = call if is_in_place else lambda: np.copyto(result, call())
        record(SORT if name in _SORTS else OPERATION, name, repeat)


def _shares_memory(result, argument):
    return isinstance(argument, np.ndarray) and np.may_share_memory(result, argument)


def _record_indexing(index):
    """Returns whether the index has arrays, so that it gives no view."""
    parts = index if isinstance(index, tuple) else (index,)
    arrays = [np.asarray(part) for part in parts if isinstance(part, np.ndarray | list)]
    if any(array.dtype == bool for array in arrays):
        record(READ_BACK, "mask")
    return bool(arrays)


def _unwrapped(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_unwrapped, value))
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array cannot be mixed with a device's")
    return value.memory if isinstance(value, ndarray) else value


def _wrapped(value):
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


@functools.cache
def _signature(owner, name):
    function = getattr(owner, name)  # an AttributeError if CuPy has none
    with contextlib.suppress(TypeError, ValueError):
        return inspect.signature(function)


def _call(function, owner, name, *arguments, **options):
    if {"where", "initial"} & set(options):
        raise TypeError(f"CuPy's {name} does not take {options}")
    if real and (signature := _signature(getattr(real, owner) if owner else real, name)):
        signature.bind(*arguments, **options)
    plain = {option: _unwrapped(value) for option, value in options.items()}
    call = functools.partial(function, *_unwrapped(arguments), **plain)
    with np.errstate(all="ignore"):
        result = call()
    result = np.asarray(result) if isinstance(result, np.generic) else result
    if _recordings:
        _record_call(name, call, call.args, plain, result)
    return _wrapped(result)


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, memory):
        if memory.dtype.kind not in "biufc":
            raise TypeError(f"CuPy has no arrays of {memory.dtype}")
        self.memory = memory

    def __getattr__(self, name):
        if name.startswith("_") or name == "memory":
            raise AttributeError(name)
        if name == "data":
            return types.SimpleNamespace(ptr=self.memory.ctypes.data if self.memory.size else 0)
        if callable(getattr(self.memory, name)):
            return functools.partial(_call, getattr(np.ndarray, name), "ndarray", name, self)
        return _wrapped(getattr(self.memory, name))

    def __array__(self, *_, **__):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, function, method, *arguments, **options):
        assert method == "__call__"
        return _call(function, None, function.__name__, *arguments, **options)

    def __array_function__(self, function, _, arguments, options):
        return _call(function, None, function.__name__, *arguments, **options)

    def __dlpack__(self, **_):
        raise BufferError("the array is not in main memory")

    def __dlpack_device__(self):
        return 2, 0

    def __getitem__(self, index):
        index = _unwrapped(index)
        result = _wrapped(self.memory[index])
        if _record_indexing(index) and result.size:
            record(OPERATION, "take", lambda: np.copyto(result.memory, self.memory[index]))
        return result

    def __setitem__(self, index, value):
        put = functools.partial(self.memory.__setitem__, _unwrapped(index), _unwrapped(value))
        put()
        _record_indexing(put.args[0])
        record(OPERATION, "put", put)

    def __iter__(self):
        return map(_wrapped, self.memory)

    def __len__(self):
        return len(self.memory)

    def __bool__(self):
        record(READ_BACK, "bool")
        return bool(self.memory)

    def __int__(self):
        record(READ_BACK, "int")
        return int(self.memory)

    def __float__(self):
        record(READ_BACK, "float")
        return float(self.memory)

    def __repr__(self):
        return repr(self.memory)


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        return value if dtype is None else value.astype(dtype, copy=False)
    array = ndarray(np.array(value, dtype))
    if array.size:
        record(UPLOAD, "asarray")
    return array


def asnumpy(array):
    record(READ_BACK, "asnumpy", array.memory.copy)
    return array.memory.copy()


def from_dlpack(value):
    return ndarray(value.memory)


def empty(shape, dtype=float):
    """Spoiled, so that reading it before writing shows."""
    memory = np.empty(shape, dtype)
    if memory.nbytes <= _LARGEST_SPOILED:
        memory.reshape(-1).view(np.uint8)[:] = 0x7B
    return ndarray(memory)


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return functools.partial(_call, getattr(np, name), None, name)


_CARD = {"name": b"stand-in", "major": 9, "minor": 0, "totalGlobalMem": 2**30}
_streams = []


class Stream:
    def __init__(self, ptr=0):
        self.ptr, self.follows = ptr, []

    @classmethod
    def from_external(cls, foreign):
        return cls(foreign.__cuda_stream__()[1])

    def synchronize(self):
        record(WAIT, "synchronize")

    def record(self):
        return self.ptr

    def wait_event(self, event):
        self.follows.append(event)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()


class Event:
    def record(self):
        self.time = time.perf_counter()

    def synchronize(self):
        pass


class Device(contextlib.nullcontext):
    compute_capability = "90"
    attributes = types.MappingProxyType({"MultiProcessorCount": 1})

    def __init__(self, number=0):
        super().__init__()
        self.id = number


cuda = types.SimpleNamespace(
    Device=Device,
    Stream=Stream,
    Event=Event,
    get_elapsed_time=lambda start, end: 1e3 * (end.time - start.time),
    get_current_stream=lambda: _streams[-1] if _streams else Stream(),
    runtime=types.SimpleNamespace(getDeviceCount=lambda: 1, getDeviceProperties=lambda _: _CARD),
)
