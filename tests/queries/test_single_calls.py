"""One pose, ray or point takes a shorter way than a batch, to the same answer."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from tests.parts import scene_of
from tests.samples import box, box_arrays, joined, pose

RING = carom.Mesh(*torus(8))
SHAPES = [
    RING,
    box((-0.1,) * 3, (0.1,) * 3),
    carom.Mesh(*joined(box_arrays([-1] * 3, [0.5] * 3), box_arrays([0] * 3, [1] * 3))),
    carom.Sphere(0.4),
    carom.Cylinder(0.3, 2),
    carom.Convex(RING.vertices),
    carom.HalfSpace([0, 0, 1], -0.5),
]
SCENES = [scene_of(RING, box().at(position=[2, 0, 0])), scene_of(RING, SHAPES[3]), carom.Scene()]
RNG = np.random.default_rng(0)
POINTS = RNG.normal(0, 0.8, (12, 3))
POSES = np.array([pose(Rotation.random(rng=RNG).as_matrix(), 2 * x) for x in POINTS])


def assert_same(singles, batch):
    if not dataclasses.is_dataclass(batch):
        np.testing.assert_array_equal(np.reshape(singles, batch.shape), batch, strict=True)
        return
    for field in dataclasses.fields(batch):
        assert_same([getattr(x, field.name) for x in singles], getattr(batch, field.name))


@pytest.mark.parametrize("a", SHAPES + SCENES, ids=repr)
@pytest.mark.parametrize("b", SHAPES[:-1], ids=repr)
def test_poses(a, b):
    for query, options in (
        (carom.collides, {}),
        (carom.collides, {"margin": 0.3}),
        (carom.distance, {}),
        (carom.distance, {"max_distance": 1}),
    ):
        singles = [query(a, b.at(x), **options) for x in POSES]
        assert_same(singles, query(a, b.at(POSES), **options))


@pytest.mark.parametrize("shape", SHAPES + SCENES, ids=repr)
def test_rays(shape):
    rays = 3 * POINTS, POINTS[::-1] - 3 * POINTS
    for limit in (np.inf, 2.0):
        singles = [carom.raycast(shape, *x, max_distance=limit) for x in zip(*rays, strict=True)]
        assert_same(singles, carom.raycast(shape, *rays, max_distance=limit))


@pytest.mark.parametrize("shape", SHAPES, ids=repr)
@pytest.mark.parametrize("query", [carom.closest_points, carom.signed_distance, carom.contains])
def test_points(shape, query):
    placed = shape.at(POSES[0] * [1, 1, 1, 0] + np.diag([0, 0, 0, 1]))
    assert_same([query(placed, x) for x in POINTS], query(placed, POINTS))
    assert_same([query(placed, x) for x in POINTS.tolist()], query(placed, POINTS))


def test_the_short_way_refuses_what_the_long_way_does():
    ball, floor = SHAPES[3], SHAPES[-1]
    for call in (
        lambda: carom.collides(ball, ball, margin=np.nan),
        lambda: carom.collides(ball, ball, workers=0),
        lambda: carom.collides(floor, floor),
        lambda: carom.distance(floor, floor),
        lambda: carom.distance(ball, ball, max_distance=-1.0),
        lambda: carom.raycast(ball, [0, 0, 0], [0, 0, 0]),
        lambda: carom.raycast(ball, [0, np.inf, 0], [0, 0, 1]),
        lambda: carom.closest_points(RING, [0, np.nan, 0]),
        lambda: ball.at(np.full((4, 4), np.nan)),
        lambda: ball.at(np.diag([1.0, 2, 1, 1])),
        lambda: RING.at(np.ones((4, 4))),
        lambda: RING.at(position=[0, 0, np.inf]),
    ):
        with pytest.raises(carom.InputError):
            call()


def test_a_placed_mesh_sees_an_update():
    cube = box()
    placed = cube.at(position=[3, 0, 0])
    assert not carom.collides(placed, box())
    cube.update(cube.vertices * 6)
    assert carom.collides(placed, box())


def test_a_pose_is_copied():
    matrix = pose(shift=[3, 0, 0])
    placed = SHAPES[3].at(matrix)
    matrix[0, 3] = 0
    assert not carom.collides(placed, SHAPES[3])


def small_meshes():
    rng, (corners, faces) = np.random.default_rng(1), box_arrays([-0.5] * 3, [0.5] * 3)
    spike = (
        np.vstack([np.zeros(3), np.eye(3)]),
        np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]),
    )
    flipped = np.vstack([faces[:1, ::-1], faces[1:]])
    yield from (spike, (corners, faces), (corners, faces[1:]), (corners, flipped))
    yield corners[faces].reshape(-1, 3), np.arange(36).reshape(12, 3)  # as in an STL file
    yield corners, np.vstack([faces, [0, 0, 1]])
    yield joined(spike, (spike[0] + 0.2, spike[1]))
    yield joined(spike, (-spike[0], spike[1]))
    for count in (1, 8, 9, 16):
        yield rng.normal(size=(48, 3)), rng.permutation(48).reshape(16, 3)[:count]


@pytest.mark.parametrize("arrays", list(small_meshes()))
@pytest.mark.parametrize("solid", [None, False, True])
def test_meshes_of_a_few_faces(arrays, solid):
    mesh, speck = carom.Mesh(*arrays, solid=solid), SHAPES[1].at(position=POINTS / 4)
    listed = carom.Mesh(*(np.asarray(x).tolist() for x in arrays), solid=solid)
    for each in (mesh, listed):
        singles = [carom.signed_distance(each, x) for x in POINTS / 2]
        assert_same(singles, carom.signed_distance(mesh, POINTS / 2))
        singles = [carom.distance(each, SHAPES[1].at(position=x)) for x in POINTS / 4]
        assert_same(singles, carom.distance(mesh, speck))
    np.testing.assert_equal([mesh.vertices, mesh.faces], arrays)


def test_a_mesh_of_a_few_faces_is_copied_and_checked():
    corners, faces = map(np.array, box_arrays([-0.5] * 3, [0.5] * 3))
    mesh = carom.Mesh(corners, faces)
    corners[5, 1], faces[3, 2] = np.nan, 8
    assert carom.contains(mesh, [0.4, 0.4, 0.4])[0]
    with pytest.raises(carom.InputError, match="vertex 5"):
        carom.Mesh(corners, mesh.faces)
    with pytest.raises(carom.InputError, match="face 3"):
        carom.Mesh(mesh.vertices, faces)
