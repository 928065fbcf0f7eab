"""Spread a batch of poses. Each shape is one task, so a worker gets it once and keeps its tree."""

import math
import operator
import pickle
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from carom.dask.graph import DaskArray, Graph
from carom.dask.inputs import (
    alongside,
    first_rows,
    in_rows,
    is_lazy,
    is_one_number,
    rows_from,
    without_rows,
)
from carom.methods.method import Method
from carom.queries.collide import collides as collides_here
from carom.queries.distance import distance as distance_here
from carom.results.distance import Distance
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.scene.placed import PlacedScene
from carom.scene.scene import Scene
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed, Shape

# Poses in main memory are cut into so many chunks, unless a task's millisecond would then outweigh
# its work, or a chunk would be many megabytes.
_CHUNKS, _FEWEST_ROWS, _MOST_ROWS = 64, 256, 65_536


class _Side(NamedTuple):
    operand: Any  # None for a missing `b`
    poses: DaskArray | None  # at which it is yet to be placed


def collides(
    a: Any,
    b: Any = None,
    *,
    margin: Any = 0.0,
    method: str | Method = "auto",
    workers: int | None = None,
) -> DaskArray:
    """`carom.collides` for a batch of poses, as a lazy (n,) array.

    A batch is `shape.at(poses)`, or the pair `(shape, poses)`, in which the poses may be a Dask
    array. A scene can stand for the shape. Shapes are taken as they are at the time of this call.
    `workers` is the number of threads for each task, by default one.

    >>> import carom
    >>> ball = carom.Sphere(1)
    >>> collides(ball, ball.at(position=[[1, 0, 0], [3, 0, 0]])).compute()
    array([ True, False])
    """
    options = {"method": method, "workers": worker_limit(workers) or 1}
    graph, calls, rows = _spread(collides_here, a, b, "margin", margin, options)
    return graph.array("collides", calls, rows, (), np.bool_)


def distance(
    a: Any, b: Any = None, *, max_distance: Any = math.inf, workers: int | None = None
) -> Distance:
    """`carom.distance` for a batch of poses, given as for `carom.dask.collides`.

    Each field of the result is a lazy array. `dask.compute(result)` finds them all in one pass.
    """
    options = {"workers": worker_limit(workers) or 1}
    graph, calls, rows = _spread(distance_here, a, b, "max_distance", max_distance, options)
    chunks = [graph.task(*call) for call in calls]
    layout = distance_here(Scene().at(np.empty((0, 0, 4, 4))), Scene())

    def column(name: str) -> DaskArray:
        empty, picks = getattr(layout, name), [(operator.attrgetter(name), x) for x in chunks]
        return graph.array(name, picks, rows, empty.shape[1:], empty.dtype)

    return Distance(*(column(field.name) for field in fields(Distance)))


def _spread(
    query: Callable[..., Any], a: Any, b: Any, name: str, limit: Any, options: dict[str, Any]
) -> tuple[Graph, list[tuple[Any, ...]], tuple[int, ...]]:
    """The graph, one call per chunk, and the chunks' sizes.

    The query's option `name` takes `limit`, which is one number or one per row.
    """
    sides = [_read_side(a, "a"), _Side(None, None) if b is None else _read_side(b, "b")]
    batches = [side.poses for side in sides if side.poses is not None]
    if not batches:
        raise InputError(f"neither a nor b is a batch of poses; use carom.{query.__name__}")
    if len(batches[0]) != len(batches[-1]):
        raise InputError(
            f"a has {len(batches[0])} poses and b has {len(batches[-1])};"
            " two batches are paired row by row"
        )
    leader = max(batches, key=lambda poses: poses.numblocks[0])
    limit = limit if is_one_number(limit, name) else alongside(limit, name, leader)
    columns = [None if x is None else x.rechunk({0: leader.chunks[0]}) for _, x in sides] + [limit]
    trial = [without_rows(column) if is_lazy(column) else column for column in columns]
    _answer_chunk(query, name, options, 0, [side.operand for side in sides], trial)

    stored = [pickle.dumps(side.operand) for side in sides]
    graph, starts = Graph(query.__name__, stored, columns, options), first_rows(leader)
    built = {each: graph.task(_build, each) for each in dict.fromkeys(stored)}
    chunks = [graph.chunks(x) if is_lazy(x) else [x] * len(starts) for x in columns]
    calls = [
        (_answer_chunk, query, name, options, start, [built[each] for each in stored], own)
        for start, *own in zip(starts, *chunks, strict=True)
    ]
    return graph, calls, leader.chunks[0]


def _read_side(value: Any, name: str) -> _Side:
    if isinstance(value, tuple) and len(value) == 2:
        operand, poses = as_operand(value[0], name), value[1]
        poses = poses.as_matrix() if hasattr(poses, "as_matrix") else poses
        if not isinstance(operand, Shape | Scene):
            raise InputError(f"{name} pairs poses with {operand!r}, which is placed already")
    else:
        operand = as_operand(value, name)
        if not isinstance(operand, Placed | PlacedScene) or operand._table().batch is None:
            return _Side(operand, None)
        state = operand.__getstate__()
        keys = ("shape", "pose") if isinstance(operand, Placed) else ("scene", "poses")
        operand, poses = (state[key] for key in keys)
    count = 0 if is_lazy(poses) else operator.length_hint(poses)
    rows = min(max(count // _CHUNKS, _FEWEST_ROWS), _MOST_ROWS)
    poses = in_rows(poses, f"{name}'s poses", rows)
    one = (len(operand), 4, 4) if isinstance(operand, Scene) else (4, 4)
    if poses.shape[1:] != one:
        expected = ", ".join(map(str, one))
        raise InputError(f"{name}'s poses must have shape (n, {expected}), not {poses.shape}")
    return _Side(operand, poses)


def _build(stored: bytes) -> Any:
    return pickle.loads(stored)


def _answer_chunk(
    query: Callable[..., Any],
    name: str,
    options: dict[str, Any],
    start: int,
    operands: list[Any],
    chunks: list[Any],
) -> Any:
    *poses, limit = chunks
    with rows_from(start):
        placed = [
            x if at is None else x.at(at, workers=1) for x, at in zip(operands, poses, strict=True)
        ]
        return query(*placed, **{name: limit}, **options)
