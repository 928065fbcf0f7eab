"""Seeded workloads, as NumPy arrays of float64 and int64.

Boxes are (lower, upper), meshes are (vertices, faces), and poses are (rotations, positions).
"""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

import carom
from carom.cli.models import sphere

Array = np.ndarray
Boxes = Mesh = Poses = tuple[Array, Array]

DATA = Path(os.environ.get("CAROM_DATA", "data"))


# ---- boxes and spheres
def _around(centres: Array, halves: Array | float) -> Boxes:
    return centres - halves, centres + halves


def boxes_stadium(seed: int = 0) -> Boxes:
    """20,000 cubes of side 4, centres uniform in [0,150]^3, plus 3 coincident ones at 9000."""
    crowd = np.random.default_rng(seed).uniform(0, 150, (20_000, 3))
    centres = np.vstack([crowd, np.full((3, 3), 9000.0)])
    return _around(centres, 2)


def boxes_uniform(n: int = 1_000_000, dim: int = 3, seed: int = 0) -> Boxes:
    """Sides U[0.5,1.5], centres uniform in a cube of side (2^dim n/3)^(1/dim): about 1.5n pairs."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, (2**dim * n / 3) ** (1 / dim), (n, dim))
    halves = rng.uniform(0.5, 1.5, (n, dim)) / 2
    return _around(centres, halves)


def boxes_clustered(n: int = 200_000, seed: int = 0) -> Boxes:
    """50 Gaussian clusters (sigma 5..25) in [0,1000]^3; size lognormal(0, 0.8) times U[0.5,1.5]."""
    rng = np.random.default_rng(seed)
    middles, sigma = rng.uniform(0, 1000, (50, 3)), rng.uniform(5, 25, 50)
    k = rng.integers(0, 50, n)
    centres = middles[k] + rng.normal(size=(n, 3)) * sigma[k, None]
    halves = rng.lognormal(0.0, 0.8, (n, 1)) * rng.uniform(0.5, 1.5, (n, 3)) / 2
    return _around(centres, halves)


def boxes_query(n: int = 1_000_000, m: int = 8_000, seed: int = 0) -> tuple[Boxes, Boxes]:
    """(queries with sides U[0.5,1.5], static boxes with sides U[2,6]), centres in [0,100]^3."""
    rng = np.random.default_rng(seed)
    queries = _around(rng.uniform(0, 100, (n, 3)), rng.uniform(0.5, 1.5, (n, 3)) / 2)
    static = _around(rng.uniform(0, 100, (m, 3)), rng.uniform(2, 6, (m, 3)) / 2)
    return queries, static


def hard_distributions(n: int = 200_000, seed: int = 0) -> dict[str, Array]:
    """(n,6) boxes: uniform ones, then the kinds on which a grid, a sweep or float32 does badly."""
    rng = np.random.default_rng(seed)
    uniform = np.hstack(boxes_uniform(n, seed=seed))
    centres = (uniform[:, :3] + uniform[:, 3:]) / 2
    halves = (uniform[:, 3:] - uniform[:, :3]) / 2

    def boxes(centres: Array, halves: Array) -> Array:
        return np.hstack(_around(centres, halves))

    def with_rows(rows: Array) -> Array:
        return np.vstack([rows, uniform[len(rows) :]])

    def rods(length: float, width: float) -> Array:
        sides = np.where(np.arange(3) == rng.integers(0, 3, (n, 1)), length, width)
        return boxes(rng.uniform(0, 1, (n, 3)), sides / 2)

    levels = ((5, 1e9), (6, 1e6), (7, 1e3))
    nested = sum(rng.uniform(0, size, (k, 3))[rng.integers(0, k, n)] for k, size in levels)
    outliers = boxes(rng.normal(size=(5, 3)) * centres.max() * 1e6, halves[:5])
    found = {
        "uniform": uniform,
        "teapot in a stadium": with_rows(outliers),
        "clusters within clusters": boxes(nested + centres / 6, halves),
        "six decades of sizes": boxes(centres, 2.5 * 10 ** rng.uniform(-6, 0, (n, 1))),
        "one box holds all": with_rows(boxes(centres[:1], 2 * centres.max())),
        "one infinite box": with_rows(boxes(centres[:1], np.inf)),
        "small cluster at 1e9": uniform * 1e-3 + 1e9,
        "short rods, all ways": rods(0.1, 2e-4),
        "long rods, all ways": rods(1.0, 1e-6),
    }
    for axis, along in zip("xyz", np.eye(3), strict=True):
        on_plane = rng.uniform(0, (4 * n / 3) ** 0.5, (n, 3)) * (1 - along)
        found[f"plane across {axis}"] = boxes(on_plane, halves)
        found[f"line along {axis}"] = boxes(rng.uniform(0, n / 1.5, (n, 3)) * along, halves)
    found["parallel rods"] = boxes(rng.uniform(0, 1, (n, 3)), np.array([1e-3, 0.5, 1e-3]))
    return found


def spheres(n: int = 1_000_000, seed: int = 0) -> tuple[Array, float]:
    """(centres, radius 0.5), uniform in a cube of side (4 pi n/9)^(1/3): about 1.5n pairs."""
    return np.random.default_rng(seed).uniform(0, (4 * np.pi * n / 9) ** (1 / 3), (n, 3)), 0.5


def liquid(n: int = 100_000, seed: int = 0) -> tuple[Array, float]:
    """(centres, side of their periodic cube), with about 45 others within 1 of each."""
    side = (4 * np.pi * n / 135) ** (1 / 3)
    return np.random.default_rng(seed).uniform(0, side, (n, 3)), side


# ---- meshes
def load_mesh(name: str) -> Mesh:
    """One of the public meshes. Unlike `carom.load`, it fans even a concave polygon of an OBJ."""
    (path,) = (DATA / "meshes").glob(f"{name}.*")
    if path.suffix == ".ply":
        mesh = carom.load(path)
        return mesh.vertices.copy(), mesh.faces.copy()
    vertices, faces = [], []
    for words in map(str.split, path.read_text(errors="replace").splitlines()):
        if words[:1] == ["v"]:
            vertices.append([float(word) for word in words[1:4]])
        elif words[:1] == ["f"]:
            numbers = [int(word.split("/")[0]) for word in words[1:]]
            first, *rest = [k - 1 if k > 0 else len(vertices) + k for k in numbers]
            faces += [[first, *edge] for edge in itertools.pairwise(rest)]
    return np.array(vertices, np.float64), np.array(faces, np.int64)


def unit_diagonal(mesh: Mesh) -> Mesh:
    """Centre the bounding box on the origin and scale its diagonal to 1."""
    vertices, faces = mesh
    lower, upper = vertices.min(0), vertices.max(0)
    return (vertices - (lower + upper) / 2) / np.linalg.norm(upper - lower), faces


def bunny_and_armadillo() -> list[Mesh]:
    return [unit_diagonal(load_mesh(name)) for name in ("stanford-bunny", "armadillo")]


def shells(gap: float = 0.005) -> tuple[Mesh, Mesh]:
    """Two concentric spheres of 20,480 triangles that never touch: close, parallel surfaces."""
    vertices, faces = sphere(5)
    return (vertices, faces), (vertices * (1 - gap), faces)


TETRAHEDRON = (
    np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 2,
    np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]),
)


def tetrahedra(centres: Array) -> Mesh:
    """One mesh with a shell round each centre."""
    vertices, faces = TETRAHEDRON
    firsts = 4 * np.arange(len(centres))[:, None, None]
    return (centres[:, None] + vertices).reshape(-1, 3), (firsts + faces).reshape(-1, 3)


def waving(vertices: Array, time: float) -> Array:
    """Vertices of a unit-diagonal mesh under a travelling wave of amplitude 0.02."""
    return vertices + 0.02 * np.sin(12 * np.roll(vertices, 1, axis=1) + time)


# ---- points and rays
def points_around(vertices: Array, n: int = 100_000) -> Array:
    """Uniform in the box of a centred mesh, scaled by 1.2."""
    return np.random.default_rng(0).uniform(1.2 * vertices.min(0), 1.2 * vertices.max(0), (n, 3))


def rays_toward(vertices: Array, n: int = 100_000) -> tuple[Array, Array]:
    """From the unit sphere toward points that are uniform in the mesh's box."""
    rng = np.random.default_rng(0)
    origins = rng.normal(size=(n, 3))
    origins /= np.linalg.norm(origins, axis=1, keepdims=True)
    directions = rng.uniform(vertices.min(0), vertices.max(0), (n, 3)) - origins
    return origins, directions / np.linalg.norm(directions, axis=1, keepdims=True)


# ---- poses
def matrices(poses: Poses) -> Array:
    """As (n, 4, 4)."""
    out = np.tile(np.eye(4), (len(poses[0]), 1, 1))
    out[:, :3, :3], out[:, :3, 3] = poses
    return out


def _units(rng: np.random.Generator, n: int, dim: int = 3) -> Array:
    x = rng.normal(size=(n, dim))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def rotations(rng: np.random.Generator, n: int) -> Array:
    """(n,3,3) uniform rotations."""
    w, x, y, z = _units(rng, n, 4).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.array(rows).transpose(2, 0, 1).copy()


def near_contact_poses(fixed: Array, moving: Array, n: int = 1000, seed: int = 0) -> Poses:
    """Poses of the moving vertices, scattered about first contact. Both sets have unit diagonal.

    Contact along a random axis is estimated from two 128x128 height maps; the offset from it
    is N(0, 0.01) for even poses (grazes and near misses) and N(0, 0.15) for odd ones.
    """
    rng, side = np.random.default_rng(seed), 128
    turns, frames = rotations(rng, n), rotations(rng, n)
    offset = rng.normal(size=n) * np.where(np.arange(n) % 2, 0.15, 0.01) - 0.004

    def heights(points: Array, sign: int) -> Array:
        cell = np.clip(((points[:2] + 0.5) * side).astype(np.int64), 0, side - 1)
        highest = np.full(side * side, -np.inf)
        np.maximum.at(highest, cell[0] * side + cell[1], sign * points[2])
        return highest

    contact = [
        (heights(frame @ fixed.T, 1) + heights(frame @ turn @ moving.T, -1)).max()
        for frame, turn in zip(frames, turns, strict=True)
    ]
    return turns, frames[:, 2] * (contact + offset)[:, None]


def poses_along(start: Array, end: Array, times: Array) -> Array:
    """(n,4,4) on the way between two rigid poses: a straight line, and a turn the short way."""
    turns = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], end[:3, :3]]))(times).as_matrix()
    return matrices((turns, start[:3, 3] + np.outer(times, end[:3, 3] - start[:3, 3])))


def scene_frames(frames: int = 10, n: int = 180, side: float = 16.7, seed: int = 0) -> list[Poses]:
    """Independent random poses for n tori: about 100 touching pairs a frame, no coherence."""
    rng = np.random.default_rng(seed)
    return [(rotations(rng, n), rng.uniform(0, side, (n, 3))) for _ in range(frames)]


# ---- deforming meshes
def sheet(n: int) -> Mesh:
    """A unit square of n*n vertices in the plane z = 0, centred on the origin."""
    i, j = np.divmod(np.arange(n * n), n)
    a = np.flatnonzero((i < n - 1) & (j < n - 1))
    vertices = np.c_[i / (n - 1) - 0.5, j / (n - 1) - 0.5, np.zeros(n * n)]
    return vertices, np.vstack([np.c_[a, a + n, a + n + 1], np.c_[a, a + n + 1, a + 1]])


def crumpling(vertices: Array, frames: int = 200, seed: int = 0) -> Iterator[Array]:
    """A sheet, folded by one shear wave after another while it is squeezed into a ball."""
    rng = np.random.default_rng(seed)
    for _ in range(frames // 10):
        along, across, _ = rotations(rng, 1)[0]
        waves, phase = rng.uniform(6, 14), rng.uniform(0, 2 * np.pi)
        for _ in range(10):
            shear = 0.012 * np.sin(waves * vertices @ along + phase)
            vertices = vertices + shear[:, None] * across
            vertices = vertices / (1 + 0.04 * np.linalg.norm(vertices, axis=1, keepdims=True))
            yield vertices


def cone(n: int, height: float, base: bool = False) -> Mesh:
    """A fan of n triangles round one vertex, which is a disc at height 0, and perhaps its base."""
    k = np.arange(n)
    rim = np.c_[np.cos(2 * np.pi * k / n), np.sin(2 * np.pi * k / n), np.zeros(n)]
    fans = [np.c_[np.full(n, n), k, (k + 1) % n], np.c_[np.full(n, n + 1), (k + 1) % n, k]]
    return np.vstack([rim, [0, 0, height], [0, 0, 0]]), np.vstack(fans[: 1 + base])


# ---- convex shapes and a robot
def convex_poses(n: int = 5000, seed: int = 0) -> Poses:
    """Poses of the second of two unit-size convex shapes, centres 0.5..2 apart."""
    rng = np.random.default_rng(seed)
    return rotations(rng, n), _units(rng, n) * rng.uniform(0.5, 2, (n, 1))


def hull_points(n: int = 64, seed: int = 0) -> Array:
    """n points on an ellipsoid, all of them extreme."""
    return _units(np.random.default_rng(seed), n) * [0.8, 0.6, 0.5]


def arm_poses(n: int, links: int = 7, seed: int = 0) -> Array:
    """(n,links,4,4) for random angles of joints that turn about z and y by turns, 0.4 apart."""
    angles, frames = np.random.default_rng(seed).uniform(-2.2, 2.2, (links, n)), [np.eye(4)]
    for link, angle in enumerate(angles):
        i, j = (2, 0) if link % 2 else (0, 1)
        joint = np.tile(np.eye(4), (n, 1, 1))
        joint[:, i, i] = joint[:, j, j] = np.cos(angle)
        joint[:, j, i], joint[:, i, j] = np.sin(angle), -np.sin(angle)
        joint[:, 2, 3] = 0.4 * (link > 0)
        frames.append(frames[-1] @ joint)
    return np.stack(frames[1:], axis=1)
