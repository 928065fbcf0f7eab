"""The limits that a clash check is given, and the lengths below which it sees only rounding."""

from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import HALF_SPACE
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.checks import flag, length
from carom.shapes.bodies import Bodies
from carom.shapes.body_bounds import body_boxes

# Of a body's largest coordinate. Float32 moves a coordinate by up to 6e-8 of it, and so two faces
# by 2e-7 against each other. The rest is for a pose that was stored or multiplied in float32 too.
_FILE_ROUNDING = 1e-6
# Of that rounding: the least tolerance at which a mesh may be turned upright, and a gap so small
# that turning may have opened it. They are 1e-9 and 1e-14 of a coordinate.
FINEST_TURNED, TURNING_NOISE = 1e-3, 1e-8
_COARSE = 0.01  # of a body's size
_OF_SIZE = 5e-10  # half of what any measure is promised to
# The search for a ball tells apart 1e-4 of its radius, which must be a few ulps of a coordinate.
_OF_COORDINATES = 2.0**-37


class Limits(NamedTuple):
    clearance: float
    tolerance: float | None
    touching: bool
    faceting: float = 0.0  # how far two surfaces may be from those that their facets stand for


def read_limits(clearance: float, tolerance: float | None, touching: bool | None) -> Limits:
    clearance = length(clearance, "clearance")
    return Limits(
        clearance,
        None if tolerance is None else length(tolerance, "tolerance"),
        clearance > 0 if touching is None else flag(touching, "touching"),
    )


def file_rounding(bodies: Bodies, boxes: Float64Array) -> Float64Array:
    """For each body, given its (2, 3) box in the world.

    A pose's shift counts, since a mesh that was drawn far from its origin was rounded there.
    """
    shapes = bodies.shapes
    reach = np.where(shapes["kind"] == HALF_SPACE, 0, np.abs(boxes).max(axis=(1, 2), initial=0))
    return _FILE_ROUNDING * np.maximum(reach, np.abs(bodies.poses[:, :, 3]).max(axis=1, initial=0))


def tolerances_of(limits: Limits, rounding: Float64Array) -> Float64Array:
    """For each body, given its `file_rounding`. A pair has the larger of its two."""
    if limits.tolerance is None:
        return np.maximum(rounding, limits.faceting)
    return np.full_like(rounding, limits.tolerance)


def blurred_bodies(bodies: Bodies, limits: Limits) -> BoolArray:
    """For each body, whether its default tolerance is so coarse as to hide much of it."""
    boxes = body_boxes(bodies, 0.0).reshape(-1, 2, 3)
    sizes = (boxes[:, 1] - boxes[:, 0]).max(axis=1)
    coarse = tolerances_of(limits, file_rounding(bodies, boxes)) > _COARSE * sizes
    return coarse & (limits.tolerance is None)


def smallest_radius(box: Float64Array) -> float:
    """Of a ball that can be found in a (2, 3) box, however small the tolerance."""
    return max(_OF_SIZE * (box[1] - box[0]).max(), _OF_COORDINATES * np.abs(box).max(), 1e-300)
