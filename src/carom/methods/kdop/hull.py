"""The support of a mesh in a direction, by hill climbing on its convex hull.

A climb is right only on a hull that is truly convex. So the hull is that of the vertices snapped to
a grid, too coarse for Qhull's rounding to matter, and heights are compared as exact integers.
"""

import itertools
from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor
from carom.geometry.vectors import Point, dot, max_norm, point_at, scaled, sum_norm
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array
from carom.runtime.compile.jit import inline
from carom.shapes.topology.welding import used_vertices

# Steps from the centre to the farthest side. A grid point off a plane through three others is then
# at least 2^-26 from it, and Qhull's tolerance is about 2^-38.
_GRID = 2.0**11
_DIRECTION_GRID = 2.0**20
_THICKNESS = np.vstack([np.zeros(3), np.eye(3)])  # added at one vertex, so that no hull is flat
_serials = itertools.count(1)


class Hull(NamedTuple):
    """A convex hull whose vertices are `center + step * points`. The first is an extreme one."""

    points: Float64Array  # (n, 3) integers
    starts: Int32Array  # the neighbours of vertex v are neighbours[starts[v] : starts[v + 1]]
    neighbours: Int32Array
    center: Point
    step: float
    serial: int  # tells hulls apart, and is 0 for none


NO_HULL = Hull(
    np.empty((0, 3)), np.empty(0, np.int32), np.empty(0, np.int32), (0.0, 0.0, 0.0), 0.0, 0
)


def hull_of(vertices: Float64Array, faces: IndexArray, anchor: Anchor) -> Hull:
    from scipy.spatial import ConvexHull

    points = vertices[used_vertices(faces)] * anchor.scale - anchor.origin
    lower, upper = points.min(axis=0), points.max(axis=0)
    center, step = (lower + upper) / 2, max((upper - lower).max() / (2 * _GRID), 2.0**-200)
    points = np.rint((points - center) / step)
    points = np.vstack([points, points[0] + _THICKNESS])
    triangles = ConvexHull(points).simplices
    kept = np.unique(triangles)
    kept = kept[np.lexsort(points[kept].T)]
    numbers = np.empty(len(points), np.int64)
    numbers[kept] = np.arange(len(kept))
    tails, heads = numbers[triangles], numbers[np.roll(triangles, 1, axis=1)]
    edges = np.unique([tails << 32 | heads, heads << 32 | tails])
    starts = edges.searchsorted(np.arange(len(kept) + 1) << 32).astype(np.int32)
    neighbours = (edges & 0xFFFFFFFF).astype(np.int32)
    x, y, z = center.tolist()
    return Hull(points[kept], starts, neighbours, (x, y, z), float(step), next(_serials))


@inline
def climb(hull: Hull, direction: Point, vertex: int) -> tuple[int, float]:
    """The extreme vertex, and a bound on `direction · x` over the mesh.

    The climb starts from the given vertex only if that is above vertex 0. The start is then not
    within the lowest side, the only place below the top with no way up.
    """
    x, y, z = scaled(direction, _DIRECTION_GRID / (max_norm(direction) + 2.0**-900))
    upward = np.rint(x), np.rint(y), np.rint(z)
    if dot(upward, point_at(hull.points, vertex)) <= dot(upward, point_at(hull.points, 0)):
        vertex = 0
    height, last = dot(upward, point_at(hull.points, vertex)), -1
    while vertex != last:
        last = vertex
        for edge in range(hull.starts[last], hull.starts[last + 1]):
            rise = dot(upward, point_at(hull.points, hull.neighbours[edge]))
            if rise > height:
                vertex, height = hull.neighbours[edge], rise
    # Snapping moved a vertex by half a step, and rounding the direction is worth under 2^-7 steps.
    steps = dot(direction, point_at(hull.points, vertex)) + sum_norm(direction)
    return vertex, dot(direction, hull.center) + hull.step * steps
