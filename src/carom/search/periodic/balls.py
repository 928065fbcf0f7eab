"""Pairs of balls in a cell of any shape and size.

In the coordinates of the reduced basis the cell is a unit cube, and each ball lies in a box. The
broad phase pairs those boxes as it does in any rectangular domain. A pair is then decided by its
nearest images, whichever boxes brought it up.
"""

from typing import NamedTuple

import numpy as np

from carom.broad.confirm import Rules
from carom.geometry.lattice.images import (
    TRANSLATION_ERROR,
    WRAP_ERROR,
    Lattice,
    as_floats,
    combination,
    combination_terms,
    fractions,
    image_excess,
    lattice_of,
    nearest_whole,
    whole_range,
)
from carom.geometry.margins import Terms
from carom.geometry.vectors import (
    Point,
    absolute,
    add,
    dot,
    lesser,
    max_norm,
    norm,
    point_at,
    same,
    scaled,
    subtract,
    sum_norm,
)
from carom.gpu.device import Device, per_thread
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.errors import InputError
from carom.search.periodic.cells import Cells, Wrapped, home_of, image_of, read_cells, wrap_points

# In a Minkowski-reduced basis, the Gram-Schmidt lengths are at least 1, 0.86 and 0.70 of the
# vectors' own. So the nearest image is at most 1.2, 1.9 and 2.1 cells away, longest axis first.
_NEAREST_WITHIN = 2.25
_WIDEST = 0.24  # half a box, in cells; two such cannot overlap through more than one image
_UNDERFLOW_ERROR = 2.0**-1070


class CellBalls(NamedTuple):
    wrapped: Wrapped
    radii: Float64Array  # one per ball, or one for all
    densities: Point  # as in `Cells`, but 0 for an open axis
    bounds: Float64Array  # (n, 2d); along an axis on which it is too wide, a box has no upper end


def read_cell(period: Float64Array, dimensions: int) -> Cells:
    """Check a matrix of cell vectors, in which a row with `inf` stands for an open axis."""
    if period.shape not in ([(dimensions,) * 2] if dimensions else [(2, 2), (3, 3)]):
        raise InputError(
            "period must be one number, one for each axis, or a cell vector for each axis, not of"
            f" shape {period.shape}"
        )
    is_open = (period == np.inf).any(axis=1) & ~np.isnan(period).any(axis=1)
    return read_cells(period[None], ~is_open[None], "period")


def balls_in_cell(
    device: Device,
    cells: Cells,
    centers: Float64Array,
    radii: Float64Array,
    margin: float,
    name: str,
) -> CellBalls:
    xp, (x, y, z) = device.xp, (cells.densities * cells.lattices.wraps)[0].tolist()
    wrapped = wrap_points(device, cells, xp.empty(0, np.int64), centers, 0.0, name)
    bounds = xp.empty((len(centers), 2 * centers.shape[1]), np.float64)
    balls = CellBalls(wrapped, radii, (x, y, z), bounds)
    drifts = xp.asarray(cells.drifts[0].sum(axis=1) * (_NEAREST_WITHIN + 1))
    device.launch(_bound_ball, len(centers), balls, margin, drifts)
    return balls


@inline
def _radius(balls: CellBalls, row: int) -> float:
    return balls.radii[row if len(balls.radii) > 1 else 0]


@per_thread
def _bound_ball(row: int, balls: CellBalls, margin: float, drifts: Float64Array) -> None:
    """Write a box round a ball and half the margin. `drifts` bounds the error of a few steps."""
    lattices, sides = balls.wrapped.lattices, balls.bounds.shape[1] >> 1
    image, radius = image_of(balls.wrapped, row), _radius(balls, row) + margin / 2
    for axis in range(sides):
        dual = point_at(lattices.duals[0], axis)
        middle, terms = dot(image, dual), dot(absolute(image), absolute(dual))
        half = (radius + _UNDERFLOW_ERROR) * (balls.densities[axis] or 1.0)
        half += 2 * TRANSLATION_ERROR * (half + terms) + drifts[axis] + _UNDERFLOW_ERROR
        lower, upper = middle - half, middle + half
        if lattices.wraps[0, axis] and not half <= _WIDEST:
            lower, upper = -0.5 - 2 * WRAP_ERROR, np.inf
        balls.bounds[row, axis], balls.bounds[row, axis + sides] = lower, upper


@inline
def cell_excess(balls: CellBalls, i: int, j: int, moved: Point, rules: Rules) -> float:
    """The `excess` of `judge`, for the nearest images."""
    bounds, sides = balls.bounds, balls.bounds.shape[1] >> 1
    for axis in range(sides):
        if moved[axis] and max(bounds[i, axis + sides], bounds[j, axis + sides]) == np.inf:
            return 1.0  # a box with no end meets the other one unmoved too
    lattice = lattice_of(balls.wrapped.lattices, 0)
    max_distance = _radius(balls, i), _radius(balls, j), rules.margin
    along = fractions(
        subtract(image_of(balls.wrapped, i), image_of(balls.wrapped, j)), lattice.duals
    )
    likeliest = nearest_whole(along)
    least = _excess_at(balls.wrapped, lattice, i, j, likeliest, max_distance)
    reach = scaled(balls.densities, sum_norm(max_distance))
    if least < 0.0 or max_norm(reach) <= 2 * _WIDEST:
        return least
    for a in _steps_within(along[0], reach[0]):
        for b in _steps_within(along[1], reach[1]):
            for c in _steps_within(along[2], reach[2]):
                steps = as_floats((a, b, c))
                if least >= 0.0 and not same(steps, likeliest):
                    excess = _excess_at(balls.wrapped, lattice, i, j, steps, max_distance)
                    least = lesser(least, excess)
    return least


@inline
def _steps_within(middle: float, reach: float) -> range:
    return whole_range(middle, lesser(reach + 4 * WRAP_ERROR, _NEAREST_WITHIN))


@inline
def _excess_at(
    wrapped: Wrapped, lattice: Lattice, i: int, j: int, steps: Point, max_distance: Terms
) -> float:
    """A number with the exact sign of the gap, once wrapped ball `j` has taken some steps."""
    a, b, between = image_of(wrapped, i), image_of(wrapped, j), combination(steps, lattice.steps)
    offset, length = add(subtract(b, a), combination(between, lattice.cell)), sum_norm(max_distance)
    terms = sum_norm(a) + sum_norm(b) + sum_norm(combination_terms(between, lattice.cell)) + length
    excess = norm(offset) - length
    if abs(excess) > 2 * TRANSLATION_ERROR * terms + _UNDERFLOW_ERROR:
        return excess
    shift = add(as_floats(subtract(home_of(wrapped, j), home_of(wrapped, i))), between)
    a, b = point_at(wrapped.points, i), point_at(wrapped.points, j)
    return image_excess(a, b, shift, lattice.cell, max_distance)
