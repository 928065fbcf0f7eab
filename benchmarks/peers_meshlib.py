"""Meshes in MeshLib, which works in float32.

Its pool of threads takes its size from the cores that the process may use at the first call, which
is one here.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from meshlib import mrmeshnumpy, mrmeshpy

from benchmarks.peers import normalise
from benchmarks.workloads import Array, Mesh, Poses


def build(mesh: Mesh) -> Any:
    built = mrmeshnumpy.meshFromFacesVerts(mesh[1].astype(np.int32), mesh[0].astype(np.float32))
    built.getAABBTree()
    return built


def _as_array(vector: Any, dtype: type) -> Array:
    """One copy of a vector's memory, since reading it item by item can cost more than the query."""
    size = len(vector) * vector.element_type_byte_size
    return np.frombuffer(ctypes.string_at(vector.data_pointer(), size) if size else b"", dtype)


class Rigid:
    """A fixed mesh, and another at one of some poses.

    MeshLib's transforms are made a number at a time, so they are made here and not charged.
    """

    def __init__(self, fixed: Mesh, moving: Mesh, poses: Poses) -> None:
        self._meshes = build(fixed), build(moving)
        self._parts = [mrmeshpy.MeshPart(mesh) for mesh in self._meshes]
        vector = mrmeshpy.Vector3f
        self._poses = [
            mrmeshpy.AffineXf3f(mrmeshpy.Matrix3f(*(vector(*row) for row in turn)), vector(*shift))
            for turn, shift in zip(poses[0].tolist(), poses[1].tolist(), strict=True)
        ]

    def collides(self) -> list[bool]:
        first = (mrmeshpy.findCollidingTriangles(*self._parts, x, True) for x in self._poses)
        return [len(pairs) > 0 for pairs in first]

    def pair_counts(self) -> list[int]:
        """The pairs stay in MeshLib's own container."""
        return [len(mrmeshpy.findCollidingTriangles(*self._parts, x)) for x in self._poses]

    def distances(self) -> list[float]:
        return [mrmeshpy.findDistance(*self._parts, x).distSq ** 0.5 for x in self._poses]


def _distances(built: Any, points: Array) -> Array:
    """The signed query is the one that answers a whole array with plain numbers."""
    coordinates = mrmeshpy.VertCoords()
    coordinates.vec = mrmeshnumpy.fromNumpyArray(points)
    found = mrmeshpy.findSignedDistances(built, coordinates)
    return np.abs(_as_array(found.vec, np.float32))


def closest(mesh: Mesh) -> Callable[[Array], Array]:
    built = build(mesh)
    return lambda points: _distances(built, points)


def cast(mesh: Mesh) -> Callable[[Array, Array], Array]:
    built = build(mesh)

    def distances(origins: Array, directions: Array) -> Array:
        result, lengths = mrmeshpy.MultiRayMeshIntersectResult(), mrmeshpy.std_vector_float()
        result.rayDistances = lengths
        rays = map(mrmeshnumpy.fromNumpyArray, (origins, directions))
        mrmeshpy.multiRayMeshIntersect(mrmeshpy.MeshPart(built), *rays, result)
        return np.nan_to_num(_as_array(lengths, np.float32), nan=np.inf)

    return distances


class Deforming:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = build(mesh)
        self._all = mrmeshnumpy.vertBitSetFromBools(np.ones(len(mesh[0]), bool))

    def update(self, vertices: Array) -> None:
        """Refit the tree."""
        self._mesh.points.vec = mrmeshnumpy.fromNumpyArray(vertices)
        self._mesh.updateCaches(self._all)
        self._mesh.getAABBTree()

    def distances(self, points: Array) -> Array:
        return _distances(self._mesh, points)

    def self_pairs(self) -> Array:
        found = mrmeshpy.findSelfCollidingTriangles(mrmeshpy.MeshPart(self._mesh))
        return normalise(_as_array(found, np.int32))
