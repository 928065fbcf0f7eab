"""The version that every pickle carries, so that later releases can still read it."""

from collections.abc import Callable
from typing import Any, Self

from carom.runtime.errors import InputError

FORMAT_VERSION = 2


def stamped(**fields: Any) -> dict[str, Any]:
    return {"version": FORMAT_VERSION, **fields}


def unstamped(state: dict[str, Any]) -> dict[str, Any]:
    """The fields of a stored object, which must not come from a newer format."""
    if state["version"] > FORMAT_VERSION:
        raise InputError(
            f"this pickle has format version {state['version']}, and this carom reads up to"
            f" {FORMAT_VERSION}; upgrade carom"
        )
    return state


class Stamped:
    """The base of classes whose attributes are stored as they are."""

    def __getstate__(self) -> dict[str, Any]:
        return stamped(fields=vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unstamped(state)["fields"])


class Record(Stamped):
    """The base of results that are dataclasses of arrays, with a row for each of a batch."""

    def _only_row(self) -> Self:
        """The record of a batch of one, without its leading axis and with plain numbers."""
        return self._mapped(lambda array: array[0] if array.ndim > 1 else array[0].item())

    def _mapped(self, change: Callable[[Any], Any]) -> Self:
        """The record with each of its arrays changed."""
        record = object.__new__(type(self))
        vars(record).update({name: change(array) for name, array in vars(self).items()})
        return record
