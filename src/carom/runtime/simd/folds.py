"""Minima, maxima and sums of SIMD lanes, lane by lane or across them, and their shuffles."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.runtime.simd.memory import checked_pointer, is_contiguous
from carom.runtime.simd.types import (
    INT32,
    ORDER,
    WIDTH,
    LaneType,
    as_lanes,
    common_type,
    compare_lanes,
)


def _exchange(builder: Any, value: Any, distance: int) -> Any:
    return builder.shuffle_vector(value, value, ORDER([k ^ distance for k in range(WIDTH)]))


@intrinsic
def swap_halves(_: Any, lanes: Any) -> Any:
    """The lanes in the order 4 to 7, then 0 to 3."""
    return lanes(lanes), lambda context, builder, _, args: _exchange(builder, args[0], WIDTH // 2)


def _lesser(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(compare_lanes(builder, kind, "<", a, b), a, b)


def _greater(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(compare_lanes(builder, kind, ">", a, b), a, b)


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
                        builder.shuffle_vector(a, b, ORDER(first)),
                        builder.shuffle_vector(a, b, ORDER(second)),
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
# These take a tuple of up to eight vectors. Lane k of the result is the minimum or the sum across
# vector k, and all eight cost about as much as three single reductions.
least_of_each = _each_across_lanes(_lesser)
total_of_each = _each_across_lanes(_sum)


@intrinsic
def columns(_: Any, array: Any) -> Any:
    """Transpose the first 64 elements, read as an 8×8 matrix: one vector per column."""
    kind = LaneType(array.dtype)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        first = checked_pointer(context, builder, array, args[0], cgutils.intp_t(0), WIDTH * WIDTH)
        first = builder.bitcast(first, context.get_value_type(kind).as_pointer())
        groups = [[builder.load(builder.gep(first, [INT32(k)]), align=4) for k in range(WIDTH)]]
        for fold in _FOLDS:
            groups = [
                [
                    builder.shuffle_vector(a, b, ORDER(order))
                    for a, b in zip(rows[::2], rows[1::2], strict=True)
                ]
                for rows in groups
                for order in fold
            ]
        return context.make_tuple(
            builder, call.return_type, [x for (x,) in groups[::2] + groups[1::2]]
        )

    return (types.UniTuple(kind, WIDTH)(array), emit) if is_contiguous(array) else None
