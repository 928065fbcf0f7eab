"""What is known of the signed distance between two convex sets."""

from typing import NamedTuple

from carom.geometry.convex.support import ConvexSet
from carom.geometry.vectors import ZERO, Point, add, scaled
from carom.runtime.compile.jit import inline

UP = (0.0, 0.0, 1.0)  # the normal where any will do
_TOUCHING = 2.0**-36  # of the size: well above the precision of a gap, and well below 1e-9


class Gap(NamedTuple):
    """Bounds on the signed distance, which is minus the depth where the sets overlap."""

    lower: float  # proved, up to the `error` of each set
    distance: float  # from `point_a` to `point_b`
    normal: Point  # unit, from a toward b
    point_a: Point
    point_b: Point


NO_GAP = Gap(0.0, 0.0, ZERO, ZERO, ZERO)  # beside a flag that says that nothing was found


@inline
def touching_gap(a: ConvexSet, b: ConvexSet) -> float:
    """The gap up to which two sets count as touching."""
    return _TOUCHING * (a.extent + b.extent + a.radius + b.radius) + a.error + b.error


@inline
def grown_gap(
    a: ConvexSet, b: ConvexSet, lower: float, gap: float, normal: Point, on_a: Point
) -> Gap:
    """From bounds for the cores, and a point of A's core about its origin, to those of the sets."""
    radii = a.radius + b.radius
    point_a = add(a.origin, add(on_a, scaled(normal, a.radius)))
    point_b = add(a.origin, add(on_a, scaled(normal, gap - b.radius)))
    return Gap(lower - radii, gap - radii, normal, point_a, point_b)
