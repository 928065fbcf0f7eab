"""The meshes that the demo offers."""

import itertools

import numpy as np

from carom.io.loading import load
from carom.runtime.arrays import Float64Array, Int64Array
from carom.shapes.mesh import Mesh

RADIUS = 1.3  # of the ball that holds each model


def demo_model(name: str) -> Mesh:
    """The "torus", the "sphere" or the mesh in a file, centred and scaled to `RADIUS`."""
    if name in ("torus", "sphere"):
        vertices, faces = torus() if name == "torus" else sphere()
    else:
        mesh = load(name)
        vertices, faces = mesh.vertices - mesh.bounds.mean(axis=0), mesh.faces
    extent = np.linalg.norm(vertices[faces], axis=2).max()
    return Mesh(vertices * (RADIUS / extent if extent else 1.0), faces)


def torus(steps: int = 48) -> tuple[Float64Array, Int64Array]:
    """A ring of radius 1 and a tube of 0.3: steps² vertices and twice as many faces."""
    i, j = np.divmod(np.arange(steps * steps), steps)
    round_ring, round_tube = 2 * np.pi * i / steps, 2 * np.pi * j / steps
    radius = 1 + 0.3 * np.cos(round_tube)
    vertices = radius * np.cos(round_ring), radius * np.sin(round_ring), 0.3 * np.sin(round_tube)
    a, b, c, d = (
        (i + p) % steps * steps + (j + q) % steps for p, q in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    return np.column_stack(vertices), faces


def sphere(subdivisions: int = 2) -> tuple[Float64Array, Int64Array]:
    """A unit sphere: an icosahedron whose faces are split in four `subdivisions` times."""
    vertices, faces = _icosahedron()
    for _ in range(subdivisions):
        edges = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2))
        edges, numbers = np.unique(edges, axis=0, return_inverse=True)
        (a, b, c), (ab, bc, ca) = faces.T, numbers.reshape(-1, 3).T + len(vertices)
        faces = np.hstack([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]).T
        vertices = _normalised(np.vstack([vertices, vertices[edges].sum(axis=1)]))
    return vertices, faces


def _icosahedron() -> tuple[Float64Array, Int64Array]:
    golden = (1 + 5**0.5) / 2
    signs = itertools.product((-1, 1), (-1, 1), range(3))
    vertices = _normalised(np.array([np.roll([0, s, t * golden], k) for s, t, k in signs]))
    # A face is three mutual neighbours, in the one order of six that starts lowest and faces out.
    triples = np.array([t for t in itertools.permutations(range(12), 3) if t[0] == min(t)])
    corners = vertices[triples]
    adjacent = ((corners * np.roll(corners, 1, axis=1)).sum(axis=2) > 0).all(axis=1)
    return vertices, triples[adjacent & (np.linalg.det(corners) > 0)]


def _normalised(points: Float64Array) -> Float64Array:
    return points / np.linalg.norm(points, axis=1, keepdims=True)
