import numpy as np
import pytest
from hypothesis import given

import carom
from benchmarks import workloads
from benchmarks.workloads import rays_toward
from carom import raycast
from carom.cli.models import sphere, torus
from tests.queries.point_reference import exact_time, ray_distances
from tests.queries.point_samples import (
    RIGID,
    TURN,
    every_convex_shape,
    every_pose,
    every_scale,
    every_winding,
    rewound,
)
from tests.samples import box, box_arrays, lattice, pose, posed, surface


def random_rays(count, size=2.0):
    origins, targets = np.random.default_rng(0).uniform(-size, size, (2, count, 3))
    return origins, targets / 2 - origins


@every_pose
def test_hits_on_a_mesh_are_those_of_brute_force(matrix):
    (vertices, faces), (origins, directions) = torus(14), random_rays(300)
    origins, directions = posed(origins, matrix), directions @ matrix[:3, :3].T
    hits = raycast(carom.Mesh(vertices, faces).at(matrix), origins, directions)
    expected = ray_distances(posed(vertices, matrix)[faces], origins, directions)
    struck = np.isfinite(expected.min(1))
    assert 30 < struck.sum() < 270
    assert hits.distance == pytest.approx(expected.min(1), rel=1e-10)
    assert (hits.face == np.where(struck, expected.argmin(1), -1)).all()
    assert np.linalg.norm(hits.normal, axis=1) == pytest.approx(struck * 1.0)
    assert (hits.body == -1).all()


@given(lattice((3, 3), 2), lattice((12, 2, 3), 2))
def test_rays_that_graze_and_faces_that_collapse(triangle, ends):
    ends = ends[(ends[:, 0] != ends[:, 1]).any(1)]
    origins, directions = ends[:, 0], ends[:, 1] - ends[:, 0]
    times = [exact_time(triangle, *ray) for ray in zip(origins, directions, strict=True)]
    found = raycast(surface([triangle]), origins, directions).distance
    assert found == pytest.approx(times * np.linalg.norm(directions, axis=1), abs=1e-14)


def test_whether_a_ray_meets_an_edge_is_exact():
    rng = np.random.default_rng(0)
    triangle, origins = rng.normal(size=(3, 3)), rng.normal(size=(200, 3))
    directions = triangle[0] + rng.random((200, 1)) * (triangle[1] - triangle[0]) - origins
    expected = [exact_time(triangle, *x) < np.inf for x in zip(origins, directions, strict=True)]
    assert 50 < sum(expected) < 150
    assert (raycast(surface([triangle]), origins, directions).face == 0).tolist() == expected


def test_the_distance_of_a_ray_that_is_all_but_parallel_to_a_face():
    triangle = posed([[-3, -3, 0], [3, -3, 0], [0, 3, 0]], RIGID)
    origin, direction = posed([[-5, 0, 5e-12]], RIGID)[0], TURN @ [1, 0, -1e-12]
    found = raycast(surface([triangle]), origin, direction).distance
    assert found == pytest.approx([exact_time(triangle, origin, direction)], rel=1e-12)


def test_tangents_touch():
    sides = np.array([[3, 4, 0], [-4, 3, 0], [0, 3, -4]])
    directions = np.cross(sides[:, None], np.random.default_rng(0).integers(1, 99, (50, 3)))
    origins = (sides[:, None] - directions).reshape(-1, 3)
    found = raycast(carom.Sphere(5), origins, directions.reshape(-1, 3)).distance
    assert found == pytest.approx(np.linalg.norm(directions, axis=2).ravel())


@every_pose
def test_no_ray_slips_between_faces(matrix):
    mesh = carom.Mesh(*sphere(3))
    vertices, origin = posed(mesh.vertices, matrix), posed([[0.1, 0.2, -0.3]], matrix)
    directions = np.vstack([vertices, vertices[mesh.edges].mean(1)]) - origin
    found = raycast(mesh.at(matrix), origin, directions).distance
    assert found == pytest.approx(np.linalg.norm(directions, axis=1))


@every_scale
def test_any_scale(scale):
    (vertices, faces), (origins, directions) = torus(14), random_rays(300)
    plain = raycast(carom.Mesh(vertices, faces), origins, directions)
    for mesh in (
        carom.Mesh(vertices * scale, faces),
        carom.Mesh(vertices, faces).at(pose(np.eye(3) * scale)),
    ):
        hits = raycast(mesh, origins * scale, directions * scale)
        assert hits.distance / scale == pytest.approx(plain.distance)
        assert hits.normal == pytest.approx(plain.normal)
    ball = raycast(carom.Sphere(scale), [0, 0, 3 * scale], [0, 0, -5e-324])
    assert ball.distance / scale == pytest.approx([2])


@pytest.mark.parametrize("shape", [box(), carom.Box([1, 1, 1]), carom.Cylinder(0.5, 1)], ids=repr)
@pytest.mark.parametrize("far", [1e6, 2.0**45, 1e30])
def test_rays_from_afar_and_shapes_afar(shape, far):
    hits = raycast(shape, [[0.25, 0, far], [0.5, 0, far], [0.501, 0, far]], [0, 0, -1])
    assert hits.distance == pytest.approx([far - 0.5, far - 0.5, np.inf], rel=1e-15)
    hits = raycast(shape.at(position=[far, 0, 0]), [far, 0, 2], [0, 0, -1])
    assert hits.distance[0] == (1.5 if far < 1e30 else pytest.approx(1.5, abs=2))


@every_winding
def test_normals_point_out_of_a_solid(winding):
    vertices, faces = box_arrays([-1] * 3, [1] * 3)
    mesh, axes = carom.Mesh(vertices, rewound(faces, winding)), np.vstack([np.eye(3), -np.eye(3)])
    assert (raycast(mesh, 3 * axes, -axes).normal == axes).all()
    assert (raycast(mesh, [0, 0, 0], axes).normal == axes).all()


@every_convex_shape
def test_convex_shapes(shape, formula):
    origins, directions = random_rays(400)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hits = raycast(shape.at(RIGID), posed(origins, RIGID), directions @ TURN.T)
    struck = np.isfinite(hits.distance)
    assert 50 < struck.sum() < 400
    ends = origins + directions * np.where(struck, hits.distance, 10)[:, None]
    assert formula(ends[struck]) == pytest.approx(0, abs=1e-11)
    assert formula((ends + hits.normal @ TURN)[struck]) == pytest.approx(1)
    for share in np.linspace(0, 0.999, 200):
        assert (formula(origins + share * (ends - origins)) * formula(origins) > 0).all()
    assert (hits.face == -1).all()


@pytest.mark.parametrize(
    "flat", [carom.Box([2, 2, 0]), carom.Convex([[-1, -1, 0], [1, -1, 0], [0, 1, 0]])], ids=repr
)
def test_a_flat_shape_faces_the_ray_and_is_hit_edge_on(flat):
    hits = raycast(flat, [[0, 0, 2], [0, 0, -3], [0, -5, 0]], [[0, 0, -1], [0, 0, 1], [0, 1, 0]])
    assert hits.distance.tolist() == [2, 3, 4]
    assert hits.normal[:2].tolist() == [[0, 0, 1], [0, 0, -1]]


@pytest.mark.parametrize("shape", [box(), carom.Box([1, 1, 1])], ids=repr)
def test_limits_and_batches(shape):
    placed, ray = shape.at(position=[[2, 0, 0], [3, 0, 0], [0.5, 0, 0]]), ([0, 0, 0], [7, 0, 0])
    assert raycast(placed, *ray).distance.tolist() == [1.5, 2.5, 0]
    assert raycast(placed, *ray, max_distance=1.5).distance.tolist() == [1.5, np.inf, 0]
    assert raycast(placed, *ray, max_distance=[1, 3, 0]).distance.tolist() == [np.inf, 2.5, 0]


def test_a_scene_gives_the_first_hit_of_any_body():
    rng, scene, bodies = np.random.default_rng(0), carom.Scene(), {}
    shapes = [carom.Mesh(*torus(8)), carom.Sphere(1), carom.Capsule(0.5, 2), carom.Cylinder(1, 1)]
    shapes += [carom.Box([1, 2, 1]), carom.Convex(rng.normal(size=(9, 3))), carom.Mesh([], [])]
    for shape in [*shapes * 15, carom.HalfSpace([0, 0, 1], -25)]:
        placed = shape.at(pose(TURN, rng.uniform(-9, 9, 3)))
        bodies[scene.add(placed)] = placed
    scene.remove(3)
    del bodies[3]
    rays = random_rays(5000, 12)
    each = [raycast(placed, *rays) for placed in bodies.values()]
    first, rows = np.argmin([x.distance for x in each], axis=0), np.arange(5000)
    for count in (5000, 2):
        hits = raycast(scene, rays[0][:count], rays[1][:count], workers=2)
        for name in ("distance", "face", "normal"):
            assert (
                vars(hits)[name] == np.array([vars(x)[name] for x in each])[first, rows][:count]
            ).all()
        ids = np.where(np.isfinite(hits.distance), np.array(list(bodies))[first[:count]], -1)
        assert (hits.body == ids).all()


def test_a_scene_in_a_batch_of_configurations():
    scene = carom.Scene()
    scene.add(box())
    scene.add(carom.Sphere(0.5))
    poses = [[pose(shift=(x, 0, 0)) for x in row] for row in ((2, 4), (5, 3), (-2, -2), (1, 1))]
    hits = raycast(scene.at(poses), [0, 0, 0], [1, 0, 0])
    assert (hits.distance.tolist(), hits.body.tolist()) == ([1.5, 2.5, np.inf, 0.5], [0, 1, -1, 0])
    assert raycast(scene.at(poses[1]), np.zeros((9, 3)), [1, 0, 0]).body.tolist() == [1] * 9


def test_empty_input():
    assert raycast(box(), [], []).normal.shape == (0, 3)
    for nothing in carom.Mesh([], []), carom.Scene():
        assert raycast(nothing, np.zeros((5, 3)), [1, 0, 0]).distance.tolist() == [np.inf] * 5


@pytest.mark.parametrize(
    ("origins", "directions", "limit", "message"),
    [
        ([0, 0, 0], [[1, 0, 0], [0, 0, 0]], 1, "directions: row 1 is zero"),
        ([[0, 0, 0], [np.nan, 0, 0]], [1, 0, 0], 1, "origins: row 1"),
        (np.ones((2, 3)), np.ones((3, 3)), 1, "directions has 3 rows and origins has 2"),
        (np.ones((2, 3)), [1, 0, 0], [1, -1], "max_distance: row 1"),
    ],
)
def test_bad_input_is_named(origins, directions, limit, message):
    with pytest.raises(carom.InputError, match=message):
        raycast(box(), origins, directions, max_distance=limit)


def test_the_bunny(public_mesh):
    vertices, faces = workloads.unit_diagonal(public_mesh("stanford-bunny"))
    hits = raycast(carom.Mesh(vertices, faces), *rays_toward(vertices))
    assert np.isfinite(hits.distance).sum() == 60_832
