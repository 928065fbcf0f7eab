"""Neighbour lists of atoms or particles, in open space or in periodic cells."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.interface import Backend
from carom.backends.select import backend_of
from carom.broad.inputs import read_points
from carom.results.neighbors import Neighbors
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import (
    DEFAULT_MAX_PAIRS,
    first_row,
    flag,
    float_array,
    length,
    worker_limit,
)
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.search.periodic.cells import read_cells
from carom.search.periodic.plan import NeighborQuery
from carom.search.periodic.rows import blank_rows


def neighbors(
    positions: ArrayLike,
    cutoff: float,
    *,
    cell: ArrayLike | None = None,
    periodic: ArrayLike = True,
    batch: ArrayLike | None = None,
    half: bool = True,
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Neighbors:
    """Every pair of (n, 3) or (n, 2) positions, and every image, within the cutoff or at it. Exact.

    - `cell` has a cell vector in each row. It may be of any size and skew, and the positions need
      not lie in it. One number, or one per axis, gives a rectangular cell, and None open space.
    - `periodic` is one flag, or one per cell vector. The vector of an open axis is ignored.
    - `batch` is an integer label per position, and only equal labels are paired. With (m, d, d)
      cells or (m, d) flags, a label is the number of the system's own.
    - `half` lists a pair once: `i < j`, or `i == j` and the first nonzero shift is positive.
      `half=False` lists it in both directions.
    - `sort` orders the rows by `i`, `j` and then shift. `sort=False` gives up the order for speed.

    >>> near = neighbors([[0, 0], [3, 0]], 3, cell=[[4, 0], [2, 9]])
    >>> near.pairs.tolist(), near.shifts.tolist(), near.distance.tolist()
    ([[0, 1], [0, 1]], [[-1, 0], [0, 0]], [1.0, 3.0])
    """
    cutoff, half, sort = length(cutoff, "cutoff"), flag(half, "half"), flag(sort, "sort")
    counter, workers = PairCounter(max_pairs), worker_limit(workers)
    backend = backend_of(positions=positions)
    with backend.session():
        readers = backend.reals, backend.floats, backend.check_coordinates
        points = read_points(positions, "positions", *readers)
        vectors, flags, numbered = _read_cell(backend, cell, periodic, points.shape[1])
        if numbered is not None and batch is None:
            raise InputError("cell or periodic is given for each system, so batch is needed too")
        cells = read_cells(vectors, flags, "cell")
        systems, sizes = _read_batch(backend, batch, len(points), numbered)
        if len(points) == 0:
            return Neighbors(*blank_rows(backend.xp.empty, 0, flags.shape[1]))
        query = NeighborQuery(points, cutoff, cells, systems, sizes, half, sort)
        return Neighbors(*backend.neighbors(query, counter, workers))


def _read_cell(
    backend: Backend, cell: Any, periodic: Any, sides: int
) -> tuple[Float64Array, BoolArray, int | None]:
    """(m, d, d) vectors, (m, d) flags, and the number of systems if either is given for each."""
    flags = _read_flags(periodic)
    vectors = float_array(0.0 if cell is None else backend.on_host(cell, "cell"), "cell")
    # An empty list of positions fits any dimension.
    sides = sides or (2 if (2,) in (vectors.shape[-1:], flags.shape[-1:]) else 3)
    if vectors.shape in ((), (sides,)):
        vectors = np.diag(np.broadcast_to(vectors, sides))
    if vectors.ndim > 3 or vectors.shape[-2:] != (sides, sides):
        raise InputError(
            f"cell must be one length, or have shape ({sides},), ({sides}, {sides}) or"
            f" (systems, {sides}, {sides}), not {vectors.shape}"
        )
    if flags.ndim > 2 or flags.shape[-1:] not in ((), (sides,)):
        raise InputError(
            f"periodic must be one flag, or have shape ({sides},) or (systems, {sides}), not"
            f" {flags.shape}"
        )
    counts = {*vectors.shape[:-2], *flags.shape[:-1]}
    if len(counts) > 1:
        raise InputError(f"cell has {len(vectors)} systems, but periodic has {len(flags)}")
    flags = flags & np.full((1, sides), cell is not None)
    return vectors.reshape(-1, sides, sides), flags, counts.pop() if counts else None


def _read_flags(periodic: Any) -> BoolArray:
    """Booleans, or the numbers 0 and 1, from either device. A string must not pass for true."""
    is_foreign = hasattr(periodic, "tolist") and not isinstance(periodic, np.ndarray)
    with contextlib.suppress(ValueError, TypeError, RuntimeError):
        flags = np.asarray(periodic.tolist() if is_foreign else periodic)
        if flags.dtype.kind in "biu" and (flags == flags.astype(bool)).all():
            return flags.astype(bool)
    raise InputError(f"periodic must be True or False, or an array of those, not {periodic!r}")


def _read_batch(
    backend: Backend, batch: Any, count: int, numbered: int | None
) -> tuple[Int64Array, Int64Array]:
    """The system of each atom, numbered from 0, and in main memory the size of each system."""
    xp = backend.xp
    labels = xp.empty(0, np.int64) if batch is None else backend.integers(batch, "batch")
    if batch is not None and len(labels) != count:
        raise InputError(f"batch has {len(labels)} labels for {count} positions")
    if len(labels) == 0:
        return labels, np.array([count])
    if int(labels.min()) < 0 or int(labels.max()) >= (count if numbered is None else numbered):
        if numbered is not None:
            row = first_row((labels < 0) | (labels >= numbered))
            raise InputError(
                f"batch: row {row} is {int(labels[row])}, but cell or periodic is given for"
                f" {numbered} systems, which are numbered from 0"
            )
        labels = xp.searchsorted(xp.unique(labels), labels)
    return labels, backend.on_host(xp.bincount(labels, minlength=numbered or 1), "batch")
