"""Read poses onto a device, and pose vertices there. Poses in main memory are uploaded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from carom.geometry.transforms import pose_at, posed
from carom.geometry.vectors import point_at
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.inputs import checked_extent, floats, refuse
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.checks import cuda_number
from carom.shapes.poses import (
    assemble,
    copy_checked,
    is_rotation,
    read_poses,
    set_linear,
    squared_up,
)


def read_device_poses(
    device: Device, value: Any, name: str, per_row: int | None = None
) -> tuple[DeviceArray, int | None]:
    """Checked (n, 3, 4) poses on a device, and their batch size, as `read_poses` gives them."""
    xp, on_host = device.xp, partial(read_poses, name=name, per_row=per_row)
    if cuda_number(value) is not None:
        matrices = floats(device, value, name)
        if matrices.shape[-2:] == (4, 4) and matrices.ndim <= 3:
            poses, faulty = xp.empty((matrices.size // 16, 3, 4), np.float64), xp.zeros(1, np.bool_)
            device.launch(_copy, len(poses), matrices.reshape(len(poses), 4, 4), poses, faulty)
            if device.to_host(faulty)[0]:
                refuse(on_host, device, matrices)
            return poses, len(poses) if matrices.ndim == 3 else None
        value = device.to_host(matrices)
    poses, batch = on_host(value)
    return xp.asarray(poses), batch


def make_device_rigid(
    device: Device, poses: DeviceArray, chosen: BoolArray, check: Callable[[Float64Array], None]
) -> None:
    """`make_rigid` for the poses that `chosen`, repeated, marks. `check` names a fault."""
    faulty = device.xp.zeros(1, np.bool_)
    device.launch(_square_up, len(poses), device.xp.asarray(chosen), poses, faulty)
    if device.to_host(faulty)[0]:
        refuse(check, device, poses)


def assemble_on_device(device: Device, position: Any, rotation: Any) -> DeviceArray:
    """Poses from positions and rotations. They are in main memory if both inputs are."""
    if cuda_number(position) is None and cuda_number(rotation) is None:
        return assemble(position, rotation)
    readers = partial(floats, device), partial(checked_extent, device)
    return assemble(position, rotation, device.xp, *readers)


def posed_frames(device: Device, vertices: DeviceArray, poses: DeviceArray) -> DeviceArray:
    """(poses, vertices, 3), in the world."""
    frames = device.xp.empty((len(poses), len(vertices), 3), np.float64)
    device.launch(_pose_vertex, len(poses) * len(vertices), vertices, poses, frames)
    return frames


@per_thread
def _copy(row: int, matrices: Float64Array, poses: Float64Array, faulty: BoolArray) -> None:
    if copy_checked(matrices[row], poses[row]):
        faulty[0] = True


@per_thread
def _square_up(row: int, chosen: BoolArray, poses: Float64Array, faulty: BoolArray) -> None:
    linear = pose_at(poses, row).linear
    if chosen[row % len(chosen)]:
        if is_rotation(linear):
            set_linear(poses, row, squared_up(linear))
        else:
            faulty[0] = True


@per_thread
def _pose_vertex(k: int, vertices: Float64Array, poses: Float64Array, frames: Float64Array) -> None:
    row = k // len(vertices)
    vertex = k - row * len(vertices)
    out = frames[row, vertex]
    out[0], out[1], out[2] = posed(pose_at(poses, row), point_at(vertices, vertex))
