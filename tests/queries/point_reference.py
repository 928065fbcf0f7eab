"""Slow answers for points and rays, which share no code with carom."""

import numpy as np

from tests.reference import half_spaces, rational


def distances_to_faces(triangles, points):
    """(points, faces): the least of the distances to the three edges and to the plane inside."""
    corners = triangles[None] - points[:, None, None]
    edges = np.roll(corners, -1, axis=2) - corners
    lengths = np.maximum((edges**2).sum(-1), 1e-300)
    shares = np.clip(-(corners * edges).sum(-1) / lengths, 0, 1)
    to_edges = np.linalg.norm(corners + shares[..., None] * edges, axis=-1).min(-1)
    normals = np.cross(edges[:, :, 0], edges[:, :, 1])
    over = ((np.cross(corners, edges) * normals[:, :, None]).sum(-1) > 0).all(-1)
    areas = np.maximum(np.linalg.norm(normals, axis=-1), 1e-300)
    return np.where(over, np.abs((normals * corners[:, :, 0]).sum(-1)) / areas, to_edges)


def winding_numbers(triangles, points):
    """The generalised winding number, from the angles at the corners of spherical triangles."""
    corners = triangles[None] - points[:, None, None]
    corners /= np.linalg.norm(corners, axis=-1, keepdims=True)
    ahead = np.cross(corners, np.roll(corners, -1, axis=2))
    behind = np.cross(corners, np.roll(corners, 1, axis=2))
    angles = np.arctan2(np.linalg.norm(np.cross(ahead, behind), axis=-1), (ahead * behind).sum(-1))
    return (np.sign(np.linalg.det(corners)) * (angles.sum(-1) - np.pi)).sum(-1) / (4 * np.pi)


def exact_time(triangle, origin, direction):
    """When a ray meets a triangle, or inf: the ray, clipped by the triangle's half-spaces."""
    (origin, direction), first, last = rational([origin, direction]), 0, np.inf
    for way, limit in half_spaces(rational(triangle)):
        room, rate = limit - np.dot(way, origin), np.dot(way, direction)
        if rate > 0:
            last = min(last, room / rate)
        elif rate < 0:
            first = max(first, room / rate)
        elif room < 0:
            return np.inf
    return float(first) if first <= last else np.inf


def ray_distances(triangles, origins, directions):
    """(rays, faces), by solving for the time and the weights. For rays in general position."""
    a, b, c = triangles.transpose(1, 0, 2)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    matrices = np.stack(np.broadcast_arrays(units[:, None], a - b, a - c), axis=-1)
    t, u, v = np.linalg.solve(matrices, (a - origins[:, None])[..., None])[..., 0].transpose(
        2, 0, 1
    )
    return np.where((t >= 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


def box_distance(half, points):
    excess = np.abs(points) - half
    return np.linalg.norm(np.maximum(excess, 0), axis=1) + np.minimum(excess.max(axis=1), 0)
