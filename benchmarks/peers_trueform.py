"""Meshes in trueform, in float32 where that gives the right answer, since it is a little faster.

Its pool of threads takes its size from the cores that the process may use at the first call, which
is one here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import trueform as tf

from benchmarks.workloads import Array, Mesh, Poses, matrices


def build(mesh: Mesh, dtype: type = np.float32) -> Any:
    built = tf.Mesh(mesh[1].astype(np.int32), mesh[0].astype(dtype))
    built.build_tree()
    return built


class Rigid:
    """A fixed mesh, and another at a pose. This takes float64: in float32 it errs."""

    def __init__(self, fixed: Mesh, moving: Mesh) -> None:
        self._a, self._b = build(fixed, np.float64), build(moving, np.float64)

    def _each(self, query: Callable[[Any, Any], Any], poses: Poses) -> list[Any]:
        found = []
        for matrix in matrices(poses):
            self._b.transformation = matrix
            found.append(query(self._a, self._b))
        return found

    def collides(self, poses: Poses) -> list[bool]:
        return self._each(tf.intersects, poses)

    def pair_counts(self, poses: Poses) -> list[int]:
        """Sorting the pairs is not charged."""
        return list(map(len, self._each(tf.gather_intersecting_ids, poses)))

    def distances(self, poses: Poses) -> list[float]:
        return self._each(tf.distance, poses)


def closest(mesh: Mesh) -> Callable[[Array], Array]:
    built = build(mesh)
    return lambda points: np.sqrt(tf.neighbor_search(built, tf.Point(points.astype(np.float32)))[1])


def cast(mesh: Mesh) -> Callable[[Array, Array], Array]:
    built = build(mesh)

    def distances(origins: Array, directions: Array) -> Array:
        rays = tf.Ray(origin=origins.astype(np.float32), direction=directions.astype(np.float32))
        faces, lengths = tf.ray_cast(rays, built)
        return np.where(faces >= 0, lengths, np.inf)

    return distances


def crosses_itself(mesh: Mesh) -> bool:
    """trueform lists no pairs. On a mesh that has none, its verdict is the same search."""
    return tf.has_self_intersections(build(mesh))


class Deforming:
    """trueform's Python interface has no refit, so it builds the tree again."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = build(mesh)

    def update(self, vertices: Array) -> None:
        self._mesh.points = vertices.astype(np.float32)
        self._mesh.build_tree()

    def distances(self, points: Array) -> Array:
        return tf.distance(self._mesh, tf.Point(points.astype(np.float32)))
