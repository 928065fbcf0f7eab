"""Distance, penetration and a robot arm, against python-fcl and coal."""

import itertools
from functools import partial

import numpy as np

import carom
from benchmarks import peers, workloads
from benchmarks.harness import expect, expect_close, has_data, race, two_threads
from benchmarks.workloads import Array
from carom.cli.models import sphere, torus

CONVEX = {"box": (1, 0.8, 1.2), "capsule": (0.3, 1), "hull": workloads.hull_points()}


def run() -> None:
    if has_data("mesh distance"):
        meshes()
    for first, second in itertools.combinations_with_replacement(CONVEX, 2):
        convex(first, second)
    arm()


def meshes() -> None:
    arrays = [
        workloads.unit_diagonal(workloads.load_mesh(x)) for x in ("stanford-bunny", "armadillo")
    ]
    poses = workloads.near_contact_poses(arrays[0][0], arrays[1][0])
    (a, b), fcl = (carom.Mesh(*mesh) for mesh in arrays), peers.RigidFcl(*arrays)

    def ours(workers: int = 1) -> Array:
        return carom.distance(
            a, b.at(position=poses[1], rotation=poses[0]), workers=workers
        ).distance

    expect_close(ours(), fcl.distances(poses), 1e-9, "mesh distance")
    race("mesh distance", ours, "python-fcl", partial(fcl.distances, poses), 5, per=1000)
    two_threads("mesh distance", ours)


def convex(first: str, second: str) -> None:
    """coal has one call for both, whose sign tells a distance from a depth."""
    make = {"box": carom.Box, "capsule": lambda sizes: carom.Capsule(*sizes), "hull": carom.Convex}
    a, b, poses = make[first](CONVEX[first]), make[second](CONVEX[second]), workloads.convex_poses()
    matrices, coal = (
        workloads.matrices(poses),
        peers.convex_coal((first, CONVEX[first]), (second, CONVEX[second])),
    )
    queries = {
        "distance": lambda: carom.distance(a, b.at(matrices)).distance,
        "depth": lambda: carom.penetration(a, b.at(matrices)).depth,
    }
    # coal's own tolerance is 1e-6, which its depths exceed a little.
    expect_close(
        queries["distance"]() - queries["depth"](), coal(poses), 2e-6, f"{first} and {second}"
    )
    for name, ours in queries.items():
        race(
            f"{name}, {first} and {second}",
            ours,
            "coal",
            partial(coal, poses),
            4,
            per=len(matrices),
        )


def arm() -> None:
    ball, faces = sphere(3)
    link, rng = (ball * [0.07, 0.07, 0.22] + [0, 0, 0.2], faces), np.random.default_rng(0)
    obstacle = torus()[0] * 0.3, torus()[1]
    places = workloads.matrices(
        (workloads.rotations(rng, 12), rng.uniform(-1.6, 1.6, (12, 3)) + [0, 0, 0.8])
    )
    robot, cell, links, ring = (
        carom.Scene(),
        carom.Scene(),
        carom.Mesh(*link),
        carom.Mesh(*obstacle),
    )
    for first, second in itertools.pairwise([robot.add(links) for _ in range(7)]):
        robot.ignore(first, second)
    for place in places:
        cell.add(ring.at(place))
    poses = workloads.arm_poses(100_000)
    for name, others, fcl in zip(
        ("a cell", "itself"), ([cell], []), peers.arm_fcl(link, 7, obstacle, places), strict=True
    ):

        def ours(workers: int = 1, others: list[carom.Scene] = others) -> Array:
            return carom.collides(robot.at(poses, workers=workers), *others, workers=workers)

        expect(ours(), fcl(poses), f"the arm against {name}")
        race(
            f"arm against {name}, 100,000",
            ours,
            "python-fcl",
            partial(fcl, poses),
            10,
            per=len(poses),
            repeats=2,
        )
        two_threads(f"arm against {name}", ours)
