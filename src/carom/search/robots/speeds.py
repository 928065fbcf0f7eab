"""Bounds on how far the gap of each item can change along a straight line in joint space.

One bound holds all along: each joint's travel times its lever. The other starts from the speed `s`
of one part against the other at the time at hand. With Ω the summed turns of the joints between
them and μ the first bound for that part, each joint's share of that velocity turns at up to Ω and
its arm changes at up to μ. So the acceleration is at most 2Ωμ, and in a time t no point moves
further than `s t + Ω μ t²`.
"""

import math

from carom.geometry.transforms import pose_at, transposed
from carom.geometry.vectors import (
    ZERO,
    add,
    cross,
    dot,
    greater,
    lesser,
    point_at,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.search.robots.kinematics import joint_value
from carom.search.robots.rig import BASE, SLIDES, TURNS, Rig, Room, ball_place
from carom.search.robots.spheres import sphere_at

_SPEED_ERROR = 1 + 2.0**-30
_UNDERFLOW = 2.0**-500  # more than any speed whose square is lost


@inline
def find_speeds(rig: Rig, room: Room, start: Float64Array, end: Float64Array) -> None:
    """For a whole edge. A joint that slides beyond its limits lengthens every lever as much."""
    excess = 0.0
    for k in range(len(rig.frames)):
        frame = rig.frames[k]
        first, last = joint_value(frame, start), joint_value(frame, end)
        room.travels[k] = last - first
        if frame.kind == SLIDES:
            beyond = greater(frame.lower - lesser(first, last), greater(first, last) - frame.upper)
            excess += greater(beyond, 0.0)
    for k in range(len(rig.items)):
        item, speed, of_mover, turns = rig.items[k], 0.0, 0.0, 0.0
        for lever in rig.levers[item.first_lever : item.stop_lever]:
            travel = abs(room.travels[lever.frame]) * _SPEED_ERROR
            turn = travel if rig.frames[lever.frame].kind == TURNS else 0.0
            speed += lever.length * travel + excess * turn
            of_mover += (lever.mover_length * travel if travel else 0.0) + excess * turn
            turns += turn
        room.speeds[k], room.rates[k], room.bends[k] = (
            speed,
            speed,
            turns * of_mover if turns else 0.0,
        )


@inline
def find_spares(rig: Rig, room: Room, step: float) -> None:
    """For the posed robot, set each wanted spare to the most that its gap changes in a step."""
    base, twists = pose_at(room.poses, 0).shift, room.twists
    for k in range(len(rig.frames)):
        frame, (linear, origin) = rig.frames[k], pose_at(room.poses, k)
        spin, drift, along = ZERO, ZERO, scaled(transposed(linear)[2], room.travels[k])
        if frame.kind != BASE:
            spin, drift = point_at(twists, 2 * frame.parent), point_at(twists, 2 * frame.parent + 1)
        if frame.kind == TURNS:
            spin, along = add(spin, along), cross(subtract(origin, base), along)
        put(twists[2 * k], spin)
        put(twists[2 * k + 1], add(drift, along))
    for k in range(len(rig.items)):
        if room.spares[k] >= 0.0:
            item = rig.items[k]
            own, other = (
                2 * rig.parts[item.a].frame,
                2 * rig.parts[item.b].frame if item.b >= 0 else 0,
            )
            spin = subtract(point_at(twists, own), point_at(twists, other))
            drift = subtract(point_at(twists, own + 1), point_at(twists, other + 1))
            center, radius = sphere_at(room.balls, ball_place(item.mover))
            velocity = add(cross(spin, subtract(center, base)), drift)
            rate = math.sqrt(dot(velocity, velocity)) + math.sqrt(dot(spin, spin)) * radius
            room.rates[k] = rate * _SPEED_ERROR + _UNDERFLOW
            room.spares[k] = step * lesser(room.rates[k] + room.bends[k] * step, room.speeds[k])


@inline
def time_to_close(room: Room, item: int, gap: float) -> float:
    """A time in which an item cannot lose so much of its gap."""
    if not room.speeds[item]:
        return math.inf
    rate, bend = room.rates[item], room.bends[item]
    return greater(
        2.0 * gap / (rate + math.sqrt(rate * rate + 4.0 * bend * gap)), gap / room.speeds[item]
    )
