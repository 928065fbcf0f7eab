"""The broad phase of rigid motions: the bodies whose paths may come near each other."""

from collections.abc import Iterator

import numpy as np

from carom.backends.arguments import AT_REST, MovingBodies
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    greater,
    scaled,
)
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float_bits, local_array
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import checkpoint
from carom.search.bodies.walk import WALK_ENTRIES, begin_walk, next_on_path, tree_of_box
from carom.search.frontier import Entries
from carom.search.motion.body_paths import SPEED_ERROR, path_box, seen_from, turning_box, twist_of
from carom.search.nearest import have_a_gap
from carom.shapes.bodies import body_at
from carom.shapes.body_bounds import may_meet
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, first_instance, for_row
from carom.shapes.store.body_tree import (
    NODE_NUMBERS,
    fit_nodes,
    set_slot_box,
)
from carom.shapes.store.indexed import ROOM_NUMBERS, Indexed, handle_of, opened, with_tree

# A pair of paths is a body pair, then both rows in their tables, then the bits of a time before
# which the bodies cannot meet.
BODY_A, BODY_B, SOONEST, _PATH_NUMBERS = range(3, 7)
_PAIRS_PER_BATCH = 1 << 14
_BODIES_PER_CALL = 1 << 16


def near_paths(
    a: MovingBodies, b: MovingBodies | None, rows: int, min_distances: Float64Array
) -> Iterator[Int64Array]:
    """Pairs of paths in the order of their rows, in batches that the next one overwrites."""
    # Each body of one side looks through a tree of the other, which is best at rest, or large.
    swapped = b is not None and _rank(a) > _rank(b)
    movers, others = (b, a) if b is not None and swapped else (a, a if b is None else b)
    count, moving = len(movers.start.bodies.shapes), others.twists is not AT_REST
    table = others.start if moving else with_tree(others.start, rows * count)
    first, second = (
        handle_of(movers.start, None, 1, True),
        handle_of(table, movers.start, 1, moving),
    )
    most = len(table.bodies.shapes)
    paths, done = (
        np.empty((most + min(most * rows * count, _PAIRS_PER_BATCH), _PATH_NUMBERS), np.int64),
        0,
    )
    sides = *first[:3], movers.twists, *second[:3], others.twists
    while done < rows * count:
        checkpoint()
        done, found = _list_paths(
            *sides, b is None, swapped, min_distances, done, rows * count, paths
        )
        yield paths[:found]


def _rank(side: MovingBodies) -> tuple[int, bool]:
    return len(side.start.bodies.shapes), side.twists is AT_REST


@inline
def _fit_to_paths(table: Indexed, twists: Float64Array, row: int) -> Point:
    """Fit the tree to the paths as seen at their mean velocity, which is returned.

    So bodies that travel together sweep little.
    """
    first, count, common = first_instance(table.bodies, row), len(table.bodies.shapes), ZERO
    for body in range(count):
        common = add(
            common, scaled(twist_of(table.bodies, twists, first + body).velocity, 1 / count)
        )
    for body in range(count):
        box = path_box(table.bodies, twists, first + body, common)
        set_slot_box(table.tree, table.tree.homes[body], box)
    fit_nodes(table.tree)
    return common


@kernel
def _list_paths(
    records_a: int,
    poses_a: Float64Array,
    header_a: Int64Array,
    twists_a: Float64Array,
    records_b: int,
    poses_b: Float64Array,
    header_b: Int64Array,
    twists_b: Float64Array,
    within: bool,
    swapped: bool,
    min_distances: Float64Array,
    start: int,
    stop: int,
    paths: Int64Array,
) -> tuple[int, int]:
    """Go through the bodies of `a`, row after row. Returns how far it got, and the count."""
    a = opened(records_a, poses_a, header_a, local_array(ROOM_NUMBERS, np.float64))
    b = opened(records_b, poses_b, header_b, local_array(ROOM_NUMBERS, np.float64))
    stack = Entries(local_array(WALK_ENTRIES, np.float64), local_array(WALK_ENTRIES, np.int64))
    bounds, children = local_array(NODE_NUMBERS, np.float64), local_array(WIDTH, np.int32)
    count, common, is_batch = 0, ZERO, len(b.bodies.poses) > len(b.bodies.shapes)
    for mover in range(start, stop):
        if count + len(b.bodies.shapes) > len(paths) or mover == start + _BODIES_PER_CALL:
            return mover, count
        row, i = divmod(mover, len(a.bodies.shapes))
        if not b.is_fitted and (mover == start or (is_batch and i == 0)):
            common = _fit_to_paths(b, twists_b, row)
        at_a, gap = first_instance(a.bodies, row) + i, greater(for_row(min_distances, row), 0.0)
        motion, first = twist_of(a.bodies, twists_a, at_a), body_at(a.bodies, at_a)
        velocity, error = seen_from(motion, common)
        box = turning_box(a.bodies, motion, at_a, 2.0 * gap + error)
        source = tree_of_box(box, bounds, children)
        depth = begin_walk(stack, 0) if len(first.faces) else 0
        while depth:
            _, j, time, depth = next_on_path(source, velocity, b.tree, SPEED_ERROR, stack, depth)
            if j <= (i if within else -1) or not may_meet(a.filters, i, b.filters, j, within):
                continue
            at_b, path = first_instance(b.bodies, row) + j, paths[count]
            path[ROW], path[SOONEST] = row, float_bits(time)
            path[INSTANCE_A], path[INSTANCE_B] = (at_b, at_a) if swapped else (at_a, at_b)
            path[BODY_A], path[BODY_B] = (j, i) if swapped else (i, j)
            count += have_a_gap(first, body_at(b.bodies, at_b))
    return stop, count
