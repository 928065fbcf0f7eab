"""Atomic operations on an element of a flat integer array, for the threads of one launch.

Each returns the value from before. None orders other memory, so a thread must not read what
another thread of its launch writes, except through these or across a `fence`.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float_bits


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    checked = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, kind, fields, [index], boundscheck=checked)


def _update(operation: str) -> Callable[[Any, int, int], int]:
    def typer(_: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            target = _element(context, builder, array, args[0], args[1])
            return builder.atomic_rmw(operation, target, args[2], "monotonic")

        return array.dtype(array, types.intp, array.dtype), emit

    typer.__name__ = f"atomic_{operation}"
    return intrinsic(typer)


atomic_add, atomic_min, atomic_max = _update("add"), _update("min"), _update("max")
atomic_unsigned_max = _update("umax")


def _swap(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = _element(context, builder, array, args[0], args[1])
        return builder.extract_value(builder.cmpxchg(target, args[2], args[3], "monotonic"), 0)

    return array.dtype(array, types.intp, array.dtype, array.dtype), emit


# Called with (array, index, expected, value), it stores `value` if the element equals `expected`.
compare_and_swap: Callable[[Any, int, int, int], int] = intrinsic(_swap)


def _fence(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.fence("acq_rel")
        return context.get_dummy_value()

    return types.void(), emit


# If one thread writes, fences and updates an element, and another sees that update and fences, the
# second sees what the first wrote.
fence: Callable[[], None] = intrinsic(_fence)


@inline
def lower_to(bits: Any, index: int, value: float) -> None:
    """An atomic minimum of floats from 0 to inf, stored as their bits, which order as they do."""
    if float_bits(value) < bits[index]:
        atomic_min(bits, index, float_bits(value))
