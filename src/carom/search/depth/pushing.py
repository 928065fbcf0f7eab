"""Push `b` out from where it is, by its local contacts.

Each step takes two elements that meet, and moves just far enough to part them the way that their
solids face. It also keeps to the planes of the last few steps, so walls on either side act as a
funnel. That finds a way out which no cast from afar would, such as the middle of a peg's hole.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    add,
    dot,
    greater,
    norm,
    scaled,
    subtract,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, with_rows
from carom.search.depth.facets import PARTING_NUMBERS, parting_planes
from carom.search.depth.obstacles import CROSSING, FREE, SLACK, Pair, latest_obstacle, try_shift
from carom.search.depth.planes import (
    PLANE_NUMBERS,
    Plane,
    plane_at,
    project_on_last,
    set_plane,
    shortfall,
)
from carom.search.probes.surface import face_normal
from carom.shapes.bodies import NOTHING, Body

NEITHER, BODY_A, BODY_B = range(3)
_MOST_STEPS = 256  # a close fit of fine meshes takes a hundred
_KEPT_PLANES = 3  # as many as meet in a corner; older ones are more often wrong than useful
_PLANES_NUMBERS = _KEPT_PLANES * PLANE_NUMBERS
# The least share of the way that the elements face which a plane must have. Between triangles it
# rules out slipping off sideways, onto the next one. A convex shape faces every way.
_LEAN_OF_TRIANGLES, _LEAN_OF_SHAPES = 0.25, -0.25
_FAR_STEP = 1 / 4  # of the length of a way out that is known
_BARRED_COSINE = 0.5
_PARALLEL = 1.0 - 2.0**-50  # the cosine between two roundings of one normal


class Bias(NamedTuple):
    """Which planes one push takes."""

    barred: Point  # none that is nearly along or against this unit vector, unless it is zero
    favoured: int  # the body whose faces are taken even where other planes are nearer
    side: float  # 1 if a surface faces as it winds, -1 if the other way, and 0 if neither


@helper
def push_out(pair: Pair, barred: Point, favoured: int, limit: float) -> Point:
    """A free translation that is shorter than `limit`, or `NOWHERE`. See `Bias` for the rest."""
    best = NOWHERE
    for side in (0.0, 1.0, -1.0):
        found = _pushed(pair, Bias(barred, favoured, side), limit)
        if norm(found) < limit:
            best, limit = found, norm(found)
        if not (_is_surface(pair.a) or _is_surface(pair.b)):
            break
    return best


@inline
def _is_surface(body: Body) -> bool:
    return body.kind == MESH and body.inside == NOTHING


@helper
def _outward(body: Body, face: int, side: float) -> Point:
    if body.kind != MESH:
        return ZERO
    return scaled(face_normal(body, face, ZERO), side if _is_surface(body) else 1.0)


@helper
def _pushed(pair: Pair, bias: Bias, limit: float) -> Point:
    planes = with_rows(local_array(_PLANES_NUMBERS, np.float64), PLANE_NUMBERS)
    shift, oldest, slack = ZERO, _KEPT_PLANES, SLACK * pair.trials.clearance
    for _ in range(_MOST_STEPS):
        outcome = try_shift(pair, shift)
        if outcome != CROSSING:
            return shift if outcome == FREE else NOWHERE
        plane = _plane_out(pair, shift, bias, _FAR_STEP * limit)
        if plane.level == math.inf:
            break
        oldest = greater(oldest - 1, 0)
        for row in range(oldest, _KEPT_PLANES - 1):
            set_plane(planes, row, plane_at(planes, row + 1))
        set_plane(planes, _KEPT_PLANES - 1, plane)
        # Old planes are dropped while they allow nothing, or only a leap.
        a, b = latest_obstacle(pair.a, pair.b, pair.trials)
        leap = a.extent + b.extent + norm(shift)
        while True:
            target = project_on_last(planes[oldest:], shift, slack)
            if oldest == _KEPT_PLANES - 1 or norm(subtract(target, shift)) <= leap:
                break
            oldest += 1
        shift = target
        if norm(shift) > limit:
            break
    return NOWHERE


@inline
def _plane_out(pair: Pair, shift: Point, bias: Bias, far: float) -> Plane:
    """The nearest plane that parts the latest obstacle the way it faces. Its level may be inf.

    If that is further than `far`, as in a sharp corner of a hole, any plane will do.
    """
    planes, trials = with_rows(local_array(PARTING_NUMBERS, np.float64), PLANE_NUMBERS), pair.trials
    a, b = latest_obstacle(pair.a, pair.b, trials)
    out_of_a = _outward(pair.a, trials.obstacles[0, 0], bias.side)
    into_b = scaled(_outward(pair.b, trials.obstacles[0, 1], bias.side), -1.0)
    favoured = out_of_a if bias.favoured == BODY_A else into_b if bias.favoured == BODY_B else ZERO
    guide, are_triangles = add(out_of_a, into_b), a.kind == MESH and b.kind == MESH
    lean = (_LEAN_OF_TRIANGLES if are_triangles else _LEAN_OF_SHAPES) * dot(guide, guide)
    leaning = nearest = Plane(ZERO, math.inf)
    for row in range(parting_planes(a, b, shift, trials.clearance, planes)):
        plane = plane_at(planes, row)
        if abs(dot(plane.normal, bias.barred)) > _BARRED_COSINE:
            continue
        if dot(plane.normal, favoured) > _PARALLEL:
            return plane
        if shortfall(plane, shift) < shortfall(nearest, shift):
            nearest = plane
        if shortfall(plane, shift) < shortfall(leaning, shift) and dot(plane.normal, guide) >= lean:
            leaning = plane
    return leaning if shortfall(leaning, shift) < far else nearest
