"""The points of contact between rigid bodies, as a solver needs them."""

from typing import Any

from carom.backends.select import backend_of_operands
from carom.queries.reading.operands import read_operands
from carom.results.manifolds import Manifolds
from carom.runtime.checks import DEFAULT_MAX_PAIRS, length, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.operands import as_operand


def manifolds(
    a: Any,
    b: Any = None,
    *,
    within: float = 0.0,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Manifolds:
    """Up to four points for each patch of contact between two shapes or scenes.

    Without `b`, they are between the bodies of the scene `a` that its filters let meet. Every pair
    that collides has a row with a distance of at most 0, and no other pair has. Points that are
    apart by up to `within` are listed too. `max_pairs` counts the rows.

    >>> import carom
    >>> crate = carom.Box([2, 2, 2]).at(position=[0, 0, 0.75])
    >>> touch = carom.manifolds(carom.HalfSpace([0, 0, 1]), crate)
    >>> touch.distance.tolist(), touch.normal[0].tolist(), touch.point_b[0].tolist()
    ([-0.25, -0.25, -0.25, -0.25], [0.0, 0.0, 1.0], [1.0, 1.0, -0.25])
    """
    within, workers = length(within, "within"), worker_limit(workers)
    backend, counter = backend_of_operands(a, b), PairCounter(max_pairs)
    with backend.session():
        if b is not None:
            first, second, batch = read_operands(backend, a, b)
            rows = 1 if batch is None else batch
            return backend.manifolds(first, second, rows, within, counter, workers)
        scene = backend.table(as_operand(a, "a"))
        if scene.ids is None:
            raise InputError(
                f"b is missing, and a is {a!r}; only a scene has manifolds within itself."
                " Use contacts to find where a mesh comes close to itself"
            )
        rows = 1 if scene.batch is None else scene.batch
        return backend.manifolds(scene, None, rows, within, counter, workers)
