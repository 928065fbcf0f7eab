"""Contacts and impacts on a device: test the pairs that are proposed, and describe them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from carom.geometry.element_pairs import FACE, TWO_EDGES, four_at, part_way, shortest_gap
from carom.geometry.impact import UNSURE, first_contact
from carom.geometry.vectors import Point
from carom.gpu.atomics import lower_to
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.gather import Kept, compact, joined, keep
from carom.gpu.pyramid import bounds_of
from carom.queries.contacts import contact_between
from carom.queries.deforming import collide_at_start, read_sweeps, read_tolerance
from carom.queries.device.elements import Elements, gather_elements, near_pairs, pair_of
from carom.queries.device.operands import require_tree
from carom.queries.element_inputs import Sweep
from carom.queries.element_records import Columns, Contacts, Impacts, put_row
from carom.queries.pair_times import Step, pair_times
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import length
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import float_bits, from_bits

# What is kept of a pair: its key, and the bits of its distance or time.
_KEY, _BITS = range(2)


def contacts_on(
    device: Device,
    sweeps: list[Sweep],
    groups: Any,
    method: Any,
    within: float,
    counter: PairCounter,
) -> Contacts:
    """Within a session."""
    require_tree(method)
    elements, pieces = gather_elements(device, sweeps, groups), []
    for keys in near_pairs(device, elements, within):
        pieces.append(compact(device, _keep_near, len(keys), 2, elements, within, keys))
        counter.add(len(pieces[-1]))
    return Contacts(*_ordered_fields(device, elements, pieces, False))


def impacts_on(
    device: Device,
    a: Any,
    b: Any,
    distance: Any,
    tolerance: Any,
    groups: Any,
    method: Any,
    counter: PairCounter,
) -> Impacts:
    with device.session():
        sweeps, distance, tolerance = _read_step(device, a, b, distance, tolerance, method)
        elements, pieces = gather_elements(device, sweeps, groups), []
        for piece in _timed_pairs(device, elements, distance, tolerance, False):
            counter.add(len(piece))
            pieces.append(piece)
        return Impacts(*_ordered_fields(device, elements, pieces, True))


def time_of_impact_on(
    device: Device, a: Any, b: Any, distance: Any, tolerance: Any, groups: Any, method: Any
) -> float:
    with device.session():
        sweeps, distance, tolerance = _read_step(device, a, b, distance, tolerance, method)
        elements, earliest = gather_elements(device, sweeps, groups), math.inf
        if len(sweeps) == 2 and collide_at_start(sweeps[0], sweeps[1], elements.groups, None):
            return 0.0
        for piece in _timed_pairs(device, elements, distance, tolerance, True):
            if len(piece):
                earliest = min(earliest, float(_measures(device, piece).min()))
            if earliest == 0.0:
                break
        return earliest


def _read_step(
    device: Device, a: Any, b: Any, distance: Any, tolerance: Any, method: Any
) -> tuple[list[Sweep], float, float]:
    def sides(points: DeviceArray, used: DeviceArray) -> Point:
        lower, upper = device.to_host(bounds_of(device, points[used]))
        return tuple(upper - lower)

    require_tree(method)
    sweeps = read_sweeps(a, b)
    return sweeps, length(distance, "min_distance"), read_tolerance(tolerance, sweeps, sides)


def _measures(device: Device, rows: DeviceArray) -> DeviceArray:
    return device.xp.ascontiguousarray(rows[:, _BITS]).view(np.float64)


def _timed_pairs(
    device: Device, elements: Elements, distance: float, tolerance: float, earliest_only: bool
) -> Iterator[DeviceArray]:
    """The pairs that meet. If only the earliest matters, those after one so far may be left out."""
    horizon = device.xp.ones(1, np.float64).view(np.int64)
    for keys in near_pairs(device, elements, distance + tolerance):
        arguments = elements, distance, tolerance, earliest_only, horizon, keys
        rows = compact(device, _keep_meeting, len(keys), 2, *arguments)
        unsure = device.xp.flatnonzero(_measures(device, rows) == UNSURE) if len(rows) else []
        if len(unsure):
            times = _times_on_host(device, elements, rows[unsure, _KEY], distance, tolerance)
            rows[unsure, _BITS] = device.xp.asarray(times.view(np.int64))
            rows = rows[_measures(device, rows) < math.inf]
        yield rows


def _times_on_host(
    device: Device, elements: Elements, keys: DeviceArray, distance: float, tolerance: float
) -> Float64Array:
    """For the rare pairs whose gap at the start takes Python's rational numbers to tell."""
    pairs = device.xp.empty((len(keys), FACE + 1), np.int64)
    device.launch(_list_pair, len(keys), elements, keys, pairs)
    corners = pairs[:, :FACE].reshape(-1)
    start, end = (device.to_host(points[corners]) for points in elements[:2])
    local = device.to_host(pairs).astype(np.int32)
    local[:, :FACE] = np.arange(len(start)).reshape(-1, FACE)
    return pair_times(Step(start, end, distance), local, tolerance)


def _ordered_fields(
    device: Device, elements: Elements, pieces: list[DeviceArray], timed: bool
) -> tuple[DeviceArray, DeviceArray, DeviceArray, DeviceArray, DeviceArray]:
    xp, rows = device.xp, joined(device, pieces, 2)
    rows = rows[xp.argsort(rows[:, _KEY])]
    columns = Columns.blank(len(rows), xp)
    device.launch(_describe, len(rows), elements, timed, rows, columns)
    return *columns, _measures(device, rows)


@per_thread
def _keep_near(k: int, kept: Kept, elements: Elements, within: float, keys: Int64Array) -> None:
    is_near, distance, _ = contact_between(elements.start, pair_of(elements, keys[k]), within)
    if is_near:
        keep(kept, (keys[k], float_bits(distance)))


@per_thread
def _keep_meeting(
    k: int,
    kept: Kept,
    elements: Elements,
    distance: float,
    tolerance: float,
    earliest_only: bool,
    horizon: Int64Array,
    keys: Int64Array,
) -> None:
    pair = pair_of(elements, keys[k])
    start, end = four_at(elements.start, pair), four_at(elements.end, pair)
    edges = pair[FACE] == TWO_EDGES
    time = first_contact(start, end, edges, distance, tolerance, 0.0, from_bits(horizon[0]))
    if time < math.inf:
        keep(kept, (keys[k], float_bits(time)))
        if earliest_only and time >= 0.0:
            lower_to(horizon, 0, time)


@per_thread
def _list_pair(k: int, elements: Elements, keys: Int64Array, pairs: Int64Array) -> None:
    pair = pair_of(elements, keys[k])
    for column in range(FACE + 1):
        pairs[k, column] = pair[column]


@per_thread
def _describe(k: int, elements: Elements, timed: bool, rows: Int64Array, columns: Columns) -> None:
    pair = pair_of(elements, rows[k, _KEY])
    points = four_at(elements.start, pair)
    if timed:
        points = part_way(points, four_at(elements.end, pair), from_bits(rows[k, _BITS]))
    put_row(columns, k, rows[k, _KEY], pair, shortest_gap(points, pair[FACE] == TWO_EDGES)[0])
