"""Tests of one element against one, for whole arrays of pairs."""

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.cpu.ccd.pair_times import TimeStep, pair_times
from carom.geometry.element_pairs import PAIR_FACE, PAIR_NUMBERS, TWO_EDGES
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import triangle_of
from carom.queries.reading.motions import read_exact
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.checks import coordinates, length, worker_limit
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import InputError
from carom.runtime.threads import parallel_map, spans
from carom.search.motion.contact import DEFAULT_TOLERANCE

__all__ = ["edge_edge", "triangles", "vertex_face"]

_PAIRS_PER_CHUNK = 20_000  # about a millisecond
_MOTIONS_PER_CHUNK = 4096  # a few milliseconds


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


def vertex_face(
    start: ArrayLike,
    end: ArrayLike,
    *,
    min_distance: float = 0.0,
    tolerance: float | None = None,
    exact: bool = False,
    workers: int | None = None,
) -> Float64Array:
    """For each row, a time just before a vertex meets a face, or `inf` if it does not.

    `start` and `end` are (n, 4, 3): the vertex, then the corners of the face, which move in
    straight lines. The options and guarantees are those of `time_of_impact`, except that the
    default tolerance is 1e-6 of the widest side of the box round the larger element at the start.
    With `exact`, a time is finite if and only if the two really meet.

    >>> face = [[0, 0, 0], [2, 0, 0], [0, 2, 0]]
    >>> vertex_face([[[1, 1, 1], *face]] * 2, [[[1, 1, -3], *face], [[2, 1, -3], *face]]).round(3)
    array([0.25,  inf])
    """
    return _times(start, end, False, min_distance, tolerance, exact, worker_limit(workers))


def edge_edge(
    start: ArrayLike,
    end: ArrayLike,
    *,
    min_distance: float = 0.0,
    tolerance: float | None = None,
    exact: bool = False,
    workers: int | None = None,
) -> Float64Array:
    """As `vertex_face`, for the two ends of one edge followed by those of another.

    >>> rail = [[-1, 0, 0], [1, 0, 0]]
    >>> edge_edge([[[0, -1, 1], [0, 1, 1], *rail]], [[[0, -1, -1], [0, 1, -1], *rail]]).round(3)
    array([0.5])
    """
    return _times(start, end, True, min_distance, tolerance, exact, worker_limit(workers))


def _times(
    start: ArrayLike,
    end: ArrayLike,
    edges: bool,
    min_distance: float,
    tolerance: float | None,
    exact: bool,
    workers: int | None,
) -> Float64Array:
    first, last = coordinates(start, "start", 4, 3), coordinates(end, "end", 4, 3)
    if len(first) != len(last):
        raise InputError(f"start has {len(first)} rows and end has {len(last)}; they must match")
    distance, exact = length(min_distance, "min_distance"), read_exact(exact, min_distance)
    given = None if tolerance is None else length(tolerance, "tolerance")

    def solve(span: tuple[int, int]) -> Float64Array:
        before, after = first[slice(*span)], last[slice(*span)]
        pairs = np.full((len(before), PAIR_NUMBERS), TWO_EDGES if edges else 0, np.int32)
        pairs[:, :PAIR_FACE] = np.arange(4 * len(before)).reshape(-1, 4)
        heads, tails = ([1, 3], [0, 2]) if edges else ([1, 2, 3], [2, 3, 1])
        sizes = np.abs(before[:, heads] - before[:, tails]).max(axis=(1, 2))
        step = TimeStep(before.reshape(-1, 3), after.reshape(-1, 3), distance, exact=exact)
        return pair_times(step, pairs, DEFAULT_TOLERANCE * sizes if given is None else given)

    chunks = parallel_map(solve, spans(len(first), _MOTIONS_PER_CHUNK), workers)
    return np.concatenate([np.empty(0), *chunks])
