"""Scalar and memory operations that Python has no words for. `primitives.pyi` gives their types."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_INT32 = ir.IntType(32)

# Casts. `primitives.pyi` types their results as plain Python numbers.
int64, float32, float64 = np.int64, np.float32, np.float64


@intrinsic
def mul_rn(_: Any, a: Any, b: Any) -> Any:
    """A rounded product that is never fused into a following sum."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda context, builder, _, args: builder.fmul(*args)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, _, args: builder.fma(*args)


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """The IEEE 754 representation of a float64."""
    signature = types.int64(types.float64)
    return signature, lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def from_bits(_: Any, value: Any) -> Any:
    """The float64 with this IEEE 754 representation."""
    signature = types.float64(types.int64)
    return signature, lambda context, builder, _, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """The position of the lowest set bit of a nonzero integer."""
    signature = types.int64(types.int64)
    return signature, lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def leading_zeros(_: Any, value: Any) -> Any:
    """How many bits of 64 are above the highest set bit."""
    signature = types.int64(types.int64)
    return signature, lambda context, builder, _, args: builder.ctlz(args[0], cgutils.false_bit)


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching the element at a flat offset of a contiguous array. Any offset is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        target = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [target, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


def _wrap(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A C-ordered array over memory that it does not own."""
    array = context.make_array(kind)(context, builder)
    item = context.get_constant(
        types.intp, context.get_abi_sizeof(context.get_data_type(kind.dtype))
    )
    strides = [item]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=item, meminfo=None)
    return array._getvalue()


def _on_stack(length_for: Callable[[int], int]) -> Any:
    def typer(_: Any, length: Any, dtype: Any) -> Any:
        if not isinstance(length, types.IntegerLiteral):
            return None
        kind, count = types.Array(dtype.dtype, 1, "C"), length_for(length.literal_value)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with builder.goto_entry_block():
                data = builder.alloca(context.get_data_type(kind.dtype), max(count, 1))
            data.align = 32
            return _wrap(context, builder, kind, data, [cgutils.intp_t(count)])

        return kind(length, dtype), emit

    return intrinsic(prefer_literal=True)(typer)


# An uninitialised array of constant length that lives until the calling function returns.
local_array = _on_stack(lambda length: length)
# The same for room that only saves time. A GPU, whose every thread has a stack, gets an empty one.
spare_array, no_array = _on_stack(lambda length: length), _on_stack(lambda _: 0)


@intrinsic
def array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """The contiguous array at an address. The caller keeps that memory alive."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], context.get_data_type(kind.dtype).as_pointer())
        return _wrap(context, builder, kind, data, cgutils.unpack_tuple(builder, args[1]))

    return kind(types.int64, types.UniTuple(types.intp, len(shape)), dtype), emit


@intrinsic
def address_of(_: Any, array: Any) -> Any:
    """Where an array's data starts, for `array_at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.ptrtoint(data, ir.IntType(64))

    return types.int64(array), emit


@intrinsic
def with_row_shape(_: Any, array: Any, shape: Any) -> Any:
    """The same contiguous array, with its row shape stated so that its strides are constants."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fields = context.make_array(array)(context, builder, args[0])
        rows = builder.extract_value(fields.shape, 0)
        return _wrap(
            context, builder, array, fields.data, [rows, *cgutils.unpack_tuple(builder, args[1])]
        )

    signature = array(array, types.UniTuple(types.intp, array.ndim - 1))
    return (signature, emit) if array.layout == "C" else None


@intrinsic
def flattened(_: Any, array: Any) -> Any:
    """A contiguous array with one axis."""
    kind = array.copy(ndim=1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fields = context.make_array(array)(context, builder, args[0])
        return _wrap(context, builder, kind, fields.data, [fields.nitems])

    return (kind(array), emit) if array.layout == "C" else None


@intrinsic
def with_rows(_: Any, array: Any, width: Any) -> Any:
    """A flat, contiguous array as rows of this width."""
    kind = array.copy(ndim=2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fields = context.make_array(array)(context, builder, args[0])
        return _wrap(
            context, builder, kind, fields.data, [builder.udiv(fields.nitems, args[1]), args[1]]
        )

    return kind(array, types.intp), emit
