"""`sphere_pairs` with a matrix for its period, or with a period that the spheres can span."""

from fractions import Fraction

import numpy as np
import pytest

import carom
from tests.neighbor_reference import CELLS, exact, images


def excesses(centers, radii, margin, cell, periodic):
    """For each pair, the sign of the gap between its nearest images less the margin."""
    rows, _, squares = images(centers, 2 * radii.max() + margin, cell, periodic)
    reaches = exact(radii)[rows[:, :2]].sum(axis=1) + Fraction(margin)
    signs = np.ones((len(centers),) * 2, int)
    np.minimum.at(signs, tuple(rows.T[:2]), np.sign(squares - reaches**2).astype(int))
    return signs


def assert_exact(centers, radii, margin, period, cell, periodic=True):
    signs, cut = excesses(centers, radii, margin, cell, periodic), len(centers) // 2
    groups = np.arange(len(centers)) % 3
    for touching in (True, False):
        meet, options = signs < touching, {"margin": margin, "touching": touching, "period": period}
        found = carom.sphere_pairs(centers, radii, **options)
        np.testing.assert_array_equal(found, np.argwhere(np.triu(meet, 1)))
        sets = centers[:cut], radii[:cut], (centers[cut:], radii[cut:])
        np.testing.assert_array_equal(
            carom.sphere_pairs(*sets, **options), np.argwhere(meet[:cut, cut:])
        )
        apart = carom.sphere_pairs(centers, radii, groups=groups, **options)
        np.testing.assert_array_equal(apart, found[groups[found[:, 0]] != groups[found[:, 1]]])
    return signs


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize(("step", "offset"), [(1.0, 0), (0.1, -1e9), (2.0**-900, 0)])
def test_lattices_full_of_ties_match_fractions(name, step, offset):
    random, cell = np.random.default_rng(0), np.array(CELLS[name]) * step
    step /= 8 if "tiny" in name else 2
    centers = random.integers(-24, 25, (20, len(cell))) * step + offset
    signs = assert_exact(centers, random.integers(0, 4, 20) * step, step, cell, cell)
    assert {-1, 1} <= set(signs[np.triu_indices(20, 1)].tolist())


@pytest.mark.parametrize("periodic", list(np.ndindex(2, 2, 2)))
def test_a_row_with_inf_is_open(periodic):
    random, flags, cell = np.random.default_rng(1), np.array(periodic, bool), CELLS["left-handed"]
    centers, radii = random.integers(-6, 7, (30, 3)), random.integers(0, 3, 30) * 1.0
    assert_exact(centers, radii, 0.0, np.where(flags[:, None], cell, np.inf), cell, flags)


@pytest.mark.parametrize("lengths", [[3, 3, 3], [1, 40, np.inf], [np.inf, 2], [40, 50, 60]])
def test_rectangular_domains_of_any_size(lengths):
    random, flags = np.random.default_rng(2), np.isfinite(lengths)
    centers, radii = random.integers(-20, 20, (24, len(lengths))) / 4, random.integers(0, 4, 24) / 4
    for period in (lengths, np.diag(lengths)):
        assert_exact(centers, radii, 0.25, period, np.diag(lengths), flags)


def test_spheres_that_dwarf_the_cell_cost_no_more():
    centers, cell = np.random.default_rng(3).random((50, 3)), np.array(CELLS["skewed"]) * 1e-9
    everyone = np.transpose(np.triu_indices(50, 1))
    for period in (cell, 1e-290):
        found = carom.sphere_pairs(centers, 1e30, period=period, max_pairs=len(everyone))
        np.testing.assert_array_equal(found, everyone)
    layers = carom.sphere_pairs(
        [[0, 0, 0], [5, 1e30, 2], [7, 7, 5]], 1, period=[2**-40, 2**-50, np.inf]
    )
    assert layers.tolist() == [[0, 1]]


def test_many_spheres_with_radii_over_decades_match_the_neighbour_list():
    random, cell = np.random.default_rng(4), np.array(CELLS["skewed"], float)
    centers, radii = random.uniform(-20, 20, (1000, 3)), 10 ** random.uniform(-4, 0.2, 1000)
    near = carom.neighbors(centers, 2 * radii.max(), cell=cell)
    i, j = near.pairs.T
    expected = np.unique(near.pairs[(near.distance <= radii[i] + radii[j]) & (i != j)], axis=0)
    np.testing.assert_array_equal(carom.sphere_pairs(centers, radii, period=cell), expected)


@pytest.mark.parametrize(
    ("centers", "period", "message"),
    [
        ([[0, 0]], [[1, 2], [2, 4]], "period is .* singular"),
        ([], [[1, 0], [0, 0]], "period is .* singular"),
        ([[0, 0]], [[1, 0], [np.nan, np.inf]], "period: row 1"),
        ([[0, 0]], np.eye(3), r"a cell vector for each axis, not of shape \(3, 3\)"),
        ([[0, 0], [1e20, 0]], [[2, 1], [0, 2]], "centers: row 1 .* too many cells"),
    ],
)
def test_bad_cells_are_named(centers, period, message):
    with pytest.raises(carom.InputError, match=message):
        carom.sphere_pairs(centers, 1, period=period)
