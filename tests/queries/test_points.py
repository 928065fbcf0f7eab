import itertools

import numpy as np
import pytest
from hypothesis import given

import carom
from benchmarks import workloads
from benchmarks.workloads import points_around
from carom import closest_points, contains, signed_distance
from carom.cli.models import sphere, torus
from tests.queries.point_reference import distances_to_faces, winding_numbers
from tests.queries.point_samples import (
    RIGID,
    TURN,
    every_convex_shape,
    every_pose,
    every_scale,
    every_winding,
    rewound,
)
from tests.reference import intersection
from tests.samples import box, box_arrays, joined, l_prism, lattice, pose, posed, soup, surface

# Level with every face, edge and corner of the L.
HALVES = np.array(list(itertools.product(np.arange(-1, 5.5, 0.5), repeat=3)))


def cloud(count, size=2.0):
    return np.random.default_rng(0).uniform(-size, size, (count, 3))


def in_l(points, compare=np.less_equal):
    return sum((compare(0, points) & compare(points, x)).all(1) for x in ([4, 2, 2], [2, 4, 2])) > 0


@every_pose
def test_closest_points_of_a_mesh_are_those_of_brute_force(matrix):
    vertices, faces = torus(14)
    points = np.vstack([posed(cloud(200), matrix), cloud(20, 1e4)])
    found = closest_points(carom.Mesh(vertices, faces).at(matrix), points)
    triangles = posed(vertices, matrix)[faces]
    assert found.distance == pytest.approx(distances_to_faces(triangles, points).min(1), rel=1e-11)
    assert np.linalg.norm(found.point - points, axis=1) == pytest.approx(found.distance, rel=1e-11)
    assert distances_to_faces(triangles[found.face], found.point).diagonal().max() < 1e-10


@given(lattice((12, 3, 3)), lattice((6, 3)))
def test_faces_that_touch_and_collapse(triangles, points):
    mesh = surface(triangles)
    nearest = distances_to_faces(triangles.astype(float), points).min(1)
    assert closest_points(mesh, points).distance == pytest.approx(nearest, abs=1e-14)
    assert (contains(mesh, points) == (nearest < 1e-9)).all()
    assert ((signed_distance(mesh, points) == 0) == (nearest < 1e-9)).all()


@every_winding
def test_inside_is_exact_level_with_edges_and_corners(winding):
    vertices, faces = l_prism()
    mesh = carom.Mesh(vertices, rewound(faces, winding))
    for points in (HALVES, np.nextafter(HALVES, 9), np.nextafter(HALVES, -9)):
        assert (contains(mesh, points) == in_l(points)).all()
        signs = np.sign(signed_distance(mesh, points))
        assert (signs == 1 - in_l(points).astype(int) - in_l(points, np.less)).all()


def test_only_points_exactly_on_a_slanted_face_are_on_it():
    triangle = np.array([[0.0, 0, 0], [3, 0, 1], [0, 3, 1]])
    flat = np.random.default_rng(1).integers(0, 8, (60, 2)) / 8
    points = np.c_[flat, flat.sum(1) / 3]
    expected = [bool(intersection([point] * 3, triangle)) for point in points]
    assert 0 < sum(expected) < len(points)
    assert contains(surface([triangle]), points).tolist() == expected


@every_scale
def test_any_scale(scale):
    vertices, faces = l_prism()
    plain = closest_points(carom.Mesh(vertices, faces), HALVES)
    for mesh in (
        carom.Mesh(vertices * scale, faces),
        carom.Mesh(vertices, faces).at(pose(np.eye(3) * scale)),
    ):
        found = closest_points(mesh, HALVES * scale)
        assert found.distance / scale == pytest.approx(plain.distance, abs=1e-14)
        assert found.normal == pytest.approx(plain.normal)
        assert (contains(mesh, HALVES * scale) == in_l(HALVES)).all()


def test_far_from_the_origin_and_from_the_mesh():
    (vertices, faces), far = l_prism(), 2.0**40
    expected = signed_distance(carom.Mesh(vertices, faces), HALVES)
    for mesh in (
        carom.Mesh(vertices + far, faces),
        carom.Mesh(vertices, faces).at(position=[far] * 3),
    ):
        assert signed_distance(mesh, HALVES + far) == pytest.approx(expected, abs=1e-14)
    speck = carom.Mesh(vertices * 1e-300, faces)
    assert signed_distance(speck, [[0, 1e30, 0]]) == pytest.approx([1e30])


@every_winding
@every_pose
def test_normals_point_out_of_a_solid(winding, matrix):
    # A hollow cube, and beside it one that winds the other way.
    outer, inner = box_arrays([-2] * 3, [2] * 3), box_arrays([-1] * 3, [1] * 3)
    other = box_arrays([3, -1, -1], [5, 1, 1])
    vertices, faces = joined(outer, (inner[0], inner[1][:, ::-1]), (other[0], other[1][:, ::-1]))
    mesh = carom.Mesh(vertices, rewound(faces, winding)).at(matrix)
    centres = posed(vertices[faces].mean(1), matrix)
    found = closest_points(mesh, centres)
    assert found.face.tolist() == list(range(36))
    assert np.linalg.norm(found.normal, axis=1) == pytest.approx(1)
    assert signed_distance(mesh, centres + found.normal / 1000) == pytest.approx(0.001)
    assert signed_distance(mesh, centres - found.normal / 1000) == pytest.approx(-0.001)


def test_a_surface_has_no_inside_and_normals_that_follow_its_winding():
    vertices, faces = box_arrays([-1] * 3, [1] * 3)
    room, points = carom.Mesh(vertices, faces[:, ::-1], solid=False), [[0.5, 0, 0], [1, 0, 0]]
    assert contains(room, points).tolist() == [False, True]
    assert signed_distance(room, points).tolist() == [0.5, 0]
    assert closest_points(room, points).normal.tolist() == [[-1, 0, 0]] * 2


@every_winding
@every_pose
def test_a_solid_with_holes_follows_the_generalised_winding_number(winding, matrix):
    vertices, faces = sphere(2)
    faces = rewound(faces, winding)[np.abs(vertices[faces].mean(1)[:, 0]) < 0.7]
    points = posed(cloud(400, 0.8), matrix)
    expected = np.abs(winding_numbers(posed(vertices, matrix)[faces], points)) > 0.5
    mesh = carom.Mesh(*soup(vertices[faces]), solid=True).at(matrix)
    assert (contains(mesh, points) == expected).all()


@pytest.mark.parametrize("missing", range(20))
def test_points_level_with_the_rim_of_a_hole(missing):
    vertices, faces = l_prism()
    faces = np.delete(faces, [missing, (3 * missing + 1) % 20, (missing + 7) % 20], axis=0)
    points = HALVES[((HALVES >= 0) & (HALVES <= [4, 4, 2])).all(1)]
    points = points[distances_to_faces(vertices[faces], points).min(1) > 1e-9]
    numbers = np.abs(winding_numbers(vertices[faces], points + cloud(len(points), 1e-5)))
    clear = np.abs(numbers - 0.5) > 1e-3
    found = contains(carom.Mesh(vertices, faces, solid=True), points)
    assert (found == (numbers > 0.5))[clear].all()


@every_convex_shape
def test_convex_shapes(shape, formula):
    own = np.vstack([cloud(500), np.zeros((1, 3)), np.eye(3)[2:] / 2])
    placed, points, expected = shape.at(RIGID), posed(own, RIGID), formula(own)
    found = closest_points(placed, points)
    assert signed_distance(placed, points) == pytest.approx(expected, abs=1e-14)
    assert (contains(placed, points) == (expected <= 0)).all()
    assert found.distance == pytest.approx(np.abs(expected), abs=1e-14)
    assert np.linalg.norm(found.point - points, axis=1) == pytest.approx(found.distance)
    assert contains(placed, found.point).all()
    beyond = (found.point + found.normal - RIGID[:3, 3]) @ TURN
    assert formula(beyond) == pytest.approx(1)
    assert (found.face == -1).all()


@pytest.mark.parametrize("corners", [1, 2, 4])
def test_flat_hulls(corners):
    square = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])[:corners]
    hull, own = carom.Convex(posed(square, RIGID)), cloud(200)
    feet = np.clip(own, 0, square.max(0))
    found = closest_points(hull, posed(own, RIGID))
    assert found.point == pytest.approx(posed(feet, RIGID))
    assert ((found.normal @ TURN * (own - feet)).sum(1) > 0).all()
    assert contains(hull, posed(feet, RIGID)).all()
    assert not contains(hull, posed(feet + np.array([0, 0, 1e-9]), RIGID)).any()


@pytest.mark.parametrize("shape", [box(), carom.Box([1, 1, 1])], ids=repr)
def test_a_batch_is_paired_row_by_row(shape):
    placed = shape.at(position=[[0, 0, 0], [1, 0, 0], [2, 0, 0]])
    assert signed_distance(placed, [[0, 0, 0], [1, 2, 0], [5, 0, 0]]).tolist() == [-0.5, 1.5, 2.5]
    assert contains(placed, [0.5, 0, 0]).tolist() == [True, True, False]
    assert closest_points(placed, [[9, 0, 0]]).point[:, 0].tolist() == [0.5, 1.5, 2.5]
    with pytest.raises(carom.InputError, match="points has 2 rows and the shape has 3 poses"):
        contains(placed, np.zeros((2, 3)))


def test_a_long_batch_of_poses():
    (vertices, faces), rng, points = torus(8), np.random.default_rng(0), cloud(5000)
    poses = np.array([pose(rng.normal(size=(3, 3)), rng.normal(size=3)) for _ in points])
    found = closest_points(carom.Mesh(vertices, faces).at(poses), points).distance
    for row in range(0, 5000, 37):
        nearest = distances_to_faces(posed(vertices, poses[row])[faces], points[[row]]).min()
        assert found[row] == pytest.approx(nearest)


def test_an_answer_does_not_depend_on_the_other_points():
    mesh, points = carom.Mesh(*torus(30)), cloud(3000)
    alone = [closest_points(mesh, point).face[0] for point in points[::10]]
    assert closest_points(mesh, points).face[::10].tolist() == alone


def test_threads_change_nothing():
    points = cloud(20_000)
    one, three = (closest_points(carom.Mesh(*torus(30)), points, workers=n) for n in (1, 3))
    assert all(np.array_equal(vars(one)[name], vars(three)[name]) for name in vars(one))


def test_an_update_is_seen():
    mesh = box()
    assert closest_points(mesh, [[2, 0, 0]]).normal.tolist() == [[1, 0, 0]]
    mesh.update(mesh.vertices * [-2, 1, 1])
    assert signed_distance(mesh, [[2, 0, 0]]).tolist() == [1]
    assert closest_points(mesh, [[-2, 0, 0]]).normal.tolist() == [[-1, 0, 0]]


def test_empty_input():
    assert closest_points(box(), []).point.shape == (0, 3)
    assert contains(box().at(np.empty((0, 4, 4))), [0, 0, 0]).shape == (0,)
    for nothing in carom.Mesh([], []), carom.Convex([]):
        assert closest_points(nothing, [[0, 0, 0]]).face.tolist() == [-1]
        assert signed_distance(nothing, [[0, 0, 0]]).tolist() == [np.inf]
        assert contains(nothing, [[0, 0, 0]]).tolist() == [False]


@pytest.mark.parametrize("query", [closest_points, signed_distance, contains])
def test_bad_input_is_named(query):
    with pytest.raises(carom.InputError, match="points: row 1"):
        query(box(), [[0, 0, 0], [0, np.nan, 0]])
    with pytest.raises(carom.InputError, match=r"points must have shape \(n, 3\)"):
        query(box(), [[0, 0]])
    with pytest.raises(carom.InputError, match="not Scene"):
        query(carom.Scene(), [[0, 0, 0]])


def test_a_face_of_no_area_is_a_segment():
    found = closest_points(surface([[0, 0, 0], [1, 1, 0], [2, 2, 0]]), [[2, 0, 0]])
    assert (found.distance.tolist(), found.point.tolist()) == ([2**0.5], [[1, 1, 0]])


def test_a_soup_is_closed_by_position():
    corners = np.array([[0, 0, 0], [2, 0, 0], [0, 3, 0], [0, 0, 5]])
    mesh = carom.Mesh(*soup(corners[[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]]))
    assert contains(mesh, [[0.25, 0.25, 0.25], [1, 1, 1]]).tolist() == [True, False]


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda x: np.hstack([x, x])[:, :3],
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
    ],
)
def test_any_layout(layout):
    vertices, faces = box_arrays([0, 0, 0], [1, 2, 3])
    points = layout(np.array([[1.5, 1, 1], [0.25, 1, 1]]))
    assert signed_distance(carom.Mesh(layout(vertices), faces), points).tolist() == [0.5, -0.25]


def test_a_trimesh_is_a_mesh():
    trimesh = pytest.importorskip("trimesh")
    assert signed_distance(trimesh.creation.box([2, 2, 2]), [[0, 0, 0]]).tolist() == [-1]


def test_the_bunny(public_mesh):
    vertices, faces = workloads.unit_diagonal(public_mesh("stanford-bunny"))
    found = closest_points(carom.Mesh(vertices, faces), points_around(vertices))
    assert found.distance.sum() == pytest.approx(10359.240141256, abs=1e-8)
