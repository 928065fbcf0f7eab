"""Pairs of convex shapes against coal, and meshes that are nearly convex against their hulls."""

import itertools
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from benchmarks import peers, workloads
from benchmarks.harness import expect_close, has_data, race, ratio_at_most
from benchmarks.workloads import DATA, Array

SHAPES = {
    "box": (1, 0.8, 1.2),
    "capsule": (0.3, 1),
    "hull": workloads.hull_points(),
    "sphere": (0.5,),
    "cylinder": (0.4, 1),
    "cone": (0.5, 1.2),
    "ellipsoid": (0.8, 0.6, 0.5),
    "large hull": workloads.hull_points(4096),
}
MAKERS = {
    "box": carom.Box,
    "capsule": lambda sizes: carom.Capsule(*sizes),
    "hull": carom.Convex,
    "sphere": lambda sizes: carom.Sphere(*sizes),
    "cylinder": lambda sizes: carom.Cylinder(*sizes),
    "cone": lambda sizes: carom.Cone(*sizes),
    "ellipsoid": carom.Ellipsoid,
    "large hull": carom.Convex,
}
COMMON = "box", "capsule", "hull"


def run() -> None:
    for first, second in itertools.combinations_with_replacement(COMMON, 2):
        pair(first, second)
    for other in [name for name in SHAPES if name not in COMMON]:
        pair("box", other)
        pair(other, other)
    rounded_box()
    if has_data("a robot's links"):
        links()


def pair(first: str, second: str) -> None:
    """coal has one call for both, whose sign tells a distance from a depth."""
    a, b = (MAKERS[name](SHAPES[name]) for name in (first, second))
    poses = workloads.convex_poses()
    matrices = workloads.matrices(poses)
    coal = peers.convex_coal((first, SHAPES[first]), (second, SHAPES[second]))
    queries = {
        "distance": lambda: carom.distance(a, b.at(matrices)).distance,
        "depth": lambda: carom.penetration(a, b.at(matrices)).depth,
    }
    # coal's own tolerance is 1e-6. Its depths exceed that a little, and by more on curved shapes.
    signed = queries["distance"]() - queries["depth"]()
    error = 2e-6 if {first, second} <= set(COMMON) else 2e-3
    expect_close(signed, coal(poses), error, f"{first} and {second}")
    for name, ours in queries.items():
        theirs = partial(coal, poses)
        race(f"{name}, {first} and {second}", ours, "coal", theirs, 8, per=len(matrices))


def nearly_convex(
    name: str, meshes: list[carom.Mesh], hulls: list, poses: Array, error: float
) -> None:
    def depths(a: carom.Mesh, b: carom.Mesh) -> Array:
        return carom.penetration(a, b.at(poses)).depth

    expect_close(depths(*meshes), depths(*hulls), error, name)
    ratio_at_most(name, partial(depths, *meshes), partial(depths, *hulls), 5)


def rounded_box() -> None:
    """A box that was saved at a slant has faces that float32 has folded."""
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * SHAPES["box"]
    corners = Rotation.from_euler("xyz", [0.3, 0.5, 0.7]).apply(corners)
    quads = np.array(
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )
    faces = np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
    rounded, exact = (carom.Mesh(corners.astype(dtype), faces) for dtype in ("f4", "f8"))
    poses = workloads.matrices(workloads.convex_poses())
    nearly_convex("depth, float32 box against float64", [rounded] * 2, [exact] * 2, poses, 1e-6)


def links() -> None:
    meshes = [carom.load(DATA / f"robots/panda/meshes/collision/link{k}.obj") for k in (1, 3)]
    turns, shifts = workloads.convex_poses()
    hulls, poses = [carom.Convex(mesh.vertices) for mesh in meshes], (turns, 0.15 * shifts)
    nearly_convex(
        "depth, two links against their hulls", meshes, hulls, workloads.matrices(poses), 1e-3
    )
