"""The impacts of deforming meshes on a GPU."""

import math
from collections.abc import Iterator

import numpy as np

from carom.backends.arguments import ElementQuery
from carom.backends.cpu.ccd.pair_times import TimeStep, pair_times
from carom.backends.cuda.element_rows import (
    MEASURE_BITS,
    PAIR_KEY,
    measures_of,
    ordered_device_fields,
)
from carom.backends.cuda.elements import DeviceElements, gather_device_elements, near_pairs, pair_of
from carom.geometry.ccd.elements import UNSURE, first_contact
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES, four_at
from carom.geometry.vectors import Point
from carom.gpu.atomics import lower_to
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.gather import KeptRows, compact, keep
from carom.gpu.pyramid import bounds_of
from carom.results.element_pairs import Impacts
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import float_bits, from_bits


def time_of_impact(
    device: Device, query: ElementQuery, tolerance: float, workers: int | None
) -> float:
    elements, earliest = gather_device_elements(device, query), math.inf
    for chunk in _timed_pairs(device, elements, query.distance, tolerance, True):
        if len(chunk):
            earliest = min(earliest, float(measures_of(device, chunk).min()))
        if earliest == 0.0:
            break
    return earliest


def impacts(
    device: Device, query: ElementQuery, tolerance: float, counter: PairCounter, workers: int | None
) -> Impacts:
    elements, chunks = gather_device_elements(device, query), []
    for chunk in _timed_pairs(device, elements, query.distance, tolerance, False):
        counter.add(len(chunk))
        chunks.append(chunk)
    return Impacts(*ordered_device_fields(device, elements, chunks, True))


def box_sides(device: Device, vertices: DeviceArray, used: DeviceArray) -> Point:
    lower, upper = device.to_host(bounds_of(device, vertices[used]))
    return tuple(upper - lower)


def _timed_pairs(
    device: Device, elements: DeviceElements, distance: float, tolerance: float, earliest_only: bool
) -> Iterator[DeviceArray]:
    """Yield the pairs that meet, with their times.

    With `earliest_only`, pairs that meet later than one already found may be left out.
    """
    horizon = device.xp.ones(1, np.float64).view(np.int64)
    for keys in near_pairs(device, elements, distance + tolerance):
        arguments = elements, distance, tolerance, earliest_only, horizon, keys
        rows = compact(device, _keep_meeting, len(keys), 2, *arguments)
        unsure = device.xp.flatnonzero(measures_of(device, rows) == UNSURE) if len(rows) else []
        if len(unsure):
            times = _times_on_host(device, elements, rows[unsure, PAIR_KEY], distance, tolerance)
            rows[unsure, MEASURE_BITS] = device.xp.asarray(times.view(np.int64))
            rows = rows[measures_of(device, rows) < math.inf]
        yield rows


def _times_on_host(
    device: Device, elements: DeviceElements, keys: DeviceArray, distance: float, tolerance: float
) -> Float64Array:
    """The times of the rare pairs whose gap at the start only exact arithmetic can tell."""
    pairs = device.xp.empty((len(keys), PAIR_FACE + 1), np.int64)
    device.launch(_list_pair, len(keys), elements, keys, pairs)
    corners = pairs[:, :PAIR_FACE].reshape(-1)
    start, end = (device.to_host(points[corners]) for points in elements[:2])
    local = device.to_host(pairs).astype(np.int32)
    local[:, :PAIR_FACE] = np.arange(len(start)).reshape(-1, PAIR_FACE)
    return pair_times(TimeStep(start, end, distance), local, tolerance)


@per_thread
def _keep_meeting(
    k: int,
    kept: KeptRows,
    elements: DeviceElements,
    distance: float,
    tolerance: float,
    earliest_only: bool,
    horizon: Int64Array,
    keys: Int64Array,
) -> None:
    pair = pair_of(elements, keys[k])
    start, end = four_at(elements.start, pair), four_at(elements.end, pair)
    edges = pair[PAIR_FACE] == TWO_EDGES
    time = first_contact(start, end, edges, distance, tolerance, 0.0, from_bits(horizon[0]))
    if time < math.inf:
        keep(kept, (keys[k], float_bits(time)))
        if earliest_only and time >= 0.0:
            lower_to(horizon, 0, time)


@per_thread
def _list_pair(k: int, elements: DeviceElements, keys: Int64Array, pairs: Int64Array) -> None:
    pair = pair_of(elements, keys[k])
    for column in range(PAIR_FACE + 1):
        pairs[k, column] = pair[column]
