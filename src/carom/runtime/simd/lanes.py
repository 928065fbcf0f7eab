"""Functions on eight SIMD lanes at once, for compiled code. `lanes.pyi` gives their types."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from carom.runtime.compile.jit import inline
from carom.runtime.simd.folds import (
    columns,
    greatest,
    least,
    least_of_each,
    maximum,
    minimum,
    swap_halves,
    total,
    total_of_each,
)
from carom.runtime.simd.memory import gather, gather_points, load, store
from carom.runtime.simd.types import FLAGS, WIDTH, LaneType, as_lanes, call_llvm, common_type

__all__ = [
    "WIDTH",
    "Flags",
    "Lanes",
    "bits",
    "columns",
    "gather",
    "gather_points",
    "greatest",
    "is_first_lane",
    "lane",
    "least",
    "least_of_each",
    "load",
    "maximum",
    "minimum",
    "splat",
    "sqrt",
    "store",
    "swap_halves",
    "thread_in_group",
    "to_float32",
    "to_float64",
    "to_int32",
    "total",
    "total_of_each",
    "uniform",
    "where",
]

Lanes = Flags = Any


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane, as float32."""
    kind = LaneType(types.float32)
    return kind(value), lambda context, builder, _, args: as_lanes(
        context, builder, args[0], value, kind
    )


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """The number in one lane."""
    call = lanes.element(lanes, types.intp)
    return call, lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def bits(_: Any, flags: Any) -> Any:
    """Lane k of the flags as bit k of an integer."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(FLAGS), emit


@intrinsic
def where(_: Any, flags: Any, a: Any, b: Any) -> Any:
    """`a` in the flagged lanes and `b` in the others."""
    kind: Any = common_type(a, b)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        chosen = as_lanes(context, builder, args[1], a, kind)
        return builder.select(args[0], chosen, as_lanes(context, builder, args[2], b, kind))

    return kind(FLAGS, a, b), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda context, builder, _, args: call_llvm(builder, "sqrt", lanes, *args)


@intrinsic
def to_float32(_: Any, lanes: Any) -> Any:
    """Convert float64 or integer lanes to float32, rounding to nearest."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        convert = builder.fptrunc if lanes.is_float else builder.sitofp
        return convert(args[0], context.get_value_type(call.return_type))

    return LaneType(types.float32)(lanes), emit


@intrinsic
def to_float64(_: Any, lanes: Any) -> Any:
    """Convert float32 lanes to float64, which is exact."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(call.return_type))

    return LaneType(types.float64)(lanes), emit


@intrinsic
def to_int32(_: Any, lanes: Any) -> Any:
    """Convert float lanes that are within range to int32, rounding toward zero."""
    kind = LaneType(types.int32)
    return kind(lanes), lambda context, builder, _, args: builder.fptosi(
        args[0], context.get_value_type(kind)
    )


@intrinsic
def uniform(_: Any, value: Any) -> Any:
    """The number itself. On a GPU, the threads that are the lanes all get the first one's.

    They might otherwise read different values from memory that others are writing, and part ways.
    """
    return value(value), lambda context, builder, _, args: args[0]


@intrinsic
def thread_in_group(_: Any) -> Any:
    """0. On a GPU, which of the eight lanes this thread is."""
    return types.int64(), lambda context, builder, _, args: ir.IntType(64)(0)


@inline
def is_first_lane() -> bool:
    """True. On a GPU it is so for one thread of the eight, which does what must be done once."""
    return thread_in_group() == 0
