"""How far apart two shapes or scenes are, and where."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.queries.inputs import read_lengths, read_operands
from carom.results.distance import Distance
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand


def distance(
    a: Any, b: Any = None, *, max_distance: ArrayLike = math.inf, workers: int | None = None
) -> Distance:
    """The least distance between two shapes or scenes, with the points and faces that have it.

    It is 0 exactly where `collides` is true. `max_distance`, one number or one for each pose of a
    batch, ends the search sooner; beyond it the distance is inf. Without `b`, it is the least
    distance between two bodies of the scene `a` that its filters let meet.

    >>> import carom
    >>> gap = carom.distance(carom.Box([2, 2, 2]), carom.Sphere(1).at(position=[5, 0, 0]))
    >>> gap.distance, gap.point_a.tolist(), gap.point_b.tolist()
    (3.0, [1.0, 0.0, 0.0], [4.0, 0.0, 0.0])
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    with backend.session():
        first, second, batch = (
            _read_scene(backend, a) if b is None else read_operands(backend, a, b)
        )
        limits = read_lengths(backend, max_distance, "max_distance", batch, infinite=True)
        found = backend.distance(first, second, 1 if batch is None else batch, limits, workers)
        return found if batch is not None else found._only_row()


def _read_scene(backend: Backend, a: Any) -> tuple[Table, None, int | None]:
    operand = as_operand(a, "a")
    table = backend.table(operand)
    if table.ids is None:
        raise InputError(
            f"b is missing, and a is {operand!r}; only a scene has a distance within itself."
            " Use contacts to find where a mesh comes close to itself"
        )
    return table, None, table.batch
