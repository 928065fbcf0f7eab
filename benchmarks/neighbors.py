"""Neighbour lists, from positions in to shifts, vectors and distances out. An atom has 45."""

from functools import partial
from typing import Any

import numpy as np

import carom
from benchmarks import peers, workloads
from benchmarks.harness import expect, expect_close, race_all, ratio_at_most, two_threads
from benchmarks.workloads import Array

SHEAR = np.array([[1, 0, 0], [0.4, 1, 0], [-0.3, 0.45, 1]])  # it keeps the volume
SYSTEMS = 1000


def run() -> None:
    against_vesin("100,000 atoms", 100_000, 2)
    against_vesin("  unsorted, as vesin's are", 100_000, 2, sort=False)
    against_vesin("  in a triclinic cell", 100_000, 2, shape=SHEAR)
    against_vesin("  in open space", 100_000, 2, periodic=False)
    against_vesin("  in both directions", 100_000, 2, half=False)
    for count in (10_000, 1000, 100):
        against_vesin(f"{count:,} atoms", count, None)
    for size in (5, 20, 100, 500):
        small_systems(size)
    other_cells()


def against_vesin(
    name: str, count: int, target: float | None, shape: Array | None = None, **options: Any
) -> None:
    """vesin keeps its buffers between calls. The target is for results that the caller may keep."""
    positions, side = workloads.liquid(count)
    shape = np.eye(3) if shape is None else shape
    positions, cell = positions @ shape, side * shape
    ours = partial(carom.neighbors, positions, 1.0, cell=cell, **options)
    half, periodic = options.get("half", True), options.get("periodic", True)
    theirs = {
        peer: partial(peers.neighbors_vesin(1.0, half, copy), positions, cell, periodic)
        for peer, copy in (("vesin", True), ("vesin's views", False))
    }
    expect_same(list(vars(ours()).values()), theirs["vesin"](), half, name)
    race_all(name, ours, theirs, {"vesin": target})


def expect_same(ours: list[Array], theirs: list[Array], half: bool, name: str) -> None:
    """Each library has its own order, and its own direction for an atom's image of itself."""
    lists = []
    for pairs, shifts, vectors, distance in (ours, theirs):
        rows = np.hstack([pairs.astype(np.int64), shifts])
        if half:
            rows = np.vstack([rows, np.hstack([rows[:, 1::-1], -shifts])])
            vectors, distance = np.vstack([vectors, -vectors]), np.tile(distance, 2)
        order = np.lexsort(rows.T)
        lists.append((rows[order], np.column_stack([vectors, distance])[order]))
    expect(lists[0][0], lists[1][0], name)
    expect_close(lists[0][1], lists[1][1], 1e-12, name)


def small_systems(size: int) -> None:
    """Each system has a cell of its own, and the density of the large one."""
    positions, side = workloads.liquid(SYSTEMS * size)
    own_side, batch = side / SYSTEMS ** (1 / 3), np.arange(SYSTEMS * size) // size
    shears = np.tril(np.random.default_rng(0).uniform(-0.3, 0.3, (SYSTEMS, 3, 3)), -1) + np.eye(3)
    small, cells = (
        np.einsum("ni,nij->nj", positions / side, shears[batch]) * own_side,
        own_side * shears,
    )
    together = partial(carom.neighbors, small, 1.0, cell=cells, batch=batch)
    found, name = together(), f"{SYSTEMS:,} systems of {size} against one"
    first = [field[found.pairs[:, 0] < size] for field in vars(found).values()]
    expect_same(
        first, peers.neighbors_vesin(1.0, True, True)(small[:size], cells[0], True), True, name
    )
    del found
    ratio_at_most(name, together, partial(carom.neighbors, positions, 1.0, cell=side), 2)


def other_cells() -> None:
    positions, side = workloads.liquid()
    cube = partial(carom.neighbors, positions, 1.0, cell=side)
    skewed = partial(cube, cell=side * np.array([[1, 0, 0], [64, 1, 0], [-32, 128, 1]]))
    expect(skewed().pairs, cube().pairs, "a skewed basis")
    ratio_at_most("a skewed basis against the cube's", skewed, cube, 1.5)
    two_threads("100,000 atoms", lambda workers: cube(workers=workers))

    sheared, cell = positions @ SHEAR, side * SHEAR
    spheres = partial(carom.sphere_pairs, sheared, 0.5, period=cell)
    expect(spheres(), carom.neighbors(sheared, 1.0, cell=cell).pairs, "spheres in a triclinic cell")
    upright = partial(carom.sphere_pairs, positions, 0.5, period=side)
    ratio_at_most("sphere_pairs, triclinic against cubic", spheres, upright, 3)
