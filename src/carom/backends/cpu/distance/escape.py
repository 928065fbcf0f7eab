"""A short translation that frees one shape from another, where they are not both convex.

Sampled directions give some free translations. Each is then shortened as in PolyDepth (Je, Tang,
Lee, Lee and Kim, 2012), by projecting the origin onto planes of contact. The planes are found as
they are needed: each trial that collides names two elements, and the plane between those at the
last free translation rules the trial out.
"""

import math

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.distance.nearest import measure
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.geometry.convex.kinds import MESH
from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.vectors import Point, cross, dot, greater, norm, scaled, subtract
from carom.methods.tree import Tree
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.threads import checkpoint
from carom.search.nearest import nearest_bodies
from carom.shapes.bodies import NO_FACE, Bodies, Table, body_at
from carom.shapes.body_bounds import body_boxes
from carom.shapes.body_pairs import row_body_pairs
from carom.shapes.convex_sets import element_set

_SPREAD_DIRECTIONS = 96
_STARTS = 4
_MOST_ROUNDS = 400  # of shortening one start
_MOST_TRIALS = 100  # in one round
_PROBE_ANGLES = np.geomspace(0.5, 1e-4, 9)
_PROBES_PER_ANGLE = 12
# The gap that is left, of the size and of the coordinates: a little over what counts as touching.
_CLEARANCE, _ROUNDING = 2.0**-34, 2.0**-48

_FREE, _CROSSING, _INSIDE = range(3)


class _Trials:
    """One pose of each shape, and `b` moved from there."""

    def __init__(self, a: Table, b: Table) -> None:
        self.a, self.b = a._replace(batch=None), b
        boxes = np.vstack([body_boxes(table.bodies, 0.0) for table in (a, b)])
        self.size = _length(boxes[:, 3:].max(axis=0) - boxes[:, :3].min(axis=0))
        self.clearance = _CLEARANCE * self.size + _ROUNDING * np.abs(boxes).max() + 1e-300

    def moved(self, shifts: Float64Array) -> Table:
        poses = self.b.bodies.poses.repeat(len(shifts), axis=0)
        poses[:, :, 3] += shifts
        return self.b._replace(bodies=Bodies(self.b.bodies.shapes, poses), batch=len(shifts))

    def are_free(self, shifts: Float64Array) -> BoolArray:
        checkpoint()
        moved, hits = self.moved(shifts), np.zeros(len(shifts), np.bool_)
        body_pairs = row_body_pairs(self.a, moved, len(shifts))
        mark_colliding(Criterion(Tree(), None), self.a, moved, body_pairs, hits, 1)
        return ~hits


def find_escape(a: Table, b: Table) -> tuple[float, Float64Array] | None:
    """For one pose of each: the depth, then the normal and both points. None if they are apart."""
    trials = _Trials(a, b)
    if trials.are_free(np.zeros((1, 3)))[0]:
        return None
    shift = min((_shortened(trials, start) for start in _starts(trials)), key=_length)
    touch = measure(trials.a, trials.moved(shift[None]), 1, np.array([np.inf]), 1)
    depth = _length(shift)
    vectors = np.array([shift / depth, touch.point_a[0], touch.point_b[0] - shift])
    return depth if depth > 4 * trials.clearance else 0.0, vectors


def _length(vector: Float64Array) -> float:
    return math.hypot(*vector)


def _starts(trials: _Trials) -> Float64Array:
    """Some free translations of about the least length that any sampled direction allows."""
    heights = 1 - (2 * np.arange(_SPREAD_DIRECTIONS) + 1) / _SPREAD_DIRECTIONS
    turns = np.arange(_SPREAD_DIRECTIONS) * np.pi * (3 - 5**0.5)  # a Fibonacci spiral
    spread = np.column_stack([*np.sqrt(1 - heights**2) * [np.cos(turns), np.sin(turns)], heights])
    axes = np.vstack([table.bodies.poses[0, :, :3].T for table in (trials.a, trials.b)])
    axes /= np.abs(axes).max(axis=1, keepdims=True)
    directions = np.vstack([axes, -axes, spread])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    blocked, free, found = trials.clearance, 2 * (trials.size + trials.clearance), directions
    while free > 1.2 * blocked:
        length = blocked * math.sqrt(free / blocked)
        open_ways = trials.are_free(length * directions)
        if open_ways.any():
            free, found = length, directions[open_ways]
        else:
            blocked = length
    chosen = found[:1]
    while len(chosen) < min(_STARTS, len(found)):
        chosen = np.vstack([chosen, found[(found @ chosen.T).max(axis=1).argmin()]])
    return free * chosen


def _shortened(trials: _Trials, shift: Float64Array) -> Float64Array:
    for _ in range(_MOST_ROUNDS):
        shorter = _projected(trials, shift)
        if _length(shift) - _length(shorter) < trials.clearance:
            shift, shorter = shorter, _probed(trials, shorter)
            if shorter is shift:
                break
        shift = shorter
    return shift


def _projected(trials: _Trials, shift: Float64Array) -> Float64Array:
    """The shortest free translation that the planes of contact at `shift` lead to."""
    normals, levels, target, share = np.empty((0, 3)), np.empty(0), np.zeros(3), 1.0
    for _ in range(_MOST_TRIALS):
        trial = shift + share * (target - shift)
        if _length(trial) > _length(shift) + 2 * trials.clearance:
            break
        moved = trials.moved(np.array([trial, shift]))
        outcome, normal, gap = _obstacle(trials.a.bodies, moved.bodies)
        if outcome == _FREE:
            return trial
        level = np.dot(normal, shift) - gap + trials.clearance
        is_new = not (levels[(normals == normal).all(axis=1)] >= level).any()
        if outcome == _CROSSING and is_new:
            normals, levels = np.vstack([normals, normal]), np.append(levels, level)
            target, share = _least_norm(normals, levels, shift), 1.0
        else:
            share /= 2  # no new plane rules this one out
    return shift


def _least_norm(
    normals: Float64Array, levels: Float64Array, fallback: Float64Array
) -> Float64Array:
    """The shortest x with `normals @ x >= levels`, by Lawson and Hanson's reduction to NNLS."""
    from scipy.optimize import nnls

    scale, goal = _length(fallback), np.array([0.0, 0.0, 0.0, 1.0])
    system = np.vstack([normals.T, levels / scale])
    residual = system @ nnls(system, goal, maxiter=100 * len(levels))[0] - goal
    return -residual[:3] / residual[3] * scale if residual[3] < -1e-9 else fallback


def _probed(trials: _Trials, shift: Float64Array) -> Float64Array:
    """A shorter free translation nearby, off a corner or past a seam, or else `shift`."""
    length, turns = _length(shift), np.arange(_PROBES_PER_ANGLE) * 2 * np.pi / _PROBES_PER_ANGLE
    across = np.linalg.svd(shift[None] / length)[2][1:]
    ring = np.column_stack([np.cos(turns), np.sin(turns)]) @ across
    angles = _PROBE_ANGLES[:, None, None]
    probes = (np.cos(angles) * shift + np.sin(angles) * length * ring) * (1 - angles**2 / 8)
    free = probes.reshape(-1, 3)[trials.are_free(probes.reshape(-1, 3))]
    return free[0] if len(free) and _length(free[0]) < length - 4 * trials.clearance else shift


@kernel
def _obstacle(a: Bodies, b: Bodies) -> tuple[int, Point, float]:
    """What blocks the first pose of `b`. For two elements, their plane and gap at its second."""
    fixed = body_at(a, 0)
    found = nearest_bodies(fixed, body_at(b, 0), 0.0, 0.0)
    if found.distance > 0.0 or (found.face_a == NO_FACE and found.face_b == NO_FACE):
        return _FREE if found.distance > 0.0 else _INSIDE, (0.0, 0.0, 0.0), 0.0
    first = element_set(fixed, greater(found.face_a, 0))
    second = element_set(body_at(b, 1), greater(found.face_b, 0))
    normal = gap_between(first, second, 0.0, np.inf).normal
    gap = _separation(first, second, normal)
    # At a seam, the plane of a face lets a slide go on where the plane between two edges tilts.
    for solid in (first, second):
        if solid.kind == MESH:
            flat = cross(scaled(solid.axes[0], 1.0 / solid.extent), solid.axes[1])
            flat = scaled(flat, math.copysign(1.0 / norm(flat), dot(flat, normal)))
            if _separation(first, second, flat) > gap / 2:
                return _CROSSING, flat, _separation(first, second, flat)
    return _CROSSING, normal, gap


@helper
def _separation(a: ConvexSet, b: ConvexSet, normal: Point) -> float:
    heights = height_along(a, normal) + height_along(b, scaled(normal, -1.0))
    return dot(normal, subtract(b.origin, a.origin)) - heights - a.radius - b.radius
