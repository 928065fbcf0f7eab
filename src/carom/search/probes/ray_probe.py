"""Lower bounds on how far a ray goes before it enters the children of a posed BVH's node."""

import math
from typing import Any

import numpy as np

from carom.bvh.frame import FARTHEST_PROBE, Frame, gaps_to_children, into_tree
from carom.bvh.overlap import point_to_float32
from carom.bvh.volumes import Bvh, is_oriented, node_axes, node_origin, node_radius, node_volumes
from carom.geometry.rays import Ray
from carom.geometry.transforms import FLOAT64_ERROR, apply
from carom.geometry.vectors import add, dot, greater, max_norm, put, scaled, subtract, sum_norm
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float32
from carom.runtime.simd.lanes import Lanes, maximum, minimum, where
from carom.search.probes.descent import NEVER, PROBE_FIELDS, UNANSWERED, Probe

# A slower approach to a plane counts as this one, which turns the ray by far less than rounding.
_SLOWEST = float32(2.0**-40)
_KEY_GROWTH = 1.0 + 2.0**-22  # covers the rounding of a cutoff to float32
_ZERO, _ONE = float32(0.0), float32(1.0)


# A key of k is the time `skipped + k / speed` along the world's ray.
RAY_PROBE = np.dtype(
    [
        *PROBE_FIELDS,
        ("error", np.float32),  # bounds that of each point of the ray in the BVH, up to a face
        ("origin", np.float64, (3,)),  # in the world
        ("direction", np.float64, (3,)),
        ("start", np.float64, (3,)),  # in the tree
        ("heading", np.float32, (3,)),  # its largest magnitude is 1
        ("slowness", np.float32, (3,)),  # the reciprocals of `heading`
        ("skipped", np.float64),
        ("speed", np.float64),
    ],
    align=True,
)


@inline
def _reciprocal(rate: float) -> float:
    return _ONE / math.copysign(greater(abs(rate), _SLOWEST), rate)


@inline
def aim_along_ray(probe: Probe, tree: Bvh, frame: Frame, ray: Ray, limit: float) -> None:
    """Set up a probe for a ray. It starts close to the BVH, so float32 serves any distance."""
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
    if not (error + sum_norm(start) < FARTHEST_PROBE and 0.0 < speed < np.inf):
        start, heading, error, skip, speed = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0), np.inf, 0.0, 1.0
    x, y, z = point_to_float32(heading)
    probe.best, probe.label, probe.error = limit, UNANSWERED, error
    probe.skipped, probe.speed = skip / speed, speed
    put(probe.origin, ray.origin)
    put(probe.direction, ray.direction)
    put(probe.start, start)
    put(probe.heading, (x, y, z))
    put(probe.slowness, (_reciprocal(x), _reciprocal(y), _reciprocal(z)))


@inline
def probed_ray(probe: Probe) -> Ray:
    origin, direction = probe.origin, probe.direction
    return Ray((origin[0], origin[1], origin[2]), (direction[0], direction[1], direction[2]))


@inline
def entry_cutoff(probe: Probe) -> float:
    return greater((probe.best - probe.skipped) * probe.speed * _KEY_GROWTH + probe.error, 0.0)


@inline
def _passage(gap: Lanes, half: Lanes, slowness: Any) -> tuple[Lanes, Lanes]:
    """When the ray comes between two parallel planes, and when it leaves."""
    middle, spread = gap * slowness, half * abs(slowness)
    return middle - spread, middle + spread


@inline
def entries(tree: Bvh, node: int, probe: Probe) -> Lanes:
    """The key at which the ray enters each child's box and slab, or `NEVER` if it misses."""
    volumes = node_volumes(tree, node)
    gap, slack = gaps_to_children(tree, node, probe.start, probe.error)
    heading = probe.heading[0], probe.heading[1], probe.heading[2]
    slowness = probe.slowness[0], probe.slowness[1], probe.slowness[2]
    if is_oriented(tree, node):
        heading = point_to_float32(apply(node_axes(tree, node), heading))
        slowness = _reciprocal(heading[0]), _reciprocal(heading[1]), _reciprocal(heading[2])
    x = _passage(gap[0], volumes.half[0] + slack, slowness[0])
    y = _passage(gap[1], volumes.half[1] + slack, slowness[1])
    z = _passage(gap[2], volumes.half[2] + slack, slowness[2])
    rate = dot(volumes.normal, heading)
    slab = _passage(
        dot(volumes.normal, gap) + volumes.offset,
        volumes.thickness + (slack + slack),
        _ONE / where(abs(rate) < _SLOWEST, _SLOWEST, rate),
    )
    enters = maximum(maximum(maximum(x[0], y[0]), maximum(z[0], _ZERO)), slab[0])
    leaves = minimum(minimum(minimum(x[1], y[1]), z[1]), slab[1])
    return where(enters <= leaves, enters, NEVER)
