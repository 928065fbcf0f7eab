"""Whether two shapes share a point."""

from typing import Any

import numpy as np

from carom.methods.catalog import MESH_SEARCHES, Method, choose
from carom.methods.search import Search, mark_meeting
from carom.queries.inside import mark_contained
from carom.queries.self_intersect import self_intersections
from carom.queries.tasks import pair_up
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.checks import worker_limit
from carom.shapes.bodies import Bodies
from carom.shapes.operands import as_operand
from carom.shapes.shape import Operand


def collides(
    a: Any, b: Any = None, *, method: str | Method = "auto", workers: int | None = None
) -> Any:
    """Whether two shapes share a point: a bool, or (n,) of them for a batch of poses.

    Exact. Touching counts, and so does lying wholly inside a solid. Without `b`, a mesh is
    tested against itself, in the sense of `self_intersections`.

    >>> import carom
    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> part = carom.Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    >>> carom.collides(part, part.at(position=[[0.5, 0, 0], [1, 0, 0], [1 + 1e-15, 0, 0]]))
    array([ True,  True, False])
    """
    if b is None:
        return _crosses_itself(as_operand(a, "a"), method, workers)
    search, workers = choose(method, MESH_SEARCHES), worker_limit(workers)
    first, second, tasks, batch = pair_up(a, b)
    hits = colliding_tasks(search, first.bodies, second.bodies, tasks, workers)
    return bool(hits[0]) if batch is None else hits


def _crosses_itself(mesh: Operand, method: str | Method, workers: int | None) -> Any:
    found, batch = (
        self_intersections(mesh, first=True, method=method, workers=workers),
        mesh._table().batch,
    )
    return bool(found) if batch is None else np.bincount(found.batch, minlength=batch) > 0


def colliding_tasks(
    search: Search, a: Bodies, b: Bodies, tasks: Int64Array, workers: int | None
) -> BoolArray:
    """For tasks whose rows are their own numbers: which of them collide."""
    hits = np.zeros(len(tasks), np.bool_)
    mark_meeting(search, a, b, tasks, hits, workers)
    if len(tasks) != 1 or not hits[0]:
        mark_contained(a, b, tasks, hits, workers)
    return hits
