"""Points against a mesh on a device, with a thread for each point."""

import math
from functools import partial
from typing import Any

import numpy as np

from carom.geometry.transforms import ALLOWANCE, Pose
from carom.geometry.vectors import ZERO, Point, add, norm, point_at, put, scaled
from carom.gpu.boxes import box_at
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frames import axis_gaps, view_from
from carom.gpu.inputs import checked_reach, floats
from carom.gpu.morton import along_curve
from carom.gpu.tree import CHILD, LEAF, MAX_DEPTH, ROW
from carom.queries.device.inside import is_inside, locate
from carom.queries.inside import OUTSIDE
from carom.queries.points import Closest, one_shape, signed_by
from carom.queries.rows import paired_rows
from carom.queries.surface import UNPOSED, closest_to_origin, face_normal, face_seen_from
from carom.queries.tasks import first_placement
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.shapes.bodies import Bodies, Table
from carom.shapes.device_bodies import DeviceBody, device_body

_POINTS_WORTH_SORTING = 4096


def closest_points_on(device: Device, shape: Any, points: Any) -> Closest:
    with device.session():
        table, rows, order = _read(device, shape, points)
        distances, faces = _nearest_faces(device, table, rows, order)
        feet, normals = (device.xp.full((len(rows), 3), math.nan) for _ in range(2))
        device.launch(_describe, len(rows), table.bodies, rows, order, faces, feet, normals)
        return Closest(distances, feet, faces, normals)


def signed_distance_on(device: Device, shape: Any, points: Any) -> DeviceArray:
    with device.session():
        table, rows, order = _read(device, shape, points)
        distances, _ = _nearest_faces(device, table, rows, order)
        device.launch(_give_sign, len(rows), _places(device, table, rows, order), distances)
        return distances


def contains_on(device: Device, shape: Any, points: Any) -> DeviceArray:
    with device.session():
        return _places(device, *_read(device, shape, points)) != OUTSIDE


def _read(device: Device, shape: Any, points: Any) -> tuple[Table, DeviceArray, DeviceArray]:
    """With an order in which threads that run together walk the same way."""
    table = one_shape(shape)._device_table()
    readers = partial(floats, device), partial(checked_reach, device)
    (rows,) = paired_rows(table.batch, *readers, points=points)
    if table.batch is None and len(rows) > _POINTS_WORTH_SORTING:
        return table, rows, along_curve(device, rows, len(rows)).order
    return table, rows, device.xp.arange(len(rows), dtype=np.int64)


def _nearest_faces(
    device: Device, table: Table, points: DeviceArray, order: DeviceArray
) -> tuple[DeviceArray, DeviceArray]:
    distances, faces = device.xp.empty(len(points)), device.xp.empty(len(points), np.int64)
    device.launch(_search, len(points), table.bodies, points, order, distances, faces)
    return distances, faces


def _places(device: Device, table: Table, points: DeviceArray, order: DeviceArray) -> DeviceArray:
    places = device.xp.empty(len(points), np.int8)
    device.launch(_locate, len(points), table.bodies, points, order, places)
    return places


@inline
def _nearest_face(body: DeviceBody, point: Point) -> tuple[float, int]:
    """Nearest child first. The lower face wins a tie, so the shape of the tree never shows."""
    (links, boxes), spot = body.tree, (ZERO, ZERO)
    view = view_from(body.pose, 1.0 / body.zoom, Pose(UNPOSED.linear, point), 0.0)
    slots, bounds = local_array(MAX_DEPTH, np.int32), local_array(MAX_DEPTH, np.float64)
    slots[0], bounds[0], depth, least, nearest = 0, 0.0, 1, math.inf, -1
    while depth:
        depth -= 1
        slot = slots[depth]
        if bounds[depth] * view.stretch > least * ALLOWANCE:
            continue
        child = links[slot, CHILD]
        if child == LEAF:
            face = int64(links[slot, ROW])
            distance = norm(closest_to_origin(face_seen_from(body, face, point)))
            if distance < least or (distance == least and face < nearest):
                least, nearest = distance, face
            continue
        left = norm(axis_gaps(view, box_at(boxes, child), spot)[0])
        right = norm(axis_gaps(view, box_at(boxes, child + 1), spot)[0])
        on_top = int64(left < right)
        slots[depth + on_top], bounds[depth + on_top] = child, left
        slots[depth + 1 - on_top], bounds[depth + 1 - on_top] = child + 1, right
        depth += 2
    return least, nearest


@per_thread
def _search(
    rank: int,
    bodies: Bodies,
    points: Float64Array,
    order: Int64Array,
    distances: Float64Array,
    faces: Int64Array,
) -> None:
    row = order[rank]
    body = device_body(bodies, first_placement(bodies, row))
    distances[row], faces[row] = math.inf, -1
    if len(body.faces):
        distances[row], faces[row] = _nearest_face(body, point_at(points, row))


@per_thread
def _describe(
    rank: int,
    bodies: Bodies,
    points: Float64Array,
    order: Int64Array,
    faces: Int64Array,
    feet: Float64Array,
    normals: Float64Array,
) -> None:
    row = order[rank]
    if faces[row] >= 0:
        body, point = device_body(bodies, first_placement(bodies, row)), point_at(points, row)
        step = closest_to_origin(face_seen_from(body, faces[row], point))
        put(feet[row], add(point, step))
        put(normals[row], face_normal(body, body.zoom, faces[row], scaled(step, -1.0), is_inside))


@per_thread
def _locate(
    rank: int, bodies: Bodies, points: Float64Array, order: Int64Array, places: Array
) -> None:
    row = order[rank]
    places[row] = locate(device_body(bodies, first_placement(bodies, row)), point_at(points, row))


@per_thread
def _give_sign(row: int, places: Array, distances: Float64Array) -> None:
    distances[row] = signed_by(places[row], distances[row])
