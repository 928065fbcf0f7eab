"""Which faces of two meshes on a device meet, and where."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from carom.geometry.vectors import put
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.front import KEY, TASK
from carom.gpu.gather import joined, sorted_rows, unpacked
from carom.methods.device_search import DeviceSearch, faces_of
from carom.methods.search import Stats
from carom.queries.device.operands import face_search, read_tables
from carom.queries.intersect import require_meshes
from carom.queries.intersections import Intersections, cut_pair
from carom.queries.tasks import row_tasks
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.threads import spans
from carom.shapes.bodies import Bodies, Table

_SEGMENTS_PER_LAUNCH = 1 << 20

# The (k, 2, 3, 3) corners for some (k, 2) rows of (pose or frame, key of two faces).
Corners = Callable[[DeviceArray], DeviceArray]


def intersections_on(device: Device, a: Any, b: Any, method: Any, max_pairs: int) -> Intersections:
    with device.session():
        propose = face_search(method)
        first, second, batch = read_tables(a, b)
        require_meshes(first, second)
        tasks = row_tasks(first, second, batch, device.xp)
        hits = device.xp.zeros(len(tasks), np.int32)
        search = DeviceSearch(device, first, second, tasks, hits, PairCounter(max_pairs))
        if len(tasks):
            propose(search)
        corners = partial(_posed_corners, device, first, second, tasks)
        return as_result(device, search.pieces, len(tasks), search.stats, corners)


def as_result(
    device: Device, pieces: list[DeviceArray], batch: int, stats: Stats, corners: Corners
) -> Intersections:
    """From (k, 2) pieces of (pose or frame, key of two faces), in no order."""
    found = joined(device, pieces, 2)
    if batch > 1:
        found = sorted_rows(device, found)
    else:
        found[:, KEY] = device.xp.sort(found[:, KEY])
    pairs = unpacked(device, found[:, KEY])
    find_segments = partial(_segments, device, found, corners)
    return Intersections(pairs, found[:, TASK].copy(), stats, find_segments)


def _segments(device: Device, found: DeviceArray, corners: Corners) -> DeviceArray:
    with device.session():
        segments = device.xp.empty((len(found), 2, 3), np.float64)
        for start, stop in spans(len(found), _SEGMENTS_PER_LAUNCH):
            device.launch(_cut, stop - start, corners(found[start:stop]), segments[start:stop])
        return segments


def _posed_corners(
    device: Device, a: Table, b: Table, tasks: DeviceArray, found: DeviceArray
) -> DeviceArray:
    corners = device.xp.empty((len(found), 2, 3, 3), np.float64)
    device.launch(_pose_faces, len(found), a.bodies, b.bodies, tasks, found, corners)
    return corners


@per_thread
def _pose_faces(
    k: int, a: Bodies, b: Bodies, tasks: Int64Array, found: Int64Array, corners: Float64Array
) -> None:
    p, q = faces_of(a, b, tasks[found[k, TASK]], found[k, KEY])
    for corner in range(3):
        put(corners[k, 0, corner], p[corner])
        put(corners[k, 1, corner], q[corner])


@per_thread
def _cut(k: int, corners: Float64Array, segments: Float64Array) -> None:
    cut_pair(corners[k], segments[k])
