"""Which device a call runs on. `None` stands for the CPU's own back end."""

import contextlib
import importlib
import importlib.util
import re
from typing import Any

from carom.gpu.cuda import Cuda
from carom.gpu.device import Device
from carom.runtime.arrays import Array
from carom.runtime.checks import cuda_number
from carom.runtime.errors import InputError
from carom.runtime.extras import how_to_install

_NAME = re.compile(r"cuda(?::(\d{1,4}))?")
NO_SESSION = contextlib.nullcontext()
_opened: dict[int, Device] = {}


def device_named(value: Any) -> Device | None:
    """For "cpu", "cuda", "cuda:1", or a `torch.device`."""
    name = value if isinstance(value, str) else str(value)
    if name == "cpu":
        return None
    match = _NAME.fullmatch(name)
    if match is None:
        raise InputError(f'device must be "cpu", "cuda" or "cuda:<number>", not {value!r}')
    return gpu(int(match[1]) if match[1] else load_cupy().cuda.Device().id)


def name_of(device: Device | None) -> str:
    return "cpu" if device is None else device.name


def device_of(value: Any) -> Device | None:
    """That of an array, a shape or a scene."""
    number = cuda_number(value)
    return getattr(value, "_device", None) if number is None else gpu(number)


def common_device(**values: Any) -> Device | None:
    """That of the named values. Numbers and lists are on none, and fit any."""
    devices = {name: device_of(value) for name, value in values.items()}
    first = next((name for name, device in devices.items() if device is not None), None)
    if first is None:
        return None
    for name, value in values.items():
        check_device(value, name, devices[first], first)
    return devices[first]


def check_device(value: Any, name: str, device: Device | None, other: str) -> None:
    """Refuse an array, shape or scene that is not where `other` is."""
    found = device_of(value)
    placed = hasattr(value, "__dlpack__") or hasattr(value, "_device") or hasattr(value, "faces")
    if found is not device and placed and not getattr(value, "_is_portable", False):
        here, there = ("the CPU" if each is None else each.name for each in (found, device))
        raise InputError(
            f"{name} is on {here} but {other} is on {there}; bring both to one device, with"
            ' mesh.to("cuda"), Scene(device="cuda"), cupy.asarray or tensor.cuda()'
        )


def session(device: Device | None) -> contextlib.AbstractContextManager[Any]:
    return NO_SESSION if device is None else device.session()


def host_array(device: Device | None, array: Array) -> Array:
    """One of a shape's own arrays, in main memory."""
    if device is None:
        return array
    with device.session():
        return device.to_host(array)


def not_on_gpu(subject: str) -> InputError:
    return InputError(
        f"{subject} is on the GPU, which does not offer this query; move the mesh with"
        ' mesh.to("cpu"), or use a scene on the CPU'
    )


def gpu(number: int) -> Device:
    """One object for each GPU, whichever thread asks first."""
    if number in _opened:
        return _opened[number]
    cupy = load_cupy()
    count = cupy.cuda.runtime.getDeviceCount()
    if number >= count:
        raise InputError(f"there is no cuda:{number}; the last GPU is cuda:{count - 1}")
    return _opened.setdefault(number, Cuda(cupy, number))


def load_cupy() -> Any:
    """CuPy, if all is there that the GPU back end needs."""
    for module, title in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if importlib.util.find_spec(module) is None:
            raise InputError(f"the GPU back end needs {title}; {how_to_install('cuda')}")
    try:
        cupy = importlib.import_module("cupy")
        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise InputError(
            "no CUDA GPU can be used; it takes an NVIDIA GPU and a driver for CUDA 13"
            f" ({' '.join(str(error).split())})"
        ) from None
    return cupy
