"""Convex hulls of points, and whether a mesh is its own."""

import math

import numpy as np

from carom.runtime.arrays import Array, Float64Array, Int64Array, address
from carom.runtime.lanes import WIDTH
from carom.shapes.bodies import HULL
from carom.shapes.snapshot import Snapshot, take_snapshot

# Points thinner than this, of their length, are flat. It is far below the promised 1e-9.
_FLAT = 1e-12
_SAME_MEASURE = 1e-10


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


def supported_record(snapshot: Snapshot) -> tuple[Array, object]:
    """The record of the hull of a mesh's faces, and the owner of its memory."""
    used = np.flatnonzero(np.bincount(snapshot.faces.ravel()))
    columns = snapshot.vertices[np.resize(used, math.ceil(len(used) / WIDTH) * WIDTH)].T.copy()
    record = snapshot.record.copy()
    record["kind"], record["columns"], record["column_count"] = (
        HULL,
        address(columns),
        columns.shape[1],
    )
    return record, (snapshot, columns)


def is_convex(snapshot: Snapshot) -> bool:
    """Whether it is a solid with the area and the volume of its hull."""
    topology = snapshot.connectivity.topology
    if not (snapshot.solid and topology.closed and len(topology.pieces) == 1):
        return False
    points = snapshot.vertices[np.flatnonzero(np.bincount(snapshot.faces.ravel()))]
    center, size = points.mean(axis=0), np.ptp(points, axis=0).max() or 1

    def measures(triangles: Float64Array) -> Float64Array:
        a, b, c = ((triangles - center) / size).transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        return np.array(
            [np.linalg.norm(normals, axis=1).sum(), np.abs((normals * a).sum(axis=1)).sum()]
        )

    own, hull = measures(snapshot.vertices[snapshot.faces]), measures(points[_hull_faces(points)])
    return bool(np.allclose(own, hull, rtol=_SAME_MEASURE, atol=0))
