"""Inputs that no split can balance overflow no stack."""

import numpy as np
import pytest

import carom
from tests.samples import soup, surface

TRIANGLE = np.array([[1.0, 0, 0], [2, 0, 0], [1, 1, 0]])
BLADE = [[1.2, 0.2, -1], [1.2, 0.2, 1], [1.3, 0.2, 1]]


def test_a_million_identical_faces():
    count = 1_000_000
    mesh = carom.Mesh(TRIANGLE, np.tile([0, 1, 2], (count, 1)), solid=False)
    blade, above = surface(BLADE), [[1.25, 0.25, 3]]
    assert carom.collides(mesh, mesh)
    assert carom.intersections(mesh, blade).pairs[:, 0].tolist() == list(range(count))
    assert carom.distance(mesh, blade.at(position=[0, 0, 3])).distance == pytest.approx(2)
    assert carom.closest_points(mesh, above).distance == pytest.approx([3])
    assert carom.raycast(mesh, above, [0, 0, -1]).distance == pytest.approx([3])
    with pytest.raises(carom.TooManyPairs):
        carom.intersections(mesh, mesh, max_pairs=1000)
    mesh.update(TRIANGLE + [0, 0, 5])
    assert not carom.collides(mesh, blade)


@pytest.mark.parametrize(("ratio", "count"), [(4, 500), (1.01, 60_000)])
def test_nested_faces_whose_sizes_grow_exponentially(ratio, count):
    sizes = 2.0**90 * float(ratio) ** -np.arange(count)
    # Parallel, each round the same axis, so that every box holds all the smaller ones.
    faces = sizes[:, None, None] * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    mesh, least = surface(faces), sizes[-1]
    needle = surface([[0, 0, 0], [2.0**91] * 3, [2.0**91] * 3])
    assert len(carom.intersections(mesh, needle)) == count
    assert carom.raycast(mesh, [[0, 0, 0]], [1, 1, 1]).face.tolist() == [count - 1]
    assert carom.closest_points(mesh, [[0, 0, 0]]).distance[0] / least == pytest.approx(3**-0.5)
    gap = carom.distance(mesh, surface(np.zeros((3, 3))))
    assert (gap.face_a, gap.distance / least) == (count - 1, pytest.approx(3**-0.5))


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_faces_and_boxes_in_a_row_whose_sizes_double(method):
    faces = 2.0 ** np.arange(-1000, 95)[:, None, None] * TRIANGLE
    chain = [[k, k + 1] for k in range(len(faces) - 1)]
    boxes = np.stack([faces.min(axis=1), faces.max(axis=1)], axis=1)
    assert carom.box_pairs(boxes, method=method).tolist() == chain
    mesh = carom.Mesh(*soup(faces))
    assert len(carom.intersections(mesh, mesh, method=method)) == len(faces) + 2 * len(chain)
    assert len(carom.self_intersections(mesh, method=method)) == 0
