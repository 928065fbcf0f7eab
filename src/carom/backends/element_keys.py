"""A pair of elements as one sortable key, and as a row of a result."""

from typing import Any, NamedTuple

import numpy as np

from carom.results.element_pairs import FACE_VERTEX
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline

_NUMBER_BITS = 30  # for a vertex, a face, or one of at most three edges a face


class PairFields(NamedTuple):
    """The fields of `ElementPairs`, for a kernel to fill."""

    kind: Int64Array
    pairs: Int64Array
    vertices: Int64Array
    weights: Float64Array

    @staticmethod
    def blank(count: int, xp: Any = np) -> "PairFields":
        kind, pairs = xp.empty(count, np.int64), xp.empty((count, 2), np.int64)
        return PairFields(kind, pairs, xp.empty((count, 4), np.int64), xp.empty((count, 4)))


@inline
def element_key(kind: int, first: int, second: int) -> int:
    """A pair's kind and its two elements as one number, which sorts as the rows do."""
    return (kind << _NUMBER_BITS | first) << _NUMBER_BITS | second


@inline
def key_elements(key: int) -> tuple[int, int, int]:
    mask = (1 << _NUMBER_BITS) - 1
    return key >> 2 * _NUMBER_BITS, key >> _NUMBER_BITS & mask, key & mask


@inline
def put_row(columns: PairFields, row: int, key: int, vertices: Any, weights: Any) -> None:
    """Write one row of a result. `vertices` and `weights` have a lone vertex first, as searched."""
    columns.kind[row], columns.pairs[row, 0], columns.pairs[row, 1] = key_elements(key)
    shift, sign = (1, -1.0) if columns.kind[row] == FACE_VERTEX else (0, 1.0)
    for column in range(4):
        columns.vertices[row, column] = vertices[(column + shift) & 3]
        columns.weights[row, column] = sign * weights[(column + shift) & 3] + 0.0
