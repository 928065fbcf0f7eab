"""Find a basis of short, nearly perpendicular vectors for a lattice.

A search visits a box of images in that basis, so its cost does not depend on how skewed the given
cell is. In three dimensions a basis is Minkowski-reduced once no vector can be shortened by a
multiple of another, or of the sum or the difference of the other two.
"""

import numpy as np

from carom.geometry.lattice.images import (
    TRANSLATION_ERROR,
    Lattices,
    matrix_at,
    nearest_whole,
    translated,
)
from carom.geometry.vectors import (
    ZERO,
    Point,
    absolute,
    add,
    cross,
    dot,
    norm,
    point_at,
    put,
    same,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.primitives import local_array, with_rows

LEAST_LENGTH = 1e-290  # so that neither its inverse overflows, nor some ulps of it underflow
_LEAST_VOLUME = 2.0**-44  # between unit vectors; rounding alone can give a flat cell 2^-50
_WORTH_REDUCING = 0.5 + 2.0**-10  # over a half, so that rounding cannot undo a step
_MOST_STEP = 2.0**40  # cells in a reduced vector
_MOST_ROUNDS = 200  # a round gains about a bit at the least
_MOST_DRIFT = 2.0**-20


@kernel
def reduce_cells(lattices: Lattices, lengths: Float64Array, drifts: Float64Array) -> int:
    """Fill in the steps and duals, and return the number of the first singular cell, or -1.

    `lengths` gets those of the reduced vectors. `drifts[n, k, m]` bounds how far reduced vector m
    times dual k is from the 1 or 0 that it should be.
    """
    basis = with_rows(local_array(9, np.float64), 3)
    units = with_rows(local_array(9, np.float64), 3)
    for n in range(len(lattices.cells)):
        wraps, duals = lattices.wraps[n], lattices.duals[n]
        if not abs(_normalize(lattices.cells[n], wraps, units, lengths[n])) >= _LEAST_VOLUME:
            return n
        if not _reduce(lattices, n, basis):
            return n
        volume = _normalize(basis, wraps, units, lengths[n])
        for k in range(3):
            normal = cross(point_at(units, (k + 1) % 3), point_at(units, (k + 2) % 3))
            dual = scaled(normal, 1.0 / (volume * lengths[n, k]))
            put(duals[k], dual)
            for m in range(3):
                vector = point_at(basis, m)
                error = 2 * TRANSLATION_ERROR * dot(absolute(vector), absolute(dual))
                drifts[n, k, m] = abs(dot(vector, dual) - (wraps[k] if k == m else 0.0)) + error
                if wraps[k] and not drifts[n, k, m] <= _MOST_DRIFT:
                    return n
    return -1


@helper
def _reduce(lattices: Lattices, n: int, basis: Float64Array) -> bool:
    """Write a reduced basis and its steps, and return whether float64 was enough to find them."""
    cell, steps = matrix_at(lattices.cells, n), lattices.steps[n]
    for k in range(3):
        put(basis[k], cell[k])
        put(steps[k], ZERO)
        steps[k, k] = lattices.wraps[n, k]
    for _ in range(_MOST_ROUNDS):
        is_reduced = True
        for k in range(3):
            for weights in ((1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, -1.0)):
                other = _of_the_others(basis, k, weights)
                if same(other, ZERO):
                    continue
                inverse = 1.0 / norm(other)
                times = dot(point_at(basis, k), scaled(other, inverse)) * inverse
                if abs(times) <= _WORTH_REDUCING:
                    continue
                whole = nearest_whole((times, 0.0, 0.0))[0]
                step = subtract(
                    point_at(steps, k), scaled(_of_the_others(steps, k, weights), whole)
                )
                if not sum_norm(step) <= _MOST_STEP:
                    return False
                put(steps[k], step)
                put(basis[k], translated(ZERO, step, cell, 0.0))
                is_reduced = False
        if is_reduced:
            return True
    return False


@helper
def _of_the_others(rows: Float64Array, k: int, weights: tuple[float, float]) -> Point:
    a, b = point_at(rows, (k + 1) % 3), point_at(rows, (k + 2) % 3)
    return add(scaled(a, weights[0]), scaled(b, weights[1]))


@helper
def _normalize(
    vectors: Float64Array, wraps: Float64Array, units: Float64Array, lengths: Float64Array
) -> float:
    """Write unit vectors and lengths, and return the volume between those vectors, or 0.

    An open axis gets the length 1, and a vector at right angles to the others.
    """
    for k in range(3):
        lengths[k] = norm(point_at(vectors, k)) if wraps[k] else 1.0
        if lengths[k] < LEAST_LENGTH:
            return 0.0
        put(units[k], scaled(point_at(vectors, k), 1.0 / lengths[k]))
    for k in range(3):
        if not wraps[k]:
            a, b = point_at(units, (k + 1) % 3), point_at(units, (k + 2) % 3)
            normal = _perpendicular(a, b)
            put(units[k], scaled(normal, 1.0 / norm(normal)))
    return dot(point_at(units, 0), cross(point_at(units, 1), point_at(units, 2)))


@helper
def _perpendicular(a: Point, b: Point) -> Point:
    """A vector at right angles to two, either of which may be zero. It avoids z if it can."""
    if not (same(a, ZERO) or same(b, ZERO)):
        return cross(a, b)
    x, y, z = add(a, b)
    return (1.0, 0.0, 0.0) if x == 0.0 else (0.0, -z, y) if abs(x) < abs(z) else (-y, x, 0.0)
