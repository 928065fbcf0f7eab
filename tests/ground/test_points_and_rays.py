import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from tests.ground.twins import KINDS, TILTED, random_poses, terrain_mesh, terrain_triangles, twins
from tests.queries.point_reference import box_distance, distances_to_faces
from tests.samples import posed

FRAMES = np.eye(4), TILTED


def signed_to_voxels(cells, size, points):
    """To the nearest full cell from outside, and to the nearest empty one from inside."""
    full = {*map(tuple, cells)}
    empty = {*itertools.product(range(cells.min() - 1, cells.max() + 2), repeat=3)} - full

    def nearest(chosen):
        gaps = [box_distance(size / 2, points - (np.array(x) + 0.5) * size) for x in chosen]
        return np.maximum(np.min(gaps, axis=0), 0)

    return np.where(nearest(full) > 0, nearest(full), -nearest(empty))


def expected_signed(kind, points):
    shape, twin_at = twins(kind)
    if kind == "points":
        return (np.linalg.norm(points[:, None] - shape.vertices, axis=2) - shape.radius).min(axis=1)
    if kind == "curves":
        start, end = shape.vertices[shape.edges.T]
        offsets, ways = points[:, None] - start, end - start
        shares = ((offsets * ways).sum(axis=2) / (ways**2).sum(axis=1).clip(1e-9)).clip(0, 1)
        return np.linalg.norm(offsets - shares[..., None] * ways, axis=2).min(axis=1) - shape.radius
    if kind == "voxels":
        return signed_to_voxels(shape.indices, shape.size, points)
    return carom.signed_distance(twin_at(np.eye(4)), points)


@pytest.mark.parametrize("kind", KINDS)
def test_points(kind):
    shape, own = twins(kind)[0], random_poses(0, 1500, -1, 7)[:, :3, 3]
    expected = expected_signed(kind, own)
    assert (expected < 0).sum() > 15
    for frame in FRAMES:
        placed, points = shape.at(frame), posed(own, frame)
        assert_allclose(carom.signed_distance(placed, points), expected, atol=1e-11)
        assert_array_equal(carom.contains(placed, points), expected <= 0)
        found = carom.closest_points(placed, points)
        assert_allclose(found.distance, abs(expected), atol=1e-11)
        assert_allclose(np.linalg.norm(found.point - points, axis=1), found.distance, atol=1e-11)
        assert_allclose(np.linalg.norm(found.normal, axis=1), 1)
        rise = ((points - found.point) * found.normal).sum(axis=1)
        assert (rise * expected >= -1e-9).mean() > 0.9  # a sharp crease has the normal of one face
        for k in range(40):
            assert carom.signed_distance(placed, points[k]) == pytest.approx(expected[k], abs=1e-11)
            assert carom.contains(placed, points[k]) == (expected[k] <= 0)
            assert carom.closest_points(placed, points[k]).face == found.face[k]
    poses = random_poses(1, len(own))
    points = np.einsum("nij,nj->ni", poses[:, :3, :3], own) + poses[:, :3, 3]
    assert_allclose(carom.signed_distance(shape.at(poses), points), expected, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_rays(kind):
    (shape, twin_at), rng = twins(kind), np.random.default_rng(2)
    own, directions = random_poses(3, 2000)[:, :3, 3], rng.normal(size=(2000, 3))
    for frame in FRAMES:
        placed, origins, scene = shape.at(frame), posed(own, frame), carom.Scene()
        scene.add(carom.Sphere(1).at(position=[0, 0, 1e4]))
        scene.add(placed)
        found = carom.raycast(placed, origins, directions, max_distance=99)
        expected = carom.raycast(twin_at(frame), origins, directions, max_distance=99)
        # A ray in a twin's cube meets the sides that are buried.
        rows = ~carom.contains(placed, origins) | (kind != "voxels")
        assert np.isfinite(expected.distance[rows]).sum() > 30
        assert_allclose(found.distance[rows], expected.distance[rows], atol=1e-9)
        assert_allclose(found.normal[rows], expected.normal[rows], atol=1e-7)
        if kind == "points":
            assert_array_equal(found.face, expected.body)
        elif kind == "field":
            assert_array_equal(found.face, np.where(expected.face < 96, expected.face, -1))
        among = carom.raycast(scene, origins, directions, max_distance=99)
        assert_array_equal(among.distance, found.distance)
        assert_array_equal(among.face, found.face)


@pytest.mark.parametrize("kind", KINDS)
def test_a_distance_field(kind):
    field = carom.DistanceField(twins(kind)[0], resolution=24)
    points = random_poses(4, 500)[:, :3, 3]
    assert abs(field(points) - expected_signed(kind, points)).max() <= field.error < 0.5


@pytest.mark.parametrize("size", [1, 0.1, 1e-200, 1e20])
def test_a_block_of_voxels_has_no_inner_sides(size):
    cells = np.argwhere(np.ones((5, 5, 5))) - 2
    block = carom.Voxels(np.vstack([cells, cells[::3]]), size)
    steps = np.argwhere(np.ones((15, 15, 15))) / 2 - 3
    expected = box_distance(2.5, steps - 0.5)
    assert_array_equal(carom.contains(block, steps * size), expected <= 0)
    signed = carom.signed_distance(block, steps * size)
    assert_allclose(signed / size, expected, atol=1e-12)
    assert_array_equal(np.sign(signed), np.sign(expected))
    assert carom.closest_points(block, steps * size).face.max() < len(cells)
    inner = steps[expected <= 0]
    hits = carom.raycast(block, inner * size, [1, 0, 0])
    on_surface = expected[expected <= 0] == 0
    assert_allclose(hits.distance / size, np.where(on_surface, 0, 3 - inner[:, 0]), atol=1e-12)
    assert (hits.normal[~on_surface] == [1, 0, 0]).all()
    assert carom.collides(block, carom.Sphere(0).at(position=inner * size)).all()
    down = carom.raycast(block, (inner * [1, 1, 0] + [0, 0, 9]) * size, [0, 0, -1])
    assert_allclose(down.distance / size, 6)
    assert (down.normal == [0, 0, 1]).all()


@pytest.mark.parametrize("scale", [1, 2.0**-600, 2.0**80])
def test_a_height_field_on_a_lattice(scale):
    heights = np.random.default_rng(5).integers(0, 3, (4, 5))
    field, mesh = carom.HeightField(heights * scale, scale), terrain_mesh(heights, 1)
    points = np.argwhere(np.ones((11, 13, 13))) / 2 - [1, 1, 3]
    expected = carom.signed_distance(mesh, points)
    assert_array_equal(carom.contains(field, points * scale), carom.contains(mesh, points))
    found = carom.signed_distance(field, points * scale)
    assert_allclose(found / scale, expected, atol=1e-12)
    assert_array_equal(np.sign(found), np.sign(expected))
    for direction in ([1, 0, 0], [0, 0, 1], [0, -1, 0], [1, 1, 0], [1, -1, 1]):
        hits = carom.raycast(field, points * scale, direction).distance
        assert_allclose(hits / scale, carom.raycast(mesh, points, direction).distance, atol=1e-12)


def test_the_numbers_of_a_height_fields_triangles():
    heights = np.random.default_rng(6).random((4, 6))
    field, triangles = carom.HeightField(heights, (2, 3)), terrain_triangles(heights, (2, 3))
    middles = triangles.mean(axis=1)
    assert_array_equal(carom.closest_points(field, middles).face, range(30))
    assert_array_equal(carom.raycast(field, middles + [0, 0, 5], [0, 0, -1]).face, range(30))
    above = middles + [0, 0, 3]
    assert_allclose(
        carom.signed_distance(field, above), distances_to_faces(triangles, above).min(1)
    )
    deep = carom.closest_points(field, [[1, 7, -1e12], [-2, 7, -1e12]])
    assert deep.distance.tolist() == [1, 2]
    assert deep.face.tolist() == [-1, -1]
    assert deep.point.tolist() == [[0, 7, -1e12]] * 2
    assert deep.normal.tolist() == [[-1, 0, 0]] * 2
    assert carom.raycast(field, [1, 7, -5], [0, 0, -1]).distance == np.inf
