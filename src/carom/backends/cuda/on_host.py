"""The questions that only the CPU can answer. The poses go there, and the result comes back."""

import dataclasses
from collections.abc import Callable
from typing import Any

from carom.backends.arguments import MovingBodies, RigidQuery
from carom.gpu.device import Device
from carom.shapes.bodies import Table
from carom.shapes.device.tables import table_on_host


def ask_host(device: Device, question: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function of the CPU's back end. It may return an array, or a record of arrays."""
    found = question(*(_copied_back(device, argument) for argument in arguments))
    if dataclasses.is_dataclass(found):
        return type(found)(*map(device.xp.asarray, vars(found).values()))  # type: ignore[misc]
    return device.xp.asarray(found)


def _copied_back(device: Device, value: Any) -> Any:
    if isinstance(value, Table):
        return table_on_host(device, value)
    if isinstance(value, MovingBodies | RigidQuery):
        return type(value)(*(_copied_back(device, field) for field in value))
    return device.to_host(value) if isinstance(value, device.xp.ndarray) else value
