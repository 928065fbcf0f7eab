"""Boxes in the frame of one posed body, against boxes in the frame of another or of the world.

Nothing assumes that a pose is rigid. A bound that cannot be trusted is infinite, and separates
nothing.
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
    """How the coordinates of one body, the query, map to those of another, the target."""

    pose: Pose
    error: float  # of that map, both bodies' posed vertices and their boxes, in target units
    stretch: float  # a length in the target is at least so many times as long in the world


@inline
def relative_pose(
    target: Pose, target_extent: float, query: Pose, query_extent: float
) -> RelativePose:
    """Relate two posed bodies, whose own coordinates are at most their extents in magnitude.

    With U near the inverse of the target's matrix A, points x and y that are posed to one place
    have x = U (query(y) - shift) + U (both roundings) - (U A - I) x, whatever U is.
    """
    undo = inverse(target.linear)
    pose = Pose(product(undo, query.linear), apply(undo, subtract(query.shift, target.shift)))
    error = gain(undo) * (rounding_of(target, target_extent) + rounding_of(query, query_extent))
    error += inversion_error(undo, target.linear) * target_extent + UNDERFLOW_ERROR * (
        1.0 + query_extent
    )
    trusted = error + gain(pose.linear) < _LARGEST_TERM
    return RelativePose(pose, error if trusted else math.inf, least_stretch(target.linear))


@inline
def _placed(pose: Pose, box: Aabb) -> tuple[Point, Point]:
    """The centre and the half-widths of the axis-aligned box round a posed box."""
    center, half = center_and_half(box)
    return add(apply(pose.linear, center), pose.shift), apply(magnitudes(pose.linear), half)


@inline
def world_box(pose: Pose, extent: float, box: Aabb) -> Aabb:
    """A box in the world that holds every posed point of `box`, whose body has this extent."""
    center, half = _placed(pose, box)
    return grown((subtract(center, half), add(center, half)), rounding_of(pose, extent))


@inline
def axis_gaps(relative: RelativePose, target: Aabb, query: Aabb) -> tuple[Point, Point]:
    """Lower bounds on the gap along each axis of the target, and the vector between the centres."""
    (center, half), (other, other_half) = center_and_half(target), _placed(relative.pose, query)
    offset = subtract(other, center)
    x, y, z = subtract(absolute(offset), add(half, other_half))
    gaps = (
        greater(x - relative.error, 0.0),
        greater(y - relative.error, 0.0),
        greater(z - relative.error, 0.0),
    )
    return gaps, offset


@inline
def line_gap(relative: RelativePose, target: Aabb, query: Aabb, offset: Point) -> float:
    """A lower bound on the gap along the line of the centres. Negative or NaN if there is none."""
    length = norm(offset)
    way = scaled(offset, 1.0 / length)
    own = dot(absolute(way), center_and_half(target)[1])
    other = dot(absolute(apply(transposed(relative.pose.linear), way)), center_and_half(query)[1])
    return length - own - other - 4.0 * relative.error
