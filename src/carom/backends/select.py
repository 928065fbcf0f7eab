"""Choose the back end of a call, once, by where its arguments are."""

from typing import Any

from carom.backends.cpu.backend import CpuBackend
from carom.backends.interface import Backend
from carom.gpu.device import Device
from carom.gpu.select import common_device

CPU = CpuBackend()


def backend_on(device: Device | None) -> Backend:
    if device is None:
        return CPU
    from carom.backends.cuda.backend import CudaBackend  # a CPU's user need not load its kernels

    return CudaBackend(device)


def backend_of(**values: Any) -> Backend:
    """The back end of named arrays, shapes and scenes, which must share a device. Lists fit any."""
    return backend_on(common_device(**values))


def backend_of_operands(a: Any, b: Any) -> Backend:
    """`backend_of` for two shapes or scenes, in next to no time if they are on the CPU."""
    if getattr(a, "_device", None) is None and getattr(b, "_device", None) is None:
        return CPU
    return backend_of(a=a, b=b)
