"""The version that every pickle carries, so that later releases can still read it."""

from typing import Any

from carom.runtime.errors import InputError

FORMAT_VERSION = 1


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
