"""`first_impact`, `collides` of a motion, moving scenes, and motions that stay close."""

import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from tests.parts import scene_of, tube
from tests.samples import box, pose, surface

BALL = carom.Sphere(0.5)
SHAPES = [carom.Mesh(*torus(8)), box(), carom.Capsule(0.1, 1), BALL]


def random_poses(rng, *shape, side=3):
    count = int(np.prod(shape))
    turns, places = Rotation.random(count, rng).as_matrix(), rng.uniform(-side, side, (count, 3))
    return np.reshape([pose(*x) for x in zip(turns, places, strict=True)], (*shape, 4, 4))


def between(start, end, time):
    first, last = (Rotation.from_matrix(x[:3, :3]) for x in (start, end))
    turn = Rotation.from_rotvec(time * (last * first.inv()).as_rotvec()) * first
    return pose(turn.as_matrix(), start[:3, 3] + time * (end[:3, 3] - start[:3, 3]))


@pytest.mark.parametrize("first", SHAPES, ids=repr)
@pytest.mark.parametrize("second", SHAPES, ids=repr)
@pytest.mark.parametrize("least", [0, 0.1])
def test_the_three_queries_agree_and_the_contact_is_on_both(first, second, least):
    starts, ends = random_poses(np.random.default_rng(0), 2, 2, 24, side=2)
    a, b = first.at(starts[0]).moving_to(ends[0]), second.at(starts[1]).moving_to(ends[1])
    times = carom.time_of_impact(a, b, min_distance=least)
    hit = carom.first_impact(a, b, min_distance=least)
    assert hit.time.tolist() == times.tolist()
    assert carom.collides(a, b, margin=least).tolist() == (times <= 1).tolist()
    assert np.isnan(hit.point[times > 1]).all()
    assert not hit.normal[times > 1].any()
    rows = np.flatnonzero((times > 0) & (times <= 1))
    assert len(rows)
    for k in rows:
        one = first.at(between(starts[0, k], ends[0, k], times[k]))
        other = second.at(between(starts[1, k], ends[1, k], times[k]))
        assert least < carom.distance(one, other).distance <= least + 1e-5
        for shape, sign in ((one, -1), (other, 1)):
            foot = hit.point[k] + sign * least / 2 * hit.normal[k]
            assert abs(carom.signed_distance(shape, foot)[0]) < 1e-5
        assert np.linalg.norm(hit.normal[k]) == pytest.approx(1)


def test_first_impact_names_the_body_of_a_scene():
    scene = scene_of(*(box().at(position=[x, 0, 0]) for x in (3, 9, 6)))
    scene.remove(0)
    motion = BALL.at(position=[0, 0, 0]).moving_to(position=[10, 0, 0])
    hit, seen = carom.first_impact(motion, scene), carom.first_impact(scene, motion)
    assert (hit.time, hit.body_a, hit.body_b) == (pytest.approx(0.5, abs=1e-6), -1, 2)
    np.testing.assert_allclose([hit.point, hit.normal], [[5.5, 0, 0], [1, 0, 0]], atol=1e-5)
    assert (seen.body_a, seen.body_b, seen.normal[0]) == (2, -1, pytest.approx(-1))


def test_first_impact_of_deforming_meshes():
    floor = surface([[0, 0, 0], [4, 0, 0], [0, 4, 0]])
    dart = surface([[1, 1, 1], [1, 2, 3], [2, 1, 3]])
    fall, rise = (dart.moving_to(dart.vertices + [0, 0, z]) for z in (-4, 4))
    hit = carom.first_impact(fall, floor)
    assert hit.time == carom.time_of_impact(fall, floor) == pytest.approx(0.25, abs=1e-5)
    np.testing.assert_allclose([hit.point, hit.normal], [[1, 1, 0], [0, 0, -1]], atol=1e-5)
    assert carom.first_impact(floor, fall).normal == pytest.approx([0, 0, 1])
    assert carom.first_impact(rise, floor).time == np.inf
    assert (carom.collides(fall, floor), carom.collides(rise, floor)) == (True, False)
    assert carom.collides(rise, floor, margin=1.5)


def test_first_impact_of_a_mesh_with_itself():
    both = surface([[[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[1, 1, 1], [1, 2, 3], [2, 1, 3]]])
    fall = both.moving_to(both.vertices - np.repeat([[0, 0, 0], [0, 0, 4]], 3, axis=0))
    hit = carom.first_impact(fall)
    np.testing.assert_allclose([hit.point, abs(hit.normal)], [[1, 1, 0], [0, 0, 1]], atol=1e-5)
    assert carom.collides(fall)


@pytest.mark.parametrize(("count", "side"), [(2, 2), (6, 7), (80, 90)])
def test_a_moving_scene_is_its_bodies_in_motion(count, side):
    rng, shapes = np.random.default_rng(count), [SHAPES[k % 4] for k in range(count)]
    scene, (starts, ends) = scene_of(*shapes), random_poses(rng, 2, 5, count, side=side)
    scene.ignore(0, count - 1)
    motion, post = scene.at(starts).moving_to(ends), carom.Cylinder(1, side)
    alone = [x.at(starts[:, k]).moving_to(ends[:, k]) for k, x in enumerate(shapes)]
    against, within = np.empty((count, 5)), np.full((count, count, 5), np.inf)
    for i in range(count):
        against[i] = carom.time_of_impact(alone[i], post, tolerance=1e-7)
        for j in range(i + 1, count - (i == 0)):
            within[i, j] = carom.time_of_impact(alone[i], alone[j], tolerance=1e-7)
    hit, rows = carom.first_impact(motion, post, tolerance=1e-7), np.arange(5)
    np.testing.assert_allclose([hit.time, against[hit.body_a, rows]], [against.min(0)] * 2, 0, 1e-6)
    hit, first = carom.first_impact(motion, tolerance=1e-7), within.min(axis=(0, 1))
    np.testing.assert_allclose(
        [hit.time, within[hit.body_a, hit.body_b, rows]], [first] * 2, 0, 1e-6
    )
    assert carom.collides(motion).tolist() == (first <= 1).tolist()


def test_a_moving_scene_is_left_alone_by_later_edits_and_pickles():
    cube = box()
    scene = scene_of(cube, BALL.at(position=[5, 0, 0]))
    motion = scene.at(scene.poses).moving_to(scene.poses[::-1])
    scene.remove(1)
    cube.update(cube.vertices * 3)
    for each in (motion, pickle.loads(pickle.dumps(motion))):
        assert carom.time_of_impact(each) == pytest.approx(0.4, abs=1e-5)


def test_two_moving_scenes():
    left, right = scene_of(BALL, BALL), scene_of(box(), box())
    a = left.at([pose(), pose(shift=[0, 5, 0])]).moving_to([pose(), pose(shift=[8, 5, 0])])
    ends = [pose(shift=[9, 0, 0]), pose(shift=[1, 5, 0])]
    b = right.at([ends[0], pose(shift=[9, 5, 0])]).moving_to(ends)
    hit = carom.first_impact(a, b)
    assert (hit.time, hit.body_a, hit.body_b) == (pytest.approx(0.5, abs=1e-5), 1, 1)


def test_batches_of_a_moving_scene_must_match():
    scene = scene_of(BALL)
    with pytest.raises(carom.InputError, match="2 configurations and the end has 3"):
        scene.at([[pose()]] * 2).moving_to([[pose()]] * 3)


@pytest.mark.parametrize("make", [box, lambda *_: carom.Box([1, 1, 1])])
@pytest.mark.parametrize("gap", [1e-2, 1e-5])
def test_operands_that_turn_together_while_they_slide_do_not_meet(make, gap):
    turn = Rotation.from_rotvec([0, 0, 3]).as_matrix()
    lower = make().at(pose()).moving_to(pose(turn, [0.3, 0, 0]))
    upper = make().at(pose(shift=[0, 0, 1 + gap])).moving_to(pose(turn, [-0.4, 0.2, 1 + gap]))
    assert carom.time_of_impact(lower, upper) == np.inf


@pytest.mark.parametrize("gap", [1e-2, 1e-5])
def test_a_pin_slides_out_of_a_sleeve_that_turns_with_it(gap):
    sleeve, pin = carom.Mesh(*tube(1 + gap, 2, 0, 5, 6)), carom.Mesh(*tube(0.5, 1, 0, 5, 6))
    turn = Rotation.from_rotvec([0, 0, 3]).as_matrix()
    outer = sleeve.at(pose()).moving_to(pose(turn))
    assert not carom.collides(outer, pin.at(pose()).moving_to(pose(turn, [0, 0, 4])))
    assert carom.collides(outer, pin.at(pose()).moving_to(pose(shift=[0, 0, 4])))


def test_a_shaft_turns_in_its_bore():
    bore, shaft = (carom.Mesh(*tube(*x, 0, 9, 256)) for x in ((1.01, 2), (0.5, 1)))
    turn = Rotation.from_rotvec([0, 0, 3])
    spins = shaft.at(pose()).moving_to(position=[[0, 0, 0], [0.02, 0, 0]], rotation=turn)
    free, rubbing = carom.time_of_impact(spins, bore)
    assert (free, rubbing) == (np.inf, pytest.approx(0.5, abs=0.01))


@pytest.mark.parametrize("height", [-1e6, -5, 0, 5, 1e6])
@pytest.mark.parametrize("shape", SHAPES[1::2], ids=repr)
def test_a_floor_at_any_height(shape, height):
    ends = [[3, 0, height + 2], [3, 0, height - 1]]
    fall = shape.at(position=[0, 0, height + 2]).moving_to(position=ends)
    times = carom.time_of_impact(fall, carom.HalfSpace([0, 0, 1], height))
    assert times == pytest.approx([np.inf, 0.5], abs=1e-5)


def test_bodies_that_travel_far_together():
    places = 2.0 * np.indices((20, 20, 20)).reshape(3, -1).T
    scene = scene_of(*(BALL.at(position=x) for x in places))
    ends = scene.poses
    ends[:, :3, 3] += [3e3, 2e3, 1e3]
    assert not carom.collides(scene.at(scene.poses).moving_to(ends))
    ends[777, 2, 3] += 1.25
    hit = carom.first_impact(scene.at(scene.poses).moving_to(ends))
    assert (hit.time, hit.body_a, hit.body_b) == (pytest.approx(0.8, abs=1e-5), 777, 778)
