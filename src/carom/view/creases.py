"""The edges that outline a mesh in a drawing."""

import numpy as np

from carom.io.model import Geometry
from carom.runtime.arrays import Int64Array
from carom.shapes.topology.welding import weld_vertices

_CREASE_COSINE = np.cos(np.radians(35))


def creases_of(mesh: Geometry) -> Int64Array:
    """The (k, 2) vertices of the edges at which the surface bends sharply or ends."""
    starts = weld_vertices(mesh.vertices)[mesh.faces].astype(np.int64)
    ends, (a, b, c) = np.roll(starts, -1, axis=1), mesh.vertices[mesh.faces].transpose(1, 0, 2)
    keys = (np.minimum(starts, ends) << 32 | np.maximum(starts, ends)).ravel()
    order = np.argsort(keys)
    keys, normals = keys[order], np.cross(b - a, c - a)[order // 3]
    lengths = np.linalg.norm(normals, axis=1)
    aligned = np.abs((normals[1:] * normals[:-1]).sum(axis=1))
    smooth = (keys[1:] == keys[:-1]) & (aligned >= _CREASE_COSINE * lengths[1:] * lengths[:-1])
    sharp = np.setdiff1d(keys, keys[1:][smooth])
    return np.column_stack([sharp >> 32, sharp & 0xFFFFFFFF])
