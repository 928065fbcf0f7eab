import pickle

import numpy as np
import pytest

import carom
from benchmarks.workloads import boxes_uniform
from carom.broad import sweep, tree
from tests.broad.reference import overlapping

METHODS = ["auto", "sweep", "grid", "tree", "brute"]


def moved(boxes, distance, seed=0):
    return (
        boxes
        + np.tile(np.random.default_rng(seed).normal(size=(len(boxes), boxes.shape[1] // 2)), 2)
        * distance
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sides", [2, 3])
def test_every_update_is_seen(method, sides):
    boxes = np.hstack(boxes_uniform(1500, sides))
    index, queries = carom.BoxIndex(boxes, method=method), moved(boxes, 1)
    for step, (distance, count) in enumerate(
        [(0, 1500), (0.01, 1500), (9, 1500), (0, 700), (0, 0)]
    ):
        boxes = moved(boxes, distance, step)[:count]
        index.update(boxes)
        assert np.array_equal(index.pairs(), overlapping(boxes))
        for batch in (queries, queries[:20]):
            assert np.array_equal(index.query(batch), overlapping(batch, boxes))


@pytest.mark.parametrize("method", METHODS)
def test_options_mean_what_they_do_in_box_pairs(method):
    boxes = np.hstack(boxes_uniform(600)).round()
    index, labels, queries = (
        carom.BoxIndex(boxes, method=method),
        np.arange(600) % 3,
        moved(boxes, 1)[:40],
    )
    for options in (
        {"margin": 1},
        {"touching": False},
        {"period": [9, 9, np.inf], "margin": 1},
        {},
    ):
        expected = carom.box_pairs(boxes, groups=labels, method="brute", **options)
        assert np.array_equal(index.pairs(groups=labels, **options), expected)
        expected = carom.box_pairs(queries, boxes, method="brute", **options)
        assert np.array_equal(index.query(queries, **options), expected)


@pytest.mark.parametrize("margin", [0, 0.1])
@pytest.mark.parametrize(
    ("method", "module", "afresh"),
    [("sweep", sweep, "sorted_along"), ("tree", tree, "build_hierarchy")],
)
def test_small_motions_are_repaired_and_large_ones_start_afresh(
    monkeypatch, method, module, afresh, margin
):
    original, calls = getattr(module, afresh), []
    monkeypatch.setattr(module, afresh, lambda *arguments: calls.append(1) or original(*arguments))
    boxes = np.hstack(boxes_uniform(5000))
    index = carom.BoxIndex(boxes, method=method)
    for step in range(6):
        index.update(moved(boxes, 0.02, step))
        index.pairs(margin=margin)
    assert len(calls) == 1
    index.update(boxes[::-1])
    index.pairs(margin=margin)
    assert len(calls) == 2


def test_the_boxes_are_copied_and_a_refused_update_changes_nothing():
    boxes = np.array([[0, 0, 1, 1], [1, 1, 2, 2]], float)
    index = carom.BoxIndex(boxes)
    boxes[1] = np.nan
    with pytest.raises(carom.InputError, match="row 1"):
        index.update(boxes)
    with pytest.raises(carom.InputError, match="boxes is in 3D but the index is in 2D"):
        index.query(np.zeros((1, 6)))
    assert index.pairs().tolist() == [[0, 1]]


def test_pickle():
    index = pickle.loads(pickle.dumps(carom.BoxIndex(np.ones((2, 6)), method=carom.methods.Grid())))
    assert (repr(index), index.pairs().tolist()) == ("BoxIndex(2 boxes, method='grid')", [[0, 1]])
    assert len(pickle.loads(pickle.dumps(carom.BoxIndex([])))) == 0
