"""Convex hulls of points, and whether a mesh is its own."""

import math

import numpy as np

from carom.geometry.convex.kinds import HULL
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array, address
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.snapshot import Snapshot, take_snapshot
from carom.shapes.topology.welding import used_vertices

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
    used = used_vertices(snapshot.faces)
    columns = snapshot.vertices[np.resize(used, math.ceil(len(used) / WIDTH) * WIDTH)].T.copy()
    record = snapshot.record.copy()
    record["kind"] = HULL
    record["columns"], record["column_count"] = address(columns), columns.shape[1]
    return record, (snapshot, columns)


def is_convex(snapshot: Snapshot) -> bool:
    """Whether it is a solid with the area and the volume of its hull, and no edge is a valley."""
    connectivity = snapshot.connectivity
    if not (snapshot.solid and connectivity.topology.closed):
        return False
    if len(connectivity.topology.components) != 1:
        return False
    used = used_vertices(snapshot.faces)
    points = snapshot.vertices - snapshot.vertices[used].mean(axis=0)
    points /= np.abs(points[used]).max() or 1
    own = _measures(points[snapshot.faces])
    hull = _measures(points[used][_hull_faces(points[used])])
    matches = own[1] > _FLAT and np.allclose(own, hull, rtol=_SAME_MEASURE, atol=0)
    return bool(matches) and _edges_are_ridges(points, connectivity.welded[snapshot.faces])


def _measures(triangles: Float64Array) -> tuple[float, float]:
    """Twice the area, and six times the volume that the faces sweep as seen from the origin."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return np.linalg.norm(normals, axis=1).sum(), np.abs((normals * a).sum(axis=1)).sum()


def _edges_are_ridges(points: Float64Array, faces: IndexArray) -> bool:
    """For a closed surface round the origin: no face's neighbour rises above its plane."""
    starts, ends, tips = (np.roll(faces, -k, axis=1).ravel() for k in range(3))
    order = np.lexsort((np.minimum(starts, ends), np.maximum(starts, ends)))
    own, neighbour = order[starts[order] != ends[order]].reshape(-1, 2).T
    base = points[starts[own]]
    edge, side, other = (points[k] - base for k in (ends[own], tips[own], tips[neighbour]))
    normals = np.cross(edge, side)
    rise = (normals * other).sum(axis=1) * np.sign((normals * base).sum(axis=1))
    lengths = np.linalg.norm([edge, side, other], axis=2)
    return bool((rise <= _FLAT * lengths[0] * (lengths[1] + lengths[2])).all())
