"""Closest points against libigl, rays against Embree, and the distance field."""

from collections.abc import Callable
from functools import partial

import numpy as np

import carom
from benchmarks import peers, workloads
from benchmarks.harness import expect, has_data, race, ratio_at_most, two_threads
from benchmarks.workloads import Array, Mesh
from carom import DistanceField, closest_points, raycast, signed_distance
from carom.cli.models import sphere

COUNT = 100_000


def run() -> None:
    if has_data("points and rays against the bunny"):
        bunny = workloads.unit_diagonal(workloads.load_mesh("stanford-bunny"))
        closest(bunny)
        cast(bunny)
        field(bunny)
    crowded_scene()


def points_around(vertices: Array, n: int = COUNT) -> Array:
    """Uniform in the box of a centred mesh, scaled by 1.2."""
    return np.random.default_rng(0).uniform(1.2 * vertices.min(0), 1.2 * vertices.max(0), (n, 3))


def rays_toward(vertices: Array, n: int = COUNT) -> tuple[Array, Array]:
    """From the unit sphere toward points that are uniform in the mesh's box."""
    rng = np.random.default_rng(0)
    origins = rng.normal(size=(n, 3))
    origins /= np.linalg.norm(origins, axis=1, keepdims=True)
    directions = rng.uniform(vertices.min(0), vertices.max(0), (n, 3)) - origins
    return origins, directions / np.linalg.norm(directions, axis=1, keepdims=True)


def closest(arrays: Mesh) -> None:
    mesh, points = carom.Mesh(*arrays), points_around(arrays[0])
    ours = partial(closest_points, mesh, points)
    theirs = partial(peers.distances_igl(arrays), points)
    expect(np.abs(ours().distance - theirs()).max() < 1e-12, True, "closest points")
    race("closest_points, bunny", partial(ours, workers=1), "libigl", theirs, 10, repeats=3)
    two_threads("closest_points", lambda workers: ours(workers=workers))


def cast(arrays: Mesh) -> None:
    mesh, rays = carom.Mesh(*arrays), rays_toward(arrays[0])
    ours, theirs = partial(raycast, mesh, *rays), partial(peers.distances_embree(arrays), *rays)
    # Embree works in float32, so a ray that grazes an edge may go either way.
    differing = np.count_nonzero(~np.isclose(ours().distance, theirs(), atol=1e-4))
    expect(differing < 10, True, "rays")
    race("raycast, bunny", partial(ours, workers=1), "Embree", theirs, 0.7)
    many = rays_toward(arrays[0], 4 * COUNT)
    two_threads("raycast", lambda workers: raycast(mesh, *many, workers=workers))


def field(arrays: Mesh) -> None:
    mesh, points = carom.Mesh(*arrays), points_around(arrays[0])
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
