"""One immutable state of a mesh on a device: its vertices, its connectivity and its trees."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from carom.bvh.build import face_hierarchy
from carom.geometry.neighbours import has_area
from carom.geometry.vectors import triangle_at, triangle_bounds
from carom.gpu.boxes import put_box
from carom.gpu.device import Device, DeviceArray, Mirrored, mirrored, per_thread
from carom.gpu.equal_rows import first_equal_rows
from carom.gpu.gather import sorted_rows
from carom.gpu.lbvh import fit_lbvh, looseness
from carom.gpu.probe import Index, build_index
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray
from carom.shapes.bodies import Table
from carom.shapes.device.connectivity import (
    DeviceConnectivity,
    if_known,
    make_known,
    on_first_use,
    weld_on_device,
)
from carom.shapes.device.tables import unposed_table
from carom.shapes.device.wide_tree import BuiltTree, WideTree, refitted_tree, uploaded_tree
from carom.shapes.snapshot import Snapshot, first_fit, scale_for
from carom.shapes.topology.shells import Shells

# A new tree costs about as much as one query, so it is built once queries are some way slower.
_MOST_LOOSENING = 1.5


@dataclass(frozen=True, eq=False)
class DeviceSnapshot:
    """The counterpart of `Snapshot` on a device. Call its methods inside `device.session()`."""

    device: Device
    vertices: DeviceArray
    scale: float
    marked_solid: bool | None
    connectivity: DeviceConnectivity
    index: Index  # of the faces' boxes
    first_looseness: float
    earlier_tree: BuiltTree | None = None  # of the same connectivity, which can be refitted
    kept: dict[Any, Any] = field(init=False, default_factory=dict)  # by methods, between calls

    @property
    def solid(self) -> bool:
        return self.connectivity.topology.closed if self.marked_solid is None else self.marked_solid

    @property
    def faces(self) -> DeviceArray:
        return self.connectivity.faces

    def moved(self, vertices: DeviceArray, extent: float, workers: int | None) -> "DeviceSnapshot":
        """The same faces over other checked vertices: refitted, or rebuilt if that fits badly."""
        device, connectivity = self.device, self.connectivity.following(vertices)
        boxes, scale = device_face_boxes(device, vertices[None], self.faces), scale_for(extent)
        index = self.index._replace(boxes=boxes, tree=fit_lbvh(device, self.index.hierarchy, boxes))
        known = if_known(self, "wide_tree")
        earlier = self.earlier_tree if known is None else known.source
        earlier = earlier if connectivity is self.connectivity else None
        if looseness(device, index.tree, scale) > _MOST_LOOSENING * self.first_looseness:
            return _with_new_tree(connectivity, vertices, boxes, scale, self.marked_solid)
        return replace(
            self,
            vertices=vertices,
            scale=scale,
            connectivity=connectivity,
            index=index,
            earlier_tree=earlier,
        )

    def decided(self, closed: bool, oriented: bool, shells: Shells | None) -> "DeviceSnapshot":
        """A copy whose topology is as given, and not as its welded faces would have it."""
        connectivity = replace(self.connectivity, decided=(closed, oriented, shells))
        return replace(self, connectivity=connectivity)

    @on_first_use
    def on_host(self) -> Snapshot:
        """The same mesh in main memory, with a tree that the CPU builds."""
        vertices, connectivity = self.device.to_host(self.vertices), self.connectivity.on_host
        hierarchy, extent = face_hierarchy(vertices, connectivity.faces, None), 0.5 / self.scale
        return first_fit(vertices, extent, self.marked_solid, connectivity, hierarchy, None)

    @on_first_use
    def wide_tree(self) -> WideTree:
        earlier, device = self.earlier_tree, self.device
        refitted = earlier and refitted_tree(device, earlier, self.vertices, self.scale)
        return refitted or uploaded_tree(device, self.on_host, self.vertices, self.faces)

    @on_first_use
    def _shapes(self) -> Mirrored:
        return mirrored(self.device, self.wide_tree.record)

    def table(self) -> Table:
        """The table that has just this mesh, unposed."""
        return unposed_table(self.device, self._shapes, self, True)

    @on_first_use
    def bounds(self) -> DeviceArray:
        xp = self.device.xp
        if not len(self.faces):
            return xp.asarray(np.repeat([[np.inf], [-np.inf]], 3, axis=1))
        corners = self.vertices[self.faces.reshape(-1)]
        return xp.stack([corners.min(axis=0), corners.max(axis=0)])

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
    boxes = device_face_boxes(device, vertices[None], faces)
    return _with_new_tree(connectivity, vertices, boxes, scale, solid)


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
        copy = copy.decided(closed, oriented, shells)
        # A twin, since the snapshot itself would make a cycle that keeps the GPU's memory.
        make_known(copy, "on_host", replace(snapshot).with_cavities_of(snapshot))
        snapshot.kept.setdefault(key, copy)
    return snapshot.kept[key]


def device_face_boxes(device: Device, frames: DeviceArray, faces: DeviceArray) -> DeviceArray:
    """(frames * faces, 6), for (frames, vertices, 3) positions."""
    boxes = device.xp.empty((len(frames) * len(faces), 6), np.float64)
    device.launch(_bound_face, len(boxes), frames, faces, boxes)
    return boxes


def _with_new_tree(
    connectivity: DeviceConnectivity,
    vertices: DeviceArray,
    boxes: DeviceArray,
    scale: float,
    solid: bool | None,
) -> DeviceSnapshot:
    device = connectivity.device
    index = build_index(device, boxes)
    loose = looseness(device, index.tree, scale)
    return DeviceSnapshot(device, vertices, scale, solid, connectivity, index, loose)


@per_thread
def _bound_face(row: int, frames: Float64Array, faces: IndexArray, boxes: Float64Array) -> None:
    frame = row // len(faces)
    triangle = triangle_at(frames[frame], faces, row - frame * len(faces))
    put_box(boxes, row, triangle_bounds(triangle))


@per_thread
def _mark_degenerate(face: int, vertices: Float64Array, faces: IndexArray, flat: BoolArray) -> None:
    flat[face] = not has_area(triangle_at(vertices, faces, face))
