import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from carom.runtime.compile.jit import ROUTE, kernel
from carom.runtime.simd import lanes
from carom.runtime.simd.lanes import load, total


@kernel
def exercise(values, rows, out):
    a, b = lanes.load(values, 1), lanes.gather(values, lanes.load(rows, 0), 2, 1)
    lanes.store(out, 0, lanes.where(a > b, abs(-a) * 2 - b, 1 / lanes.sqrt(abs(b))))
    lanes.store(out, 8, lanes.minimum(a, b) + lanes.maximum(lanes.swap_halves(a), 3))
    return lanes.bits((a <= b) & ~(a == 4)), lanes.least(a), lanes.greatest(b), lanes.total(a)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_agree_with_numpy(dtype):
    values = np.array([9, 4, -1, 16, 4, 25, -9, 1, 36, 4, 1, 64], dtype)
    rows, out = np.array([0, 5, 2, 2, 1, 4, 3, 0], np.int32), np.empty(16, dtype)
    a, b = values[1:9], values[2 * rows + 1]
    flags = np.packbits((a <= b) & (a != 4), bitorder="little")[0]
    assert exercise(values, rows, out) == (flags, a.min(), b.max(), a.sum())
    assert np.array_equal(out[:8], np.where(a > b, abs(a) * 2 - b, 1 / np.sqrt(abs(b))))
    assert np.array_equal(out[8:], np.minimum(a, b) + np.maximum(np.roll(a, 4), 3))


@pytest.mark.skipif(ROUTE != "fast", reason="only the fast route refuses it")
def test_an_integer_that_would_turn_into_a_float_does_not_compile():
    @kernel
    def mixed(numbers):
        value = numbers[0]
        if value > 3:
            value = len(numbers)
        return value

    with pytest.raises(TypingError, match="would change from u?int64 to float64"):  # noqa: RUF043
        mixed(np.zeros(1, np.uint64))


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="is for `make test-bounds`")
def test_the_run_with_bounds_checks_does_check():
    @kernel
    def read(values, index, first):
        return values[index] + total(load(values, first))

    values = np.ones(16, np.float32)
    assert read(values, 15, 8) == 9
    for index, first in ((16, 8), (15, 9)):
        with pytest.raises(IndexError):
            read(values, index, first)


def test_columns_and_reductions_of_a_table():
    @kernel
    def transpose(table, out):
        found = lanes.columns(table)
        for k in range(8):
            lanes.store(out[k], 0, found[k])
        lanes.store(out[8], 0, lanes.least_of_each(found))
        lanes.store(out[9], 0, lanes.total_of_each(found))

    table = np.random.default_rng(0).permutation(64).reshape(8, 8).astype(np.float32)
    out = np.empty((10, 8), np.float32)
    transpose(table, out)
    assert np.array_equal(out, [*table.T, table.min(axis=0), table.sum(axis=0)])
