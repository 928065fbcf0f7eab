"""The boxes and balls that cull the bodies of a scene."""

import numpy as np
import pytest

import carom
from carom.shapes.body_bounds import body_boxes

every_speck = pytest.mark.parametrize(
    "speck",
    [
        carom.Sphere(0),
        carom.Sphere(1e-70),
        carom.Box([0, 0, 0]),
        carom.Convex([[0, 0, 0]]),
        carom.Mesh(np.eye(3) * 1e-70, [[0, 1, 2]]),
    ],
    ids=repr,
)


@every_speck
def test_a_placed_speck_has_a_tight_box_and_a_field(speck):
    placed = speck.at(position=[1, 2, 3])
    lower, upper = body_boxes(placed._table().bodies, 0.0).reshape(2, 3) - [1, 2, 3]
    assert -1e-12 < lower.min() <= lower.max() <= 0 <= upper.min() <= upper.max() < 1e-12
    field = carom.DistanceField(placed, resolution=16, padding=1)
    assert abs(field([1, 2, 3.5])[0] - 0.5) <= field.error < 0.2


@every_speck
def test_a_speck_hides_no_other_body_from_rays(speck):
    places = np.random.default_rng(0).uniform(0, 100, (100, 3))
    places[:, 0] = 3 * np.arange(100)
    scene, ball = carom.Scene(), carom.Sphere(1)
    for k, place in enumerate(places):
        scene.add((speck if k % 5 == 0 else ball).at(position=place))
    hits = carom.raycast(scene, places + [0, 0.5, 200], [0, 0, -1])
    assert hits.body.tolist() == [k if k % 5 else -1 for k in range(100)]


def test_an_open_solid_holds_a_body_beyond_its_ball():
    layers = np.append(np.linspace(1, 1.01, 12), -1)[:, None, None] * np.eye(3)
    stack = carom.Mesh(layers.reshape(-1, 3), np.arange(39).reshape(-1, 3), solid=True)
    grain, scene = carom.Sphere(1e-3).at(position=[0.7, 0.7, 0.7]), carom.Scene()
    scene.add(stack)
    scene.add(grain)
    assert carom.collides(stack, grain)
    assert scene.collisions().tolist() == [[0, 1]]
