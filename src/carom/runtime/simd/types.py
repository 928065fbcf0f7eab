"""SIMD lanes: eight numbers or flags as one Numba type, and the operators on that type.

The type lowers to an LLVM vector, and LLVM picks the instructions for the CPU (AVX2, AVX-512,
NEON), so one source is the vector path everywhere. A plain number beside lanes is converted to
their element type and repeated. Products may fuse into sums: lanes cull, they never decide.

On a GPU the same type lowers to one number, which is a thread's own lane (`gpu/thread_lanes.py`).
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

WIDTH = 8
INT32 = ir.IntType(32)
ORDER = ir.VectorType(INT32, WIDTH)  # the type of a shuffle's lane numbers


class LaneType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"{element}x{WIDTH}")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


FLAGS = LaneType(types.boolean)


@register_model(LaneType)
class _LaneModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LaneType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def common_type(*kinds: Any) -> LaneType | None:
    """The one lane type among operands that are otherwise numbers."""
    lanes = {kind for kind in kinds if not isinstance(kind, types.Number)}
    found = lanes.pop() if len(lanes) == 1 else None
    return found if isinstance(found, LaneType) else None


def as_lanes(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """The value itself if it is lanes, or else the number in every lane."""
    if source == target:
        return value
    number = context.cast(builder, value, source, target.element)
    vector = context.get_value_type(target)
    if not isinstance(vector, ir.VectorType):
        return number
    first = builder.insert_element(vector(ir.Undefined), number, INT32(0))
    return builder.shuffle_vector(first, first, ORDER(None))


def compare_lanes(builder: Any, kind: Any, symbol: str, a: Any, b: Any) -> Any:
    """Compare two vectors lane by lane. A comparison with NaN is false."""
    return (builder.fcmp_ordered if kind.is_float else builder.icmp_signed)(symbol, a, b)


def call_llvm(builder: Any, name: str, kind: Any, value: Any) -> Any:
    """Apply one of LLVM's own functions to float lanes, or on a GPU its twin in libdevice."""
    shape = ir.FunctionType(value.type, [value.type])
    full_name = f"llvm.{name}.v{WIDTH}f{kind.element.bitwidth}"
    if not isinstance(value.type, ir.VectorType):
        full_name = f"__nv_{name}{'f' if kind.element.bitwidth == 32 else ''}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), [value])


def _define(function: Any, arity: int, emit: Callable[..., Any], *, flags: bool = False) -> None:
    """Teach Numba `function` on lanes directly: an `overload` would compile once for each use."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, operands: Any, keywords: Any) -> Any:
            kind = common_type(*operands)
            return kind and signature(FLAGS if flags else kind, *operands)

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        kind = common_type(*call.args)
        operands = zip(values, call.args, strict=True)
        return emit(builder, kind, *(as_lanes(context, builder, *x, kind) for x in operands))

    infer_global(function)(Template)
    mixed = [(LaneType, LaneType), (LaneType, types.Number), (types.Number, LaneType)]
    for operands in mixed if arity == 2 else [(LaneType,)]:
        lower_builtin(function, *operands)(lower)


def _define_arithmetic(name: str, on_floats: str, on_integers: str) -> None:
    def emit(builder: Any, kind: LaneType, a: Any, b: Any) -> Any:
        if kind.is_float:
            return getattr(builder, on_floats)(a, b, flags=("contract",))
        return getattr(builder, on_integers)(a, b)

    _define(getattr(operator, f"__{name}__"), 2, emit)
    _define(getattr(operator, f"__i{name}__"), 2, emit)


def _define_comparison(name: str, symbol: str) -> None:
    def emit(builder: Any, kind: LaneType, a: Any, b: Any) -> Any:
        return compare_lanes(builder, kind, symbol, a, b)

    _define(getattr(operator, name), 2, emit, flags=True)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "")
_define_arithmetic("and", "", "and_")
_define_arithmetic("or", "", "or_")
_define_arithmetic("lshift", "", "shl")
_define_arithmetic("rshift", "", "ashr")
_define_comparison("lt", "<")
_define_comparison("le", "<=")
_define_comparison("gt", ">")
_define_comparison("ge", ">=")
_define_comparison("eq", "==")
_define_comparison("ne", "!=")
_define(operator.neg, 1, lambda builder, kind, a: builder.fsub(a.type(-0.0), a))  # NVVM has no fneg
_define(operator.invert, 1, lambda builder, kind, a: builder.not_(a))
_define(abs, 1, lambda builder, kind, a: call_llvm(builder, "fabs", kind, a))
