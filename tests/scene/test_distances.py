"""`distance` with `signed` and `each`, and its `normal`."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import carom
from tests.samples import box, pose
from tests.scene.test_edits import BALL, balls_at


@pytest.mark.parametrize("count", [2, 30, 400])
@pytest.mark.parametrize("signed", [False, True])
def test_within_a_scene(count, signed):
    centres = np.random.default_rng(count).uniform(0, 2 * count ** (1 / 3), (count, 3))
    scene, gaps = balls_at(centres), cdist(centres, centres) - 1 + np.diag([np.inf] * count)
    gaps = gaps if signed else np.maximum(gaps, 0)
    found = carom.distance(scene, signed=signed)
    assert found.body_a < found.body_b
    assert [found.distance, gaps[found.body_a, found.body_b]] == pytest.approx([gaps.min()] * 2)
    found = carom.distance(scene, signed=signed, each=True)
    assert found.body_a.tolist() == list(range(count))
    assert found.distance == pytest.approx(gaps.min(axis=1))
    assert found.distance == pytest.approx(gaps[found.body_a, found.body_b])
    ways = found.point_b - found.point_a
    np.testing.assert_allclose(ways, found.distance[:, None] * found.normal, atol=1e-9)
    towards = (centres[found.body_b] - centres) / (found.distance[:, None] + 1)
    known = found.distance != 0
    np.testing.assert_allclose(found.normal[known], towards[known], atol=1e-9)


def test_filters_and_removed_bodies():
    scene = balls_at([[0, 0, 0], [9, 9, 9], [0.5, 0, 0], [3, 0, 0]])
    scene.add(BALL.at(position=[0, 0.1, 0]), mask=0)
    scene.remove(1)
    scene.ignore(0, 2)
    found = carom.distance(scene, signed=True, each=True)
    assert found.distance == pytest.approx([2, 1.5, 1.5, np.inf])
    assert found.body_b.tolist() == [3, 3, 2, -1]


@pytest.mark.parametrize("shape", [box(), carom.Box([1, 1, 1])], ids=repr)
def test_each_body_in_each_configuration(shape):
    scene, floor = carom.Scene(), box([-9, -9, -5], [9, 9, 0])
    heights = np.array([[2, 0.4], [0.5, 7], [0.25, 0.3]])
    for _ in range(2):
        scene.add(shape)
    placed = scene.at([[pose(shift=[3 * k, 0, z]) for k, z in enumerate(row)] for row in heights])
    found = carom.distance(placed, floor, each=True, signed=True)
    np.testing.assert_allclose(found.distance, heights - 0.5, atol=1e-9)
    assert found.point_a.shape == (3, 2, 3)
    np.testing.assert_allclose(found.normal[heights != 0.5], [[0, 0, -1]] * 5, atol=1e-9)
    least = carom.distance(placed, floor, signed=True)
    assert least.distance == pytest.approx(heights.min(axis=1) - 0.5, abs=1e-9)
    assert least.body_a.tolist() == [1, 0, 0]
    near = carom.distance(placed, floor, each=True, max_distance=[2, 2, 2]).distance
    np.testing.assert_allclose(near, [[1.5, 0], [0, np.inf], [0, 0]])


def test_lone_shapes():
    others = BALL.at(position=[[0, 3, 0], [0, 0, -0.75]])
    found = carom.distance(BALL, others, signed=True)
    assert found.distance == pytest.approx([2, -0.25])
    np.testing.assert_allclose(found.normal, [[0, 1, 0], [0, 0, -1]])
    assert carom.distance(BALL, others, each=True).distance.shape == (2, 1)
    one = carom.distance(BALL, BALL.at(position=[0.75, 0, 0]), signed=True)
    assert (one.distance, one.normal.tolist()) == (-0.25, [1, 0, 0])


def test_empty_scenes():
    assert carom.distance(carom.Scene(), BALL, each=True, signed=True).distance.shape == (0,)
    assert carom.distance(BALL, carom.Scene(), each=True, signed=True).distance.tolist() == [np.inf]
    assert carom.distance(carom.Scene(), signed=True).distance == np.inf


def test_the_normal_of_a_tiny_gap_far_from_the_origin():
    far = np.array([1e6, 2e6, 3e6])
    found = carom.distance(box().at(position=far), box().at(position=far + [0.3, 0.2, 1 + 1e-7]))
    np.testing.assert_allclose(found.normal, [0, 0, 1], atol=1e-6)


@pytest.mark.parametrize("option", ["signed", "each"])
def test_flags_are_checked(option):
    with pytest.raises(carom.InputError, match=option):
        carom.distance(BALL, BALL, **{option: "yes"})
