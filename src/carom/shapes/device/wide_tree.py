"""The 8-wide BVH on a device. The CPU builds it, and the device refits it as a mesh deforms."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY
from carom.bvh.fitting import fit_node, fit_outermost
from carom.bvh.refit_quality import needs_rebuild
from carom.bvh.volumes import NODE_ROWS
from carom.gpu.device import Device, DeviceArray, mirrored, per_group
from carom.runtime.arrays import Array, Float32Array, Int32Array
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import tree_of
from carom.shapes.device.uploads import Upload, upload
from carom.shapes.snapshot import MeshHierarchy, Snapshot, is_union


class WideTree(NamedTuple):
    record: Array  # of the mesh, in main memory and with the device's addresses
    memory: tuple[DeviceArray, ...]  # of its own
    source: "BuiltTree"


@dataclass(frozen=True, eq=False)
class BuiltTree:
    """The tree as the CPU built it."""

    copy: Upload
    layout: MeshHierarchy | None  # None if only the CPU can follow a deformation
    kept: dict[str, list[DeviceArray]] = field(default_factory=dict)

    def corners_and_levels(self, device: Device, layout: MeshHierarchy) -> list[DeviceArray]:
        """`MeshHierarchy.corners`, and then the nodes of each depth, the deepest first."""
        if not self.kept:
            levels = [np.zeros(1, np.int32)]
            while ((children := layout.hierarchy.children[levels[0]]) > EMPTY).any():
                levels.insert(0, children[children > EMPTY])
            arrays = [device.xp.asarray(array) for array in (layout.corners, *levels)]
            device.wait()  # other streams will use them
            self.kept.setdefault("arrays", arrays)
        return self.kept["arrays"]


def uploaded_tree(
    device: Device, mesh: Snapshot, vertices: DeviceArray, faces: DeviceArray
) -> WideTree:
    """The tree of a mesh in main memory, for the same vertices and faces on the device."""
    copy = upload(device, mesh.record, None, {"vertices": vertices, "faces": faces})
    # The CPU finds the axes of slivers, and how shells nest.
    follows = len(mesh.faces) and not (mesh.layout.hierarchy.is_slender or is_union(mesh))
    return WideTree(copy.record, (), BuiltTree(copy, mesh.layout if follows else None))


def refitted_tree(
    device: Device, source: BuiltTree, vertices: DeviceArray, scale: float
) -> WideTree | None:
    """The tree for other vertices, or None if a new one must be built."""
    xp, layout, record = device.xp, source.layout, source.copy.record.copy()
    if layout is None:
        return None
    corners, *levels = source.corners_and_levels(device, layout)
    volumes = xp.zeros((len(corners), NODE_ROWS, WIDTH), np.float32)
    facing = xp.zeros(len(layout.connectivity.faces), np.int8)
    for name, array in (("vertices", vertices), ("volumes", volumes), ("facing", facing)):
        record[name] = device.address(array)
    record["scale"], record["ball_radius"] = scale, np.inf
    shapes, crowding = mirrored(device, record), xp.zeros(len(layout.baseline.measures), np.float32)
    for nodes in levels:
        device.launch(_fit, len(nodes), shapes, vertices, corners, nodes, crowding)
    if needs_rebuild(layout.baseline, device.to_host(crowding)):
        return None
    return WideTree(record, (volumes, facing), source)


@per_group
def _fit(
    k: int,
    shapes: Array,
    vertices: Array,
    corners: Int32Array,
    nodes: Int32Array,
    crowding: Float32Array,
) -> None:
    tree = tree_of(shapes[0])
    fit_node(tree, nodes[k], vertices, corners, crowding)
    if nodes[k] == 0:
        fit_outermost(tree)
