"""Heaps of rigid bodies: one that MuJoCo has dropped, copies of it, and a bowl of mixed shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from benchmarks.workloads import Array, Mesh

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
    return "hull", (0.3 * points / np.linalg.norm(points, axis=1)[:, None]).astype("f4").astype("f8")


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


def on_a_floor(shapes: Sequence[Described], poses: Array, side: int = 1) -> tuple[carom.Scene, Array]:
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


def revolved(outline: Array, facets: int) -> Mesh:
    """The solid that a closed outline of (radius, z) sweeps round the z axis."""
    i, j = np.divmod(np.arange(facets * len(outline)), len(outline))
    (radii, heights), angles = outline[j].T, 2 * np.pi * i / facets
    a, b, c, d = (
        (i + p) % facets * len(outline) + (j + q) % len(outline)
        for p, q in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.vstack([np.c_[a, b, c], np.c_[a, c, d]])
    vertices = np.c_[radii * np.cos(angles), radii * np.sin(angles), heights]
    return vertices, faces[(radii[faces] == 0).sum(axis=1) < 2]


def filled_bowl(n: int = 500, seed: int = 0) -> tuple[carom.Scene, Array]:
    """A bowl of 6,000 faces, and bodies as in the pile, of which every fourth is a torus of 576.

    Each is dropped from a random place and stops 0.001 deep in what it lands on, which is about the
    depth of the pile's contacts. Of a few tries, the one that ends lowest is taken.
    """
    rng, scene = np.random.default_rng(seed), carom.Scene()
    slope, turn = np.linspace(0, np.pi / 2, 25), np.linspace(0, 2 * np.pi, 12, endpoint=False)
    arc = np.c_[np.sin(slope), -np.cos(slope)]
    scene.add(carom.Mesh(*revolved(np.vstack([6.2 * arc, 6 * arc[::-1]]), 64)))
    torus = carom.Mesh(*revolved(np.c_[0.22 + 0.08 * np.cos(turn), 0.08 * np.sin(turn)], 24))
    for k in range(n):
        kind, numbers = _some_shape(rng, k)
        shape = torus if k % 4 == 3 else MAKERS[kind](numbers)
        starts, turns = np.c_[rng.uniform(-3.5, 3.5, (8, 2)), np.zeros(8)], Rotation.random(8, rng=rng)
        ends = starts - [0, 0, 7]
        fall = shape.at(position=starts, rotation=turns).moving_to(position=ends, rotation=turns)
        times = carom.time_of_impact(fall, scene)
        best = int(times.argmax())
        scene.add(shape.at(position=starts[best] - [0, 0, 7 * times[best] + 0.001], rotation=turns[best]))
    return scene, scene.poses
