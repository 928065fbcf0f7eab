"""Whether meshes and scenes on a device collide."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cuda.broad_phase import near_body_pairs
from carom.backends.cuda.containment import mark_contained
from carom.backends.cuda.lbvh_traversal import Goal, near_faces
from carom.backends.cuda.methods import SearchFaces, face_search
from carom.geometry.triangle_gap import gap_error_bound, triangle_gap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import concatenated, unpacked
from carom.gpu.inputs import for_each_row
from carom.gpu.select import not_on_gpu
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.search.device_search import DeviceSearch, faces_of
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW


def collides(
    device: Device, a: Table, b: Table | None, rows: int, criterion: Criterion, workers: int | None
) -> DeviceArray:
    (method, margins), hits = _offered(criterion), device.xp.zeros(rows, np.int32)
    widest = 0.0 if margins is None else float(margins.max())
    limits = None if margins is None else for_each_row(device, margins, rows)
    for body_pairs in near_body_pairs(device, a, b, rows, widest):
        _mark_colliding(
            device, face_search(method), a, a if b is None else b, body_pairs, hits, limits
        )
    return hits != 0


def colliding_in_scene(
    device: Device, scene: Table, criterion: Criterion, max_pairs: int, workers: int | None
) -> DeviceArray:
    xp, (method, margins), counter = device.xp, _offered(criterion), PairCounter(max_pairs)
    margin, chunks = 0.0 if margins is None else float(margins[0]), []
    for body_pairs in near_body_pairs(device, scene, None, 1, margin):
        count = len(body_pairs)
        body_pairs[:, ROW], hits = xp.arange(count), xp.zeros(count, np.int32)
        limits = None if margins is None else for_each_row(device, margins, count)
        _mark_colliding(device, face_search(method), scene, scene, body_pairs, hits, limits)
        chunks.append((body_pairs[:, INSTANCE_A] << 32 | body_pairs[:, INSTANCE_B])[hits != 0])
        counter.add(len(chunks[-1]))
    return unpacked(device, xp.sort(concatenated(device, chunks)))


def _offered(criterion: Criterion) -> Criterion:
    if criterion.margins is not None and criterion.margins.min() < 0:
        raise not_on_gpu("a shape with a negative margin")
    return criterion


def mark_sharing(
    device: Device,
    search: SearchFaces,
    a: Table,
    b: Table,
    body_pairs: DeviceArray,
    hits: DeviceArray,
) -> list[DeviceArray]:
    """Set `hits` for the row of each task whose bodies share a point.

    Returns a (task, key) for each new hit. The key is two faces, or is for `held_point`.
    """
    meeting = DeviceSearch(device, a, b, body_pairs, hits, None)
    if len(body_pairs):
        search(meeting)
    return [*meeting.chunks, mark_contained(device, a.bodies, b.bodies, body_pairs, hits)]


def _mark_colliding(
    device: Device,
    search: SearchFaces,
    a: Table,
    b: Table,
    body_pairs: DeviceArray,
    hits: DeviceArray,
    margins: DeviceArray | None,
) -> None:
    mark_sharing(device, search, a, b, body_pairs, hits)
    if margins is not None:
        goal = Goal(hits, margins.view(np.int64), False, True)
        for found in near_faces(device, a.bodies, b.bodies, body_pairs, goal):
            device.launch(
                _mark_near, len(found), a.bodies, b.bodies, body_pairs, found, margins, hits
            )


@per_thread
def _mark_near(
    k: int,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    found: Int64Array,
    margins: Float64Array,
    hits: Int32Array,
) -> None:
    body_pair = body_pairs[found[k, BODY_PAIR]]
    if margins[body_pair[ROW]] > 0.0 and not hits[body_pair[ROW]]:
        p, q = faces_of(a, b, body_pair, found[k, KEY])
        if triangle_gap(p, q)[0] <= margins[body_pair[ROW]] + gap_error_bound(p, q):
            hits[body_pair[ROW]] = 1
