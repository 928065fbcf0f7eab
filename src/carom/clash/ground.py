"""Voxels and height fields are judged as closed meshes, and points and curves by their depth."""

from functools import partial
from typing import NamedTuple, cast

import numpy as np

from carom.backends.cpu.points.closest import closest_points
from carom.backends.select import CPU
from carom.backends.union_distance import distances_to_outside
from carom.bvh.build import face_hierarchy
from carom.geometry.convex.kinds import HEIGHT_FIELD, MESH, UNBOUNDED, VOXELS
from carom.runtime.arrays import Float64Array, IndexArray
from carom.search.probes.point_body import NO_LIMIT
from carom.shapes.bodies import Bodies, Table, lone_table
from carom.shapes.body_bounds import body_boxes
from carom.shapes.ground.details import SIDES
from carom.shapes.ground.height_field import PackedField
from carom.shapes.ground.packing import Packed
from carom.shapes.ground.terrain import walled_triangles
from carom.shapes.ground.voxels import PackedVoxels
from carom.shapes.kept import kept
from carom.shapes.poses import posed_vertices
from carom.shapes.snapshot import Snapshot, first_fit
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.welding import Topology, find_components, weld_vertices

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
# The depth along an edge is found to this share, by halving the most promising pieces so often.
_DEPTH_PRECISION, _HALVINGS, _FEWEST_PIECES = 0.01, 24, 1024


def as_meshes(table: Table, clearance: float, workers: int | None) -> Table:
    """The table with a solid mesh for each body of voxels, and for each height field."""
    rows = np.flatnonzero(np.isin(table.bodies.shapes["kind"], (VOXELS, HEIGHT_FIELD)))
    if not len(rows):
        return table
    records, owners = table.bodies.shapes.copy(), [*table.owners]
    is_bounded = ~np.isin(records["kind"], UNBOUNDED) & (records["face_count"] > 0)
    boxes = body_boxes(table.bodies, 0.0)[is_bounded]
    for row in rows.tolist():
        if isinstance(packed := owners[row], PackedVoxels):
            mesh = kept(packed, __name__, "surface", partial(_voxel_surface, packed, workers))
        else:
            field = cast(PackedField, packed)
            base = _base_under(field, table.bodies.poses[row], boxes, clearance)
            mesh = _closed_terrain(field, base, workers)
        records[row], owners[row] = mesh.record[0], mesh
    return table._replace(bodies=Bodies(records, table.bodies.poses), owners=owners)


def _solid(vertices: Float64Array, faces: IndexArray, workers: int | None) -> Snapshot:
    """For faces that are known to be closed, and to wind outward."""
    welded, extent = weld_vertices(vertices), np.abs(vertices).max(initial=0)
    connectivity = Connectivity(faces, welded, Topology(True, True, find_components(faces, welded)))
    hierarchy = face_hierarchy(vertices, faces, workers)
    return first_fit(vertices, extent, True, connectivity, hierarchy, workers)


def _voxel_surface(voxels: PackedVoxels, workers: int | None) -> Snapshot:
    squares = []
    for side in range(SIDES):
        axis, is_upper = divmod(side, 2)
        corners = np.column_stack([np.full(4, is_upper), _SQUARE if is_upper else _SQUARE[::-1]])
        cells = voxels.indices[voxels.sides >> side & 1 != 0]
        squares.append(cells[:, None] + np.roll(corners, axis, axis=1))
    vertices = np.vstack(squares).reshape(-1, 3) * voxels.size
    numbers = np.arange(len(vertices), dtype=np.uint32).reshape(-1, 4)
    return _solid(vertices, numbers.take([0, 1, 2, 0, 2, 3], axis=1).reshape(-1, 3), workers)


def _base_under(
    field: PackedField, pose: Float64Array, boxes: Float64Array, clearance: float
) -> float:
    """A level so far under all that is near the field that a wall is always nearer than it."""
    xs, ys, heights = field.terrain
    middles = ((boxes[:, :3] + boxes[:, 3:]) / 2 - pose[:, 3]) @ pose[:, :3]
    halves, half = (
        (boxes[:, 3:] - boxes[:, :3]) / 2 @ abs(pose[:, :3]),
        np.array([xs[-1], ys[-1]]) / 2,
    )
    is_near = (abs(middles[:, :2] - half) <= halves[:, :2] + 2 * half + clearance).all(axis=1)
    return (middles - halves)[is_near, 2].min(initial=heights.min()) - 2 * half.min()


def _closed_terrain(field: PackedField, base: float, workers: int | None) -> Snapshot:
    vertices, faces = walled_triangles(field.terrain, base)
    feet = np.arange(field.terrain.heights.size, len(vertices), dtype=np.uint32)
    bottom = np.column_stack([np.full_like(feet, len(vertices)), np.roll(feet, -1), feet])
    middle = field.terrain.xs[-1] / 2, field.terrain.ys[-1] / 2, base
    return _solid(np.vstack([vertices, middle]), np.vstack([faces, bottom]), workers)


class Intrusion(NamedTuple):
    depth: float  # of the capsule that reaches furthest into the other body
    point: Float64Array  # of both
    is_whole: bool  # whether every capsule is inside the other body


def intrusion(table: Table, cloud: int, other: int, box: Float64Array) -> Intrusion | None:
    """For a row of points or curves and any other row, which can meet only in a (2, 3) box."""
    arrays, (shapes, poses) = cast(Packed, table.owners[cloud]).arrays, table.bodies
    ends = posed_vertices(arrays["vertices"], poses, cloud)[0][arrays["faces"][:, :2]]
    reach = arrays["details"][:, None]
    is_near = (ends.max(axis=1) + reach >= box[0]) & (ends.min(axis=1) - reach <= box[1])
    rows = np.flatnonzero(is_near.all(axis=1))
    if not len(rows):
        return None
    record, pose, radii = shapes[other : other + 1], poses[other : other + 1], reach[rows, 0]
    body = lone_table(record, table.owners[other], pose, None, record["kind"][0] == MESH)
    lowest, center, radius = _least_along(body, ends[rows], -radii, 1.0)
    point = (
        closest_points(body, center[None], NO_LIMIT, 1).point[0] if lowest + radius > 0 else center
    )
    is_whole = len(rows) == len(ends) and lowest + 2 * radius < 0
    return Intrusion(-lowest, point, is_whole and _least_along(body, ends, -radii, -1.0)[0] > 0)


def _least_along(
    body: Table, ends: Float64Array, offsets: Float64Array, sign: float
) -> tuple[float, Float64Array, float]:
    """The least of `sign * height + offset` along (n, 2, 3) edges, where it is, and -offset there.

    A height changes no faster than the way along an edge, which bounds it on each piece.
    """
    least, most = (np.inf, ends[0, 0], 0.0), max(_FEWEST_PIECES, len(ends))
    for _ in range(_HALVINGS):
        middles = ends.mean(axis=1)
        values = sign * distances_to_outside(CPU, body, middles, 1) + offsets
        if values[k := int(values.argmin())] < least[0]:
            least = float(values[k]), middles[k], -float(offsets[k])
        bounds = values - np.linalg.norm(ends[:, 1] - middles, axis=1)
        kept = np.flatnonzero(bounds < min(least[0] - _DEPTH_PRECISION * abs(least[0]), 0))
        if not len(kept := kept[bounds[kept].argsort()[:most]]):
            break
        ends = np.stack([ends[kept].reshape(-1, 3), middles[kept].repeat(2, axis=0)], axis=1)
        offsets = offsets[kept].repeat(2)
    return least
