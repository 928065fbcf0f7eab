"""Which faces of two meshes meet, and where."""

from functools import partial
from typing import Any

import numpy as np

from carom.gpu.select import shapes_device
from carom.methods.catalog import method_for
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B
from carom.methods.method import FACES_BETWEEN, Method
from carom.methods.pair_search import PairSearch
from carom.queries.intersections import Intersections, shared_segments
from carom.queries.tasks import read_operands, row_tasks
from carom.runtime.arrays import Float64Array, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import kernel
from carom.runtime.pairs import PairCounter, sorted_triples
from carom.shapes.bodies import Bodies, Table, body_at, world_triangle


def intersections(
    a: Any,
    b: Any,
    *,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Intersections:
    """Every pair of a face of `a` and a face of `b` that share a point. Exact.

    `a` and `b` are meshes, placed or not. Only surfaces count here: a mesh wholly inside another
    has no pairs.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> blade = carom.Mesh([[1, 1, -1], [1, 1, 1], [2, 1, 1]], [[0, 1, 2]])
    >>> cut = carom.intersections(floor, blade)
    >>> cut.pairs.tolist(), cut.segments.tolist()
    ([[0, 0]], [[[1.0, 1.0, 0.0], [1.5, 1.0, 0.0]]])
    """
    chosen, workers = method_for(FACES_BETWEEN, method), worker_limit(workers)
    if device := shapes_device(a, b):
        from carom.queries.device.intersect import intersections_on

        return intersections_on(device, a, b, method, max_pairs)
    first, second, size = read_operands(a, b)
    require_meshes(first, second)
    tasks = row_tasks(first, second, size)
    hits = np.zeros(len(tasks), np.bool_)
    search = PairSearch(first, second, tasks, hits, PairCounter(max_pairs))
    chosen._search_between(search, workers)
    batch, pairs = sorted_triples(search.found)
    triangles = partial(_triangles, first, second, tasks, batch, pairs)
    find_segments = partial(shared_segments, triangles, len(pairs), workers)
    return Intersections(read_only(pairs), read_only(batch), search.stats, find_segments)


def require_meshes(a: Table, b: Table) -> None:
    for name, table in (("a", a), ("b", b)):
        if not table.meshes_only or table.ids is not None:
            raise InputError(
                f"{name} must be a mesh, placed or not; only meshes have faces to pair"
            )


def _triangles(
    a: Table, b: Table, tasks: Int64Array, batch: Int64Array, pairs: Int64Array, rows: slice
) -> Float64Array:
    placements, faces = tasks[batch[rows]], pairs[rows]
    triangles = np.empty((len(faces), 2, 3, 3))
    _pose_faces(a.bodies, placements, faces, 0, triangles)
    _pose_faces(b.bodies, placements, faces, 1, triangles)
    return triangles


@kernel
def _pose_faces(
    bodies: Bodies, tasks: Int64Array, pairs: Int64Array, side: int, triangles: Float64Array
) -> None:
    for k in range(len(pairs)):
        body = body_at(bodies, tasks[k, PLACEMENT_B if side else PLACEMENT_A])
        for corner, point in enumerate(world_triangle(body, pairs[k, side])):
            out = triangles[k, side, corner]
            out[0], out[1], out[2] = point
