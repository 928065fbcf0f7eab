"""The distance between meshes, and a robot arm, against python-fcl, trueform and MeshLib."""

import itertools
from functools import partial

import numpy as np

import carom
from benchmarks import peers_fcl, peers_meshlib, peers_trueform, workloads
from benchmarks.harness import (
    expect,
    expect_close,
    expect_mostly,
    has_data,
    race,
    race_all,
    two_threads,
)
from benchmarks.workloads import Array
from carom.cli.models import sphere, torus

FEW_POSES = 100


def run() -> None:
    if has_data("mesh distance"):
        meshes()
    arm()


def meshes() -> None:
    arrays = workloads.bunny_and_armadillo()
    poses = workloads.near_contact_poses(arrays[0][0], arrays[1][0])
    (a, b), fcl = (carom.Mesh(*mesh) for mesh in arrays), peers_fcl.RigidFcl(*arrays)

    def ours(workers: int = 1) -> Array:
        placed = b.at(position=poses[1], rotation=poses[0])
        return carom.distance(a, placed, workers=workers).distance

    expect_close(ours(), fcl.distances(poses), 1e-9, "mesh distance")
    race("mesh distance", ours, "python-fcl", partial(fcl.distances, poses), 8, per=1000)
    two_threads("mesh distance", ours)

    # These two peers take too long for all the poses.
    some = poses[0][:FEW_POSES], poses[1][:FEW_POSES]
    others = {
        "trueform": partial(peers_trueform.Rigid(*arrays).distances, some),
        "MeshLib": peers_meshlib.Rigid(*arrays, some).distances,
    }
    for peer, theirs in others.items():
        # At one of these poses trueform is off by 0.001.
        expect_mostly(theirs(), ours()[:FEW_POSES], 1e-6, 0.02, f"{peer}'s distances")
    fewer = partial(carom.distance, a, b.at(workloads.matrices(some)))
    race_all(f"mesh distance, {FEW_POSES} poses", fewer, others, {}, per=FEW_POSES, repeats=2)


def arm() -> None:
    ball, faces = sphere(3)
    link, rng = (ball * [0.07, 0.07, 0.22] + [0, 0, 0.2], faces), np.random.default_rng(0)
    obstacle = torus()[0] * 0.3, torus()[1]
    turns = workloads.rotations(rng, 12)
    places = workloads.matrices((turns, rng.uniform(-1.6, 1.6, (12, 3)) + [0, 0, 0.8]))
    robot, cell = carom.Scene(), carom.Scene()
    links, ring = carom.Mesh(*link), carom.Mesh(*obstacle)
    for first, second in itertools.pairwise([robot.add(links) for _ in range(7)]):
        robot.ignore(first, second)
    for place in places:
        cell.add(ring.at(place))
    poses = workloads.arm_poses(100_000)
    meets_cell, meets_itself = peers_fcl.arm_fcl(link, 7, obstacle, places)
    for obstacles, others, fcl in (("a cell", [cell], meets_cell), ("itself", [], meets_itself)):

        def ours(workers: int = 1, others: list[carom.Scene] = others) -> Array:
            return carom.collides(robot.at(poses), *others, workers=workers)

        name, theirs = f"arm against {obstacles}", partial(fcl, poses)
        expect(ours(), theirs(), name)
        race(f"{name}, 100,000", ours, "python-fcl", theirs, 10, per=len(poses), repeats=2)
        two_threads(name, ours)
