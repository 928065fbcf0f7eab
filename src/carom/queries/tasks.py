"""Read the operands of a query, and pair their bodies as tasks for a search."""

from typing import Any

import numpy as np

from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.errors import InputError
from carom.runtime.jit import inline
from carom.shapes.bodies import HALF_SPACE, Bodies, Table
from carom.shapes.operands import as_operand
from carom.shapes.shape import STATE_LOCK

_ONE_TASK = np.zeros((1, 3), np.int64)


def read_operands(a: Any, b: Any) -> tuple[Table, Table, int | None]:
    """Both tables at one moment, and the size of the batch if there is one."""
    a, b = as_operand(a, "a"), as_operand(b, "b")
    with STATE_LOCK:
        first, second = a._table(), b._table()
    if (
        not (first.meshes_only or second.meshes_only)
        and _is_half_space(first)
        and _is_half_space(second)
    ):
        raise InputError("a and b are both half-spaces; one of them must be bounded")
    return first, second, common_batch(first, second)


def common_batch(first: Table, second: Table) -> int | None:
    batch = second.batch if first.batch is None else first.batch
    if second.batch is not None and second.batch != batch:
        raise InputError(
            f"a has {first.batch} poses and b has {second.batch}; two batches are paired row by row"
        )
    return batch


def _is_half_space(table: Table) -> bool:
    return table.ids is None and table.bodies.shapes["kind"][0] == HALF_SPACE


def row_tasks(first: Table, second: Table, batch: int | None, xp: Any = np) -> Int64Array:
    """A task for each row of the result, for two lone shapes. `xp` is NumPy or CuPy."""
    if batch is None and xp is np:
        return _ONE_TASK
    numbers = xp.arange(1 if batch is None else batch)
    tasks = xp.zeros((len(numbers), 3), np.int64)
    tasks[:, ROW] = numbers
    for table, column in ((first, PLACEMENT_A), (second, PLACEMENT_B)):
        if table.batch is not None:
            tasks[:, column] = numbers
    return tasks


def rows_of(table: Table, start: int, stop: int) -> Table:
    """Some rows of a batch. A table that is no batch serves every row."""
    if table.batch is None:
        return table
    shapes, poses = table.bodies
    return table._replace(
        bodies=Bodies(shapes, poses[start * len(shapes) : stop * len(shapes)]), batch=stop - start
    )


def rows_per_chunk(first: Table, second: Table) -> int:
    """So many measures take a few milliseconds: one with a mesh costs a hundred convex ones."""
    convex = all(table.ids is None and not table.meshes_only for table in (first, second))
    return 4096 if convex else 32


@inline
def first_placement(bodies: Bodies, row: int) -> int:
    """That of the first body in a row of the batch."""
    return row * len(bodies.shapes) if len(bodies.poses) > len(bodies.shapes) else 0


@inline
def for_row(values: Float64Array, row: int) -> float:
    """Of an option that is one number, or one a row."""
    return values[row if len(values) > 1 else 0]
