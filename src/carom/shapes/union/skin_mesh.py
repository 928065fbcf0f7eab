"""The skin of a solid as a mesh of its own, on the same device."""

from typing import Any

import numpy as np

from carom.shapes.bodies import CAVITY
from carom.shapes.device.snapshot import DeviceSnapshot, resident
from carom.shapes.snapshot import Snapshot, is_union, take_snapshot
from carom.shapes.topology.shells import Shells
from carom.shapes.union.skin import skin_triangles


def skin_of(solid: Snapshot, shells: Shells, crack: float = 0.0) -> Snapshot | None:
    """The skin of a closed mesh. None if nothing is buried.

    A gap between shells that is no wider than `crack` counts as material.
    """
    cavities = np.zeros(len(shells.tangled), np.bool_)
    if is_union(solid):
        cavities[shells.labels] = solid.face_codes & CAVITY
    triangles = skin_triangles(solid.shell_set(shells), cavities, crack)
    if triangles is None:
        return None
    vertices, extent = triangles.reshape(-1, 3), np.abs(triangles).max(initial=0)
    faces = np.arange(len(vertices), dtype=np.uint32).reshape(-1, 3)
    return take_snapshot(vertices, extent, faces, False, 1)


def kept_skin(owner: object) -> Any:
    """The skin of a body's owner, if that is a solid whose shells bury faces. It is found once."""
    if not isinstance(owner, Snapshot | DeviceSnapshot):
        return None
    shells, key = owner.connectivity.topology.shells, (__name__, "skin")
    if shells is None or not owner.solid:
        return None
    if isinstance(owner, DeviceSnapshot):
        skin = kept_skin(owner.on_host)
        return skin and resident(owner.device, skin)
    if key not in owner.kept:
        owner.kept.setdefault(key, skin_of(owner, shells))
    return owner.kept[key]
