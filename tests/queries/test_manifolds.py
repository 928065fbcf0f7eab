"""Manifolds of convex shapes, and of scenes."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import carom
from tests.parts import scene_of, some_pose
from tests.queries.manifold_checks import (
    GROUND,
    checked,
    corners,
    lattice_poses,
    least_per,
    poses_of,
    random_poses,
    ring,
    rows_per,
    trembling,
)
from tests.samples import box, pose

CUBE, FLOOR = carom.Box([1, 1, 1]), carom.Box([8, 8, 1]).at(position=[0, 0, -0.5])
ON_ITS_SIDE = Rotation.from_euler("x", 90, degrees=True).as_matrix()


def prism(sides, radius=0.5, height=1.0):
    angles = 2 * np.pi * np.arange(sides) / sides
    rim = radius * np.c_[np.cos(angles), np.sin(angles)]
    return np.c_[np.tile(rim, (2, 1)), np.repeat([-height / 2, height / 2], sides)]


SHAPES = {
    "box": lambda: carom.Box([1, 0.5, 1.5]),
    "sphere": lambda: carom.Sphere(0.5),
    "capsule": lambda: carom.Capsule(0.25, 1),
    "cylinder": lambda: carom.Cylinder(0.5, 1),
    "cone": lambda: carom.Cone(0.5, 1),
    "ellipsoid": lambda: carom.Ellipsoid([0.75, 0.5, 0.25]),
    "hull": lambda: carom.Convex(np.random.default_rng(0).normal(0, 0.4, (30, 3))),
    "lattice hull": lambda: carom.Convex(np.random.default_rng(1).integers(-2, 3, (40, 3)) / 4),
    "flat hull": lambda: carom.Convex(corners(1, 1, 0)),
    "needle": lambda: carom.Convex(corners(0, 0, 1)),
    "half-space": lambda: GROUND,
}
PAIRS = list(itertools.combinations_with_replacement(SHAPES, 2))[:-1]


@pytest.mark.parametrize("within", [0.0, 0.25])
@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_the_deepest_point_is_that_of_penetration_or_distance(first, second, within):
    a, b = SHAPES[first](), SHAPES[second]()
    poses = np.concatenate([random_poses(0, 100, 0.5), lattice_poses(0, 100)])
    if {first, second} & {"cone", "cylinder"}:  # deep along their axes, depths tie and are slow
        poses = poses[np.abs(poses[:, :3, 3]).max(axis=1) > 0.6]
    found = checked(a, b, poses, within)
    least = least_per(found, len(poses))
    expected = carom.distance(a, b.at(poses)).distance - carom.penetration(a, b.at(poses)).depth
    np.testing.assert_allclose(least[least < np.inf], expected[least < np.inf], rtol=0, atol=1e-9)
    firsts = np.flatnonzero(np.diff(found.batch, prepend=-1))
    assert len(firsts) == found.manifold[-1] + 1
    np.testing.assert_allclose(found.distance[firsts], least[least < np.inf], rtol=0, atol=1e-10)
    np.testing.assert_array_equal(found.normal, found.normal[firsts][found.manifold])


@pytest.mark.parametrize("floor", [GROUND, FLOOR, carom.Convex(corners(8, 8, 1) - [0, 0, 0.5])])
@pytest.mark.parametrize(
    ("shape", "turn", "height", "count", "width"),
    [
        (CUBE, None, 0.5, 4, 2**0.5),
        (carom.Sphere(0.5), None, 0.5, 1, 0),
        (carom.Capsule(0.25, 1), None, 0.75, 1, 0),
        (carom.Capsule(0.25, 1), ON_ITS_SIDE, 0.25, 2, 1),
        (carom.Cylinder(0.25, 1), None, 0.5, 4, 0.5),
        (carom.Cylinder(0.25, 1), ON_ITS_SIDE, 0.25, 2, 1),
        (carom.Cone(0.5, 1), None, 0.5, 4, 1),
        (carom.Cone(0.5, 1), np.diag([1, -1, -1]), 0.5, 1, 0),
        (carom.Convex(prism(12)), None, 0.5, 4, 1),
    ],
)
def test_a_resting_shape_has_the_points_that_it_stands_on(floor, shape, turn, height, count, width):
    found = carom.manifolds(floor, shape.at(trembling(pose(turn, [1, 2, height - 0.01]), 50, 1e-5)))
    assert (rows_per(found, 50) == count).all()
    np.testing.assert_allclose(found.distance, -0.01, atol=1e-4)
    np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-4)
    points = found.point_b.reshape(50, count, 3)
    widths = np.linalg.norm(points[:, :, None] - points[:, None], axis=3).max(axis=(1, 2))
    np.testing.assert_allclose(widths, width, atol=1e-3)


@pytest.mark.parametrize("shape", [carom.Capsule(0.25, 1), carom.Cylinder(0.25, 1)])
def test_round_sides_that_lie_along_each_other_touch_at_both_ends(shape):
    poses = trembling(pose(shift=[0.49, 0, 0.25]), 50, 1e-4)
    found = checked(shape, shape, poses)
    for row in range(50):
        heights = found.point_a[found.batch == row, 2]
        np.testing.assert_allclose([heights.min(), heights.max()], [-0.25, 0.5], atol=1e-2)


def test_a_tilted_box_lists_its_raised_corners_only_if_they_are_within():
    tilted = CUBE.at(position=[0, 0, 0.5], rotation=Rotation.from_euler("x", 0.1))
    low, high = 0.5 * (1 - np.cos(0.1) + np.array([-1, 1]) * np.sin(0.1))
    for within, expected in ((0, [low] * 2), (0.05, [low] * 2), (0.06, [low] * 2 + [high] * 2)):
        found = carom.manifolds(FLOOR, tilted, within=within)
        np.testing.assert_allclose(np.sort(found.distance), expected)


def test_four_points_span_the_most_area_that_they_can_with_the_deepest():
    random = np.random.default_rng(0)
    for _ in range(20):
        angles = random.uniform(0, 2 * np.pi, 11)
        rim = np.c_[np.cos(angles), 0.6 * np.sin(angles)]
        hull = carom.Convex(np.c_[np.tile(rim, (2, 1)), np.repeat([-0.1, 1], 11)])
        turn = Rotation.from_rotvec(random.normal(0, 0.01, 3))
        found = carom.manifolds(GROUND, hull.at(rotation=turn))
        base = hull.points[:11] @ turn.as_matrix().T
        deepest, others = base[base[:, 2].argmin(), :2], np.delete(base, base[:, 2].argmin(), 0)
        most = max(
            ConvexHull([deepest, *three]).volume
            for three in itertools.combinations(others[:, :2], 3)
        )
        assert ConvexHull(found.point_a[:, :2]).volume == pytest.approx(most, rel=1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_coplanar_triangles_of_a_hull_are_one_face(dtype):
    slant = some_pose(3, reach=1)
    grid = np.array(list(itertools.product(np.linspace(-0.5, 0.5, 6), repeat=3)))
    hull = carom.Convex((grid @ slant[:3, :3].T).astype(dtype))
    upright = np.linalg.inv(pose(slant[:3, :3]))
    for shift, area in (([0, 0, 0.99], 1), ([0.25, 0.5, 0.99], 0.375)):
        found = checked(CUBE, hull, trembling(pose(shift=shift), 20, 1e-4) @ upright)
        assert (rows_per(found, 20) == 4).all()
        areas = [ConvexHull(four[:, :2]).volume for four in found.point_a.reshape(20, 4, 3)]
        np.testing.assert_allclose(areas, area, atol=1e-2)


def test_large_hulls():
    points = np.random.default_rng(0).normal(size=(3000, 3))
    ball = carom.Convex(points / np.linalg.norm(points, axis=1, keepdims=True) / 2)
    drum = carom.Convex(prism(1000))
    checked(ball, drum, random_poses(0, 200, 0.5), 0.1)
    standing = carom.manifolds(GROUND, drum.at(position=[0, 0, 0.49]))
    assert ConvexHull(standing.point_a[:, :2]).volume == pytest.approx(0.5, rel=1e-2)


def test_hulls_take_poses_that_stretch_and_mirror():
    poses = random_poses(0, 200, 0.5) @ np.diag([1.5, -0.7, 1, 1])
    checked(SHAPES["hull"](), SHAPES["lattice hull"](), poses, 0.1)


@pytest.mark.parametrize("shape", [CUBE, carom.Convex(corners(1, 1, 1)), box()])
@pytest.mark.parametrize("shift", [[0, 0, 0.999], [0.3, 0, 0.999], [0.3, 0.4, 0.999]])
def test_features_stay_the_same_while_a_stack_trembles(shape, shift):
    found = carom.manifolds(shape, shape.at(trembling(pose(shift=shift), 200, 1e-5)))
    assert (rows_per(found, 200) == 4).all()
    assert len(set(found.feature)) == 4
    np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-3)
    for feature in set(found.feature):
        assert np.ptp(found.point_a[found.feature == feature], axis=0).max() < 1e-2


def test_a_feature_changes_with_what_touches():
    turns = [Rotation.from_euler("x", k * np.pi / 2).as_matrix() for k in range(3)]
    found = carom.manifolds(GROUND, CUBE.at(poses_of(turns, [[0, 0, 0.49]] * 3)))
    first, second, third = (set(four) for four in found.feature.reshape(3, 4))
    assert (len(first & second), len(first & third)) == (2, 0)


@pytest.mark.parametrize("shape", [CUBE, carom.Convex(corners(1, 1, 1))])
@pytest.mark.parametrize("shift", [[0.9, 0, 0.9], [0.9, -0.9, 0.9], [0, 0, 0]])
def test_rounding_does_not_choose_between_normals_that_tie(shape, shift):
    world = some_pose(0, reach=1)
    found = carom.manifolds(
        shape.at(world), shape.at(trembling(world @ pose(shift=shift), 200, 1e-13))
    )
    assert np.ptp(found.normal * np.sign(found.normal[:, :1]), axis=0).max() < 1e-9
    assert not any(shift) or np.ptp(found.normal, axis=0).max() < 1e-9


@pytest.mark.parametrize(("scale", "far"), [(2.0**-60, 0), (2.0**60, 0), (1, 1e6)])
def test_any_scale_and_any_distance_from_the_origin(scale, far):
    poses, results = random_poses(0, 100, 0.5), []
    for size, shift in ((1, 0), (scale, far)):
        a, b = carom.Convex(size * prism(7)), carom.Capsule(0.25 * size, size)
        moved = poses_of(poses[:, :3, :3], size * poses[:, :3, 3] + shift)
        results.append(carom.manifolds(a.at(position=[shift] * 3), b.at(moved), within=0.1 * size))
    np.testing.assert_array_equal(results[0].feature, results[1].feature)
    np.testing.assert_allclose(results[0].distance, results[1].distance / scale, atol=1e-8)


def heap(count, seed=0):
    shapes = [make() for make in SHAPES.values()][:-1] + [carom.Mesh(*ring(0.4, 0.15, 12, 6))]
    poses = random_poses(seed, count, 0.35 * count ** (1 / 3))
    return scene_of(*(shapes[k % len(shapes)].at(poses[k]) for k in range(count)), GROUND)


def assert_same(found, expected):
    for name, value in vars(expected).items():
        np.testing.assert_array_equal(getattr(found, name), value, name, strict=True)


@pytest.mark.parametrize("count", [30, 400])
def test_the_pairs_of_a_scene_are_its_collisions(count):
    scene = heap(count)
    scene.add(GROUND, layers=2, mask=2)
    scene.remove(3)
    scene.ignore(*scene.collisions()[0])
    for within in (0.0, 0.1):
        found = carom.manifolds(scene, within=within, workers=1)
        touching = np.unique(found.bodies[found.distance <= 0], axis=0)
        np.testing.assert_array_equal(touching, scene.collisions())
        firsts = np.diff(found.bodies, axis=0, prepend=-1).any(axis=1)
        np.testing.assert_array_equal(found.bodies[firsts], scene.collisions(margin=within))
        assert_same(carom.manifolds(scene, within=within, workers=3), found)
    i, j = found.bodies[len(found) // 2]
    alone = carom.manifolds(*(scene.shapes[k].at(scene.poses[k]) for k in (i, j)), within=0.1)
    np.testing.assert_allclose(alone.point_a, found.point_a[(found.bodies == [i, j]).all(axis=1)])


@pytest.mark.parametrize("count", [10, 80])
@pytest.mark.parametrize("other", [None, CUBE, 5, 70])
def test_a_batch_is_its_rows_one_after_another(count, other):
    scene = heap(count)
    poses = np.stack([heap(count, seed).poses for seed in range(3)])
    other = heap(other, 7).at(heap(other, 8).poses) if isinstance(other, int) else other
    found = carom.manifolds(scene.at(poses), other, within=0.05)
    rows = [carom.manifolds(scene.at(row), other, within=0.05) for row in poses]
    np.testing.assert_array_equal(found.batch, np.repeat(range(3), list(map(len, rows))))
    for name in ("bodies", "point_a", "normal", "feature"):
        expected = np.concatenate([getattr(row, name) for row in rows])
        np.testing.assert_array_equal(getattr(found, name), expected)


def test_a_scene_against_another_operand_names_its_bodies_by_id():
    scene = scene_of(*(CUBE.at(position=[2 * k, 0, 0]) for k in range(100)))
    scene.remove(0)
    rod = carom.Capsule(0.1, 5).at(
        position=[2, 0, 0.55], rotation=Rotation.from_euler("y", np.pi / 2)
    )
    assert carom.manifolds(scene, rod).bodies.tolist() == [[1, -1]] * 2 + [[2, -1]] * 2
    assert carom.manifolds(scene_of(GROUND.at(position=[0, 0, -9]), rod), scene).bodies[
        0
    ].tolist() == [1, 1]


def test_nothing_gives_an_empty_result():
    nothing = carom.Mesh(np.empty((0, 3)), np.empty((0, 3), int))
    for operands in (
        (carom.Scene(),),
        (carom.Scene(), CUBE),
        (scene_of(GROUND, GROUND, nothing, carom.Convex(np.empty((0, 3)))),),
        (CUBE, CUBE.at(np.empty((0, 4, 4)))),
        (scene_of(CUBE).at(np.empty((0, 1, 4, 4))),),
        (CUBE, CUBE.at(position=[2, 0, 0])),
    ):
        found = carom.manifolds(*operands)
        assert (len(found), found.bodies.shape, found.normal.shape) == (0, (0, 2), (0, 3))


def test_shapes_of_no_size():
    dots = carom.Sphere(0), carom.Box([0, 0, 0]), carom.Convex([[0, 0, 0]]), carom.Cylinder(0, 0)
    for a, b in itertools.product((*dots, CUBE, box(), GROUND), dots):
        assert len(checked(a, b, lattice_poses(0, 40, steps=1, step=0.5), 0.5))


def test_a_result_pickles():
    found = carom.manifolds(heap(20))
    assert_same(pickle.loads(pickle.dumps(found)), found)


def test_bad_input_is_named():
    with pytest.raises(carom.InputError, match="only a scene"):
        carom.manifolds(CUBE)
    with pytest.raises(carom.InputError, match="both half-spaces"):
        carom.manifolds(GROUND, GROUND)
    for within in (-1, np.nan, np.inf, [1, 2]):
        with pytest.raises(carom.InputError, match="within"):
            carom.manifolds(CUBE, CUBE, within=within)
    assert len(carom.manifolds(CUBE, FLOOR, max_pairs=4)) == 4
    with pytest.raises(carom.TooManyPairs):
        carom.manifolds(CUBE, FLOOR, max_pairs=3)
