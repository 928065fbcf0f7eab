"""Bounds on the distance between two convex sets, from their support maps alone.

Gilbert, Johnson and Keerthi, "A Fast Procedure for Computing the Distance Between Complex Objects
in Three-Dimensional Space" (1988). Each support point proves a separating plane, which is a lower
bound. Each simplex of support points lies in the Minkowski difference, and gives an upper bound.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from carom.geometry.convex.simplex import NearestFeature, add_corner
from carom.geometry.convex.support import Corner
from carom.geometry.vectors import Point, dot, greater, scaled
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64

# For some sets and a direction: the furthest point of their difference, `snapped` to the grid.
Support = Callable[[Any, Point], Corner]

# A support point is off by under 8u of the cube's half-width, with u = 2^-53, and the one that is
# chosen may be as much short of the furthest. Its height adds 4u.
SUPPORT_ERROR = 2.0**-48
_MOST_STEPS = 256  # polytopes need under twenty; a curved side gains a bit or two with each


class GjkResult(NamedTuple):
    lower: float  # the cores are at least this far apart
    feature: NearestFeature  # and no further than its distance, which is inf if there is no corner
    normal: Point  # of the last plane, from A toward B, at unit length
    is_settled: bool  # false if the steps ran out


@inline
def gjk(
    support: Support,
    sets: Any,
    guess: Point,
    enough: float,
    too_far: float,
    precision: float,
    simplex: Float64Array,
) -> GjkResult:
    """Stops once the sets are within `enough`, or beyond `too_far`, or the bounds agree.

    They agree when the last plane is within `precision` of the simplex. That and `enough` must be
    well above `SUPPORT_ERROR`. `guess` is roughly from A toward B, and is not zero.
    """
    feature, lower = NearestFeature(int64(0), guess, math.inf), -math.inf
    direction, per_length, is_settled = guess, 1.0, True
    for _ in range(_MOST_STEPS):
        direction = feature.direction
        corner, per_length = support(sets, direction), 1.0 / math.sqrt(dot(direction, direction))
        gap = -dot(direction, corner.point) * per_length - SUPPORT_ERROR
        lower = greater(gap, lower)
        if (gap > too_far) | (feature.distance - gap <= precision):
            break
        feature = add_corner(simplex, feature.corners, corner)
        if feature.distance <= enough:
            break
    else:
        is_settled = False
    return GjkResult(lower, feature, scaled(direction, per_length), is_settled)
