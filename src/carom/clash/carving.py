"""One step of the search for the largest ball: try a cell's middle, then drop the cell or cut it.

A cell is dropped once it can hold no centre of a ball that is `GROWTH` times the best so far:
because it lies outside a solid, or within that radius of one face. Any other cell is cut along the
face that is in the way.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.clash.depth import Depth, Probed, face_through
from carom.clash.skinned import Skinned, depth_under
from carom.geometry.cells import (
    Cell,
    Plane,
    clip,
    extent_along,
    farthest_corner,
    make_box,
    meets_cell,
    middle_of,
    reversed_plane,
)
from carom.geometry.prisms import (
    HEIGHT,
    all_within,
    best_cut,
    halving_plane,
    prism_round,
    triangle_axes,
)
from carom.geometry.vectors import Point, dot, norm, put, scaled
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.shapes.bodies import NO_FACE, world_triangle

# Under the 1% that is promised, and enough to put a cell's middle within a prism's `HEIGHT`.
GROWTH = 1.009
_MANY_CORNERS = 32  # a cell with more is halved, well before it runs out of room
_RULED_OUT = -2

BALL_SEARCH = np.dtype(
    [
        ("radius", np.float64),  # the best so far, and at first the most that does not count
        ("center", np.float64, (3,)),  # NaN until a ball counts
        ("pending", np.int64),  # cells
        ("visits", np.int64),
    ]
)
BallSearch = Any


class Pool(NamedTuple):
    cells: Array
    order: Int64Array  # the pending cells, and then the free ones
    hopes: Float64Array  # for each cell, a bound on the depth in it


@inline
def offer_center(state: BallSearch, point: Point, depth: float) -> None:
    if depth > state.radius:
        state.radius = depth
        put(state.center, point)


@helper
def visit(a: Skinned, b: Skinned, surface: bool, pool: Pool, state: BallSearch) -> None:
    """Drop the cell just above the pending ones, or replace it by its parts."""
    cell, radius = pool.cells[pool.order[state.pending]], GROWTH * state.radius
    middle, state.visits = middle_of(cell), state.visits + 1
    spread = norm(farthest_corner(cell, middle))
    solid, found = a.skin, depth_under(a, middle)
    face = _obstacle(solid, found, cell, middle, spread, radius)
    if face != _RULED_OUT and not surface:
        other = depth_under(b, middle)
        other_face = _obstacle(b.skin, other, cell, middle, spread, radius)
        if other_face == _RULED_OUT or other.depth < found.depth:
            solid, found, face = b.skin, other, other_face
    if face == _RULED_OUT:
        return
    offer_center(state, middle, found.depth)
    radius = GROWTH * state.radius
    if cell.count > _MANY_CORNERS:
        cut = halving_plane(cell, middle)
    elif face == NO_FACE:
        # A convex shape's depth is concave, so it lies under its tangent.
        outward = scaled(found.inward, -1.0)
        cut = Plane(outward, dot(outward, middle) + found.depth - HEIGHT * radius)
    else:
        core = world_triangle(solid.body, face)
        axes = triangle_axes(core)
        if found.depth > 0.0:
            core, axes = prism_round(core, middle, radius)
        cut = best_cut(cell, middle, core, axes, radius)
    _split(pool, state, cut, face != NO_FACE or cell.count > _MANY_CORNERS, middle, found.depth)


@helper
def _obstacle(
    solid: Probed, found: Depth, cell: Cell, middle: Point, spread: float, radius: float
) -> int:
    """The face to cut along, NO_FACE for a shape with none, or _RULED_OUT if all is too shallow."""
    if found.depth + spread <= radius:
        return _RULED_OUT
    if found.face == NO_FACE:
        rise = extent_along(cell, found.inward)[1] - dot(found.inward, middle)
        return _RULED_OUT if found.depth + rise <= radius else NO_FACE
    nearest = world_triangle(solid.body, found.face)
    if abs(found.depth) < radius and all_within(cell, nearest, radius):
        return _RULED_OUT
    if found.depth > 0.0 or meets_cell(cell, nearest):
        return found.face
    face = face_through(solid, cell, middle, GROWTH * spread)
    return _RULED_OUT if face == NO_FACE else face


@helper
def _split(
    pool: Pool, state: BallSearch, cut: Plane, both: bool, middle: Point, depth: float
) -> None:
    """Make pending what the cut keeps of the cell being visited, and with `both` the rest too."""
    cells, order, hopes = pool
    top = state.pending
    whole = order[top]
    order[top], order[top + 1], order[top + 2] = order[top + 1], order[top + 2], whole
    for plane in (cut, reversed_plane(cut)):
        part = cells[order[state.pending]]
        while not clip(cells[whole], plane, part):
            _simplify(cells[whole], cut.normal)
        if part.count:
            hopes[order[state.pending]] = depth + norm(farthest_corner(part, middle))
            state.pending += 1
        if not both:
            break


@helper
def _simplify(cell: Cell, normal: Point) -> None:
    """Grow a cell that has too many sides into a box, of which one axis is the normal."""
    step = farthest_corner(cell, middle_of(cell))
    axes = triangle_axes(((0.0, 0.0, 0.0), scaled(normal, 4.0 * norm(step)), step))
    x, y, z = extent_along(cell, axes[0]), extent_along(cell, axes[1]), extent_along(cell, axes[2])
    make_box(cell, axes, (x[0], y[0], z[0]), (x[1], y[1], z[1]))
