"""Functions on eight lanes at once, for compiled code. `lanes.pyi` gives their types.

Arrays are contiguous and their offsets count elements flat, whatever the shape. Accesses are
checked only when Numba's bounds checks are on, so the caller pads the end of an array.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.runtime.lane_type import (
    FLAGS,
    INT32,
    WIDTH,
    LaneType,
    as_lanes,
    call_llvm,
    common_type,
    compare,
)

Lanes = Flags = Any
_ORDER = ir.VectorType(INT32, WIDTH)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (offset, builder.add(offset, offset.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.gep(fields.data, [offset])


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Eight consecutive elements."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vector = context.get_value_type(call.return_type)
        pointer = _pointer(context, builder, array, *args, WIDTH)
        return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

    return (LaneType(array.dtype)(array, types.intp), emit) if _is_contiguous(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write eight consecutive elements."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = as_lanes(context, builder, args[2], lanes, LaneType(array.dtype))
        pointer = _pointer(context, builder, array, *args[:2], WIDTH)
        builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), emit) if _is_contiguous(array) else None


@intrinsic
def gather(_: Any, array: Any, rows: Any, stride: Any, column: Any) -> Any:
    """The elements at `rows * stride + column`, for lanes of rows that are not negative."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        result = context.get_value_type(call.return_type)(ir.Undefined)
        for k in map(INT32, range(WIDTH)):
            row = builder.zext(builder.extract_element(args[1], k), cgutils.intp_t)
            offset = builder.add(builder.mul(row, args[2]), args[3])
            element = builder.load(_pointer(context, builder, array, args[0], offset, 1))
            result = builder.insert_element(result, element, k)
        return result

    call = LaneType(array.dtype)(array, rows, types.intp, types.intp)
    return (call, emit) if _is_contiguous(array) else None


@intrinsic
def gather_points(_: Any, array: Any, stride: Any, rows: Any, offset: Any) -> Any:
    """The x, y and z at `row * stride`, for the eight rows that `rows` lists from `offset` on."""
    kind = LaneType(array.dtype)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vector = context.get_value_type(kind)
        pair, depths = ir.VectorType(vector.element, 2), vector(ir.Undefined)
        listed, pairs = _pointer(context, builder, rows, args[2], args[3], WIDTH), []
        for k in map(INT32, range(WIDTH)):
            row = builder.zext(builder.load(builder.gep(listed, [k])), cgutils.intp_t)
            point = _pointer(context, builder, array, args[0], builder.mul(row, args[1]), 3)
            pairs.append(builder.load(builder.bitcast(point, pair.as_pointer()), align=4))
            depths = builder.insert_element(depths, builder.load(builder.gep(point, [INT32(2)])), k)
        # x and y are loaded together, and parted by shuffles that stay within 128 bits.
        even, odd = _concatenate(builder, pairs[::2]), _concatenate(builder, pairs[1::2])
        x, y = (
            builder.shuffle_vector(
                even, odd, _ORDER([k + axis for k in (0, 8, 2, 10, 4, 12, 6, 14)])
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


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane, as float32."""
    kind = LaneType(types.float32)
    return kind(value), lambda context, builder, _, args: as_lanes(
        context, builder, args[0], value, kind
    )


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """One of the eight."""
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
    """Float64 or integer lanes, rounded to nearest."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        convert = builder.fptrunc if lanes.is_float else builder.sitofp
        return convert(args[0], context.get_value_type(call.return_type))

    return LaneType(types.float32)(lanes), emit


@intrinsic
def to_int32(_: Any, lanes: Any) -> Any:
    """Float lanes that are within range, rounded toward zero."""
    call = LaneType(types.int32)(lanes)
    return call, lambda context, builder, _, args: builder.fptosi(args[0], _ORDER)


def _exchange(builder: Any, value: Any, distance: int) -> Any:
    return builder.shuffle_vector(value, value, _ORDER([k ^ distance for k in range(WIDTH)]))


@intrinsic
def swap_halves(_: Any, lanes: Any) -> Any:
    """Lanes 4 to 7, then 0 to 3."""
    return lanes(lanes), lambda context, builder, _, args: _exchange(builder, args[0], WIDTH // 2)


def _lesser(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, kind, "<", a, b), a, b)


def _greater(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, kind, ">", a, b), a, b)


def _sum(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b) if kind.is_float else builder.add(a, b)


def _lane_by_lane(combine: Callable[..., Any]) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        kind: Any = common_type(a, b)

        def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
            first = as_lanes(context, builder, args[0], a, kind)
            return combine(builder, kind, first, as_lanes(context, builder, args[1], b, kind))

        return kind(a, b), emit

    return intrinsic(typer)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def typer(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
            value = args[0]
            for distance in (4, 2, 1):
                value = combine(builder, lanes, value, _exchange(builder, value, distance))
            return builder.extract_element(value, INT32(0))

        return lanes.element(lanes), emit

    return intrinsic(typer)


# Where either operand is NaN, these two give the second.
minimum = _lane_by_lane(_lesser)
maximum = _lane_by_lane(_greater)

least = _across_lanes(_lesser)
greatest = _across_lanes(_greater)
total = _across_lanes(_sum)


def _each_across_lanes(combine: Callable[..., Any]) -> Any:
    def typer(_: Any, vectors: Any) -> Any:
        kind = vectors.dtype

        def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            # Each round halves the lanes that a vector's result is spread over, and packs two.
            for first, second in _FOLDS:
                values = [
                    combine(
                        builder,
                        kind,
                        builder.shuffle_vector(a, b, _ORDER(first)),
                        builder.shuffle_vector(a, b, _ORDER(second)),
                    )
                    for a, b in zip(values[::2], [*values[1::2], values[-1]], strict=False)
                ]
            return values[0]

        return kind(vectors), emit

    return intrinsic(typer)


_FOLDS = (
    ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)
# For a tuple of up to eight: lane k of the result is that of the k-th, for the price of three.
least_of_each = _each_across_lanes(_lesser)
total_of_each = _each_across_lanes(_sum)
