"""Faces that have no area, and faces that repeat another."""

import numpy as np

from carom.geometry.neighbours import has_area
from carom.geometry.vectors import triangle_at
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.shapes.topology.welding import weld_vertices


def find_degenerate(vertices: Float64Array, faces: IndexArray) -> Int64Array:
    flat = np.empty(len(faces), np.bool_)
    _mark_degenerate(vertices, faces, flat)
    return np.flatnonzero(flat)


def find_duplicates(vertices: Float64Array, faces: IndexArray) -> Int64Array:
    # Three sorted vertex numbers are a point like any other, and equal points can be welded.
    firsts = weld_vertices(np.sort(weld_vertices(vertices)[faces]).astype(np.float64))
    repeats = np.flatnonzero(firsts != np.arange(len(faces)))
    repeats = repeats[np.argsort(firsts[repeats], kind="stable")]
    return np.column_stack([firsts[repeats], repeats])


@kernel
def _mark_degenerate(vertices: Float64Array, faces: IndexArray, flat: BoolArray) -> None:
    for face in range(len(faces)):
        flat[face] = not has_area(triangle_at(vertices, faces, face))
