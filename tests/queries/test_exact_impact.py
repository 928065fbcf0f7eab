import numpy as np
import pytest

import carom
from tests import samples
from tests.algebraic_reference import first_meeting
from tests.element_reference import crumpled_sheet, every_pair, rows_of, vertex_first
from tests.lattice_motions import TILT, nudged
from tests.robot.samples import ARM

METHODS = ["tree", "brute", "kdop"]


def sliding_sheet(n, seed):
    """A sheet whose vertices run into each other within its plane, give or take an ulp."""
    rng, (flat, faces) = np.random.default_rng(seed), crumpled_sheet(n, seed, 0)
    motion = np.array([flat, flat + rng.integers(-1, 2, flat.shape) * [1, 1, 0]]) @ TILT / 4
    start, end = nudged(rng, motion)
    return carom.Mesh(start, faces), end


def near_miss_and_hit():
    """A floor, and two darts. One passes its corner by 1e-30, and the other hits it later."""
    floor = samples.surface([[[0, 0, 0], [4, 1, 0], [1, 4, 0]]])
    passing = [[-1e-30, 0, 1], [-1, -1, 2], [-2, -1, 2]]
    darts = samples.surface([passing, [[1, 1, 3], [1, 1.5, 9], [1.5, 1, 9]]])
    return floor, darts, darts.vertices - [0, 0, 4]


def stay_apart(motion, row):
    """Whether an axis separates a pair of one mesh, which spares the slow reference."""
    one, other = np.split(motion[:, row[3:]], [1 + (row[0] == carom.Impacts.EDGE_EDGE)], axis=1)
    gaps = (one[:, :, None] - other[:, None]).reshape(-1, 3)
    return ((gaps > 0).all(axis=0) | (gaps < 0).all(axis=0)).any()


def test_the_impacts_within_a_mesh_are_those_of_the_reference():
    sheet, end = sliding_sheet(4, 0)
    rows, motion = every_pair(sheet), np.array([sheet.vertices, end])
    rows = rows[[not stay_apart(motion, row) for row in rows]]
    truths = [
        first_meeting(sheet.vertices[four], end[four], kind == carom.Impacts.EDGE_EDGE)
        for four, kind in zip(vertex_first(rows), rows[:, 0], strict=True)
    ]
    found = carom.impacts(sheet.moving_to(end), exact=True)
    assert np.array_equal(rows_of(found), rows[[truth is not None for truth in truths]])
    assert 0 < len(found) < len(carom.impacts(sheet.moving_to(end)))
    for time, (low, _) in zip(found.time.tolist(), filter(None, truths), strict=True):
        assert low - 1e-4 < time < low


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [None, 0, 0.1])
def test_methods_and_threads_give_one_answer(seed, tolerance):
    sheet, end = sliding_sheet(7, seed)
    motion, options = sheet.moving_to(end), {"tolerance": tolerance, "exact": True}
    expected = carom.impacts(motion, **options)
    for method, workers in zip(METHODS, (1, 2, 1), strict=True):
        found = carom.impacts(motion, method=method, workers=workers, **options)
        assert np.array_equal(rows_of(found), rows_of(expected))
        assert np.array_equal(found.time, expected.time)
        time = carom.time_of_impact(motion, method=method, workers=workers, **options)
        assert time == expected.time.min()


@pytest.mark.parametrize("method", METHODS)
def test_a_near_miss_hides_no_later_impact(method):
    floor, darts, end = near_miss_and_hit()
    motion = darts.moving_to(end)
    assert 0.2499 < carom.time_of_impact(motion, floor, method=method) < 0.25
    for itself in (False, True):
        time = carom.time_of_impact(motion, floor, exact=True, itself=itself, method=method)
        assert 0.7499 < time < 0.75
    found = carom.impacts(floor.at(np.eye(4)), motion, exact=True, method=method, max_pairs=1)
    assert found.pairs.tolist() == [[0, 3]]
    half_way = darts.moving_to((darts.vertices + end) / 2)
    assert carom.time_of_impact(half_way, floor, exact=True, method=method) == np.inf


def test_a_start_in_touch_or_inside_is_an_impact():
    big, small = samples.box((-3, -3, -3), (3, 3, 3)), samples.box()
    motion = small.moving_to(small.vertices + 0.01)
    assert carom.time_of_impact(motion, big, exact=True) == 0
    assert carom.impacts(motion, small, exact=True).time.min() == 0


def test_what_cannot_be_exact_is_refused():
    floor, darts, end = near_miss_and_hit()
    rigid = darts.at(position=[0, 0, 0]).moving_to(position=[0, 0, -4])
    arm = carom.load_robot(ARM)
    reaching = arm.at(arm.limits[:, 0].clip(min=-1)).moving_to(arm.limits[:, 1].clip(max=1))
    for query in (carom.time_of_impact, carom.impacts):
        for gap in (0.1, -0.1):
            with pytest.raises(carom.InputError, match="min_distance must be 0"):
                query(darts.moving_to(end), floor, min_distance=gap, exact=True)
        for operands in ((rigid, floor), (floor, rigid), (reaching, floor)):
            with pytest.raises(carom.InputError, match="move in straight lines"):
                query(*operands, exact=True)
        for other in (carom.Sphere(1).at(np.eye(4)), carom.Points(end), carom.Scene()):
            with pytest.raises(carom.InputError, match="exact is for meshes"):
                query(darts.moving_to(end), other, exact=True)
        with pytest.raises(carom.InputError, match="exact must be True or False"):
            query(darts.moving_to(end), exact=1)
