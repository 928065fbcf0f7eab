import pickle

import numpy as np
import pytest
from scipy.spatial import cKDTree

import carom
from tests import neighbor_reference as reference
from tests.neighbor_reference import CELLS, rows_of

MANY = 900  # atoms, which is enough for a grid


def assert_exact(positions, cutoff, cell=None, periodic=True):
    every_row, every_vector, in_half = reference.neighbors(positions, cutoff, cell, periodic)
    for half, kept in ((True, in_half), (False, slice(None))):
        found = carom.neighbors(positions, cutoff, cell=cell, periodic=periodic, half=half)
        rows, vectors = every_row[kept], every_vector[kept]
        np.testing.assert_array_equal(rows_of(found), rows, strict=True)
        error = 1e-12 * max(cutoff, 0 if cell is None else np.abs(cell).max()) + 1e-323
        np.testing.assert_allclose(found.vectors, vectors, rtol=0, atol=error)
        np.testing.assert_allclose(found.distance, np.hypot.reduce(vectors, axis=1), 0, error)
        assert (found.distance <= cutoff).all()
    return len(rows)


def in_order(found):
    rows = rows_of(found)
    order = np.lexsort(rows.T[::-1])
    return rows[order], found.vectors[order], found.distance[order]


def assert_same(found, expected):
    for name, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(found, name), array, name, strict=True)


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize(
    ("step", "offset"), [(1.0, 0), (0.1, 0), (0.1, -1e9), (2.0**-900, 0), (1e27, 0)]
)
def test_lattices_full_of_ties_match_fractions(name, step, offset):
    cell = np.array(CELLS[name]) * step
    count = 3 if "tiny" in name else 10
    positions = np.random.default_rng(0).integers(-12, 13, (count, len(cell))) * step + offset
    assert assert_exact(positions, 3 * step, cell)


@pytest.mark.parametrize("name", ["triclinic", "left-handed", "skewed"])
@pytest.mark.parametrize("periodic", list(np.ndindex(2, 2, 2)))
def test_any_axis_may_be_open(name, periodic):
    positions = np.random.default_rng(1).uniform(-4, 4, (14, 3))
    flags, cell = np.array(periodic, bool), np.array(CELLS[name], float)
    assert assert_exact(positions, 4.5, cell, flags)
    expected = carom.neighbors(positions, 4.5, cell=cell, periodic=flags)
    for ignored in (0.0, np.nan):
        cell[~flags] = ignored
        assert_same(carom.neighbors(positions, 4.5, cell=cell, periodic=periodic), expected)


@pytest.mark.parametrize(
    ("name", "step", "offset"),
    [
        ("triclinic", 1.0, 0),
        ("cube", 0.1, 1e9),
        ("flat", 2.0**-900, 0),
        (None, 0.1, 0),
        (None, 0.25, 2.0**50),
    ],
)
def test_a_grid_matches_fractions(name, step, offset):
    cell = None if name is None else np.array(CELLS[name]) * 9 * step
    sides = 3 if cell is None else len(cell)
    positions = np.random.default_rng(2).integers(-30, 30, (MANY, sides)) * step + offset
    assert assert_exact(positions, (3 if sides == 3 else 1) * step, cell) > 200


@pytest.mark.parametrize("name", [name for name in CELLS if "flat" not in name])
@pytest.mark.parametrize("periodic", [True, (True, False, True), (False, True, False), False])
def test_equal_to_vesin(name, periodic):
    vesin, random = pytest.importorskip("vesin"), np.random.default_rng(3)
    for count, scale in ((1, 0.5), (40, 1), (1000, 3)):
        cell = np.array(CELLS[name], float) * scale
        positions = random.uniform(-1, 2, (count, 3)) @ cell
        cutoff = max((2 * abs(np.linalg.det(cell)) / count) ** (1 / 3), 0.2)
        found = carom.neighbors(positions, cutoff, cell=cell, periodic=periodic, half=False)
        finder = vesin.NeighborList(cutoff=cutoff, full_list=True, n_threads=1)
        pairs, *rest = finder.compute(positions, cell, periodic, "PSDd")
        rows, vectors, distance = in_order(carom.Neighbors(pairs.astype(np.int64), *rest))
        np.testing.assert_array_equal(rows_of(found), rows)
        np.testing.assert_allclose(found.vectors, vectors, rtol=0, atol=1e-11)
        np.testing.assert_allclose(found.distance, distance, rtol=0, atol=1e-11)


def test_one_ulp_decides():
    def count(x, cutoff=7):
        return len(carom.neighbors([[x, 0, 0], [2, 3, 106]], cutoff, cell=100))

    assert (count(0), count(-5e-324), count(5e-324), count(0, np.nextafter(7, 0))) == (1, 0, 1, 0)
    for cell, images in ((0.1, 9), (np.nextafter(0.1, 0), 10)):  # float64's 0.1 is over a tenth
        assert len(carom.neighbors([[0, 0]], 1, cell=cell, periodic=[True, False])) == images
    tiny = np.array([[0, 0], [3, 4], [3, 5]]) * 5e-324
    assert carom.neighbors(tiny, 5 * 5e-324).pairs.tolist() == [[0, 1], [1, 2]]


def test_no_cutoff_finds_the_atoms_that_coincide():
    cell = np.array(CELLS["triclinic"]) * 2.0
    for count in (150, MANY):
        assert assert_exact(np.random.default_rng(4).integers(-20, 20, (count, 3)), 0.0, cell)


def test_the_basis_changes_only_the_shifts():
    random, cell = np.random.default_rng(5), np.array(CELLS["triclinic"], float)
    change = np.array([[1, 0, 0], [1000, 1, 0], [-300, 70, 1]]) @ [[0, 1, 9], [1, 0, 4], [0, 0, 1]]
    for count, cutoff in ((5, 12.0), (MANY, 1.0)):
        positions = random.uniform(-9, 9, (count, 3))
        expected = carom.neighbors(positions, cutoff, cell=cell, half=False)
        found = carom.neighbors(positions, cutoff, cell=change @ cell, half=False)
        np.testing.assert_array_equal(rows_of(found), in_order(found)[0])
        mapped = carom.Neighbors(found.pairs, found.shifts @ change, found.vectors, found.distance)
        rows, vectors, _ = in_order(mapped)
        np.testing.assert_array_equal(rows, rows_of(expected))
        np.testing.assert_allclose(vectors, expected.vectors, rtol=0, atol=1e-12)


def test_atoms_far_outside_the_cell_keep_their_precision():
    random, cell = np.random.default_rng(6), np.array(CELLS["triclinic"]) * 0.1
    positions = random.random((12, 3)) + random.integers(-(10**12), 10**12, (12, 3)) @ cell
    assert assert_exact(positions, 0.6, cell) > 100


@pytest.mark.large
@pytest.mark.parametrize("cell", [None, 1e25])
def test_clusters_and_outliers_cost_no_more_than_their_pairs(cell):
    """A grid over their bounds would put 200,000 atoms in one cube."""
    random = np.random.default_rng(7)
    positions = random.uniform(0, 90, (200_000, 3))
    positions[::2, :2] = 0  # a line
    positions[::2, 2] *= 1000
    positions[1::20] += random.integers(0, 3, (10_000, 3)) * 1e12
    positions[:3] = [[1e24, 0, 0], [1e24, 0.5, 0], [-1e20, 1e20, 0]]
    expected = cKDTree(positions).query_pairs(0.7777, output_type="ndarray")
    found = carom.neighbors(positions, 0.7777, cell=cell)
    np.testing.assert_array_equal(found.pairs, expected[np.lexsort(expected.T[::-1])])
    assert not found.shifts.any()


def test_a_slanted_needle_of_a_cell_with_a_grid():
    """The box round two close atoms spans many such cells."""
    cell = np.array([[1, 1, 1], [2**16, -(2**16), 0], [2**15, 2**15, -(2**16)]]) / 128
    positions = np.random.default_rng(12).random((MANY, 3)) @ cell
    positions[1::2] = positions[::2] + [0.3, -0.3, 0]
    found = carom.neighbors(positions, 1, cell=cell)
    for atom in range(0, MANY, 100):
        alone = carom.neighbors(positions[atom : atom + 2], 1, cell=cell)
        rows = (found.pairs // 2 == atom // 2).all(axis=1)
        assert len(alone) > 200
        np.testing.assert_array_equal(found.shifts[rows], alone.shifts)


def test_long_rows_are_sorted():
    positions = np.random.default_rng(8).random((MANY, 3))
    found = carom.neighbors(positions, 2)
    np.testing.assert_array_equal(found.pairs, np.transpose(np.triu_indices(MANY, 1)))
    steps = np.mgrid[-20:21, -20:21, -20:21].reshape(3, -1).T
    steps = steps[((steps**2).sum(axis=1) <= 400) & steps.any(axis=1)]
    np.testing.assert_array_equal(
        carom.neighbors([[0.3] * 3], 20, cell=1, half=False).shifts, steps
    )


def test_order_threads_and_direction_change_no_row():
    positions = np.random.default_rng(9).uniform(0, 20, (20_000, 3))
    options = {"cutoff": 1, "cell": np.array(CELLS["skewed"]) * 3}
    half = carom.neighbors(positions, **options, workers=1)
    assert_same(carom.neighbors(positions, **options, workers=3), half)
    unsorted = carom.neighbors(positions, **options, sort=False, workers=2)
    np.testing.assert_equal(in_order(unsorted), in_order(half))
    mirror = half.pairs[:, ::-1], -half.shifts, -half.vectors, half.distance
    both = carom.Neighbors(*map(np.concatenate, zip(vars(half).values(), mirror, strict=True)))
    full = carom.neighbors(positions, **options, half=False)
    np.testing.assert_equal((rows_of(full), full.vectors, full.distance), in_order(both))


@pytest.mark.parametrize("workers", [1, 3])
def test_a_batch_is_its_systems_one_by_one(workers):
    random, sizes = np.random.default_rng(10), [0, 1, 2, 30, 0, 700, 2000, 5, 3000, 0]
    batch = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    positions = random.uniform(-5, 5, (len(batch), 3))
    cells = random.normal(size=(len(sizes), 3, 3)) / 5 + np.eye(3)
    cells *= np.cbrt(sizes)[:, None, None] * 0.6 + 0.1
    flags = random.random((len(sizes), 3)) < 0.8
    for cell, periodic in ((cells, flags), (cells[5], flags), (cells, True), (None, True)):
        options = {"cell": cell, "periodic": periodic}
        found = carom.neighbors(positions, 1, **options, batch=batch, workers=workers)
        assert (batch[found.pairs[:, 0]] == batch[found.pairs[:, 1]]).all()
        for system in range(len(sizes)):
            own = {k: x[system] if x is cells or x is flags else x for k, x in options.items()}
            atoms, rows = np.flatnonzero(batch == system), batch[found.pairs[:, 0]] == system
            alone = carom.neighbors(positions[atoms], 1, **own)
            expected = np.hstack([atoms[alone.pairs], alone.shifts])
            np.testing.assert_array_equal(rows_of(found)[rows], expected)
            np.testing.assert_array_equal(found.vectors[rows], alone.vectors)
    assert_same(carom.neighbors(positions, 1, batch=(batch - 4) * 2**60), found)


def test_no_atom_and_one_atom():
    for positions, options, sides in (
        ([], {}, 3),
        ([], {"cell": np.eye(2), "batch": []}, 2),
        (np.empty((0, 3)), {"cell": np.empty((0, 3, 3)), "batch": []}, 3),
        ([[1, 2]], {}, 2),
        ([[1, 2, 3]], {"cell": 2}, 3),
    ):
        found = carom.neighbors(positions, 1, **options)
        assert [(x.shape, x.dtype.kind) for x in vars(found).values()] == [
            ((0, 2), "i"),
            ((0, sides), "i"),
            ((0, sides), "f"),
            ((0,), "f"),
        ]
    found = carom.neighbors([[1, 2, 3]], 1, cell=[1, 2, 1])
    assert rows_of(found).tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 0, 0]]
    assert_same(pickle.loads(pickle.dumps(found)), found)


def test_max_pairs_counts_rows():
    positions = np.random.default_rng(11).random((MANY, 3))
    for arguments, cell in (((positions, 0.2), None), ((positions[:1], 9), 1)):
        count = len(carom.neighbors(*arguments, cell=cell))
        assert len(carom.neighbors(*arguments, cell=cell, max_pairs=count)) == count
        for too_few in (count - 1, 0):
            with pytest.raises(carom.TooManyPairs):
                carom.neighbors(*arguments, cell=cell, max_pairs=too_few)
    for cell in (1e-4, 1e-200, [1, 1, 1e-12]):
        with pytest.raises(carom.TooManyPairs):
            carom.neighbors(positions, 1, cell=cell)


TWO, UNIT = [[0, 0, 0], [1, 0, 0]], np.eye(3)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([[0, 0, 0], [0, np.nan, 0]], 1), {}, "positions: row 1"),
        (([0, 0, 0], 1), {}, r"positions must have shape \(n, 2\) or \(n, 3\)"),
        ((TWO, -1), {}, "cutoff must be one number from 0"),
        ((TWO, np.inf), {}, "cutoff must be one number from 0"),
        ((TWO, 1), {"cell": np.zeros((3, 3))}, "cell is .* singular"),
        (([], 1), {"cell": [1, 0, 1]}, "cell is .* singular"),
        ((TWO, 1), {"cell": [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}, "singular"),
        ((TWO, 1), {"cell": np.arange(1, 10).reshape(3, 3) / 10}, "singular"),
        ((TWO, 1), {"cell": [[1, 1, 0], [3, 3, 0], [0, 0, 1]], "periodic": [1, 1, 0]}, "singular"),
        ((TWO, 1), {"cell": [UNIT, 0 * UNIT], "batch": [0, 0]}, "cell: system 1 is .* singular"),
        ((TWO, 1), {"cell": [1, np.nan, 1]}, "cell: row 1"),
        ((TWO, 1), {"cell": [UNIT, UNIT * 1e31], "batch": [0, 1]}, "cell: system 1"),
        ((TWO, 1), {"cell": np.eye(2)}, r"cell must .* not \(2, 2\)"),
        ((TWO, 9), {"cell": [[1, 0, 0], [3e5, 1, 0], [0, 3e5, 1]]}, "too skewed"),
        ((TWO, 1), {"cell": [UNIT, UNIT]}, "batch is needed"),
        ((TWO, 1), {"cell": [UNIT, UNIT], "batch": [0, 2]}, "batch: row 1 is 2, .* 2 systems"),
        ((TWO, 1), {"cell": [UNIT], "batch": [-1, 0]}, "batch: row 0 is -1"),
        ((TWO, 1), {"cell": [UNIT], "periodic": [[True] * 3] * 2}, "but periodic has 2"),
        ((TWO, 1), {"batch": [0]}, "batch has 1 labels for 2 positions"),
        ((TWO, 1), {"batch": [0, 0.5]}, "batch: row 1"),
        ((TWO, 1), {"periodic": "no"}, "periodic must be True or False"),
        ((TWO, 1), {"periodic": [0, 1, 2]}, "periodic must be True or False"),
        ((TWO, 1), {"periodic": [True, False]}, r"periodic must .* not \(2,\)"),
        ((TWO, 1), {"half": "no"}, "half must be True or False"),
        (([*TWO, [1e17, 0, 0], [1e30] * 3], 1), {"cell": 3}, "positions: row 2 .* too many cells"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(carom.InputError, match=message):
        carom.neighbors(*arguments, **options)
