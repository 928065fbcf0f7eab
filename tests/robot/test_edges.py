"""An edge is never missed, and is called blocked only where it comes within the tolerance."""

import pickle

import numpy as np
import pytest

import carom
from tests.robot.samples import ARM, as_scene, configurations
from tests.robot.test_checks import WORLDS, cached_worlds, random_robot
from tests.samples import pose

SAMPLES, TOLERANCE = 60, 1e-5


def assert_certified(times, gaps_at, least=0.0):
    """`gaps_at` gives the gap of each edge at its own time."""
    ends, later = np.minimum(times, 1), (times > 0) & (times <= 1)
    np.testing.assert_array_equal(times == 0, gaps_at(0 * ends) <= least)
    assert (gaps_at(ends)[later] <= least + TOLERANCE).all()
    for share in np.linspace(0, 1, SAMPLES):
        assert (gaps_at(share * ends)[times > 0] > least).all()


@pytest.mark.parametrize("name", [*WORLDS, "itself"])
def test_times_of_impact(name):
    world, found = cached_worlds().get(name), []
    for seed, least in ((0, 0.0), (2, 0.02)):
        robot = random_robot(seed)
        start, end = configurations(robot, 1, 25), configurations(robot, 2, 25, 0.5)
        motion, options = (
            robot.at(start).moving_to(end),
            {"min_distance": least, "tolerance": TOLERANCE},
        )
        times = carom.time_of_impact(motion, world, **options)

        def gaps_at(times, robot=robot, start=start, end=end):
            scene = as_scene(robot, start + times[:, None] * (end - start))
            return carom.distance(scene, world, max_distance=0.03).distance

        assert_certified(times, gaps_at, least)
        np.testing.assert_array_equal(carom.collides(motion, world, margin=least), times <= 1)
        single = [
            carom.collides(robot.at(x).moving_to(y), world, margin=least)
            for x, y in zip(start, end, strict=True)
        ]
        assert single == (times <= 1).tolist()
        found += times.tolist()
    assert any(0 < time <= 1 for time in found)


def test_two_robots_in_motion():
    a, b, base = random_robot(0), random_robot(1), pose(np.eye(3), [1.2, 0, 0])
    (p, q), (r, s) = ([configurations(x, k, 20) for k in range(2)] for x in (a, b))
    motions = a.at(p).moving_to(q), b.at(r, base=base).moving_to(s)
    impact = carom.first_impact(*motions, tolerance=TOLERANCE)
    assert ((impact.time > 0) & (impact.time < 1)).any()

    def gaps_at(times):
        first, second = p + times[:, None] * (q - p), r + times[:, None] * (s - r)
        return carom.distance(
            as_scene(a, first), as_scene(b, second, base), max_distance=0.01
        ).distance

    assert_certified(impact.time, gaps_at)
    np.testing.assert_array_equal(impact.body_b >= 0, impact.time <= 1)


def test_a_hair_is_not_missed_and_a_near_miss_is_free():
    arm, (start, end) = carom.load_robot(ARM), np.zeros((2, 7))
    start[:2], end[:2] = [-2.9, np.pi / 2], [2.9, np.pi / 2]
    reach = np.hypot(*arm.at(start).poses[-1, :2, 3])
    tip = np.hypot(reach + 0.06, 0.013)  # the far corner of a finger
    for spare, is_hit in ((-1e-5, True), (1e-5, False)):
        hair = carom.Capsule(0, 2).at(position=[tip + spare, 0, 0])
        assert carom.collides(arm.at(start).moving_to(end), hair) is is_hit
        assert not carom.collides(arm.at(np.linspace(start, end, 32)), hair).any()


def test_first_impact_says_where_and_between_what():
    arm, cell, (start, end) = carom.load_robot(ARM), carom.Scene(), np.zeros((2, 3, 7))
    cell.add(carom.HalfSpace([0, 0, 1], -2), name="floor")
    cell.add(carom.HalfSpace([-1, 0, 0], -0.6), name="wall")
    end[0, 1], end[1, 1:3] = 1.5, [-0.5, 3.1]
    motion = pickle.loads(pickle.dumps(arm.at(start).moving_to(end)))
    found = carom.first_impact(motion, cell, itself=True)
    assert found.itself.tolist() == [False, True, False]
    assert (cell.names[found.body_b[0]], found.time[2], found.body_a[2]) == ("wall", np.inf, -1)
    np.testing.assert_allclose([found.point[0, 0], *found.normal[0]], [0.6, 1, 0, 0], atol=1e-6)
    one = carom.first_impact(arm.at(start[0]).moving_to(end[0]), cell)
    assert (one.time, one.itself) == (pytest.approx(found.time[0], abs=1e-5), False)


def test_a_robot_that_starts_within_the_tolerance_may_leave():
    arm, start = carom.load_robot(ARM), np.zeros(7)
    top = carom.HalfSpace([0, 0, -1], -arm.at(start).poses[-1, 2, 3] - 0.06 - 1e-4)
    end = start + [0, 0, 1, 0, 0, 0, 0]
    assert (
        carom.time_of_impact(arm.at(start).moving_to(end), carom.HalfSpace([0, 0, 1], 0.01 - 1e-9))
        == np.inf
    )
    lifted = carom.time_of_impact(arm.at(start).moving_to(start), top, tolerance=1e-3)
    assert lifted == np.inf


def test_itself_serves_scenes_too():
    scene, wall = carom.Scene(), carom.HalfSpace([-1, 0, 0], -9)
    for x in (0, 3):
        scene.add(carom.Sphere(1).at(position=[x, 0, 0]))
    motion = scene.at(scene.poses).moving_to(scene.poses[[1, 1]])
    assert (carom.collides(motion, wall), carom.collides(motion, wall, itself=True)) == (
        False,
        True,
    )
    assert carom.time_of_impact(motion, wall, itself=True) == pytest.approx(1 / 3, abs=1e-5)
    assert carom.first_impact(motion, wall, itself=True).itself
    gap = carom.distance(scene, wall, itself=True)
    assert (gap.distance, gap.itself, gap.gradient) == (1.0, True, None)
