"""However a scene came to be, it answers as its bodies do one by one."""

import threading

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from tests.samples import box, pose

BALL = carom.Sphere(0.5)


def some_pose(rng, side):
    return pose(Rotation.random(rng=rng).as_matrix(), rng.uniform(0, side, 3))


def balls_at(centres):
    scene = carom.Scene()
    for centre in centres:
        scene.add(BALL.at(position=centre))
    return scene


def assert_as_one_by_one(scene, bodies, rng, side):
    placed = {k: shape.at(matrix) for k, (shape, matrix) in bodies.items()}
    probe = box().at(some_pose(rng, side))
    gaps = {k: carom.distance(body, probe).distance for k, body in placed.items()}
    found, least = carom.distance(scene, probe), min(gaps.values(), default=np.inf)
    assert [found.distance, gaps.get(found.body_a, np.inf)] == pytest.approx([least] * 2)
    assert carom.collides(scene, probe) == (least == 0)
    assert carom.collides(probe, scene, margin=0.7) == (least <= 0.7)
    ray = rng.uniform(0, side, 3), rng.normal(size=3)
    lengths = {k: carom.raycast(body, *ray).distance[0] for k, body in placed.items()}
    hit, first = carom.raycast(scene, *ray), min(lengths.values(), default=np.inf)
    assert [hit.distance[0], lengths.get(hit.body[0], np.inf)] == pytest.approx([first] * 2)


@pytest.mark.parametrize(("start", "side"), [(0, 4), (1, 4), (9, 6), (150, 14)])
@pytest.mark.parametrize("meshes_only", [False, True])
def test_random_edits(start, side, meshes_only):
    rng, scene, ring, bodies = (
        np.random.default_rng(start),
        carom.Scene(),
        carom.Mesh(*torus(6)),
        {},
    )
    shapes = [ring, box()] if meshes_only else [ring, BALL, carom.Capsule(0.1, 3)]

    def add():
        shape, matrix = shapes[rng.integers(len(shapes))], some_pose(rng, side)
        bodies[scene.add(shape.at(matrix))] = [shape, matrix]

    for _ in range(start):
        add()
    for _ in range(40):
        for edit in rng.integers(9, size=rng.integers(1, 5)):
            some = rng.choice(list(bodies) or [0])
            if edit < 3 or not bodies:
                add()
            elif edit < 5:
                scene.remove(some)
                del bodies[some]
            elif edit < 7:
                bodies[some][1] = some_pose(rng, side)
                scene.move(bodies[some][1], some)
            elif edit == 7:
                ring.update(ring.vertices * rng.uniform(0.8, 1.25, 3))
            else:
                for _, matrix in bodies.values():
                    matrix[:3, 3] += rng.normal(0, 0.2, 3)
                scene.move([matrix for _, matrix in bodies.values()])
        assert_as_one_by_one(scene, bodies, rng, side)


@pytest.mark.parametrize("layout", ["a row", "one place", "doubling", "over a floor"])
def test_bodies_that_come_one_at_a_time_in_an_awkward_order(layout):
    steps = np.arange(90 if layout == "doubling" else 3000, dtype=float)
    xs = {"one place": 0 * steps, "doubling": 2 ** (steps % 90)}.get(layout, 2 * steps)
    scene, first = carom.Scene(), int(layout == "over a floor")
    if first:
        scene.add(carom.HalfSpace([0, 0, 1], -9))
    for k, x in enumerate(xs):
        scene.add(BALL.at(position=[x, 0, 0]))
        struck = carom.raycast(scene, [x, 0, 5], [0, 0, -1]).body[0]
        assert struck == (0 if layout == "one place" else k + first)
    for k, x in enumerate(xs[:-1]):
        scene.remove(k + first)
        if layout != "doubling":
            assert carom.collides(scene, BALL.at(position=[x, 0, 0])) == (layout == "one place")
    assert len(scene) == 1 + first


@pytest.mark.parametrize("counts", [(1, 300), (5, 40), (70, 70), (900, 1100)])
def test_scene_against_scene(counts):
    rng = np.random.default_rng(0)
    first, second = (rng.uniform(0, 40, (count, 3)) for count in counts)
    for shift in (0, 30, 45):
        gaps = np.maximum(cdist(first, second + shift) - 1, 0)
        a, b = balls_at(first), balls_at(second + shift)
        found = carom.distance(a, b)
        assert [found.distance, gaps[found.body_a, found.body_b]] == pytest.approx([gaps.min()] * 2)
        assert carom.distance(a, b, each=True).distance == pytest.approx(gaps.min(axis=1))
        assert carom.collides(a, b) == (gaps.min() == 0)
        assert carom.collides(a, b, margin=gaps.min() + 1e-6)


def test_a_query_sees_the_scene_before_or_after_an_edit_and_never_between():
    places = np.c_[2.0 * np.arange(500), np.zeros((500, 2))]
    scene, wrong, is_over = balls_at(places), [], threading.Event()
    probes = BALL.at(position=places + [0, 0, 3])

    def ask():
        while not is_over.is_set():
            gaps = carom.distance(scene, probes).distance
            wrong.extend([gaps] if np.ptp(gaps) > 1e-9 else [])

    reader = threading.Thread(target=ask)
    reader.start()
    for step in range(300):
        scene.move(position=places + [0, 0, step % 2])
        scene.remove(scene.add(BALL.at(position=[0, 99, 0])))
    is_over.set()
    reader.join()
    assert not wrong


def test_shapes_and_poses_go_by_id():
    cube, scene, turned = box(), carom.Scene(), some_pose(np.random.default_rng(0), 3)
    for body in (cube, BALL, cube.at(turned)):
        scene.add(body)
    scene.remove(1)
    assert scene.shapes == [cube, None, cube]
    poses = scene.poses
    np.testing.assert_equal(poses, [np.eye(4), np.full((4, 4), np.nan), turned])
    poses[2, 0, 3] = 50
    assert scene.poses[2, 0, 3] == turned[0, 3]
    assert not carom.collides(scene.at(poses))
    scene.move(poses)
    np.testing.assert_equal(scene.poses, poses)


def test_a_move_by_parts_keeps_the_part_that_is_left_out():
    scene, turn = balls_at([[0, 0, 0], [5, 0, 0]]), Rotation.from_rotvec([0, 0, 1])
    scene.move(rotation=turn)
    scene.move(position=[1, 2, 3], ids=1)
    expected = [pose(turn.as_matrix()), pose(turn.as_matrix(), [1, 2, 3])]
    np.testing.assert_allclose(scene.poses, expected, atol=1e-15)
    scene.move(position=[[7, 0, 0], [8, 0, 0]], rotation=np.eye(3), ids=[1, 0])
    np.testing.assert_equal(scene.poses, [pose(shift=[8, 0, 0]), pose(shift=[7, 0, 0])])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either poses"),
        ({"poses": np.eye(4), "position": [0, 0, 0]}, "not both"),
        ({"position": np.zeros((3, 3))}, "position has 3 rows, but there are 2 bodies"),
        ({"rotation": [np.eye(3)] * 2, "ids": [0]}, "rotation has 2 rows, but there are 1 ids"),
        ({"position": [0, np.nan, 0]}, "position"),
        ({"position": [0, 0, 0], "ids": [0, 4]}, "no body with id 4"),
        ({"rotation": np.diag([1, 2, 1])}, "body 0"),
    ],
)
def test_a_bad_move_is_named_and_changes_nothing(arguments, message):
    scene = balls_at([[1, 0, 0], [5, 0, 0]])
    before = scene.poses
    with pytest.raises(carom.InputError, match=message):
        scene.move(**arguments)
    np.testing.assert_equal(scene.poses, before)
