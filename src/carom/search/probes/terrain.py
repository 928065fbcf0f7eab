"""A point or a ray against what a height field has besides triangles: its inside and its shaft."""

import math

import numpy as np

from carom.bvh.overlap import posing_error
from carom.geometry.convex.passages import box_passage
from carom.geometry.convex.primitives import Foot, box_foot
from carom.geometry.predicates import orient3d
from carom.geometry.rays import Ray
from carom.geometry.transforms import FLOAT64_ERROR, apply, transposed
from carom.geometry.triangles import line_pierces
from carom.geometry.vectors import Point, add, greater, lesser, max_norm, norm, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper
from carom.runtime.primitives import flattened, int64
from carom.shapes.bodies import Body, world_triangle
from carom.shapes.ground.details import grid_of, shaft_corners

ABOVE = 1  # as `side_of_terrain` says of a point that the field does not hold


@helper
def _cells_round(
    lines: Float64Array, stride: int, cells: int, place: float, error: float
) -> tuple[int, int]:
    """A range that has the cells near a coordinate. The grid's lines are every `stride` numbers."""
    share = (place - lines[0]) / (lines[cells * stride] - lines[0])
    # The guess may be off by one, as the outermost cells of an inset field are narrow.
    first = last = int64(lesser(greater(share * cells, 0.0), cells - 1.0))
    while first > 0 and place - error <= lines[first * stride]:
        first -= 1
    while last < cells - 1 and place + error >= lines[(last + 1) * stride]:
        last += 1
    return first, last + 1


@helper
def side_of_terrain(field: Body, point: Point) -> int:
    """-1 under the terrain, 0 on it, and `ABOVE` over or beside it. Exact for the posed triangles.

    The vertical line through the point finds its triangle, among the cells that rounding allows.
    """
    grid, numbers, axes = grid_of(field), flattened(field.vertices), transposed(field.pose.linear)
    x, y, _ = apply(axes, subtract(point, field.pose.shift))
    error = 4.0 * (posing_error(field.tree, field.pose) + FLOAT64_ERROR * max_norm(point))
    overhead = add(point, scaled(axes[2], error / FLOAT64_ERROR))
    rows, columns = grid.rows - 1, grid.columns - 1
    first_row, row_stop = _cells_round(numbers, 3 * grid.columns, rows, x, error)
    first, stop = _cells_round(numbers[1:], int64(3), columns, y, error)
    for row in range(first_row, row_stop):
        for face in range(2 * (row * columns + first), 2 * (row * columns + stop)):
            a, b, c = triangle = world_triangle(field, face)
            if line_pierces(point, overhead, triangle):
                return orient3d(a, b, c, point)
    return int64(ABOVE)


@helper
def shaft_foot(field: Body, point: Point) -> Foot:
    """The closest point of the shaft's four walls, in the field's frame. The height has no sign."""
    lower, upper = shaft_corners(field)
    x, y = 0.5 * (lower[0] + upper[0]), 0.5 * (lower[1] + upper[1])
    half = upper[0] - x, upper[1] - y, math.inf
    aside, foot, normal = box_foot(half, (point[0] - x, point[1] - y, 0.0))
    level = lesser(point[2], upper[2])
    return Foot(norm((aside, 0.0, point[2] - level)), (x + foot[0], y + foot[1], level), normal)


@helper
def shaft_time(field: Body, ray: Ray) -> float:
    """When a ray in the field's frame first crosses a wall of the shaft, or inf."""
    lower, (right, back, top) = shaft_corners(field)
    enters, leaves = box_passage(lower, (right, back, math.inf), ray)
    for time in (enters, leaves):
        if 0.0 <= time < np.inf and ray.origin[2] + time * ray.direction[2] <= top:
            return time
    return np.inf
