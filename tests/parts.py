"""Machine parts for the tests of clashes."""

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from tests.samples import pose, posed


def turned_part(outline, facets=48, needles=False):
    """The solid that an anticlockwise outline of (radius, z) sweeps round the z axis."""
    (radii, heights), count = np.transpose(outline), len(outline)
    i, j = np.divmod(np.arange(facets * count), count)
    angles = 2 * np.pi * i / facets
    vertices = np.column_stack([radii[j] * np.cos(angles), radii[j] * np.sin(angles), heights[j]])
    a, b, c, d = (
        (i + p) % facets * count + (j + q) % count for p, q in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    return vertices, faces if needles else faces[(radii[j][faces] == 0).sum(axis=1) < 2]


def tube(inner, outer, low, high, facets=48, needles=False):
    """With an inner radius of 0 it is a pin, and `needles` keeps its zero-area faces."""
    return turned_part([(inner, low), (outer, low), (outer, high), (inner, high)], facets, needles)


def sheet(origin, u, v, steps=4):
    """An open parallelogram, as a grid."""
    i, j = np.divmod(np.arange((steps + 1) ** 2), steps + 1)
    vertices = origin + np.outer(i / steps, u) + np.outer(j / steps, v)
    first = np.flatnonzero((i < steps) & (j < steps))[:, None]
    quads = first + np.array([0, steps + 1, steps + 2, 1])
    return vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def some_pose(seed, reach=100):
    random = np.random.default_rng(seed)
    return pose(Rotation.random(rng=random).as_matrix(), random.uniform(-reach, reach, 3))


def saved(arrays, matrix):
    """A mesh as an STL file would hold it after a move."""
    return carom.Mesh(posed(arrays[0], matrix).astype(np.float32), arrays[1])


def scene_of(*bodies):
    scene = carom.Scene()
    for body in bodies:
        scene.add(carom.Mesh(*body) if isinstance(body, tuple) else body)
    return scene
