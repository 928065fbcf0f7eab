"""Points against a mesh on a device, with a thread for each point."""

import math

import numpy as np

from carom.backends.cpu.points.surface import closest_to_origin, face_seen_from
from carom.backends.cuda.containment import is_inside, locate
from carom.geometry.transforms import ALLOWANCE, Pose
from carom.geometry.vectors import ZERO, Point, add, norm, point_at, put, scaled
from carom.gpu.boxes import box_at
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frames import axis_gaps, relative_pose
from carom.gpu.lbvh import BOX_NUMBER, CHILD, LEAF, MAX_LBVH_DEPTH
from carom.gpu.morton import along_curve
from carom.results.points import Closest
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.search.containment import OUTSIDE, signed_by
from carom.search.surface.normals import UNPOSED, face_normal
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import first_instance
from carom.shapes.device.bodies import DeviceBody, device_body

_POINTS_WORTH_SORTING = 4096


def closest_points(
    device: Device, shape: Table, points: DeviceArray, workers: int | None
) -> Closest:
    order = _coherent_order(device, shape, points)
    distances, faces = _nearest_faces(device, shape, points, order)
    feet, normals = (device.xp.full((len(points), 3), math.nan) for _ in range(2))
    device.launch(_describe, len(points), shape.bodies, points, order, faces, feet, normals)
    return Closest(distances, feet, faces, normals)


def signed_distance(
    device: Device, shape: Table, points: DeviceArray, workers: int | None
) -> DeviceArray:
    order = _coherent_order(device, shape, points)
    distances, _ = _nearest_faces(device, shape, points, order)
    device.launch(_give_sign, len(points), _places(device, shape, points, order), distances)
    return distances


def contains(device: Device, shape: Table, points: DeviceArray, workers: int | None) -> DeviceArray:
    return _places(device, shape, points, _coherent_order(device, shape, points)) != OUTSIDE


def _coherent_order(device: Device, shape: Table, points: DeviceArray) -> DeviceArray:
    """An order of the points in which threads that run together take the same way down the tree."""
    if shape.batch is None and len(points) > _POINTS_WORTH_SORTING:
        return along_curve(device, points, len(points)).order
    return device.xp.arange(len(points), dtype=np.int64)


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
    """The distance and the nearest face. The lower face wins a tie, whatever the tree's shape."""
    (links, boxes), spot = body.tree, (ZERO, ZERO)
    view = relative_pose(body.pose, 1.0 / body.scale, Pose(UNPOSED.linear, point), 0.0)
    slots, bounds = local_array(MAX_LBVH_DEPTH, np.int32), local_array(MAX_LBVH_DEPTH, np.float64)
    slots[0], bounds[0], depth, least, nearest = 0, 0.0, 1, math.inf, -1
    while depth:
        depth -= 1
        slot = slots[depth]
        if bounds[depth] * view.stretch > least * ALLOWANCE:
            continue
        child = links[slot, CHILD]
        if child == LEAF:
            face = int64(links[slot, BOX_NUMBER])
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
    body = device_body(bodies, first_instance(bodies, row))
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
        body, point = device_body(bodies, first_instance(bodies, row)), point_at(points, row)
        step = closest_to_origin(face_seen_from(body, faces[row], point))
        put(feet[row], add(point, step))
        put(normals[row], face_normal(body, body.scale, faces[row], scaled(step, -1.0), is_inside))


@per_thread
def _locate(
    rank: int, bodies: Bodies, points: Float64Array, order: Int64Array, places: Array
) -> None:
    row = order[rank]
    places[row] = locate(device_body(bodies, first_instance(bodies, row)), point_at(points, row))


@per_thread
def _give_sign(row: int, places: Array, distances: Float64Array) -> None:
    distances[row] = signed_by(places[row], distances[row])
