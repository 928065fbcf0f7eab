"""Meshes drawn in a little, so that those which only touch come apart.

If no vertex moves further than r, the surface sweeps over no point that is deeper than r, and such
points stay inside. So two shrunk solids that do not collide share no ball with a radius above r.
That holds whichever way the vertices move; a good direction only makes more pairs come apart.
"""

import math

import numpy as np

from carom.clash.upright import rows_by_mesh
from carom.geometry.convex.primitives import unit_or
from carom.geometry.vectors import (
    ZERO,
    add,
    cross,
    dot,
    point_at,
    put,
    scaled,
    subtract,
    triangle_at,
)
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import NONZERO_WINDING, UNION_OF_SHELLS, WOUND_INWARD, Bodies, Table
from carom.shapes.snapshot import Snapshot, is_union


def shrunk_table(
    table: Table, rows: Int64Array, distances: Float64Array, workers: int | None
) -> Table:
    """The table with the solids of some rows drawn in, each by up to its distance in the world."""
    records, poses = table.bodies.shapes.copy(), table.bodies.poses
    wound = np.isin(records["inside"][rows], (NONZERO_WINDING, UNION_OF_SHELLS))
    rows, own = rows[wound], distances.copy()
    own[rows] /= np.linalg.norm(poses[rows, :, :3], 2, axis=(1, 2))
    # Instances of a mesh share a shrunk one, if their distances are within a factor of two.
    groups: dict[tuple[Snapshot, int], list[int]] = {}
    for snapshot, members in rows_by_mesh(table, rows).items():
        for row in members:
            groups.setdefault((snapshot, math.frexp(own[row])[1]), []).append(row)
    shrunk = parallel_map(
        lambda key: _shrunk(key[0], own[groups[key]].min()), list(groups), workers
    )
    for members, snapshot in zip(groups.values(), shrunk, strict=True):
        records[members] = snapshot.record
    return table._replace(bodies=Bodies(records, poses), owners=[*table.owners, *shrunk])


def _shrunk(snapshot: Snapshot, distance: float) -> Snapshot:
    vertices, welded = np.zeros_like(snapshot.vertices), snapshot.connectivity.welded
    faces = snapshot.faces
    if is_union(snapshot):
        faces = np.where(snapshot.face_codes[:, None] & WOUND_INWARD, faces[:, ::-1], faces)
    _draw_in(snapshot.vertices, faces, welded, distance, np.zeros_like(vertices), vertices)
    return snapshot.moved(vertices, np.abs(vertices).max(), 1).with_cavities_of(snapshot)


@kernel
def _draw_in(
    vertices: Float64Array,
    faces: IndexArray,
    welded: IndexArray,
    distance: float,
    normals: Float64Array,
    moved: Float64Array,
) -> None:
    """Move each vertex inward along the mean normal of its faces, weighted by their angles."""
    volume, origin = 0.0, point_at(vertices, faces[0, 0])
    for face in range(len(faces)):
        corners = triangle_at(vertices, faces, face)
        area = cross(subtract(corners[1], corners[0]), subtract(corners[2], corners[0]))
        normal = unit_or(area, ZERO)
        volume += dot(area, subtract(corners[0], origin))
        for k in range(3):
            u = subtract(corners[(k + 1) % 3], corners[k])
            v = subtract(corners[(k + 2) % 3], corners[k])
            angle, vertex = math.atan2(dot(area, normal), dot(u, v)), welded[faces[face, k]]
            put(normals[vertex], add(point_at(normals, vertex), scaled(normal, angle)))
    for vertex in range(len(vertices)):
        outward = unit_or(point_at(normals, welded[vertex]), ZERO)
        step = scaled(outward, math.copysign(distance, volume))
        put(moved[vertex], subtract(point_at(vertices, vertex), step))
