"""Shorten a free translation until no small change shortens it.

As in PolyDepth (Je, Tang, Lee, Lee and Kim, 2012), the origin is projected onto planes of contact.
Here the planes are found as they are needed: each trial that fails names two elements, and a plane
that parts those at the last free translation rules the trial out. Trials stay near that
translation, since elements that meet deep in the overlap would give many planes and loose ones.
"""

import numpy as np

from carom.geometry.convex.primitives import unit_or
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    cross,
    greater,
    lesser,
    norm,
    point_at,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, with_rows
from carom.search.depth.facets import PARTING_NUMBERS, parting_planes
from carom.search.depth.obstacles import (
    CROSSING,
    FREE,
    FREE_GAP,
    SLACK,
    Pair,
    find_nearest,
    latest_obstacle,
    moved_body,
    try_shift,
)
from carom.search.depth.planes import (
    PLANE_NUMBERS,
    Plane,
    plane_at,
    project,
    project_on_last,
    set_plane,
    shortfall,
)

_MOST_ROUNDS = 400  # of one slide; a few are usual
# The first step, of the smaller element that met last and of the translation. Steps then double.
_ELEMENT_REACH, _LEAST_REACH = 1 / 4, 1 / 64
_MOST_PLANES = 64  # in one round
_MOST_DOUBTS = 6  # twice as many as meet in a corner
_PLANES_NUMBERS = _MOST_PLANES * PLANE_NUMBERS
_PROBE_ANGLES, _PROBES_PER_ANGLE = np.geomspace(0.5, 1e-4, 9), 12


def _probes() -> Float64Array:
    """Rings round (0, 0, 1), each a little inside the unit sphere and turned from the others."""
    angles = _PROBE_ANGLES.repeat(_PROBES_PER_ANGLE)
    ring, place = np.divmod(np.arange(len(angles)), _PROBES_PER_ANGLE)
    turns = (place + ring * (5**0.5 - 1) / 2) * 2 * np.pi / _PROBES_PER_ANGLE
    rings = [np.sin(angles) * np.cos(turns), np.sin(angles) * np.sin(turns), np.cos(angles)]
    return np.column_stack(rings) * (1 - angles[:, None] ** 2 / 8)


_PROBES = _probes()


@helper
def slide(pair: Pair, shift: Point, is_close: bool) -> Point:
    """Follow the planes of contact for as long as that gains anything.

    If the end `is_close` already, the steps start short however large the elements are.
    """
    step = 0.0
    for _ in range(_MOST_ROUNDS):
        reach = greater(_LEAST_REACH * norm(shift), 2.0 * step)
        reach = reach if is_close else greater(reach, _ELEMENT_REACH * _element_size(pair))
        shift, last = _projected(pair, shift, reach), shift
        if norm(last) - norm(shift) < pair.trials.clearance:
            break
        step = norm(subtract(shift, last))
    return shift


@inline
def _element_size(pair: Pair) -> float:
    a, b = latest_obstacle(pair.a, pair.b, pair.trials)
    return lesser(a.extent + a.radius, b.extent + b.radius)


@helper
def polish(pair: Pair, shift: Point) -> Point:
    """Go on from the end of a slide wherever a probe nearby is free, as off a corner."""
    for _ in range(_MOST_ROUNDS):
        probe = _probed(pair, shift)
        if not norm(probe) < norm(shift):
            break
        shift = slide(pair, probe, False)
    return shift


@helper
def _projected(pair: Pair, shift: Point, reach: float) -> Point:
    """A free step of at most `reach`, toward the shortest translation that the contacts allow.

    Two elements may touch on several planes, and the one that was chosen for an early trial may be
    all that stops a slide over a seam. So where planes leave no way on, each is left out in turn.
    """
    planes = with_rows(local_array(_PLANES_NUMBERS, np.float64), PLANE_NUMBERS)
    clearance, count, target, doubts = pair.trials.clearance, 0, ZERO, 0
    while True:
        has_stalled = not norm(target) < norm(shift) - clearance  # or the planes allow nothing
        if has_stalled and count > 1 and doubts < lesser(count, _MOST_DOUBTS):
            count, doubts = _without_oldest(planes[:count], shift, clearance), doubts + 1
            target = project(planes[:count], ZERO, SLACK * clearance)
            continue
        way = subtract(target, shift)
        length = lesser(norm(way), reach)
        if not (length > FREE_GAP * clearance and norm(target) <= norm(shift) + 2.0 * clearance):
            return shift
        trial = target if norm(way) <= reach else add(shift, scaled(way, reach / norm(way)))
        outcome = try_shift(pair, trial)
        if outcome == FREE:
            return trial
        if count == _MOST_PLANES:  # a shorter step will meet fewer
            count, target = 0, ZERO
        elif outcome == CROSSING or _find_wall(pair, trial, length):
            plane = _plane_against(pair, trial, shift)
            if shortfall(plane, target) > 2.0 * SLACK * clearance:
                set_plane(planes, count, plane)
                count += 1
                target = project_on_last(planes[:count], ZERO, SLACK * clearance)
                continue
        reach = 0.5 * length  # no new plane rules this trial out


@inline
def _find_wall(pair: Pair, trial: Point, step: float) -> bool:
    """For a body that a step has taken right into the other, look for the wall that it passed."""
    return find_nearest(pair.a, moved_body(pair.b, trial), 0.0, step, pair.trials)


@inline
def _without_oldest(planes: Float64Array, shift: Point, clearance: float) -> int:
    """Remove the first plane that `shift` lies on, and return how many are left."""
    count = 0
    for row in range(len(planes)):
        plane = plane_at(planes, row)
        if count < row or shortfall(plane, shift) < -2.0 * clearance:
            set_plane(planes, count, plane)
            count += 1
    return count


@inline
def _plane_against(pair: Pair, trial: Point, shift: Point) -> Plane:
    """The plane nearest to the trial of those that part the latest obstacle at the free `shift`.

    It must show half of their gap at least, or it would stop a slide where nothing touches.
    """
    planes = with_rows(local_array(PARTING_NUMBERS, np.float64), PLANE_NUMBERS)
    (a, b), clearance = latest_obstacle(pair.a, pair.b, pair.trials), pair.trials.clearance
    count, best = parting_planes(a, b, shift, clearance, planes), plane_at(planes, 0)
    most = 0.5 * (shortfall(best, shift) + clearance)
    for row in range(1, count):
        plane = plane_at(planes, row)
        if shortfall(plane, shift) <= most and shortfall(plane, trial) < shortfall(best, trial):
            best = plane
    return best


@helper
def _probed(pair: Pair, shift: Point) -> Point:
    """A shorter free translation nearby, or else `shift`."""
    length, (x, y, z) = norm(shift), shift
    up = unit_or(shift, ZERO)
    across = unit_or((-y, x, 0.0) if abs(x) > abs(z) else (0.0, -z, y), ZERO)
    aside = cross(up, across)
    for k in range(len(_PROBES)):
        u, v, w = scaled(point_at(_PROBES, k), length)
        probe = add(add(scaled(across, u), scaled(aside, v)), scaled(up, w))
        if norm(probe) > length - 4.0 * pair.trials.clearance:
            break
        if try_shift(pair, probe) == FREE:
            return probe
    return shift
