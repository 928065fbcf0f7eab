"""The depth of meshes that are not convex."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks.depths import lathe
from carom.cli.models import sphere, torus
from tests.queries.test_convex import scattered
from tests.queries.test_penetration import PRISM, roughened
from tests.samples import box, box_arrays, joined, l_prism, pose, surface

RING = carom.Mesh(*torus(12))
PLATE = [(1, -0.5), (3, -0.5), (3, 0.5), (1, 0.5)]
SOCKET = [(0, -3), (3, -3), (3, 0.5), (1, 0.5), (1, -2), (0, -2)]
SLANT = pose(Rotation.from_rotvec([0.3, -0.8, 0.5]).as_matrix(), [5, -2, 1])
MIRROR = pose(np.diag([1, -1, 1]))


def peg(radius, steps, rows=1):
    return lathe([(0, -1.5), (radius, -1.5), (radius, 1.5), (0, 1.5)], steps, rows)


def sideways(push):
    turns = np.linspace(0, 6, 12)
    shifts = np.c_[push * np.cos(turns), push * np.sin(turns), 0.3 * np.sin(5 * turns)]
    return np.array([pose(shift=shift) for shift in shifts])


def shifted(poses, shifts):
    moved = np.broadcast_to(poses, (len(shifts), 4, 4)).copy()
    moved[:, :3, 3] += shifts
    return moved


def assert_way_out(a, b, poses, unit=1.0, gap=1e-8):
    """The move frees `b`, leaves it touching at the points, and no move nearby is shorter."""
    found, hits = carom.penetration(a, b.at(poses)), carom.collides(a, b.at(poses))
    assert np.array_equal(found.normal.any(axis=1), hits)
    assert (found.depth > 0).sum() > len(poses) / 4
    deep, rng = found.depth > 0, np.random.default_rng(0)
    poses, ways = poses[deep], (found.depth[:, None] * found.normal)[deep]
    gaps = carom.distance(a, b.at(shifted(poses, ways))).distance
    assert gaps.min() > 0
    assert gaps.max() < gap * unit
    assert np.abs((found.point_a - found.point_b)[deep] - ways).max() < gap * unit
    for shape, points in ((a, found.point_a[deep]), (b.at(poses), found.point_b[deep])):
        assert (
            carom.distance(shape, carom.Sphere(0).at(position=points)).distance.max() < gap * unit
        )
    for start, depth, normal in zip(poses, found.depth[deep], found.normal[deep], strict=True):
        nearby = normal + rng.normal(size=(50, 3)) * 1e-4
        nearby *= (depth * (1 - 1e-6) - gap * unit) / np.linalg.norm(nearby, axis=1, keepdims=True)
        assert carom.collides(a, b.at(shifted(start, nearby))).all()
    return found.depth


@pytest.mark.parametrize("frame", [np.eye(4), SLANT @ MIRROR], ids=["upright", "mirrored"])
@pytest.mark.parametrize("outline", [PLATE, SOCKET], ids=["plate", "socket"])
@pytest.mark.parametrize("play", [1e-2, 1e-6])
@pytest.mark.parametrize(("steps", "rows"), [(4, 1), (4, 12), (6, 3), (32, 1), (32, 6)])
def test_a_peg_goes_back_to_the_middle_of_its_hole(steps, rows, play, outline, frame):
    hole = carom.Mesh(*lathe(outline, steps, 2)).at(frame)
    pin = carom.Mesh(*peg(1 - play, steps, rows)).at(frame @ sideways(0.1))
    for found in (carom.penetration(hole, pin), carom.penetration(pin, hole)):
        assert found.depth == pytest.approx(0.1 - play / 2, abs=play / 2 + 1e-8)


@pytest.mark.parametrize(
    "pin",
    [carom.Cylinder(0.99, 3), carom.Capsule(0.99, 3), carom.Mesh(*peg(0.99, 37, 5), solid=False)],
    ids=repr,
)
@pytest.mark.parametrize("solid", [True, False])
@pytest.mark.parametrize("winding", [1, -1])
def test_pegs_and_holes_of_other_kinds(pin, solid, winding):
    vertices, faces = lathe(PLATE, 48, 3)
    hole = carom.Mesh(vertices, faces[:, ::winding], solid=solid)
    assert assert_way_out(hole, pin, sideways(0.1)) == pytest.approx(0.09, abs=0.004)


def test_a_peg_with_no_play_leaves_along_its_hole():
    hole, pin = carom.Mesh(*lathe(PLATE, 4, 1)), carom.Mesh(*peg(1, 4))
    found = carom.penetration(hole, pin.at(position=[0.1, 0, 0.5]))
    assert found.depth * found.normal == pytest.approx([0, 0, 1.5], abs=1e-8)


def shortest_way_out(first, second):
    """For two unions of boxes, each given by its corners. It lies where their sides line up."""
    lower = (first[:, None, 0] - second[:, 1]).reshape(-1, 3)
    upper = (first[:, None, 1] - second[:, 0]).reshape(-1, 3)
    ways = np.array(list(itertools.product(*np.vstack([lower, upper, np.zeros(3)]).T)))[:, None]
    is_free = ~((lower < ways) & (ways < upper)).all(axis=2).any(axis=1)
    return np.linalg.norm(ways[is_free, 0], axis=1).min()


def test_unions_of_boxes_against_the_shortest_way_out():
    rng, depths, shortest = np.random.default_rng(0), [], []
    for _ in range(100):
        middles, halves = rng.uniform(-1, 1, (2, 3, 3)), rng.uniform(0.1, 1, (2, 3, 3))
        unions = np.stack([middles - halves, middles + halves], axis=2)
        a, b = (carom.Mesh(*joined(*(box_arrays(*each) for each in union))) for union in unions)
        depths.append(carom.penetration(a.at(SLANT), b.at(SLANT)).depth)
        shortest.append(shortest_way_out(*unions))
    excess = np.subtract(depths, shortest)
    assert np.count_nonzero(shortest) > 80
    assert excess.min() > -1e-9
    assert (excess < 1e-8).mean() > 0.9  # the depth is only an upper bound


@pytest.mark.parametrize(
    "other",
    [
        carom.Sphere(0.1),
        carom.Box([1, 0.6, 0.8]),
        carom.Capsule(0.2, 1),
        carom.Cone(0.5, 1),
        carom.Ellipsoid([0.8, 0.5, 0.3]),
        carom.Convex(sphere(1)[0] * [0.8, 0.5, 0.3]),
        carom.Mesh(*torus(8), solid=False),
        surface([[[0, 0, 0], [1, 1, 1], [2, 2, 2]], [[0, 0, 0], [1, 0, 0], [1, 1e-9, 0]]]),
    ],
    ids=repr,
)
def test_every_kind_of_shape_on_either_side(other):
    poses = shifted(scattered(12, 0.2), np.tile([0.9, 0, 0], (12, 1)))
    assert_way_out(RING, other, poses)
    assert_way_out(other, RING, np.linalg.inv(poses))


def test_poses_that_stretch_and_mirror():
    stretch = pose([[-1.5, 0.3, 0], [0, 0.7, 0], [0, 0, 2]])
    assert_way_out(RING.at(stretch), RING, scattered(12, 0.5) @ stretch)


def test_faces_that_coincide():
    turns, rng = Rotation.create_group("O").as_matrix().round(), np.random.default_rng(0)
    poses = [pose(turn, rng.integers(1, 4, 3) - turn @ [1, 1, 1]) for turn in turns]
    assert_way_out(PRISM, PRISM, np.array(poses))
    assert assert_way_out(PRISM, PRISM, np.eye(4)[None]) == pytest.approx(2)


def test_a_speck_that_is_buried_leaves_by_the_nearest_wall():
    vertices, faces = torus(6)
    speck, places = carom.Mesh(vertices * 1e-6, faces), np.array([[1, 0.3, 1], [3, 1, 1.999]])
    depths = assert_way_out(PRISM, speck, shifted(np.eye(4), places))
    assert depths == pytest.approx([0.3, 0.001], abs=2e-6)
    assert carom.penetration(speck.at(position=places), PRISM).depth == pytest.approx(depths)


def test_a_ball_leaves_an_open_solid_through_its_hole():
    vertices, faces = l_prism()
    tub = carom.Mesh(vertices, faces[(vertices[faces, 2] < 2).any(axis=1)], solid=True)
    found = carom.penetration(tub, carom.Sphere(0.01).at(position=[1, 1, 1.7]))
    assert 0 < found.depth < 0.31
    freed = carom.Sphere(0.01).at(position=[1, 1, 1.7] + found.depth * found.normal)
    assert not carom.collides(tub, freed)


@pytest.mark.parametrize("power", [-900, -40, 90])
def test_any_scale(power):
    (vertices, faces), poses, unit = torus(12), scattered(12, 0.5), 2.0**power
    expected = carom.penetration(RING, RING.at(poses)).depth
    ring, poses[:, :3, 3] = carom.Mesh(vertices * unit, faces), poses[:, :3, 3] * unit
    assert assert_way_out(ring, ring, poses, unit) / unit == pytest.approx(expected, abs=1e-8)


def test_far_from_the_origin():
    far, poses = pose(shift=[1e7, -2e7, 3e7]), scattered(12, 0.5)
    expected = carom.penetration(RING, RING.at(poses)).depth
    depths = assert_way_out(RING.at(far), RING, far @ poses, gap=1e-6)
    assert depths == pytest.approx(expected, abs=1e-5)


def test_threads_change_nothing():
    placed = RING.at(scattered(40, 0.5))
    alone, together = (vars(carom.penetration(RING, placed, workers=n)) for n in (1, 3))
    np.testing.assert_equal(alone, together)


def test_a_scene_gets_the_depths_of_its_pairs():
    rough = roughened(box().vertices, 3e-4, 0)
    shapes = [RING, box(), rough, carom.Capsule(0.3, 1), surface(np.eye(3))] * 3
    bodies = [x.at(place) for x, place in zip(shapes, scattered(len(shapes), 0.3), strict=True)]
    scene = carom.Scene()
    for body in bodies:
        scene.add(body)
    for other in (*shapes[:5], carom.HalfSpace([1, 2, 3], 0.2)):
        found = carom.distance(scene, other, signed=True, each=True)
        depths = np.array([carom.penetration(body, other).depth for body in bodies])
        assert np.count_nonzero(depths) > 2
        assert np.maximum(-found.distance, 0) == pytest.approx(depths, abs=1e-8)
        ways = found.distance[:, None] * found.normal
        assert found.point_b - found.point_a == pytest.approx(ways, abs=1e-8)
