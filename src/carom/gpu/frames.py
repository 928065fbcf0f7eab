"""Boxes in the frame of one posed body, against boxes in the frame of another or of the world.

Nothing assumes that a pose is rigid. A bound that cannot be trusted is infinite, and parts nothing.
"""

import math
from typing import NamedTuple

from carom.geometry.transforms import (
    UNDERFLOW_ERROR,
    Pose,
    apply,
    gain,
    inverse,
    inversion_error,
    least_stretch,
    magnitudes,
    product,
    rounding_of,
    transposed,
)
from carom.geometry.vectors import Point, absolute, add, dot, greater, norm, scaled, subtract
from carom.gpu.boxes import Aabb, center_and_half, grown
from carom.runtime.compile.jit import inline

_LARGEST_TERM = 2.0**800  # below it no product with a coordinate overflows


class RelativePose(NamedTuple):
    """How a guest's coordinates map to a host's."""

    pose: Pose
    error: float  # of that map, of both bodies' posed vertices and of their boxes, in the host
    stretch: float  # a length in the host is at least so many times as long in the world


@inline
def relative_pose(
    target: Pose, target_reach: float, query: Pose, query_reach: float
) -> RelativePose:
    """For bodies whose own coordinates are at most their reach.

    With U near the inverse of the host's matrix A, points x and y that are posed to one place have
    x = U (guest(y) - shift) + U (both roundings) - (U A - I) x, whatever U is.
    """
    undo = inverse(target.linear)
    pose = Pose(product(undo, query.linear), apply(undo, subtract(query.shift, target.shift)))
    error = gain(undo) * (rounding_of(target, target_reach) + rounding_of(query, query_reach))
    error += inversion_error(undo, target.linear) * target_reach + UNDERFLOW_ERROR * (
        1.0 + query_reach
    )
    trusted = error + gain(pose.linear) < _LARGEST_TERM
    return RelativePose(pose, error if trusted else math.inf, least_stretch(target.linear))


@inline
def _placed(pose: Pose, box: Aabb) -> tuple[Point, Point]:
    """The centre and the half-widths of the box round a posed one."""
    center, half = center_and_half(box)
    return add(apply(pose.linear, center), pose.shift), apply(magnitudes(pose.linear), half)


@inline
def world_box(pose: Pose, reach: float, box: Aabb) -> Aabb:
    """It holds the posed vertices of whatever is in the box."""
    center, half = _placed(pose, box)
    return grown((subtract(center, half), add(center, half)), rounding_of(pose, reach))


@inline
def axis_gaps(view: RelativePose, target: Aabb, query: Aabb) -> tuple[Point, Point]:
    """Lower bounds on the gap along each axis of the host, and the way between the centres."""
    (center, half), (other, other_half) = center_and_half(target), _placed(view.pose, query)
    offset = subtract(other, center)
    x, y, z = subtract(absolute(offset), add(half, other_half))
    gaps = greater(x - view.error, 0.0), greater(y - view.error, 0.0), greater(z - view.error, 0.0)
    return gaps, offset


@inline
def line_gap(view: RelativePose, target: Aabb, query: Aabb, offset: Point) -> float:
    """A lower bound on the gap along the way between the centres. Negative or NaN if it is none."""
    length = norm(offset)
    way = scaled(offset, 1.0 / length)
    own = dot(absolute(way), center_and_half(target)[1])
    other = dot(absolute(apply(transposed(view.pose.linear), way)), center_and_half(query)[1])
    return length - own - other - 4.0 * view.error
