"""What keeps `b` from being moved by a translation: two elements that meet, or being held."""

from typing import Any, NamedTuple

import numpy as np

from carom.bvh.overlap import posing_error
from carom.bvh.world import world_bounds
from carom.geometry.convex.kinds import MESH
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import Pose
from carom.geometry.vectors import (
    Point,
    add,
    greater,
    lesser,
    lower_corner,
    norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.search.containment import held_vertex, location_cost
from carom.search.nearest import nearest_points
from carom.search.within import any_faces_within, faces_within, sets_within
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set

FREE, CROSSING, HELD = range(3)
_CLEARANCE = 2.0**-34  # of the size: a little over what counts as touching
# Shares of the clearance: the gap that counts as free, and by how much a plane may be missed.
FREE_GAP, SLACK = 1 / 4, 1 / 16
_LEAST_CLEARANCE = 1e-300  # for bodies that are points at the origin
_REMEMBERED = 8  # obstacles: trying so many costs less than one traversal
_STEPS_PER_CHECKPOINT = 1 << 16  # a few milliseconds
_TRIAL_STEPS, _UNCOUNTED_STEPS = 64, 1024  # what a trial is charged, and `nearest_points`

# What the trials of one search share.
TRIALS = np.dtype(
    [
        ("size", np.float64),  # of both bodies together, so any longer translation is free
        ("smaller", np.float64),  # the size of the smaller body
        ("clearance", np.float64),  # the gap that planes leave
        ("steps", np.int64),  # since Ctrl-C was last let in
        ("count", np.int64),  # of the obstacles
        ("obstacles", np.int64, (_REMEMBERED, 2)),  # the elements that met, the latest first
    ]
)
Trials = Any


class Pair(NamedTuple):
    """Two bodies where they collide, before `b` is moved."""

    a: Body
    b: Body
    trials: Trials


@inline
def _bounds(body: Body) -> tuple[Point, Point]:
    (lower, upper), grown = world_bounds(body.tree, body.pose), scaled((1.0, 1.0, 1.0), body.radius)
    return subtract(lower, grown), add(upper, grown)


@helper
def begin_trials(a: Body, b: Body, trials: Trials) -> None:
    (low_a, high_a), (low_b, high_b) = _bounds(a), _bounds(b)
    trials.size = norm(subtract(upper_corner(high_a, high_b), lower_corner(low_a, low_b)))
    trials.smaller = lesser(norm(subtract(high_a, low_a)), norm(subtract(high_b, low_b)))
    rounding = posing_error(a.tree, a.pose) + posing_error(b.tree, b.pose)
    trials.clearance = _CLEARANCE * trials.size + rounding + _LEAST_CLEARANCE
    trials.steps = trials.count = trials.obstacles[0, 0] = trials.obstacles[0, 1] = 0


@inline
def moved_body(body: Body, shift: Point) -> Body:
    """`body._replace(pose=...)`, which compiled code lacks."""
    pose = Pose(body.pose.linear, add(body.pose.shift, shift))
    return Body(*(body[:5] + (pose,) + body[6:]))


@inline
def latest_obstacle(a: Body, b: Body, trials: Trials) -> tuple[ConvexSet, ConvexSet]:
    """The elements that met last, at the poses of these bodies."""
    return element_set(a, trials.obstacles[0, 0]), element_set(b, trials.obstacles[0, 1])


@helper
def try_shift(pair: Pair, shift: Point) -> int:
    """FREE, CROSSING or HELD. For CROSSING, `latest_obstacle` gives the two elements."""
    a, b, trials = pair.a, moved_body(pair.b, shift), pair.trials
    if comes_within(a, b, FREE_GAP * trials.clearance, trials):
        return CROSSING
    _charge(trials, location_cost(a) + location_cost(b))
    return HELD if held_vertex(a, b) >= 0 or held_vertex(b, a) >= 0 else FREE


@helper
def comes_within(a: Body, b: Body, gap: float, trials: Trials) -> bool:
    """Whether any two elements do. Those that stopped a trial often stop the next, and go first."""
    _charge(trials, _TRIAL_STEPS)
    are_meshes = a.kind == MESH and b.kind == MESH
    for k in range(trials.count):
        face_a, face_b = trials.obstacles[k, 0], trials.obstacles[k, 1]
        if (
            faces_within(a, face_a, b, face_b, gap)
            if are_meshes
            else sets_within(element_set(a, face_a), element_set(b, face_b), gap)
        ):
            _remember(trials, k, face_a, face_b)
            return True
    if not are_meshes:
        return find_nearest(a, b, gap, gap, trials)
    face_a, face_b, steps = any_faces_within(a, b, gap)
    _charge(trials, steps)
    if face_a >= 0:
        _remember(trials, trials.count, face_a, face_b)
    return face_a >= 0


@helper
def find_nearest(a: Body, b: Body, enough: float, limit: float, trials: Trials) -> bool:
    """Whether `nearest_points` finds two elements, which are then the latest obstacle."""
    _charge(trials, _UNCOUNTED_STEPS)
    found = nearest_points(a, b, enough, limit, True)
    if found.distance < np.inf:
        _remember(trials, trials.count, greater(found.face_a, 0), greater(found.face_b, 0))
    return found.distance < np.inf


@inline
def _remember(trials: Trials, place: int, face_a: int, face_b: int) -> None:
    """Put two elements first, in place of those at `place`. New ones come from just beyond all."""
    obstacles, place = trials.obstacles, lesser(place, _REMEMBERED - 1)
    trials.count = greater(trials.count, place + 1)
    for k in range(place, 0, -1):
        obstacles[k, 0], obstacles[k, 1] = obstacles[k - 1, 0], obstacles[k - 1, 1]
    obstacles[0, 0], obstacles[0, 1] = face_a, face_b


@inline
def _charge(trials: Trials, steps: int) -> None:
    trials.steps += steps
    if trials.steps >= _STEPS_PER_CHECKPOINT:
        trials.steps = 0
        allow_interrupt()
