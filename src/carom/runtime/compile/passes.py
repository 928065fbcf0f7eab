"""Two rules that the fast route adds to Numba, so that plain integer code is also fast."""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError


@register_pass(mutates_CFG=False, analysis_only=False)
class PlainIntegers(FunctionPass):  # type: ignore[misc]
    """A computed index is never negative, and an integer never turns into a float unasked.

    Numba would test every signed index for counting from the end. And it gives a variable that is
    assigned both a signed and an unsigned integer the type float64, which is slow and inexact.
    """

    _name = "carom_plain_integers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if isinstance(statement, ir.SetItem):
                    _drop_wraparound(state.calltypes, statement)
                elif isinstance(statement, ir.Assign):
                    if isinstance(statement.value, ir.Expr) and statement.value.op == "getitem":
                        _drop_wraparound(state.calltypes, statement.value)
                    _refuse_conversion(state.typemap, statement)
        return True


def _drop_wraparound(calltypes: Any, access: Any) -> None:
    call = calltypes.get(access)
    if call is not None and isinstance(call.args[0], types.Array):
        array, index, *value = call.args
        del calltypes[access]
        calltypes[access] = call.replace(args=(array, _unsigned(index), *value))


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


def _refuse_conversion(typemap: Any, assignment: Any) -> None:
    source = assignment.value
    if isinstance(source, ir.Var):
        before, after = typemap[source.name], typemap[assignment.target.name]
        if isinstance(before, types.Integer) and isinstance(after, types.Float):
            raise TypingError(
                f"{source.name} would change from {before} to {after}", loc=assignment.loc
            )
