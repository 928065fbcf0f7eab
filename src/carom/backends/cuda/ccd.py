"""The impacts of deforming meshes on a GPU."""

import math
from collections.abc import Iterator

import numpy as np

from carom.backends.arguments import ElementQuery
from carom.backends.cpu.ccd.pair_times import TimeStep, pair_times
from carom.backends.cuda.elements.boxes import TOLERANCE, Sweep, plan_sweep
from carom.backends.cuda.elements.rows import ordered_device_fields
from carom.backends.cuda.elements.search import (
    DeviceElements,
    gather_device_elements,
    pair_of,
    search_elements,
)
from carom.geometry.ccd.elements import UNSURE, first_contact
from carom.geometry.ccd.piercing import prove_impact
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES, four_at
from carom.geometry.vectors import lesser
from carom.gpu.atomics import atomic_max
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.workspace import Listing, Workspace, append, listed, workspace
from carom.results.element_pairs import Impacts
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import float_bits, from_bits

# A counter starts at 0, so the earliest time is kept as how far its bits are below those of inf.
_NEVER = 0x7FF << 52


def time_of_impact(
    device: Device, query: ElementQuery, tolerance: float | None, workers: int | None
) -> float:
    work, earliest = workspace(device, "impacts"), math.inf
    elements = gather_device_elements(device, query)
    for _, times in _timed_pairs(work, query, elements, tolerance, True):
        sure = (_NEVER - work.counts("earliest")).view(np.float64)
        earliest = min(earliest, float(sure[0]), float(times.min(initial=math.inf)))
        if earliest == 0.0:
            break
    return earliest


def impacts(
    device: Device,
    query: ElementQuery,
    tolerance: float | None,
    counter: PairCounter,
    workers: int | None,
) -> Impacts:
    work, elements, chunks = workspace(device, "impacts"), gather_device_elements(device, query), []
    for keys, times in _timed_pairs(work, query, elements, tolerance, False):
        settled = np.column_stack([keys, times.view(np.int64)])[times < math.inf]
        counter.add(work.count("kept") + len(settled))
        chunks.append(work.taken("kept"))
        chunks += [device.xp.asarray(settled)] if len(settled) else []
    return Impacts(*ordered_device_fields(device, elements, chunks, True))


def default_tolerance(device: Device, query: ElementQuery) -> float:
    meshes, work = query.meshes, workspace(device, "impacts")
    if not all(len(mesh.snapshot.faces) for mesh in meshes):
        return 0.0
    work.begin()
    sweep = plan_sweep(work, meshes, meshes[0].start, meshes[0].end, 0.0, None)
    return float(device.to_host(sweep.setting)[TOLERANCE])


def _timed_pairs(
    work: Workspace,
    query: ElementQuery,
    elements: DeviceElements,
    tolerance: float | None,
    earliest_only: bool,
) -> Iterator[tuple[Int64Array, Float64Array]]:
    """Fill the listing "kept" with the pairs that meet, or else only the counter "earliest".

    Each time that it has, it yields the keys and times of the pairs that the host had to settle.
    """

    def test(keys: Listing, sweep: Sweep) -> None:
        kept = work.listing("kept", 2, 0 if earliest_only else len(keys.rows))
        outputs = work.counter("earliest"), kept, work.listing("unsure", 1, 0)
        arguments = elements, query.distance, query.exact, sweep.setting, earliest_only, keys
        work.device.launch(_keep_meeting, len(keys.rows), *arguments, *outputs)

    for sweep in search_elements(work, query, elements, tolerance, test):
        if work.count("unsure"):
            keys = work.taken("unsure").reshape(-1)
            times = _times_on_host(work.device, elements, keys, query, sweep)
            yield work.device.to_host(keys), times
        else:
            yield np.empty(0, np.int64), np.empty(0)


def _times_on_host(
    device: Device, elements: DeviceElements, keys: DeviceArray, query: ElementQuery, sweep: Sweep
) -> Float64Array:
    """The times of the rare pairs whose gap at the start, or whose impact, needs integers."""
    pairs = device.xp.empty((len(keys), PAIR_FACE + 1), np.int64)
    device.launch(_list_pair, len(keys), elements, keys, pairs)
    corners = pairs[:, :PAIR_FACE].reshape(-1)
    start, end = (device.to_host(points[corners]) for points in elements[:2])
    local = device.to_host(pairs).astype(np.int32)
    local[:, :PAIR_FACE] = np.arange(len(start)).reshape(-1, PAIR_FACE)
    tolerance = float(device.to_host(sweep.setting)[TOLERANCE])
    return pair_times(TimeStep(start, end, query.distance, exact=query.exact), local, tolerance)


@per_thread
def _keep_meeting(
    k: int,
    elements: DeviceElements,
    distance: float,
    exact: bool,
    setting: Float64Array,
    earliest_only: bool,
    keys: Listing,
    earliest: Int64Array,
    kept: Listing,
    unsure: Listing,
) -> None:
    """Other threads lower the horizon meanwhile. A stale one only costs time."""
    if k >= listed(keys):
        return
    key = keys.rows[k, 0]
    pair, horizon = pair_of(elements, key), lesser(from_bits(_NEVER - earliest[0]), 1.0)
    start, end = four_at(elements.start, pair), four_at(elements.end, pair)
    edges = pair[PAIR_FACE] == TWO_EDGES
    time = first_contact(start, end, edges, distance, setting[TOLERANCE], 0.0, horizon)
    if exact and 0.0 < time < math.inf:
        time = time if prove_impact(start, end, edges, setting[TOLERANCE], time).sure else UNSURE
    if time == UNSURE:
        append(unsure, (key,))
    elif earliest_only:
        if _NEVER - float_bits(time) > earliest[0]:
            atomic_max(earliest, 0, _NEVER - float_bits(time))
    elif time < math.inf:
        append(kept, (key, float_bits(time)))


@per_thread
def _list_pair(k: int, elements: DeviceElements, keys: Int64Array, pairs: Int64Array) -> None:
    pair = pair_of(elements, keys[k])
    for column in range(PAIR_FACE + 1):
        pairs[k, column] = pair[column]
