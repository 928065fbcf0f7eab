"""What the snapshots of a mesh share for as long as its faces stay the same."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from carom.geometry.vectors import point_at, same
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array, read_only
from carom.runtime.compile.jit import kernel
from carom.shapes.topology.fans import Fans, list_fans
from carom.shapes.topology.welding import (
    Topology,
    find_boundary,
    find_components,
    find_topology,
    weld_vertices,
)

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Connectivity:
    faces: IndexArray
    welded: IndexArray  # for each vertex, one that is at the same position in every snapshot
    inherited: Topology | None = (
        None  # where it does not follow from the faces as they are welded now
    )
    kept: dict[Any, Any] = field(init=False, default_factory=dict)  # by methods, between calls

    @property
    def topology(self) -> Topology:
        """Closedness, components and shells. They are found on first use and then kept."""
        return self.inherited or self._once("_topology", find_topology)

    @property
    def boundary(self) -> IndexArray:
        return self._once("_boundary", find_boundary)

    def _once(self, name: str, find: Callable[[IndexArray, IndexArray], Found]) -> Found:
        """Records hold addresses, so if two threads make one of these at once both get the same."""
        known = vars(self)
        if name not in known:
            known.setdefault(name, find(self.faces, self.welded))
        return known[name]

    def following(self, vertices: Float64Array) -> "Connectivity":
        """The connectivity for moved vertices: this one, or a new weld if a seam has opened."""
        return self if _seams_hold(vertices, self._seams, self.welded) else self.rewelded(vertices)

    def rewelded(self, vertices: Float64Array) -> "Connectivity":
        """A copy that is welded as the vertices now lie. Closedness and shells are kept."""
        welded = weld_vertices(vertices)
        topology = self.topology._replace(components=find_components(self.faces, welded))
        return Connectivity(self.faces, welded, topology)

    @cached_property
    def _seams(self) -> IndexArray:
        return np.flatnonzero(self.welded != np.arange(len(self.welded))).astype(np.uint32)

    @cached_property
    def fans(self) -> Fans:
        return list_fans(self.faces, self.welded)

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


@kernel
def _seams_hold(vertices: Float64Array, seams: IndexArray, welded: IndexArray) -> bool:
    hold = True
    for vertex in seams:
        hold &= same(point_at(vertices, vertex), point_at(vertices, welded[vertex]))
    return hold
