"""The stand-in for `trimesh.collision`, against the real one."""

import itertools
from functools import partial
from typing import Any

import trimesh

from benchmarks import workloads
from benchmarks.harness import expect, race
from carom.cli.models import torus
from carom.compat.trimesh import CollisionManager

COUNT = 180
PEER = trimesh.collision.CollisionManager


def run() -> None:
    vertices, faces = torus()
    frames = list(map(workloads.matrices, workloads.scene_frames()))
    # Each mesh is a new size, so that neither side can use what it made in an earlier repeat.
    sizes = (1 + k * 2.0**-40 for k in itertools.count())

    def filled(kind: type, distinct: int) -> Any:
        rings = [
            trimesh.Trimesh(vertices * next(sizes), faces, process=False) for _ in range(distinct)
        ]
        manager = kind()
        for k in range(COUNT):
            manager.add_object(f"ring {k}", rings[k % distinct], frames[0][k])
        return manager

    names = [f"ring {k}" for k in range(COUNT)]

    def play(manager: Any) -> list[set[tuple[str, str]]]:
        found = []
        for poses in frames:
            for name, pose in zip(names, poses, strict=True):
                manager.set_transform(name, pose)
            found.append(manager.in_collision_internal(return_names=True)[1])
        return found

    ours, theirs = filled(CollisionManager, 1), filled(PEER, 1)
    expect(list(map(len, play(ours))), [79, 111, 110, 113, 106, 92, 111, 93, 97, 107], "180 tori")
    expect(play(ours) == play(theirs), True, "the names that trimesh finds")
    ours, theirs = partial(play, ours), partial(play, theirs)
    race("a frame of 180 tori", ours, "trimesh", theirs, 3, per=10)
    for name, distinct in ("one torus 180 times", 1), ("180 different tori", COUNT):
        ours, theirs = partial(filled, CollisionManager, distinct), partial(filled, PEER, distinct)
        expect(play(ours()) == play(theirs()), True, name)
        race(f"add {name}", ours, "trimesh", theirs, 20, repeats=3)
