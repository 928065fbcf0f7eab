"""Put the pairs of elements that a search has found in order, as the fields of a result."""

from functools import partial

import numpy as np

from carom.backends.element_keys import PairFields, element_key, put_row
from carom.geometry.element_pairs import (
    PAIR_FACE,
    PAIR_NUMBERS,
    TWO_EDGES,
    four_at,
    part_way,
    shortest_gap,
)
from carom.results.element_pairs import (
    EDGE_EDGE,
    EDGE_VERTEX,
    FACE_VERTEX,
    VERTEX_EDGE,
    VERTEX_FACE,
    VERTEX_VERTEX,
)
from carom.runtime.arrays import Array, Float64Array, Int32Array, Int64Array, read_only
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import finish_spans, spans
from carom.search.elements.edge_index import EdgeIndex, capsule_index, edge_index, edge_number
from carom.search.elements.search import Elements, MeshPart

_ROWS_PER_SPAN = 1 << 14
# The kind of a pair of `TWO_EDGES`, by whether each side has true edges.
_EDGE_KINDS = (VERTEX_VERTEX, VERTEX_EDGE), (EDGE_VERTEX, EDGE_EDGE)

# Some pairs, (k, 5), and the distance or time of each. Their weights are left for the end, so
# that a search which passes the default `max_pairs` is refused within 3 GB.
MeasuredPairs = tuple[Int32Array, Float64Array]


def ordered_fields(
    elements: Elements, found: list[MeasuredPairs], timed: bool, workers: int | None
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `Contacts`, or of `Impacts` if `timed`. `found` is emptied to free memory."""
    rows = np.concatenate([np.empty((0, PAIR_NUMBERS), np.int32), *(chunk[0] for chunk in found)])
    measures = np.concatenate([np.empty(0), *(chunk[1] for chunk in found)])
    found.clear()
    count, a, b = len(rows), elements.parts[0], elements.parts[-1]
    keys = np.empty(count, np.int64)
    if count:
        edge_kind = _EDGE_KINDS[a.dimension > 0][b.dimension > 0]
        _name_pairs(rows, edge_kind, a.span.stop, b.span.start, _index(a), _index(b), keys)
    order, times = keys.argsort(), measures if timed else measures[:0]
    kind, pairs, vertices, weights = columns = PairFields.blank(count)
    arrange = partial(_arrange, elements.start, elements.end, order, keys, rows, times, columns)
    finish_spans(arrange, spans(count, _ROWS_PER_SPAN), workers)
    measure = read_only(measures[order])
    return read_only(kind), read_only(pairs), read_only(vertices), read_only(weights), measure


def _index(part: MeshPart) -> EdgeIndex:
    layout = part.snapshot.layout
    return edge_index(layout, part.welded) if part.dimension == 2 else capsule_index(layout)


@kernel
def _name_pairs(
    rows: Int32Array,
    edge_kind: int,
    count_a: int,
    first_of_b: int,
    a: EdgeIndex,
    b: EdgeIndex,
    keys: Int64Array,
) -> None:
    """Write the `element_key` of each pair. Within one mesh, `first_of_b` is 0."""
    for k in range(len(rows)):
        row = rows[k]
        if row[PAIR_FACE] == TWO_EDGES:
            kind, first = edge_kind, edge_number(a, row[0], row[1])
            second = edge_number(b, row[2] - first_of_b, row[3] - first_of_b)
            if not first_of_b and first > second:  # curves number their edges in any order
                first, second = second, first
                row[0], row[1], row[2], row[3] = row[2], row[3], row[0], row[1]
        elif row[0] < count_a:
            kind, first, second = VERTEX_FACE, row[0], row[PAIR_FACE]
        else:
            kind, first, second = FACE_VERTEX, row[PAIR_FACE], row[0] - first_of_b
        keys[k] = element_key(kind, first, second)


@kernel
def _arrange(
    start: Float64Array,
    end: Float64Array,
    order: Int64Array,
    keys: Int64Array,
    rows: Int32Array,
    times: Float64Array,
    columns: PairFields,
    first: int,
    stop: int,
) -> int:
    """Fill a range of the result's rows. With no `times`, the weights are for the start."""
    for k in range(first, stop):
        pair = rows[order[k]]
        points = four_at(start, pair)
        if len(times):
            points = part_way(points, four_at(end, pair), times[order[k]])
        put_row(
            columns, k, keys[order[k]], pair, shortest_gap(points, pair[PAIR_FACE] == TWO_EDGES)[0]
        )
    return stop
