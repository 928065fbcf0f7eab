"""Points against a shape on a device, with a group of threads for each point."""

import numpy as np

from carom.geometry.convex.kinds import HULL
from carom.geometry.vectors import point_at
from carom.gpu.device import Device, DeviceArray, per_group
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.search.probes.feet import Feet, blank_feet, write_foot
from carom.search.probes.point_body import (
    NO_LIMIT,
    holds,
    hull_tolerance,
    nearest_face,
    with_sign,
)
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.device.tables import lengths_on


def closest_points(
    device: Device, shape: Table, points: DeviceArray, limits: Float64Array, workers: int | None
) -> Feet:
    xp, count, reach = device.xp, len(points), lengths_on(device, limits)
    nearest = _nearest_faces(device, shape, points, reach, False)
    feet = blank_feet(xp, xp.empty(count), xp.empty(count, np.int64))
    device.launch(_describe, count, shape.bodies, points, reach, *nearest, feet)
    return feet


def signed_distance(
    device: Device, shape: Table, points: DeviceArray, workers: int | None
) -> DeviceArray:
    distances, _ = _nearest_faces(device, shape, points, lengths_on(device, NO_LIMIT), False)
    signed = device.xp.empty(len(points))
    device.launch(_give_sign, len(points), shape.bodies, points, distances, signed)
    return signed


def contains(device: Device, shape: Table, points: DeviceArray, workers: int | None) -> DeviceArray:
    held = device.xp.empty(len(points), np.bool_)
    device.launch(_mark_held, len(points), shape.bodies, points, held)
    if shape.bodies.shapes["kind"][0] == HULL:
        held |= _nearest_faces(device, shape, points, lengths_on(device, NO_LIMIT), True)[1] >= 0
    return held


def _nearest_faces(
    device: Device, table: Table, points: DeviceArray, limits: DeviceArray, touching: bool
) -> tuple[DeviceArray, DeviceArray]:
    """As the CPU's `nearest_faces`."""
    distances, faces = device.xp.empty(len(points)), device.xp.empty(len(points), np.int64)
    device.launch(_search, len(points), table.bodies, points, limits, touching, distances, faces)
    return distances, faces


@per_group
def _search(
    row: int,
    bodies: Bodies,
    points: Float64Array,
    limits: Float64Array,
    touching: bool,
    distances: Float64Array,
    faces: Int64Array,
) -> None:
    body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
    limit = hull_tolerance(body, point) if touching and len(body.faces) else for_row(limits, row)
    distances[row], faces[row] = nearest_face(body, point, limit)


@per_group
def _describe(
    row: int,
    bodies: Bodies,
    points: Float64Array,
    limits: Float64Array,
    distances: Float64Array,
    faces: Int64Array,
    feet: Feet,
) -> None:
    """No input is overwritten, since another thread of the group may not yet have read it."""
    body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
    write_foot(body, point, for_row(limits, row), distances[row], faces[row], feet, row)


@per_group
def _give_sign(
    row: int, bodies: Bodies, points: Float64Array, distances: Float64Array, signed: Float64Array
) -> None:
    body = body_at(bodies, first_instance(bodies, row))
    signed[row], _ = with_sign(body, point_at(points, row), distances[row])


@per_group
def _mark_held(row: int, bodies: Bodies, points: Float64Array, held: BoolArray) -> None:
    held[row], _ = holds(body_at(bodies, first_instance(bodies, row)), point_at(points, row))
