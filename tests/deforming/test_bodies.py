"""Deforming shapes against convex shapes, the ground, scenes, rigid motions and robots."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from tests.deforming.samples import KINDS, at_time, elements_of, moved, radii_of, sample
from tests.element_reference import crumpled_sheet
from tests.ground.twins import probes, twins
from tests.robot.samples import configurations
from tests.robot.test_checks import random_robot
from tests.samples import box, pose, soup

TOLERANCE = 1e-6
BODIES = {
    **probes(),
    "capsule": carom.Capsule(0.2, 2),
    "cylinder": carom.Cylinder(0.7, 1),
    "ellipsoid": carom.Ellipsoid([1, 0.2, 0.5]),
    "floor": carom.HalfSpace([0, 0, 1], -1),
    "field": carom.HeightField(twins("field")[0].heights / 4 - 1, 0.3),
}


def scene_of(shapes, seed):
    rng, scene = np.random.default_rng(seed), carom.Scene()
    scene.remove(scene.add(carom.Sphere(9)))
    for shape in shapes:
        scene.add(shape.at(position=rng.uniform(0, 3, 3), rotation=Rotation.random(rng=rng)))
    scene.add(carom.Sphere(9), layers=0)
    return scene


def pieces(shape):
    """Each element that has rows, as a shape of its own, with its dimension and its number."""
    vertices, edges, faces = elements_of(shape)
    for listed in (vertices, faces or edges):
        for number, corners in enumerate(listed):
            points, radius = shape.vertices[corners], radii_of(shape)[corners[0]]
            piece = carom.Curves(points, [[0, len(corners) - 1]], radius=radius)
            yield len(corners) - 1, number, carom.Convex(points) if len(corners) == 3 else piece


@pytest.mark.parametrize("kind", KINDS)
def test_contacts_with_convex_shapes_are_their_signed_distances(kind):
    names = "sphere", "box", "cone", "hull", "capsule", "cylinder", "ellipsoid", "floor"
    shape, scene = sample(kind, 0), scene_of([BODIES[x] for x in names], 1)
    expected = [
        (carom.Contacts.VERTEX_BODY + dimension, number, body, gap)
        for dimension, number, piece in pieces(shape)
        for body, gap in enumerate(carom.distance(scene, piece, each=True, signed=True).distance, 1)
        if gap <= 0.5
    ]
    found = carom.contacts(shape, scene, within=0.5)
    assert found.distance.min() < -0.1 < 0.4 < found.distance.max()
    assert_allclose(
        np.c_[found.kind, found.pairs[:, 0], found.body, found.distance], expected, atol=1e-8
    )
    assert (found.pairs[:, 1] == -1).all()
    vectors = np.einsum("ij,ijk->ik", found.weights, shape.vertices[found.vertices]) + found.point
    lengths = found.distance + radii_of(shape)[found.vertices[:, 0]]
    assert_allclose(vectors, lengths[:, None] * found.normal, atol=1e-7)

    swapped = pickle.loads(pickle.dumps(carom.contacts(scene, shape, within=0.5)))
    assert_array_equal(swapped.kind, found.kind - found.VERTEX_BODY + found.BODY_VERTEX)
    assert_array_equal(swapped.pairs, found.pairs[:, ::-1])
    assert_array_equal(np.c_[swapped.weights, swapped.normal], -np.c_[found.weights, found.normal])
    assert len(carom.contacts(shape, scene, within=0.5, max_pairs=len(found))) == len(found)
    with pytest.raises(carom.TooManyPairs):
        carom.contacts(shape, scene, within=0.5, max_pairs=len(found) - 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ground", ["points", "curves", "voxels"])
def test_contacts_have_a_row_for_each_element_of_a_body(kind, ground):
    shape, (body, twin_at), scene = sample(kind, 0, size=9), twins(ground), carom.Scene()
    frame = pose(Rotation.from_rotvec([0.2, 0.1, 0.3]).as_matrix(), [-1, -1, 0])
    scene.add(body.at(frame))
    found, expected = (carom.contacts(shape, x, within=0.5) for x in (scene, twin_at(frame)))
    rows = slice(None)
    if ground == "voxels":  # a cell that is given twice is its first row
        rows = np.isin(expected.body, np.unique(body.indices, axis=0, return_index=True)[1])
    assert len(found) > 20
    assert_array_equal(found.pairs, np.c_[expected.pairs[:, 0], expected.body][rows])
    assert_allclose(found.distance, expected.distance[rows], atol=1e-8)


def assert_certified(shape, end, motion, body_at, least=0.0):
    """`body_at` gives the other operand at a time. Returns the time of impact."""
    options = {"min_distance": least, "tolerance": TOLERANCE}
    hit = carom.first_impact(shape.moving_to(end), motion, **options)

    def gap_at(time):
        return carom.distance(at_time(shape, end, time), body_at(time))

    assert (hit.time == 0) == (gap_at(0).distance <= least)
    assert hit.time == carom.time_of_impact(motion, shape.moving_to(end), **options)
    for time in np.linspace(0, min(hit.time, 1), 12) if hit.time else ():
        assert gap_at(time).distance > least
    if 0 < hit.time <= 1:
        gap = gap_at(hit.time)
        assert gap.distance <= least + TOLERANCE
        assert hit.body_b == gap.body_b
        assert_allclose(hit.point, (gap.point_a + gap.point_b) / 2, atol=1e-3)
        assert_allclose(hit.normal, gap.normal, atol=1e-2)
        assert carom.impacts(shape.moving_to(end), motion, **options).time.min() == hit.time
    return hit.time


def turning(rng, start, turn):
    """The pose at a time, of a rigid motion."""
    rotation, spin = Rotation.random(rng=rng), turn * Rotation.random(rng=rng).apply([0, 0, 1])
    way = rng.uniform(0, 3, 3) - start
    return lambda t: pose((Rotation.from_rotvec(t * spin) * rotation).as_matrix(), start + t * way)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", BODIES)
def test_rigid_motions(kind, name):
    rng, body, times = np.random.default_rng(3), BODIES[name], []
    for seed, turn in enumerate((0, 0, 0.3, 0.3, 3, 3, 3, 1)):
        shape, pose_at = sample(kind, seed, size=6), turning(rng, rng.normal(1.5, 6, 3), turn)
        motion = body.at(pose_at(0)).moving_to(pose_at(1))
        times.append(
            assert_certified(
                shape,
                moved(shape, seed),
                motion,
                lambda t, at=pose_at: body.at(at(t)),
                seed % 2 / 5,
            )
        )
    assert sum(0 < time < 1 for time in times) > 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.0**-70, 0), (2.0**60, 0), (1, 2.0**20)])
def test_a_fall_on_a_ball_at_any_scale(kind, scale, shift):
    plain, ball = sample(kind, 0, size=9), carom.Sphere(1).at(position=[1.5, 1.5, -5])
    expected = assert_certified(plain, plain.vertices - [0, 0, 1000], ball, lambda _: ball)
    shape = sample(kind, 0, size=9, change=lambda x: x * scale + shift, scale=scale)
    ball = carom.Sphere(scale).at(position=np.array([1.5, 1.5, -5]) * scale + shift)
    time = carom.time_of_impact(shape.moving_to(shape.vertices - [0, 0, 1000 * scale]), ball)
    assert time == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_every_impact_in_a_moving_scene(kind):
    rng, shape = np.random.default_rng(0), sample(kind, 0)
    scene, end = (
        scene_of([x for name, x in BODIES.items() if name not in ("floor", "field")], 0),
        moved(shape, 0),
    )
    paths = [turning(rng, rng.normal(1.5, 6, 3), k % 3) for k in range(len(scene))]

    def scene_at(time):
        return scene.at(np.array([path(time) for path in paths]))

    motion = scene_at(0).moving_to(np.array([path(1) for path in paths]))
    found = carom.impacts(shape.moving_to(end), motion, min_distance=0.1, tolerance=TOLERANCE)
    times = dict(
        zip(
            map(tuple, np.c_[found.kind, found.pairs, found.body].tolist()), found.time, strict=True
        )
    )
    assert len(times) == len(found) > 20
    for time in (*np.linspace(0, 1, 30), *found.time[:: len(found) // 20]):
        near = carom.contacts(at_time(shape, end, time), scene_at(time), within=0.1 + TOLERANCE)
        gaps = dict(
            zip(
                map(tuple, np.c_[near.kind, near.pairs, near.body].tolist()),
                near.distance,
                strict=True,
            )
        )
        assert all(times[name] <= time for name, gap in gaps.items() if gap <= 0.1)
        assert all(gaps[name] > 0.1 for name, own in times.items() if own == time > 0)
    again = carom.impacts(
        shape.moving_to(end), motion, min_distance=0.1, tolerance=TOLERANCE, workers=1
    )
    assert_array_equal(again.time, found.time)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_robots(kind, seed):
    robot, times = random_robot(seed), []
    base = pose(Rotation.from_rotvec([1, 2, 3]).as_matrix(), [3, 0, 0])
    for k, (start, last) in enumerate(configurations(robot, seed, 16).reshape(8, 2, -1)):
        away = 2.5 * Rotation.random(rng=k).apply([0, 0, 1])
        shape = sample(
            kind, k, size=5, change=lambda x, away=away: (x - 1.5) / 3 + [3, 0, 0] + away, scale=0.3
        )
        end, last = moved(shape, k, 0.1, -away), last if k else start

        def robot_at(time, start=start, last=last):
            return robot.at(start + time * (last - start), base=base)

        motion = robot_at(0).moving_to(last) if k else robot_at(0)
        times.append(assert_certified(shape, end, motion, robot_at, k % 2 / 20))
    assert sum(0 < time < 1 for time in times) > 4


def test_the_padding_of_a_link_counts():
    robot, cloud = pickle.loads(pickle.dumps(random_robot(0))), sample("points", 0, 9, 0.1)
    placed = robot.at(configurations(robot, 0, 1)[0])
    before = carom.contacts(placed, cloud, within=99)
    robot.pad(3, 0.25)
    after = carom.contacts(placed, cloud, within=99)
    assert 0 < (after.body == 3).mean() < 1
    assert_allclose(after.distance, before.distance - 0.25 * (after.body == 3), atol=1e-9)


def flat_sheet(height):
    vertices, faces = crumpled_sheet(9, 0, 0.0)
    return carom.Mesh(vertices / 4 - [1.03, 1.02, -height], faces)


@pytest.mark.parametrize("gap", [1e-3, 1e-8])
def test_cloth_may_slide_and_lift_at_a_small_gap(gap):
    cloth, lying = flat_sheet(1 + gap), Rotation.from_rotvec([np.pi / 2, 0, 0])
    drum = carom.Cylinder(1, 9).at(rotation=lying)
    for body in (
        carom.Sphere(1),
        carom.Box([9, 9, 2]),
        carom.HalfSpace([0, 0, 1], 1),
        drum.moving_to(rotation=Rotation.from_rotvec([0, 20 * gap**0.5, 0]) * lying),
    ):
        for way in ([0.7, 0.2, 0], [0, 0, 1]):
            assert carom.time_of_impact(cloth.moving_to(cloth.vertices + way), body) == np.inf
        assert 0 < carom.time_of_impact(cloth.moving_to(cloth.vertices - [0, 0, 1]), body) < gap


def test_cloth_may_roll_over_a_ball_at_a_small_gap():
    cloth, turn = flat_sheet(1 + 1e-7), Rotation.from_rotvec([3e-4, 4e-4, 0])
    assert (
        carom.time_of_impact(cloth.moving_to(cloth.vertices @ turn.as_matrix()), carom.Sphere(1))
        == np.inf
    )


def test_cloth_that_only_nears_a_tilted_floor_is_not_missed():
    cloth, turn = flat_sheet(0), Rotation.from_rotvec([0.5, 0.3, 0])
    up = turn.apply([0, 0, 1])
    for floor in (carom.Box([99, 99, 2]), carom.Cylinder(50, 2), carom.HalfSpace([0, 0, 1], 1)):
        found = carom.contacts(cloth, floor.at(position=-2 * up, rotation=turn), within=0.8)
        rows = found.kind == found.VERTEX_BODY
        assert 0 < rows.sum() < 81
        assert_array_equal(found.pairs[rows, 0], np.flatnonzero(cloth.vertices @ up <= -0.2))


def test_slivers_with_seams_meet_a_sheared_body_as_they_do_a_lone_mesh():
    vertices, faces = torus(16)
    slanted = vertices @ [[9, 9, 9], [0.1, -0.1, 0], [0.1, 0.1, -0.2]]
    seamed, whole = carom.Mesh(*soup(slanted[faces])), carom.Mesh(slanted, faces)
    placed, scene = (
        whole.at(pose([[0, 1, 0.01], [1, 0, 0], [0, 0, 1.01]], [0, 0, 0.1])),
        carom.Scene(),
    )
    scene.add(placed)
    expected = carom.contacts(seamed, placed, within=0.2)
    found = carom.contacts(seamed, scene, within=0.2)
    rows = expected.kind == expected.VERTEX_FACE
    assert rows.sum() > 20
    assert_array_equal(found.pairs[found.kind == found.VERTEX_BODY], expected.pairs[rows])
    seamed.update(seamed.vertices + [5, -5, 0])
    motion = seamed.moving_to(seamed.vertices - [5, -5, 0])
    time = carom.time_of_impact(motion, placed, tolerance=1e-9)
    assert 0 < time < 1
    assert carom.time_of_impact(motion, scene, tolerance=1e-9) == pytest.approx(time, abs=1e-8)


def test_the_walls_of_a_height_field_have_no_end():
    field, cloth = carom.HeightField(np.zeros((3, 3)), 1), flat_sheet(-500)
    cloth.update(cloth.vertices - [2.97, 0, 0])
    hit = carom.first_impact(field, cloth.moving_to(cloth.vertices + [8, 0, 0]))
    assert_allclose([hit.time, *hit.normal], [0.25, -1, 0, 0], atol=1e-5)
    near = carom.contacts(cloth, field, within=2.01)
    assert (near.pairs[:, 1] == -1).all()
    assert near.distance.min() == pytest.approx(2)


def test_what_starts_inside_a_solid_meets_it_at_once():
    cloth, scene = flat_sheet(0), carom.Scene()
    scene.add(carom.Sphere(1).at(position=[99, 0, 0]))
    scene.add(box([-5] * 3, [5] * 3))
    hit = carom.first_impact(scene, cloth.moving_to(cloth.vertices))
    assert (hit.time, hit.body_a, hit.body_b, hit.normal.any()) == (0, 1, -1, False)


def test_itself_adds_the_cloth_alone():
    cloth, robot = flat_sheet(50), random_robot(0)
    start, last = configurations(robot, 0, 2)
    motion, arm = cloth.moving_to(moved(cloth, 0)), robot.at(start).moving_to(last)
    assert not carom.collides(motion, arm)
    assert carom.collides(motion, arm, itself=True)
    assert carom.time_of_impact(motion, arm, itself=True) == carom.time_of_impact(motion) < 1


def test_refusals():
    cloth, ball = flat_sheet(2), carom.Sphere(1)
    motion, balls = cloth.moving_to(cloth.vertices), ball.at(position=np.eye(3))
    for call, message in (
        (lambda: carom.contacts(cloth, balls, within=1), "b must be at one pose"),
        (lambda: carom.impacts(balls.moving_to(np.eye(4)), motion), "a must be at one pose"),
        (lambda: carom.contacts(ball, ball, within=1), "a or b must be a mesh, curves or points"),
        (lambda: carom.impacts(motion, ball, groups=[0] * 81), "use a scene's layers"),
        (lambda: carom.impacts(motion, ball, method="brute"), "one of auto, tree"),
        (lambda: carom.time_of_impact(motion, ball, min_distance=-1), "only rigid motions"),
    ):
        with pytest.raises(carom.InputError, match=message):
            call()
