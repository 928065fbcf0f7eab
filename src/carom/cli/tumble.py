"""The motion in the demo: bodies spin, fall and bounce off a floor, and pass through each other."""

import numpy as np
from scipy.spatial.transform import Rotation

from carom.geometry.transforms import pose_at, product
from carom.geometry.vectors import put, triangle_of
from carom.gpu.device import Device, Host, per_thread
from carom.runtime.arrays import Float64Array

_GRAVITY = 9.81
_TIME_STEP = 1 / 60
_RESTITUTION = 0.98  # takes back about the energy that explicit Euler steps add
_FASTEST_SPIN = 3.0  # radians a second about each axis
_ROOM_PER_BODY = 12  # in cubes of its radius


class Tumble:
    """Bodies that fit in a ball of `radius`, scattered at the same density whatever their count."""

    def __init__(self, count: int, radius: float, device: Device | None = None) -> None:
        random = np.random.default_rng(0)
        side = radius * (_ROOM_PER_BODY * count) ** (1 / 3)
        poses = np.tile(np.eye(4), (count, 1, 1))
        poses[:, :3, :3] = Rotation.from_quat(random.normal(size=(count, 4))).as_matrix()
        poses[:, :3, 3] = random.uniform(radius, radius + side, (count, 3))
        spins = random.uniform(-_FASTEST_SPIN, _FASTEST_SPIN, (count, 3))
        turns = np.ascontiguousarray(Rotation.from_rotvec(spins * _TIME_STEP).as_matrix())
        self._device, self._radius = device or Host(1), radius
        with self._device.session():
            arrays = map(self._device.xp.asarray, (poses, turns, random.normal(size=count)))
            self.poses, self._turns, self._velocities = arrays

    def step(self) -> None:
        """Move the bodies on by one frame, which changes `poses` in place."""
        arguments = self.poses, self._turns, self._velocities, self._radius
        with self._device.session():
            self._device.launch(_step, len(self.poses), *arguments)


@per_thread
def _step(
    body: int, poses: Float64Array, turns: Float64Array, velocities: Float64Array, radius: float
) -> None:
    """One explicit Euler step. A body bounces when its bounding ball reaches the floor, z = 0.

    `turns` holds the rotation per step of each body, and `velocities` its upward speed.
    """
    height = poses[body, 2, 3] + velocities[body] * _TIME_STEP
    velocity = velocities[body] - _GRAVITY * _TIME_STEP
    poses[body, 2, 3] = max(height, radius)
    velocities[body] = _RESTITUTION * abs(velocity) if height < radius else velocity
    turned = product(triangle_of(turns[body]), pose_at(poses, body).linear)
    for row in range(3):
        put(poses[body, row], turned[row])
