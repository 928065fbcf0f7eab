"""Look up the point of a hull that is furthest along a direction, in nearly constant time.

The directions are divided as the faces of a cube are, into 6 × side × side cells. Each cell lists
every point that is furthest along some direction in it, and SIMD lanes scan that list. Unlike a
climb along the hull's edges, this cannot stop at a false summit that rounding has made.

A table is one flat array: the header, where each cell's list starts, and then the lists. Those
hold groups of eight points, as eight x, eight y and eight z, scaled into the cube [-1, 1]³.
"""

from carom.geometry.vectors import Point, dot, greater, lesser
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, greatest, lane, load, maximum, where

# The header: the centre of the hull's box, and the side, which is 0 for a table of one list.
CENTER, CELLS_PER_SIDE, STARTS = 0, 3, 4
GROUP_NUMBERS = 3 * WIDTH


@inline
def table_center(table: Float64Array) -> Point:
    return table[CENTER], table[CENTER + 1], table[CENTER + 2]


@inline
def cell_direction(face: int, u: float, v: float) -> Point:
    """The direction through (u, v) in [-1, 1]² on one of the cube's faces: +x, -x, +y, ..., -z."""
    out = -1.0 if face & 1 else 1.0
    return (out, u, v) if face < 2 else (v, out, u) if face < 4 else (u, v, out)


@inline
def _cell(side: float, direction: Point) -> int:
    """The cell that a direction passes through, or any cell for a direction of zero."""
    x, y, z = direction
    along_y = abs(y) > abs(x)
    face, out, u, v = (2, y, z, x) if along_y else (0, x, y, z)
    face, out, u, v = (4, z, x, y) if abs(z) > abs(out) else (face, out, u, v)
    middle = 0.5 * side
    per_unit, count = middle / abs(out), int64(side)
    row = int64(lesser(greater(u * per_unit + middle, 0.0), side - 1.0))
    column = int64(lesser(greater(v * per_unit + middle, 0.0), side - 1.0))
    return ((face + (out < 0.0)) * count + row) * count + column


@inline
def _heights(table: Float64Array, group: int, direction: Point) -> Lanes:
    points = load(table, group), load(table, group + WIDTH), load(table, group + 2 * WIDTH)
    return dot(points, direction)


@inline
def furthest_place(table: Float64Array, direction: Point) -> int:
    """Where the table has the x of the point that is furthest along a direction."""
    cell = _cell(table[CELLS_PER_SIDE], direction) if table[CELLS_PER_SIDE] else int64(0)
    start, stop = int64(table[STARTS + cell]), int64(table[STARTS + cell + 1])
    heights = _heights(table, start, direction)
    groups = heights * 0.0 + start  # as floats, so that one kind of mask selects both
    for group in range(start + GROUP_NUMBERS, stop, GROUP_NUMBERS):
        new = _heights(table, group, direction)
        groups, heights = where(new > heights, group, groups), maximum(heights, new)
    best = lowest_bit(bits(heights >= greatest(heights)) | 0x80)
    return int64(lane(groups, best)) + best


@inline
def point_in_table(table: Float64Array, place: int) -> Point:
    return table[place], table[place + WIDTH], table[place + 2 * WIDTH]


@inline
def furthest_in_table(table: Float64Array, direction: Point) -> Point:
    return point_in_table(table, furthest_place(table, direction))
