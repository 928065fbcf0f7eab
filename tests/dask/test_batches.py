import dask
import dask.array as da
import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform

import carom
import carom.dask
from benchmarks import workloads
from tests.samples import box, l_prism, pose

POSES = workloads.matrices(workloads.scene_frames(1, 600, 7)[0])


@pytest.fixture
def part():
    return carom.Mesh(*l_prism())


def lazy(array, rows=100):
    return da.from_array(array, (rows, *[2] * (array.ndim - 1)))


def test_collides_agrees_however_the_batch_is_given(part):
    tool = box()
    expected = carom.collides(part, tool.at(POSES))
    assert 50 < expected.sum() < 550
    forms = (tool, lazy(POSES)), (tool, POSES), (tool, RigidTransform.from_matrix(POSES))
    for batch in tool.at(POSES), *forms:
        found = carom.dask.collides(part, batch)
        assert (found.dtype, found.shape, found.npartitions > 1) == (bool, (600,), True)
        np.testing.assert_array_equal(found.compute(), expected)
    assert carom.dask.collides(part, (tool, POSES[:0])).compute().shape == (0,)


def test_two_batches_and_margins_are_paired_row_by_row(part):
    ball, margins = carom.Sphere(0.5), np.linspace(0, 3, 600)
    found = carom.dask.collides((part, lazy(POSES[::-1], 70)), ball.at(POSES), margin=lazy(margins))
    expected = carom.collides(part.at(POSES[::-1]), ball.at(POSES), margin=margins)
    np.testing.assert_array_equal(found.compute(), expected)


def test_scenes_in_a_batch_of_configurations(part):
    arm, configurations = carom.Scene(), POSES.reshape(-1, 2, 4, 4)
    arm.add(part), arm.add(carom.Capsule(0.5, 1))
    for other in None, part.at(position=[1, 1, 1]):
        expected = carom.collides(arm.at(configurations), other)
        assert 0 < expected.sum() < 300
        for batch in arm.at(configurations), (arm, lazy(configurations)):
            np.testing.assert_array_equal(carom.dask.collides(batch, other).compute(), expected)


def test_every_field_of_a_distance_agrees_and_is_found_in_one_pass(part):
    tool, ran = box(), []
    expected = carom.distance(part, tool.at(POSES), max_distance=2)
    record = carom.dask.distance(part, (tool, lazy(POSES)), max_distance=2)
    with dask.callbacks.Callback(posttask=lambda key, value, *_: ran.append(type(value))):
        (found,) = dask.compute(record)
    assert ran.count(carom.Distance) == 6
    for name, values in vars(expected).items():
        column = getattr(record, name)
        assert (column.dtype, column.shape) == (values.dtype, values.shape)
        np.testing.assert_array_equal(getattr(found, name), values)


def test_shapes_are_taken_as_they_are_at_the_call(part):
    batch = box().at(POSES)
    expected, before = carom.collides(part, batch), carom.dask.collides(part, batch)
    part.update(part.vertices + 100)
    found, after = dask.compute(before, carom.dask.collides(part, batch))
    np.testing.assert_array_equal(found, expected)
    assert not after.any()


@pytest.mark.parametrize("fault", [pose(shift=(np.nan, 0, 0)), pose(2 * np.eye(3))])
@pytest.mark.parametrize("in_scene", [False, True])
def test_a_bad_pose_is_named_by_its_global_row(part, fault, in_scene):
    operand, poses = carom.Sphere(1), POSES.copy()
    poses[473] = fault
    if in_scene:
        operand, poses = carom.Scene(), poses.reshape(-1, 2, 4, 4)
        operand.add(carom.Sphere(1)), operand.add(carom.Sphere(2))
    with pytest.raises(carom.InputError) as expected:
        operand.at(poses)
    with pytest.raises(carom.InputError) as found:
        carom.dask.distance(part, (operand, lazy(poses))).distance.compute()
    assert str(found.value) == str(expected.value)


def test_bad_arguments_are_named(part):
    batch, margins = (part, lazy(POSES)), np.where(np.arange(600) == 473, np.nan, 0)
    collides, distance = carom.dask.collides, carom.dask.distance
    for message, call in {
        "margin: row 473 is nan": lambda: collides(part, batch, margin=margins).compute(),
        r"margin must have shape \(600,\)": lambda: collides(part, batch, margin=[1, 2]),
        "max_distance is -1": lambda: distance(part, batch, max_distance=-1),
        "method must be one of": lambda: collides(part, batch, method="sweep"),
        "use carom.distance": lambda: distance(part, part.at(POSES[0])),
        "b is missing": lambda: distance(batch),
        "a has 600 poses and b has 5": lambda: collides(batch, part.at(POSES[:5])),
        r"b's poses must have shape \(n, 4, 4\)": lambda: collides(part, (part, POSES[0])),
        "placed already": lambda: collides(part, (part.at(POSES[0]), POSES)),
    }.items():
        with pytest.raises(carom.InputError, match=message):
            call()
