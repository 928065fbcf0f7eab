"""Closest points and rays against libigl, Embree, trueform and MeshLib, and the distance field."""

from collections.abc import Callable
from functools import partial

import numpy as np

import carom
from benchmarks import peers, peers_meshlib, peers_trueform, workloads
from benchmarks.harness import (
    expect,
    expect_close,
    expect_mostly,
    has_data,
    race,
    race_all,
    ratio_at_most,
    two_threads,
)
from benchmarks.workloads import Array, Mesh, points_around, rays_toward
from carom import DistanceField, closest_points, raycast, signed_distance
from carom.cli.models import sphere

COUNT = 100_000
CUTOFF = 0.005  # of the mesh's diagonal: a clearance, such as a loss or a contact model has


def run() -> None:
    if has_data("points and rays against the bunny"):
        bunny = workloads.unit_diagonal(workloads.load_mesh("stanford-bunny"))
        closest(bunny)
        cast(bunny)
        field(bunny)
    crowded_scene()


def closest(arrays: Mesh) -> None:
    mesh, points = carom.Mesh(*arrays), points_around(arrays[0], COUNT)
    ours = partial(closest_points, mesh, points)
    others = {
        "libigl": partial(peers.distances_igl(arrays), points),
        "trueform": partial(peers_trueform.closest(arrays), points),
        "MeshLib": partial(peers_meshlib.closest(arrays), points),
    }
    for peer, theirs in others.items():
        expect_close(theirs(), ours().distance, 1e-12 if peer == "libigl" else 1e-5, peer)
    targets = {"libigl": 10, "trueform": 7}
    race_all("closest_points, bunny", partial(ours, workers=1), others, targets, repeats=3)
    two_threads("closest_points", lambda workers: ours(workers=workers))

    whole, near = partial(ours, workers=1), partial(ours, max_distance=CUTOFF, workers=1)
    distances = whole().distance
    expect(near().distance, np.where(distances <= CUTOFF, distances, np.inf), "max_distance")
    race(f"closest_points, {(distances <= CUTOFF).mean():.0%} in reach", near, "all", whole, 5)


def cast(arrays: Mesh) -> None:
    mesh, rays = carom.Mesh(*arrays), rays_toward(arrays[0], COUNT)
    ours = partial(raycast, mesh, *rays, workers=1)
    others = {
        "Embree": partial(peers.distances_embree(arrays), *rays),
        "trueform": partial(peers_trueform.cast(arrays), *rays),
        "MeshLib": partial(peers_meshlib.cast(arrays), *rays),
    }
    for peer, theirs in others.items():
        expect_mostly(theirs(), ours().distance, 1e-4, 9 / COUNT, f"{peer}'s rays")
    race_all("raycast, bunny", ours, others, {"Embree": 1.1})
    many = rays_toward(arrays[0], 4 * COUNT)
    two_threads("raycast", lambda workers: raycast(mesh, *many, workers=workers))


def field(arrays: Mesh) -> None:
    mesh, points = carom.Mesh(*arrays), points_around(arrays[0], COUNT)
    sampled = DistanceField(mesh)
    ours, exact = partial(sampled, points), partial(signed_distance, mesh, points)
    expect(np.abs(ours() - exact()).max() <= sampled.error, True, "the field's error")
    race("DistanceField, bunny", partial(ours, workers=1), "exact", partial(exact, workers=1), 20)


def crowded_scene() -> None:
    """Balls at one density. The cost of a ray should hardly grow with their number."""
    rng, ball = np.random.default_rng(0), carom.Mesh(*sphere(2))

    def casting(count: int) -> Callable[[], Array]:
        scene, side = carom.Scene(), 3 * count ** (1 / 3)
        for position in rng.uniform(0, side, (count, 3)):
            scene.add(ball.at(position=position))
        rays = rng.uniform(0, side, (COUNT, 3)), rng.normal(size=(COUNT, 3))
        return lambda: raycast(scene, *rays, workers=1).body

    many, few = casting(10_000), casting(100)
    expect([(many() >= 0).mean() > 0.5, (few() >= 0).mean() > 0.25], [True, True], "rays that hit")
    ratio_at_most("raycast, 10,000 bodies against 100", many, few, 3)
