"""Lowering for the fast route, which gives LLVM far less code to clean up.

A kernel's records have up to 130 numbers. Numba takes each apart at every call and puts it together
again, and keeps it in a stack slot that it clears after use. Code without reference counts needs
none of that. What is left once LLVM has optimised it is the same.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs, must_use_alloca
from numba.core.callconv import RETCODE_NONE, RETCODE_OK, CPUCallConv
from numba.core.compiler_machinery import register_pass
from numba.core.imputils import fix_returning_optional
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _WholeArguments:
    """In place of Numba's packer: each argument is one LLVM value."""

    def __init__(self, context: Any, argument_types: Sequence[Any]) -> None:
        self.argument_types = tuple(map(context.get_value_type, argument_types))

    def as_arguments(self, builder: Any, values: Sequence[Any]) -> Sequence[Any]:
        return values

    from_arguments = as_arguments

    def assign_names(self, values: Sequence[Any], names: Sequence[str]) -> None:
        """They stay unnamed."""


class _InlineConvention(CPUCallConv):  # type: ignore[misc]
    """A function that stays a call keeps Numba's, under which LLVM drops the fields it ignores."""

    def _get_arg_packer(self, argument_types: Sequence[Any]) -> _WholeArguments:
        return _WholeArguments(self.context, argument_types)


def _convention(context: Any, description: Any) -> Any:
    return _InlineConvention(context) if description.inline else context.call_conv


def _declared(context: Any, module: Any, description: Any) -> Any:
    if not description.inline:
        return context.declare_function(module, description)
    signature = description.restype, description.argtypes
    function_type = _InlineConvention(context).get_function_type(*signature)
    function = cgutils.get_or_insert_function(module, function_type, description.mangled_name)
    function.attributes.add("alwaysinline")
    return function


class _LeanLower(Lower):  # type: ignore[misc]
    @property
    def call_conv(self) -> Any:
        return _convention(self.context, self.fndesc)

    def setup_function(self, description: Any) -> None:
        self.function = _declared(self.context, self.module, description)
        self.entry_block = self.function.append_basic_block("entry")
        self.builder = llvm.IRBuilder(self.entry_block)
        self.call_helper = self.call_conv.init_call_helper(self.builder)

    def post_lower(self) -> None:
        ends = [block.terminator for block in self.function.blocks]
        codes = [end.return_value for end in ends if isinstance(end, llvm.Ret)]
        self.metadata["may_raise"] = any(code not in (RETCODE_OK, RETCODE_NONE) for code in codes)

    def _find_singly_assigned_variable(self) -> None:
        """The variables that need no slot: those assigned once, and always before they are used."""
        blocks = self.func_ir.blocks
        assigned = [(x.target.name, at) for at in blocks for x in blocks[at].find_insts(ir.Assign)]
        counts, homes = Counter(name for name, _ in assigned), dict(assigned)
        plain = {name for name, count in counts.items() if count == 1} - must_use_alloca(blocks)
        if len(blocks) > 1:
            dominators = compute_cfg_from_blocks(blocks).dominators()
            for at, names in compute_use_defs(blocks).usemap.items():
                # Blocks are lowered in the order of their numbers.
                earlier = {block for block in dominators.get(at, ()) if block < at}
                plain -= {name for name in names if homes.get(name) not in earlier}
        self._singly_assigned_vars, self._blk_local_varmap = plain, dict[str, Any]()

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def alloca(self, name: str, value_type: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(value_type), name=name)


@register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(NativeLowering):  # type: ignore[misc]
    _name = "carom_lean_lowering"
    lowering_class = _LeanLower


def caller_of(compiled: Any) -> Callable[..., Any]:
    """What Numba calls to lower a call of a compiled helper."""
    description = compiled.fndesc
    result_type = description.restype
    has_status = compiled.metadata["may_raise"] or isinstance(result_type, types.Optional)

    def call(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        convention = _convention(context, description)
        function = _declared(context, builder.module, description)
        if has_status:
            status, result = convention.call_function(
                builder, function, result_type, description.argtypes, arguments
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return fix_returning_optional(context, builder, signature, status, result)
        packed = convention._get_arg_packer(description.argtypes).as_arguments(builder, arguments)
        result_pointer, exception_pointer = function.function_type.args[:2]
        slot = cgutils.alloca_once(builder, result_pointer.pointee)
        builder.call(function, [slot, exception_pointer(None), *packed])
        return context.get_returned_value(builder, result_type, builder.load(slot))

    call.libs = (compiled.library,)  # type: ignore[attr-defined]
    return call
