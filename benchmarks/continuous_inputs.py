"""Workloads for contacts and continuous collision."""

from fractions import Fraction

import numpy as np

from benchmarks.workloads import DATA, Array, sheet

Motion = tuple[Array, Array, Array]  # start, end and faces


def rolled_cloth(n: int = 224, seed: int = 0, turns: int = 6) -> Motion:
    """A rolled sheet: free at the start, then its layers cross."""
    i, j = np.divmod(np.arange(n * n), n)
    jitter = np.random.default_rng(seed).uniform(-0.2, 0.2, (2, n * n))
    s, z = (i + jitter[0]) / (n - 1), (j + jitter[1]) / (n - 1) * 8
    turn, radius = 2 * turns * np.pi * s, 0.3 + 0.05 * turns * s
    start = np.c_[radius * np.cos(turn), radius * np.sin(turn), z]
    radius = radius + 0.03 * np.sin(4.5 * turn) * np.sin(3 * z)
    end = np.c_[radius * np.cos(turn + 0.02), radius * np.sin(turn + 0.02), z + 0.01]
    return start, end, sheet(n)[1]


def aligned_sheets(n: int = 16) -> Motion:
    """A flat sheet falls through its own copy, vertex on vertex and edge on edge."""
    floor = np.c_[np.indices((n, n)).reshape(2, -1).T / (n - 1), np.zeros(n * n)]
    faces, up = sheet(n)[1], np.array([0, 0, 0.1])
    start, end = np.vstack([floor, floor + up]), np.vstack([floor, floor - 2 * up])
    return start, end, np.vstack([faces, faces + n * n])


def hair(strands: int = 500, edges: int = 32, seed: int = 0) -> Motion:
    """Wavy locks, 0.02 apart and 1 long, which sway into each other. It has edges for faces."""
    rng, side = np.random.default_rng(seed), int(np.ceil(strands**0.5))
    roots = np.c_[*np.divmod(np.arange(strands), side)] + rng.uniform(-0.2, 0.2, (strands, 2))
    s = np.linspace(0, 1, edges + 1)[:, None]
    start = np.pad(0.02 * roots[:, None], [(0, 0), (0, 0), (0, 1)])
    start = start + np.hstack([0.3 * s**2 + 0.02 * np.cos(20 * s), 0.02 * np.sin(20 * s), -s])
    end = start + s**2 * ([0.01, 0.005, 0] + rng.normal(0, 0.005, (strands, 1, 3)))
    firsts = np.arange(strands * (edges + 1)).reshape(strands, -1)[:, :-1].reshape(-1)
    return start.reshape(-1, 3), end.reshape(-1, 3), np.c_[firsts, firsts + 1]


def swarm(n: int = 100_000, seed: int = 0) -> Motion:
    """Small faces on a lattice, each of which flies to the opposite side of the scene."""
    rng, side = np.random.default_rng(seed), int(np.ceil(n ** (1 / 3)))
    centres = np.indices((side,) * 3).reshape(3, -1).T[:n, None] - (side - 1) / 2
    start = centres + rng.uniform(-0.2, 0.2, (n, 3, 3))
    end = start - 2 * centres + rng.uniform(-side / 4, side / 4, (n, 1, 3))
    return start.reshape(-1, 3), end.reshape(-1, 3), np.arange(3 * n).reshape(n, 3)


def ccd_queries(kind: str) -> tuple[Array, Array, Array]:
    """Start, end and truth of the sample queries of Wang et al., 'vertex-face' or 'edge-edge'."""
    rows = [
        [int(x) for x in line.split(",")]
        for path in sorted(DATA.glob(f"ccd/*/{kind}/*.csv"))
        for line in path.read_text().split()
    ]
    exact = [Fraction(row[k], row[k + 1]) for row in rows for k in (0, 2, 4)]
    numbers = [float(x) for x in exact]
    if numbers != exact:
        raise ValueError("a coordinate is not a float64, so the stored truth does not apply")
    points = np.reshape(numbers, (-1, 2, 4, 3))
    return points[:, 0].copy(), points[:, 1].copy(), np.array([row[6] for row in rows[::8]], bool)
