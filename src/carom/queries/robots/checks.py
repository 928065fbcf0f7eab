"""Whether and when a robot meets the world, itself or another robot."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from carom.backends.arguments import Criterion, RobotQuery
from carom.backends.interface import Backend
from carom.methods.tree import Tree
from carom.queries.reading.operands import read_lengths, read_operands
from carom.runtime.errors import InputError
from carom.search.robots.edges import Question
from carom.shapes.base import STATE_LOCK, Jointed, JointedMotion, Motion
from carom.shapes.bodies import Table
from carom.shapes.deformation import Deformation
from carom.shapes.operands import as_operand


def has_moving_robot(a: Any, b: Any) -> bool:
    """Against a deforming shape it counts as moving bodies, which that shape's search serves."""
    deforms = isinstance(a, Deformation) or isinstance(b, Deformation)
    return (isinstance(a, JointedMotion) or isinstance(b, JointedMotion)) and not deforms


def has_robot(a: Any, b: Any) -> bool:
    """Whether there is a robot, and nothing else moves unless a robot does."""
    at_rest = not (isinstance(a, Motion) or isinstance(b, Motion))
    return has_moving_robot(a, b) or (
        at_rest and (isinstance(a, Jointed) or isinstance(b, Jointed))
    )


def common_batch(
    first: int | None, first_name: str, second: int | None, second_name: str
) -> int | None:
    if first is not None and second not in (None, first):
        raise InputError(
            f"{first_name} has {first} rows and {second_name} has {second}; they must match"
        )
    return second if first is None else first


def robot_times(
    backend: Backend,
    a: Any,
    b: Any,
    least: tuple[Any, str],
    tolerance: float | None,
    itself: bool,
    any_time: bool,
    workers: int | None,
) -> tuple[Any, int | None]:
    """The time per row, and the size of the batch. `least` is the gap that counts, and its name."""
    if not isinstance(a, Jointed | JointedMotion):
        if itself:
            raise InputError("itself is about a, so give the robot first")
        a, b = b, a
    robots = [x for x in (a, b) if isinstance(x, Jointed | JointedMotion)]
    starts = [x._start if isinstance(x, JointedMotion) else x for x in robots]
    ends = [x._end if isinstance(x, JointedMotion) else x for x in robots]
    setups, world, batch = [x._robot._setup for x in starts], None, starts[-1]._batch
    if len(robots) == 1 and b is not None:
        if isinstance(b, Motion):
            raise InputError(
                "a robot in motion can meet only another robot, or what stands still; attach the"
                " moving shape to a robot"
            )
        operand = as_operand(b, "b")
        with STATE_LOCK:
            world = backend.table_with_gaps(operand)
        batch = world.batch
    batch = common_batch(starts[0]._batch, "a", batch, "b")
    rows, margins = 1 if batch is None else batch, read_lengths(backend, *least, batch, signed=True)
    if margins.min(initial=0) < 0:
        if has_moving_robot(a, b):
            raise InputError(f"{least[1]} is negative, which a robot in motion does not take")
        return backend.xp.where(
            _too_deep(backend, a, b, margins, itself, workers), 0.0, np.inf
        ), batch
    model = setups[0].model if len(setups) == 1 else setups[0].model_with(setups[1], itself)
    items = model.stops if world is None else (0, model.stops[itself])
    q, bases = (
        _joined(backend, [x._q for x in starts]),
        _joined(backend, [x._bases for x in starts]),
    )
    last = _joined(backend, [x._q for x in ends]) if has_moving_robot(a, b) else q[:0]
    tolerance = model.tolerance if tolerance is None else tolerance
    question = Question(q, last, bases, np.array(margins), tolerance, any_time, *items)
    return backend.robot_impacts(RobotQuery(model, question, world, rows), workers), batch


def _joined(backend: Backend, arrays: list[Any]) -> Any:
    """The rows of one robot or two, side by side."""
    if len(arrays) == 1:
        return arrays[0]
    xp, rows = backend.xp, max(map(len, arrays)) * all(map(len, arrays))
    return xp.concatenate(
        [xp.broadcast_to(xp.asarray(x), (rows, *x.shape[1:])) for x in arrays], axis=1
    ).copy()


def padded_tables(backend: Backend, operand: Any, table: Table) -> Iterator[tuple[Table, float]]:
    """For each padding that a robot has: its table with the other parts filtered out, and that."""
    paddings = operand._robot._setup.model.paddings if isinstance(operand, Jointed) else np.zeros(1)
    if len(distinct := np.unique(paddings)) < 2:
        yield table, float(distinct.sum())
        return
    for padding in distinct.tolist():
        layers = backend.xp.asarray(np.where(paddings == padding, -1, 0).repeat(2).reshape(-1, 2))
        yield table._replace(filters=table.filters._replace(layers=layers)), padding


def _too_deep(
    backend: Backend, a: Any, b: Any, margins: Any, itself: bool, workers: int | None
) -> Any:
    """Spheres say nothing of depths, so the parts are tested as the bodies of a scene are."""
    first, second, batch = (
        (backend.table(a), None, a._batch) if b is None else read_operands(backend, a, b)
    )
    rows = 1 if batch is None else batch
    hits = backend.xp.zeros(rows, np.bool_)
    if itself or second is None:
        hits |= backend.collides(first, None, rows, Criterion(Tree(), margins), workers)
    if second is None:
        return hits
    for one, padding in padded_tables(backend, a, first):
        for other, more in padded_tables(backend, b, second):
            hits |= backend.collides(
                one, other, rows, Criterion(Tree(), margins + padding + more), workers
            )
    return hits
