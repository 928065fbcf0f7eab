import numpy as np
import pytest

import carom
from tests.broad import reference

METHODS = ["auto", "sweep", "grid", "tree", "brute"]
INF = np.inf


def cases():
    """Coordinates in steps that float64 holds and that it does not, so that ties abound."""
    for sides in (2, 3):
        for step, offset in ((1.0, 0), (0.1, 0), (0.1, -1e9), (2.0**-900, 0)):
            for period in (None, [11, INF, 12][:sides], [11] * sides):
                yield sides, step, offset, None if period is None else np.multiply(period, step)


@pytest.mark.parametrize(("sides", "step", "offset", "period"), list(cases()))
def test_boxes_match_fractions(sides, step, offset, period):
    rng = np.random.default_rng(sides)
    lower = rng.integers(-7, 8, (56, sides))
    boxes = np.hstack([lower, lower + rng.integers(0, 4, lower.shape)]) * step + offset
    for sets in ((boxes[:40],), (boxes[:32], boxes[32:])):
        for margin, touching in ((0, True), (0, False), (2 * step, True), (2 * step, False)):
            options = {"margin": margin, "touching": touching, "period": period}
            expected = reference.box_pairs(*sets, **options)
            for method in METHODS:
                assert carom.box_pairs(*sets, method=method, **options).tolist() == expected


@pytest.mark.parametrize(("sides", "step", "offset", "period"), list(cases()))
def test_spheres_match_fractions(sides, step, offset, period):
    rng = np.random.default_rng(sides)
    centers, radii = rng.integers(-7, 8, (56, sides)) * step + offset, rng.integers(0, 3, 56) * step
    balls = np.column_stack([centers, radii])
    for margin, touching in ((0, True), (0, False), (step, True), (step, False)):
        options = {"margin": margin, "touching": touching, "period": period}
        within = carom.sphere_pairs(centers[:40], radii[:40], **options)
        assert within.tolist() == reference.sphere_pairs(balls[:40], **options)
        between = carom.sphere_pairs(
            centers[:32], radii[:32], (centers[32:], radii[32:]), **options
        )
        assert between.tolist() == reference.sphere_pairs(balls[:32], balls[32:], **options)


def test_one_ulp_decides():
    after = np.nextafter(1, 2)
    assert carom.box_pairs([[0, 0, 1, 1], [1, 0, 2, 1], [after, 0, 2, 1]]).tolist() == [
        [0, 1],
        [1, 2],
    ]
    assert len(carom.box_pairs([[-1, 0, -1e-300, 1], [1, 0, 2, 1]], margin=1)) == 0
    assert len(carom.sphere_pairs([[0, 0, 0], [2, 3, 6]], 3.5)) == 1
    assert len(carom.sphere_pairs([[0, 0, 0], [2, 3, 6]], 3.5, touching=False)) == 0
    assert len(carom.sphere_pairs([[-5e-324, 0, 0], [2, 3, 6]], 3.5)) == 0
    assert len(carom.sphere_pairs([[0, 0], [1e30, 0]], [1e-30, 1e30], touching=False)) == 1


def test_radii_over_decades_in_a_periodic_domain_match_numpy():
    rng = np.random.default_rng(0)
    centers, radii = rng.uniform(0, 1, (3000, 3)), 10 ** rng.uniform(-6, -0.7, 3000)
    offsets = centers[:, None] - centers
    meet = np.linalg.norm(offsets - offsets.round(), axis=2) <= radii[:, None] + radii
    assert np.array_equal(
        carom.sphere_pairs(centers, radii, period=1), np.argwhere(np.triu(meet, 1))
    )


def test_infinite_bounds_with_a_margin_or_without_touching():
    boxes = [[-INF, 0, 0, 1], [0, 0, INF, 1], [INF, 0, INF, 1], [-INF, 2, INF, INF]]
    assert carom.box_pairs(boxes).tolist() == [[0, 1], [1, 2]]
    assert carom.box_pairs(boxes, touching=False).tolist() == []
    assert carom.box_pairs(boxes, margin=1).tolist() == [[0, 1], [0, 3], [1, 2], [1, 3], [2, 3]]
    assert carom.box_pairs([[0, -INF, 1, INF], [9, 0, 10, 1]], period=[10, INF]).tolist() == [
        [0, 1]
    ]


def test_groups():
    same = np.ones((4, 4))
    assert carom.box_pairs(same, groups=[5, 5, -1, -1]).tolist() == [
        [0, 2],
        [0, 3],
        [1, 2],
        [1, 3],
        [2, 3],
    ]
    found = carom.box_pairs(same[:2], same[:2], groups=([0, -1], [0, -1]), period=9)
    assert found.tolist() == [[0, 1], [1, 0], [1, 1]]
    assert carom.sphere_pairs(same[:3, :2], 1, groups=[2**40, 0, 2**40]).tolist() == [
        [0, 1],
        [1, 2],
    ]


def test_both_layouts_any_dtype_and_the_input_is_left_alone():
    boxes = np.array([[0, 0, 0, 2, 2, 2], [3, 0, 0, 4, 2, 2], [1, 1, 1, 3, 3, 3]], float)
    kept = boxes.copy()
    for given in (boxes, boxes.reshape(3, 2, 3), boxes.astype(">f4"), np.asfortranarray(boxes)):
        for options in ({}, {"period": 20}, {"margin": 0.5}, {"period": 20, "margin": 0.5}):
            found = carom.box_pairs(given, **options)
            assert (found.tolist(), found.dtype) == ([[0, 2], [1, 2]], np.int64)
    assert np.array_equal(boxes, kept)


@pytest.mark.parametrize("method", METHODS)
def test_empty_and_single(method):
    one = [[0, 0, 1, 1]]
    for sets in (([],), (np.empty((0, 2, 3)),), (one,), (one, []), ([], one), ([], [])):
        assert carom.box_pairs(*sets, method=method).shape == (0, 2)
    assert carom.box_pairs(one, one, method=method).tolist() == [[0, 0]]
    assert (
        carom.sphere_pairs([], 1).shape == carom.sphere_pairs([[0, 0]], 1, ([], [])).shape == (0, 2)
    )


def test_max_pairs_counts_pairs_and_not_candidates():
    assert len(carom.sphere_pairs([[0, 0], [1.9, 1.9], [-1, 0]], 1, max_pairs=1)) == 1
    assert len(carom.box_pairs([[4, 4, 6, 6], [4, 4, 6, 6]], period=10, max_pairs=1)) == 1


UNIT = [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([UNIT, [0, np.nan, 1, 1]],), {}, "boxes: row 1 .*NaN"),
        (([UNIT], [UNIT, UNIT, [0, 2, 1, 1]]), {}, "other: row 2 .*above the upper along y"),
        (([[0, 0, 1e31, 1]],), {}, "row 0 .*infinite or at most"),
        (([UNIT], [[0, 0, 0, 1, 1, 1]]), {}, "boxes is in 2D but other is in 3D"),
        ((np.zeros((3, 5)),), {}, r"\(n, 2, d\) or \(n, 2 \* d\)"),
        ((UNIT,), {}, "must have shape"),
        (([UNIT],), {"margin": -1}, "margin must be one number from 0"),
        (([UNIT],), {"margin": np.nan}, "margin must be one number from 0"),
        (([UNIT],), {"groups": [1, 2]}, "groups has 2 labels for 1 rows"),
        (([UNIT], [UNIT]), {"groups": [1, 2]}, "a pair of arrays"),
        (([UNIT],), {"period": [1, 2, 3]}, "one for each axis"),
        (([UNIT],), {"period": [0, 2]}, "each length must be"),
        (([UNIT, UNIT],), {"period": [9, 2]}, "along y.*half a period"),
        (([UNIT, UNIT],), {"period": 9, "margin": 3.5}, "half a period"),
        (([UNIT, [0, 0, INF, 1]],), {"period": 9}, "row 1.*half a period"),
        (([UNIT, [INF, 0, INF, 1]],), {"period": 9}, "row 1.*half a period"),
        (([UNIT],), {"method": "octree"}, "auto, sweep, grid, tree, brute"),
        (([UNIT],), {"touching": "no"}, "touching must be True or False"),
        (([UNIT],), {"max_pairs": -1}, "max_pairs must be at least 0"),
    ],
)
def test_bad_boxes_are_named(arguments, options, message):
    with pytest.raises(carom.InputError, match=message):
        carom.box_pairs(*arguments, **options)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([[0, 0], [1, np.nan]], 1), {}, "centers: row 1"),
        (([[0, 0], [1, 1]], [1, -1]), {}, "radii: row 1 is -1"),
        (([[0, 0], [1, 1]], [np.nan, 1]), {}, "radii: row 0 is nan"),
        (([[0, 0]], -1), {}, "radii must be one number from 0"),
        (([[0, 0], [1, 1]], [1]), {}, r"radii must be one number or have shape \(2,\)"),
        (([[0, 0]], 1, ([[0, 0, 0]], 1)), {}, "centers is in 2D but other is in 3D"),
        (([[0, 0]], 1, ([[0, 0]], [-2])), {}, "other's radii: row 0"),
        (([[0, 0]], 1, np.zeros((2, 2))), {}, r"\(centers, radii\)"),
    ],
)
def test_bad_spheres_are_named(arguments, options, message):
    with pytest.raises(carom.InputError, match=message):
        carom.sphere_pairs(*arguments, **options)


@pytest.mark.parametrize("dtype", [object, np.uint64, np.int64])
def test_large_labels_stay_apart(dtype):
    labels = np.array([2**63 - 1, 2**63 - 2, 2**63 - 1], dtype)
    assert carom.box_pairs(np.zeros((3, 6)), groups=labels).tolist() == [[0, 1], [1, 2]]
    with pytest.raises(carom.InputError, match="row 1 is 9223372036854775808"):
        carom.box_pairs(np.zeros((2, 6)), groups=np.array([0, 2**63], object))
