"""`collides`, `distance` and `penetration` between convex shapes."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks.workloads import matrices, rotations
from tests.convex_reference import box_corners, signed_gap, to_cylinder
from tests.samples import box, pose, posed

CLOUD = np.random.default_rng(0).normal(size=(30, 3)) * 0.4
FLAT = CLOUD[:7] @ [[1, 0, 0.3], [0, 1, 0.7], [0, 0, 0]]


def polytopes(scale=1.0):
    """Each shape with the points of its core, and the radius by which that is grown."""
    cube = box((-0.5 * scale,) * 3, (0.5 * scale,) * 3)
    line = np.outer([0, 1, 3, -2], [0.1, 0.2, 0.3]) * scale
    return {
        "box": (carom.Box(np.array([1, 2, 0.5]) * scale), box_corners([1, 2, 0.5]) * scale, 0),
        "hull": (carom.Convex(CLOUD * scale), CLOUD * scale, 0),
        "mesh": (cube, cube.vertices, 0),
        "flat": (carom.Convex(FLAT * scale), FLAT * scale, 0),
        "line": (carom.Convex(line), line, 0),
        "sphere": (carom.Sphere(0.6 * scale), np.zeros((1, 3)), 0.6 * scale),
        "capsule": (
            carom.Capsule(0.3 * scale, scale),
            np.outer([-0.5, 0.5], [0, 0, scale]),
            0.3 * scale,
        ),
    }


def scattered(count, spread=0.8, seed=0):
    rng = np.random.default_rng(seed)
    return matrices((rotations(rng, count), rng.normal(size=(count, 3)) * spread))


def signed(a, b):
    return carom.distance(a, b).distance - carom.penetration(a, b).depth


def check_witnesses(a, shape, poses, error=1e-9):
    b = shape.at(poses)
    gap, overlap, hits = carom.distance(a, b), carom.penetration(a, b), carom.collides(a, b)
    assert np.array_equal(gap.distance == 0, hits)
    assert np.linalg.norm(gap.point_b - gap.point_a, axis=1) == pytest.approx(
        gap.distance, abs=error
    )
    for operand, points in ((a, gap.point_a), (b, gap.point_b)):
        assert (
            carom.distance(operand, carom.Sphere(0).at(position=points)).distance.max()
            < 100 * error
        )
    assert not overlap.depth[~hits].any()
    steps = (overlap.depth[:, None] * overlap.normal)[hits]
    assert (overlap.point_a - overlap.point_b)[hits] == pytest.approx(steps, abs=error)
    moved = poses.copy()
    moved[hits, :3, 3] += steps
    assert np.abs(signed(a, shape.at(moved))[hits]).max(initial=0) < 10 * error


@pytest.mark.parametrize("first", ["box", "hull", "mesh"])
@pytest.mark.parametrize("second", polytopes())
def test_polytopes_match_the_hull_of_their_differences(first, second):
    (a, core_a, _), (b, core_b, radius), poses = (
        polytopes()[first],
        polytopes()[second],
        scattered(40),
    )
    expected = [signed_gap(core_a, posed(core_b, each)) - radius for each in poses]
    assert signed(a, b.at(poses)) == pytest.approx(expected, abs=1e-9)
    assert signed(b.at(poses), a) == pytest.approx(expected, abs=1e-9)
    check_witnesses(a, b, poses)


def test_boxes_on_a_lattice_touch_share_centres_and_have_parallel_faces():
    shifts = np.array(list(itertools.product(np.arange(-4, 5) / 2, repeat=3)))
    beyond = np.abs(shifts) - [1.5, 1, 1]
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    for frame in (np.eye(4), scattered(1)[0]):
        a, poses = (
            carom.Box([2, 1, 1]).at(frame),
            frame @ matrices((np.tile(np.eye(3), (729, 1, 1)), shifts)),
        )
        assert signed(a, carom.Box([1, 1, 1]).at(poses)) == pytest.approx(expected, abs=1e-9)
        assert np.array_equal(carom.collides(a, carom.Box([1, 1, 1]).at(poses)), expected <= 0)
        check_witnesses(a, carom.Box([1, 1, 1]), poses)


@pytest.mark.parametrize("spread", [0, 1e-7, 1e-4, 0.3, 1.5])
def test_a_sphere_and_a_cylinder(spread):
    poses = scattered(200, spread)
    expected = [to_cylinder(each[:3, 3], 0.7, 3) - 0.2 for each in poses]
    assert signed(carom.Cylinder(0.7, 3), carom.Sphere(0.2).at(poses)) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize(
    "other", [carom.Cylinder(0.4, 1), carom.Box([1, 2, 0.5]), carom.Capsule(0.2, 1)]
)
def test_a_cylinder_moved_by_its_depth_just_touches(other):
    poses, wheel = scattered(300), carom.Cylinder(0.7, 0.6)
    check_witnesses(wheel, other, poses, 1e-8)
    found = carom.penetration(wheel, other.at(poses))
    deep = found.depth > 0
    for extra, expected in ((0, True), (2e-8, False)):
        moved = poses[deep].copy()
        moved[:, :3, 3] += ((found.depth + extra)[:, None] * found.normal)[deep]
        assert (carom.collides(wheel, other.at(moved)) == expected).all()


def test_parallel_cylinders_and_capsules():
    offsets = np.array([0, 1e-9, 1e-5, 0.5, 1, 1 + 1e-6, 3])
    for make in (carom.Cylinder, carom.Capsule):
        b = make(0.5, 4).at(position=np.outer(offsets, [0.6, 0.8, 0]))
        assert signed(make(0.5, 4), b) == pytest.approx(offsets - 1, abs=1e-9)
    crossed = carom.Capsule(0.5, 4).at(rotation=[[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
    found = carom.penetration(carom.Capsule(0.5, 4), crossed)
    assert (found.depth, abs(found.normal[1])) == pytest.approx((1, 1))
    assert carom.penetration(carom.Sphere(1), carom.Sphere(2)).depth == 3


@pytest.mark.parametrize("name", polytopes())
def test_a_half_space(name):
    (shape, core, radius), poses = polytopes()[name], scattered(30)
    ground = carom.HalfSpace([0, 3, 4], 1).at(position=[0, 0, 0.25])
    expected = [(posed(core, each) @ [0, 0.6, 0.8]).min() - 0.4 - radius for each in poses]
    assert signed(ground, shape.at(poses)) == pytest.approx(expected, abs=1e-12)
    assert signed(shape.at(poses), ground) == pytest.approx(expected, abs=1e-12)
    check_witnesses(ground, shape, poses)


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**-40, 2.0**80])
@pytest.mark.parametrize("name", polytopes())
def test_the_scale_does_not_matter(scale, name):
    poses, scaled_poses = scattered(20), scattered(20, 0.8 * scale)
    expected = signed(polytopes()["hull"][0], polytopes()[name][0].at(poses))
    found = signed(polytopes(scale)["hull"][0], polytopes(scale)[name][0].at(scaled_poses))
    assert found / scale == pytest.approx(expected, abs=1e-9)


def test_far_from_the_origin_and_sizes_a_million_apart():
    poses, frame = scattered(50), pose(shift=[1e9] * 3)
    a, b = carom.Convex(CLOUD), carom.Box([1, 1, 1])
    assert signed(a.at(frame), b.at(frame @ poses)) == pytest.approx(
        signed(a, b.at(poses)), abs=1e-5
    )
    lowest = [posed(box_corners([1, 1, 1]), each)[:, 2].min() for each in poses]
    for floor in (carom.Box([1e6] * 3), carom.Cylinder(5e5, 1e6)):
        assert signed(floor.at(position=[0, 0, -5e5]), b.at(poses)) == pytest.approx(
            lowest, abs=1e-4
        )


def test_a_hull_honours_scale_and_the_other_shapes_refuse_it():
    stretch = pose([[8, 1, 0], [0, -1, 0], [0, 0, 1]])
    target = carom.Sphere(0.1).at(position=[9, 0, 0])
    expected = carom.distance(carom.Convex(posed(CLOUD, stretch)), target).distance
    assert carom.distance(carom.Convex(CLOUD).at(stretch), target).distance == pytest.approx(
        expected
    )
    for shape in (
        carom.Sphere(1),
        carom.Box([1, 1, 1]),
        carom.Cylinder(1, 1),
        carom.HalfSpace([0, 0, 1]),
    ):
        shape.at(scattered(50).astype(np.float32))
        for linear in (np.eye(3) * 1.001, np.diag([1, 1, -1])):
            with pytest.raises(carom.InputError, match="row 1 scales, mirrors or shears"):
                shape.at([np.eye(4), pose(linear)])


def test_shapes_pickle():
    for shape in (
        *(each[0] for each in polytopes().values()),
        carom.Cylinder(1, 2),
        carom.HalfSpace([1, 0, 0], 2),
    ):
        copied, probe = pickle.loads(pickle.dumps(shape)), carom.Sphere(0).at(position=[5, 4, 3])
        assert (repr(copied), signed(copied, probe)) == (repr(shape), signed(shape, probe))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: carom.Sphere(-1), "radius must be"),
        (lambda: carom.Capsule(1, np.nan), "height must be"),
        (lambda: carom.Box([1, -2, 1]), r"extents\[1\] must be"),
        (lambda: carom.Box([1, 2]), "extents must be three numbers"),
        (lambda: carom.HalfSpace([0, 0, 0]), "length must be above 0"),
        (lambda: carom.HalfSpace([0, 0, 1], np.inf), "offset is inf"),
        (lambda: carom.Convex([[0, 0, 0], [0, np.nan, 0]]), "points: row 1"),
        (
            lambda: carom.distance(carom.HalfSpace([0, 0, 1]), carom.HalfSpace([1, 0, 0])),
            "both half-spaces",
        ),
        (lambda: carom.intersections(box(), carom.Sphere(1)), "b must be a mesh"),
        (lambda: carom.collides(carom.Sphere(1)), "b is missing"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(carom.InputError, match=message):
        make()


@pytest.mark.parametrize(("height", "spread"), [(1e4, 1e-9), (1e6, 1e-6)])
def test_a_very_long_capsule_through_the_centre_of_a_box(height, spread):
    poses, cube = scattered(1000, spread), carom.Box([1, 1, 1])
    expected = carom.penetration(cube, carom.Capsule(0.1, 8).at(poses)).depth
    assert carom.collides(cube, carom.Capsule(0, height).at(poses)).all()
    assert carom.penetration(cube, carom.Capsule(0.1, height).at(poses)).depth == pytest.approx(
        expected, abs=1e-9 * height
    )


@pytest.mark.parametrize("tilt", [1e-7, 1e-5, 1e-3])
@pytest.mark.parametrize("spread", [1e-8, 1e-5, 1e-3])
def test_nearly_coaxial_cylinders(tilt, spread):
    rng = np.random.default_rng(0)
    turns, shifts = (
        Rotation.from_rotvec(rng.normal(size=(20, 3)) * tilt),
        rng.normal(size=(20, 3)) * spread,
    )
    a, b = carom.Cylinder(1, 2), carom.Cylinder(0.5, 3).at(position=shifts, rotation=turns)
    depths, axes = carom.penetration(a, b).depth, turns.apply([0, 0, 1])
    assert carom.penetration(b, a).depth == pytest.approx(depths, abs=1e-9)
    square_to_both = np.cross(axes, [0, 0, 1]) / np.hypot(*axes[:, :2].T)[:, None]
    assert (depths <= 1.5 - np.abs((square_to_both * shifts).sum(axis=1)) + 1e-9).all()


@pytest.mark.parametrize(
    "shape", [carom.Sphere(1), carom.Box([1, 2, 1]), carom.Cylinder(1, 1)], ids=repr
)
def test_all_queries_see_one_shape_under_a_float32_pose(shape):
    poses, point = scattered(50).astype(np.float32), [9.0, 0, 0]
    gaps = carom.distance(shape.at(poses), carom.Sphere(0).at(position=point)).distance
    assert carom.signed_distance(shape.at(poses), point) == pytest.approx(gaps, abs=1e-9)
