"""SIMD lanes on a GPU: eight neighbouring threads of a warp each hold one lane.

Whatever works lane by lane needs nothing new. These are the twins of the functions in
`runtime/simd` that make lanes or cross them, which `compiler.py` puts in their place.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models

from carom.runtime.arrays import Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import flattened, float32, int64
from carom.runtime.simd.lanes import WIDTH, Flags, Lanes, maximum, minimum, where
from carom.runtime.simd.types import FLAGS, INT32, LaneType

TWINS = (
    *("splat", "load", "store", "gather", "gather_points", "columns", "lane", "bits", "uniform"),
    *("thread_in_group", "least", "greatest", "total", "least_of_each", "total_of_each"),
)
_INT64 = ir.IntType(64)
_WARP = 32
# The modes of NVVM's shuffle and vote, and the shuffle's option for groups of eight.
_BY_INDEX, _BALLOT, _WITHIN_GROUP = 0, 3, (_WARP - WIDTH) << 8 | _WARP - 1


class OwnLane(models.PrimitiveModel):  # type: ignore[misc]
    """How a thread stores a value of `LaneType`."""

    def __init__(self, manager: Any, kind: LaneType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.element).get_value_type())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.nvvm.{name}")
    return builder.call(function, values)


def _thread_bits(builder: Any, mask: int) -> Any:
    return builder.and_(_call(builder, "read.ptx.sreg.tid.x", INT32), INT32(mask))


def _in_group(builder: Any, name: str, *values: Any) -> Any:
    """A shuffle or a vote that the eight threads of a group all take part in."""
    members = builder.shl(INT32(2**WIDTH - 1), _thread_bits(builder, _WARP - WIDTH))
    result = ir.LiteralStructType([INT32, ir.IntType(1)])
    return builder.extract_value(_call(builder, name, result, members, *values), 0)


def _shuffle(builder: Any, value: Any, index: Any) -> Any:
    """The value that another thread of the group holds. A shuffle moves 32 bits."""
    kind = value.type
    if isinstance(kind, ir.FloatType | ir.DoubleType):
        integer = builder.bitcast(value, INT32 if isinstance(kind, ir.FloatType) else _INT64)
        return builder.bitcast(_shuffle(builder, integer, index), kind)
    if kind == _INT64:
        halves = value, builder.lshr(value, _INT64(32))
        low, high = (_shuffle(builder, builder.trunc(half, INT32), index) for half in halves)
        return builder.or_(
            builder.zext(low, _INT64), builder.shl(builder.zext(high, _INT64), _INT64(32))
        )
    options = INT32(_BY_INDEX), builder.zext(value, INT32), index, INT32(_WITHIN_GROUP)
    return builder.trunc(_in_group(builder, "shfl.sync.i32", *options), kind)


@intrinsic
def thread_in_group(_: Any) -> Any:
    return types.int64(), lambda context, builder, _, args: builder.zext(
        _thread_bits(builder, WIDTH - 1), _INT64
    )


@intrinsic
def _as_own_lane(_: Any, value: Any) -> Any:
    return LaneType(value)(value), lambda context, builder, _, args: args[0]


@intrinsic
def _own_lane(_: Any, lanes: Any) -> Any:
    return lanes.element(lanes), lambda context, builder, _, args: args[0]


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    if not isinstance(lanes, LaneType):  # `store` takes a number for all lanes too
        return types.unliteral(lanes)(lanes, index), lambda context, builder, _, args: args[0]

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], builder.trunc(args[1], INT32))

    return lanes.element(lanes, types.intp), emit


@intrinsic
def uniform(_: Any, value: Any) -> Any:
    return value(value), lambda context, builder, _, args: _shuffle(builder, args[0], INT32(0))


@intrinsic
def bits(_: Any, flags: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        votes = _in_group(builder, "vote.sync", INT32(_BALLOT), args[0])
        own = builder.lshr(votes, _thread_bits(builder, _WARP - WIDTH))
        return builder.zext(builder.and_(own, INT32(2**WIDTH - 1)), _INT64)

    return types.int64(FLAGS), emit


@inline
def splat(value: float) -> Lanes:
    return _as_own_lane(float32(value))


@inline
def load(array: Array, offset: int) -> Lanes:
    return _as_own_lane(flattened(array)[offset + thread_in_group()])


@inline
def store(array: Array, offset: int, lanes: Lanes) -> None:
    """Each thread writes all eight, since a local array is the thread's own."""
    for k in range(WIDTH):
        flattened(array)[offset + k] = lane(lanes, k)


@inline
def gather(array: Array, rows: Lanes, stride: int, column: int) -> Lanes:
    return _as_own_lane(flattened(array)[int64(_own_lane(rows)) * stride + column])


@inline
def gather_points(array: Array, stride: int, rows: Array, offset: int) -> tuple[Lanes, ...]:
    own = load(rows, offset)
    x, y = gather(array, own, stride, 0), gather(array, own, stride, 1)
    return x, y, gather(array, own, stride, 2)


@inline
def columns(array: Array) -> tuple[Lanes, ...]:
    row, own = flattened(array)[WIDTH * thread_in_group() :], _as_own_lane
    first = own(row[0]), own(row[1]), own(row[2]), own(row[3])
    return first + (own(row[4]), own(row[5]), own(row[6]), own(row[7]))


@inline
def _exchanged(lanes: Lanes, distance: int) -> Lanes:
    return _as_own_lane(lane(lanes, thread_in_group() ^ distance))


@inline
def least(lanes: Lanes) -> Any:
    for distance in (4, 2, 1):
        lanes = minimum(lanes, _exchanged(lanes, distance))
    return lane(lanes, 0)  # where one is NaN, the threads would not agree


@inline
def greatest(lanes: Lanes) -> Any:
    for distance in (4, 2, 1):
        lanes = maximum(lanes, _exchanged(lanes, distance))
    return lane(lanes, 0)


@inline
def total(lanes: Lanes) -> Any:
    for distance in (4, 2, 1):
        lanes = lanes + _exchanged(lanes, distance)
    return lane(lanes, 0)


@inline
def _is_lane(number: int) -> Flags:
    return _as_own_lane(thread_in_group()) == number


@inline
def least_of_each(vectors: tuple[Lanes, ...]) -> Lanes:
    found = vectors[0]
    for k in range(len(vectors)):
        found = where(_is_lane(k), least(vectors[k]), found)
    return found


@inline
def total_of_each(vectors: tuple[Lanes, ...]) -> Lanes:
    found = vectors[0]
    for k in range(len(vectors)):
        found = where(_is_lane(k), total(vectors[k]), found)
    return found
