"""The results that list pairs of elements."""

from dataclasses import dataclass
from typing import Any, ClassVar

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record

VERTEX_FACE, FACE_VERTEX, EDGE_EDGE, VERTEX_EDGE, EDGE_VERTEX, VERTEX_VERTEX = range(6)
VERTEX_BODY, EDGE_BODY, FACE_BODY, BODY_VERTEX, BODY_EDGE, BODY_FACE = range(6, 12)


@dataclass(frozen=True, eq=False)
class ElementPairs(Record):
    """What `Contacts` and `Impacts` share."""

    VERTEX_FACE: ClassVar[int] = VERTEX_FACE
    FACE_VERTEX: ClassVar[int] = FACE_VERTEX
    EDGE_EDGE: ClassVar[int] = EDGE_EDGE
    VERTEX_EDGE: ClassVar[int] = VERTEX_EDGE
    EDGE_VERTEX: ClassVar[int] = EDGE_VERTEX
    VERTEX_VERTEX: ClassVar[int] = VERTEX_VERTEX
    VERTEX_BODY: ClassVar[int] = VERTEX_BODY
    EDGE_BODY: ClassVar[int] = EDGE_BODY
    FACE_BODY: ClassVar[int] = FACE_BODY
    BODY_VERTEX: ClassVar[int] = BODY_VERTEX
    BODY_EDGE: ClassVar[int] = BODY_EDGE
    BODY_FACE: ClassVar[int] = BODY_FACE

    kind: Int64Array
    pairs: Int64Array
    vertices: Int64Array
    weights: Float64Array
    # These are no fields, as in `Distance`.
    body: ClassVar[Any] = None
    point: ClassVar[Any] = None
    normal: ClassVar[Any] = None

    def __len__(self) -> int:
        return len(self.kind)


@dataclass(frozen=True, eq=False)
class Contacts(ElementPairs):
    """Pairs of elements that are near each other, in order of `kind` and then of `pairs`.

    - `kind`, (k,), names both elements: `VERTEX_FACE`, `FACE_VERTEX` or `EDGE_EDGE`, which are 0, 1
      and 2, and with points also `VERTEX_EDGE`, `EDGE_VERTEX` or `VERTEX_VERTEX`.
    - `pairs`, (k, 2), is the element of `a`, then that of `b`. Edges are rows of `edges`.
    - `vertices`, (k, 4), are those elements' vertices, numbered through `a` and then `b`. Where
      there are fewer than four, a vertex repeats with the weight 0.
    - `weights`, (k, 4), sum those vertices to the shortest vector from the first element to the
      second. They are the closest points' barycentric coordinates, negated for the first element.
    - `distance`, (k,), is the length of that vector, less the radii of curves and points.

    Against bodies, `kind` is `VERTEX_BODY`, `EDGE_BODY` or `FACE_BODY`, or one of the reverse. The
    body's element is its `face` as in `Distance`, and `vertices` are only the other operand's.
    Three more attributes are then not None:

    - `body`, (k,), is an id in a scene or a robot's link, and -1 for a lone shape.
    - `point`, (k, 3), is the body's nearest point, in the world.
    - `normal`, (k, 3), is of unit length, from `a` toward `b`.

    The arrays are read-only, and `len` is the number of pairs.
    """

    distance: Float64Array


@dataclass(frozen=True, eq=False)
class Impacts(ElementPairs):
    """Pairs of elements that meet during a motion.

    The fields are those of `Contacts`, with each pair's `time`, (k,), in place of `distance`. The
    `weights`, `point` and `normal` are for the positions at that time.
    """

    time: Float64Array
