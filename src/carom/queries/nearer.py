"""Make one result of several: the nearer of two, or that for some rows of a batch."""

from typing import Any, TypeVar

from carom.backends.interface import Backend
from carom.gpu.device import Device
from carom.runtime.stored import Record
from carom.shapes.base import Operand
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import rows_of

Result = TypeVar("Result", bound=Record)


def chosen(backend: Backend, is_second: Any, first: Result, second: Result) -> Result:
    """Each row from one record or the other. `is_second` has the leading axes of their arrays."""
    if not hasattr(is_second, "ndim"):
        return (second if is_second else first)._mapped(lambda value: value)
    found = first._mapped(lambda array: array)
    for name, array in vars(first).items():
        flags = is_second.reshape(is_second.shape + (1,) * (array.ndim - is_second.ndim))
        vars(found)[name] = backend.xp.where(flags, getattr(second, name), array)
    return found


def lesser_of(backend: Backend, against: Result, within: Result, measure: str) -> Result:
    """The nearer of an operand's results against another and against itself, saying which."""
    is_own = getattr(within, measure) < getattr(against, measure)
    found = chosen(backend, is_own, against, within)
    vars(found)["itself"] = is_own
    return found


class SomeRows(Operand):
    """Some rows of an operand that may be a batch."""

    def __init__(self, backend: Backend, operand: Operand, rows: Any) -> None:
        self._device, self._rows = backend.device, rows_of(backend.table(operand), rows)

    def _table(self) -> Table:
        return self._rows

    def _table_on(self, device: Device) -> Table:
        return self._rows
