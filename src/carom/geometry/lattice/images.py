"""The images of a point in a lattice, and exact comparisons of the distance to one.

A shift counts whole vectors of the cell as it was given, and a step those of the reduced basis.
Both are whole numbers, which the functions here take as floats.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.exact import SUM_LENGTH, add_product, clear, rounded
from carom.geometry.margins import Terms
from carom.geometry.vectors import ZERO, Point, absolute, add, dot, scaled, subtract, sum_norm
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float64, int64, local_array, mul_rn

Matrix = tuple[Point, Point, Point]  # its rows
Shift = tuple[int, int, int]

# With u = 2^-53, a translation is off by u of its result and 3u of its products. While those are
# at most 8 times the result, that is under 32u.
TRANSLATION_ERROR, _MOST_CANCELLATION = 2.0**-48, 8.0
MOST_CELLS = 2.0**50  # in a shift, so that sums of a few shifts are exact
# A wrapped point is within half a cell of 0, and this much for rounding; see `wrap`.
WRAP_ERROR = 2.0**-11
_MOST_FRACTION_TERMS = 2.0**34
_WRAP_ROUNDS = 5  # each gains 18 bits or more, as the duals are right to 2^-20
_SPLITTER = 2.0**27 + 1  # cuts 53 bits into two halves
_ROUNDER = 1.5 * 2.0**52  # its last bit is worth 1


class Lattices(NamedTuple):
    """A lattice for each system, or one for all."""

    cells: Float64Array  # (m, 3, 3): the vectors as given, with zeros for an open axis
    steps: Float64Array  # (m, 3, 3): each vector of the reduced basis, as a shift
    duals: Float64Array  # (m, 3, 3): a point times row k is its coordinate k in the reduced basis
    wraps: Float64Array  # (m, 3): 1 for a periodic axis. An open one has 0, and a unit vector.


class Lattice(NamedTuple):
    cell: Matrix
    steps: Matrix
    duals: Matrix  # with zeros for an open axis


@inline
def _row(matrices: Float64Array, number: int, row: int) -> Point:
    return matrices[number, row, 0], matrices[number, row, 1], matrices[number, row, 2]


@inline
def matrix_at(matrices: Float64Array, number: int) -> Matrix:
    return _row(matrices, number, 0), _row(matrices, number, 1), _row(matrices, number, 2)


@inline
def lattice_number(lattices: Lattices, system: int) -> int:
    return system if len(lattices.cells) > 1 else 0


@inline
def lattice_of(lattices: Lattices, system: int) -> Lattice:
    k, wraps = lattice_number(lattices, system), lattices.wraps
    a, b, c = matrix_at(lattices.duals, k)
    duals = scaled(a, wraps[k, 0]), scaled(b, wraps[k, 1]), scaled(c, wraps[k, 2])
    return Lattice(matrix_at(lattices.cells, k), matrix_at(lattices.steps, k), duals)


@inline
def combination(weights: Point, rows: Matrix) -> Point:
    """`weights @ rows`."""
    partial = add(scaled(rows[0], weights[0]), scaled(rows[1], weights[1]))
    return add(partial, scaled(rows[2], weights[2]))


@inline
def magnitudes(rows: Matrix) -> Matrix:
    return absolute(rows[0]), absolute(rows[1]), absolute(rows[2])


@inline
def combination_terms(weights: Point, rows: Matrix) -> Point:
    """The summed magnitudes of the terms of `combination`, which bound its error."""
    return combination(absolute(weights), magnitudes(rows))


@inline
def fractions(point: Point, duals: Matrix) -> Point:
    return dot(point, duals[0]), dot(point, duals[1]), dot(point, duals[2])


@inline
def nearest_whole(values: Point) -> Point:
    """Numbers below 2^51, rounded."""
    rounder = _ROUNDER, _ROUNDER, _ROUNDER
    return subtract(add(values, rounder), rounder)


@inline
def as_floats(shift: Shift) -> Point:
    return float64(shift[0]), float64(shift[1]), float64(shift[2])


@inline
def whole_range(middle: float, reach: float) -> range:
    return range(int64(math.ceil(middle - reach)), int64(math.floor(middle + reach)) + 1)


@inline
def translated(point: Point, shift: Point, cell: Matrix, floor: float) -> Point:
    """`point + shift @ cell`. A coordinate x is right to `TRANSLATION_ERROR * (|x| + floor)`."""
    moved = add(point, combination(shift, cell))
    terms = combination_terms(shift, cell)
    most = scaled(add(absolute(moved), (floor, floor, floor)), _MOST_CANCELLATION)
    if (terms[0] <= most[0]) & (terms[1] <= most[1]) & (terms[2] <= most[2]):
        return moved
    return _exactly_translated(point, shift, cell)


@helper
def _exactly_translated(point: Point, shift: Point, cell: Matrix) -> Point:
    total, moved = local_array(SUM_LENGTH, np.int64), local_array(3, np.float64)
    for axis in range(3):
        clear(total)
        add_product(total, point[axis], 1.0, 1.0)
        for row in range(3):
            add_product(total, shift[row], cell[row][axis], 1.0)
        moved[axis] = rounded(total)
    return moved[0], moved[1], moved[2]


@inline
def wrap(point: Point, lattice: Lattice, floor: float) -> tuple[Point, Point, bool]:
    """The image in the reduced cell round 0, its shift, and whether float64 can tell where that is.

    Half of `WRAP_ERROR` is allowed here. The other half covers the error of the fractions, which
    is `TRANSLATION_ERROR` of their terms.
    """
    moved, shift, most = point, ZERO, 0.5 + WRAP_ERROR / 2
    for _ in range(_WRAP_ROUNDS):
        along = fractions(moved, lattice.duals)
        if (abs(along[0]) <= most) & (abs(along[1]) <= most) & (abs(along[2]) <= most):
            terms = fractions(absolute(moved), magnitudes(lattice.duals))
            return moved, shift, sum_norm(terms) <= _MOST_FRACTION_TERMS
        whole = nearest_whole(along)
        if not sum_norm(combination_terms(whole, lattice.steps)) <= MOST_CELLS:
            break
        shift = subtract(shift, combination(whole, lattice.steps))
        moved = translated(point, shift, lattice.cell, floor)
    return point, ZERO, False


@helper
def image_excess(a: Point, b: Point, shift: Point, cell: Matrix, max_distance: Terms) -> float:
    """A number with the exact sign of `|b - a + shift @ cell|` less the sum of `max_distance`.

    A product with a whole number is the sum of two floats, even among the subnormal ones. So each
    coordinate has 8 terms, and the squares take 114 products, for which the sum has room.
    """
    total, terms = local_array(SUM_LENGTH, np.int64), local_array(8, np.float64)
    clear(total)
    for axis in range(3):
        terms[0], terms[1] = b[axis], -a[axis]
        for row in range(3):
            terms[2 + row], terms[5 + row] = _two_product(shift[row], cell[row][axis])
        _add_square(total, terms, 8, 1.0)
    terms[0], terms[1], terms[2] = max_distance
    _add_square(total, terms, 3, -1.0)
    return rounded(total)


@inline
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits whose sum is the value (Veltkamp)."""
    spread = mul_rn(value, _SPLITTER)
    high = spread - (spread - value)
    return high, value - high


@inline
def _two_product(a: float, b: float) -> tuple[float, float]:
    """`a * b` rounded, and what the rounding lost (Dekker)."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), mul_rn(a, b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@helper
def _add_square(total: Int64Array, terms: Float64Array, count: int, sign: float) -> None:
    for k in range(count):
        if terms[k] != 0.0:
            add_product(total, terms[k], terms[k], sign)
            for other in range(k):
                add_product(total, terms[k], terms[other], 2.0 * sign)
