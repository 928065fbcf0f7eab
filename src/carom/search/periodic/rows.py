"""Turn the key of a neighbour into a row of the result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.geometry.lattice.images import as_floats, combination
from carom.geometry.vectors import ZERO, add, lesser, norm, subtract
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import flattened
from carom.search.periodic.cells import cell_of, home_of, image_of
from carom.search.periodic.plan import Plan, code_bits, code_of, key_of, shift_in


class Rows(NamedTuple):
    """The fields of `Neighbors`."""

    pairs: Int64Array
    shifts: Int64Array
    vectors: Float64Array
    distance: Float64Array


def blank_rows(empty: Callable[..., Array], count: int, sides: int) -> Rows:
    """`empty` is like `np.empty`."""
    pairs, shifts = empty((count, 2), np.int64), empty((count, sides), np.int64)
    return Rows(pairs, shifts, empty((count, sides), np.float64), empty((count,), np.float64))


@inline
def write_row(plan: Plan, atom: int, key: int, rows: Rows, row: int) -> None:
    """Write the row that a key of an atom stands for. Its mirror gets just the opposite vector."""
    pairs, shifts, vectors = flattened(rows.pairs), flattened(rows.shifts), flattened(rows.vectors)
    wrapped, other, sides = plan.wrapped, key >> code_bits(plan), rows.vectors.shape[1]
    vector = subtract(image_of(wrapped, other), image_of(wrapped, atom))
    shift = subtract(home_of(wrapped, other), home_of(wrapped, atom))
    if key != key_of(plan, other, code_of(plan, ZERO)):
        between = shift_in(plan, key)
        vector = add(vector, combination(as_floats(between), cell_of(wrapped, atom)))
        shift = add(shift, between)
    first, pairs[2 * row], pairs[2 * row + 1] = sides * row, atom, other
    shifts[first], shifts[first + 1] = shift[0], shift[1]
    vectors[first], vectors[first + 1] = vector[0], vector[1]
    if sides == 3:
        shifts[first + 2], vectors[first + 2] = shift[2], vector[2]
    rows.distance[row] = lesser(norm(vector), plan.cutoff)
