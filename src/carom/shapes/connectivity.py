"""What the snapshots of a mesh share for as long as its faces stay the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carom.geometry.vectors import point_at, same
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array, read_only
from carom.runtime.jit import kernel
from carom.shapes.fans import Fans, list_fans
from carom.shapes.topology import Topology, find_boundary, find_pieces, find_topology, join_vertices


@dataclass(frozen=True, eq=False)
class Connectivity:
    faces: IndexArray
    joined: IndexArray  # for each vertex, one that is at the same position in every snapshot
    topology: Topology

    @classmethod
    def of(cls, vertices: Float64Array, faces: IndexArray) -> "Connectivity":
        joined = join_vertices(vertices)
        return cls(faces, joined, find_topology(faces, joined))

    def following(self, vertices: Float64Array) -> "Connectivity":
        """Itself, unless the vertices have pulled a seam open. Closedness stays as it was found."""
        return self if _seams_hold(vertices, self._seams, self.joined) else self.rejoined(vertices)

    def rejoined(self, vertices: Float64Array) -> "Connectivity":
        """With the vertices joined as they now lie."""
        joined = join_vertices(vertices)
        return Connectivity(
            self.faces, joined, self.topology._replace(pieces=find_pieces(self.faces, joined))
        )

    @cached_property
    def _seams(self) -> IndexArray:
        return np.flatnonzero(self.joined != np.arange(len(self.joined))).astype(np.uint32)

    @property
    def boundary(self) -> IndexArray:
        """Records hold its address, so if two threads make it at once both must get one array."""
        known = vars(self)
        if "_boundary" not in known:
            known.setdefault("_boundary", find_boundary(self.faces, self.joined))
        return known["_boundary"]

    @cached_property
    def fans(self) -> Fans:
        return list_fans(self.faces, self.joined)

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
def _seams_hold(vertices: Float64Array, seams: IndexArray, joined: IndexArray) -> bool:
    hold = True
    for vertex in seams:
        hold &= same(point_at(vertices, vertex), point_at(vertices, joined[vertex]))
    return hold
