"""The depth of an overlap by branch and bound over directions, for what EPA cannot settle.

The depth is the least height of the Minkowski difference along any unit direction. Where many
directions nearly tie, as round two cylinders on one axis, a polytope would need a million corners
to prove which is least. This search needs no memory, and cannot fail.

A cell is a spherical triangle of directions. If one point of the difference has a height of at
least h along all three corners, it has along every direction between them, and the cell holds no
way out shorter than h. Whether there is such a point is a question for GJK, in the space of the
three heights. Otherwise GJK's separating plane names a direction, which either is a shorter way
out or shows that the cell must be halved. The scheme is Tuy's conical algorithm for concave
programming (1964).

That test takes the sphere of directions for flat, so a ring of near ties needs tiny cells all the
way round. A cylinder or an ellipsoid is therefore first replaced by a rounded set within it, whose
radius has the same height along every direction and drops out of the test.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.epa import EpaResult
from carom.geometry.convex.gjk import gjk
from carom.geometry.convex.kinds import CAPSULE, CYLINDER, ELLIPSOID
from carom.geometry.convex.primitives import square_to, unit_or
from carom.geometry.convex.simplex import SIMPLEX_NUMBERS
from carom.geometry.convex.support import (
    Corner,
    Difference,
    SupportMap,
    difference_support,
    snapped,
)
from carom.geometry.transforms import Matrix, apply, transposed
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    add,
    dot,
    greater,
    lesser,
    max_norm,
    norm,
    put,
    same,
    scaled,
    subtract,
    triangle_of,
    upper_corner,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import local_array, with_rows

# A cell of angle t is settled to depth × t² / 2, so no cell is halved more than 45 times.
_MOST_CELLS = 64
_CELL_NUMBERS = 9 * _MOST_CELLS
# Each round starts from the answer of a coarser one, so that it does not creep down a long slope.
_FIRST_PRECISION, _REFINEMENT = 2.0**-8, 16.0
_CELLS_PER_CHECKPOINT = 1 << 13
_HEIGHT_SCALE = 0.125  # brings heights, less the level and the octant's side, into [-1, 1]


class _Cell(NamedTuple):
    sets: Difference
    directions: Matrix
    level: float


@inline
def _cell_support(cell: _Cell, weights: Point) -> Corner:
    """For the heights along the cell's corners, less a cube of heights above the level."""
    point = difference_support(cell.sets, apply(transposed(cell.directions), weights)).point
    heights = subtract(apply(cell.directions, point), (cell.level, cell.level, cell.level))
    cube = 0.5 * (weights[0] < 0.0), 0.5 * (weights[1] < 0.0), 0.5 * (weights[2] < 0.0)
    return Corner(snapped(subtract(scaled(heights, _HEIGHT_SCALE), cube)), ZERO)


@helper
def _suspect_direction(cell: _Cell, precision: float) -> Point:
    """One along which the difference may end below the level, or zero if the cell has none."""
    simplex, enough = local_array(SIMPLEX_NUMBERS, np.float64), 0.5 * _HEIGHT_SCALE * precision
    found = gjk(_cell_support, cell, (1.0, 1.0, 1.0), enough, 0.0, 0.5 * enough, simplex)
    if found.feature.distance <= enough:
        return ZERO
    between_corners = apply(transposed(cell.directions), upper_corner(found.normal, ZERO))
    return unit_or(between_corners, cell.directions[0])


@inline
def _rounded(core: SupportMap, directions: Matrix) -> tuple[SupportMap, float]:
    """A smaller core and a radius that together go no further along any direction in a cell.

    At an elevation e, a cylinder's rim has the height r cos e = r - r tan(e / 2) sin e. So a
    capsule serves that is shorter by r tan(e / 2), and on the cylinder's side it loses nothing.
    """
    x, y, z = core.spans
    if core.kind == ELLIPSOID:
        least = lesser(lesser(norm(x), norm(y)), norm(z))
        return SupportMap(CAPSULE, (ZERO, ZERO, ZERO), 0.0, core.table), least - core.radius
    axis, radius, flatness = unit_or(z, ZERO), norm(x), _least_length(directions)
    sine = max_norm(apply(directions, axis)) / flatness
    if core.kind == CYLINDER and sine < 1.0:
        half_height = norm(z) - radius * sine / (1.0 + math.sqrt(1.0 - sine * sine))
        if half_height > 0.0:
            spans = ZERO, ZERO, scaled(axis, half_height)
            return SupportMap(CAPSULE, spans, 0.0, core.table), radius
    return core, 0.0


@inline
def _least_length(directions: Matrix) -> float:
    """A lower bound on the length of a weighted mean of a cell's corners."""
    a, b, c = directions
    return math.sqrt(greater(lesser(lesser(dot(a, b), dot(b, c)), dot(c, a)), 0.0))


@inline
def _rounded_cell(cell: _Cell) -> _Cell:
    """A cell that is clear only if this one is."""
    (a, radius_a), (b, radius_b) = (
        _rounded(cell.sets.a, cell.directions),
        _rounded(cell.sets.b, cell.directions),
    )
    level = cell.level - radius_a - radius_b
    level *= _least_length(cell.directions) if level < 0.0 else 1.0
    return _Cell(Difference(a, b, cell.sets.offset, cell.sets.scale), cell.directions, level)


@inline
def _put_cell(cells: Float64Array, k: int, a: Point, b: Point, c: Point) -> None:
    put(cells[3 * k], a)
    put(cells[3 * k + 1], b)
    put(cells[3 * k + 2], c)


@inline
def _first_cells(cells: Float64Array, axis: Point) -> int:
    """The eight octants, or two arcs from pole to pole. An arc has its second corner twice."""
    if max_norm(axis) > 0.0:
        side = square_to(axis)
        _put_cell(cells, 0, axis, side, side)
        _put_cell(cells, 1, scaled(axis, -1.0), side, side)
        return 2
    for k in range(8):
        x, y, z = 1.0 - 2.0 * (k & 1), 1.0 - (k & 2), 1.0 - 0.5 * (k & 4)
        _put_cell(cells, k, (x, 0.0, 0.0), (0.0, y, 0.0), (0.0, 0.0, z))
    return 8


@inline
def _halve(cells: Float64Array, k: int) -> None:
    """Replace cell k by its halves, at k and k + 1, across its longest side."""
    a, b, c = triangle_of(cells[3 * k :])
    if same(b, c):
        middle = unit_or(add(a, b), a)
        _put_cell(cells, k, a, middle, middle)
        _put_cell(cells, k + 1, middle, b, b)
        return
    ab, bc, ca = norm(subtract(a, b)), norm(subtract(b, c)), norm(subtract(c, a))
    a, b, c = (a, b, c) if ab >= bc and ab >= ca else (b, c, a) if bc >= ca else (c, a, b)
    middle = unit_or(add(a, b), a)
    _put_cell(cells, k, a, middle, c)
    _put_cell(cells, k + 1, middle, b, c)


@helper
def least_depth(
    sets: Difference, start: EpaResult, axis: Point, precision: float, enough: float
) -> EpaResult:
    """Improve on EPA's bounds until they agree to `precision`, or the lower is above `enough`.

    A nonzero `axis` says that the difference is a solid of revolution about that unit vector, so
    that one meridian stands for all. The result has no point.
    """
    cells = with_rows(local_array(_CELL_NUMBERS, np.float64), 3)
    (lower, upper, normal, _), step, visits = start, _FIRST_PRECISION, 0
    while upper - lower > precision and lower <= enough:
        step = greater(lesser(step, upper - lower) / _REFINEMENT, 0.5 * precision)
        pending = _first_cells(cells, axis)
        while pending:
            visits += 1
            if visits % _CELLS_PER_CHECKPOINT == 0:
                allow_interrupt()
            cell = _Cell(sets, triangle_of(cells[3 * (pending - 1) :]), upper - step)
            rounded = _rounded_cell(cell)
            is_clear = rounded.level < cell.level and same(_suspect_direction(rounded, step), ZERO)
            direction = ZERO if is_clear else _suspect_direction(cell, step)
            if max_norm(direction) == 0.0:
                pending -= 1
                continue
            height = dot(direction, difference_support(sets, direction).point)
            is_much_shorter = height < upper - 0.5 * step
            if height < upper:
                upper, normal = height, direction
            if pending == _MOST_CELLS:
                return EpaResult(lower, upper, normal, NOWHERE)
            if not is_much_shorter:
                _halve(cells, pending - 1)
                pending += 1
        lower = greater(upper - 1.5 * step, lower)
    return EpaResult(lower, upper, normal, NOWHERE)
