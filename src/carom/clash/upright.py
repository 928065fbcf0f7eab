"""Meshes turned to lie along their own axes, with poses that turn them back.

A part that was saved at a slant has long faces whose boxes all overlap, and a search between two
such parts is several times slower. Turning moves a vertex by a few ulps, so it serves measures,
and not answers that must be exact.
"""

from typing import cast

import numpy as np

from carom.bvh.build import face_hierarchy
from carom.geometry.convex.kinds import MESH
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import add, point_at, put, scaled, subtract, triangle_at, triangle_of
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import Bodies, Table
from carom.shapes.snapshot import Snapshot, first_fit

_FEWEST_FACES = 100  # with fewer, no tree is slow
_SAMPLE = 101  # faces; a prime, so as not to fall in step with a pattern in the mesh
_WORTHWHILE = 0.7  # of the area of the faces' boxes


def rows_by_mesh(table: Table, rows: Int64Array) -> dict[Snapshot, list[int]]:
    """The given rows that are meshes, grouped by the snapshot that they are instances of."""
    groups = dict[Snapshot, list[int]]()
    for row in rows[table.bodies.shapes["kind"][rows] == MESH].tolist():
        groups.setdefault(cast(Snapshot, table.owners[row]), []).append(row)
    return groups


def upright_table(table: Table, rows: Int64Array, workers: int | None) -> Table:
    """The table with the meshes of some rows turned, where that shrinks their faces' boxes."""
    records, poses, owners = table.bodies.shapes.copy(), table.bodies.poses.copy(), [*table.owners]
    groups = rows_by_mesh(table, rows[records["face_count"][rows] >= _FEWEST_FACES])
    turned = parallel_map(_upright, list(groups), workers)
    for members, found in zip(groups.values(), turned, strict=True):
        if found is not None:
            snapshot, axes = found
            records[members], poses[members, :, :3] = snapshot.record, poses[members, :, :3] @ axes
            for row in members:
                owners[row] = snapshot
    return table._replace(bodies=Bodies(records, poses), owners=owners)


def _upright(snapshot: Snapshot) -> tuple[Snapshot, Float64Array] | None:
    """The mesh along the principal axes of its edges, and the matrix that turns it back."""
    faces, moments = snapshot.faces, np.zeros((3, 3))
    _add_moments(snapshot.vertices, faces, snapshot.tree.scale, moments)
    axes = np.linalg.eigh(moments).eigenvectors
    sample = snapshot.vertices[faces[:: len(faces) // _SAMPLE | 1]] * snapshot.tree.scale
    x, y, z = np.ptp([sample @ axes, sample], axis=2).T
    after, before = (x * y + y * z + z * x).sum(axis=0)
    if not after < _WORTHWHILE * before:
        return None
    vertices = np.empty_like(snapshot.vertices)
    _turn(snapshot.vertices, np.ascontiguousarray(axes), vertices)
    hierarchy, extent = face_hierarchy(vertices, faces, 1), np.abs(vertices).max()
    turned = first_fit(vertices, extent, snapshot.marked_solid, snapshot.connectivity, hierarchy, 1)
    return turned.with_cavities_of(snapshot), axes


@kernel
def _add_moments(
    vertices: Float64Array, faces: IndexArray, scale: float, sums: Float64Array
) -> None:
    for face in range(len(faces)):
        corners = triangle_at(vertices, faces, face)
        for k in range(3):
            edge = scaled(subtract(corners[(k + 1) % 3], corners[k]), scale)
            for axis in range(3):
                put(sums[axis], add(point_at(sums, axis), scaled(edge, edge[axis])))


@kernel
def _turn(vertices: Float64Array, axes: Float64Array, turned: Float64Array) -> None:
    """Multiply by the axes. Unlike a library's product, this keeps equal vertices equal."""
    matrix = transposed(triangle_of(axes))
    for k in range(len(vertices)):
        put(turned[k], apply(matrix, point_at(vertices, k)))
