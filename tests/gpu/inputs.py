"""Seeded inputs for the tests of the GPU back end."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests.samples import pose, soup

FULL_SIZE = 100_000


def lattice_mesh(seed, faces=60, size=3, shared=True):
    """Among small integers faces touch, share planes, repeat and collapse."""
    random = np.random.default_rng(seed)
    if not shared:
        return carom.Mesh(*soup(random.integers(0, size + 1, (faces, 3, 3))))
    vertices = random.integers(0, size + 1, (faces, 3)).astype(float)
    return carom.Mesh(vertices, random.integers(0, faces, (faces, 3)))


def lattice_poses(seed, count, reach=3):
    """Quarter turns and mirrors, at whole offsets."""
    random = np.random.default_rng(seed)
    turns = [random.permutation(np.eye(3)) * random.choice([-1, 1], 3) for _ in range(count)]
    return np.array([pose(turn, random.integers(-reach, reach + 1, 3)) for turn in turns])


def random_poses(seed, count, reach, strain=0.0):
    random = np.random.default_rng(seed)
    linear = workloads.rotations(random, count) + random.normal(0, strain, (count, 3, 3))
    return workloads.matrices((linear, random.uniform(-reach, reach, (count, 3))))


def ring(steps=16, **options):
    return carom.Mesh(*torus(steps), **options)


def ball(radius=1.0, subdivisions=2, **options):
    vertices, faces = sphere(subdivisions)
    return carom.Mesh(vertices * radius, faces, **options)


def tangled_ring(steps, phase=0.0):
    """(vertices, faces) of a torus whose tube passes through itself in places."""
    vertices, faces = torus(steps)
    waves = np.sin(5 * vertices[:, [2, 0, 1]] + phase) * (1 + np.sin(9 * vertices))
    return vertices + 0.2 * waves, faces


def empty_mesh():
    return carom.Mesh(np.empty((0, 3)), np.empty((0, 3), int))


def slanted_rod(sides=24):
    """A closed prism of long slivers, whose tree has oriented nodes."""
    angles = np.arange(sides) * 2 * np.pi / sides
    rim = np.column_stack([0.1 * np.cos(angles), 0.1 * np.sin(angles), np.zeros(sides)])
    hull = ConvexHull(np.vstack([rim - [0, 0, 1.5], rim + [0, 0, 1.5]]))
    return carom.Mesh(Rotation.from_rotvec([0.6, 0.7, 0.1]).apply(hull.points), hull.simplices)


def small_turns(seed, count):
    return Rotation.from_rotvec(np.random.default_rng(seed).normal(0, 0.4, (count, 3))).as_matrix()
