"""Refitting and self-intersection, against Warp, libigl, trueform and MeshLib."""

from collections.abc import Callable
from functools import partial

import numpy as np

import carom
from benchmarks import peers, peers_meshlib, peers_trueform, workloads
from benchmarks.harness import (
    at_most,
    best_times,
    expect,
    expect_close,
    has_data,
    one_by_one,
    race,
    race_all,
    ratio_at_most,
    two_threads,
)
from benchmarks.workloads import Array, Mesh
from carom.cli.models import sphere, torus


def run() -> None:
    if has_data("refit and self-intersection of the public meshes"):
        refit()
        public_meshes()
        waving()
        for name in ("stanford-bunny", "beast", "fandisk", "truck"):
            also_waving(name)
    crumpled()
    large_meshes()


def from_arrays(mesh: Mesh, workers: int = 1) -> Array:
    return carom.self_intersections(carom.Mesh(*mesh, workers=workers), workers=workers).pairs


def refit() -> None:
    start, end = workloads.load_mesh("cloth_ball92"), workloads.load_mesh("cloth_ball93")
    cloth, warp = carom.Mesh(*start), peers.refit_warp(start)
    cloth.update(end[0])
    expect(carom.self_intersections(cloth).pairs, from_arrays(end), "the refitted cloth")
    updates, points = {"Warp": warp}, start[0][::100]
    gaps = carom.closest_points(cloth, points).distance
    for peer, module in (("trueform", peers_trueform), ("MeshLib", peers_meshlib)):
        theirs = module.Deforming(start)
        theirs.update(end[0])
        expect_close(theirs.distances(points), gaps, 1e-4, f"the cloth, updated in {peer}")
        updates[peer] = theirs.update

    def ten_times(update: Callable[[Array], None]) -> list[None]:
        return [update(vertices) for vertices in (start[0], end[0]) * 5]

    ours = partial(ten_times, cloth.update)
    others = {peer: partial(ten_times, update) for peer, update in updates.items()}
    race_all("update, cloth_ball", ours, others, {"Warp": 1.5}, per=10, repeats=20)


def public_meshes() -> None:
    for name in ("armadillo", "cloth_ball92", "fandisk"):
        mesh = workloads.load_mesh(name)
        ours = partial(from_arrays, mesh)
        others = {
            "libigl": partial(peers.self_pairs_igl, mesh),
            "MeshLib": lambda mesh=mesh: peers_meshlib.Deforming(mesh).self_pairs(),
        }
        for peer, theirs in others.items():
            expect(ours(), theirs(), f"{name} in {peer}")
        expect(peers_trueform.crosses_itself(mesh), len(ours()) > 0, f"{name} in trueform")
        if not len(ours()):
            others["trueform"] = partial(peers_trueform.crosses_itself, mesh)
        race_all(f"self-intersection, {name}", ours, others, {"libigl": 4})
    two_threads("cloth_ball92", partial(from_arrays, workloads.load_mesh("cloth_ball92")))


def waving() -> None:
    vertices, faces = workloads.unit_diagonal(workloads.load_mesh("armadillo"))
    mesh = carom.Mesh(vertices, faces)
    frames = np.stack([workloads.waving(vertices, k / 3) for k in range(16)])

    def ours() -> list[Array]:
        return [mesh.update(frame) or carom.self_intersections(mesh).pairs for frame in frames[:4]]

    meshlib = peers_meshlib.Deforming((vertices, faces))
    others = {
        "libigl": lambda: [peers.self_pairs_igl((frame, faces)) for frame in frames[:4]],
        "MeshLib": lambda: [meshlib.update(frame) or meshlib.self_pairs() for frame in frames[:4]],
    }
    for peer, theirs in others.items():
        expect(np.vstack(ours()), np.vstack(theirs()), f"waving in {peer}")
    race_all("a frame of the waving armadillo", ours, others, {"libigl": 10}, per=4)
    two_threads(
        "16 frames", lambda workers: carom.self_intersections(mesh, frames, workers=workers)
    )


def also_waving(name: str) -> None:
    """libigl leaves out neighbours that fold flat, so the pairs are checked against `brute`."""
    vertices, faces = workloads.unit_diagonal(workloads.load_mesh(name))
    mesh, frames = carom.Mesh(vertices, faces), [workloads.waving(vertices, k) for k in range(4)]
    ours = one_by_one(lambda frame: mesh.update(frame) or carom.self_intersections(mesh), frames)
    theirs = one_by_one(peers.self_pairs_igl, [(frame, faces) for frame in frames])
    expect(ours()[-1].pairs, carom.self_intersections(mesh, method="brute").pairs, name)
    race(f"  the same of {name}", ours, "libigl", theirs, 10, per=4)


def crumpled() -> None:
    vertices, faces = workloads.sheet(200)
    sheet = carom.Mesh(vertices, faces)
    for frame in workloads.crumpling(vertices):
        sheet.update(frame)
    fresh, (points, triangles) = carom.Mesh(sheet.vertices, faces), sphere(3)
    places = np.random.default_rng(0).normal(size=(50, 3)) / 10
    balls = carom.Mesh(points / 10, triangles).at(position=places)
    for name, query in (
        ("itself", carom.self_intersections),
        ("balls", partial(carom.intersections, balls)),
    ):
        expect(query(sheet).pairs, query(fresh).pairs, name)
        ratio_at_most(
            f"crumpled against new, with {name}", partial(query, sheet), partial(query, fresh), 1.5
        )


def large_meshes() -> None:
    small, large = torus(224), torus(708)
    expect([len(from_arrays(small)), len(from_arrays(large))], [0, 0], "tori")
    ratio_at_most(
        "1M faces against 100,000", partial(from_arrays, large), partial(from_arrays, small), 13
    )
    for name, arguments in (("disc", (0,)), ("cone", (1,)), ("cone with a base", (1, True))):
        mesh = workloads.cone(50_000, *arguments)
        expect(len(from_arrays(mesh)), 0, name)
        at_most(f"fans of 50,000: {name}", *best_times(partial(from_arrays, mesh)), 1)
