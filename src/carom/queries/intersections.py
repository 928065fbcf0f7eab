"""Which faces of two meshes meet, and where."""

from typing import Any

from carom.backends.select import backend_of_operands
from carom.methods.method import FACES_BETWEEN, Method
from carom.queries.reading.operands import read_operands
from carom.results.intersections import Intersections
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.bodies import Table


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
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    chosen, counter = backend.method(FACES_BETWEEN, method), PairCounter(max_pairs)
    with backend.session():
        first, second, batch = read_operands(backend, a, b)
        _require_meshes(first, second)
        rows = 1 if batch is None else batch
        return backend.intersections(first, second, rows, chosen, counter, workers)


def _require_meshes(a: Table, b: Table) -> None:
    for name, table in (("a", a), ("b", b)):
        if not table.meshes_only or table.ids is not None:
            raise InputError(
                f"{name} must be a mesh, placed or not; only meshes have faces to pair"
            )
