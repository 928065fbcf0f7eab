import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from carom.io.polygons import triangulate

CONCAVE = {
    "dart": [(0, 0), (2, 1), (4, 0), (2, 4)],
    "comb": [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (0, 1)],
    "straight corners": [(0, 0), (1, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)],
    "repeated corner": [(0, 0), (2, 1), (2, 1), (4, 0), (2, 4)],
    "hole": [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)],
}


def split(points):
    return triangulate(points, np.arange(len(points)), np.array([len(points)]))


def assert_tiled(flat, faces):
    """Triangles that keep the outline and all turn its way cover each point of it once."""
    size = len(flat)
    assert len(faces) == size - 2
    edges = np.zeros((size, size), int)
    np.add.at(edges, (faces, np.roll(faces, -1, axis=1)), 1)
    outline = np.roll(np.eye(size, dtype=int), 1, axis=1)
    assert (edges - edges.T == outline - outline.T).all()
    (ax, ay), (bx, by) = (flat[faces[:, 1:]] - flat[faces[:, :1]]).transpose(1, 2, 0)
    areas = ax * by - ay * bx
    assert (areas >= 0).all()
    assert (areas == 0).sum() == (flat == np.roll(flat, 1, axis=0)).all(axis=1).sum()


@pytest.mark.parametrize("scale", [2.0**-600, 1, -1, 2.0**600])
@pytest.mark.parametrize("name", CONCAVE)
def test_concave_polygons_from_any_corner_in_any_plane(name, scale):
    for start in range(len(CONCAVE[name])):
        flat = np.roll(CONCAVE[name], start, axis=0)
        turn = Rotation.from_rotvec(np.multiply(start, [1, 2, 3]))
        assert_tiled(flat, split(scale * turn.apply(np.c_[flat, np.ones(len(flat))])))


def test_jagged_stars():
    generator = np.random.default_rng(0)
    for size in range(5, 60, 3):
        angles = np.linspace(0, 2 * np.pi, size, endpoint=False)
        flat = np.c_[np.cos(angles), np.sin(angles)] * generator.uniform(0.1, 1, (size, 1))
        assert_tiled(flat, split(np.c_[np.zeros(size), flat]))


def test_convex_and_collapsed_polygons_are_fans_in_file_order():
    points = np.array([[0, 0, 0], [0.1, 0.1, 0], [0.3, 0.3, 0], [0, 1, 0], [-1, 0, 0]])
    corners = np.array([0, 1, 2, 3, 4, 0, 1, 4, 3, 2, 1, 1, 1, 1])
    faces = triangulate(points, corners, np.array([5, 2, 3, 4]))
    assert faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 4], [4, 3, 2], [1, 1, 1], [1, 1, 1]]


def test_a_polygon_that_crosses_itself_keeps_its_count():
    assert len(split(np.random.default_rng(0).random((20, 3)))) == 18
