"""Stands in for CuPy where there is no GPU, with arrays in main memory.

It is as strict as CuPy: nothing converts to or mixes with a NumPy array unasked, and a result is
never a NumPy scalar. Where CuPy is installed, every call must also fit the real signature.
"""

import contextlib
import functools
import importlib.util
import inspect
import types

import numpy as np

real = importlib.import_module("cupy") if importlib.util.find_spec("cupy") else None

_LARGEST_SPOILED = 1 << 18  # bytes; larger blocks are left as they come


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
    with np.errstate(all="ignore"):
        return _wrapped(function(*_unwrapped(arguments), **plain))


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
        return _wrapped(self.memory[_unwrapped(index)])

    def __setitem__(self, index, value):
        self.memory[_unwrapped(index)] = _unwrapped(value)

    def __iter__(self):
        return map(_wrapped, self.memory)

    def __len__(self):
        return len(self.memory)

    def __bool__(self):
        return bool(self.memory)

    def __int__(self):
        return int(self.memory)

    def __float__(self):
        return float(self.memory)

    def __repr__(self):
        return repr(self.memory)


def asarray(value, dtype=None):
    if isinstance(value, ndarray):
        return value if dtype is None else value.astype(dtype, copy=False)
    return ndarray(np.array(value, dtype))


def asnumpy(array):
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
        pass

    def record(self):
        return self.ptr

    def wait_event(self, event):
        self.follows.append(event)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()


class Device(contextlib.nullcontext):
    compute_capability = "90"
    attributes = types.MappingProxyType({"MultiProcessorCount": 1})

    def __init__(self, number=0):
        super().__init__()
        self.id = number


cuda = types.SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=lambda: _streams[-1] if _streams else Stream(),
    runtime=types.SimpleNamespace(getDeviceCount=lambda: 1, getDeviceProperties=lambda _: _CARD),
)
