"""The box round any range of some boxes, from a pyramid of boxes round ever longer runs."""

from typing import NamedTuple

import numpy as np

from carom.gpu.boxes import EMPTY_BOX, Aabb, box_at, center_of, given_box, put_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline

# Fewer bits would take more launches, and more would make a range longer to add up.
_RUN_BITS = 4
_RUN = 1 << _RUN_BITS


class Pyramid(NamedTuple):
    levels: Float64Array  # (k, 6): the boxes, then one for each whole run of them, and so on
    length: int  # of the lowest level


def build_pyramid(
    device: Device, boxes: DeviceArray, order: DeviceArray | None, *, of_centers: bool = False
) -> Pyramid:
    """A pyramid over rows that `given_box` reads, in `order`, or over a finite centre of each."""
    xp, count = device.xp, len(boxes)
    levels = xp.empty((count + count // (_RUN - 1), 6), np.float64)
    order = xp.empty(0, np.int64) if order is None else order
    device.launch(_gather, count, boxes, order, of_centers, levels)
    start, length = 0, count
    while length >= _RUN:
        device.launch(_merge, length >> _RUN_BITS, levels, start, start + length)
        start, length = start + length, length >> _RUN_BITS
    return Pyramid(levels, count)


@inline
def range_box(pyramid: Pyramid, start: int, stop: int) -> Aabb:
    (levels, length), level, box = pyramid, 0, EMPTY_BOX
    while start < stop:
        while start < stop and start & (_RUN - 1):
            box, start = union(box, box_at(levels, level + start)), start + 1
        while start < stop and stop & (_RUN - 1):
            box, stop = union(box, box_at(levels, level + stop - 1)), stop - 1
        start, stop = start >> _RUN_BITS, stop >> _RUN_BITS
        level, length = level + length, length >> _RUN_BITS
    return box


def range_boxes(device: Device, pyramid: Pyramid, starts: DeviceArray) -> DeviceArray:
    """The (k, 6) boxes round the ranges from each start to the next, or to the end."""
    boxes = device.xp.empty((len(starts), 6), np.float64)
    device.launch(_bound_ranges, len(starts), pyramid, starts, boxes)
    return boxes


@per_thread
def _gather(
    rank: int, boxes: Float64Array, order: Int64Array, of_centers: bool, levels: Float64Array
) -> None:
    box = given_box(boxes, order[rank] if len(order) else rank)
    put_box(levels, rank, (center_of(box), center_of(box)) if of_centers else box)


@per_thread
def _merge(run: int, levels: Float64Array, below: int, above: int) -> None:
    box = EMPTY_BOX
    for k in range(_RUN):
        box = union(box, box_at(levels, below + run * _RUN + k))
    put_box(levels, above + run, box)


@per_thread
def _bound_ranges(k: int, pyramid: Pyramid, starts: Int64Array, boxes: Float64Array) -> None:
    stop = starts[k + 1] if k + 1 < len(starts) else pyramid.length
    put_box(boxes, k, range_box(pyramid, starts[k], stop))
