"""A small impulse solver on `carom.manifolds`. Boxes stand in a stack, and shapes fill a bowl.

Each step lists the contacts, starts each from its impulse of the last step, which `feature` finds,
and relaxes them one after another (Catto, "Iterative Dynamics with Temporal Coherence", 2005).
"""

import argparse
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

import carom

Floats = NDArray[np.float64]

GRAVITY, FRICTION, TIME_STEP, SWEEPS = 9.81, 0.5, 1 / 120, 20
DRAG = 0.5  # per second. It stands for the friction of rolling, without which nothing round stops.
WITHIN = 0.03  # contacts are seen this far ahead, so that a falling body is stopped as it lands
SLOP, RECOVERY = 0.001, 0.1  # an overlap beyond the first loses this share in each step


@numba.njit
def relax(
    bodies: Any, rates: Floats, responses: Floats, targets: Floats, impulses: Floats, speeds: Floats
) -> None:
    """Sweep over the contacts. Row 0 of each is along its normal, and the others are friction."""
    for sweep in range(SWEEPS + 1):
        for k in range(len(bodies)):
            for row in range(3):
                change = impulses[k, row]  # the first sweep applies those of the last step
                if sweep:
                    error, stiffness = targets[k] if row == 0 else 0.0, 0.0
                    for side, axis in np.ndindex(2, 6):
                        error -= rates[k, row, side, axis] * speeds[bodies[k, side], axis]
                        stiffness += rates[k, row, side, axis] * responses[k, row, side, axis]
                    grip = FRICTION * impulses[k, 0]
                    low, high = (0.0, np.inf) if row == 0 else (-grip, grip)
                    total = min(max(impulses[k, row] + error / stiffness, low), high)
                    change, impulses[k, row] = total - impulses[k, row], total
                for side, axis in np.ndindex(2, 6):
                    speeds[bodies[k, side], axis] += change * responses[k, row, side, axis]


class World:
    """Body 0 is the ground. The others have unit mass, and the inertia of a cube of side `size`."""

    def __init__(self, bodies: list[Any], size: float) -> None:
        self.scene = carom.Scene()
        for body in bodies:
            self.scene.add(body)
        poses, moves = self.scene.poses, np.arange(len(bodies)) > 0
        self.positions, self.rotations = poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3])
        self.speeds = np.zeros((len(bodies), 6))  # linear, and then angular
        self.inverse_masses = np.outer(moves, [1, 1, 1, *[6 / size**2] * 3])
        self.last_impulses: dict[tuple[int, int, int], Floats] = {}

    def step(self) -> carom.Manifolds:
        touch = carom.manifolds(self.scene, within=WITHIN)
        self.speeds[1:, 2] -= GRAVITY * TIME_STEP
        self.speeds *= 1 - DRAG * TIME_STEP
        self.solve(touch)
        self.positions += TIME_STEP * self.speeds[:, :3]
        self.rotations = Rotation.from_rotvec(TIME_STEP * self.speeds[:, 3:]) * self.rotations
        self.scene.move(position=self.positions, rotation=self.rotations)
        return touch

    def solve(self, touch: carom.Manifolds) -> None:
        across = np.cross(touch.normal, np.eye(3)[np.abs(touch.normal).argmin(axis=1)])
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        axes = np.stack([touch.normal, across, np.cross(touch.normal, across)], axis=1)
        # How fast each contact opens along each axis, per unit of each speed of its two bodies.
        arms = np.stack([touch.point_a, touch.point_b], axis=1) - self.positions[touch.bodies]
        pushes = axes[:, :, None] * [[-1], [1]]
        rates = np.concatenate([pushes, np.cross(arms[:, None], pushes)], axis=3)
        responses = rates * self.inverse_masses[touch.bodies][:, None]
        # A gap may close within the step, and an overlap opens gently.
        overlaps = np.maximum(-touch.distance - SLOP, 0)
        targets = (RECOVERY * overlaps - np.maximum(touch.distance, 0)) / TIME_STEP

        keys = list(zip(*touch.bodies.T.tolist(), touch.feature.tolist(), strict=True))
        known = np.reshape([self.last_impulses.get(key, (0.0, 0.0, 0.0)) for key in keys], (-1, 3))
        impulses = np.einsum("kij,kj->ki", axes, known)
        relax(touch.bodies, rates, responses, targets, impulses, self.speeds)
        self.last_impulses = dict(zip(keys, np.einsum("kij,ki->kj", axes, impulses), strict=True))

    def run(self, seconds: float) -> carom.Manifolds:
        for _ in range(round(seconds / TIME_STEP) - 1):
            self.step()
        return self.step()


def revolved(outline: Floats, facets: int) -> carom.Mesh:
    """The solid that a closed outline of (radius, z) sweeps round the z axis."""
    i, j = np.divmod(np.arange(facets * len(outline)), len(outline))
    (radii, heights), angles = outline[j].T, 2 * np.pi * i / facets
    a, b, c, d = (
        (i + p) % facets * len(outline) + (j + q) % len(outline)
        for p, q in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.vstack([np.c_[a, b, c], np.c_[a, c, d]])
    vertices = np.c_[radii * np.cos(angles), radii * np.sin(angles), heights]
    return carom.Mesh(vertices, faces[(radii[faces] == 0).sum(axis=1) < 2])


def bowl(radius: float) -> carom.Mesh:
    """The lower half of a hollow ball about the origin."""
    angles = np.linspace(0, np.pi / 2, 25)
    arc = np.c_[np.sin(angles), -np.cos(angles)]
    return revolved(np.vstack([(radius + 0.2) * arc, radius * arc[::-1]]), 64)


def torus() -> carom.Mesh:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    return revolved(np.c_[0.22 + 0.08 * np.cos(angles), 0.08 * np.sin(angles)], 24)


def dropped_in_a_bowl(shapes: list[Any], radius: float) -> World:
    """The shapes, none over 0.9 across, start at the lowest places of a grid within the bowl."""
    steps = np.arange(-int(radius / 0.9), int(radius / 0.9) + 1)
    places = 0.9 * np.stack(np.meshgrid(steps, steps, np.arange(steps[0], 99)), axis=3).reshape(
        -1, 3
    )
    places = places[np.linalg.norm(np.minimum(places, [np.inf, np.inf, 0]), axis=1) < radius - 0.5]
    places = places[places[:, 2].argsort(kind="stable")]
    turns = Rotation.random(len(shapes), rng=0)
    placed = [x.at(position=places[k], rotation=turns[k]) for k, x in enumerate(shapes)]
    return World([bowl(radius), *placed], 0.4)


def stack(seconds: float) -> None:
    random, crate = np.random.default_rng(0), carom.Box([1, 1, 1])
    places = np.c_[random.uniform(-0.05, 0.05, (10, 2)), np.arange(10) + 0.5]
    turns = Rotation.from_euler("z", random.uniform(-0.1, 0.1, (10, 1)))
    crates = [crate.at(position=places[k], rotation=turns[k]) for k in range(10)]
    world = World([carom.HalfSpace([0, 0, 1]), *crates], 1.0)
    touch = world.run(seconds)
    drift = np.linalg.norm(world.positions[1:] - places, axis=1).max()
    print(f"Ten boxes stood on {len(touch)} contacts for {seconds:g} s, and moved by {drift:.4f}")


def pile(count: int, seconds: float) -> None:
    pebble = np.random.default_rng(0).uniform(-0.25, 0.25, (20, 3))
    kinds = [
        *(carom.Box([0.5, 0.4, 0.3]), carom.Sphere(0.2), carom.Capsule(0.12, 0.4)),
        *(carom.Cylinder(0.2, 0.3), carom.Convex(pebble), torus()),
    ]
    radius = max(2.0, 0.6 * count ** (1 / 3))
    world = dropped_in_a_bowl([kinds[k % len(kinds)] for k in range(count)], radius)
    touch = world.run(seconds)
    inside = np.linalg.norm(world.positions[1:], axis=1) < radius
    speed = np.linalg.norm(world.speeds[1:, :3], axis=1).mean()
    print(
        f"{inside.sum()} of {count} shapes are in the bowl, on {len(touch)} contacts;"
        f" the mean speed is {speed:.4f} and the deepest overlap {-touch.distance.min():.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=60, help="how many go in the bowl")
    parser.add_argument("--seconds", type=float, default=10.0, help="of simulated time")
    options = parser.parse_args()
    stack(options.seconds)
    pile(options.shapes, options.seconds)


if __name__ == "__main__":
    main()
