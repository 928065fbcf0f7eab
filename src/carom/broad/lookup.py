"""Many small queries against a few boxes: one flat grid, in which a query looks at one cell.

Each box is listed wherever the lower corner of a query that touches it can be. Queries are then
read in order, with no sorting and no pair found twice.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.broad.boxes import AXIS_BITS, Boxes, bucket, dimensions, interval
from carom.broad.collector import BATCH, Collector
from carom.broad.listed import match_listed
from carom.geometry.vectors import lesser
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import local_array, prefetch
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import spans

_CELLS_PER_BOX = 4
_MOST_CELLS = 1 << 18  # beyond this the lists leave the cache, and slabs are as quick
_MOST_LISTED = 24  # boxes in a query's cell, on average
_SAMPLES = 1024
_BLOCK = 64
_QUERIES_PER_SPAN = 1 << 15


class Lattice(NamedTuple):
    """One flat grid. Each field has an entry per axis."""

    start: Float64Array
    per_length: Float64Array
    cells: Int64Array  # always three, of which the last is 1 in 2D
    query_width: Float64Array  # queries are narrower than this


def look_up(boxes: Boxes, collector: Collector, workers: int | None) -> Int64Array | None:
    """Find the pairs of the queries, `boxes.first`, and return the rows that were too wide.

    Returns None, with nothing done, if one grid does not suit these boxes.
    """
    queries = boxes.first
    if _CELLS_PER_BOX * len(boxes.second) > _MOST_CELLS:
        return None
    sample = Boxes(queries[:: len(queries) // _SAMPLES + 1].copy(), boxes.second)
    lattice = _fit_lattice(sample)
    marks = np.zeros(lattice.cells.prod() + 2, np.uint32)
    if not _list_boxes(sample, lattice, marks[2:], np.empty(0, np.uint32), len(queries)):
        return None
    if _listed_for(sample, lattice, marks[2:]) > _MOST_LISTED * len(sample.first):
        return None
    np.cumsum(marks, dtype=np.uint32, out=marks)
    tags, wide = np.zeros(int(marks[-1]) + WIDTH, np.uint32), np.zeros(len(queries), np.bool_)
    _list_boxes(sample, lattice, marks[1:], tags, len(queries))
    step = partial(_query, boxes, lattice, marks, tags, wide)
    collector.drain(step, spans(len(queries), _QUERIES_PER_SPAN), len(boxes.second), workers)
    return np.flatnonzero(wide)


def _fit_lattice(sample: Boxes) -> Lattice:
    """A grid of cells shaped like the boxes, over the range that holds all but the outermost."""
    sides = sample.first.shape[1] // 2
    queries, listed = np.nan_to_num(sample.first, posinf=1e31, neginf=-1e31), sample.second
    listed = np.nan_to_num(listed[:: len(listed) // _SAMPLES + 1], posinf=1e31, neginf=-1e31)
    query_width = 1.25 * _ranked(queries[:, sides:] - queries[:, :sides], 0.98) + 1e-300
    start = _ranked(listed[:, :sides], 0.01) - query_width
    length = np.maximum(_ranked(listed[:, sides:], 0.99) - start, 1e-290)
    widths = _ranked(listed[:, sides:] - listed[:, :sides], 0.5) + query_width
    # Cells under a third of a box list it many times over, and hardly shorten a list.
    cells = np.clip(3 * length / np.maximum(widths, length / _MOST_CELLS), 1, _MOST_CELLS)
    for _ in range(sides):
        excess = max(1.0, cells.prod() / (_CELLS_PER_BOX * len(sample.second)))
        cells = np.maximum(cells / excess ** (1 / max(1, int((cells > 1).sum()))), 1)
    cells = cells.astype(np.int64)
    return Lattice(start, cells / length, np.append(cells, 1)[:3], query_width)


def _ranked(values: Float64Array, share: float) -> Float64Array:
    return np.sort(values, axis=0)[int(share * len(values))]


@inline
def _step(lattice: Lattice, axis: int, value: float) -> int:
    return bucket(value, lattice.start[axis], lattice.per_length[axis], lattice.cells[axis])


@inline
def _steps_of_box(boxes: Boxes, lattice: Lattice, row: int, axis: int) -> tuple[int, int]:
    if axis == dimensions(boxes):
        return 0, 1
    lower, upper = boxes.second[row, axis], boxes.second[row, axis + dimensions(boxes)]
    return _step(lattice, axis, lower - lattice.query_width[axis]), _step(lattice, axis, upper) + 1


@kernel
def _list_boxes(
    boxes: Boxes, lattice: Lattice, places: IndexArray, tags: IndexArray, most: int
) -> bool:
    """Advance each cell's place, writing there if `tags` has room. False past `most` listings."""
    for row in range(len(boxes.second)):
        for x in range(*_steps_of_box(boxes, lattice, row, 0)):
            for y in range(*_steps_of_box(boxes, lattice, row, 1)):
                for z in range(*_steps_of_box(boxes, lattice, row, 2)):
                    cell = (x * lattice.cells[1] + y) * lattice.cells[2] + z
                    if len(tags):
                        tags[places[cell]] = row << AXIS_BITS
                    places[cell] += 1
                    most -= 1
        if most < 0:
            return False
    return True


@inline
def _cell_of_query(boxes: Boxes, lattice: Lattice, row: int) -> tuple[int, bool]:
    """A query's cell, and whether the query is so narrow that the cell lists all that it meets."""
    cell, narrow = 0, True
    for axis in range(dimensions(boxes)):
        lower, upper = interval(boxes, row << AXIS_BITS, axis)
        cell = cell * lattice.cells[axis] + _step(lattice, axis, lower)
        narrow &= upper - lower < lattice.query_width[axis]
    return cell, narrow


@kernel
def _listed_for(boxes: Boxes, lattice: Lattice, counts: IndexArray) -> int:
    listed = 0
    for row in range(len(boxes.first)):
        listed += counts[_cell_of_query(boxes, lattice, row)[0]]
    return listed


@kernel
def _query(
    boxes: Boxes,
    lattice: Lattice,
    marks: IndexArray,
    tags: IndexArray,
    wide: BoolArray,
    start: int,
    stop: int,
    keys: Int64Array,
) -> tuple[int, int]:
    """Look up queries in blocks, a step at a time, so that their reads from memory overlap."""
    cells, count = local_array(_BLOCK, np.int64), 0
    for first in range(start, stop, _BLOCK):
        size = lesser(_BLOCK, stop - first)
        for k in range(size):
            cells[k], narrow = _cell_of_query(boxes, lattice, first + k)
            wide[first + k] = not narrow
            prefetch(marks, cells[k])
        for k in range(size):
            prefetch(tags, marks[cells[k]])
            prefetch(tags, marks[cells[k]] + WIDTH - 1)
        for k in range(size):
            if count > BATCH:
                return first + k, count
            if not wide[first + k]:
                query, cell = (first + k) << AXIS_BITS, cells[k]
                count = match_listed(boxes, query, tags, marks[cell], marks[cell + 1], keys, count)
    return stop, count
