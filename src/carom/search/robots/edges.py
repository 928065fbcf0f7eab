"""When a robot first meets anything on a straight line in joint space, with no sampling.

If an item clears the margin by all that its gap can change in a step, it is safe for a step either
way, as in Schwarzer, Saha and Latombe, "Adaptive Dynamic Collision Checking for Single and Multiple
Articulated Robots in Complex Environments" (2005). Each item is known to be safe up to a time of
its own, and is tested again only when the others have caught up. A step that fails is halved.
"""

import math
from typing import NamedTuple

from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.search.motion.contact import LATEST, SOONEST
from carom.search.robots.check import (
    CLEAR,
    NEAR,
    TOUCHING,
    WITHIN_TOLERANCE,
    Terms,
    World,
    check_configuration,
    is_obstacle,
)
from carom.search.robots.kinematics import joint_value, row_of
from carom.search.robots.rig import FEW_OBSTACLES, Rig, Room
from carom.search.robots.speeds import find_speeds, time_to_close
from carom.search.robots.spheres import ERROR, describe_obstacle
from carom.shapes.bodies import body_at

_FIRST_STEP, _GROWTH = 0.125, 1.4
_MOST_STEPS, _STEPS_PER_CHECKPOINT = 1 << 20, 1 << 10


class Question(NamedTuple):
    """Each array has one row for the whole batch, or one for each."""

    starts: Float64Array  # (rows, joints)
    ends: Float64Array  # the same, or no rows for a robot at rest
    bases: Float64Array  # (rows, robots, 3, 4)
    margins: Float64Array
    tolerance: float
    any_time: bool  # whether any time of contact will do, and not only the first
    first_item: int  # those before it are left out
    stop_item: int


@inline
def describe_obstacles(room: Room, world: World) -> None:
    """Call this whenever the obstacles have other poses."""
    for body in range(len(world.bodies.shapes) if len(world.bodies.shapes) <= FEW_OBSTACLES else 0):
        room.obstacles[body, ERROR] = -1.0
        if is_obstacle(world, body):
            describe_obstacle(body_at(world.bodies, body), room.obstacles[body])


@inline
def _set_time(rig: Rig, room: Room, start: Float64Array, end: Float64Array, time: float) -> None:
    for k in range(len(rig.frames)):
        first, last = joint_value(rig.frames[k], start), joint_value(rig.frames[k], end)
        room.values[k] = last if time == 1.0 else first + time * (last - first)


@inline
def _ask_of_all(rig: Rig, room: Room, question: Question, spare: float) -> None:
    for item in range(len(rig.items)):
        is_wanted = question.first_item <= item < question.stop_item
        room.spares[item] = spare if is_wanted else -math.inf


@inline
def _advance(rig: Rig, room: Room, time: float, margin: float) -> float:
    """Note what the items' gaps at a time prove. Returns the time up to which all are safe."""
    earliest = math.inf
    for item in range(len(rig.items)):
        if room.spares[item] >= 0.0 and room.gaps[item] > -math.inf:
            ahead = time_to_close(room, item, room.gaps[item] - margin)
            room.safe[item] = greater(room.safe[item], time + ahead)
        earliest = lesser(earliest, room.safe[item])
    return earliest


@helper
def first_hit(rig: Rig, room: Room, world: World, question: Question, row: int) -> float:
    """The time of impact in one row, or inf. For a robot at rest it is 0 or inf."""
    start, bases, margin = (
        question.starts[row_of(question.starts, row)],
        question.bases[row_of(question.bases, row)],
        question.margins[row_of(question.margins, row)],
    )
    is_moving, close = len(question.ends) > 0, question.tolerance / 2
    end, at_rest = (
        question.ends[row_of(question.ends, row)] if is_moving else start,
        Terms(margin, 0.0, False, 0.0),
    )
    if not is_moving or question.any_time:
        _set_time(rig, room, start, end, 1.0)
        _ask_of_all(rig, room, question, 0.0)
        is_hit = check_configuration(rig, room, world, bases, at_rest) != CLEAR
        if is_hit or not is_moving:
            return 0.0 if is_hit else math.inf
    find_speeds(rig, room, start, end)
    # A robot that starts close must come closer to count as meeting, so it can part or slide.
    _set_time(rig, room, start, end, 0.0)
    while True:
        _ask_of_all(rig, room, question, 4.0 * close)
        if (
            check_configuration(rig, room, world, bases, Terms(margin, math.inf, False, 0.0))
            == CLEAR
        ):
            break
        _ask_of_all(rig, room, question, 0.0)
        if check_configuration(rig, room, world, bases, at_rest) != CLEAR:
            return 0.0
        close /= 4.0
    for item in range(len(rig.items)):
        room.safe[item] = 0.0 if room.spares[item] >= 0.0 else math.inf
    time, step = _advance(rig, room, 0.0, margin), _FIRST_STEP
    for count in range(1, _MOST_STEPS):
        if time > 1.0:
            return math.inf
        if count % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        step = lesser(step, (1.0 - time) / 2 + 2.0**-50)
        middle = lesser(time + step, 1.0)
        if time + step == time:
            break
        for item in range(len(rig.items)):
            room.spares[item] = 0.0 if room.safe[item] <= middle else -math.inf
        _set_time(rig, room, start, end, middle)
        terms = Terms(margin, close, question.any_time, step)
        verdict = check_configuration(rig, room, world, bases, terms)
        if verdict == WITHIN_TOLERANCE or (verdict == TOUCHING and question.any_time):
            break
        time = _advance(rig, room, middle, margin) if verdict <= NEAR else time
        step *= _GROWTH if verdict == CLEAR else 0.5
    return lesser(greater(time, SOONEST), LATEST)
