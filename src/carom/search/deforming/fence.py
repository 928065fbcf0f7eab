"""Planes round a convex body. They cull what its upright box cannot, as beside a tilted floor."""

from carom.bvh.swept import corners_at
from carom.geometry.convex.kinds import HALF_SPACE, is_compound
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.transforms import ALLOWANCE
from carom.geometry.vectors import (
    ZERO,
    Point,
    absolute,
    add,
    dot,
    put,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.simd.lanes import bits
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import shape_set

# A plane is its unit normal, and the body's greatest height along that at two times.
_TOPS, _PLANE_NUMBERS = 3, 5
FENCE_NUMBERS = 6 * _PLANE_NUMBERS
_HEIGHT_ERROR = 2.0**-46  # of the coordinates in a dot product, and of a half-space's normal


@inline
def _top(shape: ConvexSet, normal: Point) -> float:
    top = dot(normal, shape.origin) + _HEIGHT_ERROR * sum_norm(shape.origin) + shape.error
    if shape.kind == HALF_SPACE:
        return top
    return (
        top
        + height_along(shape, normal)
        + shape.radius
        + (ALLOWANCE - 1.0) * (shape.extent + shape.radius)
    )


@helper
def fence(before: Body, after: Body, is_turning: bool, planes: Float64Array) -> int:
    """Write the planes square to the body's own axes, and return how many numbers those are."""
    if is_compound(before.kind) or (before.kind == HALF_SPACE and is_turning):
        return 0
    first, last = shape_set(before), shape_set(after)
    count = 1 if before.kind == HALF_SPACE else 6
    for k in range(count):
        normal = unit_or(scaled(first.axes[2 - (k >> 1)], -1.0 if k & 1 else 1.0), ZERO)
        plane = planes[k * _PLANE_NUMBERS :]
        put(plane, normal)
        plane[_TOPS], plane[_TOPS + 1] = _top(first, normal), _top(last, normal)
    return count * _PLANE_NUMBERS


@inline
def within_fence(boxes: Float64Array, lanes: int, planes: Float64Array, room: float) -> int:
    """Those of some moving boxes that no plane keeps more than `room` away at both times."""
    for at in range(0, len(planes), _PLANE_NUMBERS):
        normal, near = (planes[at], planes[at + 1], planes[at + 2]), 0
        for moment in range(2):
            lower, negated = corners_at(boxes, moment)
            center, half = scaled(subtract(lower, negated), 0.5), scaled(add(lower, negated), -0.5)
            lowest = dot(center, normal) - dot(half, absolute(normal))
            error = _HEIGHT_ERROR * (sum_norm(center) + sum_norm(half))
            near |= bits(lowest - error <= planes[at + _TOPS + moment] + room)
        lanes &= near
    return lanes
