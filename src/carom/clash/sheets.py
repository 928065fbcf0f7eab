"""How far two surfaces that cross reach through each other."""

import numpy as np

from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.geometry.clipping import put_triangle
from carom.geometry.prisms import triangle_axes
from carom.geometry.vectors import dot, point_at, subtract
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.shapes.bodies import Bodies, body_at, world_triangle


def crossing_depth(bodies: Bodies, a: int, b: int) -> float:
    """For two rows that are surfaces: the least that either reaches to one side of the other.

    A vertex is measured by its height over the plane of the nearest face. That is exact for flat
    sheets, and an estimate for curved ones. The result is 0 if neither has vertices on both sides.
    """
    depths = []
    for row, other in ((a, b), (b, a)):
        corners = np.empty((bodies.shapes["face_count"][row], 3, 3))
        _list_corners(bodies, row, corners)
        points, wall = corners.reshape(-1, 3), Bodies(bodies.shapes[[other]], bodies.poses[[other]])
        heights, faces = nearest_faces(wall, points, 1)
        _measure_heights(wall, points, faces, heights)
        depths.append(min(heights.max(), -heights.min()))
    return float(min((depth for depth in depths if depth > 0), default=0.0))


@kernel
def _list_corners(bodies: Bodies, row: int, corners: Float64Array) -> None:
    body = body_at(bodies, row)
    for face in range(len(corners)):
        put_triangle(corners[face], world_triangle(body, face))


@kernel
def _measure_heights(
    wall: Bodies, points: Float64Array, faces: Int64Array, heights: Float64Array
) -> None:
    body = body_at(wall, 0)
    for k in range(len(points)):
        triangle = world_triangle(body, faces[k])
        heights[k] = dot(triangle_axes(triangle)[2], subtract(point_at(points, k), triangle[0]))
