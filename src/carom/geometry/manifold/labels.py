"""Name a contact by the corner, side or inside of each feature that it lies on.

The name follows from where the point is, and not from how clipping came upon it. A point that is
merely near a corner takes its name, so that equal boxes in a stack keep theirs as they tremble.
"""

import math

import numpy as np

from carom.geometry.closest import share_along
from carom.geometry.manifold.features import Feature, Outline
from carom.geometry.vectors import Point, point_at
from carom.runtime.compile.jit import helper, inline
from carom.runtime.hashing import mixed_with
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64

NEAR = 2.0**-5  # of the size of the smaller set
_SPARE_BITS = np.uint64(12)  # so that an id is exact in a float64, even after a few are added to it
_SALT = 0x5BD1E995  # keeps the words 0, 0 from hashing to 0


@helper
def label_at(feature: Feature, outline: Outline, x: float, y: float, near: float) -> int:
    """The `pair_key` of the ends of a side, or of a corner with itself, or else `~label`."""
    if feature.corners < 2:
        return pair_key(feature.label, feature.label)
    corners, per_near = outline.corners, 1.0 / near
    least, nearest = math.inf, int64(0)
    for k in range(feature.corners):
        dx, dy = (x - corners[k, 0]) * per_near, (y - corners[k, 1]) * per_near
        squared = dx * dx + dy * dy
        least, nearest = (squared, k) if squared < least else (least, nearest)
    if least <= 1.0:
        return pair_key(outline.labels[nearest], outline.labels[nearest])
    if feature.corners == 2:
        return pair_key(outline.labels[0], outline.labels[1])
    least, label, previous = 1.0, ~feature.label, feature.corners - 1
    for k in range(feature.corners):
        start = point_at(corners, previous)
        offset, side = (
            _step(start, (x, y, 0.0), per_near),
            _step(start, point_at(corners, k), per_near),
        )
        squared = share_along(offset, side)[1]
        if squared < least:
            least = squared
            label = pair_key(outline.labels[previous], outline.labels[k])
        previous = k
    return label


@inline
def _step(start: Point, end: Point, scale: float) -> Point:
    return (end[0] - start[0]) * scale, (end[1] - start[1]) * scale, 0.0


@inline
def _hashed(kind: int, label: int) -> np.uint64:
    return mixed_with(mixed_with(mixed_with(np.uint64(_SALT), kind), label), 0)


@inline
def feature_id(kind_a: int, label_a: int, kind_b: int, label_b: int) -> int:
    """The same whichever body comes first."""
    return int64((_hashed(kind_a, label_a) + _hashed(kind_b, label_b)) >> _SPARE_BITS)
