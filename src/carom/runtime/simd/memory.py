"""Load, store and gather SIMD lanes.

Arrays are contiguous and their offsets count elements flat, whatever the shape. Accesses are
checked only when Numba's bounds checks are on, so the caller pads the end of an array.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.runtime.simd.types import INT32, ORDER, WIDTH, LaneType, as_lanes


def checked_pointer(
    context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int
) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (offset, builder.add(offset, offset.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.gep(fields.data, [offset])


def is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read eight consecutive elements."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vector = context.get_value_type(call.return_type)
        pointer = checked_pointer(context, builder, array, args[0], args[1], WIDTH)
        return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

    return (LaneType(array.dtype)(array, types.intp), emit) if is_contiguous(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write eight consecutive elements."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = as_lanes(context, builder, args[2], lanes, LaneType(array.dtype))
        pointer = checked_pointer(context, builder, array, args[0], args[1], WIDTH)
        builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), emit) if is_contiguous(array) else None


@intrinsic
def gather(_: Any, array: Any, rows: Any, stride: Any, column: Any) -> Any:
    """Read the elements at `rows * stride + column`. No lane of `rows` may be negative."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        result = context.get_value_type(call.return_type)(ir.Undefined)
        for k in map(INT32, range(WIDTH)):
            row = builder.zext(builder.extract_element(args[1], k), cgutils.intp_t)
            offset = builder.add(builder.mul(row, args[2]), args[3])
            element = builder.load(checked_pointer(context, builder, array, args[0], offset, 1))
            result = builder.insert_element(result, element, k)
        return result

    call = LaneType(array.dtype)(array, rows, types.intp, types.intp)
    return (call, emit) if is_contiguous(array) else None


@intrinsic
def gather_points(_: Any, array: Any, stride: Any, rows: Any, offset: Any) -> Any:
    """Read x, y and z at `row * stride`, for the eight rows that `rows` lists from `offset` on."""
    kind = LaneType(array.dtype)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vector = context.get_value_type(kind)
        pair, depths = ir.VectorType(vector.element, 2), vector(ir.Undefined)
        listed, pairs = checked_pointer(context, builder, rows, args[2], args[3], WIDTH), []
        for k in map(INT32, range(WIDTH)):
            row = builder.zext(builder.load(builder.gep(listed, [k])), cgutils.intp_t)
            point = checked_pointer(context, builder, array, args[0], builder.mul(row, args[1]), 3)
            pairs.append(builder.load(builder.bitcast(point, pair.as_pointer()), align=4))
            depths = builder.insert_element(depths, builder.load(builder.gep(point, [INT32(2)])), k)
        # x and y are loaded together, and parted by shuffles that stay within 128 bits.
        even, odd = _concatenate(builder, pairs[::2]), _concatenate(builder, pairs[1::2])
        x, y = (
            builder.shuffle_vector(
                even, odd, ORDER([k + axis for k in (0, 8, 2, 10, 4, 12, 6, 14)])
            )
            for axis in range(2)
        )
        return context.make_tuple(builder, call.return_type, [x, y, depths])

    return types.UniTuple(kind, 3)(array, types.intp, rows, types.intp), emit


def _concatenate(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        order = ir.VectorType(INT32, count)(list(range(count)))
        parts = [builder.shuffle_vector(*parts[k : k + 2], order) for k in range(0, len(parts), 2)]
    return parts[0]
