"""Which bodies of one table collide with each other."""

import numpy as np

from carom.broad.auto import AutoFinder
from carom.broad.collector import Collector
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.methods.search import Search, list_meeting
from carom.queries.collide import colliding_tasks
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.jit import inline, kernel
from carom.runtime.pairs import PairCounter, key_rows, pair_key, pairs_from_keys
from carom.shapes.bodies import Bodies, Filters, Table, body_at
from carom.trees.world import world_bounds


def colliding_bodies(
    search: Search, table: Table, max_pairs: int, workers: int | None
) -> Int64Array:
    """The sorted (k, 2) ids of the bodies that collide.

    Candidates are tested in batches as the broad phase finds them, so memory follows the result.
    """
    bodies, count = table.bodies, len(table.bodies.shapes)
    boxes, rows = np.empty((count, 6)), np.empty(count, np.int64)
    boxes = boxes[: _bound_bodies(bodies, boxes, rows)]

    def confirm(keys: Int64Array) -> int:
        tasks = np.empty((len(keys), 3), np.int64)
        tasks = tasks[: _make_tasks(table.filters, rows, keys, tasks)]
        hits = colliding_tasks(search, bodies, bodies, tasks, workers)
        kept = keys[: len(tasks)][hits]
        keys[: len(kept)] = kept
        return len(kept)

    collector = Collector(confirm, PairCounter(max_pairs))
    if len(boxes) > 1:
        AutoFinder(boxes).within(collector, 1)  # the threads are for the far costlier faces
    rows = pairs_from_keys(collector.pieces, count, 0, True, workers)
    return rows if table.ids is None else table.ids[rows]


def count_face_pairs(
    search: Search, table: Table, pairs: Int64Array, workers: int | None
) -> Int64Array:
    """For (k, 2) rows of the table, how many pairs of their faces meet."""
    tasks = np.column_stack([np.arange(len(pairs)), pairs])
    found, _ = list_meeting(search, table.bodies, table.bodies, tasks, DEFAULT_MAX_PAIRS, workers)
    return np.bincount(found[:, ROW], minlength=len(pairs))


@kernel
def _bound_bodies(bodies: Bodies, boxes: Float64Array, rows: Int64Array) -> int:
    """List the box and the row of each body that is not empty, and count them."""
    count = 0
    for row in range(len(bodies.poses)):
        body = body_at(bodies, row)
        if len(body.faces):
            lower, upper = world_bounds(body.tree, body.pose)
            boxes[count, 0], boxes[count, 1], boxes[count, 2] = lower
            boxes[count, 3], boxes[count, 4], boxes[count, 5] = upper
            rows[count], count = row, count + 1
    return count


@inline
def _is_listed(keys: Int64Array, key: int) -> bool:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low < len(keys) and keys[low] == key


@kernel
def _make_tasks(filters: Filters, rows: Int64Array, keys: Int64Array, tasks: Int64Array) -> int:
    """Keep the keys of boxes that the filters let meet, as keys of bodies and as tasks."""
    count, layers = 0, filters.layers
    for key in keys:
        first, second = key_rows(key)
        a, b = rows[first], rows[second]
        wanted = layers[a, 0] & layers[b, 1] != 0 and layers[b, 0] & layers[a, 1] != 0
        if wanted and not _is_listed(filters.ignored, pair_key(a, b)):
            tasks[count, ROW], tasks[count, PLACEMENT_A], tasks[count, PLACEMENT_B] = count, a, b
            keys[count], count = pair_key(a, b), count + 1
    return count
