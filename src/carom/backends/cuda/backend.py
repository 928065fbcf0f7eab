"""The CUDA implementation of `Backend`. A GPU has no use for `workers`."""

import contextlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from carom.backends.cuda import ccd, contacts, intersections, neighbors, pairs, self_intersections
from carom.backends.cuda.bodies import collide, distance, motions, points, rays, robots
from carom.backends.cuda.bodies.body_store import DeviceBodyStore
from carom.backends.cuda.methods import device_method_for, require_tree
from carom.backends.interface import Backend
from carom.broad.finder import MakeFinder
from carom.gpu import inputs
from carom.gpu.device import Device
from carom.runtime.arrays import Float64Array
from carom.shapes.base import Operand
from carom.shapes.bodies import Table
from carom.shapes.device.poses import posed_frames
from carom.shapes.store.body_store import BodyStore

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _on_device(
    function: Callable[Concatenate[Device, Arguments], Result],
) -> Callable[Concatenate["CudaBackend", Arguments], Result]:
    """A method that calls the function with the back end's device first."""
    return lambda self, /, *arguments, **named: function(self.device, *arguments, **named)


class CudaBackend(Backend):
    device: Device

    def __init__(self, device: Device) -> None:
        self.device, self.xp = device, device.xp

    def session(self) -> contextlib.AbstractContextManager[Any]:
        return self.device.session()

    def table(self, operand: Operand) -> Table:
        return operand._table_on(self.device)

    def body_store(self) -> BodyStore:
        return DeviceBodyStore(self.device)

    def posed_vertices(self, vertices: Float64Array, poses: Float64Array) -> Float64Array:
        return posed_frames(self.device, vertices, poses)[0]

    def finder(self, option: Any, offered: Mapping[str, MakeFinder]) -> MakeFinder:
        require_tree(option)
        return partial(pairs.LbvhFinder, self.device)

    method = staticmethod(device_method_for)
    reals = _on_device(inputs.reals)
    floats = _on_device(inputs.floats)
    integers = _on_device(inputs.integers)
    on_host = _on_device(inputs.on_host)
    check_coordinates = _on_device(inputs.checked_extent)
    read_boxes = _on_device(pairs.read_device_boxes)

    ball_bounds = _on_device(pairs.ball_bounds)
    collector = staticmethod(pairs.DeviceCollector)
    pairs = _on_device(pairs.unpack_pairs)
    neighbors = _on_device(neighbors.neighbors)

    collides = _on_device(collide.collides)
    colliding_bodies = _on_device(collide.colliding_in_scene)
    intersections = _on_device(intersections.intersections)
    self_intersections = _on_device(self_intersections.self_intersections)

    distance_of_bodies = _on_device(distance.measure_with_depths)
    manifolds = _on_device(distance.manifolds)
    penetration = _on_device(distance.penetration)
    distance = _on_device(distance.measure)
    contacts = _on_device(contacts.contacts)

    default_tolerance = _on_device(ccd.default_tolerance)
    time_of_impact = _on_device(ccd.time_of_impact)
    impacts = _on_device(ccd.impacts)
    rigid_impact = _on_device(motions.rigid_impact)
    robot_impacts = _on_device(robots.robot_impacts)

    closest_points = _on_device(points.closest_points)
    signed_distance = _on_device(points.signed_distance)
    contains = _on_device(points.contains)
    raycast = _on_device(rays.raycast)
