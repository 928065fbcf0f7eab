"""Pair the bodies of two operands, row by row, as tasks for a search."""

from typing import Any

import numpy as np

from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.runtime.arrays import Int64Array
from carom.runtime.errors import InputError
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand
from carom.shapes.shape import STATE_LOCK

_ONE_TASK = np.zeros((1, 3), np.int64)


def pair_up(a: Any, b: Any) -> tuple[Table, Table, Int64Array, int | None]:
    """Both tables, a task for each row of the result, and the batch size if there is a batch."""
    a, b = as_operand(a, "a"), as_operand(b, "b")
    with STATE_LOCK:
        first, second = a._table(), b._table()
    batch = second.batch if first.batch is None else first.batch
    if batch is None:
        return first, second, _ONE_TASK, None
    if second.batch not in (None, batch):
        raise InputError(
            f"a has {first.batch} poses and b has {second.batch}; two batches are paired row by row"
        )
    tasks = np.zeros((batch, 3), np.int64)
    tasks[:, ROW] = np.arange(batch)
    if first.batch is not None:
        tasks[:, PLACEMENT_A] = tasks[:, ROW]
    if second.batch is not None:
        tasks[:, PLACEMENT_B] = tasks[:, ROW]
    return first, second, tasks, batch
