"""The methods that cull in passes: their speed, and whether the findings about them hold."""

from functools import partial

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import rolled_cloth
from benchmarks.harness import best_times, duration, expect, has_data, report
from carom.cli.models import RADIUS, demo_model
from carom.cli.tumble import Tumble
from carom.methods import Visibility

METHODS = "octree", "stream", "visibility"
COUNTS = 10, 15, 20, 180
# From "Fast Collision Detection Method with Octree-Based Parallel Processing in Unity3D",
# Eng. Proc. 2025, 89(1), 37: the faces of each of 180 bodies, and the frames a second on an
# RTX 3070 Ti. That program stops at the boxes, and its time includes the drawing.
PUBLISHED = {
    "sphere": (320, 533),
    "torus": (4608, 373),
    "stanford-bunny": (5976, 361),
    "armadillo": (12_720, 196),
}


def run() -> None:
    for model in ("sphere", "torus"):
        demo_scene(model, demo_model(model))
    if has_data("bunnies, armadillos and cloth"):
        for model in ("stanford-bunny", "armadillo"):
            demo_scene(model, _decimated(model, PUBLISHED[model][0]))
        visibility_pruning()
        for model in ("stanford-bunny", "armadillo", "cloth_ball92"):
            chromatic_culling(model, carom.Mesh(*workloads.load_mesh(model)))
    chromatic_culling("rolled cloth", carom.Mesh(*rolled_cloth()[1:]))


def _decimated(model: str, count: int) -> carom.Mesh:
    """At the size of the demo's other models."""
    import igl

    vertices, faces = workloads.load_mesh(model)
    vertices, faces = igl.decimate(vertices, faces.astype(np.int32), count)[:2]
    vertices = workloads.unit_diagonal((vertices, faces))[0]
    return carom.Mesh(vertices * (RADIUS / np.linalg.norm(vertices, axis=1).max()), faces)


def _frame_rates(mesh: carom.Mesh, count: int, methods: tuple[str, ...]) -> list[float]:
    """Over every 30th of the demo's 600 frames, once each method has agreed with `tree`."""
    scene, tumble, frames = carom.Scene(), Tumble(count, RADIUS), []
    for _ in range(count):
        scene.add(mesh)
    for _ in range(600):
        tumble.step()
        frames.append(tumble.poses.copy())
    frames = frames[::30]

    def play(method: str) -> np.ndarray:
        found = []
        for poses in frames:
            scene.move(poses)
            found.append(scene.collisions(method=method))
        return np.vstack(found)

    for method in methods:
        expect(play(method), play("tree"), method)
    times = best_times(*(partial(play, method) for method in methods), repeats=3)
    return [len(frames) / seconds for seconds in times]


def demo_scene(model: str, mesh: carom.Mesh) -> None:
    published = PUBLISHED[model][1]
    print(f"  {model}, {len(mesh.faces):,} faces; published, for 180: {published} a second")
    for count in COUNTS:
        methods = (*METHODS, "tree")
        octree, *others = _frame_rates(mesh, count, methods)
        detail = ", ".join(f"{x} {rate:,.0f}" for x, rate in zip(methods[1:], others, strict=True))
        target = 60 if (model, count) == ("torus", 180) else 0
        name = f"  octree, {count} bodies, frames a second"
        report(name, detail, f"{octree:,.0f}", f"≥ {target}" if target else "", octree >= target)


def visibility_pruning() -> None:
    meshes = workloads.bunny_and_armadillo()
    poses = workloads.matrices(workloads.near_contact_poses(meshes[0][0], meshes[1][0], 20))
    a, b = (carom.Mesh(*mesh) for mesh in meshes)
    faces, exact = len(poses) * (len(a.faces) + len(b.faces)), carom.intersections(a, b.at(poses))
    meeting = sum(len(np.unique(exact.batch << 32 | column)) for column in exact.pairs.T)
    print(f"  bunny against armadillo near contact: {meeting / faces:.3%} of faces meet another")
    for resolution in (1, 4, 16, 64, 256, 1024):

        def query(resolution: int = resolution) -> carom.Intersections:
            return carom.intersections(a, b.at(poses), method=Visibility(resolution))

        found, (seconds,) = query(), best_times(query, repeats=3)
        expect(found.pairs, exact.pairs, "visibility")
        left = dict(found.stats.survivors)
        each = duration(seconds / len(poses))
        detail = f"{left['bodies']} of {2 * len(poses)} bodies, {each} a pose"
        share = left["faces"] / faces
        report(f"  faces left at resolution {resolution}", detail, f"{share:.3%}")


def chromatic_culling(name: str, mesh: carom.Mesh) -> None:
    found = carom.self_intersections(mesh, method="chromatic")
    expect(found.pairs, carom.self_intersections(mesh).pairs, name)
    left = dict(found.stats.survivors)
    query = partial(carom.self_intersections, mesh)
    jobs = [partial(query, method=method) for method in ("chromatic", "stream", "tree")]
    times = best_times(*jobs, repeats=2)
    print(
        f"  {name}: {left['colors']} colours, {len(found):,} pairs cross;",
        "chromatic {}, stream {}, tree {}".format(*map(duration, times)),
    )
    detail = f"{left['box pairs']:,} of the box tree, {left['2.5D pairs']:,} left"
    removed = 1 - left["2.5D pairs"] / left["box pairs"]
    report("  pairs that the 2.5D tests remove", detail, f"{removed:.2%}")
