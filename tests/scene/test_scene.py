import itertools
import pickle
import sys

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests.samples import box, pose


def crowd(count, **options):
    scene, cube = carom.Scene(), box()
    for _ in range(count):
        scene.add(cube, **options)
    return scene


def test_the_known_counts_of_180_tori():
    scene, ring = carom.Scene(), carom.Mesh(*torus())
    for _ in range(180):
        scene.add(ring)
    counts = []
    for frame in workloads.scene_frames():
        scene.move(workloads.matrices(frame))
        counts.append(len(scene.collisions()))
    assert counts == [79, 111, 110, 113, 106, 92, 111, 93, 97, 107]


@pytest.mark.parametrize("distance", [0, 1e9])
def test_a_scene_equals_collides_on_every_pair(distance):
    rng = np.random.default_rng(0)
    meshes = [carom.Mesh(*torus(8)), carom.Mesh(*sphere(1)), box(solid=False), carom.Mesh([], [])]
    linear = workloads.rotations(rng, 60) * rng.choice([-0.1, 1, 2], (60, 1, 3))
    poses = workloads.matrices((linear, rng.uniform(0, 5, (60, 3)) + distance))
    bodies, scene = [meshes[k % 4].at(poses[k]) for k in range(60)], carom.Scene()
    for body in bodies:
        scene.add(body)
    pairs = itertools.combinations(range(60), 2)
    expected = [[i, j] for i, j in pairs if carom.collides(bodies[i], bodies[j], method="brute")]
    assert len(expected) > 30
    for options in ({}, {"method": "brute"}, {"workers": 3}):
        assert scene.collisions(**options).tolist() == expected


def test_bodies_that_just_touch_are_found_at_any_scale():
    for size in (2.0**-1000, 1, 2.0**90):
        scene = carom.Scene()
        for x in (0, 1, 2 + 2.0**-50):
            scene.add(box().at(pose(np.eye(3) * size, (x * size, 0, 0))))
        assert scene.collisions().tolist() == [[0, 1]]


def test_a_move_is_seen_by_the_next_query():
    scene = crowd(2)
    scene.move(pose(shift=(16, 0, 0)), 1)
    assert scene.collisions().tolist() == []
    scene.move([pose(shift=(0.75, 0.125, 0.25))], ids=[1])
    assert scene.collisions().tolist() == [[0, 1]]


def test_ids_are_never_reused_and_move_goes_in_id_order():
    scene = crowd(3)
    scene.remove(1)
    assert scene.add(box(), name="late") == 3
    scene.move([pose(shift=(x, 0, 0)) for x in (0, 9, 9.5)])
    assert scene.collisions().tolist() == [[2, 3]]
    assert (len(scene), scene.names) == (3, [None, None, None, "late"])
    scene.remove(3)
    assert scene.add(box(), name="late") == 4


def test_layers_masks_and_ignored_pairs():
    scene = crowd(0)
    for layers, mask in ((1, -1), (2, 1), (2, 1), (2**63, 2**64 - 1), (1, 2)):
        scene.add(box(), layers=layers, mask=mask)
    assert scene.collisions().tolist() == [[0, 1], [0, 2], [0, 3], [1, 4], [2, 4]]
    scene.ignore(4, 2)
    scene.remove(1)
    assert scene.collisions().tolist() == [[0, 2], [0, 3]]


def test_a_pickle_keeps_ids_names_filters_and_shared_meshes():
    scene = crowd(4)
    scene.add(box().at(position=[9, 0, 0]), name="far")
    scene.add(box(), mask=0)
    scene.remove(0)
    scene.ignore(1, 2)
    copied = pickle.loads(pickle.dumps(scene))
    assert copied.collisions().tolist() == [[1, 3], [2, 3]]
    assert (copied.names, copied.add(box())) == (scene.names, 6)
    assert copied._store.shapes[0] is copied._store.shapes[1]
    assert pickle.loads(pickle.dumps(carom.Scene())).collisions().shape == (0, 2)


def test_a_frame_makes_no_python_call_for_each_body():
    def calls(count):
        scene, made = carom.Scene(), []
        for _ in range(count):
            scene.add(box())
        poses = [pose(shift=(0.9 * k, 0, 0)) for k in range(count)]
        scene.move(poses)
        scene.collisions(workers=1)
        sys.setprofile(lambda *_: made.append(1))
        scene.move(poses)
        scene.collisions(workers=1)
        sys.setprofile(None)
        return len(made)

    assert calls(1000) < calls(10) + 500


def test_max_pairs_counts_collisions_and_not_candidates():
    scene, ring = carom.Scene(), carom.Mesh(*torus(8))
    for size in (1, 4, 16, 16):
        scene.add(ring.at(pose(np.eye(3) * size)))
    assert scene.collisions(max_pairs=1).tolist() == [[2, 3]]
    with pytest.raises(carom.TooManyPairs):
        scene.collisions(max_pairs=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.add(box(), name="a"), "already has a body named 'a'"),
        (lambda s: s.add(box(), name=3), "name must be a string"),
        (lambda s: s.add(box().at([np.eye(4)])), "one shape at one pose"),
        (lambda s: s.add("part.stl"), "shape must be a carom shape"),
        (lambda s: s.add(box(), layers=2**64), "64 bits"),
        (lambda s: s.remove(7), "no body with id 7"),
        (lambda s: s.ignore(0, -1), "no body with id -1"),
        (lambda s: s.ignore(1, 1), "two different bodies"),
        (lambda s: s.move([pose(shift=(9, 0, 0))]), "1 rows, but there are 2 bodies"),
        (lambda s: s.move([pose(shift=(9, 0, 0))] * 2, [0, 5]), "no body with id 5"),
        (lambda s: s.move([pose(shift=(9, 0, 0))] * 2, [0, 0]), "0 more than once"),
        (lambda s: s.move([pose(shift=(9, 0, 0)), np.zeros((4, 4))]), "row 1"),
    ],
)
def test_a_refused_call_names_the_cause_and_changes_nothing(call, message):
    scene = crowd(1, name="a")
    scene.add(box())
    with pytest.raises(carom.InputError, match=message):
        call(scene)
    assert (scene.collisions().tolist(), scene.names, scene.add(box())) == (
        [[0, 1]],
        ["a", None],
        2,
    )


def test_adding_and_moving_in_turn():
    scene, cube = carom.Scene(), box()
    for k in range(20):
        scene.move(pose(shift=(2 * k, 0, 0)), scene.add(cube))
    scene.move([pose(shift=(2 * k, 0.5, 0)) for k in range(10)], ids=range(19, 9, -1))
    assert scene.collisions().tolist() == [[k, 19 - k] for k in range(10)]
    with pytest.raises(carom.InputError, match="no body with id 20"):
        scene.move([np.eye(4)] * 10, ids=range(11, 21))


@pytest.mark.parametrize("size", [2.0**-900, 1, 2.0**80])
@pytest.mark.parametrize("stretch", [1, -3, 0.25])
def test_bodies_that_touch_where_their_bounding_balls_do(size, stretch):
    tips = np.array([[3.0, 4, 12], [-3, -4, -12]])
    spindle = carom.Mesh(np.vstack([tips, np.eye(3)]) * size, [[0, 2, 3], [1, 3, 4]])
    linear, step = np.eye(3) * stretch, 2 * tips[0] * stretch * size
    for gap, margin, expected in ((0, 0, 1), (2**-30, 0, 0), (1, 26 * abs(stretch) * size, 1)):
        scene = carom.Scene()
        scene.add(spindle.at(pose(linear)))
        scene.add(spindle.at(pose(linear, step * (1 + gap))))
        assert len(scene.collisions(margin=margin)) == expected


def test_convex_bodies_that_touch_corner_to_corner():
    scene, corner = carom.Scene(), np.array([3.0, 4, 12])
    scene.add(carom.Box(2 * corner))
    scene.add(carom.Convex([corner, -corner, [1, 0, 0]]).at(position=2 * corner))
    scene.add(carom.Sphere(13).at(position=-2 * corner))
    scene.add(carom.HalfSpace([0, 0, -1], -36).at(position=[1e6, 0, 0]))
    assert scene.collisions().tolist() == [[0, 1], [0, 2], [1, 3]]
