"""Body pairs: the (k, 3) rows that the broad phase hands to the narrow phase."""

from typing import Any

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.shapes.bodies import Bodies, Body, Table, body_at

_ONE_BODY_PAIR = np.zeros((1, 3), np.int64)


def row_body_pairs(first: Table, second: Table, rows: int, xp: Any = np) -> Int64Array:
    """A body pair for each row of the result, for two lone shapes. `xp` is NumPy or CuPy."""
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


@inline
def first_instance(bodies: Bodies, row: int) -> int:
    """That of the first body in a row of the batch."""
    return row * len(bodies.shapes) if len(bodies.poses) > len(bodies.shapes) else 0


@inline
def for_row(values: Float64Array, row: int) -> float:
    """Of an option that is one number, or one a row."""
    return values[row if len(values) > 1 else 0]


# The columns of a body pair: the row of the result that it belongs to, and its two instances.
ROW, INSTANCE_A, INSTANCE_B = range(3)


@inline
def lone_body(bodies: Bodies, row: int) -> Body:
    """The one body in a row of a batch, whose shape and pose may each be shared by all rows."""
    shapes = bodies.shapes[row if len(bodies.shapes) > 1 else 0 :]
    return body_at(Bodies(shapes, bodies.poses[row if len(bodies.poses) > 1 else 0 :]), 0)
