"""How far apart two shapes or scenes are, and where."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.backends.cpu import lone
from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.queries.inputs import is_plain, read_lengths, read_operands
from carom.results.distance import Distance
from carom.runtime.checks import flag, worker_limit
from carom.runtime.errors import InputError
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand


def distance(
    a: Any,
    b: Any = None,
    *,
    max_distance: ArrayLike = math.inf,
    signed: bool = False,
    each: bool = False,
    workers: int | None = None,
) -> Distance:
    """The least distance between two shapes or scenes, with the points and faces that have it.

    It is 0 exactly where `collides` is true. `max_distance`, one number or one for each pose of a
    batch, ends the search sooner; beyond it the distance is inf. Without `b`, it is the least
    distance between two bodies of the scene `a` that its filters let meet.

    With `signed`, shapes that overlap are at minus their `penetration` depth, and in a scene the
    deepest pair counts. With `each` there is an answer for each body of `a`, in id order, on an
    axis after that of the batch.

    >>> import carom
    >>> gap = carom.distance(carom.Box([2, 2, 2]), carom.Sphere(1).at(position=[5, 0, 0]))
    >>> gap.distance, gap.point_a.tolist(), gap.point_b.tolist()
    (3.0, [1.0, 0.0, 0.0], [4.0, 0.0, 0.0])
    """
    if each is False and type(signed) is bool and (workers is None or is_plain(workers)):
        found = lone.distance(a, b, max_distance)
        if found is not None and (not signed or found.distance > 0.0):
            return found
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    signed, each = flag(signed, "signed"), flag(each, "each")
    with backend.session():
        first, second, batch = (
            _read_scene(backend, a) if b is None else read_operands(backend, a, b, each)
        )
        rows = 1 if batch is None else batch
        limits = read_lengths(backend, max_distance, "max_distance", batch, infinite=True)
        if signed or each:
            found = backend.distance_of_bodies(first, second, rows, limits, signed, each, workers)
        else:
            found = backend.distance(first, second, rows, limits, workers)
        if each:
            axes = (
                (len(first.bodies.shapes),) if batch is None else (batch, len(first.bodies.shapes))
            )
            return Distance(*(x.reshape(*axes, *x.shape[1:]) for x in vars(found).values()))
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
