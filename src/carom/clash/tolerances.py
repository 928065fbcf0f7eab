"""The limits that a clash check is given, and the lengths below which it sees only rounding."""

from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import HALF_SPACE
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import flag, length
from carom.shapes.bodies import Bodies
from carom.shapes.body_bounds import body_boxes, without_shafts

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


class Tolerances(NamedTuple):
    """Lengths in the world, one per body. A pair of bodies has the larger of its two."""

    boxes: Float64Array  # (bodies, 2, 3)
    rounding: Float64Array  # how far a mesh file's float32 may have moved two faces
    faceting: Float64Array  # how far two surfaces may be from those that their facets stand for
    allowed: Float64Array  # the gap or overlap that counts as a touch

    @property
    def default(self) -> Float64Array:
        """What is allowed when no tolerance is given."""
        return np.maximum(self.rounding, self.faceting)

    def of_rows(self, rows: Int64Array) -> "Tolerances":
        return Tolerances(*(array[rows] for array in self))

    def blurred(self) -> BoolArray:
        """Per body, whether its tolerance is so coarse as to hide much of it."""
        return self.allowed > _COARSE * (self.boxes[:, 1] - self.boxes[:, 0]).max(axis=1)


def read_limits(clearance: float, tolerance: float | None, touching: bool | None) -> Limits:
    clearance = length(clearance, "clearance")
    return Limits(
        clearance,
        None if tolerance is None else length(tolerance, "tolerance"),
        clearance > 0 if touching is None else flag(touching, "touching"),
    )


def tolerances_of(bodies: Bodies, deviations: Float64Array, limits: Limits) -> Tolerances:
    """`deviations` is how far each body's facets may be from its true surface, in its own frame."""
    boxes, poses = body_boxes(bodies, 0.0).reshape(-1, 2, 3), bodies.poses
    extents = np.abs(body_boxes(without_shafts(bodies), 0.0)).max(axis=1, initial=0)
    extents[bodies.shapes["kind"] == HALF_SPACE] = 0
    # A pose's shift counts, since a mesh that was drawn far from its origin was rounded there.
    rounding = _FILE_ROUNDING * np.maximum(extents, np.abs(poses[:, :, 3]).max(axis=1, initial=0))
    faceting, faceted = 2 * deviations, np.flatnonzero(deviations)
    faceting[faceted] *= np.linalg.norm(poses[faceted, :, :3], 2, axis=(1, 2))
    default = np.maximum(rounding, faceting)
    allowed = default if limits.tolerance is None else np.full_like(default, limits.tolerance)
    return Tolerances(boxes, rounding, faceting, allowed)


def smallest_radius(box: Float64Array) -> float:
    """The radius of the smallest ball that can be found in a (2, 3) box, at any tolerance."""
    return max(_OF_SIZE * (box[1] - box[0]).max(), _OF_COORDINATES * np.abs(box).max(), 1e-300)
