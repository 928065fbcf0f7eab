"""Tables of bodies on a device, and the way back to main memory."""

import functools
from typing import Any

import numpy as np

from carom.geometry.convex.kinds import COMPOUND, MESH
from carom.gpu.device import Device, DeviceArray, Mirrored
from carom.runtime.arrays import Array, Float64Array
from carom.shapes.bodies import OPEN_FILTERS, SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.device.uploads import Upload
from carom.shapes.poses import IDENTITY


def unposed_table(device: Device, shapes: Mirrored, owner: object, is_mesh: bool) -> Table:
    """The table that has just one shape."""
    identity, filters = _lone_arrays(device)
    return Table(Bodies(shapes, identity), None, (owner,), is_mesh, filters)


def at_poses(table: Table, poses: DeviceArray, batch: int | None) -> Table:
    return table._replace(bodies=Bodies(table.bodies.shapes, poses), batch=batch)


def has_meshes(table: Table) -> bool:
    return table.meshes_only or bool((table.bodies.shapes["kind"] == MESH).any())


def has_compounds(table: Table) -> bool:
    return table.meshes_only or bool(np.isin(table.bodies.shapes["kind"], COMPOUND).any())


def lengths_on(device: Device, lengths: Float64Array | None) -> DeviceArray:
    """An option that is one length or one per row, on the device. None stands for 0."""
    if lengths is not None and len(lengths) != 1:
        return device.xp.asarray(lengths)
    return _one_length(device, 0.0 if lengths is None else float(lengths[0]))


def table_on_host(device: Device, table: Table) -> Table:
    """The same bodies for the CPU's back end. Each owner is an `Upload` or a `DeviceSnapshot`."""
    known = {id(owner): owner for owner in table.owners}
    twins = {key: _on_host(owner) for key, owner in known.items()}
    rows = [twins[id(owner)] for owner in table.owners]
    shapes = np.concatenate([np.empty(0, SHAPE_RECORD), *(record for record, _ in rows)])
    return Table(
        Bodies(shapes, device.to_host(table.bodies.poses)),
        table.batch,
        [owner for _, owner in rows],
        table.meshes_only,
        Filters(*map(device.to_host, table.filters)),
        None if table.ids is None else device.to_host(table.ids),
    )


def _on_host(owner: Any) -> tuple[Array, object]:
    if isinstance(owner, Upload):
        return owner.host_record, owner.host_owner
    return owner.on_host.record, owner.on_host


@functools.cache
def _lone_arrays(device: Device) -> tuple[DeviceArray, Filters]:
    arrays = device.xp.asarray(IDENTITY), Filters(*map(device.xp.asarray, OPEN_FILTERS))
    device.wait()
    return arrays


@functools.lru_cache(16)
def _one_length(device: Device, length: float) -> DeviceArray:
    array = device.xp.full(1, length, np.float64)
    device.wait()
    return array
