"""Whether two shapes share a point."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.gpu.select import session, shapes_device
from carom.methods.catalog import method_for
from carom.methods.method import FACES_BETWEEN, Method
from carom.queries.body_pairs import colliding_rows
from carom.queries.narrow import Criterion, mark_colliding
from carom.queries.self_intersect import self_intersections
from carom.queries.tasks import read_operands, row_tasks
from carom.runtime.arrays import BoolArray
from carom.runtime.checks import lengths, worker_limit
from carom.runtime.errors import InputError
from carom.shapes.operands import as_operand
from carom.shapes.shape import STATE_LOCK, Operand, Placed, Shape


def collides(
    a: Any,
    b: Any = None,
    *,
    margin: ArrayLike = 0.0,
    method: str | Method = "auto",
    workers: int | None = None,
) -> Any:
    """Whether two shapes or scenes share a point: a bool, or (n,) of them for a batch of poses.

    Touching counts, and so does lying wholly inside a solid. Between meshes the answer is exact.
    With a `margin`, one number or one a row, a gap up to that size counts too.

    Without `b`, a scene's bodies are tested against each other, and a mesh against itself in the
    sense of `self_intersections`.

    >>> import carom
    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> part = carom.Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    >>> carom.collides(part, part.at(position=[[0.5, 0, 0], [1, 0, 0], [1 + 1e-15, 0, 0]]))
    array([ True,  True, False])
    """
    workers = worker_limit(workers)
    device = shapes_device(a, b)
    if device is not None and (b is not None or not isinstance(a, Shape | Placed)):
        from carom.queries.device.collide import collides_on

        return collides_on(device, a, b, margin, method)
    if b is None:
        hits, batch = _collides_within(as_operand(a, "a"), margin, method, workers)
    else:
        first, second, batch = read_operands(a, b)
        criterion, rows = read_criterion(method, margin, batch), 1 if batch is None else batch
        if first.ids is None and second.ids is None:
            hits = np.zeros(rows, np.bool_)
            mark_colliding(criterion, first, second, row_tasks(first, second, batch), hits, workers)
        else:
            hits = colliding_rows(criterion, first, second, rows, workers)
    return bool(hits[0]) if batch is None else hits


def read_criterion(method: str | Method, margin: ArrayLike, batch: int | None) -> Criterion:
    chosen = method_for(FACES_BETWEEN, method)
    if type(margin) is float and margin == 0.0:  # the usual call, where a microsecond counts
        return Criterion(chosen, None)
    margins = lengths(margin, "margin", batch)
    return Criterion(chosen, margins if margins.any() else None)


def _collides_within(
    operand: Operand, margin: ArrayLike, method: str | Method, workers: int | None
) -> tuple[BoolArray, int | None]:
    device = operand._device
    with STATE_LOCK:
        table = operand._table() if device is None else operand._device_table()
    batch, rows = table.batch, 1 if table.batch is None else table.batch
    if table.ids is not None:
        return colliding_rows(
            read_criterion(method, margin, batch), table, None, rows, workers
        ), batch
    if not table.meshes_only:
        raise InputError(
            f"b is missing, and a is {operand!r}; only a mesh or a scene can meet itself"
        )
    if lengths(margin, "margin", batch).any():
        raise InputError(
            "a mesh is within any margin of itself; use contacts to find where it comes close"
        )
    found = self_intersections(operand, first=True, method=method, workers=workers)
    with session(device):
        hits = (np if device is None else device.xp).zeros(rows, np.bool_)
        hits[found.batch] = True
    return hits, batch
