"""Tests of one element against one, for whole arrays of pairs."""

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import triangle_of
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.checks import coordinates, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import kernel
from carom.runtime.threads import parallel_map, spans

__all__ = ["triangles"]

_PAIRS_PER_CHUNK = 20_000  # about a millisecond


def triangles(a: ArrayLike, b: ArrayLike, *, workers: int | None = None) -> BoolArray:
    """Whether each triangle of `a` shares a point with the same row of `b`. Both are (n, 3, 3).

    Exact. Touching counts, and a triangle of no area is the segment or point that it is.

    >>> flat = [[0, 0, 0], [2, 0, 0], [0, 2, 0]]
    >>> triangles([flat, flat], [[[1, 1, 0], [1, 1, 1], [2, 2, 1]], [[1, 1, 1e-300]] * 3])
    array([ True, False])
    """
    first, second = coordinates(a, "a", 3, 3), coordinates(b, "b", 3, 3)
    if len(first) != len(second):
        raise InputError(f"a has {len(first)} triangles and b has {len(second)}; they must match")
    meet = np.empty(len(first), np.bool_)
    parallel_map(
        lambda span: _test_triangles(first, second, meet, *span),
        spans(len(meet), _PAIRS_PER_CHUNK),
        worker_limit(workers),
    )
    return meet


@kernel
def _test_triangles(
    a: Float64Array, b: Float64Array, meet: BoolArray, start: int, stop: int
) -> None:
    for row in range(start, stop):
        meet[row] = triangles_meet(triangle_of(a[row]), triangle_of(b[row]))
