"""Call a kernel without Numba's look at the types, which takes half the time of a small call."""

from collections.abc import Callable
from typing import Any

import numba


class Shortcut:
    """`call` is the kernel as compiled for its first arguments.

    Nothing is checked after that. So each array must always have the same dtype and number of axes,
    and be C-ordered, and each number must keep its type.
    """

    __slots__ = ("_kernel", "call")

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)
