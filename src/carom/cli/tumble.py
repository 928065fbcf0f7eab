"""The motion in the demo: bodies spin, fall and bounce off a floor, and pass through each other."""

import numpy as np
from scipy.spatial.transform import Rotation

from carom.runtime.arrays import Float64Array

_GRAVITY = 9.81
_TIME_STEP = 1 / 60
_RESTITUTION = 0.98  # takes back about the energy that explicit Euler steps add
_FASTEST_SPIN = 3.0  # radians a second about each axis
_ROOM_PER_BODY = 12  # in cubes of its radius


class Tumble:
    """Bodies that fit in a ball of `radius`, scattered at the same density whatever their count."""

    def __init__(self, count: int, radius: float) -> None:
        random = np.random.default_rng(0)
        side = radius * (_ROOM_PER_BODY * count) ** (1 / 3)
        self.poses: Float64Array = np.tile(np.eye(4), (count, 1, 1))
        self.poses[:, :3, :3] = Rotation.from_quat(random.normal(size=(count, 4))).as_matrix()
        self.poses[:, :3, 3] = random.uniform(radius, radius + side, (count, 3))
        spins = random.uniform(-_FASTEST_SPIN, _FASTEST_SPIN, (count, 3))
        self._turns = Rotation.from_rotvec(spins * _TIME_STEP).as_matrix()
        self._climbs = random.normal(size=count)
        self._radius = radius

    def step(self) -> None:
        """One explicit Euler step. A body bounces when its ball reaches the floor, z = 0."""
        heights = self.poses[:, 2, 3]
        heights += self._climbs * _TIME_STEP
        self._climbs -= _GRAVITY * _TIME_STEP
        landed = heights < self._radius
        heights[landed] = self._radius
        self._climbs[landed] = _RESTITUTION * np.abs(self._climbs[landed])
        self.poses[:, :3, :3] = self._turns @ self.poses[:, :3, :3]
