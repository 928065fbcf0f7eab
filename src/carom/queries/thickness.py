"""The largest ball inside two solids, by branch and bound on the lesser of the two depths."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.cells import (
    CELL,
    make_box,
)
from carom.geometry.prisms import (
    wrap_triangle,
)
from carom.geometry.vectors import Point, add, point_at, scaled
from carom.queries.carving import GROWTH, SEARCH, Pool, Search, offer_center, visit
from carom.queries.depth import Depth, Probed, depth_in, probed
from carom.queries.surface import UNPOSED
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.jit import helper, kernel
from carom.runtime.threads import checkpoint
from carom.shapes.bodies import Bodies, body_at, world_triangle

_BREADTH = 128  # cells; with fewer the most hopeful goes first, and with more the last
_FIRST_CELLS = 2 * _BREADTH
_BUDGET = 5_000  # cells, or some tens of milliseconds
_POLISHING_STEPS = 40
_FACE_GAP = 1e-5  # of the least depth that counts: how far a cell stands off from a surface's face
_SPARE_CELLS = 2


class Ball(NamedTuple):
    radius: float
    center: Float64Array
    visits: int  # the cells that it took


def largest_ball(bodies: Bodies, a: int, b: int, box: Float64Array, least: float) -> Ball | None:
    """In two solids whose common part is in a (2, 3) box. None if its radius is up to `least`."""
    return _search(bodies, a, b, box, least, False)


def buried_point(bodies: Bodies, solid: int, surface: int, least: float) -> Ball | None:
    """Some point of a surface that is deeper than `least` in a solid, as a ball of that depth."""
    return _search(bodies, solid, surface, np.empty((2, 3)), least, True)


def _search(
    bodies: Bodies, a: int, b: int, box: Float64Array, least: float, surface: bool
) -> Ball | None:
    state, size = np.array([(least, np.nan, 0, 0, 0)], SEARCH), _FIRST_CELLS
    pool = Pool(np.empty(size, CELL), np.arange(size), np.empty(size))
    while not _advance(bodies, a, b, surface, box, pool, state):
        checkpoint()
        if state["pending"][0] + _SPARE_CELLS > size:
            order, size = np.append(pool.order, np.arange(size, 2 * size)), 2 * size
            pool = Pool(np.resize(pool.cells, size), order, np.resize(pool.hopes, size))
    radius, center, _, _, visits = state[0].item()
    return Ball(radius, np.array(center), visits) if radius > least else None


@kernel
def _advance(
    bodies: Bodies, a: int, b: int, surface: bool, box: Float64Array, pool: Pool, states: Array
) -> bool:
    """Whether the search is over. It stops early to let Ctrl-C in, or when the pool is full."""
    first, second, state = probed(body_at(bodies, a)), probed(body_at(bodies, b)), states[0]
    cells, order, hopes = pool
    for _ in range(_BUDGET):
        if state.pending == 0:
            if state.roots == (len(second.body.faces) if surface else 1):
                if not (surface or math.isnan(state.center[0])):
                    _polish(first, second, state)
                return True
            if surface:
                triangle, gap = world_triangle(second.body, state.roots), _FACE_GAP * state.radius
                wrap_triangle(triangle, gap, cells[order[0]], cells[order[1]])
            else:
                make_box(cells[order[0]], UNPOSED.linear, point_at(box, 0), point_at(box, 1))
            state.pending, state.roots, hopes[order[0]] = 1, state.roots + 1, math.inf
        if state.pending + _SPARE_CELLS > len(order):
            return False
        top = state.pending - 1
        for k in range(top if top < _BREADTH else 0):
            if hopes[order[k]] > hopes[order[top]]:
                order[k], order[top] = order[top], order[k]
        state.pending = top
        if hopes[order[top]] > GROWTH * state.radius:
            visit(first, second, surface, pool, state)
            if surface and not math.isnan(state.center[0]):
                return True
    return False


@helper
def _lesser_depth(a: Probed, b: Probed, point: Point) -> Depth:
    in_a, in_b = depth_in(a, point), depth_in(b, point)
    return in_a if in_a.depth <= in_b.depth else in_b


@helper
def _polish(a: Probed, b: Probed, state: Search) -> None:
    """Climb away from the nearest face. Between parallel faces, that finds the exact middle."""
    step = (GROWTH - 1.0) * state.radius
    inward = _lesser_depth(a, b, (state.center[0], state.center[1], state.center[2])).inward
    for _ in range(_POLISHING_STEPS):
        point = add((state.center[0], state.center[1], state.center[2]), scaled(inward, step))
        found = _lesser_depth(a, b, point)
        inward = found.inward if found.depth > state.radius else inward
        step *= 0.5
        offer_center(state, point, found.depth)
