"""Pairs of boxes and spheres on a device."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from carom.backends.arguments import PairShapes
from carom.broad.collector import Collector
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
from carom.gpu.boxes import boxes_meet, given_box
from carom.gpu.device import Device, DeviceArray, PerThread, per_thread
from carom.gpu.gather import concatenated, unpacked
from carom.gpu.inputs import floats, refuse
from carom.gpu.morton_tree.fit import Lbvh
from carom.gpu.morton_tree.search import Search
from carom.gpu.workspace import Listing, append, listed, workspace
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import PairCounter, pair_key
from carom.search.periodic.balls import CellBalls, cell_excess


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


class DeviceCollector(Collector):
    """The terms of the exact test, which an `LbvhFinder` launches along with its search."""

    def __init__(self, shapes: PairShapes, rules: Rules, counter: PairCounter) -> None:
        super().__init__(None, counter)
        self.counter = counter
        tests: dict[type, PerThread] = {
            Balls: _keep_balls,
            CellBalls: _keep_cell_balls,
            WrappedBoxes: _keep_boxes,
        }
        self.work = _keep_overlapping if shapes is None else tests[type(shapes)]
        self.terms = () if shapes is None else (shapes, rules)


def unpack_pairs(
    device: Device, keys: list[DeviceArray], counts: list[int], options: Options
) -> DeviceArray:
    found = concatenated(device, keys)
    if options.sort:
        found.sort()
    return unpacked(device, found, sum(counts[:-1]))


class LbvhFinder(Finder):
    """It keeps the tree that its first search builds."""

    def __init__(self, device: Device, boxes: DeviceArray) -> None:
        super().__init__(boxes)
        self._device = device
        self._tree: Lbvh | None = None

    def updated(self, boxes: DeviceArray) -> Finder:
        return LbvhFinder(self._device, boxes)

    def within(self, collector: Collector, workers: int | None) -> None:
        self._collect(None, cast(DeviceCollector, collector))

    def against(self, queries: DeviceArray, collector: Collector, workers: int | None) -> None:
        self._collect(queries, cast(DeviceCollector, collector))

    def _collect(self, queries: DeviceArray | None, collector: DeviceCollector) -> None:
        work = workspace(self._device, "pairs")
        probes, offset = (self.boxes, 0) if queries is None else (queries, len(queries))

        def test(found: Listing) -> None:
            kept = work.listing("kept", 1, len(found.rows))
            candidates = _Candidates(found, probes, self.boxes, offset)
            self._device.launch(collector.work, len(found.rows), candidates, kept, *collector.terms)

        work.begin()
        search = Search(work, self.boxes, queries, counts_tests=False)
        for _ in search.run(test, self._tree):
            self._tree = search.tree
            if collector.counter.add(work.count("kept")):
                collector.chunks.append(work.taken("kept").reshape(-1))


class _Candidates(NamedTuple):
    found: Listing
    probes: Float64Array
    boxes: Float64Array
    offset: int  # of the numbers of the boxes in a key


@inline
def _overlap(candidates: _Candidates, k: int) -> tuple[int, int, bool]:
    """The numbers of a candidate's two boxes, the lower first, and whether they meet in float64."""
    found, probes, boxes, offset = candidates
    if k >= listed(found):
        return 0, 0, False
    i, j = found.rows[k, 0], found.rows[k, 1]
    meet = boxes_meet(given_box(probes, i), given_box(boxes, j))
    return min(i, j + offset), max(i, j + offset), meet


@per_thread
def _screen(row: int, boxes: Float64Array, faulty: BoolArray) -> None:
    if is_faulty(boxes, row):
        faulty[0] = True


@per_thread
def _bound_ball(row: int, balls: Balls, margin: float, bounds: Float64Array) -> None:
    bound_ball(balls, margin, bounds, row)


@per_thread
def _keep_overlapping(k: int, candidates: _Candidates, kept: Listing) -> None:
    i, j, meet = _overlap(candidates, k)
    if meet:
        append(kept, (pair_key(i, j),))


@inline
def _keep_judged(
    excess: Callable[..., float],
    k: int,
    candidates: _Candidates,
    kept: Listing,
    shapes: Any,
    rules: Rules,
) -> None:
    i, j, meet = _overlap(candidates, k)
    if meet:
        key, is_pair = judge(excess, shapes, rules, i, j)
        if is_pair:
            append(kept, (key,))


@per_thread
def _keep_boxes(
    k: int, candidates: _Candidates, kept: Listing, shapes: WrappedBoxes, rules: Rules
) -> None:
    _keep_judged(box_excess, k, candidates, kept, shapes, rules)


@per_thread
def _keep_balls(
    k: int, candidates: _Candidates, kept: Listing, shapes: Balls, rules: Rules
) -> None:
    _keep_judged(sphere_excess, k, candidates, kept, shapes, rules)


@per_thread
def _keep_cell_balls(
    k: int, candidates: _Candidates, kept: Listing, shapes: CellBalls, rules: Rules
) -> None:
    _keep_judged(cell_excess, k, candidates, kept, shapes, rules)
