"""Points, curves, voxels and height fields, each beside the same solid made of other shapes."""

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from tests.samples import l_prism, pose

BASE = -300  # of a mesh that stands for a height field, far below all that is tested against it


def scene_of(shapes, centers, turns=None):
    """A function from a pose to a scene of shapes at those centres in that frame."""

    def at(matrix):
        scene = carom.Scene()
        for k, (shape, center) in enumerate(zip(shapes, centers, strict=True)):
            scene.add(shape.at(matrix @ pose(turns and turns[k].as_matrix(), center)))
        return scene

    return at


def terrain_triangles(heights, spacing):
    """(faces, 3, 3), in the documented order."""
    (rows, columns), (dx, dy) = np.shape(heights), np.broadcast_to(spacing, 2)
    return np.array(
        [
            [(x * dx, y * dy, heights[x][y]) for x, y in corners]
            for i in range(rows - 1)
            for j in range(columns - 1)
            for corners in (
                ((i, j), (i + 1, j), (i + 1, j + 1)),
                ((i, j), (i + 1, j + 1), (i, j + 1)),
            )
        ],
        float,
    )


def terrain_mesh(heights, spacing):
    """The terrain's faces first, and then a bottom and walls that close it."""
    top = terrain_triangles(heights, spacing)
    edges = {(tuple(x[k - 1]), tuple(x[k])) for x in top for k in range(3)}
    walls = []
    for a, b in sorted(edges):
        if (b, a) not in edges:
            walls += [(b, a, (*a[:2], BASE)), (b, (*a[:2], BASE), (*b[:2], BASE))]
    corners = np.vstack([top, top[:, ::-1] * [1, 1, 0] + [0, 0, BASE], walls]).reshape(-1, 3)
    return carom.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def strands(rng):
    """Ten of three edges, with some run backward, an edge of no length and an unused vertex."""
    walks = rng.uniform(0.5, 3.5, (10, 1, 3)) + rng.uniform(-0.8, 0.8, (10, 4, 3)).cumsum(axis=1)
    firsts = np.arange(40).reshape(10, 4)[:, :3].reshape(-1)
    edges = rng.permuted(np.c_[firsts, firsts + 1], axis=1)
    return np.vstack([*walks, [5, 5, 5], [3, 3, 3]]), np.vstack([edges, [40, 40]])


def twins(kind, seed=0):
    """A shape within about [0, 6]³, and a function that puts its twin at a pose."""
    rng = np.random.default_rng(seed)
    if kind == "points":
        centers, radii = rng.uniform(0, 6, (60, 3)), 1.5 * rng.random(60) ** 4
        radii[::7] = 0
        return carom.Points(centers, radius=radii), scene_of([*map(carom.Sphere, radii)], centers)
    if kind == "curves":
        vertices, edges = strands(rng)
        ways = np.diff(vertices[edges], axis=1)[:, 0]
        capsules = [carom.Capsule(0.35, length) for length in np.linalg.norm(ways, axis=1)]
        turns = [Rotation.align_vectors(x + [0, 0, not x.any()], [0, 0, 1])[0] for x in ways]
        twin_at = scene_of(capsules, vertices[edges].mean(axis=1), turns)
        return carom.Curves(vertices, edges, radius=0.35), twin_at
    if kind == "voxels":
        cells = np.vstack([rng.integers(0, 8, (50, 3)), np.argwhere(np.ones((4, 4, 3)))])
        cubes = [carom.Box([0.7] * 3)] * len(cells)
        return carom.Voxels(cells, 0.7), scene_of(cubes, (cells + 0.5) * 0.7)
    heights, spacing = rng.uniform(1, 4, (7, 9)), (1.0, 0.7)
    return carom.HeightField(heights, spacing), terrain_mesh(heights, spacing).at


def probes():
    vertices, faces = l_prism()
    vertices = (vertices - [2, 2, 1]) / 4
    return {
        "sphere": carom.Sphere(0.3),
        "box": carom.Box([0.3, 0.5, 2]),
        "cone": carom.Cone(0.4, 1),
        "hull": carom.Convex(vertices),
        "mesh": carom.Mesh(vertices, faces),
        "large mesh": carom.Mesh(8 * vertices, faces),
        "sheet": carom.Mesh(vertices, faces[:5]),
        "points": carom.Points(vertices, radius=0.05),
        "curves": carom.Curves(vertices, faces[::3, :2], radius=0.05),
        "voxels": carom.Voxels([[0, 0, 0], [1, 0, 0], [-1, 1, 2]], 0.2),
    }


def random_poses(seed, count, low=-2, high=8):
    """Every fifth is far below the rest."""
    rng = np.random.default_rng(seed)
    shifts = rng.uniform(low, high, (count, 3))
    shifts[::5, 2] -= rng.uniform(0, 50, len(shifts[::5]))
    return np.array([*map(pose, Rotation.random(count, rng=rng).as_matrix(), shifts)])


TILTED = pose(Rotation.from_rotvec([0.4, -0.9, 0.3]).as_matrix(), (30, -20, 10))
KINDS = "points", "curves", "voxels", "field"
