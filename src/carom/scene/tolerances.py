"""The limits that a clash check is given, and the lengths below which it sees only rounding."""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Float64Array
from carom.runtime.checks import flag, length
from carom.shapes.bodies import HALF_SPACE, Bodies

# Of a body's largest coordinate. Float32 moves a coordinate by up to 6e-8 of it, and so two faces
# by 2e-7 against each other. The rest is for a pose that was stored or multiplied in float32 too.
_FILE_ROUNDING = 1e-6
# Of that rounding: the least tolerance at which a mesh may be turned upright, and a gap so small
# that turning may have opened it. They are 1e-9 and 1e-14 of a coordinate.
FINEST_TURNED, TURNING_NOISE = 1e-3, 1e-8
_OF_SIZE = 5e-10  # half of what any measure is promised to
# The search for a ball tells apart 1e-4 of its radius, which must be a few ulps of a coordinate.
_OF_COORDINATES = 2.0**-37


class Limits(NamedTuple):
    clearance: float
    tolerance: float | None
    touching: bool


def read_limits(clearance: float, tolerance: float | None, touching: bool | None) -> Limits:
    clearance = length(clearance, "clearance")
    return Limits(
        clearance,
        None if tolerance is None else length(tolerance, "tolerance"),
        clearance > 0 if touching is None else flag(touching, "touching"),
    )


def default_tolerances(bodies: Bodies, boxes: Float64Array) -> Float64Array:
    """For each body, given its (2, 3) box in the world.

    A pose's shift counts, since a mesh that was drawn far from its origin was rounded there.
    """
    shapes = bodies.shapes
    reach = np.where(shapes["kind"] == HALF_SPACE, 0, np.abs(boxes).max(axis=(1, 2), initial=0))
    return _FILE_ROUNDING * np.maximum(reach, np.abs(bodies.poses[:, :, 3]).max(axis=1, initial=0))


def smallest_radius(box: Float64Array) -> float:
    """Of a ball that can be found in a (2, 3) box, however small the tolerance."""
    return max(_OF_SIZE * (box[1] - box[0]).max(), _OF_COORDINATES * np.abs(box).max(), 1e-300)
