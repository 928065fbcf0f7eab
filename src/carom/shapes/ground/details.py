"""What kernels read of points, curves, voxels and height fields, beyond what a mesh has.

| kind | a row of `faces` | `details` |
|---|---|---|
| `POINTS` | the start of an edge, then its end twice | a float64 radius per row |
| `VOXELS` | the lower corner twice, then the upper one | `exposed_tree`, then `exposed_sides` |
| `HEIGHT_FIELD` | a triangle of the terrain, or after those one of a wall | one `GRID` |

Curves have the kind `POINTS` too, since a point is an edge from its centre to itself.

The BVH bounds whole balls, so `Body.radius` is 0 and one large ball slows no search among the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.bvh.volumes import Bvh
from carom.geometry.convex.kinds import HEIGHT_FIELD, POINTS, is_compound
from carom.geometry.convex.primitives import square_to, unit_or
from carom.geometry.transforms import UNTURNED, Matrix
from carom.geometry.vectors import ZERO, Point, cross, point_at, same, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import array_at, int64
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import NO_FACE, Body

# A height field's first vertices are its samples, row by row. Its walls are triangles for a short
# way down. They overlap the shaft, the endless box under the footprint, which is in no BVH.
GRID = np.dtype([("rows", np.int64), ("columns", np.int64), ("shaft_top", np.float64)])

SIDES = 6  # of a voxel: the lower and the upper one along x, then along y, then along z
_NODE_BYTES = 4 * WIDTH  # in `Bvh.children`


class Solid(NamedTuple):
    """A capsule or a voxel in its body's frame: a core between two points, grown by a radius."""

    start: Point
    end: Point
    radius: float


@inline
def solid_at(body: Body, face: int) -> Solid:
    ends, radii = body.faces[face], array_at(body.details, (len(body.faces),), np.float64)
    radius = radii[face] if body.kind == POINTS else 0.0
    return Solid(point_at(body.vertices, ends[0]), point_at(body.vertices, ends[2]), radius)


@helper
def _axes_along(way: Point) -> Matrix:
    z = unit_or(way, ZERO)
    x = square_to(z)
    return x, cross(z, x), z


@inline
def capsule_axes(capsule: Solid) -> Matrix:
    """As rows, with z from its start to its end."""
    start, end, _ = capsule
    return UNTURNED if same(start, end) else _axes_along(subtract(end, start))


@inline
def exposed_tree(body: Body) -> Bvh:
    """The BVH of points or voxels, with empty lanes for the voxels that are wholly buried."""
    children, volumes, origins, scale, axes = body.tree
    if body.kind != POINTS:
        children = array_at(body.details, (len(children), WIDTH), np.int32)
    return Bvh(children, volumes, origins, scale, axes)


@inline
def exposed_sides(voxels: Body, face: int) -> int:
    """A bit for each of the `SIDES` of a voxel that no other covers."""
    start = voxels.details + _NODE_BYTES * len(voxels.tree.children)
    return int64(array_at(start, (len(voxels.faces),), np.uint8)[face])


@inline
def grid_of(field: Body) -> Any:
    return array_at(field.details, (1,), GRID)[0]


@inline
def shaft_corners(field: Body) -> tuple[Point, Point]:
    """The lower and the upper corner of a height field's shaft, in its own frame."""
    grid = grid_of(field)
    first, last = (
        point_at(field.vertices, 0),
        point_at(field.vertices, grid.rows * grid.columns - 1),
    )
    return (first[0], first[1], -np.inf), (last[0], last[1], grid.shaft_top)


@inline
def reported_face(body: Body, face: int) -> int:
    """An element's number in a result. A convex shape, and a height field's walls, have none."""
    if body.kind == HEIGHT_FIELD:
        grid = grid_of(body)
        return face if face < 2 * (grid.rows - 1) * (grid.columns - 1) else NO_FACE
    return face if is_compound(body.kind) else NO_FACE
