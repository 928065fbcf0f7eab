"""Whether meshes and scenes on a device collide."""

from typing import Any

import numpy as np

from carom.geometry.triangle_gap import gap_doubt, triangle_gap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.front import KEY, TASK
from carom.gpu.gather import joined, unpacked
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.methods.device_search import DeviceSearch, faces_of
from carom.methods.linear_walk import Goal, near_faces
from carom.queries.device.body_tasks import body_tasks
from carom.queries.device.inside import mark_contained
from carom.queries.device.operands import (
    SearchFaces,
    face_search,
    for_each_row,
    read_lengths,
    read_tables,
)
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.shapes.bodies import Bodies, Table
from carom.shapes.shape import Operand


def collides_on(device: Device, a: Any, b: Any, margin: Any, method: Any) -> Any:
    """Without `b`, `a` is a scene."""
    with device.session():
        first, second, batch = read_tables(a, a if b is None else b)
        search, rows = face_search(method), 1 if batch is None else batch
        margins = read_lengths(device, margin, "margin", batch)
        hits = device.xp.zeros(rows, np.int32)
        widest = float(margins.max(initial=0))
        limits = for_each_row(device, margins, rows) if widest else None
        for tasks in body_tasks(device, first, None if b is None else second, rows, widest):
            _mark_colliding(device, search, first, second, tasks, hits, limits)
        return bool(device.to_host(hits)[0]) if batch is None else hits != 0


def colliding_ids(
    device: Device, scene: Operand, margin: Any, method: Any, max_pairs: int
) -> DeviceArray:
    """The sorted (k, 2) ids of the bodies of a scene that collide."""
    xp, search, counter = device.xp, face_search(method), PairCounter(max_pairs)
    with device.session():
        table = scene._device_table()
        margins, pieces = read_lengths(device, margin, "margin", None), []
        for tasks in body_tasks(device, table, None, 1, float(margins[0])):
            tasks[:, ROW], hits = xp.arange(len(tasks)), xp.zeros(len(tasks), np.int32)
            limits = for_each_row(device, margins, len(tasks)) if margins[0] else None
            _mark_colliding(device, search, table, table, tasks, hits, limits)
            pieces.append((tasks[:, PLACEMENT_A] << 32 | tasks[:, PLACEMENT_B])[hits != 0])
            counter.add(len(pieces[-1]))
        ids: DeviceArray = table.ids
        return ids[unpacked(device, xp.sort(joined(device, pieces)))]


def mark_sharing(
    device: Device, search: SearchFaces, a: Table, b: Table, tasks: DeviceArray, hits: DeviceArray
) -> list[DeviceArray]:
    """Set `hits` for the row of each task whose bodies share a point.

    Returns a (task, key) for each new hit. The key is two faces, or is for `held_point`.
    """
    meeting = DeviceSearch(device, a, b, tasks, hits, None)
    if len(tasks):
        search(meeting)
    return [*meeting.pieces, mark_contained(device, a.bodies, b.bodies, tasks, hits)]


def _mark_colliding(
    device: Device,
    search: SearchFaces,
    a: Table,
    b: Table,
    tasks: DeviceArray,
    hits: DeviceArray,
    margins: DeviceArray | None,
) -> None:
    mark_sharing(device, search, a, b, tasks, hits)
    if margins is not None:
        goal = Goal(hits, margins.view(np.int64), False, True)
        for found in near_faces(device, a.bodies, b.bodies, tasks, goal):
            device.launch(_mark_near, len(found), a.bodies, b.bodies, tasks, found, margins, hits)


@per_thread
def _mark_near(
    k: int,
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    found: Int64Array,
    margins: Float64Array,
    hits: Int32Array,
) -> None:
    task = tasks[found[k, TASK]]
    if margins[task[ROW]] > 0.0 and not hits[task[ROW]]:
        p, q = faces_of(a, b, task, found[k, KEY])
        if triangle_gap(p, q)[0] <= margins[task[ROW]] + gap_doubt(p, q):
            hits[task[ROW]] = 1
