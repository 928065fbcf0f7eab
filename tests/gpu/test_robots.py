"""Robots on a device, by the code that checks them on the CPU."""

from functools import partial

import numpy as np
import pytest

import carom
from tests.gpu.test_shapes import assert_close
from tests.robot.samples import configurations, random_description, random_pose, worlds
from tests.samples import pose

pytestmark = pytest.mark.large  # the CPU's own tests check the bounds of these traversals

# For each world, a place at which the base itself is free.
BASES = {"few": 0, "many": (0, 0, -2), "block": (-0.6, 0, 0), "cloud": 0, "terrain": 0}


def on_device(world):
    if not isinstance(world, carom.Scene):
        return world.to("cuda") if isinstance(world, carom.Mesh) else world
    scene = carom.Scene(device="cuda")
    for shape, place in zip(world.shapes, world.poses, strict=True):
        if shape is not None:
            is_huge = isinstance(shape, carom.Sphere) and shape.radius == 9
            scene.add(shape.at(place), layers=0 if is_huge else 1)
    return scene


@pytest.mark.parametrize("rows", [150])
@pytest.mark.parametrize("name", BASES)
def test_configurations_and_edges(gpu, name, rows):
    robot, world = carom.Robot(random_description(0)), worlds()[name]
    at = partial(robot.at, base=pose(shift=BASES[name]))
    there, q = on_device(world), configurations(robot, 0, rows)
    ends = q + np.random.default_rng(1).normal(0, 0.3, q.shape)
    for itself, margin in ((False, 0.0), (True, 0.02)):
        expected = carom.collides(at(q), world, itself=itself, margin=margin)
        found = carom.collides(at(gpu(q)), there, itself=itself, margin=margin)
        gpu.assert_same(found, expected)
    edges = at(gpu(q)).moving_to(gpu(ends)), at(q).moving_to(ends)
    found = carom.time_of_impact(edges[0], there, itself=True, tolerance=1e-7)
    expected = carom.time_of_impact(edges[1], world, itself=True, tolerance=1e-7)
    assert 0 < np.isfinite(expected).sum() < rows
    assert_close(gpu, found, expected, 1e-4)


def test_poses_distances_and_two_robots(gpu):
    robot, other = carom.Robot(random_description(1)), carom.Robot(random_description(2))
    robot.pad(3, 0.05), robot.attach(carom.Sphere(0.1), 7, name="ball", touching=[6])
    q, base = configurations(robot, 0, 40), random_pose(np.random.default_rng(0), 0.6)
    here, there, world = robot.at(q), robot.at(gpu(q)), worlds()["floor"]
    assert_close(gpu, there.poses, here.poses, 1e-14)
    gpu.assert_same(carom.collides(there), carom.collides(here))
    gpu.assert_same(
        carom.collides(there, other.at(gpu(q), base=base)),
        carom.collides(here, other.at(q, base=base)),
    )
    found, expected = (carom.distance(x, world, each=True, signed=True) for x in (there, here))
    assert_close(gpu, found.distance, expected.distance)
    assert_close(gpu, found.gradient, expected.gradient, 1e-5)
    found, expected = (carom.first_impact(x.moving_to(q[0]), world) for x in (there, here))
    assert_close(gpu, found.time, expected.time, 1e-3)
    gpu.assert_same(found.body_a, expected.body_a)
