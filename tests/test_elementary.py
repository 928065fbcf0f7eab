import itertools

import numpy as np
import pytest
from hypothesis import given

import carom
from carom.elementary import triangles
from tests.reference import intersection
from tests.samples import lattice


def expected(a, b):
    return [bool(intersection(p, q)) for p, q in zip(a, b, strict=True)]


@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("scale", [1, 0.1, 2.0**-1072, 2.0**90])
def test_lattice_triangles_match_fractions(size, scale):
    a, b = np.random.default_rng(size).integers(0, size, (2, 400, 3, 3)) * scale
    assert triangles(a, b).tolist() == expected(a, b)


def test_triangles_in_one_tilted_plane():
    flat = np.random.default_rng(0).integers(0, 5, (2, 600, 3, 2))
    a, b = flat @ np.array([[1, 2, -1], [3, 0, 2]])
    assert triangles(a, b).tolist() == expected(a, b)


def test_segments_and_points():
    rng = np.random.default_rng(1)
    start, step = rng.integers(0, 3, (2, 1500, 1, 3)), rng.integers(-1, 2, (2, 1500, 1, 3))
    a, b = start + step * rng.integers(-1, 2, (2, 1500, 3, 1))
    found = triangles(a, b)
    assert found.tolist() == expected(a, b)
    assert 50 < found.sum() < 1000


@given(lattice((2, 3, 3)))
def test_order_of_corners_and_operands_does_not_matter(pair):
    orders = list(itertools.permutations(range(3)))
    a, b = np.repeat(pair[0][orders], 6, axis=0), np.tile(pair[1][orders], (6, 1, 1))
    answers = {*triangles(a, b).tolist(), *triangles(b, a).tolist()}
    assert answers == {bool(intersection(*pair))}


def test_empty_input():
    assert triangles([], []).shape == (0,)


def test_bad_input_is_named():
    good = np.zeros((3, 3, 3))
    with pytest.raises(carom.InputError, match="a has 3 triangles and b has 2"):
        triangles(good, good[:2])
    with pytest.raises(carom.InputError, match=r"b must have shape \(n, 3, 3\)"):
        triangles(good, good[0])
    bad = good.copy()
    bad[2, 1, 0] = np.inf
    with pytest.raises(carom.InputError, match="b: row 2"):
        triangles(good, bad)
