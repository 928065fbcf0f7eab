"""The GPU back end, on generated inputs that are on the device. Each answer must be the CPU's."""

from collections.abc import Callable
from typing import Any

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import rolled_cloth
from benchmarks.harness import at_most, best_times, expect
from carom.cli.models import RADIUS, demo_model, torus
from carom.cli.tumble import Tumble
from carom.gpu.device import Device
from carom.gpu.select import device_named

FRAMES = 20

# A job, which has been checked and waits for the device; what to divide its time by; its target.
Case = tuple[Callable[[], Any], int, float]


def knobbly_ring(steps: int, depth: float) -> workloads.Mesh:
    """2 steps² faces at unit diagonal. From a depth of 0.03 on, it passes through itself."""
    vertices, faces = workloads.unit_diagonal(torus(steps))
    return vertices + depth * np.sin(24 * np.roll(vertices, 1, axis=1)), faces


def boxes(device: Device, count: int = 1_000_000) -> Case:
    given = np.hstack(workloads.boxes_uniform(count))
    on_gpu = device.xp.asarray(given)
    expect(device.to_host(carom.box_pairs(on_gpu)), carom.box_pairs(given), "boxes")
    return lambda: carom.box_pairs(on_gpu), 1, 2e-3


def self_intersection(device: Device, steps: int = 224) -> Case:
    """Each frame is an `update` and a query."""
    vertices, faces = knobbly_ring(steps, 0.08)
    frames = np.array([workloads.waving(vertices, time) for time in np.linspace(0, 2, FRAMES)])
    on_gpu = device.xp.asarray(frames)
    mesh = carom.Mesh(on_gpu[0], faces)

    def play() -> list[Any]:
        return [mesh.update(frame) or carom.self_intersections(mesh).pairs for frame in on_gpu]

    expected = carom.self_intersections(carom.Mesh(vertices, faces), frames).pairs
    expect(np.vstack(list(map(device.to_host, play()))), expected, "self-intersections")
    return play, FRAMES, 1e-3


def cloth(device: Device, side: int = 224) -> Case:
    start, end, faces = rolled_cloth(side)
    mesh, on_gpu = carom.Mesh(device.xp.asarray(start), faces), device.xp.asarray(end)
    expected = carom.time_of_impact(carom.Mesh(start, faces).moving_to(end))
    expect(carom.time_of_impact(mesh.moving_to(on_gpu)), expected, "rolled_cloth")
    return lambda: carom.time_of_impact(mesh.moving_to(on_gpu)), 1, 3e-3


def poses(device: Device, count: int = 100_000, steps: int = 187) -> Case:
    """Each of 1,000 poses near first contact is used a hundred times, a little displaced."""
    a, b = knobbly_ring(steps, 0.02), knobbly_ring(steps, -0.01)
    near = workloads.matrices(workloads.near_contact_poses(a[0], b[0], min(count, 1000)))
    matrices = np.tile(near, (count // len(near), 1, 1))
    matrices[:, :3, 3] += np.random.default_rng(0).normal(0, 0.002, (len(matrices), 3))
    a, b = carom.Mesh(*a), carom.Mesh(*b)
    expected = carom.collides(a, b.at(matrices))
    a, b, on_gpu = a.to(device.name), b.to(device.name), device.xp.asarray(matrices)
    expect(device.to_host(carom.collides(a, b.at(on_gpu))), expected, "poses")
    return lambda: carom.collides(a, b.at(on_gpu)), 1, 20e-3


def tori(device: Device, count: int, rate: int) -> Case:
    """The demo: motion, bounds, broad phase and narrow phase."""
    tumble, mesh = Tumble(count, RADIUS, device), demo_model("torus")
    scene, reference = carom.Scene(device=device.name), carom.Scene()
    for _ in range(count):
        scene.add(mesh)
        reference.add(mesh)

    def play() -> Any:
        for _ in range(FRAMES):
            tumble.step()
            scene.move(tumble.poses)
            pairs = scene.collisions()
        return pairs

    found = device.to_host(play())
    reference.move(device.to_host(tumble.poses))
    expect(found, reference.collisions(), f"{count} tori")
    return play, FRAMES, 1 / rate


def run() -> None:
    device = device_named("cuda")
    for name, case in {
        "a million boxes": boxes,
        "self-intersection, 100,000 faces": self_intersection,
        "rolled_cloth, time of impact": cloth,
        "100,000 poses, 70,000 faces each": poses,
        "a frame of 180 tori": lambda device: tori(device, 180, 2000),
        "a frame of 100,000 tori": lambda device: tori(device, 100_000, 60),
    }.items():
        job, per, target = case(device)
        at_most(name, best_times(job)[0] / per, target)
