import numpy as np
import pytest

import carom
from tests.ground.twins import KINDS, probes, random_poses, twins
from tests.queries.manifold_checks import least_per, poses_of, rows_per
from tests.samples import box

FLOORS = {
    "field": lambda: carom.HeightField(np.zeros((33, 33)), 0.125),
    "voxels": lambda: carom.Voxels(np.argwhere(np.ones((32, 32, 3))) - [0, 0, 3], 0.125),
}


@pytest.mark.parametrize("within", [0.0, 0.3])
@pytest.mark.parametrize("kind", KINDS)
def test_the_pairs_are_those_that_collide_and_the_points_are_on_them(kind, within):
    shape, poses = twins(kind)[0], random_poses(0, 150)
    for name, probe in probes().items():
        found = carom.manifolds(shape, probe.at(poses), within=within)
        least = least_per(found, len(poses))
        np.testing.assert_array_equal(least <= 0, carom.collides(shape, probe.at(poses)), name)
        near = carom.collides(shape, probe.at(poses), margin=within)
        np.testing.assert_array_equal(least < np.inf, near, name)
        step = found.distance[:, None] * found.normal
        np.testing.assert_allclose(found.point_b - found.point_a, step, atol=1e-9, err_msg=name)
        assert carom.signed_distance(shape, found.point_a).max() < 1e-9, name
        swapped = carom.manifolds(probe.at(poses), shape, within=within)
        np.testing.assert_array_equal(swapped.normal, -found.normal, name)


@pytest.mark.parametrize("kind", FLOORS)
@pytest.mark.parametrize("crate", [carom.Box([0.5, 0.4, 0.3]), None], ids=["box", "mesh"])
def test_a_crate_slides_over_a_flat_floor_on_four_upright_points(kind, crate):
    crate, random = crate or box([-0.25, -0.2, -0.15], [0.25, 0.2, 0.15]), np.random.default_rng(0)
    places = np.c_[random.uniform(1, 3, (200, 2)), np.full(200, 0.149)]
    places[::2, :2] = np.round(8 * places[::2, :2]) / 8
    found = carom.manifolds(FLOORS[kind](), crate.at(position=places))
    assert set(rows_per(found, 200)) == {4}
    np.testing.assert_allclose(found.normal, np.tile([0, 0, 1], (800, 1)), atol=1e-12)
    np.testing.assert_allclose(found.distance, -0.001, atol=1e-12)


@pytest.mark.parametrize("level", [-0.2, -3, -1e4])
def test_a_ball_against_the_wall_of_a_height_field_is_pushed_sideways(level):
    field, ball = carom.HeightField(np.ones((5, 5)), 1), carom.Sphere(0.5)
    across = np.array([-0.6, -0.4, 0.05])
    poses = poses_of(np.eye(3), np.c_[across, [2, 2, 2], [level] * 3])
    found = carom.manifolds(field, ball.at(poses), within=0.2)
    np.testing.assert_allclose(least_per(found, 3), -across - 0.5, atol=1e-9)
    np.testing.assert_allclose(found.normal, np.tile([-1, 0, 0], (len(found), 1)), atol=1e-9)


def test_one_voxel_or_one_point_is_no_special_case():
    ball = carom.Sphere(0.5).at(position=[2.5, 0.5, 1.4])
    for shape in (carom.Voxels([[2, 0, 0]], 1), carom.Points([[2.5, 0.5, 0.5]], radius=0.5)):
        found = carom.manifolds(shape, ball)
        np.testing.assert_allclose([*found.point_a[0], *found.distance], [2.5, 0.5, 1, -0.1])


def test_a_buried_ball_is_pushed_up_through_the_terrain():
    field = carom.HeightField(np.zeros((9, 9)), 1)
    found = carom.manifolds(field, carom.Sphere(0.25).at(position=[4.3, 4.1, -1]))
    np.testing.assert_allclose([*found.normal[0], found.distance[0]], [0, 0, 1, -1.25], atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_depth_frees_the_other_shape(kind):
    shape, poses = twins(kind)[0], random_poses(1, 25)
    for name in ("sphere", "box", "mesh"):
        probe = probes()[name]
        found, moved = carom.penetration(shape, probe.at(poses)), poses.copy()
        np.testing.assert_array_equal(found.depth > 0, carom.collides(shape, probe.at(poses)))
        moved[:, :3, 3] += (found.depth[:, None] * (1 + 1e-6) + 1e-6) * found.normal
        assert not carom.collides(shape, probe.at(moved)).any(), name
