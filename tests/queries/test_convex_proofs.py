"""Convex pairs on which GJK and EPA are known to stall, run out of room or lose their points."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import carom
from benchmarks.workloads import hull_points
from tests import convex_stress
from tests.convex_reference import signed_gap, to_cylinder
from tests.queries.test_convex import scattered, signed
from tests.samples import posed


@pytest.mark.parametrize("kinds", convex_stress.PAIRINGS, ids="-".join)
def test_nearly_aligned_pairs(kinds):
    rng = np.random.default_rng(convex_stress.PAIRINGS.index(kinds))
    for _ in range(4):
        a, b = convex_stress.random_pair(kinds, rng)
        assert convex_stress.wrong_answers(a, b, 500, rng) == {}, (a, b)


def test_the_stress_check_sees_a_shape_that_is_off_by_a_hundred_millionth():
    rng = np.random.default_rng(0)
    a, b = (convex_stress.Solid("cylinder", 1, 2, rng) for _ in range(2))
    a.shape = a.surface = carom.Cylinder(1 + 4e-8, 2)
    assert {"the distance", "the way out"} < set(convex_stress.wrong_answers(a, b, 500, rng))


def test_crossed_pipes_overlap():
    pipe = carom.Cylinder(0.25, 10)
    other = pipe.at(position=[0.5 - 3e-6, 0, 0], rotation=Rotation.from_euler("x", 3e-4))
    assert carom.collides(pipe, other)
    assert carom.penetration(pipe, other).depth == pytest.approx(3e-6, abs=1e-10)


def test_cubes_that_all_but_kiss_at_a_corner():
    cube, turn = carom.Box([2, 2, 2]), Rotation.from_euler("xyz", [-1e-10, 2e-8, np.radians(45)])
    place = np.array([1, 1, 1 + 5e-8]) - turn.apply([1, 1, -1])
    gap = carom.distance(cube, cube.at(position=place, rotation=turn)).distance
    assert gap == pytest.approx(5e-8, abs=1e-11)


@pytest.mark.parametrize("ball", [carom.Sphere(0.5), carom.Capsule(0.5, 1e-12)], ids=repr)
def test_a_ball_a_hair_below_the_middle_of_a_can_leaves_downward(ball):
    found = carom.penetration(carom.Cylinder(1, 2), ball.at(position=[0, 0, -5e-4]))
    assert (found.depth, *found.normal) == pytest.approx((1.4995, 0, 0, -1), abs=1e-9)


@pytest.mark.parametrize("spread", [0, 1e-6, 1e-3, 0.3])
def test_a_point_near_the_axis_of_a_cylinder(spread):
    """As a hull, the point has no closed form, and all sideways directions nearly tie."""
    poses, point = scattered(4, spread), carom.Convex([[0, 0, 0]])
    expected = [to_cylinder(each[:3, 3], 0.7, 3) for each in poses]
    assert signed(carom.Cylinder(0.7, 3), point.at(poses)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("a", "b", "depth"),
    [
        (carom.Cylinder(1, 4), carom.Cylinder(0.5, 3), 1.5),
        (carom.Cylinder(1, 4), carom.Capsule(0.5, 3), 1.5),
        (carom.Cylinder(1, 4), carom.Box([0, 0, 2]), 1),
        (carom.Cone(5, 12), carom.Cone(5, 12), 120 / 13),
        (carom.Ellipsoid([1, 3, 1]), carom.Ellipsoid([2, 5, 2]), 3),
        (carom.Ellipsoid([1, 1, 1]), carom.Ellipsoid([2, 2, 2]), 3),
        (carom.Ellipsoid([1, 1 + 1e-7, 1 - 1e-7]), carom.Ellipsoid([2, 2 + 1e-8, 2]), 3 - 1e-7),
    ],
    ids=repr,
)
def test_shapes_on_one_centre_where_a_ring_or_a_sphere_of_directions_ties(a, b, depth):
    frame = scattered(1)[0]
    found = carom.penetration(a.at(frame), b.at(frame))
    assert found.depth == pytest.approx(depth, abs=1e-9)
    for shape, point in ((a, found.point_a), (b, found.point_b)):
        assert carom.signed_distance(shape.at(frame), point) == pytest.approx([0], abs=1e-8)


def test_deep_overlaps_of_ellipsoids_against_many_local_searches():
    first, second, poses = np.array([1, 0.9, 1.2]), np.array([0.8, 0.7, 0.75]), scattered(6, 0.05)
    found = carom.penetration(carom.Ellipsoid(first), carom.Ellipsoid(second).at(poses)).depth
    starts = np.random.default_rng(0).normal(size=(12, 3))
    for pose, depth in zip(poses, found, strict=True):

        def way_out(n, pose=pose):
            heights = np.linalg.norm(first * n) + np.linalg.norm(second * (n @ pose[:3, :3]))
            return (heights - n @ pose[:3, 3]) / np.linalg.norm(n)

        assert depth == pytest.approx(
            min(minimize(way_out, x, tol=1e-9).fun for x in starts), abs=1e-9
        )


def test_a_point_deep_in_a_fine_round_hull_needs_more_corners_than_epa_has():
    points, poses = (
        convex_stress.unit(np.random.default_rng(0).normal(size=(3000, 3))),
        scattered(3, 1e-3),
    )
    expected = [signed_gap(points, each[None, :3, 3]) for each in poses]
    found = signed(carom.Convex(points), carom.Sphere(0).at(poses))
    assert found == pytest.approx(expected, abs=1e-9)


def ring(count, z):
    turns = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(turns), np.sin(turns), np.full(count, z)])


@pytest.mark.parametrize(
    "points",
    [
        hull_points(5000),
        hull_points(500) * [1e-6, 1, 1e3] + 1e4,
        np.vstack([ring(700, -3), ring(700, 3)]),
        posed(ring(300, 0), scattered(1)[0]),
        np.repeat(hull_points(100), 3, axis=0)
        + np.random.default_rng(0).normal(size=(300, 3)) * 1e-15,
    ],
    ids=["round", "thin and far", "a rod", "a slanted disc", "near duplicates"],
)
def test_a_large_hull_finds_its_furthest_point_in_every_direction(points):
    poses = scattered(3000, 0)
    poses[:3, :3, :3] = np.eye(3), np.eye(3)[[1, 2, 0]], np.eye(3)[[2, 0, 1]]
    floor = carom.HalfSpace([0, 0, 1], -1e5)
    found = carom.distance(floor, carom.Convex(points).at(poses)).distance - 1e5
    assert found == pytest.approx((poses[:, 2, :3] @ points.T).min(axis=1), abs=1e-10)


@pytest.mark.parametrize("shape", [carom.Cone(5, 12), carom.Convex(hull_points(2000))], ids=repr)
def test_a_margin_near_a_tied_depth_is_decided_rightly(shape):
    placed = shape.at(position=[1e-3, 0, 0])
    depth = carom.penetration(shape, placed).depth
    hits = [carom.collides(shape, placed, margin=-depth * x) for x in (0.1, 1 - 1e-7, 1 + 1e-7)]
    assert hits == [True, True, False]
