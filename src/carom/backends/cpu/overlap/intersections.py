"""Which faces of two meshes meet, and the segments that they share."""

from collections.abc import Callable
from functools import partial

import numpy as np

from carom.geometry.intersection_segment import cut_pair
from carom.methods.method import Method
from carom.results.intersections import Intersections
from carom.runtime.arrays import Float64Array, Int64Array, read_only
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter, sorted_triples
from carom.runtime.threads import parallel_map, spans
from carom.search.pair_search import PairSearch
from carom.shapes.bodies import Bodies, Table, body_at, world_triangle
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, row_body_pairs

_SEGMENTS_PER_CHUNK = 4096  # a few milliseconds


def intersections(
    a: Table, b: Table, rows: int, method: Method, counter: PairCounter, workers: int | None
) -> Intersections:
    body_pairs = row_body_pairs(a, b, rows)
    search = PairSearch(a, b, body_pairs, np.zeros(rows, np.bool_), counter)
    method._search_between(search, workers)
    batch, pairs = sorted_triples(search.found)
    triangles = partial(_triangles, a, b, body_pairs, batch, pairs)
    find_segments = partial(shared_segments, triangles, len(pairs), workers)
    return Intersections(read_only(pairs), read_only(batch), search.stats, find_segments)


def _triangles(
    a: Table, b: Table, body_pairs: Int64Array, batch: Int64Array, pairs: Int64Array, rows: slice
) -> Float64Array:
    instances, faces = body_pairs[batch[rows]], pairs[rows]
    triangles = np.empty((len(faces), 2, 3, 3))
    _pose_faces(a.bodies, instances, faces, 0, triangles)
    _pose_faces(b.bodies, instances, faces, 1, triangles)
    return triangles


@kernel
def _pose_faces(
    bodies: Bodies, body_pairs: Int64Array, pairs: Int64Array, side: int, triangles: Float64Array
) -> None:
    for k in range(len(pairs)):
        body = body_at(bodies, body_pairs[k, INSTANCE_B if side else INSTANCE_A])
        for corner, point in enumerate(world_triangle(body, pairs[k, side])):
            out = triangles[k, side, corner]
            out[0], out[1], out[2] = point


def shared_segments(
    triangles: Callable[[slice], Float64Array], count: int, workers: int | None
) -> Float64Array:
    """The segments of `count` pairs. `triangles` gives the (k, 2, 3, 3) corners for a slice."""
    segments = np.empty((count, 2, 3))
    chunks = [slice(*span) for span in spans(count, _SEGMENTS_PER_CHUNK)]
    parallel_map(lambda rows: _cut(triangles(rows), segments[rows]), chunks, workers)
    return segments


@kernel
def _cut(triangles: Float64Array, segments: Float64Array) -> None:
    for k in range(len(segments)):
        cut_pair(triangles[k], segments[k])
