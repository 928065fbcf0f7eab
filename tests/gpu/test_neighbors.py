import numpy as np
import pytest

import carom
from benchmarks import workloads
from tests.gpu.inputs import FULL_SIZE
from tests.neighbor_reference import CELLS


def assert_same_list(gpu, positions, cutoff, **options):
    expected = carom.neighbors(positions, cutoff, **options)
    on_gpu = {name: gpu(value) for name, value in options.items()}
    gpu.assert_same(carom.neighbors(gpu(positions), cutoff, **on_gpu), expected)
    return len(expected)


def tour(gpu):
    test_lattices_full_of_ties(gpu, "skewed", 0.1, -1e9)
    test_lattices_full_of_ties(gpu, "flat", 2.0**-900, 0)


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize(("step", "offset"), [(1.0, 0), (0.1, -1e9), (2.0**-900, 0)])
def test_lattices_full_of_ties(gpu, name, step, offset):
    count = 80  # which gets a grid on a GPU
    random, cell = np.random.default_rng(0), np.array(CELLS[name]) * step
    positions = random.integers(-12, 13, (count, len(cell))) * step + offset
    for half, periodic in ((True, True), (False, np.arange(len(cell)) != 1)):
        options = {"cell": cell, "half": half}
        assert assert_same_list(gpu, positions, 2 * step, periodic=periodic, **options)
    radii = random.integers(0, 3, count) * step / 2
    found = carom.sphere_pairs(gpu(positions), gpu(radii), period=gpu(cell))
    gpu.assert_same(found, carom.sphere_pairs(positions, radii, period=cell))


@pytest.mark.large
def test_a_hundred_thousand_atoms(gpu):
    positions, side = workloads.liquid(FULL_SIZE)
    assert assert_same_list(gpu, positions, 0.7, cell=side) > FULL_SIZE


def test_batches_with_their_own_cells_or_any_labels(gpu):
    random = np.random.default_rng(1)
    batch, positions = random.integers(0, 20, 2000) ** 2 // 10, random.uniform(0, 9, (2000, 3))
    cells, flags = 4 * np.eye(3) + random.normal(size=(40, 3, 3)) / 2, random.random((40, 3)) < 0.7
    assert assert_same_list(gpu, positions, 1, cell=cells, periodic=flags, batch=batch)
    assert assert_same_list(gpu, positions.astype(np.float32), 1, batch=batch * -(2**40))


def test_long_rows_no_order_and_no_rows(gpu):
    positions = np.random.default_rng(2).random((3, 3))
    assert assert_same_list(gpu, positions, 6, cell=1, half=False) > 3 * 2000
    found = carom.neighbors(gpu(positions), 2, cell=1, sort=False)
    expected = carom.neighbors(positions, 2, cell=1)
    order = np.lexsort(np.hstack([gpu.host(found.pairs), gpu.host(found.shifts)]).T[::-1])
    gpu.assert_same(found._mapped(lambda field: field[gpu(order)]), expected)
    assert assert_same_list(gpu, positions, 0) == assert_same_list(gpu, positions[:0], 1) == 0


def test_spheres_may_span_a_rectangular_domain(gpu):
    centers, period = np.random.default_rng(3).uniform(-9, 9, (300, 3)), [1.5, 9, np.inf]
    expected = carom.sphere_pairs(centers, 0.5, period=period)
    gpu.assert_same(carom.sphere_pairs(gpu(centers), 0.5, period=period), expected)


@pytest.mark.parametrize(
    ("positions", "options"),
    [
        ([[0, 0], [np.nan, 0]], {}),
        ([[0, 0], [1e20, 0], [1e25, 0]], {"cell": 3}),
        ([[0, 0]], {"cell": np.ones((2, 2))}),
        ([[0, 0], [1, 0]], {"cell": np.eye(2)[None], "batch": np.array([0, 1])}),
        ([[0, 0]] * 100, {"max_pairs": 4949}),
        ([[0, 0]], {"cell": 1e-9}),
    ],
)
def test_errors_are_the_cpus(gpu, positions, options):
    with pytest.raises(carom.CaromError) as expected:
        carom.neighbors(positions, 1, **options)
    with pytest.raises(expected.type) as found:
        carom.neighbors(gpu(np.array(positions)), 1, **{k: gpu(x) for k, x in options.items()})
    assert str(found.value) == str(expected.value)
