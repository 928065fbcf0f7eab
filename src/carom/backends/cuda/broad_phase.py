"""The broad phase on a device: the body pairs whose instances may be near each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import ALLOWANCE
from carom.geometry.vectors import add
from carom.gpu.boxes import EMPTY_BOX, box_at, boxes_meet, put_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frames import world_box
from carom.gpu.gather import KeptRows, compact, keep
from carom.gpu.lbvh import CHILD, LEAF
from carom.gpu.probe import build_index, overlaps_with, overlaps_within
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.runtime.threads import spans
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.body_bounds import may_meet
from carom.shapes.body_pairs import row_body_pairs
from carom.shapes.device.bodies import device_body

# With no more bodies than this on one side, one launch over every pair beats building a tree.
_FEW_BODIES = 256
_PAIRS_PER_LAUNCH = 1 << 22
_LEVELS = 3  # a turned body is bounded by the boxes so far down its tree


class _Side(NamedTuple):
    filters: Filters
    boxes: Float64Array  # of each instance
    batched: bool


def near_body_pairs(
    device: Device, a: Table, b: Table | None, rows: int, margin: float
) -> Iterator[DeviceArray]:
    """Yield chunks of (k, 3) body pairs for each row of a batch: within `a`, or between both."""
    if b is not None and a.ids is None and b.ids is None:
        yield row_body_pairs(a, b, rows, device.xp)
        return
    first = _side(device, a, margin)
    second = first if b is None else _side(device, b, margin)
    counts, within = (len(first.filters.layers), len(second.filters.layers)), b is None
    if min(counts) <= _FEW_BODIES:
        none = device.xp.empty((0, 2), np.int64)
        for start, stop in spans(rows * counts[0] * counts[1], _PAIRS_PER_LAUNCH):
            yield compact(device, _list, stop - start, 3, first, second, within, none, start)
    elif rows:
        index = build_index(device, second.boxes, counts[1])
        queries = first.boxes if first.batched else device.xp.tile(first.boxes, (rows, 1))
        traversal = (
            overlaps_within(device, index) if within else overlaps_with(device, queries, index)
        )
        for found in traversal:
            yield compact(device, _list, len(found), 3, first, second, within, found, 0)


def _side(device: Device, table: Table, margin: float) -> _Side:
    boxes = device.xp.empty((len(table.bodies.poses), 6), np.float64)
    device.launch(_bound, len(boxes), table.bodies, margin * ALLOWANCE, boxes)
    return _Side(table.filters, boxes, table.batch is not None)


@per_thread
def _bound(instance: int, bodies: Bodies, margin: float, boxes: Float64Array) -> None:
    """Bound one instance, with the upper corner raised by the margin. An empty body is a point."""
    body = device_body(bodies, instance)
    box = EMPTY_BOX if len(body.faces) else (body.pose.shift, body.pose.shift)
    for path in range(1 << _LEVELS if len(body.faces) else 0):
        slot = 0
        for level in range(_LEVELS):
            child = int64(body.tree.links[slot, CHILD])
            slot = slot if child == LEAF else child + (path >> level & 1)
        box = union(box, world_box(body.pose, 1.0 / body.scale, box_at(body.tree.boxes, slot)))
    put_box(boxes, instance, (box[0], add(box[1], (margin, margin, margin))))


@inline
def _instance(side: _Side, row: int, body: int) -> int:
    return row * len(side.filters.layers) + body if side.batched else body


@per_thread
def _list(
    k: int, kept: KeptRows, a: _Side, b: _Side, within: bool, found: Int64Array, start: int
) -> None:
    """Keep one body pair if it is near: row `k` of `found`, or without any, pair `start + k`."""
    count_a, count_b = len(a.filters.layers), len(b.filters.layers)
    if len(found):
        (row, i), j = divmod(found[k, 0], count_a), found[k, 1] % count_b
        i, j = (j, i) if within and j < i else (i, j)
    else:
        rest, j = divmod(start + k, count_b)
        row, i = divmod(rest, count_a)
    first, second = _instance(a, row, i), _instance(b, row, j)
    near = (i < j or not within) and boxes_meet(box_at(a.boxes, first), box_at(b.boxes, second))
    if near and may_meet(a.filters, i, b.filters, j, within):
        keep(kept, (row, first, second))
