"""Grains settle on a floor, in a domain that is periodic along x. Saves a picture.

Needs Matplotlib. Each step, `sphere_pairs` lists the contacts and springs push them apart.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection
from numpy.typing import NDArray

import carom

Floats = NDArray[np.float64]

WIDTH, COLUMNS, ROWS = 60.0, 50, 24
GRAVITY, STIFFNESS, DAMPING, TIME_STEP = 9.81, 6000.0, 20.0, 0.004


def contacts(centers: Floats, radii: Floats) -> tuple[NDArray[np.int64], Floats, Floats]:
    """The pairs that overlap, the short way from the first grain to the second, and the overlap."""
    pairs = carom.sphere_pairs(centers, radii, period=[WIDTH, np.inf], sort=False)
    offsets = centers[pairs[:, 1]] - centers[pairs[:, 0]]
    offsets[:, 0] -= WIDTH * np.round(offsets[:, 0] / WIDTH)
    return pairs, offsets, radii[pairs].sum(axis=1) - np.linalg.norm(offsets, axis=1)


def accelerations(centers: Floats, velocities: Floats, radii: Floats) -> Floats:
    pairs, offsets, overlaps = contacts(centers, radii)
    normals = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    parting = ((velocities[pairs[:, 1]] - velocities[pairs[:, 0]]) * normals).sum(axis=1)
    pushes = np.maximum(STIFFNESS * overlaps - DAMPING * parting, 0)[:, None] * normals
    result = np.zeros_like(centers)
    np.add.at(result, pairs[:, 1], pushes)
    np.subtract.at(result, pairs[:, 0], pushes)
    sunk = radii - centers[:, 1]
    result[:, 1] += (sunk > 0) * (STIFFNESS * sunk - DAMPING * velocities[:, 1]) - GRAVITY
    return result


def draw(centers: Floats, radii: Floats, path: str) -> None:
    pairs, offsets, overlaps = contacts(centers, radii)
    starts = centers[pairs[:, 0]]
    figure, axes = plt.subplots(figsize=(10, 4), layout="constrained")
    grains = {"units": "xy", "offsets": centers, "offset_transform": axes.transData}
    axes.add_collection(EllipseCollection(2 * radii, 2 * radii, 0, fc="tan", ec="white", **grains))
    chains = np.stack([starts, starts + offsets], axis=1)
    axes.add_collection(LineCollection(chains, linewidths=20 * overlaps, color="firebrick"))
    axes.set(xlim=(0, WIDTH), ylim=(0, centers[:, 1].max() + 2), aspect="equal")
    axes.set_title("Grains, and the chains of force between them")
    figure.savefig(path, dpi=120)
    print(f"{len(centers):,} grains, {len(pairs):,} contacts; saved {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--output", default="particles.png")
    options = parser.parse_args()

    random = np.random.default_rng(0)
    centers = (np.mgrid[:COLUMNS, :ROWS].reshape(2, -1).T + 0.5) * (WIDTH / COLUMNS)
    radii, velocities = random.uniform(0.3, 0.58, len(centers)), random.normal(size=centers.shape)
    for _ in range(options.steps):
        velocities += accelerations(centers, velocities, radii) * TIME_STEP
        centers += velocities * TIME_STEP
        centers[:, 0] %= WIDTH
    draw(centers, radii, options.output)


if __name__ == "__main__":
    main()
