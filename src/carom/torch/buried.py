"""The depth of points that are inside a solid of several shells, and nearest to a buried face.

The way out of such a solid often ends on a crease or a corner where the faces of different shells
cross. The depth is then the distance to the line or the point that the faces' planes share.
"""

from typing import NamedTuple

import numpy as np

from carom.queries.contacts import contacts
from carom.shapes.mesh import Mesh
from carom.torch.lengths import dot, unit_or
from carom.torch.tensors import Tensor, beside, pytorch

# How far the end of a way out may be from a face that it is on: a share of the mesh's size, above
# the cracks that the skin closes, and one of the coordinates, for their rounding.
_OF_SIZE, _OF_COORDINATES = 2.0**-36, 2.0**-46


class Exits(NamedTuple):
    """The faces at the end of each way out."""

    ways: Tensor  # (k,): the number of a way
    corners: Tensor  # (k, 3): the vertex numbers of one of its faces
    tolerance: float


def exit_tolerance(bounds: Tensor) -> float:
    size, extent = (bounds[1] - bounds[0]).max(), bounds.abs().max()
    return float(_OF_SIZE * size + _OF_COORDINATES * extent)


def find_exits(mesh: Mesh, ends: Tensor, tolerance: float, workers: int | None) -> Exits:
    """Each end stands in as a face of no size, in a group of its own so that none are welded."""
    numbers = np.arange(len(ends))
    dots = Mesh(ends, np.repeat(numbers[:, None], 3, axis=1), workers=workers)
    groups = np.r_[numbers, np.full(len(mesh.vertices), -1)]
    near = contacts(dots, mesh, within=tolerance, groups=groups, workers=workers)
    fours = beside(ends, near.vertices)[beside(ends, near.kind) == near.VERTEX_FACE]
    return Exits(fours[:, 0], fours[:, 1:] - len(ends), tolerance)


def depths(vertices: Tensor, points: Tensor, exits: Exits) -> Tensor:
    """(n,): the distance from each point to what the planes of its exit share.

    The point is projected onto one plane after another, each time the furthest, and within those
    before. That is Gram and Schmidt's process with pivoting. Three planes leave only a point.
    """
    torch, ways = pytorch(), exits.ways
    a, b, c = (vertices[column] for column in exits.corners.T)
    normals = unit_or(torch.linalg.cross(unit_or(b - a, 0.0), unit_or(c - a, 0.0)), 0.0)
    heights, step = dot(normals, points[ways] - a), torch.zeros_like(points)
    for _ in range(3):
        ranked = heights.detach()[:, 0].abs().argsort()
        ranks = torch.zeros_like(points[:, 0], dtype=torch.int64)
        places = torch.arange(len(ways), device=ways.device)
        furthest = ranked[ranks.scatter_reduce(0, ways[ranked], places, "amax")]
        is_off = heights.detach()[furthest].abs() > exits.tolerance
        axis = unit_or(normals[furthest] * is_off, 0.0)
        length = torch.where(is_off, dot(axis, normals[furthest]), 1.0)
        move = axis * (heights[furthest] / length)
        step, heights = step + move, heights - dot(normals, move[ways])
        normals = normals - axis[ways] * dot(normals, axis[ways])
    return dot(unit_or(step, 0.0), step)[:, 0]
