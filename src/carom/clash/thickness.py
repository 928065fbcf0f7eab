"""The largest ball inside two solids, by branch and bound on the lesser of the two depths."""

import math
from typing import NamedTuple

import numpy as np

from carom.clash.carving import BALL_SEARCH, GROWTH, BallSearch, Pool, offer_center, visit
from carom.clash.depth import Depth
from carom.clash.skinned import Rows, Skinned, depth_under, skinned
from carom.geometry.cells import CELL, make_box
from carom.geometry.prisms import wrap_triangle
from carom.geometry.vectors import Point, add, point_at, scaled
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.threads import checkpoint, spans
from carom.search.surface.normals import UNPOSED
from carom.shapes.bodies import Bodies, body_at, world_triangle
from carom.shapes.snapshot import Snapshot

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


class SkinnedPair(NamedTuple):
    """Two bodies and their skins, as rows of one table. It does not keep the skins alive."""

    bodies: Bodies
    a: Rows
    b: Rows


def with_skins(
    bodies: Bodies,
    a: int,
    b: int,
    skins: tuple[Snapshot | None, Snapshot | None] = (None, None),
    crack: float = 0.0,
) -> SkinnedPair:
    """Two rows of a table. A body with no skin is measured to all its faces, even buried ones."""
    if not any(skins):
        return SkinnedPair(bodies, Rows(a, a), Rows(b, b))
    pair = Bodies(bodies.shapes[[a, b, a, b]], bodies.poses[[a, b, a, b]])
    rows = [Rows(0, 0), Rows(1, 1)]
    for k, skin in enumerate(skins):
        if skin is not None:
            pair.shapes[k + 2], rows[k] = skin.record[0], Rows(k, k + 2, float(crack))
    return SkinnedPair(pair, *rows)


def largest_ball(pair: SkinnedPair, box: Float64Array, least: float) -> Ball | None:
    """The largest ball in two solids that meet within a (2, 3) box, if its radius beats `least`."""
    search = _Search(least)
    _seed_box(box, search.pool)
    return search.finish(*pair, False, 1)


def deepest_point(pair: SkinnedPair, least: float) -> Ball | None:
    """The point of surface `b` that is deepest in solid `a`, if beyond `least`, as a ball's centre.

    The ball's radius is the depth.
    """
    search, found, surface = _Search(least), None, pair.b.solid
    for start, stop in spans(int(pair.bodies.shapes["face_count"][surface]), _BREADTH):
        _seed_faces(pair.bodies, surface, _FACE_GAP * least, search.pool, start, stop)
        found = search.finish(*pair, True, stop - start)
    return found


class _Search:
    def __init__(self, least: float) -> None:
        self._state, size = np.array([(least, np.nan, 0, 0)], BALL_SEARCH), _FIRST_CELLS
        self.pool = Pool(np.empty(size, CELL), np.arange(size), np.empty(size))

    def finish(self, bodies: Bodies, a: Rows, b: Rows, surface: bool, seeds: int) -> Ball | None:
        """Search the cells that were just put at the start of the pool."""
        self._state["pending"], self.pool.hopes[:] = seeds, np.inf
        checkpoint()
        while not _advance(bodies, a, b, surface, self.pool, self._state):
            checkpoint()
            (cells, order, hopes), size = self.pool, len(self.pool.order)
            if self._state["pending"][0] + _SPARE_CELLS > size:
                order = np.append(order, np.arange(size, 2 * size))
                self.pool = Pool(np.resize(cells, 2 * size), order, np.resize(hopes, 2 * size))
        radius, center, _, visits = self._state[0].item()
        return None if np.isnan(center[0]) else Ball(radius, np.array(center), visits)


@kernel
def _seed_box(box: Float64Array, pool: Pool) -> None:
    make_box(pool.cells[pool.order[0]], UNPOSED.linear, point_at(box, 0), point_at(box, 1))


@kernel
def _seed_faces(bodies: Bodies, row: int, gap: float, pool: Pool, start: int, stop: int) -> None:
    body, (cells, order, _) = body_at(bodies, row), pool
    for k in range(stop - start):
        wrap_triangle(world_triangle(body, start + k), gap, cells[order[k]], cells[order[k + 1]])


@kernel
def _advance(bodies: Bodies, a: Rows, b: Rows, surface: bool, pool: Pool, states: Array) -> bool:
    """Whether the search is over. It stops early to let Ctrl-C in, or when the pool is full."""
    first, second, state = skinned(bodies, a), skinned(bodies, b), states[0]
    order, hopes = pool.order, pool.hopes
    for _ in range(_BUDGET):
        if state.pending == 0:
            if not (surface or math.isnan(state.center[0])):
                _polish(first, second, state)
            return True
        if state.pending + _SPARE_CELLS > len(order):
            return False
        top = state.pending - 1
        for k in range(top if top < _BREADTH else 0):
            if hopes[order[k]] > hopes[order[top]]:
                order[k], order[top] = order[top], order[k]
        state.pending = top
        if hopes[order[top]] > GROWTH * state.radius:
            visit(first, second, surface, pool, state)
    return False


@helper
def _lesser_depth(a: Skinned, b: Skinned, point: Point) -> Depth:
    in_a, in_b = depth_under(a, point), depth_under(b, point)
    return in_a if in_a.depth <= in_b.depth else in_b


@helper
def _polish(a: Skinned, b: Skinned, state: BallSearch) -> None:
    """Climb away from the nearest face. Between parallel faces, that finds the exact middle."""
    step = (GROWTH - 1.0) * state.radius
    inward = _lesser_depth(a, b, (state.center[0], state.center[1], state.center[2])).inward
    for _ in range(_POLISHING_STEPS):
        point = add((state.center[0], state.center[1], state.center[2]), scaled(inward, step))
        found = _lesser_depth(a, b, point)
        inward = found.inward if found.depth > state.radius else inward
        step *= 0.5
        offer_center(state, point, found.depth)
