"""Points, voxels and height fields: building, the cost of what is far, and coal's octree."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.harness import expect, expect_close, one_by_one, race, ratio_at_most
from benchmarks.workloads import Array

COUNT, STEP, POSES = 100_000, 0.05, 2000
MEASURED_POSES = 100  # coal takes a millisecond for a distance, and far longer from a mesh
ROBOT = {"box": (0.5, 0.3, 0.2), "sphere": (0.2,), "capsule": (0.1, 0.4)}


def hills(x: Array, y: Array) -> Array:
    return 0.6 * np.sin(1.1 * x) * np.cos(0.7 * y) + 0.1 * np.sin(4 * x + 3 * y)


def scan(side: int) -> Array:
    """Points on the hills, about `STEP` apart, row by row as a camera gives them."""
    rng = np.random.default_rng(0)
    x, y = STEP * (np.indices((side, side)).reshape(2, -1) + rng.random((2, side * side)))
    return np.column_stack([x, y, hills(x, y)])


def cells_of(points: Array) -> Array:
    return np.floor(points / STEP).astype(np.int64)


def heights_of(side: int) -> Array:
    return hills(*STEP * np.indices((side, side)))


def poses_over(width: float) -> workloads.Poses:
    """About half of them put a part of the robot into the hills."""
    rng = np.random.default_rng(1)
    x, y = rng.uniform(0.5, width - 0.5, (2, POSES))
    shifts = np.column_stack([x, y, hills(x, y) + rng.uniform(0, 0.6, POSES)])
    return workloads.rotations(rng, POSES), shifts


MAKERS: dict[str, Callable[[int], Callable[[], Any]]] = {
    "points": lambda n: partial(carom.Points, scan(round(n**0.5)), radius=STEP / 2),
    "voxels": lambda n: partial(carom.Voxels, cells_of(scan(round(n**0.5))), STEP),
    "height field": lambda n: partial(carom.HeightField, heights_of(round((n / 2) ** 0.5)), STEP),
}


def run() -> None:
    building()
    far_elements()
    octree()


def building() -> None:
    """Each is timed up to its first answer, since a mesh leaves some of its work until then."""
    side = round((COUNT / 2) ** 0.5)
    vertices, faces = workloads.sheet(side)
    vertices = (vertices - vertices.min(axis=0)) * STEP * (side - 1)
    vertices[:, 2] = hills(*vertices.T[:2])
    ball = carom.Sphere(1).at(position=[3, 3, 0])
    mesh = partial(carom.Mesh, vertices, faces)

    def first_answer(make: Callable[[], Any]) -> Callable[[], Any]:
        expect(carom.collides(make(), ball), True, "a ball in the hills")
        return lambda: carom.collides(make(), ball)

    for name, maker in MAKERS.items():
        jobs = map(first_answer, (maker(COUNT), mesh))
        ratio_at_most(f"building {name}, against a mesh", *jobs, 1)
    rng = np.random.default_rng(2)
    order, points = rng.permutation(len(vertices)), rng.permutation(scan(round(COUNT**0.5)))
    mesh = partial(carom.Mesh, vertices[order], rng.permutation(order.argsort()[faces]))
    for name, make in (
        ("points", partial(carom.Points, points, radius=STEP / 2)),
        ("voxels", partial(carom.Voxels, cells_of(points), STEP)),
    ):
        ratio_at_most(f"building {name}, both shuffled", *map(first_answer, (make, mesh)), 1)


def far_elements() -> None:
    """The same queries over one corner, of a shape that goes on for a hundred times the area."""
    part = carom.Box(ROBOT["box"]).at(workloads.matrices(poses_over(3)))
    for name, maker in MAKERS.items():
        small, large = (maker(count)() for count in (COUNT // 10, 10 * COUNT))
        jobs = [partial(carom.distance, shape, part) for shape in (large, small)]
        # The scans differ in where each point falls within its cell.
        expect_close(*(job().distance for job in jobs), 2 * STEP, name)
        ratio_at_most(f"distance, {name}, 100× as many", *jobs, 1.5)


def octree() -> None:
    import coal

    side = round(COUNT**0.5)
    cells, poses = cells_of(scan(side)), poses_over(side * STEP)
    voxels, tree = carom.Voxels(cells, STEP), coal.makeOctree((cells + 0.5) * STEP, STEP)
    parts = {"box": (carom.Box(ROBOT["box"]), coal.Box(*ROBOT["box"]))}
    for name in ("sphere", "capsule"):
        parts[name] = tuple(getattr(x, name.title())(*ROBOT[name]) for x in (carom, coal))
    vertices, faces = workloads.sphere(3)
    vertices, model = vertices * ROBOT["box"] / 2, coal.BVHModelOBBRSS()
    model.beginModel(len(faces), len(vertices))
    model.addVertices(vertices)
    model.addTriangles(faces)
    model.endModel()
    parts["mesh"] = carom.Mesh(vertices, faces, solid=False), model
    for name, (ours, theirs) in parts.items():
        against_octree(name, voxels, ours, tree, theirs, poses)


def against_octree(
    name: str, voxels: carom.Voxels, part: Any, tree: Any, same: Any, poses: workloads.Poses
) -> None:
    import coal

    matrices, origin = workloads.matrices(poses), coal.Transform3s()
    collide, contact = coal.ComputeCollision(tree, same), coal.CollisionResult()
    measure, gap = coal.ComputeDistance(tree, same), coal.DistanceResult()
    any_contact, unsigned = coal.CollisionRequest(), coal.DistanceRequest()
    any_contact.enable_contact = unsigned.enable_signed_distance = False

    def collides(pose: tuple[Array, Array]) -> bool:
        contact.clear()
        return collide(origin, coal.Transform3s(*pose), any_contact, contact) > 0

    def distance(pose: tuple[Array, Array]) -> float:
        gap.clear()
        return max(measure(origin, coal.Transform3s(*pose), unsigned, gap), 0)

    def check_and_race(query: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
        expect_close(found := np.float64(ours()), np.float64(theirs()), 1e-5, f"{query}, {name}")
        race(f"voxels and a {name}, {query}", ours, "coal", theirs, 3, per=len(found))

    rows, few = list(zip(*poses, strict=True)), matrices[:MEASURED_POSES]
    hits = one_by_one(collides, rows)
    check_and_race("collides", lambda: carom.collides(voxels, part.at(matrices)), hits)
    check_and_race(
        "a call each", one_by_one(lambda x: carom.collides(voxels, part.at(x)), matrices), hits
    )
    if name != "mesh":
        gaps = one_by_one(distance, rows[:MEASURED_POSES])
        check_and_race("distance", lambda: carom.distance(voxels, part.at(few)).distance, gaps)
