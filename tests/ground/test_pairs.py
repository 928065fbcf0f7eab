"""Against other bodies, each shape answers as its twin does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from tests.ground.twins import KINDS, TILTED, probes, random_poses, twins
from tests.samples import box, pose

pytestmark = pytest.mark.parametrize("kind", KINDS)
FRAMES = np.eye(4), TILTED


@pytest.mark.parametrize("name", probes())
def test_collisions_and_distances(kind, name):
    (shape, twin_at), probe = twins(kind), probes()[name]
    for frame in FRAMES:
        ground, poses = shape.at(frame), frame @ random_poses(1, 200)
        placed = probe.at(poses)
        expected, found = carom.distance(twin_at(frame), placed), carom.distance(ground, placed)
        assert 5 < np.count_nonzero(expected.distance) < 199
        assert_allclose(found.distance, expected.distance, rtol=0, atol=1e-9)
        assert_allclose(carom.distance(placed, ground).distance, found.distance, rtol=0, atol=1e-9)
        assert_allclose(
            np.linalg.norm(found.point_b - found.point_a, axis=1), found.distance, atol=1e-9
        )
        assert (carom.signed_distance(ground, found.point_a) < 1e-9).all()
        for margin in (0.0, 0.4):
            near = expected.distance <= margin
            assert_array_equal(carom.collides(ground, placed, margin=margin), near)
            assert_array_equal(carom.collides(placed, ground, margin=margin, method="brute"), near)
            alone = [carom.collides(probe.at(x), ground, margin=margin) for x in poses[:30]]
            assert_array_equal(alone, near[:30])
        limited = carom.distance(ground, placed, max_distance=1).distance
        assert_allclose(limited, np.where(found.distance <= 1, found.distance, np.inf), atol=1e-9)


def test_face_is_the_users_element(kind):
    (shape, twin_at), ball = twins(kind), carom.Sphere(0.01).at(random_poses(2, 300))
    found, expected = carom.distance(shape, ball), carom.distance(twin_at(np.eye(4)), ball)
    apart = found.distance > 0
    if kind == "field":
        inner = (abs(found.point_a[:, :2] - [3, 2.8]) < np.array([3, 2.8]) - 1e-9).all(axis=1)
        on_wall = apart & (found.point_a[:, 2] < 1)
        assert on_wall.any()
        assert (found.face_a[on_wall] == -1).all()
        assert found.face_a.max() < 96
        assert (found.face_a == expected.face_a)[apart & inner].mean() > 0.5  # the rest tie
    elif kind == "voxels":
        offsets = found.point_a / 0.7 - shape.indices[found.face_a] - 0.5
        assert_allclose(abs(offsets[apart]).max(axis=1), 0.5)
    elif kind == "curves":  # two edges tie at the vertex that they share
        ends, others = shape.edges[found.face_a[apart]], shape.edges[expected.body_a[apart]]
        assert (ends[:, :, None] == others[:, None]).any(axis=(1, 2)).all()
        assert (found.face_a == expected.body_a)[apart].mean() > 0.5
    else:
        assert_array_equal(found.face_a[apart], expected.body_a[apart])
    assert_array_equal(carom.distance(ball, shape).face_b >= 0, found.face_a >= 0)
    assert (found.face_b == -1).all()


@pytest.mark.parametrize("name", ["sphere", "box", "mesh", "points", "voxels"])
def test_rigid_motions(kind, name):
    (shape, twin_at), probe = twins(kind), probes()[name]
    starts, ends = (TILTED @ random_poses(seed, 40, -5, 11) for seed in (3, 4))
    motion, twin = probe.at(starts).moving_to(ends), twin_at(TILTED)
    later = TILTED @ pose([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]], (1, 0, 2))
    grounds = [(shape.at(TILTED), twin)]
    if kind == "field":
        grounds.append((shape.at(TILTED).moving_to(later), twin.moving_to(later)))
    for ground, same in grounds:
        expected = carom.first_impact(motion, same, tolerance=1e-7)
        found = carom.first_impact(motion, ground, tolerance=1e-7)
        assert ((expected.time > 0) & (expected.time < 1)).sum() > 2
        assert_allclose(found.time, expected.time, atol=1e-5)
        assert_allclose(found.point[found.time > 0], expected.point[found.time > 0], atol=1e-3)
        assert_allclose(carom.time_of_impact(ground, motion, tolerance=1e-7), found.time, atol=1e-5)
        assert_array_equal(carom.collides(motion, ground), found.time <= 1)


def test_scenes_of_each_size(kind):
    (shape, twin_at), kinds = twins(kind), [*probes().values()]
    for count, frame in ((6, np.eye(4)), (300, np.eye(4)), (300, TILTED)):
        others, whole = carom.Scene(), carom.Scene()
        whole.add(shape.at(frame))
        for k, matrix in enumerate(frame @ random_poses(5, count)):
            others.add(kinds[k % len(kinds)].at(matrix))
            whole.add(kinds[k % len(kinds)].at(matrix))
        expected = carom.distance(others, twin_at(frame), each=True).distance
        assert_allclose(
            carom.distance(others, shape.at(frame), each=True).distance, expected, atol=1e-9
        )
        pairs = whole.collisions()
        assert_array_equal(pairs[pairs[:, 0] == 0, 1], np.flatnonzero(expected == 0) + 1)
        assert carom.distance(whole, each=True).distance[0] == pytest.approx(expected.min())


def test_a_signed_distance_is_a_way_out(kind):
    shape, _ = twins(kind)
    poses = random_poses(6, 12, 0, 3)
    poses[:, 2, 3] = abs(poses[:, 2, 3]) % 3
    ball = carom.Sphere(0.6)
    found = carom.distance(shape, ball.at(poses), signed=True)
    inside = found.distance < 0
    assert inside.sum() > 2
    assert_array_equal(inside, carom.collides(shape, ball.at(poses)))
    assert (found.distance <= carom.signed_distance(shape, poses[:, :3, 3]) - 0.6 + 1e-9).all()
    poses[:, :3, 3] -= found.distance[:, None] * found.normal
    assert_allclose(carom.distance(shape, ball.at(poses[inside])).distance, 0, atol=1e-7)


def test_against_a_half_space(kind):
    (shape, twin_at), planes = twins(kind), carom.HalfSpace([1, 2, 2], 3).at(random_poses(7, 30))
    if kind == "field":
        for other in (planes, shape):
            with pytest.raises(carom.InputError, match="both endless; use a bounded shape"):
                carom.collides(shape, other)
        return
    expected = carom.distance(twin_at(np.eye(4)), planes, signed=True)
    assert (expected.distance < 0).any()
    assert (expected.distance > 0).any()
    found, swapped = (carom.distance(*x, signed=True) for x in ((shape, planes), (planes, shape)))
    for own, other in (
        (found.distance, expected.distance),
        (swapped.distance, expected.distance),
        (found.point_a, expected.point_a),
        (found.point_b, expected.point_b),
        (swapped.point_a, expected.point_b),
        (found.normal, expected.normal),
        (swapped.normal, -expected.normal),
    ):
        assert_allclose(own, other, atol=1e-9)
    assert_allclose(
        carom.penetration(shape, planes).depth, np.maximum(-expected.distance, 0), atol=1e-9
    )


def test_within_a_solid_mesh(kind):
    shape, _ = twins(kind)
    room = [-20] * 3, [20] * 3
    assert carom.collides(shape, box(*room))
    assert carom.distance(box(*room), shape).distance == 0
    assert carom.collides(shape, box(*room, solid=False)) == (kind == "field")


def test_queries_of_faces_are_refused(kind):
    shape, _ = twins(kind)
    calls = [lambda: carom.intersections(shape, box()), lambda: shape.at(np.diag([2, 2, 2, 1]))]
    if kind in ("voxels", "field"):
        calls += [
            lambda: carom.collides(shape),
            lambda: carom.self_intersections(shape),
            lambda: carom.contacts(shape, within=1),
        ]
    for call in calls:
        with pytest.raises(carom.InputError, match=r"[mM]esh"):
            call()
