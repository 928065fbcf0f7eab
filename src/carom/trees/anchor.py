"""One frame for all the float32 volumes of a mesh, with its origin in the midst of the faces.

Rounding then follows a volume's distance from the rest of its mesh, wherever that mesh is.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import apply
from carom.geometry.vectors import Point, Vector, add, scaled, subtract
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.jit import inline
from carom.runtime.primitives import float32
from carom.trees.overlap import Relation

# No slack is smaller, so float32 underflow (2^-126 at worst) is below it.
LEAST_SLACK = float32(2.0**-100)
_SAMPLES = 63


class Anchor(NamedTuple):
    zoom: float  # a power of two that keeps the coordinates below 1
    origin: Point  # zoomed


def anchor_for(vertices: Float64Array, faces: IndexArray, zoom: float) -> Anchor:
    """At the median of some corners, which a few stray faces cannot pull away."""
    sample = np.sort(vertices[faces[:: len(faces) // _SAMPLES + 1, 0]], axis=0)
    return Anchor(zoom, tuple((sample[len(sample) // 2] * zoom).tolist()))


@inline
def anchored(anchor: Anchor, point: Vector) -> Vector:
    """For a point, or for lanes of points."""
    return subtract(scaled(point, anchor.zoom), anchor.origin)


@inline
def anchored_shift(host: Anchor, guest: Anchor, relation: Relation) -> Point:
    """The guest's origin in the host's frame, for anchors with the zooms of the related trees."""
    linear, shift = relation.pose
    return subtract(add(apply(linear, guest.origin), shift), host.origin)
