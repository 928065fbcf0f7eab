"""Lower bounds on how far a ray of the world goes before it enters the children of a posed tree."""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.rays import Ray
from carom.geometry.transforms import apply
from carom.geometry.vectors import Point, Vector, add, dot, greater, max_norm, scaled, subtract
from carom.runtime.jit import inline
from carom.runtime.lanes import Lanes, maximum, minimum, where
from carom.runtime.primitives import float32
from carom.trees.descent import NEVER
from carom.trees.frame import FARTHEST_PROBE, Frame, gaps_to_children, into_tree
from carom.trees.overlap import FLOAT64_ERROR, narrowed
from carom.trees.volumes import Tree, node_origin, node_radius, node_volumes

# A slower approach to a plane counts as this one, which turns the ray by far less than rounding.
_SLOWEST = float32(2.0**-40)
_KEY_GROWTH = 1.0 + 2.0**-22  # covers the rounding of a cutoff to float32
_ZERO, _ONE = float32(0.0), float32(1.0)


class RayProbe(NamedTuple):
    """A ray in a tree's coordinates. A key of `k` is the time `skipped + k / speed`."""

    start: Point
    heading: Vector  # float32, and its largest magnitude is 1
    slowness: Vector  # the reciprocals of `heading`
    error: float
    skipped: float
    speed: float


@inline
def _reciprocal(rate: float) -> float:
    return _ONE / math.copysign(greater(abs(rate), _SLOWEST), rate)


@inline
def ray_probe(tree: Tree, frame: Frame, ray: Ray) -> RayProbe:
    """It starts close to the tree, so that float32 serves a ray from any distance."""
    start, error = into_tree(frame, ray.origin)
    heading = apply(frame.undo, ray.direction)
    speed = max_norm(heading)
    heading = scaled(heading, 1.0 / speed)
    # Every face is within 2 radii of the root's origin, and `heading` is at least 1 long.
    ahead = dot(subtract(node_origin(tree, 0), start), heading) / dot(heading, heading)
    skip = greater(ahead - 2.0 * (node_radius(tree, 0) + error), 0.0)
    start = add(start, scaled(heading, skip))
    # The heading's rounding counts for the way to the face, which is under twice that of `error`.
    error = 3.0 * error + FLOAT64_ERROR * skip
    if not (error + abs(start[0]) + abs(start[1]) + abs(start[2]) < FARTHEST_PROBE and speed > 0):
        ones = _ONE, _ONE, _ONE
        return RayProbe((0.0, 0.0, 0.0), ones, ones, float32(np.inf), 0.0, 1.0)
    x, y, z = narrowed(heading)
    slowness = _reciprocal(x), _reciprocal(y), _reciprocal(z)
    return RayProbe(start, (x, y, z), slowness, float32(error), skip / speed, speed)


@inline
def entry_cutoff(probe: RayProbe, time: float) -> float:
    return greater((time - probe.skipped) * probe.speed * _KEY_GROWTH + probe.error, 0.0)


@inline
def _passage(gap: Lanes, half: Lanes, slowness: Any) -> tuple[Lanes, Lanes]:
    """When the ray comes between two parallel planes, and when it leaves."""
    middle, spread = gap * slowness, half * abs(slowness)
    return middle - spread, middle + spread


@inline
def entries(tree: Tree, node: int, probe: RayProbe) -> Lanes:
    volumes = node_volumes(tree, node)
    gap, slack = gaps_to_children(tree, node, probe.start, probe.error)
    x = _passage(gap[0], volumes.half[0] + slack, probe.slowness[0])
    y = _passage(gap[1], volumes.half[1] + slack, probe.slowness[1])
    z = _passage(gap[2], volumes.half[2] + slack, probe.slowness[2])
    rate = dot(volumes.normal, probe.heading)
    slab = _passage(
        dot(volumes.normal, gap) + volumes.offset,
        volumes.thickness + (slack + slack),
        _ONE / where(abs(rate) < _SLOWEST, _SLOWEST, rate),
    )
    enters = maximum(maximum(maximum(x[0], y[0]), maximum(z[0], _ZERO)), slab[0])
    leaves = minimum(minimum(minimum(x[1], y[1]), z[1]), slab[1])
    return where(enters <= leaves, enters, NEVER)
