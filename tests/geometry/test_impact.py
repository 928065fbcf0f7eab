from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks.continuous_inputs import ccd_queries
from benchmarks.workloads import DATA
from carom.elementary import edge_edge, vertex_face
from tests.element_reference import contact_by, rational, squared_distance

FACE, RAIL = [[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 0, 0], [4, 0, 0]]
TURN = Rotation.from_rotvec([0.3, 0.5, 0.7]).as_matrix()
both_kinds = pytest.mark.parametrize("edges", [False, True])


def times(start, end, edges, **options):
    return (edge_edge if edges else vertex_face)(start, end, **options)


def check(starts, ends, edges, distance, tolerance=1e-6):
    """Each time is safe, above 0 where there is a gap, and tight. Returns the times."""
    found = times(starts, ends, edges, min_distance=distance, tolerance=tolerance)
    for start, end, time in zip(starts, ends, found.tolist(), strict=True):
        contact = contact_by(start, end, edges, distance)
        assert (time == 0) == (contact == 0)
        assert time < contact or contact in (0, np.inf)
        if 0 < time < np.inf:
            points = rational(start) + Fraction(time) * (rational(end) - rational(start))
            squared = squared_distance(points, edges)
            assert Fraction(distance) ** 2 < squared <= Fraction(distance + tolerance) ** 2
    return found


@both_kinds
@pytest.mark.parametrize("distance", [0, 0.125])
def test_random_motions(edges, distance):
    found = check(*np.random.default_rng(0).random((2, 100, 4, 3)), edges, distance)
    assert 3 < np.isfinite(found).sum() < 90


@both_kinds
@pytest.mark.parametrize(("flat", "distance"), [(False, 0), (True, 0), (False, 1)])
def test_lattice_motions(edges, flat, distance):
    motions = np.random.default_rng(1).integers(0, 3 + distance, (2, 100, 4, 3)) * [1, 1, not flat]
    assert np.isfinite(check(*motions, edges, distance)).sum() > 10


@pytest.mark.parametrize(
    ("edges", "start", "shift", "expected"),
    [
        pytest.param(False, [[-2, 1, 0], *FACE], [4, 0, 0], 0.5, id="in the plane"),
        pytest.param(False, [[-2, 2, 0], *FACE], [4, -4, 0], 0.5, id="grazing a corner"),
        pytest.param(False, [[1, 1, 1], *FACE], [0, 0, -1], 1, id="at the very end"),
        pytest.param(False, [[1, 1, 0], *FACE], [0, 0, 1], 0, id="resting"),
        pytest.param(False, [[1, 1, 1], *FACE], [0, 0, 0], np.inf, id="no motion"),
        pytest.param(False, [[1, 1, 1e-200], *FACE], [1, 0, 0], np.inf, id="sliding"),
        pytest.param(False, [[0, 0, 1], *[[0, 0, 0]] * 3], [0, 0, -4], 0.25, id="a point"),
        pytest.param(True, [[1, 0, 1], [2, 0, 1], *RAIL], [0, 0, -4], 0.25, id="parallel"),
        pytest.param(True, [[1, 1e-9, 1], [2, 1e-9, 1], *RAIL], [0, 0, -4], np.inf, id="passing"),
        pytest.param(True, [[-3, 0, 0], [-1, 0, 0], *RAIL], [8, 0, 0], 0.125, id="collinear"),
        pytest.param(True, [[1, 0, 1], [1, 0, 1], *RAIL], [0, 0, -2], 0.5, id="no length"),
    ],
)
@pytest.mark.parametrize("scale", [1, 2.0**-300, 2.0**90])
def test_degenerate_motions(edges, start, shift, expected, scale):
    end = np.array(start, float)
    end[: 1 + edges] += shift
    (time,) = times([np.multiply(start, scale)], [end * scale], edges)
    assert time == expected if expected in (0, np.inf) else expected - 1e-5 < time < expected


@both_kinds
@pytest.mark.parametrize("distance", [0, 0.5])
def test_a_gap_of_rounding_errors_gives_a_time_above_zero(edges, distance):
    rng = np.random.default_rng(2)
    first = [[1, -1, distance], [2, 1, distance], *RAIL] if edges else [[1, 1, distance], *FACE]
    starts = np.array(first) @ Rotation.random(30, random_state=rng).as_matrix()
    found = check(starts, starts + rng.normal(size=starts.shape), edges, distance)
    assert ((found > 0) & (found < 1e-12)).any()


@both_kinds
def test_sliding_over_a_turning_element_at_a_small_gap_is_no_impact(edges):
    start = np.array([[1, -1, 1e-11], [1, 1, 1e-11], *RAIL] if edges else [[1, 1, 1e-11], *FACE])
    assert times([start], [start @ TURN], edges) == np.inf


@pytest.mark.parametrize(("kind", "allowed"), [("vertex-face", 78), ("edge-edge", 127)])
def test_the_public_ground_truth(kind, allowed):
    if not (DATA / "ccd").is_dir():
        pytest.skip("CAROM_DATA does not name the public data")
    start, end, truth = ccd_queries(kind)
    for scale in (1, 2.0**-20, 2.0**20):
        hits = times(start * scale, end * scale, kind == "edge-edge") < np.inf
        assert truth.any()
        assert hits[truth].all()
        assert (hits & ~truth).sum() <= allowed


def test_bad_input_is_named():
    good = np.zeros((2, 4, 3))
    assert vertex_face([], []).shape == (0,)
    with pytest.raises(carom.InputError, match="start has 2 rows and end has 1"):
        vertex_face(good, good[:1])
    with pytest.raises(carom.InputError, match="end: row 1"):
        edge_edge(good, [good[0], good[1] + np.nan])
    with pytest.raises(carom.InputError, match="tolerance"):
        edge_edge(good, good, tolerance=-1)


@both_kinds
@pytest.mark.parametrize("distance", [0, 1e-3])
@pytest.mark.parametrize("squeeze", [(1, 1, 1e-9), (1, 1e-7, 1e-7), (1, 1e-4, 1e-13)])
def test_slivers_and_nearly_parallel_edges(edges, distance, squeeze):
    motions = np.random.default_rng(3).random((2, 40, 4, 3)) * squeeze @ TURN
    assert np.isfinite(check(*motions, edges, distance, 1e-12)).any()
