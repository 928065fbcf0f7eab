"""Which faces of two meshes on a device meet, and where."""

from collections.abc import Callable
from functools import partial

import numpy as np

from carom.backends.cuda.methods import face_search
from carom.geometry.intersection_segment import cut_pair
from carom.geometry.vectors import put
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import concatenated, sorted_rows, unpacked
from carom.methods.method import Method
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import spans
from carom.search.device_search import DeviceSearch, faces_of
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import row_body_pairs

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
    body_pairs = row_body_pairs(a, b, rows, device.xp)
    search = DeviceSearch(device, a, b, body_pairs, device.xp.zeros(rows, np.int32), counter)
    if rows:
        face_search(method)(search)
    corners = partial(_posed_corners, device, a, b, body_pairs)
    return as_result(device, search.chunks, rows, search.stats, corners)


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


def _posed_corners(
    device: Device, a: Table, b: Table, body_pairs: DeviceArray, found: DeviceArray
) -> DeviceArray:
    corners = device.xp.empty((len(found), 2, 3, 3), np.float64)
    device.launch(_pose_faces, len(found), a.bodies, b.bodies, body_pairs, found, corners)
    return corners


@per_thread
def _pose_faces(
    k: int, a: Bodies, b: Bodies, body_pairs: Int64Array, found: Int64Array, corners: Float64Array
) -> None:
    p, q = faces_of(a, b, body_pairs[found[k, BODY_PAIR]], found[k, KEY])
    for corner in range(3):
        put(corners[k, 0, corner], p[corner])
        put(corners[k, 1, corner], q[corner])


@per_thread
def _cut(k: int, corners: Float64Array, segments: Float64Array) -> None:
    cut_pair(corners[k], segments[k])
