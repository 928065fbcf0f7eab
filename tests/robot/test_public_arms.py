"""Real arms, whose meshes are open, nested and close to each other, against plain scenes."""

import numpy as np
import pytest

import carom
from benchmarks.peers_robots import problem
from benchmarks.robots import load, scene_of
from tests.robot.samples import configurations


@pytest.mark.parametrize("name", ["panda", "ur5"])
def test_configurations_and_edges_in_the_cage(data, name):
    arm, cell = load(name), scene_of(problem(name, "cage").obstacles)
    q = configurations(arm, 0, 1500, beyond=0)
    for world in (None, cell):
        expected = carom.distance(arm.at(q), world, max_distance=1e-3).distance == 0
        assert 0.02 < expected.mean() < 0.9
        np.testing.assert_array_equal(carom.collides(arm.at(q), world), expected)

    starts = q[~carom.collides(arm.at(q), cell, itself=True)][:60]
    steps = np.random.default_rng(1).normal(0, 0.5, starts.shape)
    times = carom.time_of_impact(arm.at(starts).moving_to(starts + steps), cell, itself=True)
    hit = times < np.inf
    assert 5 < hit.sum() < 55
    shares = np.linspace(0, 1, 200)[:, None] * np.minimum(times, 1)
    before = (starts + shares[..., None] * steps).reshape(-1, len(arm.joints))
    assert not carom.collides(arm.at(before), cell, itself=True).any()
    at_impact = arm.at(starts[hit] + times[hit, None] * steps[hit])
    assert carom.distance(at_impact, cell, itself=True).distance.max() < 1e-5
