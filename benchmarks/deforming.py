"""Refitting against Warp, and self-intersection against libigl."""

from collections.abc import Callable
from functools import partial

import numpy as np

import carom
from benchmarks import peers, workloads
from benchmarks.harness import (
    at_most,
    best_times,
    expect,
    has_data,
    race,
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
    crumpled()
    large_meshes()


def from_arrays(mesh: Mesh, workers: int = 1) -> Array:
    return carom.self_intersections(carom.Mesh(*mesh, workers=workers), workers=workers).pairs


def refit() -> None:
    start, end = workloads.load_mesh("cloth_ball92"), workloads.load_mesh("cloth_ball93")
    cloth, warp = carom.Mesh(*start), peers.refit_warp(start)
    cloth.update(end[0])
    expect(carom.self_intersections(cloth).pairs, from_arrays(end), "the refitted cloth")

    def ten_times(update: Callable[[Array], None]) -> list[None]:
        return [update(vertices) for vertices in (start[0], end[0]) * 5]

    ours, theirs = partial(ten_times, cloth.update), partial(ten_times, warp)
    race("update, cloth_ball", ours, "Warp", theirs, 1.5, per=10, repeats=20)


def public_meshes() -> None:
    for name in ("armadillo", "cloth_ball92", "fandisk"):
        mesh = workloads.load_mesh(name)
        ours, theirs = partial(from_arrays, mesh), partial(peers.self_pairs_igl, mesh)
        expect(ours(), theirs(), name)
        race(f"self-intersection, {name}", ours, "libigl", theirs, 4)
    two_threads("cloth_ball92", partial(from_arrays, workloads.load_mesh("cloth_ball92")))


def waving() -> None:
    vertices, faces = workloads.unit_diagonal(workloads.load_mesh("armadillo"))
    mesh = carom.Mesh(vertices, faces)
    frames = np.stack([workloads.waving(vertices, k / 3) for k in range(16)])

    def ours() -> list[Array]:
        return [mesh.update(frame) or carom.self_intersections(mesh).pairs for frame in frames[:4]]

    def theirs() -> list[Array]:
        return [peers.self_pairs_igl((frame, faces)) for frame in frames[:4]]

    expect(np.vstack(ours()), np.vstack(theirs()), "waving")
    race("a frame of the waving armadillo", ours, "libigl", theirs, 10, per=4)
    two_threads(
        "16 frames", lambda workers: carom.self_intersections(mesh, frames, workers=workers)
    )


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
