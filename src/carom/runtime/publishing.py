"""Hand what one thread has computed to the others with no lock. `publishing.pyi` has the types.

A thread writes a result and then publishes a mark. Whoever sees the mark sees the whole result.
Threads that miss it compute the result again, so each must write nothing but final values.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _mark(context: Any, builder: Any, marks: Any, args: Any) -> Any:
    return builder.gep(context.make_array(marks)(context, builder, args[0]).data, [args[1]])


@intrinsic
def publish(_: Any, marks: Any, index: Any, value: Any) -> Any:
    """Set a mark in a contiguous int32 array, after all this thread's writes (a release store)."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        builder.store_atomic(args[2], _mark(context, builder, marks, args), "release", 4)
        return context.get_dummy_value()

    return types.void(marks, types.intp, types.int32), emit


@intrinsic
def published(_: Any, marks: Any, index: Any) -> Any:
    """Read a mark, before all this thread's later reads (an acquire load)."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return builder.load_atomic(_mark(context, builder, marks, args), "acquire", 4)

    return types.int32(marks, types.intp), emit
