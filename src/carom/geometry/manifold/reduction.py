"""Choose up to four points of a patch: the deepest, and with it those that span the most area."""

import math

from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64

NO_POINT = -1
_RESOLUTION = 2.0**-14  # of the size: a point so near the line of two others adds nothing
_CLEARLY = 1.0 + 2.0**-20  # areas that are closer than this tie, and rounding must not choose


@inline
def _deepest(points: Float64Array, tie: float, lead_x: float, lead_y: float) -> int:
    best, chosen = -math.inf, int64(0)
    for k in range(len(points)):
        lead = lead_x * points[k, 0] + lead_y * points[k, 1]
        if points[k, 2] <= tie and lead > best:
            best, chosen = lead, k
    return chosen


@inline
def _spoke(points: Float64Array, start: int, end: int, scale: float) -> tuple[float, float]:
    return (points[end, 0] - points[start, 0]) * scale, (points[end, 1] - points[start, 1]) * scale


@inline
def _ends_of_line(points: Float64Array, first: int, scale: float) -> tuple[int, int]:
    """The point furthest from the first, and the one that is furthest on its other side."""
    longest, far, x, y = _RESOLUTION * _RESOLUTION, int64(NO_POINT), 0.0, 0.0
    for k in range(len(points)):
        dx, dy = _spoke(points, first, k, scale)
        if dx * dx + dy * dy > longest:
            longest, far, x, y = dx * dx + dy * dy, k, dx, dy
    lowest, behind = -_RESOLUTION * math.sqrt(longest), int64(NO_POINT)
    for k in range(len(points)):
        dx, dy = _spoke(points, first, k, scale)
        if dx * x + dy * y < lowest:
            lowest, behind = dx * x + dy * y, k
    return far, behind


@helper
def choose_four(
    points: Float64Array, tie: float, size: float, lead_x: float, lead_y: float
) -> tuple[int, int, int, int]:
    """Rows of (x, y, distance), anticlockwise from the deepest, with `NO_POINT` for any left out.

    All points at a distance up to `tie` count as the deepest, and of those the one that is furthest
    along the lead is taken, which is a corner. The area of a quadrilateral is half the cross
    product of its diagonals. So for each diagonal from the deepest point, the best other two are
    the furthest to its right and to its left.
    """
    none, scale = int64(NO_POINT), 1.0 / size
    if len(points) == 1:
        return int64(0), none, none, none
    first = _deepest(points, tie, lead_x, lead_y)
    most, chosen = 0.0, (first, none, none, none)
    for opposite in range(len(points) if len(points) > 2 else 0):
        x, y = _spoke(points, first, opposite, scale)
        least_area = _RESOLUTION * greater(abs(x) + abs(y), _RESOLUTION)
        low, high, right, left = -least_area, least_area, none, none
        for k in range(len(points)):
            dx, dy = _spoke(points, first, k, scale)
            area = x * dy - y * dx
            low, right = lesser(area, low), k if area < low else right
            high, left = greater(area, high), k if area > high else left
        area = (high if left != none else 0.0) - (low if right != none else 0.0)
        if area > most * _CLEARLY:
            most, chosen = area, (first, right, opposite, left)
    if most > 0.0:
        return chosen
    far, behind = _ends_of_line(points, first, scale)
    return first, far, behind, none
