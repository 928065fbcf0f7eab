import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks import workloads
from carom import time_of_impact
from carom.cli.models import torus
from tests.queries.test_convex import CLOUD, scattered
from tests.samples import box, pose, surface


def about_z(degrees):
    return Rotation.from_euler("z", degrees, degrees=True)


def test_a_fast_small_body_does_not_tunnel_through_a_sheet():
    sheet = surface([[0, -9, -9], [0, 9, -9], [0, 0, 9]])
    for bullet in (carom.Sphere(0.005), box((-0.005,) * 3, (0.005,) * 3)):
        motion = bullet.at(position=[-1000, 0, 0]).moving_to(
            position=[[3000, 0, 0], [3000, 90, 0], [-1, 0, 0]]
        )
        hit, *misses = time_of_impact(motion, sheet)
        assert 0.24999875 - 1e-11 < hit < 0.24999875
        assert misses == [np.inf, np.inf]
        assert time_of_impact(sheet, motion)[0] == pytest.approx(hit, abs=1e-11)


def test_a_blade_that_turns_170_degrees_hits_a_wire_that_its_chords_miss():
    blade = surface([[0, 0, 0], [2, 0, -0.1], [2, 0, 0.1]])
    wire = surface([[0, 1.9, -1], [0, 1.9, 1], [0, 1.9, 1]])
    time = time_of_impact(blade.at(np.eye(4)).moving_to(rotation=about_z(170)), wire)
    assert 90 / 170 - 1e-6 < time < 90 / 170
    assert time_of_impact(blade.at(np.eye(4)).moving_to(rotation=about_z(190)), wire) == np.inf


SHAPES = [
    carom.Mesh(*torus(8)),
    carom.Box([2, 0.1, 0.5]),
    carom.Cylinder(0.5, 0.2),
    carom.Capsule(0.1, 1),
]
SHAPES += [carom.Convex(CLOUD), carom.HalfSpace([0, 0, 1], -0.5)]


@pytest.mark.parametrize("first", SHAPES[:-1], ids=repr)
@pytest.mark.parametrize("second", SHAPES, ids=repr)
@pytest.mark.parametrize("least", [0, 0.05])
def test_the_gap_stays_open_until_the_time_and_is_closed_to_the_tolerance_then(
    first, second, least
):
    start_a, end_a, start_b, end_b = (
        scattered(10, spread, seed) for seed, spread in enumerate((1.5, 1, 0.5, 0.5))
    )
    times = time_of_impact(
        first.at(start_a).moving_to(end_a),
        second.at(start_b).moving_to(end_b),
        min_distance=least,
        tolerance=1e-5,
    )
    assert ((times > 0) & (times < 1)).any()
    for row, time in enumerate(times):
        samples = np.linspace(0, min(time, 1), 60)
        a, b = (
            workloads.poses_along(start_a[row], end_a[row], samples),
            workloads.poses_along(start_b[row], end_b[row], samples),
        )
        gaps = carom.distance(first.at(a), second.at(b)).distance
        assert gaps[0] <= least if time == 0 else (gaps > least).all()
        assert time > 1 or gaps[-1] <= least + 1.001e-5


@pytest.mark.parametrize("gap", [1e-2, 1e-8])
@pytest.mark.parametrize(
    "floor", [carom.HalfSpace([0, 0, 1]), box((-99, -99, -1), (99, 99, 0))], ids=repr
)
def test_sliding_spinning_and_rolling_at_a_small_gap_are_free(floor, gap):
    for shape, turn in (
        (box(), about_z(170)),
        (carom.Cylinder(3, 1), about_z(-90)),
        (carom.Sphere(0.5), Rotation.from_rotvec([0, 3, 0])),
    ):
        motion = shape.at(position=[-50, 0, 0.5 + gap]).moving_to(
            position=[50, 9, 0.5 + gap], rotation=turn
        )
        assert time_of_impact(motion, floor) == np.inf


@pytest.mark.parametrize("part", [carom.Box([1, 1, 1]), box()])
def test_operands_that_turn_together_at_a_tiny_gap(part):
    wall = carom.Convex(box((0.5 + 1e-9, -1, -1), (1, 1, 1)).vertices)
    start, end = pose(), pose(about_z(120).as_matrix(), [3, 2, 1])
    held = part.at(start).moving_to(end)
    assert time_of_impact(held, wall.at(start).moving_to(end)) == np.inf
    # An edge 0.5 from the axis gains 1e-6 on the wall, and uses up the gap in a thousandth of that.
    end[:3, :3] = about_z(120 + np.degrees(2e-6)).as_matrix()
    assert 0.49e-3 < time_of_impact(held, wall.at(start).moving_to(end)) < 1e-3


def test_the_time_is_0_only_without_a_gap_at_the_start():
    def falling(height, **options):
        return time_of_impact(
            box().at(position=[0, 0, height]).moving_to(position=[0, 0, -1]), box(), **options
        )

    assert (falling(1), falling(0.5), falling(1.25, min_distance=0.25)) == (0, 0, 0)
    for gap in (2.0**-51, 2.0**-40, 2.0**-20):
        assert 0 < falling(1 + gap) < gap / 2
    held = carom.Sphere(0.1).at(np.eye(4))
    assert time_of_impact(held.moving_to(np.eye(4)), box()) == 0
    assert time_of_impact(held.moving_to(np.eye(4)), box(solid=False)) == np.inf


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
def test_the_scale_does_not_matter(scale):
    def times(size):
        ring = carom.Mesh(torus(8)[0] * size, torus(8)[1])
        return time_of_impact(
            ring.at(scattered(10, 2 * size)).moving_to(scattered(10, size / 2, 1)), ring
        )

    assert times(scale) == pytest.approx(times(1), abs=1e-5)


def test_against_a_scene():
    scene = carom.Scene()
    for x, mask in ((9, -1), (5, -1), (2, 0), (-4, -1)):
        scene.add(box().at(position=[x, 0, 0]), mask=mask)
    motion = (
        carom.Sphere(0.5).at(np.eye(4)).moving_to(position=[[10, 0, 0], [-10, 0, 0], [0, 10, 0]])
    )
    assert time_of_impact(motion, scene) == pytest.approx([0.4, 0.3, np.inf], abs=1e-6)
    assert time_of_impact(motion, scene, min_distance=[1, 0, 0]) == pytest.approx(
        [0.3, 0.3, np.inf], abs=1e-6
    )


def test_a_motion_keeps_its_start_and_pickles():
    mesh = box()
    motion = mesh.at(position=[-3, 0, 0]).moving_to(position=[1, 0, 0])
    mesh.update(mesh.vertices * 9)
    for each in (motion, pickle.loads(pickle.dumps(motion))):
        assert time_of_impact(each, box()) == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ([np.eye(4), pose(about_z(180).as_matrix())], "row 1 is half a turn"),
        ([pose(np.eye(3) * 2), np.eye(4)], "row 0 differs from the start in scale"),
        ([np.eye(4)] * 3, "2 poses and the end has 3"),
    ],
)
def test_bad_motions_are_named(end, message):
    with pytest.raises(carom.InputError, match=message):
        box().at([np.eye(4)] * 2).moving_to(end)


def test_what_a_rigid_motion_cannot_do_is_named():
    motion = box().at(np.eye(4)).moving_to(position=[1, 0, 0])
    for other, options, message in (
        (None, {}, "b is missing"),
        (box(), {"groups": [0] * 8}, "groups is for deforming meshes"),
        (box(), {"method": "brute"}, "method must be one of auto, tree"),
        (box(), {"tolerance": -1}, "tolerance must be"),
    ):
        with pytest.raises(carom.InputError, match=message):
            time_of_impact(motion, other, **options)
    with pytest.raises(carom.InputError, match="must be a mesh, curves or points"):
        carom.impacts(motion, carom.Sphere(1))
    with pytest.raises(carom.InputError, match="a is a motion"):
        carom.distance(motion, box())


def test_a_float32_end_pose_that_collides_is_never_called_clear():
    cube, floor = box((100, 0, 0), (101, 1, 1)), carom.HalfSpace([0, 0, 1])
    turns = (
        Rotation.from_rotvec(np.random.default_rng(0).normal(size=(200, 3)) / 3)
        .as_matrix()
        .astype(np.float32)
    )
    heights = -(turns[:, 2].astype(float) @ cube.vertices.T).min(axis=1) - 1e-7
    motion = cube.at(position=[0, 0, 3000]).moving_to(
        position=np.outer(heights, [0, 0, 1]), rotation=turns
    )
    assert (time_of_impact(motion, floor) < 1).all()
