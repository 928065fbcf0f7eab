"""The penetration depth of meshes of about 5,000 faces that are not convex. No peer gives one."""

from typing import Any

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.harness import (
    at_most,
    best_times,
    duration,
    expect,
    has_data,
    report,
    two_threads,
)
from benchmarks.workloads import Array, Mesh
from carom.cli.models import sphere, torus

POSES = 200
SHALLOW, DEEP = 0.015, 0.15  # how far beyond first contact, for meshes of unit diagonal
LIMIT = 1e-3  # seconds a pose, for a shallow overlap


def run() -> None:
    corners, faces = sphere(4)
    bumpy = unit((corners * (1 + 0.15 * np.sin(6 * corners).prod(axis=1, keepdims=True)), faces))
    points, faces = workloads.sheet(51)
    points[:, 2] = 0.05 * np.sin(12 * points[:, 0]) * np.cos(9 * points[:, 1])
    ring, sheet = unit(torus(50)), carom.Mesh(points, faces, solid=False)
    pairs = {
        "two rings": (ring, ring),
        "two bumpy balls": (bumpy, bumpy),
        "a wavy sheet and a ring": (sheet, ring),
        "a ring and a box": (ring, carom.Box([0.5, 0.4, 0.6])),
        "a bumpy ball and a cylinder": (bumpy, carom.Cylinder(0.2, 0.6)),
    }
    if has_data("two cows"):
        pairs["two cows"] = tuple(unit(workloads.load_mesh(name)) for name in ("spot", "cow"))
    for name, (a, b) in pairs.items():
        at_most(f"shallow, {name}", seconds(a, b, pushed_in(a, b, SHALLOW), SHALLOW), LIMIT)
    for name in ("two rings", "two bumpy balls"):
        a, b = pairs[name]
        report(f"deep, {name}", "", duration(seconds(a, b, pushed_in(a, b, DEEP), DEEP)))
    peg()
    placed = ring.at(pushed_in(ring, ring, SHALLOW))
    two_threads("shallow, two rings", lambda n: carom.penetration(ring, placed, workers=n))


def unit(mesh: Mesh) -> carom.Mesh:
    return carom.Mesh(*workloads.unit_diagonal(mesh))


def pushed_in(a: Any, b: Any, length: float) -> Array:
    """Random poses of `b` that have come from afar, and gone on by `length` after first contact."""
    rng = np.random.default_rng(0)
    turns, starts = workloads.rotations(rng, POSES), 2 * workloads.rotations(rng, POSES)[:, 0]
    path = b.at(workloads.matrices((turns, starts))).moving_to(workloads.matrices((turns, -starts)))
    times = carom.time_of_impact(a, path)
    places = starts * (1 - 2 * np.minimum(times, 1) - length / 2)[:, None]
    poses = workloads.matrices((turns, places))[times <= 1]
    return poses[carom.collides(a, b.at(poses))]


def seconds(a: Any, b: Any, poses: Array, way_back: float) -> float:
    """For one pose. The answer must leave the shapes just apart, and not exceed the way back."""
    placed, freed = b.at(poses), poses.copy()
    found = carom.penetration(a, placed)
    freed[:, :3, 3] += found.depth[:, None] * found.normal
    gaps = carom.distance(a, b.at(freed)).distance
    expect(((gaps > 0) & (gaps < 1e-8)).all(), True, "the shapes are left just apart")
    expect((found.depth <= way_back * 1.001).all(), True, "no depth exceeds the way back")
    return best_times(lambda: carom.penetration(a, placed))[0] / len(poses)


def lathe(outline: list[tuple[float, float]], steps: int, rows: int) -> Mesh:
    """An outline of (radius, z), with each side cut in `rows`, turned about z in `steps`."""
    corners = np.array(outline, float)
    ring = np.linspace(corners, np.roll(corners, -1, 0), rows, False, axis=1).reshape(-1, 2)
    i, j = np.divmod(np.arange(steps * len(ring)), len(ring))
    turns, (radii, heights) = 2 * np.pi * i / steps, ring[j].T
    a, b, c, d = (
        (i + p) % steps * len(ring) + (j + q) % len(ring)
        for p, q in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.vstack([np.c_[a, b, c][radii > 0], np.c_[a, c, d][radii[d] > 0]])
    return np.c_[radii * np.cos(turns), radii * np.sin(turns), heights], faces


def peg() -> None:
    """A close fit, in which hundreds of faces nearly touch."""
    plate = carom.Mesh(*lathe([(1, -0.5), (3, -0.5), (3, 0.5), (1, 0.5)], 64, 10))
    pin = carom.Mesh(*lathe([(0, -1.5), (0.99, -1.5), (0.99, 1.5), (0, 1.5)], 64, 14))
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, POSES)
    places = 0.1 * np.c_[np.cos(angles), np.sin(angles), np.sin(7 * angles)]
    poses = workloads.matrices((np.tile(np.eye(3), (POSES, 1, 1)), places))
    at_most("shallow, a peg in its hole", seconds(plate, pin, poses, 0.1), LIMIT)
