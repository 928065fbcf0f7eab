"""The CPU's implementation of `Backend`."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from carom.backends.cpu import contacts, pairs, rays, robots
from carom.backends.cpu.ccd import deforming, rigid
from carom.backends.cpu.distance import depths, nearest, penetration
from carom.backends.cpu.manifolds.driver import manifolds
from carom.backends.cpu.neighbors.driver import neighbors
from carom.backends.cpu.overlap import collide, intersections, self_intersections
from carom.backends.cpu.points import closest, signed
from carom.backends.interface import Backend
from carom.broad.finder import MakeFinder
from carom.broad.inputs import read_boxes
from carom.gpu.select import NO_SESSION
from carom.methods.catalog import choose, method_for
from carom.runtime import checks
from carom.runtime.arrays import Float64Array
from carom.shapes.base import Operand
from carom.shapes.bodies import Table
from carom.shapes.poses import posed_vertices
from carom.shapes.store.body_store import BodyStore


class CpuBackend(Backend):
    device = None
    xp = np

    def session(self) -> contextlib.AbstractContextManager[Any]:
        return NO_SESSION

    def table(self, operand: Operand) -> Table:
        return operand._table()

    def table_with_gaps(self, operand: Operand) -> Table:
        return operand._table_with_gaps()

    def body_store(self) -> BodyStore:
        return BodyStore()

    def on_host(self, value: Any, name: str) -> Any:
        return value

    def posed_vertices(self, vertices: Float64Array, poses: Float64Array) -> Float64Array:
        return posed_vertices(vertices, poses, 0)[0]

    def finder(self, option: Any, offered: Mapping[str, MakeFinder]) -> MakeFinder:
        return choose(option, offered)

    method = staticmethod(method_for)
    reals = staticmethod(checks.real_array)
    floats = staticmethod(checks.float_array)
    integers = staticmethod(checks.integer_array)
    check_coordinates = staticmethod(checks.check_coordinates)
    read_boxes = staticmethod(read_boxes)

    ball_bounds = staticmethod(pairs.ball_bounds)
    collector = staticmethod(pairs.collector)
    pairs = staticmethod(pairs.unpack_pairs)
    neighbors = staticmethod(neighbors)

    collides = staticmethod(collide.collides)
    colliding_bodies = staticmethod(collide.colliding_in_scene)
    intersections = staticmethod(intersections.intersections)
    self_intersections = staticmethod(self_intersections.self_intersections)

    distance = staticmethod(nearest.measure)
    distance_of_bodies = staticmethod(depths.measure_with_depths)
    contacts = staticmethod(contacts.contacts)
    penetration = staticmethod(penetration.penetration)
    manifolds = staticmethod(manifolds)

    default_tolerance = staticmethod(deforming.default_tolerance)
    time_of_impact = staticmethod(deforming.time_of_impact)
    impacts = staticmethod(deforming.impacts)
    rigid_impact = staticmethod(rigid.rigid_impact)
    robot_impacts = staticmethod(robots.robot_impacts)

    closest_points = staticmethod(closest.closest_points)
    signed_distance = staticmethod(signed.signed_distance)
    contains = staticmethod(signed.contains)
    raycast = staticmethod(rays.raycast)
