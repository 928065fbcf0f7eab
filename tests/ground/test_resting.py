"""Negative margins, exact touches and clashes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from carom.shapes.ground.lattice import inset_boxes
from tests.ground.twins import TILTED, probes, random_poses, terrain_mesh, twins
from tests.samples import box, pose, surface

FLOORS = {  # each is 4 by 4, with its top at 0
    "voxels": lambda: carom.Voxels(np.argwhere(np.ones((32, 32, 16))) - [0, 0, 16], 0.125),
    "field": lambda: carom.HeightField(np.zeros((33, 33)), 0.125),
}


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("depth", [1e-6, 0.03, 0.3])
def test_an_overlap_counts_beyond_the_allowed_depth(floor, depth):
    ground = FLOORS[floor]().at(TILTED)
    for shape, half in (
        (carom.Box([1, 1, 1]), 0.5),
        (box(), 0.5),
        (carom.Sphere(0.01), 0.01),
        (carom.Points([[0, 0, 0]]), 0),
        (carom.Voxels([[0, 0, -1], [0, 0, 0]], 0.25), 0.25),
        (surface([[[0, 0, 0], [0, 0.2, 1], [0, 0, 1]]]), 0),  # in a plane of the lattice
    ):
        sunk = np.array([0, 0.9 * depth, 1.1 * depth, 1.2])
        places = [TILTED @ pose(shift=(2, 2, half - x)) for x in sunk]
        places += [TILTED @ pose(shift=(x - half, 2, -1.2)) for x in sunk]  # into a wall
        expected = [False, False, True, True] * 2
        assert carom.collides(ground, shape.at(places), margin=-depth).tolist() == expected
        assert carom.collides(shape.at(places), ground, margin=-depth).tolist() == expected


@pytest.mark.parametrize("floor", FLOORS)
def test_a_crate_slides_on_the_floor_and_cannot_sink(floor):
    ground, crate = FLOORS[floor](), carom.Box([1, 1, 1]).at(position=[0.2, 1, 0.5])
    motion = crate.moving_to(position=[[3.9, 3, 0.5], [0.2, 1, -0.5]])
    assert carom.time_of_impact(motion, ground).tolist() == [0, 0]
    assert_allclose(
        carom.time_of_impact(motion, ground, min_distance=-0.01), [np.inf, 0.01], atol=1e-5
    )
    grain = carom.Sphere(0.01).at(position=[2, 2, 0.01]).moving_to(position=[2, 2, -0.99])
    assert carom.time_of_impact(grain, ground, min_distance=-0.3) == pytest.approx(0.3, abs=1e-5)


def test_a_thin_wall_of_voxels_does_not_vanish():
    wall = carom.Voxels(np.argwhere(np.ones((1, 9, 9))), 0.1)
    motion = carom.Box([1, 1, 1]).at(position=[-1.5, 0.4, 0.4]).moving_to(position=[0.5, 0.4, 0.4])
    assert carom.time_of_impact(motion, wall, min_distance=-0.2) == pytest.approx(0.6, abs=1e-5)


@pytest.mark.parametrize("depth", [0.01, 0.35])
def test_the_depth_in_a_slope_is_along_its_normal(depth):
    slope = carom.HeightField(np.add.outer(0.2 * np.arange(41), -0.2 * np.arange(41)), 0.1)
    normal = np.array([-2, 2, 1]) / 3
    centers = [2.03, 2.03, 0] + np.outer(0.1 - depth * np.array([0.99, 1.01]), normal)
    balls = carom.Sphere(0.1).at(position=centers)
    assert carom.collides(slope, balls, margin=-depth).tolist() == [False, True]


@pytest.mark.parametrize("cells", [10, 50])
def test_a_cliff_gives_way_by_the_allowed_depth(cells):
    cliff = carom.HeightField(
        np.outer(np.arange(4 * cells) > cells, np.full(4 * cells, 9)), 1 / cells
    )
    balls = carom.Sphere(0.1).at(position=[[1.33, 2, 4], [1.6, 2, 4]])
    assert carom.collides(cliff, balls, margin=-0.5).tolist() == [False, True]


def test_the_depth_of_points_is_that_of_the_deepest_ball():
    cloud, block = (
        carom.Points([[0, 0, 0], [1, 0, 0]], radius=[0.1, 0.5]),
        box([1.2, -1, -1], [3, 1, 1]),
    )
    assert [carom.collides(cloud, block, margin=x) for x in (-0.29, -0.31)] == [True, False]


@pytest.mark.parametrize("distance", [0.1, 0.45, 0.5, 0.8, 1.2])
def test_inset_voxels_hold_the_centres_of_the_cubes_that_fit(distance):
    rng = np.random.default_rng(0)
    full, points = np.pad(rng.random((7, 7, 7)) < 0.97, 2), rng.uniform(2, 9, (2000, 3))
    corners = zip((points - distance).astype(int), (points + distance).astype(int) + 1, strict=True)
    expected = [full[tuple(map(slice, *x))].all() for x in corners]
    boxes = inset_boxes(np.ascontiguousarray(np.argwhere(full)), 1.0, distance)[:, None]
    assert 20 < sum(expected) < 1990
    assert_array_equal(
        ((boxes[..., :3] <= points) & (points <= boxes[..., 3:])).all(2).any(0), expected
    )


def test_a_mesh_meets_terrain_exactly():
    rng = np.random.default_rng(1)
    heights = rng.integers(0, 3, (5, 5))
    field, mesh, part = (
        carom.HeightField(heights, 1),
        terrain_mesh(heights, 1),
        box([0] * 3, [1] * 3),
    )
    lattice = np.c_[rng.integers(-1, 5, (3000, 2)), rng.integers(0, 3, 3000)]
    placed = part.at(position=lattice + 2.0**-50 * rng.integers(-1, 2, lattice.shape))
    expected = carom.collides(mesh, placed)
    assert (expected != carom.collides(mesh, part.at(position=lattice))).sum() > 100
    assert_array_equal(carom.collides(field, placed), expected)
    assert_array_equal(carom.distance(field, placed).distance == 0, expected)


@pytest.mark.parametrize("name", ["box", "mesh", "points"])
def test_the_walls_have_no_end(name):
    field, probe = twins("field")[0], probes()[name]
    for level in (-1e3, -1e9):
        gap = carom.distance(field, probe.at(position=[[-3, 2, level], [-3, 2, -20]])).distance
        assert gap[0] == pytest.approx(gap[1], abs=1e-5)
        poking = probe.at(position=[[x + gap[1] - 3, 2, level] for x in (-1e-3, 1e-3, 3)])
        assert carom.collides(field, poking).tolist() == [False, True, True]
        motion = probe.at(position=[-3, 2, level]).moving_to(position=[97, 2, level - 1e3])
        assert carom.time_of_impact(motion, field) == pytest.approx(gap[1] / 100, abs=1e-5)


@pytest.mark.parametrize("kind", ["voxels", "field"])
def test_clashes_are_those_of_a_mesh(kind):
    heights = np.random.default_rng(2).uniform(1, 4, (7, 7))
    ground, mesh = carom.HeightField(heights, 1), terrain_mesh(heights, 1)
    if kind == "voxels":
        ground, mesh = carom.Voxels(np.argwhere(np.ones((6, 6, 6))), 1), box([0] * 3, [6] * 3)
    shapes, found = [probes()[x] for x in ("sphere", "box", "mesh", "sheet")], []
    for first in (ground, mesh):
        scene = carom.Scene()
        scene.add(first.at(TILTED))
        for k, matrix in enumerate(random_poses(3, 60, -1, 7)):
            scene.add(shapes[k % 4].at(TILTED @ matrix))
        found.append({x.ids: x for x in scene.clashes(clearance=0.5, tolerance=1e-4) if 0 in x.ids})
    assert {x.kind for x in found[1].values()} == {"inside", "overlap", "near"}
    assert {k: x.kind for k, x in found[0].items()} == {k: x.kind for k, x in found[1].items()}
    for ids, expected in found[1].items():
        for field in ("distance", "thickness", "depth"):
            assert_allclose(getattr(found[0][ids], field), getattr(expected, field), rtol=0.02)


def test_clashes_of_points_and_of_endless_bodies():
    scene = carom.Scene()
    scene.add(carom.HeightField(np.zeros((2, 2)), 9))
    scene.add(carom.HeightField(np.ones((2, 2)), 1))
    scene.add(carom.HalfSpace([0, 0, 1], -5))
    for height in (-2, -0.25, 0.125, 0.25):
        cloud = carom.Points([[0, 0, 0], [0, 0, 1]], radius=0.125)
        scene.add(cloud.at(position=[5, len(scene), height]))
    scene.add(carom.Points([[5, 6, 1.3]]))
    scene.add(carom.Voxels([[7, 7, 0], [8, 8, 0]], 1))
    scene.add(carom.Voxels(np.empty((0, 3)), 1))
    found = scene.clashes(clearance=0.2)
    assert [(x.ids, x.kind) for x in found] == [
        ((0, 3), "inside"),
        ((0, 4), "overlap"),
        ((6, 7), "overlap"),
        ((0, 5), "touch"),
        ((0, 8), "touch"),
        ((0, 6), "near"),
    ]
    assert_allclose([x.depth for x in found[:3]], [2.125, 0.375, 0.075])
    assert_allclose(found[1].point, [5, 4, -0.25])
    assert scene.collisions().tolist() == [[0, 3], [0, 4], [0, 5], [0, 8], [6, 7]]


def test_clashes_of_curves():
    scene = carom.Scene()
    scene.add(carom.Box([0.02, 9, 9]))
    scene.add(carom.Box([4, 4, 4]).at(position=[20, 0, 0]))
    for ends in (
        [[-7, 0, 0], [3, 1, 0]],  # through the wall, with both ends far from it
        [[19, 0, 0], [21, 0, 1]],
        [[19, 1, 0], [23, 1, 0]],
        [[0.11, -3, 3], [0.11, 3, 3]],
    ):
        scene.add(carom.Curves(ends, [[0, 1]], radius=0.1))
    found = {x.ids: x for x in scene.clashes(touching=True)}
    kinds = {(0, 2): "overlap", (1, 3): "inside", (1, 4): "overlap", (0, 5): "touch"}
    assert {ids: x.kind for ids, x in found.items()} == kinds
    assert_allclose([found[x].depth for x in [*kinds][:3]], [0.11, 0.1 + 5 / 3, 1.1], rtol=0.01)
