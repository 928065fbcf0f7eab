"""Test one configuration: by balls, then spheres and hulls, and exactly for what is left."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import HEIGHT_FIELD, is_compound
from carom.geometry.transforms import ALLOWANCE, pose_at, posed
from carom.geometry.vectors import Point, dot, greater, lesser, max_norm, subtract
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, least, load, minimum, sqrt, store, where
from carom.search.bodies.walk import PROBE_ENTRIES, begin_walk, next_near, tree_of_box
from carom.search.frontier import Entries
from carom.search.robots.exact import hull_gap, is_held, is_within, pair_gap
from carom.search.robots.kinematics import pose_frame
from carom.search.robots.rig import (
    BLOCK,
    FEW_OBSTACLES,
    INNER,
    SPHERE_NUMBERS,
    Rig,
    Room,
    ball_place,
)
from carom.search.robots.speeds import find_spares
from carom.search.robots.spheres import (
    ERROR,
    IS_TIGHT,
    OF_COORDINATES,
    RADIUS,
    bounds_in_tree,
    core_squares,
    cover_gap,
    describe_obstacle,
    gap_between_covers,
    gap_between_insides,
    obstacle_gaps,
    put_posed,
    sphere_at,
    spheres_at,
)
from carom.search.robots.tables import cell_of, fill, is_worth_filling, known_gap, value_at_center
from carom.shapes.bodies import NOTHING, Bodies, Body, body_at
from carom.shapes.store.body_tree import NODE_NUMBERS, BodyTree, box_between

# All items clear their spares; some do not; one is within the margin; one is nearly so.
CLEAR, NEAR, TOUCHING, WITHIN_TOLERANCE = range(4)
_WAITING = 48  # undecided tests, which are put off since spheres may yet show a hit elsewhere
_STEPS_PER_EXACT_TEST = 12.0  # about what one costs
_LOOSEST = 2.0  # times an item's `looseness`: spheres that fail by more are seldom wrong
_WAITING_NUMBERS = 2 * _WAITING


class World(NamedTuple):
    """The obstacles in one row of a batch. If they are few, `Room.obstacles` describes them."""

    bodies: Bodies
    layers: Int64Array
    tree: BodyTree


class Terms(NamedTuple):
    margin: float
    close: float  # an item that fails to clear a spare up to this counts as a hit
    any_hit: bool  # whether an item that fails to clear a larger one is also tested for a hit
    step: float  # of time along an edge, which decides the spares that are wanted; or 0


@inline
def is_obstacle(world: World, body: int) -> bool:
    layers = world.layers[body]
    return world.bodies.shapes[body].face_count > 0 and layers[0] != 0 and layers[1] != 0


@inline
def _pose_robot(rig: Rig, room: Room, bases: Float64Array) -> float:
    """Pose the frames and the balls. Returns a bound on the rounding of any sphere's place."""
    for k in range(len(rig.frames)):
        pose_frame(rig.frames, k, room.values[k], bases, room.poses)
    extent = 0.0
    for k in range(len(rig.parts)):
        part, out = rig.parts[k], room.balls[ball_place(k) :]
        center = posed(pose_at(room.poses, part.frame), (part.ball[0], part.ball[1], part.ball[2]))
        out[0], out[WIDTH], out[2 * WIDTH], out[3 * WIDTH] = center + (part.ball[3],)
        room.is_placed[k], extent = 0.0, greater(extent, max_norm(center))
    return OF_COORDINATES * extent


@inline
def _place_spheres(rig: Rig, room: Room, part: int) -> None:
    placed = room.spheres[part]
    if not room.is_placed[part]:
        pose, room.is_placed[part] = pose_at(room.poses, rig.parts[part].frame), 1.0
        for at in range(0, SPHERE_NUMBERS, BLOCK):
            put_posed(pose, rig.parts[part].spheres, at, placed)


@helper
def _settle(rig: Rig, room: Room, bodies: Bodies, item: int, body: int, terms: Terms) -> int:
    """Test exactly whether an item clears its spare."""
    margin, spare = terms.margin + rig.items[item].padding, room.spares[item]
    if room.gaps[item] == -math.inf and spare > terms.close:
        return NEAR
    need = terms.margin + spare
    is_clear = hull_gap(rig, room, bodies, item, body, need, need) > need
    if is_clear or not is_within(rig, room, bodies, item, body, margin + spare):
        room.gaps[item] = lesser(room.gaps[item], need)
        return CLEAR
    room.gaps[item] = -math.inf
    if spare <= terms.close:
        return WITHIN_TOLERANCE if spare else TOUCHING
    return TOUCHING if terms.any_hit and is_within(rig, room, bodies, item, body, margin) else NEAR


@helper
def _fill_cell(rig: Rig, room: Room, bases: Float64Array, item: int, cell: int) -> None:
    for k in range(len(rig.frames)):
        pose_frame(rig.frames, k, value_at_center(rig, rig.items[item], cell, k), bases, room.poses)
    # No gap matters that the spheres could have shown.
    limit = 4.0 * rig.items[item].looseness
    gap = lesser(pair_gap(rig, room, item, limit), limit)
    rounding = (
        OF_COORDINATES * max_norm(pose_at(bases, 0).shift) + (ALLOWANCE - 1.0) * 2.0**10 * limit
    )
    fill(rig, cell, greater(gap - rounding, 0.0))
    for k in range(len(rig.frames)):
        pose_frame(rig.frames, k, room.values[k], bases, room.poses)


class _Check(NamedTuple):
    rig: Rig
    room: Room
    world: World
    terms: Terms
    slack: float
    waiting: Int64Array  # pairs of an item and a body
    state: Int64Array  # the verdict so far, and how many wait


@inline
def _note(check: _Check, item: int, body: int, gap: float) -> None:
    """Take a lower bound, less the padding. If it is not enough, the item must wait or fail."""
    (rig, room, world, terms, _, waiting, state), spare = check, check.room.spares[item]
    need, looseness = terms.margin + spare, rig.items[item].looseness
    if spare > terms.close and need - _LOOSEST * looseness < gap <= need:
        gap = greater(gap, hull_gap(rig, room, world.bodies, item, body, terms.margin, need))
    if gap > need:
        room.gaps[item] = lesser(room.gaps[item], gap)
    elif spare > terms.close and (
        spare > looseness or _STEPS_PER_EXACT_TEST * (gap - terms.margin) > spare
    ):
        room.gaps[item], state[0] = -math.inf, max(state[0], NEAR)  # a shorter step is cheaper
    elif state[1] < _WAITING:
        waiting[2 * state[1]], waiting[2 * state[1] + 1], state[1] = item, body, state[1] + 1
    else:
        state[0] = max(state[0], _settle(rig, room, world.bodies, item, body, terms))


@helper
def _gap_to_elements(
    other: Body, spheres: Float64Array, ball: tuple[Point, float], need: float, sure: float
) -> tuple[float, float]:
    """`bounds_in_tree` for any body. The inside of a solid is left to the exact test."""
    if not is_compound(other.kind) or other.kind == HEIGHT_FIELD or len(other.tree.axes):
        return -math.inf, math.inf
    return bounds_in_tree(other, spheres, ball, need, sure)


@inline
def _against_obstacle(check: _Check, part: int, body: int, obstacle: Float64Array) -> None:
    rig, room, world, terms, slack, _, state = check
    _place_spheres(rig, room, part)
    spheres, padding, slack = (
        room.spheres[part],
        rig.items[part].padding,
        slack + obstacle[ERROR],
    )
    gap, sure = cover_gap(obstacle, spheres) - slack, terms.margin + padding - slack
    need, upper = terms.margin + padding + room.spares[part], math.inf
    if gap <= need and obstacle[IS_TIGHT]:
        upper = least(obstacle_gaps(obstacle, spheres_at(spheres, INNER)))
    elif gap <= need:
        other, ball = body_at(world.bodies, body), sphere_at(room.balls, ball_place(part))
        lower, upper = _gap_to_elements(other, spheres, ball, need + slack, sure)
        if lower - slack > need and (
            other.inside == NOTHING or not is_held(rig, room, part, other)
        ):
            gap = lower - slack
    if upper <= sure:
        state[0] = TOUCHING
    else:
        _note(check, part, body, gap - padding)


@inline
def _against_few(check: _Check) -> None:
    rig, room, world, terms, slack, _, state = check
    for first in range(0, len(rig.parts), WIDTH):
        balls, padding = spheres_at(room.balls, first // WIDTH * BLOCK), 0.0
        for k in range(first, min(first + WIDTH, len(rig.parts))):
            padding = greater(padding, rig.items[k].padding)
        radii = balls.radius + (padding + slack)
        needs, clear = radii + (load(room.spares, first) + terms.margin), abs(radii) + math.inf
        wanted = bits(needs >= 0.0)
        for body in range(len(world.bodies.shapes) if wanted else 0):
            obstacle = room.obstacles[body]
            if obstacle[ERROR] < 0.0:
                continue
            # Square roots would take most of the time, and only an edge needs them.
            squares = core_squares(obstacle, balls.center, True)
            grown = obstacle[RADIUS] + obstacle[ERROR]
            is_near = squares <= (needs + grown) * (needs + grown)
            if terms.step or terms.close:
                clear = minimum(clear, where(is_near, math.inf, sqrt(squares) - (radii + grown)))
            rest = bits(is_near) & wanted
            while rest:
                _against_obstacle(check, first + lowest_bit(rest), body, obstacle)
                rest &= rest - 1
                if state[0] >= TOUCHING:
                    return
        store(room.gaps, first, minimum(load(room.gaps, first), clear))


@helper
def _against_many(check: _Check) -> None:
    rig, room, world, terms, slack, _, state = check
    stack = Entries(local_array(PROBE_ENTRIES, np.float64), local_array(PROBE_ENTRIES, np.int64))
    bounds, children = local_array(NODE_NUMBERS, np.float64), local_array(WIDTH, np.int32)
    for part in range(len(rig.parts)):
        center, radius = sphere_at(room.balls, ball_place(part))
        point = tree_of_box(box_between(center, center), bounds, children)
        room.gaps[part] = terms.margin + room.spares[part]
        reach = (radius + room.gaps[part] + rig.items[part].padding + slack) * ALLOWANCE
        depth = begin_walk(stack, 0) if reach >= 0.0 else 0
        while depth and state[0] < TOUCHING:
            _, body, _, depth = next_near(point, world.tree, False, reach, stack, depth)
            if body >= 0 and is_obstacle(world, body):
                describe_obstacle(body_at(world.bodies, body), room.obstacles[0])
                _against_obstacle(check, part, body, room.obstacles[0])


@inline
def _against_itself(check: _Check, bases: Float64Array) -> None:
    rig, room, _, terms, slack, _, state = check
    for item in range(len(rig.parts), len(rig.items)):
        pair = rig.items[item]
        need = terms.margin + room.spares[item] + pair.padding + slack
        if need < 0.0:
            continue
        (center, radius), ball = (
            sphere_at(room.balls, ball_place(pair.a)),
            sphere_at(room.balls, ball_place(pair.b)),
        )
        offset = subtract(center, ball[0])
        gap = math.sqrt(dot(offset, offset)) - (radius + ball[1])
        if gap > need:
            room.gaps[item] = gap - (pair.padding + slack)
            continue
        cell, error = cell_of(rig, room, pair) if pair.first_cell >= 0 else (int64(-1), 0.0)
        known = known_gap(rig, cell) if cell >= 0 else -math.inf
        if room.spares[item] > terms.close and 0.0 < known <= need:  # as it would most likely fail
            room.gaps[item], state[0] = -math.inf, max(state[0], NEAR)
            continue
        gap = known - error
        if gap <= need:
            _place_spheres(rig, room, pair.a)
            _place_spheres(rig, room, pair.b)
            a, b = room.spheres[pair.a], room.spheres[pair.b]
            gap = greater(gap, gap_between_covers(a, b, ball, need))
            if gap <= need and gap_between_insides(a, b) <= terms.margin + pair.padding - slack:
                state[0] = TOUCHING
                return
            if gap <= need and cell >= 0 and is_worth_filling(rig, cell):
                _fill_cell(rig, room, bases, item, cell)
        _note(check, item, int64(-1), gap - (pair.padding + slack))


@helper
def check_configuration(
    rig: Rig, room: Room, world: World, bases: Float64Array, terms: Terms
) -> int:
    """The verdict for `room.values` and `room.spares`. Unless it is a hit, `room.gaps` is set."""
    waiting, state = local_array(_WAITING_NUMBERS, np.int64), local_array(2, np.int64)
    state[0], state[1] = CLEAR, 0
    check = _Check(rig, room, world, terms, _pose_robot(rig, room, bases), waiting, state)
    if terms.step:
        find_spares(rig, room, terms.step)
    for item in range(len(rig.items)):
        room.gaps[item] = math.inf
    if len(world.bodies.shapes) > FEW_OBSTACLES:
        _against_many(check)
    else:
        _against_few(check)
    if state[0] < TOUCHING:
        _against_itself(check, bases)
    for k in range(state[1]):
        if state[0] < TOUCHING:
            state[0] = max(
                state[0],
                _settle(rig, room, world.bodies, waiting[2 * k], waiting[2 * k + 1], terms),
            )
    return state[0]
