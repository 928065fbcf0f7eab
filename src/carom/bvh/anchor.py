"""One frame for all the float32 volumes of a mesh, with its origin in the midst of the faces.

Rounding then follows a volume's distance from the rest of its mesh, wherever that mesh is.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.overlap import Relation
from carom.geometry.transforms import apply
from carom.geometry.vectors import Point, Vector, add, scaled, subtract
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float32

# No slack is smaller, so float32 underflow (2^-126 at worst) is below it.
LEAST_SLACK = float32(2.0**-100)
_SAMPLES = 63


class Anchor(NamedTuple):
    scale: float  # a power of two that keeps the coordinates below 1
    origin: Point  # in the mesh's coordinates times `scale`


def anchor_for(vertices: Float64Array, faces: IndexArray, scale: float) -> Anchor:
    """An anchor at the median of a sample of corners, which a few stray faces cannot pull away."""
    sample = np.sort(vertices[faces[:: len(faces) // _SAMPLES + 1, 0]], axis=0)
    return Anchor(scale, tuple((sample[len(sample) // 2] * scale).tolist()))


@inline
def anchored(anchor: Anchor, point: Vector) -> Vector:
    """A point of the mesh, or SIMD lanes of points, in the anchor's frame."""
    return subtract(scaled(point, anchor.scale), anchor.origin)


@inline
def anchored_shift(target: Anchor, query: Anchor, relation: Relation) -> Point:
    """The query anchor's origin in the target anchor's frame. Each has the scale of its BVH."""
    linear, shift = relation.pose
    return subtract(add(apply(linear, query.origin), shift), target.origin)
