"""Sets of cells of the integer lattice: their neighbours, and what is left of them further in."""

import numpy as np

from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import int64, prefetch

ABSENT = -1
_LOOK_AHEAD = 16  # places of the table that are on their way from memory

Cell = tuple[int, int, int]


class CellSet:
    """A hash table of (n, 3) cells, which may repeat. A cell is known by its first row."""

    def __init__(self, cells: Int64Array) -> None:
        self._cells = cells
        self._table = np.full(2 << (2 * len(cells)).bit_length(), ABSENT, np.int32)
        self.first_rows = self._find((0, 0, 0), True)

    def rows_along(self, axis: int, step: int) -> Int32Array:
        """For each row, that of the cell which is so many steps along an axis, or `ABSENT`."""
        return self._find((step * (axis == 0), step * (axis == 1), step * (axis == 2)), False)

    def _find(self, step: Cell, adds: bool) -> Int32Array:
        rows, shift = np.empty(len(self._cells), np.int32), 65 - len(self._table).bit_length()
        _find_cells(self._cells, step, adds, self._table, shift, rows)
        return rows


@inline
def _cell_at(cells: Int64Array, row: int, step: Cell) -> Cell:
    return cells[row, 0] + step[0], cells[row, 1] + step[1], cells[row, 2] + step[2]


@kernel
def _find_cells(
    cells: Int64Array, step: Cell, adds: bool, table: Int32Array, shift: int, rows: Int32Array
) -> None:
    """Look up each cell after a step. With `adds`, one that is absent is put in."""
    for row in range(len(cells)):
        x, y, z = _cell_at(cells, row, step)
        rows[row] = mixed_with(mixed_with(mixed_with(np.uint64(0), x), y), z) >> np.uint64(shift)
    for row in range(len(cells)):
        prefetch(table, rows[min(row + _LOOK_AHEAD, len(cells) - 1)])
        place, wanted = int64(rows[row]), _cell_at(cells, row, step)
        while table[place] != ABSENT and _cell_at(cells, table[place], (0, 0, 0)) != wanted:
            place = (place + 1) & (len(table) - 1)
        if adds and table[place] == ABSENT:
            table[place] = row
        rows[row] = table[place]


def inset_boxes(cells: Int64Array, size: float, distance: float) -> Float64Array:
    """(k, 6) boxes whose union is that of the cells, with every side a distance further in.

    That is the centres of the cubes, twice the distance wide, which fit in the union. Along each
    axis, a cube that starts in some cell covers `width` cells, or one more. So there is a box for
    each full block of that width, and it runs on to the next block wherever that is full too.
    """
    width = int(min(2 * distance / size, len(cells))) + 1
    for axis in range(3):
        reached = 1
        while reached < width:
            step = min(reached, width - reached)
            cells, reached = cells[CellSet(cells).rows_along(axis, step) != ABSENT], reached + step
    blocks = CellSet(cells)
    # For each choice of axes, whether all the blocks one step further along any of them are full.
    are_full = {(): np.ones(len(cells), np.bool_)}
    for axis in range(3):
        rows = blocks.rows_along(axis, 1)
        are_full |= {(*axes, axis): x & x[rows] & (rows != ABSENT) for axes, x in are_full.items()}
    boxes = []
    for axes, is_full in are_full.items():
        wider = [x for others, x in are_full.items() if set(axes) < set(others)]
        starts = cells[is_full & ~np.any(wider, axis=0)]
        ends = starts + width + np.isin(range(3), axes)
        lower = starts * size + distance
        boxes.append(np.hstack([lower, np.maximum(ends * size - distance, lower)]))
    return np.vstack(boxes)
