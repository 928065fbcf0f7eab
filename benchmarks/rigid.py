"""Rigid meshes and scenes, against python-fcl, trueform and MeshLib."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

import carom
from benchmarks import peers_fcl, peers_meshlib, peers_trueform, workloads
from benchmarks.harness import (
    best_times,
    expect,
    expect_mostly,
    has_data,
    one_by_one,
    race,
    race_all,
    ratio_at_most,
    report,
    two_threads,
)
from benchmarks.workloads import Array
from carom.cli.models import torus


def run() -> None:
    if has_data("bunny against armadillo"):
        bunny_against_armadillo()
    shells()
    tori()
    large_meshes()


def bunny_against_armadillo() -> None:
    meshes = workloads.bunny_and_armadillo()
    poses = workloads.near_contact_poses(meshes[0][0], meshes[1][0])
    (a, b), fcl = (carom.Mesh(*mesh) for mesh in meshes), peers_fcl.RigidFcl(*meshes)
    matrices, count = workloads.matrices(poses), len(poses[0])

    def batch() -> Array:
        return carom.collides(a, b.at(matrices))

    def singly() -> list[bool]:
        return [carom.collides(a, b.at(matrix)) for matrix in matrices]

    def pairs(workers: int = 1) -> carom.Intersections:
        return carom.intersections(a, b.at(matrices), workers=workers)

    expect([sum(batch()), len(pairs())], [474, 221_182], "poses that collide, and face pairs")
    expect([batch(), singly()], [fcl.collides(poses)] * 2, "collides")
    expect(np.bincount(pairs().batch, minlength=count), fcl.pair_counts(poses), "face pairs")
    trueform, meshlib = peers_trueform.Rigid(*meshes), peers_meshlib.Rigid(*meshes, poses)
    hits = {
        "python-fcl": partial(fcl.collides, poses),
        "trueform": partial(trueform.collides, poses),
        "MeshLib": meshlib.collides,
    }
    counts = {
        "python-fcl": partial(fcl.pair_counts, poses),
        "trueform": partial(trueform.pair_counts, poses),
        "MeshLib": meshlib.pair_counts,
    }
    exact = np.bincount(pairs().batch, minlength=count)
    for peer in ("trueform", "MeshLib"):
        expect_mostly(hits[peer](), batch(), 0, 0.003, f"{peer}'s collisions")
        expect_mostly(counts[peer](), exact, 0, 0.01, f"{peer}'s face pairs")
    builders = {
        "python-fcl": one_by_one(peers_fcl.fcl_model, meshes),
        "trueform": one_by_one(partial(peers_trueform.build, dtype=np.float64), meshes),
        "trueform, float32": one_by_one(peers_trueform.build, meshes),
        "MeshLib": one_by_one(peers_meshlib.build, meshes),
    }
    build = one_by_one(lambda mesh: carom.Mesh(*mesh).solid, meshes)
    race_all("build both trees", build, builders, {"python-fcl": 10, "trueform": 1.1})
    # No peer finds out whether a mesh is closed, and what its shells are.
    trees = one_by_one(lambda mesh: carom.Mesh(*mesh).device, meshes)
    race("  without their topology", trees, "trueform", builders["trueform"], None)
    race_all("collides, in a batch", batch, hits, {"python-fcl": 8}, per=count)
    race_all("collides, pose by pose", singly, hits, {"python-fcl": 3}, per=count)
    race_all("intersections", pairs, counts, {"python-fcl": 8}, per=count)
    many = np.tile(matrices, (30, 1, 1))
    two_threads("collides", lambda workers: carom.collides(a, b.at(many), workers=workers))
    two_threads("intersections", pairs)


def shells() -> None:
    meshes = workloads.shells()
    poses = workloads.rotations(np.random.default_rng(0), 20), np.zeros((20, 3))
    outer, inner = (carom.Mesh(*mesh, solid=False) for mesh in meshes)
    fcl = peers_fcl.RigidFcl(*meshes)

    def ours() -> Array:
        return carom.collides(outer, inner.at(rotation=poses[0]))

    expect([ours(), fcl.collides(poses)], np.zeros((2, 20)), "shells")
    race("concentric shells", ours, "python-fcl", lambda: fcl.collides(poses), 1.5, per=20)


def _animation(count: int, frames: list[workloads.Poses]) -> Callable[[], list[Array]]:
    scene, ring = carom.Scene(), carom.Mesh(*torus())
    matrices = list(map(workloads.matrices, frames))
    for _ in range(count):
        scene.add(ring)

    def frame(poses: Array) -> Array:
        scene.move(poses)
        return scene.collisions()

    return lambda: list(map(frame, matrices))


def tori() -> None:
    frames = workloads.scene_frames()
    few, fcl = _animation(180, frames), peers_fcl.scene_fcl(torus(), 180)
    expect(list(map(len, few())), [79, 111, 110, 113, 106, 92, 111, 93, 97, 107], "180 tori")
    expect(np.vstack(few()), np.vstack(list(map(fcl, frames))), "180 tori")
    race("a frame of 180 tori", few, "python-fcl", lambda: list(map(fcl, frames)), 5, per=10)
    frames = workloads.scene_frames(n=18_000, side=16.7 * 100 ** (1 / 3))
    many = _animation(18_000, frames)
    expect(many()[0], peers_fcl.scene_fcl(torus(), 18_000)(frames[0]), "18,000 tori")
    ratio_at_most("18,000 tori against 180", many, few, 150)


def large_meshes() -> None:
    small, large = torus(224), torus(707)
    tracemalloc.start()
    mesh = carom.Mesh(*large)
    expect(mesh.closed, True, "a torus is closed")
    size = tracemalloc.get_traced_memory()[0] / len(large[1])
    tracemalloc.stop()
    report("memory of a mesh with its tree", "bytes a face", f"{size:.0f}", "≤ 200", size <= 200)
    slow, quick = best_times(lambda: carom.Mesh(*large).solid, lambda: carom.Mesh(*small).solid)
    slow, quick = slow / len(large[1]), quick / len(small[1])
    detail = f"{slow * 1e9:.0f} against {quick * 1e9:.0f} ns a face"
    ratio = slow / quick
    report("build, 1M faces against 100,000", detail, f"{ratio:.2f}×", "≤ 1.5×", ratio <= 1.5)
    link = carom.Mesh(*torus(12)).at(position=[0.3, 0, 0.1])
    crossing = partial(carom.intersections, link)
    expect(len(crossing(mesh)) > 0, True, "the tori cross")
    two_threads("build", lambda workers: carom.Mesh(*large, workers=workers), crossing)
