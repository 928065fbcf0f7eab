"""Points against a shape on a device, with a group of threads for each point."""

import math

import numpy as np

from carom.geometry.convex.kinds import HULL
from carom.geometry.vectors import point_at, put
from carom.gpu.device import Device, DeviceArray, per_group
from carom.results.points import Closest
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.search.probes.point_body import (
    closest_face,
    closest_foot,
    holds,
    hull_tolerance,
    nearest_face,
    with_sign,
)
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import first_instance


def closest_points(
    device: Device, shape: Table, points: DeviceArray, workers: int | None
) -> Closest:
    distances, faces = _nearest_faces(device, shape, points, False)
    feet, normals = device.xp.empty((len(points), 3)), device.xp.empty((len(points), 3))
    named = device.xp.empty(len(points), np.int64)
    lengths = device.xp.empty(len(points))
    arrays = distances, faces, lengths, feet, named, normals
    device.launch(_describe, len(points), shape.bodies, points, *arrays)
    return Closest(lengths, feet, named, normals)


def signed_distance(
    device: Device, shape: Table, points: DeviceArray, workers: int | None
) -> DeviceArray:
    (distances, _), signed = (
        _nearest_faces(device, shape, points, False),
        device.xp.empty(len(points)),
    )
    device.launch(_give_sign, len(points), shape.bodies, points, distances, signed)
    return signed


def contains(device: Device, shape: Table, points: DeviceArray, workers: int | None) -> DeviceArray:
    held = device.xp.empty(len(points), np.bool_)
    device.launch(_mark_held, len(points), shape.bodies, points, held)
    if shape.bodies.shapes["kind"][0] == HULL:
        held |= _nearest_faces(device, shape, points, True)[1] >= 0
    return held


def _nearest_faces(
    device: Device, table: Table, points: DeviceArray, touching: bool
) -> tuple[DeviceArray, DeviceArray]:
    """As the CPU's `nearest_faces`."""
    distances, faces = device.xp.empty(len(points)), device.xp.empty(len(points), np.int64)
    device.launch(_search, len(points), table.bodies, points, touching, distances, faces)
    return distances, faces


@per_group
def _search(
    row: int,
    bodies: Bodies,
    points: Float64Array,
    touching: bool,
    distances: Float64Array,
    faces: Int64Array,
) -> None:
    body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
    limit = hull_tolerance(body, point) if touching and len(body.faces) else math.inf
    distances[row], faces[row] = nearest_face(body, point, limit)


@per_group
def _describe(
    row: int,
    bodies: Bodies,
    points: Float64Array,
    distances: Float64Array,
    faces: Int64Array,
    lengths: Float64Array,
    feet: Float64Array,
    named: Int64Array,
    normals: Float64Array,
) -> None:
    """No input is overwritten, since another thread of the group may not yet have read it."""
    body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
    lengths[row], foot, normal = closest_foot(body, point, distances[row], faces[row])
    named[row] = closest_face(body, point, distances[row], faces[row])
    put(feet[row], foot)
    put(normals[row], normal)


@per_group
def _give_sign(
    row: int, bodies: Bodies, points: Float64Array, distances: Float64Array, signed: Float64Array
) -> None:
    body = body_at(bodies, first_instance(bodies, row))
    signed[row], _ = with_sign(body, point_at(points, row), distances[row])


@per_group
def _mark_held(row: int, bodies: Bodies, points: Float64Array, held: BoolArray) -> None:
    held[row], _ = holds(body_at(bodies, first_instance(bodies, row)), point_at(points, row))
