import numpy as np
import pytest

from carom.runtime.pairs import pairs_from_keys, sorted_triples


@pytest.mark.parametrize("rows", [3, 5000, 2_000_000])
@pytest.mark.parametrize("workers", [1, 3])
def test_many_keys_come_out_sorted(rows, workers):
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(0, rows, 150_000), rng.integers(0, 10**7, 150_000)])
    keys = pairs[:, 0] << 32 | pairs[:, 1] + rows
    found = pairs_from_keys(np.array_split(keys, 40), rows, rows, True, workers)
    assert np.array_equal(found, pairs[np.argsort(keys)])
    assert np.array_equal(
        pairs_from_keys(np.array_split(keys, 40), rows, rows, False, workers), pairs
    )


@pytest.mark.parametrize("top", [4, 2**31])
def test_triples_are_sorted_whether_or_not_they_fit_one_key(top):
    triples = np.random.default_rng(0).integers(top - 4, top, (50, 3)).astype(np.int32)
    assert np.column_stack(sorted_triples(triples)).tolist() == sorted(triples.tolist())
