"""Whether two shapes share a point."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.arguments import Wanted
from carom.backends.cpu import lone
from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.geometry.convex.kinds import POINTS
from carom.methods.catalog import choose
from carom.methods.method import Method
from carom.queries.reading.motions import deforming_time, is_rigid, read_deforming, read_rigid
from carom.queries.reading.operands import is_plain, read_criterion, read_lengths, read_operands
from carom.queries.robots.checks import has_robot, robot_times
from carom.queries.self_intersections import self_intersections
from carom.runtime.arrays import BoolArray
from carom.runtime.checks import flag, worker_limit
from carom.runtime.errors import InputError
from carom.shapes.base import STATE_LOCK, Motion, Operand
from carom.shapes.operands import as_operand

_AUTO = "auto"


def collides(
    a: Any,
    b: Any = None,
    *,
    margin: ArrayLike = 0.0,
    itself: bool = False,
    method: str | Method = _AUTO,
    workers: int | None = None,
) -> Any:
    """Whether two shapes or scenes share a point: a bool, or (n,) of them for a batch of poses.

    Touching counts, and so does lying wholly inside a solid. Between meshes the answer is exact.
    `margin` is one number, or one per row. A gap up to a positive margin counts too. With a
    negative one, an overlap that is no deeper does not count, so a crate may rest on a floor.

    Without `b`, the bodies of a scene or the links of a robot are tested against each other, and a
    mesh against itself in the sense of `self_intersections`. With `b`, `itself` adds that test.

    For a motion it says whether `time_of_impact` would find a hit, with `margin` as its
    `min_distance`. A rigid motion is decided at any contact, which is quicker than the first.

    >>> import carom
    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> part = carom.Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    >>> carom.collides(part, part.at(position=[[0.5, 0, 0], [1, 0, 0], [1 + 1e-15, 0, 0]]))
    array([ True,  True, False])
    """
    if method is _AUTO and (workers is None or is_plain(workers)):
        found = lone.collides(a, b, margin) if itself is False else None
        found = lone.robot_collides(a, b, margin, itself) if found is None else found
        if found is not None:
            return found
    backend, workers, itself = (
        backend_of_operands(a, b),
        worker_limit(workers),
        flag(itself, "itself"),
    )
    with backend.session():
        if has_robot(a, b):
            choose(method, {"auto": None, "tree": None})
            times, batch = robot_times(
                backend, a, b, (margin, "margin"), None, itself, True, workers
            )
            hits = times <= 1
        elif itself and b is not None:
            options: Any = {"margin": margin, "method": method, "workers": workers}
            return collides(a, b, **options) | collides(a, **options)
        elif isinstance(a, Motion) or isinstance(b, Motion):
            hits, batch = _motion_collides(backend, a, b, margin, method, workers)
        elif b is None:
            hits, batch = _collides_within(backend, as_operand(a, "a"), margin, method, workers)
        else:
            first, second, batch = read_operands(backend, a, b)
            criterion = read_criterion(backend, method, margin, batch)
            hits = backend.collides(
                first, second, 1 if batch is None else batch, criterion, workers
            )
        return bool(hits[0]) if batch is None else hits


def _motion_collides(
    backend: Backend, a: Any, b: Any, margin: Any, method: str | Method, workers: int | None
) -> tuple[Any, int | None]:
    if is_rigid(a, b):
        rigid, batch = read_rigid(
            backend, a, b, (margin, "margin"), None, None, method, Wanted.ANY_TIME
        )
        return backend.rigid_impact(rigid, workers).time <= 1, batch
    query = read_deforming(backend, a, b, (margin, "margin"), None, method)
    return [deforming_time(backend, query, None, workers) <= 1], None


def _collides_within(
    backend: Backend, operand: Operand, margin: ArrayLike, method: str | Method, workers: int | None
) -> tuple[BoolArray, int | None]:
    """The answer per row, and the size of the batch if there is one."""
    with STATE_LOCK:
        table = backend.table(operand)
    batch, rows = table.batch, 1 if table.batch is None else table.batch
    if table.ids is not None:
        criterion = read_criterion(backend, method, margin, batch)
        return backend.collides(table, None, rows, criterion, workers), batch
    if not (table.meshes_only or table.bodies.shapes["kind"][0] == POINTS):
        raise InputError(
            f"b is missing, and a is {operand!r}; only a mesh, curves, points or a scene"
            " can meet itself"
        )
    if read_lengths(backend, margin, "margin", batch, signed=True).any():
        raise InputError(
            "a mesh against itself takes no margin; use contacts to find where it comes close"
        )
    hits = backend.xp.zeros(rows, np.bool_)
    hits[self_intersections(operand, first=True, method=method, workers=workers).batch] = True
    return hits, batch
