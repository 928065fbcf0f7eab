"""How far apart two shapes or scenes are, and where."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.backends.cpu import lone
from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.queries.nearer import lesser_of
from carom.queries.reading.operands import is_plain, read_lengths, read_operands
from carom.queries.robots.distance import robot_distance
from carom.results.distance import Distance
from carom.runtime.checks import flag, worker_limit
from carom.runtime.errors import InputError
from carom.shapes.base import Jointed
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand


def distance(
    a: Any,
    b: Any = None,
    *,
    max_distance: ArrayLike = math.inf,
    signed: bool = False,
    each: bool = False,
    itself: bool = False,
    workers: int | None = None,
) -> Distance:
    """The least distance between two shapes or scenes, with the points and faces that have it.

    It is 0 exactly where `collides` is true. `max_distance`, one number or one for each pose of a
    batch, ends the search sooner; beyond it the distance is inf. Without `b`, it is the least
    distance between two bodies of the scene `a` that its filters let meet, or two links of
    a robot. `itself` adds those to the pairs with `b`. A robot's result has the `gradient`.

    With `signed`, shapes that overlap are at minus their `penetration` depth, and in a scene the
    deepest pair counts. With `each` there is an answer for each body of `a`, in id order, on an
    axis after that of the batch.

    >>> import carom
    >>> gap = carom.distance(carom.Box([2, 2, 2]), carom.Sphere(1).at(position=[5, 0, 0]))
    >>> gap.distance, gap.point_a.tolist(), gap.point_b.tolist()
    (3.0, [1.0, 0.0, 0.0], [4.0, 0.0, 0.0])
    """
    if (
        each is False
        and itself is False
        and type(signed) is bool
        and (workers is None or is_plain(workers))
    ):
        found = lone.distance(a, b, max_distance)
        if found is not None and (not signed or found.distance > 0.0):
            return found
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    options = max_distance, flag(signed, "signed"), flag(each, "each")
    with backend.session():
        found, batch = _measure(backend, a, b, *options, workers)
        if flag(itself, "itself") and b is not None:
            own = _measure(backend, a, None, *options, workers)[0]
            found = lesser_of(backend, found, own, "distance")
        return found if batch is not None else found._only_row()


def _measure(
    backend: Backend,
    a: Any,
    b: Any,
    max_distance: Any,
    signed: bool,
    each: bool,
    workers: int | None,
) -> tuple[Distance, int | None]:
    """The result with an axis for the rows, and the size of the batch if there is one."""
    first, second, batch = (
        _read_scene(backend, a) if b is None else read_operands(backend, a, b, each)
    )
    rows = 1 if batch is None else batch
    limits = read_lengths(backend, max_distance, "max_distance", batch, infinite=True)

    def between(a: Table, b: Table | None, padding: float) -> Distance:
        if not (signed or each):
            return backend.distance(a, b, rows, limits + padding, workers)
        found = backend.distance_of_bodies(a, b, rows, limits + padding, signed, each, workers)
        axes = (rows, len(a.bodies.shapes)) if each else (rows,)
        return found._mapped(lambda array: array.reshape(*axes, *array.shape[1:]))

    if isinstance(a, Jointed) or isinstance(b, Jointed):
        return robot_distance(backend, (a, first), (b, second), between, signed), batch
    return between(first, second, 0.0), batch


def _read_scene(backend: Backend, a: Any) -> tuple[Table, None, int | None]:
    operand = as_operand(a, "a")
    table = backend.table(operand)
    if table.ids is None:
        raise InputError(
            f"b is missing, and a is {operand!r}; only a scene or a robot has a distance within"
            " itself. Use contacts to find where a mesh comes close to itself"
        )
    return table, None, table.batch
