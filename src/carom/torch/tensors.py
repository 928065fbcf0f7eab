"""Between PyTorch's tensors and carom's arrays. PyTorch is imported at the first call."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from carom.runtime.checks import float_array
from carom.runtime.errors import CaromError, InputError

Tensor = Any
Found = TypeVar("Found")


class MissingTorch(CaromError, ImportError):
    """PyTorch is not installed."""


def pytorch() -> Any:
    try:
        return importlib.import_module("torch")
    except ImportError as error:
        raise MissingTorch(f"this needs PyTorch, which cannot be imported ({error})") from error


def read_coordinates(**given: Any) -> tuple[list[Tensor], Any]:
    """Each value as float64, (n, 3) or (batch, n, 3), and the dtype that results are to have.

    The floating-point tensors decide the dtype and the device. Any other array is a constant.
    """
    torch = pytorch()
    leading = {name: x for name, x in given.items() if torch.is_tensor(x) and x.is_floating_point()}
    if not leading:
        raise InputError(f"{' or '.join(given)} must be a tensor of floating-point numbers")
    (first, device), *others = ((name, x.device) for name, x in leading.items())
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"{first} is on {device}; carom runs on the CPU and on CUDA")
    for name, other in others:
        if other != device:
            raise InputError(f"{name} is on {other} but {first} is on {device}; move one of them")
    tensors = []
    for name, value in given.items():
        if name not in leading:
            value = torch.tensor(float_array(_on_host(value), name), device=device)
        if value.layout != torch.strided:
            raise InputError(f"{name} must be a dense tensor, not {value.layout}")
        if value.ndim not in (2, 3) or value.shape[-1] != 3:
            raise InputError(
                f"{name} must have shape (n, 3) or (batch, n, 3), not {tuple(value.shape)}"
            )
        tensors.append(value.double())
    return tensors, functools.reduce(torch.promote_types, (x.dtype for x in leading.values()))


def _on_host(value: Any) -> Any:
    return value.cpu() if pytorch().is_tensor(value) else value


def faces_for(vertices: Tensor, faces: Any) -> Any:
    """The faces where a mesh of these vertices takes them: on its device, or in main memory."""
    return faces if getattr(faces, "device", None) == vertices.device else _on_host(faces)


def beside(other: Tensor, array: Any) -> Tensor:
    """An array of carom's as a constant on the other's device. A GPU's array is not copied."""
    if isinstance(array, np.ndarray):
        return pytorch().tensor(array, device=other.device)
    return pytorch().from_dlpack(array)


def rowwise(measure: Callable[..., Tensor], *batches: Tensor) -> list[Tensor]:
    """The measure of each row of the batches, with the row named in an error."""
    found = []
    for row, tensors in enumerate(zip(*batches, strict=True)):
        with _in_row(row):
            found.append(measure(*tensors))
    return found


@contextlib.contextmanager
def _in_row(row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in row {row} of the batch, {error}") from None


def searched(search: Callable[..., Found], *values: Any) -> Found:
    """What a search of carom's finds, given tensors as plain numbers.

    Under `torch.func` a tensor has no memory to read, except within a `Function`.
    """
    found: list[Found] = []
    _plain_call().apply(lambda *plain: found.append(search(*plain)), *map(_detached, values))
    return found[0]


def _detached(value: Any) -> Any:
    return value.detach() if pytorch().is_tensor(value) else value


@functools.cache
def _plain_call() -> Any:
    def refuse_vmap(*_: Any) -> None:
        raise InputError("carom.torch cannot run under vmap; pass the batch as a leading axis")

    methods = {
        "forward": lambda function, *values: function(*values),
        "setup_context": lambda *_: None,
        "vmap": refuse_vmap,
    }
    bases = (pytorch().autograd.Function,)
    return type("PlainCall", bases, {name: staticmethod(x) for name, x in methods.items()})
