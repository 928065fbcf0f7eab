"""Workloads for contacts and continuous collision, and the same jobs in ipctk."""

from fractions import Fraction
from typing import Any

import numpy as np

from benchmarks.workloads import DATA, Array

Motion = tuple[Array, Array, Array]  # start, end and faces


def rolled_cloth(n: int = 224, seed: int = 0) -> Motion:
    """A sheet rolled six times: free at the start, then its layers cross."""
    i, j = np.divmod(np.arange(n * n), n)
    jitter = np.random.default_rng(seed).uniform(-0.2, 0.2, (2, n * n))
    s, z = (i + jitter[0]) / (n - 1), (j + jitter[1]) / (n - 1) * 8
    turn, radius = 12 * np.pi * s, 0.3 + 0.3 * s
    start = np.c_[radius * np.cos(turn), radius * np.sin(turn), z]
    radius = radius + 0.03 * np.sin(4.5 * turn) * np.sin(3 * z)
    end = np.c_[radius * np.cos(turn + 0.02), radius * np.sin(turn + 0.02), z + 0.01]
    a = np.flatnonzero((i < n - 1) & (j < n - 1))
    return start, end, np.vstack([np.c_[a, a + n, a + n + 1], np.c_[a, a + n + 1, a + 1]])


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


def _collision_mesh(vertices: Array, faces: Array) -> Any:
    import ipctk

    faces = faces.astype(np.int32)
    return ipctk.CollisionMesh(vertices, ipctk.edges(faces), faces)


def step_ipctk(start: Array, end: Array, faces: Array) -> float:
    """The additive pipeline, which is ipctk's fastest."""
    import ipctk

    mesh, found = _collision_mesh(start, faces), ipctk.Candidates()
    found.build(mesh, start, end, broad_phase=ipctk.LBVH())
    return found.compute_collision_free_stepsize(
        mesh, start, end, narrow_phase_ccd=ipctk.AdditiveCCD()
    )


def collisions_ipctk(vertices: Array, faces: Array, within: float) -> int:
    """ipctk's own search and filter by distance, with nothing copied into Python."""
    import ipctk

    found = ipctk.NormalCollisions()
    found.build(_collision_mesh(vertices, faces), vertices, within, broad_phase=ipctk.LBVH())
    return len(found)


def contacts_ipctk(vertices: Array, faces: Array, within: float) -> tuple[Array, Array]:
    """Candidates filtered by distance, in order: (vertex, face), and the four ends of two edges."""
    import ipctk

    mesh, found = _collision_mesh(vertices, faces), ipctk.Candidates()
    found.build(mesh, vertices, within / 2 * 1.001)
    edges = np.sort(mesh.edges, axis=1).tolist()
    vertex_face = [
        (pair.vertex_id, pair.face_id)
        for pair in found.fv_candidates
        if ipctk.point_triangle_distance(vertices[pair.vertex_id], *vertices[faces[pair.face_id]])
        <= within**2
    ]
    ends = [sorted([edges[pair.edge0_id], edges[pair.edge1_id]]) for pair in found.ee_candidates]
    edge_edge = [a + b for a, b in ends if ipctk.edge_edge_distance(*vertices[a + b]) <= within**2]
    return np.reshape(sorted(vertex_face), (-1, 2)), np.reshape(sorted(edge_edge), (-1, 4))
