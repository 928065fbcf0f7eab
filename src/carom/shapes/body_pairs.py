"""Body pairs: the (k, 3) rows that the broad phase hands to the narrow phase."""

from typing import Any

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.shapes.bodies import Bodies, Table

_ONE_BODY_PAIR = np.zeros((1, 3), np.int64)


def row_body_pairs(first: Table, second: Table, rows: int, xp: Any = np) -> Int64Array:
    """A task for each row of the result, for two lone shapes. `xp` is NumPy or CuPy."""
    if rows == 1 and xp is np:
        return _ONE_BODY_PAIR
    numbers = xp.arange(rows)
    body_pairs = xp.zeros((len(numbers), 3), np.int64)
    body_pairs[:, ROW] = numbers
    for table, column in ((first, INSTANCE_A), (second, INSTANCE_B)):
        if table.batch is not None:
            body_pairs[:, column] = numbers
    return body_pairs


def rows_of(table: Table, rows: slice | Int64Array) -> Table:
    """Some rows of a batch. A table that is no batch serves every row."""
    if table.batch is None:
        return table
    shapes, poses = table.bodies
    chosen = poses.reshape(table.batch, len(shapes), 3, 4)[rows]
    return table._replace(bodies=Bodies(shapes, chosen.reshape(-1, 3, 4)), batch=len(chosen))


def rows_per_chunk(first: Table, second: Table) -> int:
    """So many measures take a few milliseconds: one with a mesh costs a hundred convex ones."""
    convex = all(table.ids is None and not table.meshes_only for table in (first, second))
    return 4096 if convex else 32


@inline
def first_instance(bodies: Bodies, row: int) -> int:
    """That of the first body in a row of the batch."""
    return row * len(bodies.shapes) if len(bodies.poses) > len(bodies.shapes) else 0


@inline
def for_row(values: Float64Array, row: int) -> float:
    """Of an option that is one number, or one a row."""
    return values[row if len(values) > 1 else 0]


# The columns of a task: the row of the result that it belongs to, and its two placements.
ROW, INSTANCE_A, INSTANCE_B = range(3)
