"""The part of a height field's endless shaft that another body can reach, as a body of its own.

It is one voxel, made on the stack for each pair. So every search serves it, and its size follows
the other body and not some depth that was chosen beforehand.
"""

import numpy as np

from carom.bvh.build import EMPTY
from carom.bvh.fitting import LEAST_RADIUS
from carom.bvh.volumes import NODE_ROWS, Bvh, set_lone_box
from carom.geometry.convex.kinds import HALF_SPACE, HEIGHT_FIELD, VOXELS
from carom.geometry.rays import power_to_one
from carom.geometry.transforms import transposed
from carom.geometry.vectors import ZERO, add, dot, greater, lesser, max_norm, put, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import address_of, array_at, int64
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import NOTHING, Body
from carom.shapes.convex_sets import slot_box_set
from carom.shapes.ground.details import shaft_corners

# Where each array starts in the room, in bytes. The volumes come first.
_CHILDREN = 4 * NODE_ROWS * WIDTH
_VERTICES = _CHILDREN + 4 * WIDTH
_FACES = _VERTICES + 8 * 6
SHAFT_NUMBERS = _FACES // 8 + 2  # the float64 of room that `shaft_between` needs


@inline
def levels_of(field: Body, other: Body) -> tuple[float, float]:
    """Heights in the field's frame between which a bounded body lies."""
    box, up = slot_box_set(other, 0), transposed(field.pose.linear)[2]
    middle, reach = dot(up, subtract(box.origin, field.pose.shift)), box.extent + box.radius
    return middle - reach, middle + reach


@inline
def nears_shaft(a: Body, b: Body, distance: float) -> bool:
    """Whether one is a height field, and the other is bounded and may come so near to its shaft."""
    if (a.kind == HEIGHT_FIELD) == (b.kind == HEIGHT_FIELD):
        return False
    field, other = (a, b) if a.kind == HEIGHT_FIELD else (b, a)
    is_bounded = other.kind != HALF_SPACE and len(other.faces) > 0
    return is_bounded and levels_of(field, other)[0] - shaft_corners(field)[1][2] <= distance


@inline
def with_shaft(a: Body, b: Body, room: Float64Array) -> tuple[Body, Body]:
    """Both bodies, with a piece of the shaft in place of the one that is a height field."""
    field, other = (a, b) if a.kind == HEIGHT_FIELD else (b, a)
    low, high = levels_of(field, other)
    shaft = shaft_between(field, low, high, room)
    return (shaft, b) if a.kind == HEIGHT_FIELD else (a, shaft)


@helper
def shaft_between(field: Body, low: float, high: float, room: Float64Array) -> Body:
    """A piece of the shaft that holds the nearest point to every point between two heights."""
    (left, front, _), (right, back, top) = shaft_corners(field)
    spare = greater(right - left, back - front)  # far more than the rounding of the heights
    lower = left, front, lesser(low, top) - spare
    upper = right, back, lesser(high + spare, top)

    at = address_of(room)
    children = array_at(at + _CHILDREN, (1, WIDTH), np.int32)
    vertices = array_at(at + _VERTICES, (2, 3), np.float64)
    faces = array_at(at + _FACES, (1, 3), np.uint32)
    for lane in range(WIDTH):
        children[0, lane] = EMPTY if lane else ~0
    put(vertices[0], lower)
    put(vertices[1], upper)
    put(faces[0], (0, 0, 1))

    scale = 0.5 * power_to_one(greater(greater(max_norm(lower), max_norm(upper)), 2.0**-1000))
    volumes = array_at(at, (1, NODE_ROWS, WIDTH), np.float32)
    origins = array_at(at, (1, NODE_ROWS * WIDTH // 2), np.float64)
    tree = Bvh(children, volumes, origins, scale, field.tree.axes[:0])
    half = scaled(subtract(upper, lower), 0.5 * scale)
    center = scaled(add(lower, upper), 0.5 * scale)
    set_lone_box(tree, center, half, greater(max_norm(half), LEAST_RADIUS))
    return Body(
        int64(NOTHING),
        vertices,
        faces,
        field.components,
        tree,
        field.pose,
        int64(VOXELS),
        ZERO,
        0.0,
        field.support_table,
        field.boundary,
        field.facing,
        np.inf,
        int64(0),
        int64(0),
        int64(0),
    )
