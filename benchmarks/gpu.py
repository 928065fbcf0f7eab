"""The GPU back end, on generated inputs that are on the device. Each answer must be the CPU's.

`python -m benchmarks.gpu NAME` runs one case, and with `--check` only checks its answer.
"""

import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import rolled_cloth
from benchmarks.gpu_profile import profile
from benchmarks.harness import CORES, best_times, duration, expect, report
from carom.cli.models import RADIUS, demo_model, torus
from carom.cli.tumble import Tumble
from carom.gpu.device import Device
from carom.gpu.select import device_named

FRAMES = 20
_KERNELS_SHOWN = 6


class Case(NamedTuple):
    job: Callable[[], Any]  # its answer has been checked, and it waits for the device
    on_cpu: Callable[[], Any]  # the same job
    frames: int  # what to divide its times and counts by
    target: float  # seconds, on an H100


def knobbly_ring(steps: int, depth: float) -> workloads.Mesh:
    """2 steps² faces at unit diagonal. From a depth of 0.03 on, it passes through itself."""
    vertices, faces = workloads.unit_diagonal(torus(steps))
    return vertices + depth * np.sin(24 * np.roll(vertices, 1, axis=1)), faces


def boxes(device: Device, count: int = 1_000_000) -> Case:
    given = np.hstack(workloads.boxes_uniform(count))
    on_gpu = device.xp.asarray(given)
    expect(device.to_host(carom.box_pairs(on_gpu)), carom.box_pairs(given), "boxes")
    return Case(partial(carom.box_pairs, on_gpu), partial(carom.box_pairs, given), 1, 1e-3)


def neighbors(device: Device, count: int = 100_000) -> Case:
    given, side = workloads.liquid(count)
    job, on_cpu = (
        partial(carom.neighbors, x, 1.0, cell=side) for x in (device.xp.asarray(given), given)
    )
    expect(device.to_host(job().vectors), on_cpu().vectors, "neighbours")
    return Case(job, on_cpu, 1, 3e-3)


def self_intersection(device: Device, steps: int = 224, seams: bool = False) -> Case:
    """Each frame is an `update` and a query. With `seams`, each face has vertices of its own."""
    vertices, faces = knobbly_ring(steps, 0.08)
    if seams:
        vertices, faces = vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    frames = np.array([workloads.waving(vertices, time) for time in np.linspace(0, 2, FRAMES)])

    def play(mesh: carom.Mesh, frames: Any) -> list[Any]:
        return [mesh.update(frame) or carom.self_intersections(mesh).pairs for frame in frames]

    job, on_cpu = (
        partial(play, carom.Mesh(each[0], faces), each)
        for each in (device.xp.asarray(frames), frames)
    )
    expect(np.vstack(list(map(device.to_host, job()))), np.vstack(on_cpu()), "self-intersections")
    return Case(job, on_cpu, FRAMES, 0.5e-3)


def cloth(device: Device, side: int = 224) -> Case:
    start, end, faces = rolled_cloth(side)

    def impact(mesh: carom.Mesh, end: Any) -> float:
        return carom.time_of_impact(mesh.moving_to(end))

    job = partial(impact, carom.Mesh(device.xp.asarray(start), faces), device.xp.asarray(end))
    on_cpu = partial(impact, carom.Mesh(start, faces), end)
    expect(job(), on_cpu(), "rolled_cloth")
    return Case(job, on_cpu, 1, 2e-3)


def poses(device: Device, count: int = 100_000, steps: int = 187) -> Case:
    """Each of 1,000 poses near first contact is used a hundred times, a little displaced."""
    a, b = knobbly_ring(steps, 0.02), knobbly_ring(steps, -0.01)
    near = workloads.matrices(workloads.near_contact_poses(a[0], b[0], min(count, 1000)))
    matrices = np.tile(near, (count // len(near), 1, 1))
    matrices[:, :3, 3] += np.random.default_rng(0).normal(0, 0.002, (len(matrices), 3))
    a, b = carom.Mesh(*a), carom.Mesh(*b)

    def collide(a: carom.Mesh, b: carom.Mesh, matrices: Any) -> Any:
        return carom.collides(a, b.at(matrices))

    job = partial(collide, a.to(device.name), b.to(device.name), device.xp.asarray(matrices))
    on_cpu = partial(collide, a, b, matrices)
    expect(device.to_host(job()), on_cpu(), "poses")
    return Case(job, on_cpu, 1, 5e-3)


def tori(device: Device, count: int, rate: int) -> Case:
    """The demo: motion, bounds, broad phase and narrow phase."""
    tumble, mesh = Tumble(count, RADIUS, device), demo_model("torus")
    scene, reference = carom.Scene(device=device.name), carom.Scene()
    for _ in range(count):
        scene.add(mesh)
        reference.add(mesh)

    def play(tumble: Tumble, scene: carom.Scene) -> Any:
        for _ in range(FRAMES):
            tumble.step()
            scene.move(tumble.poses)
            pairs = scene.collisions()
        return pairs

    found = device.to_host(play(tumble, scene))
    reference.move(device.to_host(tumble.poses))
    expect(found, reference.collisions(), f"{count} tori")
    on_cpu = partial(play, Tumble(count, RADIUS), reference)
    return Case(partial(play, tumble, scene), on_cpu, FRAMES, 1 / rate)


CASES: dict[str, Callable[[Device], Case]] = {
    "a million boxes": boxes,
    "neighbours of 100,000 atoms": neighbors,
    "self-intersection, 100,000 faces": self_intersection,
    "rolled_cloth, time of impact": cloth,
    "100,000 poses, 70,000 faces each": poses,
    "a frame of 180 tori": partial(tori, count=180, rate=4000),
    "a frame of 100,000 tori": partial(tori, count=100_000, rate=100),
}


def card_name(device: Any) -> str:
    name = device.xp.cuda.runtime.getDeviceProperties(device.number)["name"]
    return name.decode() if isinstance(name, bytes) else name


def measure(device: Device, name: str, case: Case) -> None:
    """Print the time beside the CPU's, and where the GPU's went."""
    job, on_cpu, frames, target = case
    seconds, cpu_seconds = best_times(job)[0] / frames, best_times(on_cpu, repeats=2)[0] / frames
    detail = f"{len(CORES)} CPU cores {duration(cpu_seconds)}, {card_name(device)}"
    report(name, detail, duration(seconds), f"≤ {duration(target)}", seconds <= target)
    launches, read_backs, kernels = profile(device, job)
    print(
        f"    {launches / frames:.3g} launches, {read_backs / frames:.3g} read-backs,"
        f" {duration(kernels.total() / frames)} in kernels, apart from CuPy's own"
    )
    for kernel, spent in kernels.most_common(_KERNELS_SHOWN):
        print(f"    {duration(spent / frames):>9}  {kernel.removeprefix('carom.')}", flush=True)


def run(*names: str, timed: bool = True) -> bool:
    """Run these cases, or all, whatever becomes of each. Returns whether all gave their answer."""
    device, passed = device_named("cuda"), True
    for name in names or CASES:
        try:
            case = CASES[name](device)
            if timed:
                measure(device, name, case)
        except Exception:
            print(f"  {name}: FAILED\n{traceback.format_exc()}", flush=True)
            passed = False
    return passed


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if word != "--check"]
    sys.exit(not run(*chosen, timed="--check" not in sys.argv))
