"""Convex hulls: the faces of one, and its record in a table of bodies."""

import numpy as np

from carom.geometry.convex.kinds import HULL
from carom.runtime.arrays import Array, Float64Array, Int64Array, address
from carom.shapes.snapshot import Snapshot, take_snapshot
from carom.shapes.support_tables import support_table
from carom.shapes.topology.facets import with_facets
from carom.shapes.topology.welding import used_vertices

# Points thinner than this, of their length, are flat. It is far below the promised 1e-9.
_FLAT = 1e-12


def hull_snapshot(points: Float64Array) -> Snapshot:
    """The hull as a solid mesh whose faces wind outward. A flat hull is one sheet of faces."""
    corners = _hull_faces(points) if len(points) else np.empty((0, 3), np.int64)
    used, faces = np.unique(corners, return_inverse=True)
    reach = np.abs(points).max(initial=0)
    return take_snapshot(points[used], reach, faces.reshape(-1, 3).astype(np.uint32), None, 1)


def _hull_faces(points: Float64Array) -> Int64Array:
    from scipy.spatial import ConvexHull

    # Stretching to a round cloud changes no face of the hull, and lets Qhull resolve a thin one.
    centred = points - points[0]
    centred /= np.abs(centred).max() or 1
    centred -= centred.mean(axis=0)
    rounded, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    dimensions = np.count_nonzero(lengths > _FLAT * lengths[0])
    if dimensions < 2:
        return np.array([[rounded[:, 0].argmin(), *[rounded[:, 0].argmax()] * 2]])
    hull = ConvexHull(rounded[:, :dimensions])
    if dimensions == 2:
        ring = hull.vertices
        return np.column_stack([np.full(len(ring) - 2, ring[0]), ring[1:-1], ring[2:]])
    inward = np.linalg.det(rounded[hull.simplices]) * np.linalg.det(axes) < 0
    return np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)


def hull_record(
    snapshot: Snapshot, *, one_list: bool = False, is_hull: bool = False
) -> tuple[Array, Float64Array]:
    """The record of the hull of a mesh's faces. Keep the snapshot and the returned table alive.

    If the mesh `is_hull` itself, the table also gets its facets, which manifolds need.
    """
    record = snapshot.record.copy()
    record["kind"] = HULL
    if not len(snapshot.faces):
        return record, np.empty(0)
    faces = snapshot.connectivity.welded[snapshot.faces]
    used = used_vertices(faces)
    table = support_table(snapshot.vertices[used], one_list=one_list)
    numbers, record["size"] = table.numbers, table.half_widths
    if is_hull:
        numbers = with_facets(numbers, snapshot.vertices, faces, used[table.listed])
    record["support_table"], record["support_table_length"] = address(numbers), len(numbers)
    return record, numbers
