"""Every method on inputs large enough to be divided, against NumPy or against `brute`."""

import numpy as np
import pytest

import carom
from benchmarks import workloads
from tests.broad.reference import overlapping

METHODS = ["auto", "sweep", "grid", "tree", "brute"]


def awkward(count, sides, seed):
    rng = np.random.default_rng(seed)
    lower = rng.integers(0, round(2 * count ** (1 / sides)), (count, sides)).astype(float)
    lattice = np.hstack([lower, lower + rng.integers(0, 3, (count, sides))])
    unbounded = np.where(
        rng.random(lattice.shape) < 0.01, np.repeat([-np.inf, np.inf], sides), lattice
    )
    unbounded[:2], unbounded[2:4] = np.inf, -np.inf
    return {
        "lattice": lattice,
        "unbounded": unbounded,
        "subnormal": lattice * 5e-324,
        "one ulp": 1 + lattice * 2.0**-52,
        "huge": (lattice - 9) * 1e27,
        "exponential": 0.7**-lattice * 1e-50,
        "repeated": lattice[rng.integers(0, 40, count)],
    }


@pytest.mark.parametrize("sides", [2, 3])
@pytest.mark.parametrize("kind", awkward(50, 2, 0))
def test_awkward_boxes_match_numpy(kind, sides):
    first, second = awkward(4000, sides, 0)[kind], awkward(4000, sides, 1)[kind][:3000]
    within, between = overlapping(first), overlapping(first, second)
    for method in METHODS:
        assert np.array_equal(carom.box_pairs(first, method=method), within), method
        assert np.array_equal(carom.box_pairs(first, second, method=method), between), method


@pytest.mark.parametrize("kind", workloads.hard_distributions(50))
def test_hard_distributions_match_brute_force(kind):
    boxes = workloads.hard_distributions(24_000)[kind]
    if "all ways" in kind:
        boxes = boxes + np.repeat([0, 5e-5], 3)
    within = carom.box_pairs(boxes, method="brute")
    between = within[(within[:, 0] < 15_000) & (within[:, 1] >= 15_000)] - [0, 15_000]
    assert len(between) > 50
    for method in METHODS[:-1]:
        assert np.array_equal(carom.box_pairs(boxes, method=method), within), method
        assert np.array_equal(
            carom.box_pairs(boxes[:15_000], boxes[15_000:], method=method), between
        ), method


@pytest.mark.parametrize("sides", [2, 3])
@pytest.mark.parametrize("kind", awkward(50, 2, 0))
def test_many_queries_against_few_boxes(kind, sides):
    queries = awkward(30_000, sides, 0)[kind]
    boxes = queries[::60].copy()
    expected = overlapping(queries, boxes)
    assert np.array_equal(carom.box_pairs(queries, boxes), expected)
    assert np.array_equal(carom.box_pairs(boxes, queries), expected[np.lexsort(expected.T), ::-1])


@pytest.mark.parametrize("method", METHODS[:-1])
def test_threads_change_nothing(method):
    boxes = np.hstack(workloads.boxes_clustered())
    found = carom.box_pairs(boxes, method=method, workers=1)
    assert len(found) == 454_243
    assert np.array_equal(carom.box_pairs(boxes, method=method, workers=5), found)
    unsorted = carom.box_pairs(boxes, method=method, sort=False)
    assert np.array_equal(unsorted[np.lexsort(unsorted.T[::-1])], found)


def test_the_known_counts():
    assert len(carom.box_pairs(np.hstack(workloads.boxes_stadium()))) == 29_056
    assert len(carom.box_pairs(np.hstack(workloads.boxes_uniform()))) == 1_482_502
    assert len(carom.box_pairs(np.hstack(workloads.boxes_uniform(dim=2)))) == 1_497_657
    assert len(carom.box_pairs(*map(np.hstack, workloads.boxes_query()))) == 965_371
    assert len(carom.sphere_pairs(*workloads.spheres())) == 1_484_985


@pytest.mark.parametrize("method", METHODS)
def test_identical_boxes_overflow_the_buffers_and_then_max_pairs(method):
    assert np.array_equal(
        carom.box_pairs(np.ones((1500, 6)), method=method).T, np.triu_indices(1500, 1)
    )
    with pytest.raises(carom.TooManyPairs, match="more than 1,000,000 pairs"):
        carom.box_pairs(np.ones((200_000, 6)), method=method, max_pairs=1_000_000)
