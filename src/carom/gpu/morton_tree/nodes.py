"""The nodes of an LBVH: 32 bytes each, with a float32 box that is rounded outward.

Among n boxes, the leaves are the nodes from n - 1 on. A node's escape is where a walk goes on once
it has finished with the node or passed it by, so the walk needs no stack.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.geometry.vectors import Point, greater, lesser, max_norm, scaled, subtract
from carom.gpu.boxes import Aabb, center_of, given_box
from carom.runtime.arrays import Float32Array, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float32, float_bits, from_bits

NODE_NUMBERS = 8  # the lower corner and the child, then the upper corner and the escape
END = -1  # in place of an escape

_FAR = 2.0**126  # float32 reaches a little further
_EXPONENT = 0x7FF << 52
_QUAD = ir.VectorType(ir.IntType(32), 4)
_HALF = types.Tuple((types.UniTuple(types.float32, 3), types.int64))


class Node(NamedTuple):
    box: Aabb
    child: int  # the first of two, whose escape is the second; for a leaf, ~row
    escape: int


class Frame(NamedTuple):
    """Coordinates in which float32 tells most of the boxes apart, wherever they lie."""

    origin: Point
    scale: float


@inline
def frame_of(boxes: Float64Array, order: Int64Array) -> Frame:
    """The frame at the middle of the curve, where a few outliers have no say."""
    origin = center_of(given_box(boxes, order[len(order) >> 1]))
    early = center_of(given_box(boxes, order[len(order) >> 2]))
    late = center_of(given_box(boxes, order[3 * len(order) >> 2]))
    spread = max_norm(subtract(late, early))
    exponent = float_bits(greater(spread, 2.0**-1000)) & _EXPONENT
    return Frame(origin, from_bits((2046 << 52) - exponent) if spread > 0.0 else 1.0)


@inline
def _rounded(value: float, way: float) -> float:
    """A float32 beyond the value: the step is more than rounding can take back."""
    value = lesser(greater(value, -_FAR), _FAR)
    return float32(value + way * (abs(value) * 2.0**-23 + 2.0**-126))


@inline
def _corner(frame: Frame, point: Point, way: float) -> Point:
    x, y, z = scaled(subtract(point, frame.origin), frame.scale)
    return _rounded(x, way), _rounded(y, way), _rounded(z, way)


@inline
def in_float32(frame: Frame, box: Aabb) -> Aabb:
    """The box in the frame. Every step keeps order, so boxes that meet still do."""
    return _corner(frame, box[0], -1.0), _corner(frame, box[1], 1.0)


def _half_pointer(context: Any, builder: Any, kind: Any, nodes: Any, half: Any) -> Any:
    """Half a node is moved by one instruction. Its link is the bits of an int32."""
    fields = context.make_array(kind)(context, builder, nodes)
    if context.enable_boundscheck:
        halves = builder.lshr(fields.nitems, half.type(2))
        cgutils.do_boundscheck(context, builder, half, halves)
    return builder.gep(builder.bitcast(fields.data, _QUAD.as_pointer()), [half])


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load", "load volatile", 1)


def _loader(name: str, instruction: Any) -> Callable[[Float32Array, int], tuple[Point, int]]:
    def typer(_: Any, nodes: Any, half: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            quad = builder.load(_half_pointer(context, builder, nodes, *args), align=16)
            quad.__class__ = instruction
            *words, link = (builder.extract_element(quad, _QUAD.element(k)) for k in range(4))
            point = cgutils.pack_array(builder, [builder.bitcast(x, ir.FloatType()) for x in words])
            return context.make_tuple(builder, _HALF, [point, builder.sext(link, args[1].type)])

        return _HALF(nodes, types.int64), emit

    typer.__name__ = name
    return intrinsic(typer)


_half_at = _loader("half_at", ir.LoadInstr)
_fresh_half_at = _loader("fresh_half_at", _VolatileLoad)


def _store(_: Any, nodes: Any, half: Any, point: Any, link: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = [builder.bitcast(x, _QUAD.element) for x in cgutils.unpack_tuple(builder, args[2])]
        quad = _QUAD(ir.Undefined)
        for k, word in enumerate([*words, builder.trunc(args[3], _QUAD.element)]):
            quad = builder.insert_element(quad, word, _QUAD.element(k))
        builder.store(quad, _half_pointer(context, builder, nodes, *args[:2]), align=16)
        return context.get_dummy_value()

    return types.void(nodes, types.int64, *_HALF), emit


_put_half: Callable[[Float32Array, int, Point, int], None] = intrinsic(_store)


@inline
def node_at(nodes: Float32Array, number: int) -> Node:
    (lower, child), (upper, escape) = _half_at(nodes, 2 * number), _half_at(nodes, 2 * number + 1)
    return Node((lower, upper), child, escape)


@inline
def fresh_box_at(nodes: Float32Array, number: int) -> Aabb:
    """The box of a node that another thread has just written, read past the processor's cache."""
    return _fresh_half_at(nodes, 2 * number)[0], _fresh_half_at(nodes, 2 * number + 1)[0]


@inline
def put_node(nodes: Float32Array, number: int, box: Aabb, child: int, escape: int) -> None:
    _put_half(nodes, 2 * number, box[0], child)
    _put_half(nodes, 2 * number + 1, box[1], escape)
