"""Which faces of two meshes on a device meet, and where."""

from collections.abc import Callable
from functools import partial

import numpy as np

from carom.backends.cuda.bodies.broad_phase import OF_ROW, Reach, near_body_pairs
from carom.backends.cuda.bodies.faces import search_faces, stats_of
from carom.geometry.intersection_segment import cut_pair
from carom.geometry.vectors import put
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import concatenated, sorted_rows, unpacked
from carom.methods.device_method import DeviceMethod
from carom.methods.method import Method
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import spans
from carom.search.device_search import DeviceSearch, faces_of
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import first_instance, row_body_pairs
from carom.shapes.device.tables import lengths_on

_FACES, _LEAST_ROOM = "pairs of faces", 1 << 16
_SEGMENTS_PER_LAUNCH = 1 << 20

# Given (k, 2) rows of (pose or frame, key of two faces), it returns their (k, 2, 3, 3) corners.
Corners = Callable[[DeviceArray], DeviceArray]


def intersections(
    device: Device,
    a: Table,
    b: Table,
    rows: int,
    method: Method,
    counter: PairCounter,
    workers: int | None,
) -> Intersections:
    if isinstance(method, DeviceMethod):
        body_pairs, hits = row_body_pairs(a, b, rows, device.xp), device.xp.zeros(rows, np.bool_)
        search = DeviceSearch(device, a, b, body_pairs, hits, counter)
        if rows:
            method._search_on_device(search)
        chunks, stats = search.chunks, search.stats
    else:
        chunks, stats = _by_trees(device, a, b, rows, counter)
    return as_result(device, chunks, rows, stats, partial(_posed_corners, device, a, b))


def _by_trees(
    device: Device, a: Table, b: Table, rows: int, counter: PairCounter
) -> tuple[list[DeviceArray], Stats]:
    xp, chunks, stats = device.xp, [], Stats(0, 0)
    hits = xp.empty(rows, np.bool_)
    reach = Reach(OF_ROW, lengths_on(device, None), hits[:0], xp.empty(0, np.int64))
    for work, pairs in near_body_pairs(device, a, b, rows, reach):
        found = work.listing(_FACES, 2, _LEAST_ROOM)
        search_faces(work, a, b, pairs, hits, found, counter.room)
        if work.fits() or work.count(_FACES) > counter.room:
            chunks.append(found.rows[: counter.add(work.count(_FACES))].copy())
            stats += stats_of(work)
    return chunks, stats


def as_result(
    device: Device, chunks: list[DeviceArray], batch: int, stats: Stats, corners: Corners
) -> Intersections:
    """The result for unsorted (k, 2) chunks of (pose or frame, key of two faces)."""
    found = concatenated(device, chunks, 2)
    if batch > 1:
        found = sorted_rows(device, found)
    else:
        found[:, KEY] = device.xp.sort(found[:, KEY])
    pairs = unpacked(device, found[:, KEY])
    find_segments = partial(_segments, device, found, corners)
    return Intersections(pairs, found[:, BODY_PAIR].copy(), stats, find_segments)


def _segments(device: Device, found: DeviceArray, corners: Corners) -> DeviceArray:
    with device.session():
        segments = device.xp.empty((len(found), 2, 3), np.float64)
        for start, stop in spans(len(found), _SEGMENTS_PER_LAUNCH):
            device.launch(_cut, stop - start, corners(found[start:stop]), segments[start:stop])
        return segments


def _posed_corners(device: Device, a: Table, b: Table, found: DeviceArray) -> DeviceArray:
    corners = device.xp.empty((len(found), 2, 3, 3), np.float64)
    device.launch(_pose_faces, len(found), a.bodies, b.bodies, found, corners)
    return corners


@per_thread
def _pose_faces(k: int, a: Bodies, b: Bodies, found: Int64Array, corners: Float64Array) -> None:
    row = found[k, BODY_PAIR]
    p, q = faces_of(a, first_instance(a, row), b, first_instance(b, row), found[k, KEY])
    for corner in range(3):
        put(corners[k, 0, corner], p[corner])
        put(corners[k, 1, corner], q[corner])


@per_thread
def _cut(k: int, corners: Float64Array, segments: Float64Array) -> None:
    cut_pair(corners[k], segments[k])
