"""One immutable state of a mesh: its arrays, its topology and its tree."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from carom.geometry.vectors import triangle_at, triangle_bounds
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array, address, read_only
from carom.runtime.jit import kernel
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import (
    GENERALISED_WINDING,
    NONZERO_WINDING,
    NOTHING,
    ODD_CROSSINGS,
    SHAPE_RECORD,
)
from carom.shapes.topology import Topology, find_topology, join_vertices
from carom.trees.build import Hierarchy, build_hierarchy
from carom.trees.refit import fit_tree
from carom.trees.volumes import Tree

_FACES_WORTH_THREADS = 10_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    vertices: Float64Array
    faces: IndexArray
    solid: bool
    topology: Topology
    hierarchy: Hierarchy
    tree: Tree

    @cached_property
    def record(self) -> Array:
        """The snapshot as a row of a table of bodies."""
        fields = (
            self._inside(),
            *(address(self.vertices), len(self.vertices)),
            *(address(self.faces), len(self.faces)),
            *(address(self.topology.pieces), len(self.topology.pieces)),
            *(address(self.tree.children), address(self.tree.volumes), len(self.tree.children)),
            self.tree.zoom,
        )
        return np.array([fields], SHAPE_RECORD)

    def _inside(self) -> int:
        if not self.solid:
            return NOTHING
        if not self.topology.closed:
            return GENERALISED_WINDING
        return NONZERO_WINDING if self.topology.oriented else ODD_CROSSINGS

    @cached_property
    def bounds(self) -> Float64Array:
        used = np.zeros((len(self.vertices), 1), np.bool_)
        used[self.faces] = True
        lower = self.vertices.min(axis=0, where=used, initial=np.inf)
        return read_only(np.stack([lower, self.vertices.max(axis=0, where=used, initial=-np.inf)]))

    @cached_property
    def wide_faces(self) -> Int64Array:
        return read_only(self.faces.astype(np.int64))

    @cached_property
    def edges(self) -> Int64Array:
        ends = self.faces.astype(np.int64), np.roll(self.faces, 1, axis=1)
        low, high = np.minimum(*ends), np.maximum(*ends)
        keys = np.sort((low << 32 | high)[low != high])
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return read_only(np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1))


def take_snapshot(
    vertices: Float64Array, zoom: float, faces: IndexArray, solid: bool | None, workers: int | None
) -> Snapshot:
    """Build all that queries need from checked arrays, which the snapshot then owns."""
    workers = workers if len(faces) > _FACES_WORTH_THREADS else 1

    def grow() -> tuple[Hierarchy, Tree]:
        boxes = np.empty((len(faces), 6))
        _face_boxes(vertices, faces, boxes)
        hierarchy = build_hierarchy(boxes, workers)
        return hierarchy, fit_tree(hierarchy, vertices, faces, zoom, workers)

    jobs: list[Any] = [grow, lambda: find_topology(faces, join_vertices(vertices))]
    (hierarchy, tree), topology = parallel_map(lambda job: job(), jobs, workers)
    return Snapshot(
        vertices, faces, topology.closed if solid is None else solid, topology, hierarchy, tree
    )


def zoom_for(reach: float) -> float:
    """The power of two that brings coordinates of at most this magnitude below 1."""
    return math.ldexp(1.0, -math.frexp(max(reach, 2.0**-1000))[1])


@kernel
def _face_boxes(vertices: Float64Array, faces: IndexArray, boxes: Float64Array) -> None:
    for face in range(len(faces)):
        lower, upper = triangle_bounds(triangle_at(vertices, faces, face))
        boxes[face, 0], boxes[face, 1], boxes[face, 2] = lower
        boxes[face, 3], boxes[face, 4], boxes[face, 5] = upper
