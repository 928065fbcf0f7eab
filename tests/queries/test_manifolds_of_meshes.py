"""Manifolds of meshes, against convex shapes and against each other."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import sphere
from tests.parts import sheet, some_pose, tube
from tests.queries.manifold_checks import (
    GROUND,
    bowl,
    checked,
    corners,
    lattice_poses,
    least_per,
    poses_of,
    random_poses,
    ring,
    rows_per,
    trembling,
)
from tests.samples import box, box_arrays, joined, l_prism, pose, posed, soup

CUBE, BALL = carom.Box([1, 1, 1]), carom.Sphere(0.5)
GRID = sheet(np.array([-4, -4, 0]), [8, 0, 0], [0, 8, 0], 32)


def slab():
    """A closed floor whose top is the grid, with other faces that meet it in T-junctions."""
    vertices, faces = box_arrays([-4, -4, -1], [4, 4, 0])
    return carom.Mesh(*joined(GRID, (vertices, faces[:-2])), solid=True)


def tiles():
    cells = [box_arrays([x, y, -1], [x + 1, y + 1, 0]) for x in range(-4, 4) for y in range(-4, 4)]
    return carom.Mesh(*joined(*cells))


FLOORS = {
    "sheet": lambda: carom.Mesh(*GRID),
    "soup, wound downward": lambda: carom.Mesh(*soup(GRID[0][GRID[1][:, ::-1]])),
    "slab": slab,
    "tiles": tiles,
}
MESHES = {
    "ring": lambda: carom.Mesh(*ring(0.6, 0.2, 12, 6)),
    "cube": box,
    "L, wound inward": lambda: carom.Mesh(l_prism()[0] / 4 - 0.5, l_prism()[1][:, ::-1]),
    "sheet": lambda: carom.Mesh(*sheet(np.array([-1, -1, 0]), [2, 0, 0], [0, 2, 0])),
    "slivers": lambda: carom.Mesh(*tube(0, 0.25, -1, 1, 12, needles=True)),
}
CONVEX = {
    "box": lambda: CUBE,
    "sphere": lambda: BALL,
    "capsule": lambda: carom.Capsule(0.25, 1),
    "cylinder": lambda: carom.Cylinder(0.5, 1),
    "cone": lambda: carom.Cone(0.5, 1),
    "ellipsoid": lambda: carom.Ellipsoid([0.75, 0.5, 0.25]),
    "hull": lambda: carom.Convex(np.random.default_rng(0).normal(0, 0.4, (30, 3))),
    "half-space": lambda: GROUND,
}


@pytest.mark.parametrize("within", [0.0, 0.125])
@pytest.mark.parametrize("second", [*MESHES, *CONVEX])
@pytest.mark.parametrize("first", MESHES)
def test_every_promise_holds_at_any_depth_and_on_lattices(first, second, within):
    a, b = MESHES[first](), (MESHES | CONVEX)[second]()
    poses = np.concatenate([random_poses(0, 20, 0.7), lattice_poses(0, 20)])
    least = least_per(checked(a, b, poses, within), len(poses))
    near = (least > 0) & (least < np.inf)
    np.testing.assert_allclose(
        least[near], carom.distance(a, b.at(poses[near])).distance, atol=1e-6
    )


def slides(count, height, seed=0):
    """Half of them put corners and edges exactly on those of the grid."""
    random = np.random.default_rng(seed)
    shifts = np.c_[random.uniform(-2.5, 2.5, (count, 2)), np.full(count, height)]
    angles = random.uniform(0, 7, (count, 1))
    shifts[::2, :2], angles[::2] = np.round(4 * shifts[::2, :2]) / 4, 0
    return poses_of(Rotation.from_euler("z", angles).as_matrix(), shifts)


@pytest.mark.parametrize("gap", [-0.05, -0.001, 0, 0.005])
@pytest.mark.parametrize("crate", [CUBE, box()], ids=["box", "mesh"])
@pytest.mark.parametrize("floor", FLOORS)
def test_a_box_slides_over_a_floor_on_its_four_corners(floor, crate, gap):
    poses = slides(60, 0.5 + gap)
    found = checked(FLOORS[floor](), crate, poses, 0.01)
    np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-9)
    np.testing.assert_allclose(found.distance, gap, atol=1e-9)
    assert (rows_per(found, 60) == 4).all()
    from_middle = found.point_b - poses[found.batch, :3, 3]
    np.testing.assert_allclose(np.linalg.norm(from_middle, axis=1), 0.75**0.5)
    assert floor == "tiles" or len(set(found.feature)) == 4


@pytest.mark.parametrize(
    "name", ["box", "sphere", "capsule", "cylinder", "cone", "hull", "ring", "cube"]
)
@pytest.mark.parametrize("floor", FLOORS)
def test_nothing_catches_on_an_inner_edge_however_it_is_turned(floor, name):
    shape, poses = (MESHES | CONVEX)[name](), random_poses(1, 60, 0.7)
    poses[:30] = trembling(slides(30, 0), 30, 0.02)
    poses[:, 2, 3] += 5
    depths = np.random.default_rng(0).uniform(0, 0.03, 60)
    poses[:, 2, 3] -= carom.distance(GROUND, shape.at(poses)).distance + depths
    found = checked(FLOORS[floor](), shape, poses, 0.01)
    np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-8)
    np.testing.assert_allclose(least_per(found, 60), -depths, atol=1e-6)


@pytest.mark.parametrize("depth", [0.001, 0.05])
def test_the_tip_of_a_cone_on_a_vertex_of_a_floor(depth):
    tip_down = pose(np.diag([1, -1, -1]), [0, 0, 0.5 - depth])
    found = checked(carom.Mesh(*GRID), carom.Cone(0.5, 1), tip_down[None])
    np.testing.assert_allclose(np.c_[found.normal, found.distance], [[0, 0, 1, -depth]], atol=1e-9)


def test_a_slanted_floor_that_was_saved_as_float32_is_still_flat():
    world = some_pose(0, reach=3)
    floor = carom.Mesh(posed(GRID[0], world).astype(np.float32), GRID[1])
    poses = world @ slides(100, 0.499)
    found = checked(floor, CUBE, poses)
    np.testing.assert_allclose(found.normal - world[:3, 2], 0, atol=1e-4)
    areas = [ConvexHull(four @ world[:3, :2]).volume for four in found.point_a.reshape(100, 4, 3)]
    np.testing.assert_allclose(areas, 1, atol=0.01)


@pytest.mark.parametrize("crate", [CUBE, box()], ids=["box", "mesh"])
def test_a_box_that_tips_over_an_edge_is_pushed_along_its_own_face(crate):
    table, turn = box([-2, -2, -1], [0, 2, 0]), Rotation.from_euler("y", 0.3)
    up = turn.apply([0, 0, 1])
    found = checked(table, crate, pose(turn.as_matrix(), 0.499 * up)[None])
    np.testing.assert_allclose(found.normal - up, 0, atol=1e-9)
    np.testing.assert_allclose(
        sorted(found.point_a.tolist(), key=lambda p: p[1]), [[0, -0.5, 0], [0, 0.5, 0]], atol=1e-9
    )


@pytest.mark.parametrize("solid", [False, True])
def test_a_ball_in_a_groove_gets_both_walls(solid):
    turn = Rotation.from_euler("z", -45, degrees=True).as_matrix()
    walls = joined(*(sheet(np.array([2, 2, 0]), u, [0, 0, 2]) for u in ([2, 0, 0], [0, 2, 0])))
    groove = carom.Mesh(*(l_prism() if solid else walls)).at(rotation=turn)
    found = carom.manifolds(groove, BALL.at(position=turn @ [2.49, 2.47, 1]))
    order = found.distance.argsort()
    assert found.manifold.tolist() == [0, 1]
    np.testing.assert_allclose(found.distance[order], [-0.03, -0.01])
    np.testing.assert_allclose(found.normal[order], turn.T[[1, 0]], atol=1e-12)


@pytest.mark.parametrize("crate", [CUBE, box()], ids=["box", "mesh"])
def test_each_patch_has_its_own_depth(crate):
    found = checked(carom.Mesh(*l_prism()), crate, pose(shift=[2.4999, 2.45, 1])[None])
    assert np.bincount(found.manifold).tolist() == [4, 4]
    np.testing.assert_allclose(found.distance, found.normal @ [-1e-4, -0.05, 0])


@pytest.mark.parametrize("crate", [CUBE, box()], ids=["box", "mesh"])
@pytest.mark.parametrize("wall_at", [1, 4])
def test_a_box_against_a_wall_of_an_open_room(crate, wall_at):
    room = carom.Mesh(*joined(GRID, sheet(np.array([wall_at, -4, 0]), [0, 8, 0], [0, 0, 4], 8)))
    poses = trembling(pose(shift=[wall_at - 0.499, 0.1, 0.499]), 30, 1e-4)
    found = checked(room, crate, poses, 0.01)
    np.testing.assert_allclose(found.distance, -0.001, atol=1e-3)
    for normal, across in (([0, 0, 1], [0, 1]), ([-1, 0, 0], [1, 2])):
        fours = found.point_a[found.normal @ normal > 0.999][:, across].reshape(30, 4, 2)
        np.testing.assert_allclose([ConvexHull(four).volume for four in fours], 1, atol=0.01)
    assert len(found) == 30 * 8


@pytest.mark.parametrize("solid", [False, True])
def test_a_ring_is_held_all_round_in_a_bowl(solid):
    vertices, faces = bowl()
    inner = (np.linalg.norm(vertices, axis=1)[faces] < 3.1).all(axis=1)
    dish, hoop = carom.Mesh(vertices, faces if solid else faces[inner]), carom.Mesh(*ring(1.5))
    height = -np.sqrt(2.7**2 - 1.5**2)  # where it would touch if both were smooth
    found = checked(dish, hoop, pose(shift=[0, 0, height])[None])
    assert found.manifold[-1] >= 3
    assert found.distance.min() > -0.03
    inward = -found.point_a / np.linalg.norm(found.point_a, axis=1, keepdims=True)
    assert ((found.normal * inward).sum(axis=1) > 0.98).all()
    assert ConvexHull(found.point_a[:, :2]).equations[:, 2].max() < -1.3


def test_a_peg_is_pushed_back_to_the_middle_of_its_hole():
    hole = carom.Mesh(*tube(1, 2, -1, 1))
    for peg in (carom.Cylinder(0.99, 4), carom.Mesh(*tube(0, 0.99, -2, 2))):
        found = checked(hole, peg, pose(shift=[0.1, 0, 0])[None])
        assert found.distance.min() == pytest.approx(-0.09, abs=0.005)
        assert found.normal[found.distance.argmin(), 0] < -0.99
        assert np.abs(found.normal[:, 2]).max() < 1e-6
        assert np.ptp(found.point_a[:, 2]) == pytest.approx(2)


@pytest.mark.parametrize("floor", [GROUND, carom.Box([8, 8, 1]).at(position=[0, 0, -0.5]), slab()])
def test_a_ring_lies_on_a_floor_on_a_wide_base(floor):
    poses = trembling(pose(shift=[0.1, 0.2, 0.299]), 20, 1e-4)
    found = carom.manifolds(floor, carom.Mesh(*ring()).at(poses), within=0.05)
    assert (rows_per(found, 20) == 4).all()
    assert found.distance.max() < 0
    assert min(ConvexHull(four[:, :2]).volume for four in found.point_a.reshape(20, 4, 3)) > 1.8


def test_the_depth_of_a_fine_mesh_is_not_that_of_the_faces_that_cross():
    ball = carom.Mesh(*sphere(4))
    poses = poses_of(np.eye(3), [[0.1, 0.2, 1 - depth] for depth in (0.001, 0.03, 0.2)])
    expected = carom.penetration(GROUND, ball.at(poses)).depth
    np.testing.assert_allclose(least_per(checked(slab(), ball, poses), 3), -expected, atol=1e-5)


def hull_mesh(points):
    return carom.Mesh(points, ConvexHull(points).simplices)


@pytest.mark.parametrize("as_mesh", [False, True])
@pytest.mark.parametrize("extents", [(1, 1, 1), (2, 2, 0.02), None])
def test_shallow_contacts_of_convex_meshes_are_those_of_their_hulls(extents, as_mesh):
    points = (
        np.random.default_rng(0).normal(0, 0.4, (30, 3)) if extents is None else corners(*extents)
    )
    hull, poses = carom.Convex(points), random_poses(2, 300, 0.3)
    way = carom.penetration(hull, hull.at(poses))
    poses[:, :3, 3] += (way.depth - 0.002)[:, None] * way.normal
    poses, normals = poses[way.depth > 0.002], way.normal[way.depth > 0.002]
    found = checked(hull_mesh(points), hull_mesh(points) if as_mesh else hull, poses)
    along = (found.normal * normals[found.batch]).sum(axis=1)
    best = np.zeros(len(poses))
    np.maximum.at(best, found.batch, along)
    assert best.min() > 1 - 1e-6
    assert along.min() > 0
    assert found.distance.min() > -0.004


@pytest.mark.parametrize("other", ["plate", "sheet", "cone", "cube"])
def test_a_slight_knock_on_a_thin_plate_gives_no_deep_contact(other):
    plate, poses = box([-1, -1, -0.005], [1, 1, 0.005]), random_poses(5, 300, 1.0)
    shape = plate if other == "plate" else (MESHES | CONVEX)[other]()
    gap = carom.distance(plate, shape.at(poses))
    poses[:, :3, 3] -= (gap.distance + 0.002)[:, None] * gap.normal
    found = carom.manifolds(plate, shape.at(poses[gap.distance > 0]), within=0.01)
    assert -0.02 < found.distance.min() < -0.001


@pytest.mark.parametrize("inner", [BALL, CUBE, box(), carom.Mesh(*ring(0.4, 0.1, 12, 4))])
def test_a_body_inside_a_solid_is_pushed_out_the_near_way(inner):
    found = checked(box([-4] * 3, [4] * 3), inner, pose(shift=[2, 0.1, 0.2])[None])
    np.testing.assert_allclose(found.normal - [1, 0, 0], 0, atol=1e-9)
    assert -2.5 - 1e-9 <= found.distance.min() <= -1.5
    checked(carom.Mesh(*sphere(1)), inner, poses_of(np.eye(3), [[0, 0, 0], [0, 0.01, 0]]))


def test_a_mirror_and_a_stretch_keep_the_outside_out():
    floor = box([-2, -2, -1], [2, 2, 0]).at(np.diag([-2, 1, 0.5, 1.0]))
    found = carom.manifolds(floor, box().at(pose(np.diag([1, -2, 1]), [0, 0, 0.49])))
    np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-12)
    np.testing.assert_allclose(found.distance, [-0.01] * 4)


def test_an_update_is_seen():
    floor = carom.Mesh(*GRID)
    before = carom.manifolds(floor, CUBE.at(position=[0, 0, 0.49]))
    floor.update(GRID[0] + [0, 0, 0.01])
    after = carom.manifolds(floor, CUBE.at(position=[0, 0, 0.49]))
    np.testing.assert_allclose(after.distance, [-0.02] * 4)
    assert set(after.feature) == set(before.feature)


@pytest.mark.parametrize(("scale", "far"), [(2.0**-60, 0), (2.0**60, 0), (1, 1e6)])
def test_any_scale_and_any_distance_from_the_origin(scale, far):
    floor, poses = carom.Mesh(scale * GRID[0] + far, GRID[1]), slides(20, 0.49)
    poses[:, :3, 3] = scale * poses[:, :3, 3] + far
    for crate in (carom.Box([scale] * 3), box([-scale / 2] * 3, [scale / 2] * 3)):
        found = carom.manifolds(floor, crate.at(poses))
        np.testing.assert_allclose(found.distance / scale, [-0.01] * 80, atol=1e-8)
        np.testing.assert_allclose(found.normal - [0, 0, 1], 0, atol=1e-8)
