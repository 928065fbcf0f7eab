"""What the snapshots of a mesh on a device share for as long as its faces stay the same."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.components import component_vertices
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.equal_rows import first_equal_rows, position_bits
from carom.gpu.gather import unpacked
from carom.runtime.arrays import Int64Array
from carom.shapes.topology.half_edges import has_three_corners
from carom.shapes.topology.shells import Shells
from carom.shapes.topology.welding import Topology, find_topology

Value = TypeVar("Value")


def on_first_use(find: Callable[[Any], Value]) -> Value:
    """A property that is complete before another stream can see it, and the same for all."""

    @wraps(find)
    def get(self: Any) -> Value:
        known, name = vars(self), f"_known_{find.__name__}"
        if name not in known:
            with self.device.session():
                found = find(self)
                self.device.wait()
            known.setdefault(name, found)
        return known[name]

    return property(get)  # type: ignore[return-value]


def weld_on_device(device: Device, vertices: DeviceArray) -> DeviceArray:
    """For each vertex, the first vertex at the same position."""
    return first_equal_rows(device, position_bits(device, vertices))


@dataclass(frozen=True, eq=False)
class DeviceConnectivity:
    """The counterpart of `Connectivity` on a device. Only its shells are found by the CPU."""

    device: Device
    faces: DeviceArray  # uint32
    welded: DeviceArray  # int64
    # Whether it is closed and oriented, and its shells, if they were found earlier.
    decided: tuple[bool, bool, Shells | None] | None = None
    kept: dict[Any, Any] = field(init=False, default_factory=dict)  # by methods, between calls

    def following(self, vertices: DeviceArray) -> "DeviceConnectivity":
        """The connectivity for moved vertices: this one, or a new weld if a seam has opened."""
        seams = self._seams
        if not len(seams) or (vertices[seams] == vertices[self.welded[seams]]).all():
            return self
        welded = weld_on_device(self.device, vertices)
        closed, oriented, _, shells = self.topology
        return DeviceConnectivity(self.device, self.faces, welded, (closed, oriented, shells))

    @on_first_use
    def _seams(self) -> DeviceArray:
        return self.device.xp.flatnonzero(self.welded != self.device.xp.arange(len(self.welded)))

    @on_first_use
    def wide_faces(self) -> DeviceArray:
        return self.faces.astype(np.int64)

    @on_first_use
    def edges(self) -> DeviceArray:
        keys, ways = self._half_edges(self.faces.astype(np.int64))
        keys = self.device.xp.sort(keys[ways != 0])
        return unpacked(self.device, self.device.xp.concatenate([keys[:1], keys[1:][_rises(keys)]]))

    @on_first_use
    def topology(self) -> Topology:
        components = component_vertices(self.device, self.welded[self.faces], len(self.welded))
        if self.decided is not None:
            closed, oriented, shells = self.decided
            return Topology(closed, oriented, components, shells)
        _, excess, firsts = self._unbalanced_edges()
        closed, shells = not (excess & 1).any(), None
        if closed and not self._is_one_manifold_shell(firsts):
            faces, welded = (self.device.to_host(x) for x in (self.faces, self.welded))
            shells = find_topology(faces, welded.astype(np.uint32)).shells
        return Topology(closed, len(excess) == 0, components, shells)

    def _is_one_manifold_shell(self, firsts: DeviceArray) -> bool:
        """Whether a closed mesh is a plain shell, given the first half-edge on each one's edge."""
        count, xp = len(firsts), self.device.xp
        if count == 0:
            return True
        edge_count = int((firsts == xp.arange(count)).sum())
        # The faces that come first on a face's three edges are connected through it.
        linked = (firsts // 3).reshape(-1, 3)
        return 2 * edge_count == count and len(component_vertices(self.device, linked, count)) == 1

    @on_first_use
    def boundary(self) -> DeviceArray:
        """(k, 2): the directed edges that are left when opposite ones have cancelled."""
        xp, (keys, excess, _) = self.device.xp, self._unbalanced_edges()
        upward = unpacked(self.device, keys).astype(np.uint32)
        if not len(keys):
            return upward
        ends = xp.cumsum(abs(excess))
        repeated = xp.searchsorted(ends, xp.arange(int(ends[-1])), side="right")
        directed = xp.where(excess[:, None] > 0, upward, upward[:, ::-1])
        return xp.ascontiguousarray(directed[repeated])

    def _half_edges(self, corners: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """Per half-edge: its `pair_key`, and 1, -1 or 0 as it runs up or down."""
        xp = self.device.xp
        starts, ends = corners.reshape(-1), xp.roll(corners, -1, axis=1).reshape(-1)
        return xp.minimum(starts, ends) << 32 | xp.maximum(starts, ends), xp.sign(ends - starts)

    def _unbalanced_edges(self) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """The keys of welded edges that faces run along more often one way, and by how much.

        The third array has, per half-edge of a face that has not collapsed, the first on its edge.
        """
        device, corners = self.device, self.welded[self.faces]
        keys, ways = self._half_edges(corners[has_three_corners(corners)])
        excess, firsts = (
            device.xp.zeros(len(keys), np.int64),
            first_equal_rows(device, keys[:, None]),
        )
        device.launch(_add_up, len(keys), firsts, ways, excess)
        unbalanced = device.xp.flatnonzero(excess)
        return keys[unbalanced], excess[unbalanced], firsts


def _rises(values: DeviceArray) -> DeviceArray:
    return values[1:] != values[:-1]


@per_thread
def _add_up(k: int, places: Int64Array, values: Int64Array, totals: Int64Array) -> None:
    atomic_add(totals, places[k], values[k])
