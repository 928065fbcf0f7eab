"""Polygons to triangles: k corners always give k - 2 consecutive triangles, wound the same way."""

import numpy as np

from carom.io.ragged import offsets, runs
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array

# A corner that turns the wrong way by less than this, in a polygon scaled to size 1, is a straight
# one whose coordinates were rounded. Either triangulation covers such a polygon.
STRAIGHT = 1e-12


def triangulate(vertices: Float64Array, corners: Int64Array, sizes: Int64Array) -> Int64Array:
    """The triangles of polygons whose vertex numbers lie end to end in `corners`.

    Points and lines, which have fewer than three corners, give none.
    """
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    counts = np.maximum(sizes - 2, 0)
    first_corners, first_faces = offsets(sizes), offsets(counts)
    faces = np.empty((counts.sum(), 3), np.int64)
    for size in np.unique(sizes[sizes >= 3]):
        rows = np.flatnonzero(sizes == size)
        polygons = corners[runs(first_corners[rows], sizes[rows])].reshape(-1, size)
        if size > 3:
            local = _split(_flatten(vertices[polygons]))
            polygons = np.take_along_axis(polygons, local.reshape(len(rows), -1), axis=1)
        faces[runs(first_faces[rows], counts[rows])] = polygons.reshape(-1, 3)
    return faces


def strip_triangles(corners: Int64Array) -> Int64Array:
    """The triangles of a strip. Every other one is turned over, to keep the winding."""
    i = np.arange(max(len(corners) - 2, 0))
    return corners[np.stack([i, i + 1 + i % 2, i + 2 - i % 2], axis=1)]


def fan_triangles(corners: Int64Array) -> Int64Array:
    """The triangles of a fan round the first corner."""
    i = np.arange(max(len(corners) - 2, 0))
    return corners[np.stack([i + 1, i + 2, np.zeros_like(i)], axis=1)]


def _flatten(polygons: Float64Array) -> Float64Array:
    """Project (n, k, 3) polygons along their normals to (n, k, 2), anticlockwise and of size 1."""
    points = polygons - polygons[:, :1]
    _, exponents = np.frexp(np.abs(points).max(axis=(1, 2), keepdims=True))
    points = np.ldexp(points, -exponents)
    normals = np.cross(points[:, :-1], points[:, 1:]).sum(axis=1)[:, None]
    lengths = np.linalg.norm(normals, axis=2, keepdims=True)
    normals /= np.where(lengths > 0, lengths, 1)
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=2)])
    return points @ np.concatenate([across, np.cross(normals, across)], axis=1).mT


def _turn(a: Float64Array, b: Float64Array, c: Float64Array) -> Float64Array:
    """Twice the signed area of each triangle abc: positive where it runs anticlockwise."""
    ab, ac = b - a, c - a
    return ab[..., 0] * ac[..., 1] - ab[..., 1] * ac[..., 0]


def _split(polygons: Float64Array) -> Int64Array:
    """The (n, k - 2, 3) corner numbers of the triangles of flat polygons."""
    count, size, _ = polygons.shape
    fan = np.arange(size - 2)[:, None] * [0, 1, 1] + [0, 1, 2]
    triangles = np.tile(fan, (count, 1, 1))
    turns = _turn(np.roll(polygons, 1, axis=1), polygons, np.roll(polygons, -1, axis=1))

    # A repeated corner makes no turn, and so can hide a dent; a folded fan then shows it.
    dented = (turns < -STRAIGHT).any(axis=1) | (_least_area(polygons, triangles) < -STRAIGHT)
    concave = np.flatnonzero(dented)

    def uncovered(rows: Int64Array) -> Int64Array:
        # Triangles that all run anticlockwise tile the polygon exactly.
        return rows[_least_area(polygons[rows], triangles[rows]) <= STRAIGHT]

    # A fan from the deepest dent settles every quad, and most other polygons, without a loop.
    concave = uncovered(concave)
    triangles[concave] = (fan + turns[concave].argmin(axis=1)[:, None, None]) % size
    for row in uncovered(concave):
        triangles[row] = _clip_ears(polygons[row])
    return triangles


def _least_area(polygons: Float64Array, triangles: Int64Array) -> Float64Array:
    """Twice the smallest signed area among each polygon's triangles."""
    rows = np.arange(len(polygons))[:, None]
    a, b, c = (polygons[rows, triangles[..., corner]] for corner in range(3))
    return _turn(a, b, c).min(axis=1)


def _clip_ears(points: Float64Array) -> list[tuple[int, int, int]]:
    """Triangulate one flat polygon by cutting off corners that hold no other corner."""
    ring = list(range(len(points)))
    remaining = np.ones(len(points), bool)
    triangles = []
    at = misses = 0
    while len(ring) > 3 and misses < len(ring):
        ear = ring[at - 1], ring[at], ring[(at + 1) % len(ring)]
        if _is_ear(points, ear, remaining):
            triangles.append(ear)
            remaining[ring.pop(at)] = False
            misses = 0
        else:
            misses += 1
        at = (at + 1) % len(ring)
    # More than a triangle is left only if it has no area or crosses itself: no split is right.
    return triangles + [(ring[0], ring[i], ring[i + 1]) for i in range(1, len(ring) - 1)]


def _is_ear(points: Float64Array, ear: tuple[int, int, int], remaining: BoolArray) -> bool:
    a, b, c = triangle = points[list(ear)]
    if _turn(a, b, c) <= STRAIGHT:
        # A repeated corner, or the tip of a spike, can go without changing what is covered.
        return bool(_turn(a, b, c) >= -STRAIGHT and (a - b) @ (c - b) >= 0)
    sides = _turn(triangle[:, None], triangle[[1, 2, 0], None], points)
    within = points[remaining & (sides >= -STRAIGHT).all(axis=0)]
    # The bridge to a hole visits its ends twice, and those twins do not block the ear.
    return bool((within[:, None] == triangle).all(axis=2).any(axis=1).all())
