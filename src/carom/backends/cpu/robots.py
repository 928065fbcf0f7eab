"""Check robots in batches of configurations or edges."""

from typing import Any

import numpy as np

from carom.backends.arguments import RobotQuery
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.compile.shortcut import Shortcut
from carom.runtime.primitives import local_array
from carom.runtime.threads import parallel_map, spans
from carom.search.robots.check import World
from carom.search.robots.edges import Question, describe_obstacles, first_hit
from carom.search.robots.rig import FEW_OBSTACLES, rig_at, room_in
from carom.shapes.bodies import Bodies
from carom.shapes.body_pairs import first_instance
from carom.shapes.poses import IDENTITY
from carom.shapes.store.indexed import (
    LONE_HEADER,
    ROOM_NUMBERS,
    fit_to_row,
    handle_of,
    opened,
    with_tree,
)

# Each takes a few milliseconds.
_CONFIGURATIONS_PER_CHUNK, _EDGES_PER_CHUNK = 2048, 32
NO_WORLD = 0, IDENTITY, LONE_HEADER


def robot_impacts(query: RobotQuery, workers: int | None) -> Float64Array:
    (model, question, world, rows), times = query, np.empty(query.rows)
    table = world and with_tree(world, rows * len(model.parts))

    def work(span: tuple[int, int]) -> None:
        handle = NO_WORLD if table is None else handle_of(table, None, 1)
        follow(model, question, handle, times, *span)

    chunk = _EDGES_PER_CHUNK if len(question.ends) else _CONFIGURATIONS_PER_CHUNK
    parallel_map(work, spans(rows, chunk), workers)
    return times


def follow(
    model: Any, question: Any, world: Any, times: Float64Array, start: int, stop: int
) -> float:
    """Write the times of some rows, unless `times` is empty, and return the last."""
    room = np.empty(model.room_numbers)
    return _follower.call(
        model.numbers, model.records_address, room, *question, *world[:3], times, start, stop
    )


@kernel
def _follow(
    numbers: Float64Array,
    shapes: int,
    spare: Float64Array,
    starts: Float64Array,
    ends: Float64Array,
    bases: Float64Array,
    margins: Float64Array,
    tolerance: float,
    any_time: bool,
    first_item: int,
    stop_item: int,
    records: int,
    poses: Float64Array,
    header: Int64Array,
    times: Float64Array,
    start: int,
    stop: int,
) -> float:
    """The world is a handle, whose records are at address 0 if there is none."""
    question = Question(starts, ends, bases, margins, tolerance, any_time, first_item, stop_item)
    rig, table = (
        rig_at(numbers, shapes),
        opened(records, poses, header, local_array(ROOM_NUMBERS, np.float64)),
    )
    room, obstacles, time = (
        room_in(spare, rig),
        table.bodies.shapes[: len(table.bodies.shapes) * (records != 0)],
        0.0,
    )
    for row in range(start, stop):
        first = first_instance(table.bodies, row)
        world = World(Bodies(obstacles, poses[first:]), table.filters.layers, table.tree)
        if len(obstacles) > FEW_OBSTACLES:
            fit_to_row(table, row, row == start)
        elif first or row == start:
            describe_obstacles(room, world)
        time = first_hit(rig, room, world, question, row)
        if len(times):
            times[row] = time
    return time


_follower = Shortcut(_follow)
