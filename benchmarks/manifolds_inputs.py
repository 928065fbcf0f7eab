"""Heaps of rigid bodies: one that MuJoCo has dropped, copies of it, and a bowl of mixed shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import carom
from benchmarks.workloads import Array
from examples import rigid_pile

MAKERS = {"box": carom.Box, "capsule": lambda sizes: carom.Capsule(*sizes), "hull": carom.Convex}
Described = tuple[str, Array]


def _text(numbers: Any) -> str:
    return " ".join(map(repr, np.ravel(numbers).tolist()))


def _some_shape(rng: np.random.Generator, k: int) -> Described:
    if k % 3 == 0:
        return "box", rng.uniform(0.3, 0.5, 3)
    if k % 3 == 1:
        return "capsule", rng.uniform([0.1, 0.2], [0.15, 0.4])
    points = rng.normal(size=(20, 3))
    return "hull", (0.3 * points / np.linalg.norm(points, axis=1)[:, None]).astype("f4").astype(
        "f8"
    )


def pile_mujoco(
    n: int = 1000, seed: int = 0
) -> tuple[list[Described], Array, Callable[[], tuple[Array, Array]]]:
    """Boxes, capsules and hulls, each of its own size, which MuJoCo drops onto the floor z <= 0.

    Returns them, their poses, and MuJoCo's collision pass on that frame. That gives each contact's
    bodies (the floor is 0, and shape k is k + 1) and its signed distance.
    """
    import mujoco

    rng, shapes, assets, bodies = np.random.default_rng(seed), [], "", ""
    for k in range(n):
        kind, numbers = _some_shape(rng, k)
        shapes.append((kind, numbers))
        if kind == "hull":
            assets += f'<mesh name="m{k}" vertex="{_text(numbers)}"/>'
            geom = f'type="mesh" mesh="m{k}"'
        else:
            geom = f'type="{kind}" size="{_text(numbers / (2 if kind == "box" else [1, 2]))}"'
        place = 0.75 * np.array([k % 10, k // 10 % 10, k // 100 + 1]) + rng.normal(0, 0.02, 3)
        bodies += f'<body pos="{_text(place)}" quat="{_text(rng.normal(size=4))}">'
        bodies += f"<freejoint/><geom {geom}/></body>"
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><size memory="400M"/><option timestep="0.005" solver="CG" iterations="20"/>'
        f'<asset>{assets}</asset><worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody>'
        "</mujoco>"
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 300)
    mujoco.mj_kinematics(model, data)
    poses = np.tile(np.eye(4), (n, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = data.xmat[1:].reshape(n, 3, 3), data.xpos[1:]

    def collide() -> tuple[Array, Array]:
        mujoco.mj_collision(model, data)
        return data.contact.geom, data.contact.dist

    return shapes, poses, collide


def on_a_floor(
    shapes: Sequence[Described], poses: Array, side: int = 1
) -> tuple[carom.Scene, Array]:
    """The floor and `side` by `side` copies of a pile, in which every body has its own shape."""
    scene, spacing = carom.Scene(), np.ptp(poses[:, :2, 3], axis=0) + 1
    scene.add(carom.HalfSpace([0, 0, 1]))
    every = [np.eye(4)[None]]
    for cell in np.ndindex(side, side):
        every.append(poses.copy())
        every[-1][:, :2, 3] += cell * spacing
        for kind, numbers in shapes:
            scene.add(MAKERS[kind](numbers))
    return scene, np.concatenate(every)


def filled_bowl(n: int = 500, seed: int = 0) -> tuple[carom.Scene, Array]:
    """A bowl of 6,000 faces, and bodies as in the pile, of which every fourth is a torus of 576.

    The example's solver lets them settle.
    """
    rng, torus = np.random.default_rng(seed), rigid_pile.torus()
    described = [_some_shape(rng, k) for k in range(n)]
    shapes = [torus if k % 4 == 3 else MAKERS[x](size) for k, (x, size) in enumerate(described)]
    world = rigid_pile.dropped_in_a_bowl(shapes, 4.5)
    world.run(4.0)
    return world.scene, world.scene.poses
