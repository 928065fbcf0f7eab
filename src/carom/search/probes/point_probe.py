"""Lower bounds on the world distance from a point to the children of a posed BVH's node."""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.frame import FARTHEST_PROBE, Frame, gaps_to_children, into_tree
from carom.bvh.overlap import point_to_float32
from carom.bvh.volumes import Bvh, is_oriented, node_volumes
from carom.geometry.transforms import gain, product, scaled_matrix, transposed
from carom.geometry.vectors import Point, Vector, dot, lesser, max_norm, norm, put, scaled, sum_norm
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32
from carom.runtime.simd.lanes import Lanes, maximum
from carom.search.probes.descent import PROBE_FIELDS, UNANSWERED, Probe

# With u = 2^-24, the weights, squares and sums of a key, and a normal a little over 1 long, make
# it at most 24u too large. Squares that underflow are off by less than the least normal float32.
_KEY_GROWTH = 1.0 + 2.0**-19
_KEY_UNDERFLOW = 2.0**-126
_ZERO = float32(0.0)


class Metric(NamedTuple):
    """A step `d` in the tree is at least `|weights * d| / scale` long in the world."""

    weights: Vector  # float32, at most 1, and all 1 unless the pose stretches some axis more
    least_weight: float
    scale: float


POINT_PROBE = np.dtype(
    [
        *PROBE_FIELDS,
        ("error", np.float32),  # the error bound of `local`
        ("point", np.float64, (3,)),  # in the world
        ("local", np.float64, (3,)),  # in the tree
        ("weights", np.float32, (3,)),  # this and the rest as in `Metric`
        ("least_weight", np.float32),
        ("scale", np.float64),
    ],
    align=True,
)


@helper
def metric_of(frame: Frame) -> Metric:
    """The metric of a frame. It is tight for rigid poses, and for scales along the shape's axes.

    Rows of unit length lengthen no vector by more than the root of their Gram matrix's gain.
    """
    stretch = gain(frame.undo)
    a, b, c = scaled_matrix(frame.undo, 1.0 / stretch)
    x, y, z = norm(a), norm(b), norm(c)
    rows = scaled(a, 1.0 / x), scaled(b, 1.0 / y), scaled(c, 1.0 / z)
    shortest, skew = lesser(lesser(x, y), z), math.sqrt(gain(product(rows, transposed(rows))))
    weights = point_to_float32((shortest / x, shortest / y, shortest / z))
    return Metric(weights, float32(shortest / max_norm((x, y, z))), stretch * shortest * skew)


@inline
def aim_at_point(probe: Probe, frame: Frame, metric: Metric, point: Point, limit: float) -> None:
    local, error = into_tree(frame, point)
    if not (error + sum_norm(local) < FARTHEST_PROBE and 0.0 < metric.scale < np.inf):
        local, error, metric = (0.0, 0.0, 0.0), 0.0, Metric((_ZERO, _ZERO, _ZERO), _ZERO, 1.0)
    probe.best, probe.label, probe.error = limit, UNANSWERED, error
    probe.least_weight, probe.scale = metric.least_weight, metric.scale
    put(probe.point, point)
    put(probe.local, local)
    put(probe.weights, metric.weights)


@inline
def key_within(probe: Probe, distance: float) -> float:
    """The greatest key of a child that is within a distance of the probe."""
    radius = distance * probe.scale
    return radius * radius * _KEY_GROWTH + _KEY_UNDERFLOW


@inline
def squared_cutoff(probe: Probe) -> float:
    return key_within(probe, probe.best)


@inline
def _excess(gap: Lanes, half: Lanes) -> Lanes:
    return maximum(abs(gap) - half, _ZERO)


@inline
def squared_gaps(tree: Bvh, node: int, probe: Probe) -> Lanes:
    """Lower bounds on the squared distance from the probe to each child of a node.

    Each is the greater of two: the way to the box, and the way down to the slab and then along it
    to the box.

    The second holds because |v|² >= (n · v)² + |v - n (n · v)|² for any n at most 1 long. It keeps
    a far point from opening all the boxes whose corners stand out of a slanted surface.
    """
    volumes, weight = node_volumes(tree, node), probe.least_weight
    weights = probe.weights[0], probe.weights[1], probe.weights[2]
    weights = (weight, weight, weight) if is_oriented(tree, node) else weights
    gap, slack = gaps_to_children(tree, node, probe.local, probe.error)
    x, y, z = volumes.half[0] + slack, volumes.half[1] + slack, volumes.half[2] + slack
    to_box = (
        _excess(gap[0], x) * weights[0],
        _excess(gap[1], y) * weights[1],
        _excess(gap[2], z) * weights[2],
    )
    normal, thickness = volumes.normal, volumes.thickness + (slack + slack)
    height = dot(normal, gap) + volumes.offset
    down = _excess(height, thickness)
    along = (
        _excess(gap[0] - normal[0] * height, x + abs(normal[0]) * thickness),
        _excess(gap[1] - normal[1] * height, y + abs(normal[1]) * thickness),
        _excess(gap[2] - normal[2] * height, z + abs(normal[2]) * thickness),
    )
    return maximum(dot(to_box, to_box), (down * down + dot(along, along)) * (weight * weight))
