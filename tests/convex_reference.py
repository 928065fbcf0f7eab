"""Distances and depths of convex shapes, by Qhull and by calculus. No GJK and no EPA."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull


def to_triangles(point, triangles):
    """The distance from a point to each of (n, 3, 3) triangles."""
    starts, sides = triangles, np.roll(triangles, -1, axis=1) - triangles
    along = ((point - starts) * sides).sum(axis=2) / np.maximum((sides**2).sum(axis=2), 1e-300)
    to_edges = np.linalg.norm(starts + along.clip(0, 1)[..., None] * sides - point, axis=2).min(
        axis=1
    )
    normals = np.cross(sides[:, 0], sides[:, 1])
    inside = (np.einsum("nkj,nj->nk", np.cross(sides, point - starts), normals) > 0).all(axis=1)
    heights = np.abs(((point - starts[:, 0]) * normals).sum(axis=1))
    return np.where(inside, heights / np.maximum(np.linalg.norm(normals, axis=1), 1e-300), to_edges)


def signed_gap(first, second):
    """Between the hulls of two sets of points: the distance, or the depth negated."""
    differences = (first[:, None] - second).reshape(-1, 3)
    hull = ConvexHull(differences)
    if hull.equations[:, 3].max() <= 0:
        return hull.equations[:, 3].max()
    return to_triangles(np.zeros(3), differences[hull.simplices]).min()


def to_cylinder(point, radius, height):
    """Signed, from a point in the cylinder's own frame."""
    beyond = np.array([np.hypot(*point[:2]) - radius, abs(point[2]) - height / 2])
    return np.linalg.norm(np.maximum(beyond, 0)) + min(beyond.max(), 0)


def box_corners(extents):
    return np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * extents
