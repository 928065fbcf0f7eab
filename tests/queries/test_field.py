import pickle
import tracemalloc

import numpy as np
import pytest

import carom
from carom import DistanceField
from tests.queries.point_reference import box_distance
from tests.queries.point_samples import RIGID, every_scale
from tests.samples import box, box_arrays, posed, soup

RNG = np.random.default_rng(0)
POINTS = np.vstack([RNG.uniform(-1, 1, (5000, 3)), RNG.normal(size=(200, 3)) * 100])


@pytest.mark.parametrize("resolution", [2, 5, 32])
@pytest.mark.parametrize("shape", [box(), carom.Box([1, 1, 1])], ids=repr)
def test_the_error_is_a_true_bound_on_and_off_the_grid(shape, resolution):
    field = DistanceField(shape.at(RIGID), resolution=resolution)
    worst = np.abs(field(posed(POINTS, RIGID)) - box_distance(0.5, POINTS)).max()
    assert field.error / 10 < worst <= field.error


def test_the_bound_is_reached_by_a_speck_in_the_middle_of_a_cell():
    field = DistanceField(carom.Sphere(1e-6), resolution=4, padding=1)
    assert 0.9999 * field.error < field([[0, 0, 0]])[0] + 1e-6 <= field.error


def test_the_bound_holds_across_a_hole():
    vertices, faces = box_arrays([-0.5] * 3, [0.5] * 3)
    field = DistanceField(carom.Mesh(vertices, faces[2:], solid=True), resolution=32)
    assert abs(field([[-0.499, 0, 0]])[0] + 0.5) <= field.error


def test_the_gradient_is_that_of_the_field():
    field, step = DistanceField(carom.Capsule(0.3, 1), resolution=16), 1e-7 * np.eye(3)
    slopes = np.column_stack([field(POINTS + x) - field(POINTS - x) for x in step]) / 2e-7
    assert np.abs(field.gradient(POINTS) - slopes).max() < 1e-5


@every_scale
def test_any_scale(scale):
    field = DistanceField(box([-scale / 2] * 3, [scale / 2] * 3), resolution=16)
    assert np.abs(field(POINTS * scale) / scale - box_distance(0.5, POINTS)).max() < 0.08
    assert field.error / scale < 0.08


def test_it_keeps_the_shape_as_it_was_and_pickles():
    mesh = box()
    field = DistanceField(mesh, resolution=8)
    before = field(POINTS)
    mesh.update(mesh.vertices * 3)
    copy = pickle.loads(pickle.dumps(field))
    assert (field(POINTS) == before).all()
    assert (copy(POINTS) == before).all()
    assert copy.error == field.error
    with pytest.raises(carom.InputError, match="upgrade"):
        copy.__setstate__(field.__getstate__() | {"version": 99})


def test_empty_and_pointlike_shapes():
    assert DistanceField(carom.Mesh([], []))([[0, 0, 0]]).tolist() == [np.inf]
    assert DistanceField(carom.Sphere(0), resolution=4)([[0, 2, 0]]).tolist() == [2]
    assert DistanceField(box(), resolution=4).gradient([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (box(), {"resolution": 1}, "at least 2"),
        (box(), {"resolution": 2.5}, "an integer"),
        (box(), {"resolution": 10**4}, "the limit is"),
        (box(), {"padding": -1}, "padding"),
        (carom.Sphere(1e30), {}, "beyond"),
        (carom.HalfSpace([0, 0, 1]), {}, "HalfSpace"),
        (box().at(position=np.zeros((2, 3))), {}, "one pose"),
    ],
)
def test_bad_input_is_named(shape, options, message):
    with pytest.raises(carom.InputError, match=message):
        DistanceField(shape, **options)


def test_a_flat_grid_is_sampled_in_little_more_memory_than_it_holds():
    sheet = carom.Box([0, 1, 1])
    DistanceField(sheet, resolution=2)
    tracemalloc.start()
    DistanceField(sheet, resolution=700, padding=0, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 4 * (2 * 700 * 700)


def test_the_error_holds_once_an_update_has_opened_the_seams():
    cube = box()
    loose = carom.Mesh(*soup(cube.vertices[cube.faces]))
    centers = np.repeat(loose.vertices.reshape(-1, 3, 3).mean(axis=1), 3, axis=0)
    loose.update((loose.vertices + centers) / 2)
    field, points = (
        DistanceField(loose, resolution=40),
        np.random.default_rng(0).random((9999, 3)) - 0.5,
    )
    assert np.abs(field(points) - carom.signed_distance(loose, points)).max() <= field.error


def test_an_empty_field_has_the_bounds_of_an_empty_mesh():
    nothing = carom.Mesh([], [])
    assert np.array_equal(DistanceField(nothing).bounds, nothing.bounds)
