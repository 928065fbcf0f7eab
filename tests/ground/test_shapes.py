"""Making, changing and storing the shapes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from tests.ground.twins import KINDS, random_poses, twins
from tests.samples import box

NAN, FLAT = float("nan"), np.zeros((2, 2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: carom.Points([[0, 0, 0], [0, NAN, 1]]),
            r"row 1 is \[0.0, nan, 1.0\]; drop the rows",
        ),
        (lambda: carom.Points([[np.inf, 0, 0]]), "row 0 .* drop the rows"),
        (lambda: carom.Points([[1e31, 0, 0]]), "row 0 .* at most 1e"),
        (lambda: carom.Points(np.zeros((4, 4, 3))), r"vertices must have shape \(n, 3\)"),
        (lambda: carom.Points(np.eye(3), radius=[1, -1, 1]), "radius: row 1 is -1"),
        (lambda: carom.Points(np.eye(3), radius=[1, 1]), "radius must be one number or 3"),
        (lambda: carom.Points(np.eye(3), radius=NAN), "radius is nan"),
        (lambda: carom.Voxels([[0, 0, 0], [0.5, 0, 0]], 1), "indices: row 1"),
        (lambda: carom.Voxels([[0, 0, NAN]], 1), "indices: row 0"),
        (lambda: carom.Voxels([[0, 0, 0], [0, -(2**63), 0]], 1), "row 1 .* at most"),
        (lambda: carom.Voxels([[0, 0, 100]], 1e29), "row 0 .* at most 9 "),
        (lambda: carom.Voxels(np.ones((3, 3, 3), bool), 1), "indices"),
        (lambda: carom.Voxels([[0, 0, 0]], 0), "size must be one number"),
        (lambda: carom.Voxels([[0, 0, 0]], [1, 1, 1]), "size must be one number"),
        (lambda: carom.HeightField([[0, 1, 2]], 1), "at least 2 by 2"),
        (lambda: carom.HeightField([[0, 1], [NAN, 0]], 1), r"heights\[1, 0\] is nan"),
        (lambda: carom.HeightField(FLAT, [1, 0]), "spacing must be"),
        (lambda: carom.HeightField(FLAT, [1, 1, 1]), "spacing must be one number or two"),
        (lambda: carom.HeightField(np.eye(3), 1e30), "spacing .* beyond"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(carom.InputError, match=message):
        make()


def test_the_input_is_copied_and_shown():
    centers, radii, cells, heights = np.eye(3), np.ones(3), np.eye(3, dtype=int), np.ones((2, 3))
    cloud, voxels = carom.Points(centers, radius=radii), carom.Voxels(cells, 0.5)
    field = carom.HeightField(heights, [1, 2])
    for given, kept in (
        (centers, cloud.vertices),
        (radii, cloud.radius),
        (cells, voxels.indices),
        (heights, field.heights),
    ):
        assert_array_equal(kept, given)
        assert not (np.shares_memory(kept, given))
        assert not (kept.flags.writeable)
    assert [*map(repr, (cloud, carom.Points(centers, radius=2), voxels, field))] == [
        "Points(3 points, a radius each)",
        "Points(3 points, radius=2.0)",
        "Voxels(3 indices, size=0.5)",
        "HeightField(2×3 heights, spacing=(1.0, 2.0))",
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_pickles(kind):
    shape, scene, ball = twins(kind)[0], carom.Scene(), carom.Sphere(0.1).at(random_poses(0, 50))
    scene.add(shape)
    expected = carom.distance(shape, ball)
    for operand in (shape, shape.at(np.eye(4)), scene):
        twin = pickle.loads(pickle.dumps(operand))
        found = carom.distance(twin, ball)
        assert repr(twin) == repr(operand)
        assert_array_equal(found.distance, expected.distance)
        assert_array_equal(found.face_a, expected.face_a)


@pytest.mark.parametrize("make", [lambda: carom.Points([]), lambda: carom.Voxels([], 1)])
def test_an_empty_shape_meets_nothing(make):
    empty, points = make(), np.eye(3)
    for other in (
        box(),
        carom.Sphere(1),
        carom.HalfSpace([0, 0, 1]),
        carom.HeightField(FLAT, 1),
        empty,
    ):
        assert not any(carom.collides(empty, other, margin=x) for x in (-1, 0, 1))
        assert carom.distance(other, empty, signed=True).distance == np.inf
        assert carom.penetration(other, empty).depth == 0
        assert not carom.collides(empty.at(np.eye(4)).moving_to(position=[1, 1, 1]), other)
    assert not carom.contains(empty, points).any()
    assert (carom.signed_distance(empty, points) == np.inf).all()
    assert (carom.closest_points(empty, points).face == -1).all()
    assert (carom.raycast(empty, points, [1, 0, 0]).distance == np.inf).all()


def test_an_update_is_seen_by_all_but_a_motion():
    rng = np.random.default_rng(0)
    centers, probes = rng.random((500, 3)), rng.random((50, 3)) + [0, 0, 2]
    cloud, scene, balls = (
        carom.Points(centers, radius=0.01),
        carom.Scene(),
        carom.Sphere(0).at(position=probes),
    )
    scene.add(cloud)
    placed = cloud.at(np.eye(4))
    motion = placed.moving_to(position=[0, 0, 5])
    floor = carom.HalfSpace([0, 0, -1], -3)
    time = carom.time_of_impact(motion, floor)
    for moved, radius in (
        (centers + 0.001 * rng.random((500, 3)), None),
        (9 * rng.random((500, 3)) - 8, None),
        (centers[:0], None),
        (centers[:70], rng.random(70)),
        (centers[70:140], None),
    ):
        radii = cloud.radius if radius is None else radius
        cloud.update(moved, radius=radius)
        expected = (np.linalg.norm(probes[:, None] - moved, axis=2) - radii).min(1, initial=np.inf)
        for operand in (cloud, placed, scene):
            assert_allclose(carom.distance(operand, balls).distance, expected)
    assert carom.time_of_impact(motion, floor) == time
    for wrong, message in ((centers, "give radius too"), (moved * NAN, "drop the rows")):
        with pytest.raises(carom.InputError, match=message):
            cloud.update(wrong)
    assert_array_equal(cloud.vertices, moved)
    scene.remove(0)
    cloud.update(moved)
    assert not carom.collides(scene, cloud)


def test_load(tmp_path):
    def written(rows, name="cloud.ply"):
        header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n"
        header += "".join(f"property float {x}\n" for x in ("x", "y", "z", "intensity"))
        (tmp_path / name).write_bytes(f"{header}end_header\n".encode() + np.float32(rows).tobytes())
        return tmp_path / name

    cloud = carom.Points.load(written([[1, 2, 3, 9], [4, 5, 6, NAN]]), radius=0.5)
    assert (cloud.vertices.tolist(), cloud.radius) == ([[1, 2, 3], [4, 5, 6]], 0.5)
    assert carom.Points.load(written([])).vertices.shape == (0, 3)
    for path, message in (
        (written([[1, 2, 3, 9], [NAN] * 4]), r"cloud.ply: vertices: row 1 .* drop the rows"),
        (written([], "cloud.obj"), r"cloud.obj: points are read from .ply"),
        (tmp_path / "none.ply", "none.ply: no such file"),
    ):
        with pytest.raises(carom.InputError, match=message):
            carom.Points.load(path)
