"""The broad phase on a device: each body of one table walks a tree of the bodies of the other."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from carom.backends.cuda.bodies.body_trees import (
    BodyTrees,
    Paths,
    body_box,
    build_trees,
    kept_trees,
    levels_of,
    no_paths,
    stored_box,
    tree_in_row,
)
from carom.geometry.transforms import ALLOWANCE, posed
from carom.geometry.vectors import lesser, norm, point_at, subtract
from carom.gpu.atomics import lower_to
from carom.gpu.device import Device, DeviceArray, per_group, per_thread
from carom.gpu.rounds import add_once
from carom.gpu.workspace import Listing, Workspace, put_listed, workspace
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import from_bits, int64, local_array
from carom.runtime.simd.lanes import WIDTH, is_first_lane, uniform
from carom.runtime.threads import checkpoint, spans
from carom.search.bodies.walk import PROBE_ENTRIES, begin_walk, next_larger, tree_of_box
from carom.search.frontier import Entries
from carom.shapes.bodies import Bodies, Filters, Table, body_at
from carom.shapes.body_bounds import may_meet
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.store.body_tree import NODE_NUMBERS, box_size

PAIRS = "body pairs"
_LEAST_ROOM, _MOST_ROOM = 1 << 12, 1 << 23  # body pairs, which are 200 MB at most

# Which result a body pair bears on, and so what its first column holds.
OF_ROW, OF_BODY, OF_PAIR = range(3)


class Reach(NamedTuple):
    """Which body pairs are wanted."""

    answers: int  # `OF_ROW`, `OF_BODY` of `a` in that row, or `OF_PAIR`, its place in the listing
    gaps: Float64Array  # the widest that matters: one in all, or one per answer
    settled: BoolArray  # per answer, whether it needs no more pairs; or empty
    nearest: Int64Array  # if only the nearest matter, the bits of a bound per answer; else empty


class _Side(NamedTuple):
    bodies: Bodies
    filters: Filters
    paths: Paths


class _Walk(NamedTuple):
    within: bool
    swapped: bool  # whether the bodies that walk are those of `b`
    first_node: int  # few of them share out the tree, at the level that starts with this node
    shares: int


def near_body_pairs(
    device: Device,
    a: Table,
    b: Table | None,
    rows: int,
    reach: Reach,
    twists: tuple[DeviceArray, DeviceArray] | None = None,
) -> Iterator[tuple[Workspace, Listing]]:
    """Yield the body pairs of a batch, within `a` or between both, in a listing or several.

    The caller launches its narrow phase on each, and may then ask the workspace whether all fitted.
    If not, the same pairs come again, so the launches must have no effect that adds up.
    """
    work, other = workspace(device, PAIRS), a if b is None else b
    counts = len(a.bodies.shapes), len(other.bodies.shapes)
    if b is not None and a.ids is None and b.ids is None:
        pending, lone = spans(rows, _MOST_ROOM), True
    else:
        swapped = counts[1] < counts[0] and reach.answers != OF_BODY
        movers, lone = rows * counts[swapped] * all(counts), False
        pending = spans(movers, _MOST_ROOM)
        arguments = _walk(device, a, b, swapped, movers, twists) if movers else ()
    while pending:
        checkpoint()
        start, stop = pending.pop()
        work.begin()
        if lone:
            pairs = Listing(work.array("rows", (stop - start, 3), np.int64), work.counter(PAIRS))
            device.launch(_list_rows, stop - start, pairs, start, a.bodies, other.bodies)
        else:
            pairs = work.listing(PAIRS, 3, _LEAST_ROOM, _MOST_ROOM if stop > start + 1 else None)
            groups = (stop - start) * arguments[0].shares
            device.launch(_list_near, groups, pairs, start, reach, *arguments)
        yield work, pairs
        if not work.settle():
            parts = min(2 * work.count(PAIRS) // _MOST_ROOM + 1, stop - start)
            pending += [
                (start + i, start + j) for i, j in spans(stop - start, -((start - stop) // parts))
            ]


def _walk(
    device: Device,
    a: Table,
    b: Table | None,
    swapped: bool,
    movers: int,
    twists: tuple[DeviceArray, DeviceArray] | None,
) -> tuple[Any, ...]:
    other = a if b is None else b
    first, second = (other, a) if swapped else (a, other)
    count, paths = len(second.bodies.shapes), [no_paths(device)] * 2
    if twists is not None:
        own, others = twists[::-1] if swapped else twists
        # At the mean velocity of the tree's bodies, those that travel together sweep little.
        frames = others[:, 0].reshape(-1, min(count, len(others)), 3).mean(axis=1)
        paths = [Paths(own, frames), Paths(others, frames)]
    is_probed = twists is None and b is not None
    trees = (
        kept_trees(device, second) if is_probed else build_trees(device, second.bodies, paths[1])
    )
    level = next(
        x for x in levels_of(count) if movers * len(x) <= device.groups_to_fill or not x.start
    )
    sides = (
        _Side(x.bodies, x.filters, path) for x, path in zip((first, second), paths, strict=True)
    )
    return _Walk(b is None, swapped, level.start, len(level)), *sides, trees


@per_thread
def _list_rows(k: int, pairs: Listing, start: int, a: Bodies, b: Bodies) -> None:
    row, pairs.total[0] = start + k, len(pairs.rows)
    put_listed(pairs, k, (row, first_instance(a, row), first_instance(b, row)))


@inline
def _some_distance(a: Bodies, instance_a: int, b: Bodies, instance_b: int) -> float:
    """An upper bound on the gap of two bodies: the distance between a point of each."""
    first, second = body_at(a, instance_a), body_at(b, instance_b)
    if not (len(first.components) and len(second.components)):
        return math.inf
    p = posed(first.pose, point_at(first.vertices, first.components[0]))
    return norm(subtract(p, posed(second.pose, point_at(second.vertices, second.components[0]))))


@per_group
def _list_near(
    k: int,
    pairs: Listing,
    start: int,
    reach: Reach,
    walk: _Walk,
    own: _Side,
    others: _Side,
    trees: BodyTrees,
) -> None:
    """List the pairs of one body. Within a table, a pair is listed by its smaller body.

    So the floor of a scene, which is near everything, holds up no group.
    """
    mover = start + k // walk.shares
    row, i = divmod(mover, len(own.bodies.shapes))
    answer = mover if reach.answers == OF_BODY else row
    if len(reach.settled) and reach.settled[answer]:
        return
    at_own, tree = first_instance(own.bodies, row) + i, tree_in_row(trees, row)
    box = stored_box(trees, at_own) if walk.within else body_box(own.bodies, own.paths, row, i)
    source = tree_of_box(box, local_array(NODE_NUMBERS, np.float64), local_array(WIDTH, np.int32))
    stack = Entries(local_array(PROBE_ENTRIES, np.float64), local_array(PROBE_ENTRIES, np.int64))
    once = walk.within and reach.answers != OF_BODY
    size = box_size(box) if once else -math.inf
    depth = begin_walk(stack, int64(trees.slots[walk.first_node + k % walk.shares]))
    while depth and box[0] < math.inf:
        cutoff = for_row(reach.gaps, answer)
        if len(reach.nearest):
            cutoff = lesser(cutoff, from_bits(uniform(reach.nearest[answer])))
        j, _, _, depth = next_larger(tree, source, size, cutoff * ALLOWANCE, stack, depth)
        at_other = first_instance(others.bodies, row) + j
        if j < 0 or (walk.within and i == j):
            continue
        if once and j < i and box_size(stored_box(trees, at_other)) == size:
            continue
        if may_meet(own.filters, i, others.filters, j, walk.within):
            place, turned = add_once(pairs.total, 1), walk.swapped or (once and j < i)
            if is_first_lane():
                first = place if reach.answers == OF_PAIR else answer
                put_listed(
                    pairs, place, (first, at_other, at_own) if turned else (first, at_own, at_other)
                )
                if len(reach.nearest):
                    lower_to(
                        reach.nearest,
                        answer,
                        _some_distance(own.bodies, at_own, others.bodies, at_other),
                    )
