"""One immutable state of a mesh on a device: its vertices, its connectivity and its LBVH."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from carom.geometry.neighbours import has_area
from carom.geometry.vectors import triangle_at
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.equal_rows import first_equal_rows
from carom.gpu.gather import sorted_rows
from carom.gpu.probe import Index, build_index
from carom.runtime.arrays import Array, BoolArray, Float64Array, IndexArray
from carom.shapes.bodies import OPEN_FILTERS, Bodies, Filters, Table
from carom.shapes.device.bodies import as_words
from carom.shapes.device.connectivity import DeviceConnectivity, on_first_use, weld_on_device
from carom.shapes.device.face_index import device_face_boxes
from carom.shapes.poses import IDENTITY
from carom.shapes.snapshot import Snapshot, mesh_record, scale_for
from carom.shapes.topology.shells import Shells
from carom.shapes.union.cavities import find_face_codes
from carom.shapes.union.shell_set import ShellSet


@dataclass(frozen=True, eq=False)
class DeviceSnapshot:
    """The counterpart of `Snapshot` on a device. Call its methods inside `device.session()`."""

    device: Device
    vertices: DeviceArray
    scale: float
    marked_solid: bool | None
    inherited: DeviceConnectivity  # of the same faces, though a seam may have opened since
    kept: dict[Any, Any] = field(init=False, default_factory=dict)  # by methods, between calls

    @property
    def solid(self) -> bool:
        return self.connectivity.topology.closed if self.marked_solid is None else self.marked_solid

    @property
    def faces(self) -> DeviceArray:
        return self.inherited.faces

    @on_first_use
    def connectivity(self) -> DeviceConnectivity:
        return self.inherited.following(self.vertices)

    @on_first_use
    def index(self) -> Index:
        boxes = device_face_boxes(self.device, self.vertices[None], self.faces)
        return build_index(self.device, boxes)

    def moved(self, vertices: DeviceArray, extent: float, workers: int | None) -> "DeviceSnapshot":
        """The same faces over other checked vertices. The queries that need more will find it."""
        latest = vars(self).get("_known_connectivity", self.inherited)
        return replace(self, vertices=vertices, scale=scale_for(extent), inherited=latest)

    def decided(self, closed: bool, oriented: bool, shells: Shells | None) -> "DeviceSnapshot":
        """A copy whose topology is as given, and not as its welded faces would have it."""
        connectivity = replace(self.inherited, decided=(closed, oriented, shells))
        return replace(self, inherited=connectivity)

    def shell_set(self, shells: Shells) -> ShellSet:
        """A copy in main memory: the CPU decides how shells nest, so both back ends agree."""
        vertices, faces = self.device.to_host(self.vertices), self.device.to_host(self.faces)
        return ShellSet(vertices, faces, shells, self.scale)

    @on_first_use
    def face_codes(self) -> DeviceArray:
        shells = cast(Shells, self.connectivity.topology.shells)
        return self.device.xp.asarray(find_face_codes(self.shell_set(shells)))

    @on_first_use
    def facing(self) -> DeviceArray:
        return self.device.xp.zeros(len(self.faces), np.int8)

    @on_first_use
    def record(self) -> Array:
        """The snapshot as a row of a table of bodies, in main memory."""
        return mesh_record(self, *self.index.tree, self.scale, self.device.address)

    @on_first_use
    def _words(self) -> DeviceArray:
        return self.device.xp.asarray(as_words(self.record))

    def table(self) -> Table:
        """The table that has just this mesh, unposed."""
        identity, filters = _lone_arrays(self.device)
        return Table(Bodies(self._words, identity), None, (self,), True, filters)

    @on_first_use
    def bounds(self) -> DeviceArray:
        if not len(self.faces):
            return self.device.xp.asarray(np.repeat([[np.inf], [-np.inf]], 3, axis=1))
        return self.index.tree.boxes[0].reshape(2, 3)

    @on_first_use
    def degenerate_faces(self) -> DeviceArray:
        flat = self.device.xp.empty(len(self.faces), np.bool_)
        self.device.launch(_mark_degenerate, len(flat), self.vertices, self.faces, flat)
        return self.device.xp.flatnonzero(flat)

    @on_first_use
    def duplicate_faces(self) -> DeviceArray:
        device, xp = self.device, self.device.xp
        a, b, c = weld_on_device(device, self.vertices)[self.faces].T
        lowest, highest = xp.minimum(xp.minimum(a, b), c), xp.maximum(xp.maximum(a, b), c)
        firsts = first_equal_rows(device, xp.stack([lowest, highest, a + b + c], axis=1))
        repeats = xp.flatnonzero(firsts != xp.arange(len(firsts)))
        return sorted_rows(device, xp.stack([firsts[repeats], repeats], axis=1))


def take_device_snapshot(
    device: Device, vertices: DeviceArray, scale: float, faces: DeviceArray, solid: bool | None
) -> DeviceSnapshot:
    """Build all that queries need from checked arrays, which the snapshot then owns."""
    connectivity = DeviceConnectivity(device, faces, weld_on_device(device, vertices))
    return DeviceSnapshot(device, vertices, scale, solid, connectivity)


def resident(device: Device, snapshot: "Snapshot | DeviceSnapshot") -> DeviceSnapshot:
    """The snapshot if it is on the device, or else a copy there, which lasts as long as it does."""
    if isinstance(snapshot, DeviceSnapshot):
        return snapshot
    key = device, "copy"
    if key not in snapshot.kept:
        vertices, faces = device.xp.asarray(snapshot.vertices), device.xp.asarray(snapshot.faces)
        copy = take_device_snapshot(
            device, vertices, snapshot.tree.scale, faces, snapshot.marked_solid
        )
        closed, oriented, _, shells = snapshot.connectivity.topology
        snapshot.kept.setdefault(key, copy.decided(closed, oriented, shells))
    return snapshot.kept[key]


@functools.cache
def _lone_arrays(device: Device) -> tuple[DeviceArray, Filters]:
    arrays = device.xp.asarray(IDENTITY), Filters(*map(device.xp.asarray, OPEN_FILTERS))
    device.wait()
    return arrays


@per_thread
def _mark_degenerate(face: int, vertices: Float64Array, faces: IndexArray, flat: BoolArray) -> None:
    flat[face] = not has_area(triangle_at(vertices, faces, face))
