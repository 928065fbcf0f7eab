"""What the snapshots of a mesh on a device share for as long as its faces stay the same."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from carom.gpu.device import Device, DeviceArray
from carom.gpu.equal_rows import first_equal_rows, position_bits
from carom.gpu.gather import unpacked
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.shells import Shells
from carom.shapes.topology.welding import Topology, find_components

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


def if_known(owner: object, name: str) -> Any:
    """The value of an `on_first_use` property, or None if it has not been used."""
    return vars(owner).get(f"_known_{name}")


def make_known(owner: object, name: str, value: Any) -> None:
    vars(owner)[f"_known_{name}"] = value


def weld_on_device(device: Device, vertices: DeviceArray) -> DeviceArray:
    """For each vertex, the first vertex at the same position."""
    return first_equal_rows(device, position_bits(device, vertices))


@dataclass(frozen=True, eq=False)
class DeviceConnectivity:
    """The counterpart of `Connectivity` on a device. The CPU finds its topology, if asked."""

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
        xp, starts = self.device.xp, self.wide_faces
        ends = xp.roll(starts, -1, axis=1)
        keys = xp.sort((xp.minimum(starts, ends) << 32 | xp.maximum(starts, ends))[starts != ends])
        return unpacked(self.device, self.device.xp.concatenate([keys[:1], keys[1:][_rises(keys)]]))

    @on_first_use
    def on_host(self) -> Connectivity:
        welded = self.device.to_host(self.welded).astype(np.uint32)
        faces = self.device.to_host(self.faces)
        if self.decided is None:
            return Connectivity(faces, welded)
        closed, oriented, shells = self.decided
        return Connectivity(
            faces, welded, Topology(closed, oriented, find_components(faces, welded), shells)
        )

    @property
    def topology(self) -> Topology:
        return self.on_host.topology


def _rises(values: DeviceArray) -> DeviceArray:
    return values[1:] != values[:-1]
