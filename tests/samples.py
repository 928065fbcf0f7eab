"""Small inputs that tests share."""

import itertools
import os
import subprocess
import sys

import numpy as np

import carom

CUBE_FACES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def box_arrays(lower, upper):
    return np.array(list(itertools.product(*zip(lower, upper, strict=True))), float), CUBE_FACES


def box(lower=(-0.5,) * 3, upper=(0.5,) * 3, **options):
    return carom.Mesh(*box_arrays(lower, upper), **options)


def l_prism():
    """A closed L, 4 by 4 by 2, with the notch at x, y > 2."""
    outline = [(0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)]
    vertices = [(x, y, z) for z in (0, 2) for x, y in outline]
    faces = [f for k in range(1, 5) for f in ((0, k + 1, k), (6, 6 + k, 7 + k))]
    for k in range(6):
        following = (k + 1) % 6
        faces += [(k, following, following + 6), (k, following + 6, k + 6)]
    return np.array(vertices, float), np.array(faces)


def joined(*meshes):
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    faces = [faces + offset for (_, faces), offset in zip(meshes, offsets, strict=False)]
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces)


def soup(triangles):
    """(vertices, faces) in which no two faces share a vertex number."""
    vertices = np.reshape(triangles, (-1, 3)).astype(float)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def surface(triangles):
    return carom.Mesh(*soup(triangles), solid=False)


def pose(linear=None, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) if linear is None else linear, shift
    return matrix


def posed(vertices, matrix):
    """World coordinates by the documented formula."""
    x, y, z = np.transpose(vertices)
    return np.stack([((m[0] * x + m[1] * y) + m[2] * z) + m[3] for m in matrix[:3]], axis=1)


def lattice(shape, size=3):
    """Arrays of small integers, among which triangles touch, share planes and collapse."""
    from hypothesis import strategies as st  # the tests for a GPU run without it
    from hypothesis.extra.numpy import arrays

    return arrays(np.int64, shape, elements=st.integers(0, size), fill=st.nothing())


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
