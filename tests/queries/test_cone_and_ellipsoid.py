"""`Cone` and `Ellipsoid` against points and rays. Their pairs are in `test_convex_proofs`."""

import pickle

import numpy as np
import pytest

import carom
from tests.convex_stress import Solid, turned, unit
from tests.queries.test_convex import scattered
from tests.samples import box

SIZES = [(1, 2), (0.3, 5), (4, 0.1), (1e-6, 1), (1, 1e-6)]
each_shape = pytest.mark.parametrize(
    "solid",
    [
        Solid(kind, *size, np.random.default_rng(0))
        for kind in ("cone", "ellipsoid")
        for size in SIZES
    ],
    ids=repr,
)
DIRECTIONS = unit(np.random.default_rng(1).normal(size=(4000, 3)))


def some_points(solid, rng):
    """Inside, outside, next to the surface, and on the axes and planes of symmetry."""
    near = solid.support(DIRECTIONS[:300]) * rng.choice(
        [0.2, 0.9, 1 - 1e-7, 1 + 1e-7, 1.5], (300, 1)
    )
    points = np.vstack([near, rng.normal(size=(300, 3)) * solid.size / 3])
    return points * np.where(rng.random((600, 3)) < 0.2, rng.choice([0, 1e-13], (600, 3)), 1)


@each_shape
def test_closest_points_lie_on_a_supporting_plane_that_no_other_beats(solid):
    points, error = some_points(solid, np.random.default_rng(0)), 1e-9 * solid.size
    found, signed = (
        carom.closest_points(solid.shape, points),
        carom.signed_distance(solid.shape, points),
    )
    assert solid.holds(found.point, error).all()
    assert found.point + signed[:, None] * found.normal == pytest.approx(points, abs=error)
    heights = ((points - solid.support(found.normal)) * found.normal).sum(axis=1)
    assert heights == pytest.approx(signed, abs=error)
    planes = points @ DIRECTIONS.T - (solid.support(DIRECTIONS) * DIRECTIONS).sum(axis=1)
    assert (planes.max(axis=1) <= signed + error).all()
    assert np.array_equal(carom.contains(solid.shape, points), signed <= 0)
    assert 0 < (signed < 0).sum() < len(points)


@each_shape
def test_rays_stop_at_the_first_point_of_the_surface(solid):
    rng, error, poses = np.random.default_rng(0), 1e-9 * solid.size, scattered(600)
    targets, ways = some_points(solid, rng), DIRECTIONS[:600].copy()
    ways[::5] = np.eye(3)[rng.integers(0, 3, 120)] * rng.choice([-1, 1], (120, 1))
    origins = targets - ways * rng.choice([0, 3, 1e3], (600, 1)) * solid.size
    turn, shift = poses[:, :3, :3], poses[:, :3, 3]
    hits = carom.raycast(solid.shape.at(poses), turned(turn, origins) + shift, turned(turn, ways))
    met, inside = hits.distance < np.inf, carom.signed_distance(solid.shape, targets) < -error
    assert inside.sum() > 50
    assert met[inside].all()
    spots = (origins + np.where(met, hits.distance, 0)[:, None] * ways)[met]
    assert carom.signed_distance(solid.shape, spots) == pytest.approx(0, abs=error)
    # From outside, the ray is outside until then, and a ray that misses is outside for ever.
    outside = carom.signed_distance(solid.shape, origins) > error
    lengths = np.where(met, hits.distance, 2e3 * solid.size)[outside]
    for origin, way, length in zip(origins[outside], ways[outside], lengths, strict=True):
        path = carom.Convex([origin, origin + way * max(length - error, 0)])
        assert carom.penetration(solid.shape, path).depth <= 10 * error


def test_known_rays_at_a_cone():
    origins = [[0, 0, 5], [0, 0, -5], [0, 0, 0], [-5, 0, 1], [-5, 0, 0], [2, 0, -3], [-5, 0.6, 0]]
    ways = [[0, 0, -1], [0, 0, 1], [0, 0, 1], [1, 0, 0], [1, 0, 0], [-1, 0, 2], [1, 0, 0]]
    hits = carom.raycast(carom.Cone(1, 2), origins, ways)
    assert hits.distance == pytest.approx([4, 4, 1, 5, 4.5, 5**0.5, np.inf])
    assert hits.normal[[1, 4]] == pytest.approx(np.array([[0, 0, -1], unit([-2, 0, 1])]))


@pytest.mark.parametrize(
    ("shape", "twin"),
    [
        (carom.Cone(1, 0), carom.Cylinder(1, 0)),
        (carom.Cone(0, 2), carom.Capsule(0, 2)),
        (carom.Cone(0, 0), carom.Sphere(0)),
        (carom.Ellipsoid([1, 1, 0]), carom.Cylinder(1, 0)),
        (carom.Ellipsoid([0, 0, 1]), carom.Capsule(0, 2)),
        (carom.Ellipsoid([2, 2, 2]), carom.Sphere(2)),
    ],
    ids=repr,
)
def test_shapes_with_no_volume_or_no_corner(shape, twin):
    poses, cube = scattered(200), carom.Box([1, 0.5, 0.7])
    points = np.vstack([poses[:, :3, 3], np.diag([0.5, 2, 3]), [[0, 0, 0], [0, 0, -3]]])
    for query in (
        lambda x: carom.signed_distance(x, points),
        lambda x: carom.raycast(x, points[:200] + [0, 0, 9], [0, 0, -1]).distance,
        lambda x: carom.distance(x, cube.at(poses)).distance,
        lambda x: carom.penetration(x, cube.at(poses)).depth,
    ):
        assert query(shape) == pytest.approx(query(twin), abs=1e-9)


@pytest.mark.parametrize("scale", [2.0**-300, 1, 2.0**80])
@pytest.mark.parametrize(
    "make", [lambda x: carom.Cone(x, 4 * x), lambda x: carom.Ellipsoid([x, x / 2, 2 * x])]
)
def test_meshes_scenes_motions_and_pickles_at_any_scale(make, scale):
    shape, scene = pickle.loads(pickle.dumps(make(scale))), carom.Scene()
    ceiling = box(np.array([-9, -9, 3]) * scale, np.array([9, 9, 4]) * scale)
    scene.add(ceiling)
    assert carom.distance(shape, scene).distance == pytest.approx(scale)
    assert carom.signed_distance(shape, [0, 0, 5 * scale]) == pytest.approx([3 * scale])
    assert carom.raycast(shape, [0, 0, 5 * scale], [0, 0, -1]).distance == pytest.approx(
        [3 * scale]
    )
    rise = shape.at(np.eye(4)).moving_to(position=[0, 0, 4 * scale])
    assert carom.time_of_impact(rise, scene) == pytest.approx(0.25, abs=1e-5)
    assert carom.collides(shape, box(np.full(3, -5 * scale), np.full(3, 5 * scale)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: carom.Cone(-1, 1), "radius must be"),
        (lambda: carom.Ellipsoid([1, 2]), "radii must be three numbers"),
        (lambda: carom.Ellipsoid([1, 2, np.nan]), r"radii\[2\] must be"),
        (lambda: carom.Ellipsoid([1, 2, 3]).at(np.diag([2, 1, 1, 1])), "scales, mirrors or shears"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(carom.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("shape", "snug", "thickness"),
    [
        (carom.Cone(3, 4), carom.Cone(3.03, 4.04), 3),
        (carom.Ellipsoid([1, 2, 3]), carom.Ellipsoid([1.01, 2.02, 3.03]), 2),
    ],
    ids=repr,
)
def test_clashes(shape, snug, thickness):
    for shift, kind in ((0, "inside"), (0.05, "overlap")):
        scene = carom.Scene()
        scene.add(snug)
        scene.add(shape.at(position=[0, 0, shift]))
        (clash,) = scene.clashes()
        assert (clash.kind, clash.thickness) == (kind, pytest.approx(thickness, rel=0.02))
