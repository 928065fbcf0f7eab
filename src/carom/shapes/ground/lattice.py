"""Sets of cells of the integer lattice: their neighbours, and what is left of them further in."""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, BoolArray, Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import int64
from carom.shapes.ground.details import SIDES

Cell = tuple[int, int, int]

# A brick has a bit for each of its cells. Along each axis: the step from a bit to its neighbour's,
# and the bits of the first layer.
_STRIDES = 16, 4, 1
_FIRST_LAYERS = 0xFFFF, 0x000F000F000F000F, 0x1111111111111111
_MEMBERS, _COVERED = 3, 4  # columns of `_Bricks.rows`


class _Bricks(NamedTuple):
    """A hash table of blocks of 4 × 4 × 4 cells, which find their neighbours all at once."""

    places: Int32Array  # a power of two of them, each a row; row 0 is an empty brick
    rows: Int64Array  # its first cell over 4, its bits, and for each side the bits covered there
    shift: int  # from a hash to a place


def covered_sides(cells: Int64Array) -> tuple[Array, BoolArray]:
    """Per cell, a bit for each of the `SIDES` on which there is another; and whether it is new."""
    count, bits = len(cells), len(cells).bit_length() + 1
    rows = np.empty((count + 1, _COVERED + SIDES), np.int64)  # untouched pages cost nothing
    bricks = _Bricks(np.zeros(1 << bits, np.int32), rows, 64 - bits)
    covered, is_new = np.empty(count, np.uint8), np.empty(count, np.bool_)
    _find_covered(cells, bricks, np.empty(count, np.int32), covered, is_new)
    return covered, is_new


@inline
def _cell_at(cells: Int64Array, row: int) -> Cell:
    return cells[row, 0], cells[row, 1], cells[row, 2]


@inline
def _bit_of(cell: Cell) -> int:
    return (cell[0] & 3) << 4 | (cell[1] & 3) << 2 | cell[2] & 3


@inline
def _place_of(bricks: _Bricks, brick: Cell) -> int:
    """Where a brick is in the table, or else where it would go."""
    mixed = mixed_with(mixed_with(mixed_with(np.uint64(0), brick[0]), brick[1]), brick[2])
    place = int64(mixed >> np.uint64(bricks.shift))
    while bricks.places[place] and _cell_at(bricks.rows, bricks.places[place]) != brick:
        place = (place + 1) & (len(bricks.places) - 1)
    return place


@inline
def _members_beside(bricks: _Bricks, row: int, axis: int, step: int) -> int:
    x, y, z = _cell_at(bricks.rows, row)
    brick = x + step * (axis == 0), y + step * (axis == 1), z + step * (axis == 2)
    return bricks.rows[bricks.places[_place_of(bricks, brick)], _MEMBERS]


@kernel
def _find_covered(
    cells: Int64Array, bricks: _Bricks, homes: Int32Array, covered: Array, is_new: BoolArray
) -> None:
    """`homes` is room for the row of each cell's brick."""
    places, rows, _ = bricks
    rows[0, _MEMBERS] = count = 0
    for k in range(len(cells)):
        x, y, z = cell = _cell_at(cells, k)
        place = _place_of(bricks, (x >> 2, y >> 2, z >> 2))
        if not places[place]:
            count = places[place] = count + 1
            rows[count, 0], rows[count, 1], rows[count, 2] = x >> 2, y >> 2, z >> 2
            rows[count, _MEMBERS] = 0
        homes[k] = row = places[place]
        is_new[k] = not rows[row, _MEMBERS] >> _bit_of(cell) & 1
        rows[row, _MEMBERS] |= 1 << _bit_of(cell)
    for row in range(1, count + 1):
        for axis in range(3):
            own, stride, first = rows[row, _MEMBERS], _STRIDES[axis], _FIRST_LAYERS[axis]
            last, side = first << 3 * stride, _COVERED + 2 * axis
            before, after = (
                _members_beside(bricks, row, axis, -1),
                _members_beside(bricks, row, axis, 1),
            )
            rows[row, side] = (own << stride & ~first) | (before >> 3 * stride & first)
            rows[row, side + 1] = (own >> stride & ~last) | (after << 3 * stride & last)
    for k in range(len(cells)):
        bit, sides = _bit_of(_cell_at(cells, k)), 0
        for side in range(SIDES):
            sides |= (rows[homes[k], _COVERED + side] >> bit & 1) << side
        covered[k] = sides


def _have_next(cells: Int64Array, axis: int) -> BoolArray:
    return covered_sides(cells)[0] & 2 << 2 * axis != 0


def inset_boxes(cells: Int64Array, size: float, distance: float) -> Float64Array:
    """(k, 6) boxes whose union is that of the cells, with every side a distance further in.

    That is the centres of the cubes, twice the distance wide, which fit in the union. Along each
    axis, a cube that starts in some cell covers `width` cells, or one more. So there is a box for
    each full block of that width, and it runs on to the next blocks wherever those are full too.
    """
    cells, width = cells[covered_sides(cells)[1]], 1
    while len(cells) and width * size <= 2 * distance:
        for axis in range(3):
            cells = cells[_have_next(cells, axis)]
        width += 1
    # For each choice of axes, whether a block can run on along all of them.
    fits: dict[tuple[int, ...], BoolArray] = {(): np.ones(len(cells), np.bool_)}
    for axis in range(3):
        for axes, can_run_on in list(fits.items()):
            fits[(*axes, axis)] = can_run_on.copy()
            fits[(*axes, axis)][can_run_on] = _have_next(cells[can_run_on], axis)
    boxes = []
    for axes, can_run_on in fits.items():
        further = [x for others, x in fits.items() if set(axes) < set(others)]
        starts = cells[can_run_on & ~np.any(further, axis=0)]
        lower = starts * size + distance
        upper = (starts + width + np.isin(range(3), axes)) * size - distance
        boxes.append(np.hstack([lower, np.maximum(lower, upper)]))
    return np.vstack(boxes)
