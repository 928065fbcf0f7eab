"""`max_distance`, `barycentric` and `gradient` of `closest_points`."""

import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from carom import closest_points, signed_distance
from carom.cli.models import torus
from tests.queries.point_samples import RIGID, TURN, every_pose, every_scale, rewound
from tests.samples import box, box_arrays, joined, l_prism, pose, posed, surface

RNG = np.random.default_rng(0)
POINTS = RNG.uniform(-1.5, 1.5, (400, 3))
RING, FACES = torus(8)
SHELLS = joined(box_arrays([-1] * 3, [0.5] * 3), box_arrays([-0.25, -0.5, 0], [1] * 3))
SHAPES = {
    "ring": carom.Mesh(RING, FACES),
    "badly wound": carom.Mesh(RING, rewound(FACES, "mixed")),
    "sheet": carom.Mesh(RING, FACES[:40]),
    "open solid": carom.Mesh(box_arrays([-1] * 3, [1] * 3)[0], box().faces[1:], solid=True),
    "few faces": box([-1] * 3, [1] * 3),
    "shells": carom.Mesh(*SHELLS),
    "hull": carom.Convex(RING),
    "flat hull": carom.Convex(RING * [1, 1, 0]),
    "sphere": carom.Sphere(1),
    "capsule": carom.Capsule(0.5, 1),
    "box": carom.Box([1, 2, 2.5]),
    "cylinder": carom.Cylinder(1, 1.5),
    "cone": carom.Cone(1, 2),
    "ellipsoid": carom.Ellipsoid([0.5, 1, 1.5]),
    "half-space": carom.HalfSpace([1, 2, 3]),
    "balls": carom.Points(RING[::5], radius=RNG.uniform(0.1, 0.6, len(RING[::5]))),
    "voxels": carom.Voxels(RNG.integers(-2, 2, (60, 3)), 0.5),
    "terrain": carom.HeightField(RNG.uniform(0.5, 1, (4, 5)), 0.3),
}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def differences(shape, points, step=1e-7):
    ends = [
        [signed_distance(shape, points + x), signed_distance(shape, points - x)]
        for x in step * np.eye(3)
    ]
    return np.transpose([(ahead - behind) / (2 * step) for ahead, behind in ends])


@every_shape
def test_the_gradient_is_that_of_the_signed_distance(shape):
    each_its_own = np.array([pose(TURN, x) for x in POINTS[::-1] / 9])
    for placed, points in (
        (shape, POINTS),
        (shape.at(RIGID), posed(POINTS, RIGID)),
        (shape.at(each_its_own), POINTS),
    ):
        gradient = closest_points(placed, points).gradient
        assert_allclose(gradient, differences(placed, points), atol=1e-6)
        assert_allclose(np.linalg.norm(gradient, axis=1), 1, atol=1e-14)


@every_pose
@pytest.mark.parametrize("name", ["ring", "sheet", "shells"])
def test_a_mesh_at_any_pose(name, matrix):
    mesh, points = SHAPES[name], posed(POINTS, matrix)
    found = closest_points(mesh.at(matrix), points)
    corners = posed(mesh.vertices, matrix)[mesh.faces[found.face]]
    assert_allclose(np.einsum("ij,ijk->ik", found.barycentric, corners), found.point, atol=1e-13)
    assert_allclose(found.barycentric.sum(axis=1), 1, atol=1e-15)
    assert found.barycentric.min() >= -1e-16
    assert_allclose(found.gradient, differences(mesh.at(matrix), points), atol=1e-6)


@every_shape
def test_only_triangles_have_barycentric_coordinates(shape):
    found = closest_points(shape, POINTS)
    has_triangles = isinstance(shape, carom.Mesh | carom.HeightField)
    assert_array_equal(np.isfinite(found.barycentric).T, [(found.face >= 0) & has_triangles] * 3)


def test_the_corners_of_a_height_fields_faces_are_in_the_documented_order():
    field = carom.HeightField(np.zeros((2, 2)), 1)
    found = closest_points(field, [[0.5, 0.125, 1], [0.125, 0.5, 1]])
    assert found.face.tolist() == [0, 1]
    assert found.barycentric.tolist() == [[0.5, 0.375, 0.125], [0.5, 0.125, 0.375]]


@pytest.mark.parametrize("name", [x for x in SHAPES if x not in ("shells", "balls")])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_on_the_surface_the_gradient_is_the_normal(name, shift):
    placed = SHAPES[name].at(pose(TURN, [shift] * 3))
    found = closest_points(placed, closest_points(placed, POINTS + shift).point)
    assert_array_equal(found.gradient, found.normal)


def test_just_off_a_slanted_sliver_the_gradient_has_not_lost_its_direction():
    sliver = surface(posed([[0, 0, 0], [1, 0, 0], [0.4, 1e-5, 0]], RIGID))
    points = posed([[0.4, 5e-6, 1e-12], [0.4, 5e-6, -1e-12]], RIGID)
    assert_allclose(closest_points(sliver, points).gradient, [TURN[:, 2], -TURN[:, 2]], atol=1e-9)


def test_on_a_buried_face_the_gradient_leads_out_of_the_union():
    wall = carom.Mesh(*joined(box_arrays([0, 0, 0], [4, 4, 4]), box_arrays([4, 0, 0], [8, 4, 4])))
    found = closest_points(wall, [[4, 2, 3], [3.75, 1, 2]])
    assert found.distance.tolist() == [0, 0.25]
    assert found.gradient.tolist() == [[0, 0, 1], [0, -1, 0]]


@every_scale
def test_scale_changes_no_direction(scale):
    vertices, faces = l_prism()
    points = np.array(list(itertools.product(np.arange(-1, 5.5, 0.5), repeat=3)))
    plain = closest_points(carom.Mesh(vertices, faces), points, max_distance=1)
    found = closest_points(carom.Mesh(vertices * scale, faces), points * scale, max_distance=scale)
    assert_array_equal(found.gradient, plain.gradient)
    assert_array_equal(found.barycentric, plain.barycentric)


@every_shape
def test_a_limit_blanks_just_the_rows_beyond_it(shape):
    placed = shape.at(RIGID)
    points = posed(POINTS, RIGID)
    points[:20] = closest_points(placed, points[:20]).point
    whole = closest_points(placed, points)
    just_short = np.nextafter(whole.distance, 0)
    for limit in (0, 0.2, whole.distance, just_short):
        found, is_near = closest_points(placed, points, max_distance=limit), whole.distance <= limit
        for name, blank in {"distance": np.inf, "face": -1, "gradient": 0}.items():
            assert (getattr(found, name)[~is_near] == blank).all()
        assert np.isnan([x[~is_near] for x in (found.point, found.normal, found.barycentric)]).all()
        for name, values in dataclasses.asdict(whole).items():
            assert_array_equal(getattr(found, name)[is_near], values[is_near], name)
    found = closest_points(placed, points, max_distance=0.2)
    for k in range(15, 45):
        alone = closest_points(placed, points[k], max_distance=0.2)
        for name, values in dataclasses.asdict(alone).items():
            assert_array_equal(values[0], getattr(found, name)[k], name)


@pytest.mark.parametrize("limit", [-1, np.nan, [1, 2, 3], "far"])
@pytest.mark.parametrize("rows", [1, 2])
def test_a_bad_limit_is_named(limit, rows):
    with pytest.raises(carom.InputError, match="max_distance"):
        closest_points(box(), POINTS[:rows], max_distance=limit)


def test_nothing_has_no_gradient():
    assert closest_points(box(), []).gradient.shape == (0, 3)
    assert not closest_points(carom.Mesh([], []), POINTS).gradient.any()


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("name", ["few faces", "shells"])
def test_the_gradient_is_of_things_as_they_were(name, rows):
    mesh, points = carom.Mesh(SHAPES[name].vertices, SHAPES[name].faces), POINTS[:rows] / 4
    expected, found = differences(mesh, points), closest_points(mesh, points)
    mesh.update(mesh.vertices + 9)
    points += 5
    for array in vars(found).values():
        array[:] = 0
    assert_allclose(pickle.loads(pickle.dumps(found)).gradient, expected, atol=1e-6)
    assert found.gradient is found.gradient


def test_a_record_is_still_made_from_its_first_four_fields():
    found = closest_points(box(), POINTS)
    made = carom.Closest(found.distance, found.point, found.face, found.normal)
    for record in (made, pickle.loads(pickle.dumps(made))):
        assert record.barycentric is None
        assert record.gradient is None
    assert dataclasses.replace(found, face=None).gradient is found.gradient


def test_under_its_grid_the_field_of_a_terrain_rises_outward():
    field = carom.DistanceField(carom.HeightField(np.zeros((2, 2)), 4), resolution=4)
    assert field.gradient([[1, 2, -100]]).tolist() == [[-1, 0, 0]]
