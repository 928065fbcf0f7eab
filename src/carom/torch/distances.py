"""Signed distances to a mesh, and the distances of its contacts, as differentiable tensors."""

from functools import partial
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from carom.queries import points as point_queries
from carom.queries.contacts import contacts
from carom.runtime.checks import DEFAULT_MAX_PAIRS, length
from carom.runtime.errors import InputError
from carom.shapes.mesh import Mesh
from carom.torch.buried import Exits, depths, exit_tolerance, find_exits
from carom.torch.lengths import gap_lengths, with_value
from carom.torch.tensors import (
    Tensor,
    beside,
    faces_for,
    pytorch,
    read_coordinates,
    rowwise,
    searched,
)

# Of the coordinates. A signed distance is exactly 0 on a face, where an unsigned one is rounded.
_ROUNDING = 2.0**-24


def signed_distance(
    vertices: Tensor,
    faces: ArrayLike,
    points: Tensor,
    *,
    solid: bool | None = None,
    workers: int | None = None,
) -> Tensor:
    """`carom.signed_distance` of points to a mesh, differentiable in the vertices and the points.

    `vertices` is (v, 3) and `points` is (n, 3), which gives (n,). If either or both have a leading
    batch axis, so has the result. `faces`, (m, 3), serves the whole batch, and `solid` is as for
    `Mesh`: a mesh with holes has no inside without it.
    """
    (vertices, points), dtype = read_coordinates(vertices=vertices, points=points)
    measure = partial(_signed_distance, faces_for(vertices, faces), solid, workers)
    if vertices.ndim == 2 or (len(vertices) == 1 and points.ndim == 3):
        distances = measure(vertices.flatten(end_dim=-2), points.flatten(end_dim=-2))
        return distances.reshape(points.shape[:-1]).to(dtype)
    if points.ndim == 3 and len(points) not in (1, len(vertices)):
        raise InputError(
            f"vertices is a batch of {len(vertices)} and points is one of {len(points)};"
            " they are paired row by row"
        )
    points = points.expand(len(vertices), -1, 3)
    rows = rowwise(measure, vertices, points)
    return (pytorch().stack(rows) if rows else points[..., 0] + vertices.sum()).to(dtype)


class _Nearest(NamedTuple):
    distance: Tensor
    corners: Tensor
    barycentric: Tensor
    gradient: Tensor
    buried: Tensor  # the rows whose way out does not end at the closest point
    exits: Exits | None


def _find_nearest(
    solid: bool | None, workers: int | None, vertices: Tensor, faces: Any, points: Tensor
) -> _Nearest | None:
    mesh = Mesh(vertices, faces, solid=solid, workers=workers)
    distance = beside(points, point_queries.signed_distance(mesh, points, workers=workers))
    if not len(mesh.faces):
        return None
    # The second search is short, since it knows how far to look.
    bounds = beside(points, mesh.bounds)
    reach = distance.abs() + _ROUNDING * bounds.abs().max()
    found = point_queries.closest_points(mesh, points, max_distance=reach, workers=workers)
    gradient, tolerance = beside(points, found.gradient), exit_tolerance(bounds)
    ends = points - distance[:, None] * gradient
    is_elsewhere = ((ends - beside(points, found.point)).abs() > tolerance).any(dim=1)
    buried = (is_elsewhere & (distance < -tolerance)).nonzero()[:, 0]
    exits = find_exits(mesh, ends[buried], tolerance, workers) if len(buried) else None
    corners = beside(points, mesh.faces[found.face])
    return _Nearest(distance, corners, beside(points, found.barycentric), gradient, buried, exits)


def _signed_distance(
    faces: Any, solid: bool | None, workers: int | None, vertices: Tensor, points: Tensor
) -> Tensor:
    torch = pytorch()
    found = searched(partial(_find_nearest, solid, workers), vertices, faces, points)
    if found is None:
        return (points[:, 0] + vertices.sum()) * 0.0 + torch.inf
    own = torch.arange(len(points), device=points.device)[:, None] + len(vertices)
    fours = torch.cat([found.corners, own], dim=1)
    weights = torch.cat([-found.barycentric, torch.ones_like(own)], dim=1)
    together = torch.cat([vertices, points])
    distance = gap_lengths(together, fours, weights, found.distance, found.gradient)
    if found.exits is None:
        return distance
    smooth = -depths(vertices, points[found.buried], found.exits)
    return distance.index_put((found.buried,), with_value(found.distance[found.buried], smooth))


def contact_distances(
    vertices: Tensor,
    faces: ArrayLike,
    within: float,
    *,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Tensor:
    """The distances of `carom.contacts` of a mesh with itself, differentiable in the vertices.

    `vertices` is (v, 3), which gives (k,), in the order of `contacts`. A batch, (b, v, 3), gives
    (b, k) for the largest k, and shorter rows are filled up with `within`, at which a penalty or a
    barrier is zero. A pair that touches has no direction, and so no gradient.
    """
    torch, within = pytorch(), length(within, "within")
    (vertices,), dtype = read_coordinates(vertices=vertices)

    def find(vertices: Tensor, faces: Any) -> list[Tensor]:
        mesh = Mesh(vertices, faces, workers=workers)
        near = contacts(mesh, within=within, max_pairs=max_pairs, workers=workers)
        return [beside(vertices, x) for x in (near.vertices, near.weights, near.distance)]

    def measure(vertices: Tensor) -> Tensor:
        return gap_lengths(vertices, *searched(find, vertices, corners))

    corners = faces_for(vertices, faces)
    if vertices.ndim == 2:
        return measure(vertices).to(dtype)
    rows = rowwise(measure, vertices)
    most = max(map(len, rows), default=0)
    rows = [torch.cat([row, row.new_full((most - len(row),), within)]) for row in rows]
    return (torch.stack(rows) if rows else vertices[:, :0, 0]).to(dtype)
