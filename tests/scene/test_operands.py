"""Scenes as operands of queries, and scenes of every kind of shape."""

import itertools
import pickle

import numpy as np
import pytest

import carom
from carom.cli.models import torus
from tests.queries.test_convex import CLOUD, scattered
from tests.samples import box, pose

SHAPES = [carom.Mesh(*torus(8)), carom.Sphere(0.5), carom.Box([1, 0.3, 2]), carom.Capsule(0.2, 1)]
SHAPES += [carom.Cylinder(0.4, 1), carom.Convex(CLOUD), carom.Mesh([], [])]


def scene_of(shapes, poses):
    scene = carom.Scene()
    for shape, each in zip(shapes, poses, strict=True):
        scene.add(shape.at(each))
    return scene


@pytest.mark.parametrize("margin", [0, 0.3])
def test_collisions_among_every_kind_of_shape(margin):
    shapes, poses = [*SHAPES * 5, carom.HalfSpace([0, 0, 1])], scattered(36, 2)
    pairs = itertools.combinations(range(36), 2)
    expected = [
        [i, j]
        for i, j in pairs
        if carom.distance(shapes[i].at(poses[i]), shapes[j].at(poses[j])).distance <= margin
    ]
    assert scene_of(shapes, poses).collisions(margin=margin).tolist() == expected


@pytest.mark.parametrize("copies", [1, 10], ids=["few bodies", "a broad phase"])
def test_batches_of_configurations(copies):
    shapes, rows, spread = SHAPES * copies, 12, 2.4 if copies == 1 else 8
    poses = scattered(rows * len(shapes), spread).reshape(rows, -1, 4, 4)
    fixed = scattered(len(shapes), spread * 1.5, 1)
    arm, cell = scene_of(shapes, poses[0]), scene_of(shapes, fixed)
    gaps = np.array(
        [
            [
                carom.distance(shape.at(poses[:, i]), other.at(at)).distance
                for other, at in zip(shapes, fixed, strict=True)
            ]
            for i, shape in enumerate(shapes)
        ]
    )
    least, found = gaps.min(axis=(0, 1)), carom.distance(arm.at(poses), cell)
    assert 0 < (least == 0).sum() < rows
    assert found.distance == pytest.approx(least, abs=1e-9)
    assert gaps[found.body_a, found.body_b, np.arange(rows)] == pytest.approx(least, abs=1e-9)
    assert np.array_equal(carom.collides(arm.at(poses), cell), least == 0)
    margins = np.linspace(0, 0.6, rows)
    assert np.array_equal(
        carom.collides(cell, arm.at(poses), margin=margins, workers=3), least <= margins
    )
    assert carom.collides(arm.at(poses[3]), cell) == (least[3] == 0)
    within = [len(scene_of(shapes, each).collisions()) > 0 for each in poses]
    assert carom.collides(arm.at(poses)).tolist() == within
    assert carom.collides(arm) == within[0]


def test_filters_hold_within_a_scene_and_between_scenes():
    arm, cell = carom.Scene(), carom.Scene()
    arm.ignore(arm.add(box(), layers=2), arm.add(box(), layers=2))
    cell.remove(cell.add(box()))
    cell.add(box(), mask=1)
    cell.add(box().at(position=[3, 0, 0]))
    assert (carom.collides(arm), carom.collides(arm, cell), carom.collides(box(), cell)) == (
        False,
        False,
        True,
    )
    found = carom.distance(arm, cell)
    assert (found.distance, found.body_b) == (2, 2)
    assert carom.distance(cell, carom.Scene()).distance == np.inf
    assert carom.collides(carom.Scene(), cell) is carom.collides(carom.Scene()) is False


def test_configurations_are_checked_and_pickle():
    arm = scene_of([box(), carom.Sphere(1)], [np.eye(4)] * 2)
    posed_arm = arm.at([[np.eye(4), pose(shift=(x, 0, 0))] for x in (1, 2)])
    assert carom.collides(pickle.loads(pickle.dumps(posed_arm))).tolist() == [True, False]
    with pytest.raises(carom.InputError, match=r"shape \(n, 2, 4, 4\)"):
        arm.at(scattered(3))
    with pytest.raises(carom.InputError, match="row 1, pose 0 must be finite"):
        arm.at([[np.eye(4)] * 2, [np.eye(4) * np.nan] * 2])
    for refused in (arm.move, arm.at):
        with pytest.raises(carom.InputError, match="for body 1, scales"):
            refused([pose(np.eye(3) * 2)] * 2)
    arm.add(box())
    with pytest.raises(carom.InputError, match="added to the scene or removed"):
        carom.collides(posed_arm)


def test_a_pose_that_is_not_rigid_is_named_by_its_row_of_the_batch():
    scene, poses = carom.Scene(), np.tile(np.eye(4), (4, 2, 1, 1))
    scene.add(carom.Sphere(1)), scene.add(carom.Sphere(1))
    poses[3, 1, 0, 0] = 2
    with pytest.raises(carom.InputError, match="row 3, for body 1, scales"):
        scene.at(poses)
