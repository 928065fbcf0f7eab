import numpy as np
import pytest

import carom
from carom.broad import auto
from carom.broad.boxes import Boxes, one_set
from carom.broad.collector import Collector
from carom.broad.crowds import search
from carom.broad.crowds.estimate import pairs_in_groups
from tests.broad.reference import overlapping


@pytest.fixture
def proposed(monkeypatch):
    """The sizes of the batches of pairs that any search hands on."""
    sizes, keep = [], Collector.keep
    monkeypatch.setattr(
        Collector, "keep", lambda it, keys: (sizes.append(len(keys)), keep(it, keys))
    )
    return sizes


@pytest.fixture
def set_apart(monkeypatch):
    """For each search with groups, whether it set crowds apart."""
    verdicts = []

    def record(*arguments):
        verdicts.append(search.search_crowds(*arguments))
        return verdicts[-1]

    monkeypatch.setattr(auto, "search_crowds", record)
    return verdicts


def crowded(crowds, sides, count=2400, seed=0):
    """Whole-numbered boxes: crowds in a row that reach each other, among small groups and none."""
    rng = np.random.default_rng(seed)
    number = rng.integers(0, crowds, count)
    lower = rng.integers(0, 3, (count, sides)) + np.outer(5 * number, np.eye(sides)[0])
    boxes, labels = np.hstack([lower, lower + rng.integers(2, 4, lower.shape)]), 2**40 + 7 * number
    others = rng.random(count) < 0.2
    lower = rng.integers(-4, 5 * crowds + 4, (others.sum(), sides))
    boxes[others], labels[others] = np.hstack([lower, lower + 1]), rng.integers(-20, 20, len(lower))
    return boxes, labels


def outside_groups(pairs, first, second):
    a, b = first[pairs[:, 0]], second[pairs[:, 1]]
    return pairs[(a < 0) | (a != b)]


@pytest.mark.parametrize("sides", [2, 3])
@pytest.mark.parametrize("crowds", [1, 2, 5, 8])
def test_crowds_match_numpy(crowds, sides, set_apart):
    boxes, labels = crowded(crowds, sides)
    expected = outside_groups(overlapping(boxes), labels, labels)
    assert np.array_equal(carom.box_pairs(boxes, groups=labels), expected)
    assert np.array_equal(carom.BoxIndex(boxes).pairs(groups=labels), expected)
    for split in (1000, 1400):
        sets, groups = np.split(boxes, [split]), np.split(labels, [split])
        expected = outside_groups(overlapping(*sets), *groups)
        assert np.array_equal(carom.box_pairs(*sets, groups=groups), expected)
        assert np.array_equal(carom.BoxIndex(sets[1]).query(sets[0], groups=groups), expected)
    assert set_apart == [True] * 6


@pytest.mark.parametrize("method", ["sweep", "grid", "tree", "brute"])
def test_every_method_gives_the_same_pairs(method):
    boxes, labels = crowded(3, 3, 1200)
    expected = carom.box_pairs(boxes, groups=labels)
    assert np.array_equal(carom.box_pairs(boxes, groups=labels, method=method), expected)


@pytest.mark.parametrize("split", [0, 700])
@pytest.mark.parametrize(
    "options",
    [{"margin": 1}, {"touching": False}, {"period": [14, 9, np.inf]}, {"period": 9, "margin": 1}],
)
def test_groups_only_take_pairs_away(options, split, set_apart):
    boxes, labels = crowded(3, 3, 1500)
    centers, radii = boxes[:, :3], (boxes[:, 3] - boxes[:, 0]) / 2
    first, second = (slice(split), slice(split, None)) if split else (slice(None),) * 2
    groups = (labels[first], labels[second]) if split else labels
    for query, arguments in (
        (carom.box_pairs, (boxes[first], boxes[second] if split else None)),
        (
            carom.sphere_pairs,
            (centers[first], radii[first], (centers[second], radii[second]) if split else None),
        ),
    ):
        expected = outside_groups(query(*arguments, **options), labels[first], labels[second])
        assert np.array_equal(query(*arguments, groups=groups, **options), expected)
    assert set_apart == [True, True]


def test_a_crowd_in_one_set_alone_and_infinite_boxes(set_apart):
    boxes, labels = crowded(3, 3)
    boxes = boxes.astype(float)
    boxes[::300, 0], boxes[::450, 4] = -np.inf, np.inf
    in_first = (np.arange(len(boxes)) % 2 == 0) | (labels == labels.max())
    sets, groups = (boxes[in_first], boxes[~in_first]), (labels[in_first], labels[~in_first])
    expected = outside_groups(overlapping(*sets), *groups)
    assert np.array_equal(carom.box_pairs(*sets, groups=groups), expected)
    assert set_apart == [True]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("crowds", [1, 10])
def test_no_pair_within_a_crowd_is_proposed(crowds, workers, proposed):
    labels = np.arange(140_000) % crowds
    boxes = np.add.outer(2 * labels, [0, 0, 0, 1, 1, 1])
    boxes[0], labels[0] = [0, 0, 0, 2, 2, 2], -1
    pairs = carom.box_pairs(boxes, groups=labels, workers=workers)
    assert np.array_equal(pairs[:, 1], np.flatnonzero((labels == 0) | (labels == 1)))
    assert sum(proposed) == len(pairs)


@pytest.mark.parametrize("split", [0, 1000])
def test_a_tree_finds_what_a_sweep_would_in_cells_that_share_boxes(split, monkeypatch):
    trees, finder = [], search.TreeFinder
    monkeypatch.setattr(search, "TreeFinder", lambda boxes: trees.append(1) or finder(boxes))
    monkeypatch.setattr(search, "_TESTS_PER_BOX", 0)
    monkeypatch.setattr(search, "_TESTS_PER_PAIR", 0)
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(30_000) < 0.02, -1, 0)
    # One group in two heaps, which a plane can part, and long boxes, in the group and out of
    # it, that reach into both.
    lower = rng.random((len(labels), 3)) + np.outer(rng.integers(0, 2, len(labels)), [9, 0, 0])
    boxes = np.hstack([lower, lower + 1])
    boxes[::50, [0, 3]] = 0, 11
    lower = rng.uniform(-1, 3, ((labels < 0).sum(), 3))
    boxes[labels < 0] = np.hstack([lower, lower + [9, 0.1, 0.1]])
    arguments = np.split(boxes, [split]) if split else [boxes]
    found = carom.box_pairs(*arguments, groups=np.split(labels, [split]) if split else labels)

    loose = np.flatnonzero(labels < 0)
    rows, others = overlapping(boxes[loose], boxes).T
    i, j = np.minimum(loose[rows], others), np.maximum(loose[rows], others)
    keys = np.unique((i << 32 | j - split)[(i < split) & (j >= split) if split else i < j])
    assert np.array_equal(found @ [2**32, 1], keys)
    assert trees


def test_spread_out_groups_and_small_ones_are_left_to_the_plain_search(set_apart):
    rows, lower = np.arange(20_000), np.random.default_rng(0).uniform(0, 40, (20_000, 3))
    boxes = np.hstack([lower, lower + 1])
    carom.box_pairs(boxes, groups=rows % 2)
    carom.box_pairs(boxes[rows // 8], groups=rows // 8)
    carom.box_pairs(boxes, boxes, groups=(rows, rows))
    assert set_apart == [False] * 3


@pytest.mark.parametrize("size", [100, 1000, 40_000])
@pytest.mark.parametrize("in_runs", [True, False])
def test_the_estimate_is_near_the_count(size, in_runs):
    rows = np.arange(40_000)
    labels = rows // size if in_runs else rows % (len(rows) // size)
    boxes = np.ones((len(rows), 6))
    within = pairs_in_groups(one_set(boxes), labels)
    assert within == pytest.approx(len(rows) * (size - 1) / 2, rel=0.3)
    between = pairs_in_groups(Boxes(boxes, boxes), np.tile(labels, 2))
    assert between == pytest.approx(len(rows) * size, rel=0.3)
