"""The contacts of a step of a rigid-body simulation: `Scene.move`, and then `manifolds`."""

from functools import partial

import numpy as np

import carom
from benchmarks.harness import (
    best_times,
    expect,
    expect_mostly,
    race,
    ratio_at_most,
    report_ratio,
    two_threads,
)
from benchmarks.manifolds_inputs import filled_bowl, on_a_floor, pile_mujoco
from benchmarks.workloads import Array


def step(scene: carom.Scene, poses: Array, workers: int = 1) -> carom.Manifolds:
    scene.move(poses)
    return carom.manifolds(scene, workers=workers)


def deepest(bodies: Array, distances: Array) -> tuple[Array, Array]:
    """The sorted pairs of bodies, and the least distance of each."""
    pairs, numbers = np.unique(np.sort(bodies, axis=1), axis=0, return_inverse=True)
    least = np.full(len(pairs), np.inf)
    np.minimum.at(least, numbers.ravel(), distances)
    return pairs, least


def checked(name: str, scene: carom.Scene, poses: Array) -> carom.Manifolds:
    found = step(scene, poses)
    expect(np.unique(found.bodies, axis=0), scene.collisions(), f"{name}: the pairs")
    return found


def run() -> None:
    shapes, poses, collide = pile_mujoco()
    pile, bowl = on_a_floor(shapes, poses), filled_bowl()
    found = checked("the pile", *pile)
    ours, theirs = deepest(found.bodies, found.distance), deepest(*collide())
    expect(ours[0], theirs[0], "the pile: MuJoCo's pairs")
    expect_mostly(ours[1], theirs[1], 1e-4, 0.02, "the pile: MuJoCo's depths")
    race("a pile of 1,000 bodies", partial(step, *pile), "MuJoCo", collide, 2.5)

    contacts = len(checked("the bowl", *bowl)), len(found)
    times = best_times(partial(step, *bowl), partial(step, *pile))
    report_ratio("a contact in a bowl and in the pile", *np.divide(times, contacts), 3)

    many = on_a_floor(shapes, poses, 10)
    checked("100 piles", *many)
    ratio_at_most("100,000 bodies against 1,000", partial(step, *many), partial(step, *pile), 130)
    two_threads("100,000 bodies", partial(step, *many))
