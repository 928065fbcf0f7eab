import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import carom
from benchmarks.continuous_inputs import ccd_queries
from benchmarks.workloads import DATA
from carom.backends.cpu.ccd import exact_times
from carom.geometry.ccd.meeting import meeting_times
from carom.geometry.ccd.roots import compare, float_below, roots_in_step, sign_at
from tests import lattice_motions
from tests.algebraic_reference import first_meeting, product, value
from tests.geometry.test_impact import RAIL, TURN, both_kinds, times
from tests.lattice_motions import FAMILIES, nudged


def check(starts, ends, edges):
    """The hits are the real ones, and each time is just before the true one. Returns the hits."""
    truths = [first_meeting(*motion, edges) for motion in zip(starts, ends, strict=True)]
    hits = [truth is not None for truth in truths]
    size = np.abs([starts, ends]).max()
    for tolerance in (0, 1e-6 * size, size):
        found = times(starts, ends, edges, tolerance=tolerance, exact=True)
        assert (found < np.inf).tolist() == hits
        for row in np.flatnonzero(hits):
            (low, high), time = truths[row], float(found[row])
            assert time == 0 if high == 0 else 0 < time < high
            moves = ends[row] - starts[row]
            speed = np.abs(moves[: 1 + edges, None] - moves[1 + edges :]).max()
            assert (low - time) * speed <= tolerance + 2e-12 * size
    # The integers alone must be right too, about the pairs that float64 spares them.
    for start, end, truth in zip(starts, ends, truths, strict=True):
        first = min(map(float_below, meeting_times(1.0 * start, 1.0 * end, edges)), default=None)
        assert first is None if truth is None else truth[0] <= math.nextafter(first, 2)
        assert truth is None or first <= truth[1]
    return np.array(hits)


@both_kinds
@pytest.mark.parametrize("family", FAMILIES)
def test_lattice_motions(edges, family):
    hits = check(*family(np.random.default_rng(0), 60), edges)
    assert len(hits) == 60
    assert 0 < hits.sum() < 60


@both_kinds
def test_misses_and_hits_by_an_ulp(edges):
    rng = np.random.default_rng(1)
    motions = np.hstack([family(rng, 60) for family in FAMILIES])
    motions = nudged(rng, motions[:, times(*motions, edges) < np.inf][:, ::3])
    hits = check(*motions, edges)
    assert hits.sum() > 10
    assert (~hits & (times(*motions, edges) < np.inf)).sum() > 10


@both_kinds
def test_a_plane_that_rounding_has_crumpled(edges):
    motions = lattice_motions.in_a_level_plane(np.random.default_rng(2), 30) @ TURN
    assert 0 < check(*motions, edges).sum() < (times(*motions, edges) < np.inf).sum()


@both_kinds
@pytest.mark.parametrize(
    ("scale", "shift"),
    [(2.0**-1070, 0), (2.0**-400, 0), (2.0**90, 0), (1, 2.0**47), ([2.0**90, 1, 2.0**-1070], 0)],
)
def test_scale_and_place_change_no_answer(edges, scale, shift):
    rng = np.random.default_rng(3)
    motions = np.hstack([family(rng, 40) for family in FAMILIES])
    expected = times(*motions, edges, exact=True) < np.inf
    found = times(*(motions * np.array(scale) + shift), edges, exact=True)
    assert np.array_equal(found < np.inf, expected)


def test_a_near_miss_does_not_set_the_time_of_a_later_impact():
    slanted = [[0, 0, -1], [4, 0, -1], [0, 4, 3]]  # so that float64 cannot see the gap
    start, end = [[[0.5, 1, 2.0**-60], *slanted]], [[[2.5, 1, -(2.0**-62)], *slanted]]
    assert times(start, end, False) < 0.5
    assert 0.8 - 1e-5 < times(start, end, False, exact=True) < 0.8


@pytest.mark.parametrize("gap", [0, 5e-324, 1e-200, 1e-17])
def test_an_edge_that_passes_the_end_of_another(gap):
    start = np.array([[-gap, -1, 1], [-gap, 1, 1], *RAIL])
    end = start - [[0, 0, 2], [0, 0, 2], [0, 0, 0], [0, 0, 0]]
    assert (times([start], [end], True, exact=True) < 0.5) == (gap == 0)


@both_kinds
@pytest.mark.parametrize("axes", [(1, 1, 1), (1, 1, 0), (1, 1e-5, 1e-9)])
@pytest.mark.parametrize("tolerance", [None, 0, 0.5])
def test_plain_impacts_need_no_integers_and_keep_their_times(edges, axes, tolerance, monkeypatch):
    asked = []
    monkeypatch.setattr(
        exact_times, "meeting_times", lambda *pair: asked.append(pair) or meeting_times(*pair)
    )
    motions = np.random.default_rng(4).random((2, 2000, 4, 3)) * axes
    found = times(*motions, edges, tolerance=tolerance, exact=True)
    assert np.array_equal(found, times(*motions, edges, tolerance=tolerance))
    assert len(asked) < 0.05 * ((found > 0) & (found < np.inf)).sum()


@pytest.mark.parametrize("kind", ["vertex-face", "edge-edge"])
def test_the_public_ground_truth(kind):
    if not (DATA / "ccd").is_dir():
        pytest.skip("CAROM_DATA does not name the public data")
    start, end, truth = ccd_queries(kind)
    assert truth.any()
    for scale in (1, 2.0**-20, 2.0**20):
        found = times(start * scale, end * scale, kind == "edge-edge", exact=True)
        assert np.array_equal(found < np.inf, truth)


def test_roots_and_signs_of_polynomials_whose_roots_are_known():
    places = [Fraction(k, 3) for k in (-1, 0, 1, 2, 3, 4)]
    quadratics = list(itertools.product((-2, 0, 1), (-3, 0, 3), (-9, 0, 9)))
    for degree, rest in [(1, [-1]), (2, [2]), (3, [-1]), (0, [1, 1, 1]), (1, [1, 1, 1])]:
        for known in itertools.combinations_with_replacement(places, degree):
            polynomial = rest
            for x in known:
                polynomial = product(polynomial, [-x.numerator, x.denominator])
            roots = roots_in_step((*polynomial, 0))
            for root, x in zip(roots, [x for x in known if 0 <= x <= 1], strict=True):
                assert compare(root, x.numerator, x.denominator) == 0
                assert x == 0 or float_below(root) < x <= math.nextafter(float_below(root), 2)
                signs = [np.sign(value(q, x)) for q in quadratics]
                assert [sign_at(root, *q) for q in quadratics] == signs


def test_bad_input_is_named():
    good = np.zeros((2, 4, 3))
    assert times([], [], False, exact=True).shape == (0,)
    with pytest.raises(carom.InputError, match=r"min_distance must be 0, not 0\.1"):
        times(good, good, True, min_distance=0.1, exact=True)
    with pytest.raises(carom.InputError, match="exact must be True or False"):
        times(good, good, False, exact="no")
