"""Read the operands and the options of a query on a device."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.gpu.device import Device, DeviceArray
from carom.gpu.inputs import on_host
from carom.methods.catalog import method_for, method_name, serving
from carom.methods.device_search import DeviceMethod, DeviceSearch
from carom.methods.linear_walk import search_linear_trees
from carom.methods.method import FACES_BETWEEN
from carom.methods.tree import Tree
from carom.queries.tasks import common_batch
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import lengths
from carom.runtime.errors import InputError
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand
from carom.shapes.shape import STATE_LOCK

SearchFaces = Callable[[DeviceSearch], None]


def read_tables(a: Any, b: Any) -> tuple[Table, Table, int | None]:
    """Both tables at one moment, and the size of the batch if there is one."""
    a, b = as_operand(a, "a"), as_operand(b, "b")
    with STATE_LOCK:
        first, second = a._device_table(), b._device_table()
    return first, second, common_batch(first, second)


def read_lengths(
    device: Device, value: ArrayLike, name: str, batch: int | None, *, infinite: bool = False
) -> Float64Array:
    """In main memory, with -0 as 0 so that their bits order as they do."""
    return lengths(on_host(device, value, name), name, batch, infinite=infinite) + 0.0


def for_each_row(device: Device, values: Float64Array, rows: int) -> DeviceArray:
    if len(values) == 1:
        return device.xp.full(rows, float(values[0]), np.float64)
    return device.xp.asarray(values.copy())


def face_search(method: Any) -> SearchFaces:
    """What a `method=` option for two meshes stands for on a device."""
    chosen = method_for(FACES_BETWEEN, method)
    if isinstance(chosen, Tree):
        return search_linear_trees
    if isinstance(chosen, DeviceMethod):
        return chosen._search_on_device
    others = [each.name for each in serving(FACES_BETWEEN) if isinstance(each, DeviceMethod)]
    raise _not_offered(method, others)


def require_tree(method: Any) -> None:
    name = method_name(method)
    if not isinstance(name, str) or name not in ("auto", "tree"):
        raise _not_offered(method, [])


def _not_offered(method: Any, others: list[str]) -> InputError:
    names = ", ".join(["auto", "tree", *others])
    return InputError(f"method must be one of {names} for this query on the GPU, not {method!r}")
