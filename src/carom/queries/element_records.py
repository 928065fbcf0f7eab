"""The records that list vertex-face and edge-edge pairs."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from carom.geometry.element_pairs import (
    FACE,
    PAIR_NUMBERS,
    TWO_EDGES,
    four_at,
    part_way,
    shortest_gap,
)
from carom.methods.element_search import Elements
from carom.runtime.arrays import Array, Float64Array, Int32Array, Int64Array, read_only
from carom.runtime.jit import inline, kernel
from carom.runtime.stored import Record
from carom.runtime.threads import finish_spans, spans
from carom.shapes.edge_index import EdgeIndex, edge_index, edge_number

VERTEX_FACE, FACE_VERTEX, EDGE_EDGE = range(3)
_ROWS_PER_SPAN = 1 << 14
_NUMBER_BITS = 30  # for a vertex, a face, or one of at most three edges a face

# Some pairs, (k, 5), and the distance or time of each. Their weights are left for the end, so
# that a search which passes the default `max_pairs` is refused within 3 GB.
Found = tuple[Int32Array, Float64Array]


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
    - `vertices`, (k, 4), are theirs in that order, among those of `a` followed by those of `b`.
    - `weights`, (k, 4), sum those vertices to the shortest vector from the first to the second.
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


class Columns(NamedTuple):
    """The fields of `ElementPairs`, for a kernel to fill."""

    kind: Int64Array
    pairs: Int64Array
    vertices: Int64Array
    weights: Float64Array

    @staticmethod
    def blank(count: int, xp: Any = np) -> "Columns":
        kind, pairs = xp.empty(count, np.int64), xp.empty((count, 2), np.int64)
        return Columns(kind, pairs, xp.empty((count, 4), np.int64), xp.empty((count, 4)))


@inline
def element_key(kind: int, first: int, second: int) -> int:
    """A pair's kind and its two elements as one number, which sorts as the rows do."""
    return (kind << _NUMBER_BITS | first) << _NUMBER_BITS | second


@inline
def key_elements(key: int) -> tuple[int, int, int]:
    mask = (1 << _NUMBER_BITS) - 1
    return key >> 2 * _NUMBER_BITS, key >> _NUMBER_BITS & mask, key & mask


@inline
def put_row(columns: Columns, row: int, key: int, vertices: Any, weights: Any) -> None:
    """From a search, which lists the vertex first, whichever mesh it belongs to."""
    columns.kind[row], columns.pairs[row, 0], columns.pairs[row, 1] = key_elements(key)
    shift, sign = (1, -1.0) if columns.kind[row] == FACE_VERTEX else (0, 1.0)
    for column in range(4):
        columns.vertices[row, column] = vertices[(column + shift) & 3]
        columns.weights[row, column] = sign * weights[(column + shift) & 3] + 0.0


def ordered_fields(
    elements: Elements, found: list[Found], timed: bool, workers: int | None
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of either record. `found` is emptied on the way, to free its memory."""
    rows = np.concatenate([np.empty((0, PAIR_NUMBERS), np.int32), *(piece[0] for piece in found)])
    measures = np.concatenate([np.empty(0), *(piece[1] for piece in found)])
    found.clear()
    count, a, b = len(rows), elements.parts[0], elements.parts[-1]
    keys = np.empty(count, np.int64)
    if count:
        of_a, of_b = (edge_index(part.snapshot.layout, part.owners) for part in (a, b))
        _name_pairs(rows, a.span.stop, b.span.start, of_a, of_b, keys)
    order, times = keys.argsort(), measures if timed else measures[:0]
    kind, pairs, vertices, weights = columns = Columns.blank(count)
    arrange = partial(_arrange, elements.start, elements.end, order, keys, rows, times, columns)
    finish_spans(arrange, spans(count, _ROWS_PER_SPAN), workers)
    measure = read_only(measures[order])
    return read_only(kind), read_only(pairs), read_only(vertices), read_only(weights), measure


@kernel
def _name_pairs(
    rows: Int32Array, count_a: int, first_of_b: int, a: EdgeIndex, b: EdgeIndex, keys: Int64Array
) -> None:
    """Within one mesh, `first_of_b` is 0."""
    for k in range(len(rows)):
        row = rows[k]
        if row[FACE] == TWO_EDGES:
            kind, first = EDGE_EDGE, edge_number(a, row[0], row[1])
            second = edge_number(b, row[2] - first_of_b, row[3] - first_of_b)
        elif row[0] < count_a:
            kind, first, second = VERTEX_FACE, row[0], row[FACE]
        else:
            kind, first, second = FACE_VERTEX, row[FACE], row[0] - first_of_b
        keys[k] = element_key(kind, first, second)


@kernel
def _arrange(
    start: Float64Array,
    end: Float64Array,
    order: Int64Array,
    keys: Int64Array,
    rows: Int32Array,
    times: Float64Array,
    columns: Columns,
    first: int,
    stop: int,
) -> int:
    """With no `times`, the weights are for the start."""
    for k in range(first, stop):
        pair = rows[order[k]]
        points = four_at(start, pair)
        if len(times):
            points = part_way(points, four_at(end, pair), times[order[k]])
        put_row(columns, k, keys[order[k]], pair, shortest_gap(points, pair[FACE] == TWO_EDGES)[0])
    return stop
