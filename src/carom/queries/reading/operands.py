"""Read the operands, lengths and rows of a query, for whichever back end runs it."""

from typing import Any

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.interface import Backend
from carom.geometry.convex.kinds import HALF_SPACE, UNBOUNDED
from carom.methods.method import FACES_BETWEEN
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import lengths, with_shape
from carom.runtime.errors import InputError
from carom.shapes.base import STATE_LOCK
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand


def read_operands(
    backend: Backend, a: Any, b: Any, each: bool = False
) -> tuple[Table, Table, int | None]:
    """Both tables at one moment, and the size of the batch if there is one.

    With `each`, every row of the first table is a body.
    """
    a, b = as_operand(a, "a"), as_operand(b, "b")
    with STATE_LOCK:
        first = backend.table(a) if each else backend.table_with_gaps(a)
        second = backend.table_with_gaps(b)
    either_is_meshes = first.meshes_only or second.meshes_only
    if not either_is_meshes and _lone_kind(first) in UNBOUNDED and _lone_kind(second) in UNBOUNDED:
        if _lone_kind(first) == _lone_kind(second) == HALF_SPACE:
            raise InputError("a and b are both half-spaces; one of them must be bounded")
        raise InputError(
            f"a is {a!r} and b is {b!r}, which are both endless; use a bounded shape for"
            " one of them, such as a Box, or a Mesh of the terrain"
        )
    return first, second, _common_batch(first, second)


def _lone_kind(table: Table) -> int | None:
    return int(table.bodies.shapes["kind"][0]) if table.ids is None else None


def _common_batch(first: Table, second: Table) -> int | None:
    batch = second.batch if first.batch is None else first.batch
    if second.batch is not None and second.batch != batch:
        raise InputError(
            f"a has {first.batch} poses and b has {second.batch}; two batches are paired row by row"
        )
    return batch


def is_plain(workers: Any) -> bool:
    """Whether the `workers` option is plainly valid."""
    return workers is None or (type(workers) is int and workers > 0)


def paired_rows(backend: Backend, batch: int | None, /, **given: Any) -> list[Float64Array]:
    """Each named value as (n, 3) coordinates. One row serves every row of the others."""
    arrays = {}
    for name, value in given.items():
        array = backend.floats(value, name)
        arrays[name] = with_shape(array[None] if array.shape == (3,) else array, name, 3)
        backend.check_coordinates(arrays[name], name)
    count, source = batch, f"the shape has {batch} poses"
    for name, array in arrays.items():
        if count is None and len(array) != 1:
            count, source = len(array), f"{name} has {len(array)}"
        if len(array) not in (1, count):
            raise InputError(
                f"{name} has {len(array)} rows and {source}; they are paired row by row"
            )
    rows = 1 if count is None else count
    return [x if len(x) == rows else np.repeat(x, rows, axis=0) for x in arrays.values()]


def read_lengths(
    backend: Backend, value: Any, name: str, batch: int | None, **kinds: bool
) -> Float64Array:
    """One length for all rows or one per row, in main memory. `kinds` are as for `lengths`."""
    return lengths(backend.on_host(value, name), name, batch, **kinds)


def read_criterion(backend: Backend, method: Any, margin: Any, batch: int | None) -> Criterion:
    chosen = backend.method(FACES_BETWEEN, method)
    if type(margin) is float and margin == 0.0:  # the usual call, where a microsecond counts
        return Criterion(chosen, None)
    margins = read_lengths(backend, margin, "margin", batch, signed=True)
    return Criterion(chosen, margins if margins.any() else None)
