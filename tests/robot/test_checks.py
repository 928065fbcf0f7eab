"""A robot answers as a scene of its shapes does, posed by kinematics in NumPy."""

import functools
import pickle

import numpy as np
import pytest

import carom
from tests.robot.samples import (
    ARM,
    as_scene,
    configurations,
    link_poses,
    random_description,
    random_pose,
    worlds,
)
from tests.samples import box, pose

WORLDS = "few", "many", "floor", "block", "cloud", "voxels", "terrain"
cached_worlds = functools.cache(worlds)


@functools.cache
def random_robot(seed, size=1.0):
    return carom.Robot(random_description(seed, size=size))


def test_the_links_are_posed_as_the_joints_say():
    robot, base = random_robot(0), random_pose(np.random.default_rng(0), 5)
    q = configurations(robot, 0, 20)
    expected = link_poses(random_description(0), q, base)
    np.testing.assert_allclose(robot.at(q, base=base).poses, expected, atol=1e-13)
    np.testing.assert_allclose(robot.at(q[3], base=base).poses, expected[3], atol=1e-13)
    np.testing.assert_allclose(robot.at(q[3], base=[base] * 2).poses, expected[[3, 3]], atol=1e-13)
    assert robot.at(q[:0]).poses.shape == (0, 8, 4, 4)


@pytest.mark.parametrize("name", WORLDS)
def test_configurations_against_the_world(name):
    world, shares = cached_worlds()[name], []
    for seed in range(3):
        robot = random_robot(seed)
        q = configurations(robot, seed, 400)
        for margin in (0.0, np.linspace(0, 0.1, len(q))):
            expected = carom.collides(as_scene(robot, q), world, margin=margin)
            np.testing.assert_array_equal(
                carom.collides(robot.at(q), world, margin=margin), expected
            )
            shares.append(expected.mean())
        expected = carom.collides(as_scene(robot, q[:30]), world) | carom.collides(
            as_scene(robot, q[:30])
        )
        assert [
            carom.collides(robot.at(x), world, itself=True) for x in q[:30]
        ] == expected.tolist()
        np.testing.assert_array_equal(
            carom.collides(robot.at(q[:30]), world, itself=True), expected
        )
    assert 0.02 < np.mean(shares) < 0.98


@pytest.mark.parametrize("seed", range(4))
def test_configurations_against_itself_before_and_after_the_tables_fill(seed):
    robot = random_robot(seed)
    q = configurations(robot, seed, 1500)
    for margin in (0.0, 0.0, 0.03) * 2:
        expected = carom.collides(as_scene(robot, q), margin=margin)
        np.testing.assert_array_equal(carom.collides(robot.at(q), margin=margin), expected)


@pytest.mark.parametrize(("size", "away"), [(2.0**-20, 0.0), (2.0**20, 0.0), (1.0, 2.0**24)])
def test_any_scale_and_place(size, away):
    robot, base = random_robot(1, size), pose(np.eye(3), [away, 0, 0])
    q, few = configurations(robot, 0, 300), worlds(size)["few"]
    few.move(base @ few.poses)
    expected = carom.collides(as_scene(robot, q, base), few)
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(carom.collides(robot.at(q, base=base), few), expected)


def test_a_batch_of_worlds_and_either_order():
    robot, random = random_robot(0), np.random.default_rng(0)
    q, poses = configurations(robot, 0, 200), np.array([random_pose(random, 1) for _ in range(200)])
    for rows in (q, q[:1].repeat(200, axis=0)):
        expected = carom.collides(as_scene(robot, rows), box().at(poses))
        placed = robot.at(rows if rows is q else q[0])
        np.testing.assert_array_equal(carom.collides(placed, box().at(poses)), expected)
        np.testing.assert_array_equal(carom.collides(box().at(poses), placed), expected)


def test_two_robots():
    a, b, base = random_robot(0), random_robot(1), pose(np.eye(3), [1, 0, 0])
    p, q = configurations(a, 0, 300), configurations(b, 1, 300)
    expected = carom.collides(as_scene(a, p), as_scene(b, q, base))
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(carom.collides(a.at(p), b.at(q, base=base)), expected)
    found = carom.collides(a.at(p), b.at(q, base=base), itself=True)
    np.testing.assert_array_equal(found, expected | carom.collides(a.at(p)))
    assert carom.collides(a.at(p[0]), a.at(p[0]))


def test_padding_counts_against_the_world_only():
    robot, few = carom.Robot(random_description(0)), cached_worlds()["few"]
    q = configurations(robot, 0, 300)
    before, own = carom.distance(robot.at(q), few, each=True).distance, carom.collides(robot.at(q))
    robot.pad("link7", 0.5), robot.pad(7, 0.15), robot.pad(1, 0.05)
    expected = np.maximum(before - [0, 0.05, 0, 0, 0, 0, 0, 0.15], 0)
    np.testing.assert_allclose(
        carom.distance(robot.at(q), few, each=True).distance, expected, atol=1e-9
    )
    np.testing.assert_allclose(
        carom.distance(robot.at(q), few).distance, expected.min(axis=1), atol=1e-9
    )
    assert (expected.min(axis=1) == 0).sum() > (before.min(axis=1) == 0).sum()
    np.testing.assert_array_equal(carom.collides(robot.at(q), few), expected.min(axis=1) == 0)
    np.testing.assert_array_equal(carom.collides(robot.at(q)), own)


def test_a_negative_margin_lets_a_robot_stand_on_the_floor():
    arm, q = carom.load_robot(ARM), np.zeros(7)
    floor = carom.HalfSpace([0, 0, 1], 0.0101)
    assert carom.collides(arm.at(q), floor)
    assert not carom.collides(arm.at(q), floor, margin=-0.001, itself=True)
    assert carom.collides(arm.at(q), floor, margin=-0.00001)


def test_a_held_object_moves_with_its_link_and_follows_its_mesh():
    arm, q = carom.load_robot(ARM), np.zeros(7)
    height = arm.at(q).poses[arm.links.index("hand"), 2, 3]
    ceiling, rod = (
        carom.HalfSpace([0, 0, -1], -height - 0.3),
        box((-0.01, -0.01, 0), (0.01, 0.01, 0.2)),
    )
    arm.attach(rod.at(position=[0, 0, 0.05]), "hand", name="rod")
    assert carom.collides(arm.at(q))
    arm.detach("rod")
    arm.attach(
        rod.at(position=[0, 0, 0.05]), "hand", name="rod", touching=["left_finger", "right_finger"]
    )
    assert not carom.collides(arm.at(q), ceiling, itself=True)
    gap = carom.distance(arm.at(q), ceiling)
    assert (gap.distance, arm.links[gap.body_a]) == (pytest.approx(0.05), "hand")
    motion = arm.at(q).moving_to(q)
    rod.update(rod.vertices * [1, 1, 2])
    assert carom.collides(arm.at(q), ceiling)
    assert not carom.collides(motion, ceiling)
    assert carom.collides(pickle.loads(pickle.dumps(arm.at(q))), ceiling)
    arm.detach("rod")
    assert not carom.collides(arm.at(q), ceiling)


def test_without_an_srdf_joined_links_and_those_that_always_touch_are_left_out():
    arm = carom.load_robot(ARM)
    assert ("base", "turret") in arm.ignored
    assert ("upper_arm", "wrist") not in arm.ignored
    q = configurations(arm, 0, 2000, 0)
    hits = carom.collides(arm.at(q))
    assert 0 < hits.mean() < 0.5
    gaps = carom.distance(arm.at(q[hits]))
    for pair in set(zip(gaps.body_a.tolist(), gaps.body_b.tolist(), strict=True)):
        arm.ignore(*pair)
    assert carom.collides(arm.at(q)).sum() < hits.sum()
    links = list(random_description(0).links)
    links[0] = links[0]._replace(shapes=((carom.Sphere(9), np.eye(4)),))
    swallowed = carom.Robot(random_description(0)._replace(links=tuple(links)))
    assert {("link0", f"link{k}") for k, link in enumerate(links) if k and link.shapes} <= set(
        swallowed.ignored
    )


@pytest.mark.parametrize("itself", [False, True])
def test_distances_and_their_gradients(itself):
    robot, few, step = random_robot(2), cached_worlds()["few"], 1e-6
    q = configurations(robot, 0, 40)
    found = carom.distance(robot.at(q), few, each=True, itself=itself)
    assert found.gradient.shape == (40, 8, q.shape[1])
    for link in range(8 * (not itself)):
        expected = carom.distance(as_scene(robot, q, only=[link]), few).distance
        np.testing.assert_allclose(found.distance[:, link], expected, atol=1e-9)
    assert np.any(found.itself) == itself
    apart = (found.distance > 1e-3) & (found.distance < np.inf)
    for joint, nudge in enumerate(step * np.eye(q.shape[1])):
        up, down = (
            carom.distance(robot.at(x), few, each=True, itself=itself).distance
            for x in (q + nudge, q - nudge)
        )
        np.testing.assert_allclose(
            found.gradient[apart][:, joint], (up[apart] - down[apart]) / (2 * step), atol=1e-4
        )
    one = carom.distance(robot.at(q[0]), few, itself=itself)
    assert (one.distance, one.gradient.shape) == (
        pytest.approx(found.distance[0].min()),
        q[0].shape,
    )


def test_the_gradient_of_a_depth():
    arm, step = carom.load_robot(ARM), 1e-6
    q, wall = configurations(arm, 0, 60, 0), carom.Box([2, 2, 2]).at(position=[1.3, 0, 0.5])
    found = carom.distance(arm.at(q), wall, signed=True)
    assert (found.distance < 0).sum() > 5
    for joint, nudge in enumerate(step * np.eye(7)):
        up, down = (
            carom.distance(arm.at(x), wall, signed=True).distance for x in (q + nudge, q - nudge)
        )
        np.testing.assert_allclose(found.gradient[:, joint], (up - down) / (2 * step), atol=1e-4)
    np.testing.assert_allclose(
        carom.distance(wall, arm.at(q), signed=True).gradient, found.gradient, atol=1e-4
    )


def test_a_robot_serves_as_a_scene_in_other_queries():
    arm = carom.load_robot(ARM)
    hits = carom.raycast(arm.at(np.zeros(7)), [1, 0, 0.5], [-1, 0, 0])
    assert (arm.links[hits.body[0]], hits.distance[0]) == ("upper_arm", pytest.approx(1 - 0.045))
    ball = carom.Sphere(0.055).at(position=[1.1, 0, 0.5]).moving_to(position=[0.1 - 1, 0, 0.5])
    assert carom.time_of_impact(ball, arm.at(np.zeros(7))) == pytest.approx(0.5, abs=1e-5)


def test_bad_input_is_named_and_changes_nothing():
    arm, q = carom.load_robot(ARM), np.zeros(7)
    arm.attach(carom.Sphere(0.001), "base", name="pin")
    before = pickle.dumps(arm)
    for call, complaint in [
        (
            lambda: arm.at(q[:6]),
            r"q must have shape \(7,\) or \(n, 7\), a value for each of pan, lift",
        ),
        (lambda: arm.at(q + np.nan), "q: row 0"),
        (lambda: arm.at([q, q + np.inf]), "q: row 1"),
        (lambda: arm.at("q"), "q must be"),
        (lambda: arm.at(q, base=np.diag([1, 2, 1, 1])), "base scales"),
        (lambda: arm.at([q] * 2, base=[np.eye(4)] * 3), "q has 2 rows and base has 3"),
        (lambda: arm.at([q] * 2).moving_to([q] * 3), "the start has 2 rows and the end has 3"),
        (lambda: arm.pad("elbow", 1), "no link 'elbow'; its links are base, turret"),
        (lambda: arm.pad(0, -1), "margin"),
        (lambda: arm.ignore(1, "turret"), "two different links"),
        (lambda: arm.attach(carom.Sphere(1), 9, name="ball"), "no link 9"),
        (lambda: arm.attach(carom.Sphere(1), 0, name="ball", touching=["toe"]), "no link 'toe'"),
        (lambda: arm.attach(carom.Sphere(1), 0, name="pin"), "already holds"),
        (lambda: arm.attach(carom.HalfSpace([0, 0, 1]), 0, name="floor"), "bounded"),
        (lambda: arm.detach("ball"), "holds no object named 'ball'"),
        (lambda: carom.collides(arm, box()), r"robot\.at\(q\)"),
        (lambda: carom.collides(box(), arm.at(q), itself=True), "robot first"),
        (
            lambda: carom.collides(arm.at([q] * 2), box().at([np.eye(4)] * 3)),
            "a has 2 rows and b has 3",
        ),
        (lambda: carom.collides(arm.at(q), itself=1), "itself must be"),
        (lambda: carom.collides(arm.at(q), margin=np.nan), "margin"),
        (lambda: carom.collides(arm.at(q).moving_to(q), margin=-1), "negative"),
        (
            lambda: carom.collides(
                arm.at(q).moving_to(q), box().at(np.eye(4)).moving_to(np.eye(4))
            ),
            "stands still",
        ),
        (lambda: carom.distance(arm.at(q).moving_to(q)), "is a motion"),
        (lambda: carom.contains(arm.at(q), [0, 0, 0]), "one shape"),
    ]:
        with pytest.raises(carom.InputError, match=complaint):
            call()
    assert pickle.dumps(arm) == before


def test_the_shapes_are_copies_at_their_poses_on_the_links():
    robot, world = carom.Robot(random_description(0)), cached_worlds()["few"]
    q, drawn = configurations(robot, 0, 1)[0], carom.Scene()
    for link_pose, shapes in zip(robot.at(q).poses, robot.shapes, strict=True):
        for shape, mount in shapes:
            drawn.add(shape.at(link_pose @ mount))
    gaps = carom.distance(drawn, world, each=True).distance
    for shape in drawn.shapes:
        if isinstance(shape, carom.Mesh):
            shape.update(shape.vertices + 100)
    expected = carom.distance(as_scene(robot, q[None]), world, each=True).distance[0]
    np.testing.assert_allclose(gaps, expected, atol=1e-9)
    assert gaps.any()


def test_a_configuration_from_another_process_takes_the_quick_route(monkeypatch):
    robot = random_robot(0)
    q = pickle.loads(pickle.dumps(configurations(robot, 0, 1)[0]))
    expected = carom.collides(robot.at([q]))[0]
    monkeypatch.delattr("carom.robot.placed._read_configurations")
    assert carom.collides(robot.at(q)) == expected


def test_a_robot_with_no_joints_or_no_shapes():
    description = random_description(0, links=1)
    statue = carom.Robot(description._replace(limits=np.empty((0, 2))))
    assert carom.collides(statue.at([]), carom.Sphere(1))
    assert carom.distance(statue.at([]), carom.Sphere(1).at(position=[9, 0, 0])).gradient.shape == (
        0,
    )
    links = tuple(link._replace(shapes=()) for link in random_description(0).links)
    ghost = carom.Robot(random_description(0)._replace(links=links))
    q = configurations(ghost, 0, 2)
    assert not carom.collides(ghost.at(q[0]).moving_to(q), carom.Sphere(1), itself=True).any()
    assert (carom.distance(ghost.at(q), carom.Sphere(1), each=True).distance == np.inf).all()
