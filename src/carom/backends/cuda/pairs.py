"""Pairs of boxes and spheres on a device."""

from typing import Any

import numpy as np

from carom.broad.collector import Collector, Confirm
from carom.broad.confirm import (
    Balls,
    Rules,
    WrappedBoxes,
    bound_ball,
    box_excess,
    judge,
    sphere_excess,
)
from carom.broad.finder import Finder
from carom.broad.inputs import Options, box_rows, is_faulty, read_boxes
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import Traversal
from carom.gpu.gather import KeptRows, compact, concatenated, keep, unpacked
from carom.gpu.inputs import floats, refuse
from carom.gpu.probe import build_index, overlaps_with, overlaps_within
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.pairs import key_rows, pair_key


def read_device_boxes(device: Device, value: Any, name: str, workers: int | None) -> DeviceArray:
    given = floats(device, value, name)
    boxes, faulty = box_rows(given, name), device.xp.zeros(1, np.bool_)
    device.launch(_screen, len(boxes), boxes, faulty)
    if device.to_host(faulty)[0]:
        refuse(lambda copy: read_boxes(copy, name, workers), device, given)
    return boxes


def ball_bounds(device: Device, balls: Balls, options: Options) -> DeviceArray:
    bounds = device.xp.empty((len(balls.centers), 2 * balls.centers.shape[1]), np.float64)
    device.launch(_bound_ball, len(bounds), balls, options.margin, bounds)
    return bounds


def exact_test(device: Device, shapes: Balls | WrappedBoxes, rules: Rules) -> Confirm:
    work = _keep_balls if isinstance(shapes, Balls) else _keep_boxes

    def confirm(keys: DeviceArray) -> int:
        kept = compact(device, work, len(keys), 1, shapes, rules, keys)
        keys[: len(kept)] = kept[:, 0]
        return len(kept)

    return confirm


def unpack_pairs(
    device: Device, keys: list[DeviceArray], counts: list[int], options: Options
) -> DeviceArray:
    found = concatenated(device, keys)
    if options.sort:
        found.sort()
    return unpacked(device, found, sum(counts[:-1]))


class LbvhFinder(Finder):
    def __init__(self, device: Device, boxes: DeviceArray) -> None:
        super().__init__(boxes)
        self._device, self._index = device, build_index(device, boxes)

    def updated(self, boxes: DeviceArray) -> Finder:
        return LbvhFinder(self._device, boxes)

    def within(self, collector: Collector, workers: int | None) -> None:
        self._collect(overlaps_within(self._device, self._index), 0, collector)

    def against(self, queries: DeviceArray, collector: Collector, workers: int | None) -> None:
        self._collect(overlaps_with(self._device, queries, self._index), len(queries), collector)

    def _collect(self, traversal: Traversal, offset: int, collector: Collector) -> None:
        for found in traversal:
            keys = self._device.xp.empty(len(found), np.int64)
            self._device.launch(_pack, len(found), found, offset, keys)
            collector.keep(keys)


@per_thread
def _screen(row: int, boxes: Float64Array, faulty: BoolArray) -> None:
    if is_faulty(boxes, row):
        faulty[0] = True


@per_thread
def _bound_ball(row: int, balls: Balls, margin: float, bounds: Float64Array) -> None:
    bound_ball(balls, margin, bounds, row)


@per_thread
def _pack(k: int, found: Int64Array, offset: int, keys: Int64Array) -> None:
    keys[k] = pair_key(found[k, 0], found[k, 1] + offset)


@per_thread
def _keep_boxes(
    k: int, kept: KeptRows, shapes: WrappedBoxes, rules: Rules, keys: Int64Array
) -> None:
    i, j = key_rows(keys[k])
    key, is_pair = judge(box_excess, shapes, rules, i, j)
    if is_pair:
        keep(kept, (key,))


@per_thread
def _keep_balls(k: int, kept: KeptRows, shapes: Balls, rules: Rules, keys: Int64Array) -> None:
    i, j = key_rows(keys[k])
    key, is_pair = judge(sphere_excess, shapes, rules, i, j)
    if is_pair:
        keep(kept, (key,))
