"""Half-spaces of translations, and the point of several that is nearest to a given one.

The projection is incremental, as in Seidel, "Small-Dimensional Linear Programming and Convex Hulls
Made Easy" (1991): if a new plane rules the answer out, the next answer lies on that plane, which
leaves a problem of one dimension less. No length is squared, so any scale will do.
"""

import math
from typing import NamedTuple

from carom.geometry.convex.primitives import unit_or
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    add,
    cross,
    dot,
    greater,
    lesser,
    put,
    scaled,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline

PLANE_NUMBERS = 4


class Plane(NamedTuple):
    """It allows the translations x with `normal · x >= level`. The normal is of unit length."""

    normal: Point
    level: float


@inline
def plane_at(planes: Float64Array, row: int) -> Plane:
    return Plane((planes[row, 0], planes[row, 1], planes[row, 2]), planes[row, 3])


@inline
def set_plane(planes: Float64Array, row: int, plane: Plane) -> None:
    put(planes[row], plane.normal)
    planes[row, 3] = plane.level


@inline
def shortfall(plane: Plane, point: Point) -> float:
    return plane.level - dot(plane.normal, point)


@inline
def _onto(plane: Plane, point: Point, direction: Point) -> Point:
    return add(point, scaled(direction, shortfall(plane, point) / dot(plane.normal, direction)))


@inline
def project(planes: Float64Array, point: Point, tolerance: float) -> Point:
    """The nearest point that the planes allow to within a tolerance, or `NOWHERE`."""
    found = point
    for row in range(len(planes)):
        if shortfall(plane_at(planes, row), found) > tolerance:
            found = project_on_last(planes[: row + 1], point, tolerance)
    return found


@helper
def project_on_last(planes: Float64Array, point: Point, tolerance: float) -> Point:
    """The nearest point on the last plane that the others allow, or `NOWHERE`."""
    last = plane_at(planes, len(planes) - 1)
    found = foot = _onto(last, point, last.normal)
    for row in range(len(planes) - 1):
        plane = plane_at(planes, row)
        if shortfall(plane, found) > tolerance:
            # Cross products stay square to the normals even where those are nearly parallel.
            along = unit_or(cross(last.normal, plane.normal), ZERO)
            across = cross(along, last.normal)
            if not dot(across, plane.normal) > 0.0:
                return NOWHERE
            found = _on_line(planes[:row], _onto(plane, foot, across), along, tolerance)
            if math.isnan(found[0]):
                break
    return found


@inline
def _on_line(planes: Float64Array, foot: Point, along: Point, tolerance: float) -> Point:
    """The point of a line that the planes allow and that is nearest to `foot`, or `NOWHERE`."""
    least, most, step = -math.inf, math.inf, 0.0
    for row in range(len(planes)):
        plane = plane_at(planes, row)
        needed, rate = shortfall(plane, foot), dot(plane.normal, along)
        if needed - rate * step > tolerance:
            step = needed / rate
            if not (least <= step <= most and abs(step) < math.inf):
                return NOWHERE
        if rate > 0.0:
            least = greater(least, (needed - tolerance) / rate)
        elif rate < 0.0:
            most = lesser(most, (needed - tolerance) / rate)
    return add(foot, scaled(along, step))
