"""The results that list vertex-face and edge-edge pairs."""

from dataclasses import dataclass
from typing import ClassVar

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record

VERTEX_FACE, FACE_VERTEX, EDGE_EDGE = range(3)


@dataclass(frozen=True, eq=False)
class ElementPairs(Record):
    """What `Contacts` and `Impacts` share."""

    VERTEX_FACE: ClassVar[int] = VERTEX_FACE
    FACE_VERTEX: ClassVar[int] = FACE_VERTEX
    EDGE_EDGE: ClassVar[int] = EDGE_EDGE

    kind: Int64Array
    pairs: Int64Array
    vertices: Int64Array
    weights: Float64Array

    def __len__(self) -> int:
        return len(self.kind)


@dataclass(frozen=True, eq=False)
class Contacts(ElementPairs):
    """Pairs of elements that are near each other, in order of `kind` and then of `pairs`.

    - `kind`, (k,), is `VERTEX_FACE`, `FACE_VERTEX` or `EDGE_EDGE`: 0, 1 or 2.
    - `pairs`, (k, 2), is the element of `a`, then that of `b`. Edges are rows of `Mesh.edges`.
    - `vertices`, (k, 4), are those elements' vertices, numbered through `a` and then `b`.
    - `weights`, (k, 4), sum those vertices to the shortest vector from the first element to the
      second. They are the closest points' barycentric coordinates, negated for the first element.
    - `distance`, (k,), is the length of that vector.

    The arrays are read-only, and `len` is the number of pairs.
    """

    distance: Float64Array


@dataclass(frozen=True, eq=False)
class Impacts(ElementPairs):
    """Pairs of elements that meet during a motion.

    The fields are those of `Contacts`, with each pair's `time`, (k,), in place of `distance`. The
    `weights` are for the positions at that time.
    """

    time: Float64Array
