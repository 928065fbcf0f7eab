import pickle
import re

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.gpu import frontier
from carom.gpu.morton import morton_order
from carom.gpu.morton_tree import search as morton_search
from carom.gpu.morton_tree.probe import probe
from carom.gpu.morton_tree.search import Search
from carom.gpu.workspace import workspace
from tests.gpu.inputs import FULL_SIZE

OPTIONS = [
    {},
    {"touching": False},
    {"margin": 1.0},
    {"margin": 1.0, "touching": False},
    {"period": 16.0},
    {"period": [16.0, np.inf, 13.5], "margin": 0.5, "touching": False},
]


def lattice_boxes(seed, count, dimensions):
    random = np.random.default_rng(seed)
    lower = random.integers(-20, 20, (count, dimensions))
    return np.stack([lower, lower + random.integers(0, 4, lower.shape)], axis=1)


def fitted(options, dimensions):
    return {k: v[:dimensions] if isinstance(v, list) else v for k, v in options.items()}


@pytest.mark.large
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_hundred_thousand_boxes_and_spheres(gpu, dimensions):
    boxes = np.hstack(workloads.boxes_uniform(FULL_SIZE, dimensions))
    expected = carom.box_pairs(boxes)
    assert len(expected) > FULL_SIZE
    gpu.assert_same(carom.box_pairs(gpu(boxes)), expected)
    index = carom.BoxIndex(gpu(boxes))
    gpu.assert_same(index.query(gpu(boxes[::3])), carom.box_pairs(boxes[::3], boxes))
    centers, radii = boxes[:, :dimensions], boxes[:, -1] - boxes[:, dimensions - 1]
    gpu.assert_same(carom.sphere_pairs(*gpu((centers, radii))), carom.sphere_pairs(centers, radii))


def searched(gpu, boxes, queries=None):
    """A finished search, whose candidates nothing has tested."""
    with gpu.device.session():
        work = workspace(gpu.device, "test")
        work.begin()
        search = Search(work, gpu(boxes), gpu(queries))
        list(search.run(lambda _: None))
    return search


def test_hard_distributions_are_right_and_not_quadratic(gpu):
    sets = workloads.hard_distributions(20_000)
    nested = np.hstack(workloads.boxes_uniform(20_000))
    nested[:3] = np.array([[1e29], [-1e20], [1e10]])
    for name, given in (sets | {"outliers": nested}).items():
        boxes, expected = given.reshape(len(given), -1).astype(float), carom.box_pairs(given)
        gpu.assert_same(carom.box_pairs(gpu(given)), expected)
        assert searched(gpu, boxes).volume_tests < 600 * len(boxes) + 40 * len(expected), name


def far_boxes(count):
    boxes, rows = np.hstack(workloads.boxes_uniform(count)), np.arange(count)[:, None]
    return {
        "at 1e12": boxes + 1e12,
        "tiny": boxes * 1e-200,
        "huge": boxes * 1e27,
        "an outlier": boxes + (rows == count // 2) * 1e25,
        "an outlier at the origin": (boxes - 1e12) * (rows > 0),
        "a tenth far away": boxes + (rows % 10 == 0) * 1e12,
        "two halves": boxes + rows % 2 * [1e12, 0, 0, 1e12, 0, 0],
        "half of them tiny": np.where(rows % 2, boxes, boxes * 1e-9 + 99),
        "many clusters": boxes
        + np.tile(np.random.default_rng(0).random((50, 3)), 2)[rows[:, 0] % 50] * 1e12,
    }


@pytest.mark.parametrize("name", far_boxes(2))
def test_float32_nodes_cull_wherever_the_boxes_lie(gpu, name):
    boxes = far_boxes(20_000)[name]
    for other in (None, boxes[::3]):
        expected, search = carom.box_pairs(boxes, other), searched(gpu, boxes, other)
        gpu.assert_same(carom.box_pairs(gpu(boxes), gpu(other)), expected)
        assert search.tree.nodes.dtype == np.float32
        assert len(expected) <= search.candidates < 1.05 * len(expected)
        assert search.volume_tests < 100 * len(boxes)


def test_float64_decides_what_float32_cannot_tell(gpu):
    boxes = lattice_boxes(7, 2000, 3).reshape(-1, 6) + 0.0
    boxes[:, :3] -= np.random.default_rng(0).integers(-1, 2, (2000, 3)) * 2.0**-40
    boxes[:, 3:] = np.maximum(boxes[:, :3], boxes[:, 3:])
    expected = carom.box_pairs(boxes)
    assert searched(gpu, boxes).candidates > 1.1 * len(expected)
    gpu.assert_same(carom.box_pairs(gpu(boxes)), expected)


def test_the_walk_of_a_huge_query_is_shared_among_threads(gpu, monkeypatch):
    boxes, launch, threads = np.hstack(workloads.boxes_uniform(FULL_SIZE)), gpu.device.launch, []

    def spy(work, count, *arguments):
        threads.extend([count] if work is probe else [])
        launch(work, count, *arguments)

    monkeypatch.setattr(gpu.device, "launch", spy)
    everything = np.array([[-np.inf] * 3 + [np.inf] * 3])
    gpu.assert_same(carom.box_pairs(*gpu((everything, boxes))), carom.box_pairs(everything, boxes))
    assert len(threads) < 20
    assert max(threads) > 200


@pytest.mark.parametrize("columns", [3, 4, 6])
def test_the_morton_order_keeps_sets_apart_and_neighbours_together(gpu, columns):
    points = (
        np.random.default_rng(0).random((3, 4096, 2 if columns == 4 else 3)).reshape(3 * 4096, -1)
    )
    rows = points if columns == 3 else np.hstack([points, points + 0.01])
    with gpu.device.session():
        work = workspace(gpu.device, "test")
        work.begin()
        order, codes = map(gpu.host, morton_order(work, "rows", gpu(rows), 4096))
    np.testing.assert_array_equal(np.sort(order.reshape(3, -1)).reshape(-1), np.arange(len(rows)))
    assert (np.diff(codes[0]) >= 0).all()
    steps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)
    assert steps.mean() < 2 * 4096 ** (-1 / points.shape[1])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_options_on_a_lattice(gpu, dimensions, options):
    a, b = lattice_boxes(0, 600, dimensions), lattice_boxes(1, 250, dimensions)
    labels = np.arange(600) % 5 - 1, np.arange(250) % 3
    options = fitted(options, dimensions)
    balls_a, balls_b = (a[:, 0], a[:, 1, 0] - a[:, 0, 0]), (b[:, 0], 2)
    for find, arguments, groups in [
        (carom.box_pairs, (a,), None),
        (carom.box_pairs, (a,), labels[0]),
        (carom.box_pairs, (a, b), labels),
        (carom.sphere_pairs, balls_a, labels[0]),
        (carom.sphere_pairs, balls_b, None),
        (carom.sphere_pairs, (*balls_a, balls_b), labels),
    ]:
        expected = find(*arguments, groups=groups, **options)
        assert len(expected)
        gpu.assert_same(find(*gpu(arguments), groups=gpu(groups), **options), expected)


def test_infinite_tiny_identical_and_few_boxes(gpu):
    boxes = lattice_boxes(2, 300, 3).astype(float)
    boxes[::7, 0, 0], boxes[::11, 1, 1], boxes[5, :, 2] = -np.inf, np.inf, np.inf
    tiny = (lattice_boxes(2, 300, 3) * 2.0**-140).astype(np.float32)
    for given in [
        boxes,
        boxes * 2.0**-1070,
        tiny,
        np.ones((500, 6)),
        *(boxes[:k] for k in range(4)),
    ]:
        gpu.assert_same(carom.box_pairs(gpu(given)), carom.box_pairs(given))
        gpu.assert_same(carom.box_pairs(gpu(boxes), gpu(given)), carom.box_pairs(boxes, given))


def test_any_layout_is_read_and_left_alone(gpu):
    boxes = lattice_boxes(3, 400, 3).reshape(-1, 6).astype(float)
    given = gpu(np.repeat(boxes, 2, axis=0).T.copy())
    unsorted = gpu.host(carom.box_pairs(given.T[::2], sort=False, period=16.0))
    assert sorted(unsorted.tolist()) == carom.box_pairs(boxes, period=16.0).tolist()
    np.testing.assert_array_equal(gpu.host(given).T[::2], boxes)


@pytest.mark.parametrize("most_room", [64, 1 << 24])
def test_a_buffer_that_overflows_grows_or_the_round_is_split(gpu, monkeypatch, most_room):
    monkeypatch.setattr(frontier, "MOST_ROOM", most_room)
    monkeypatch.setattr(morton_search, "MOST_ROOM", most_room)
    monkeypatch.setattr(morton_search, "_ROOM_PER_BOX", 0)
    monkeypatch.setattr(morton_search, "_LEAST_ROOM_PER_BOX", 0)
    monkeypatch.setattr(morton_search, "_BUDGET_IN_ROUNDS", 20)
    monkeypatch.setattr(frontier, "_ROOM_PER_THREAD", 0)
    monkeypatch.setattr(frontier, "_LEAST_ROOM", 1)
    boxes = lattice_boxes(4, 500, 2).astype(float)
    boxes[0] = [[-99, -99], [99, 99]]
    gpu.assert_same(carom.box_pairs(gpu(boxes)), carom.box_pairs(boxes))
    gpu.assert_same(carom.box_pairs(*gpu((boxes, boxes))), carom.box_pairs(boxes, boxes))


def test_an_index_copies_updates_and_pickles(gpu):
    first, second = (lattice_boxes(seed, 300, 3).astype(float) for seed in (5, 6))
    given = gpu(first)
    index = carom.BoxIndex(given)
    given[...] = 0
    gpu.assert_same(index.pairs(margin=1), carom.box_pairs(first, margin=1))
    index.update(gpu(second[:200]))
    for each in (index, pickle.loads(pickle.dumps(index))):
        gpu.assert_same(each.query(gpu(first)), carom.box_pairs(first, second[:200]))


def test_too_many_pairs(gpu):
    with pytest.raises(carom.TooManyPairs):
        carom.box_pairs(gpu(np.zeros((2000, 6))), max_pairs=1000)


@pytest.mark.large
def test_identical_boxes_are_refused_in_bounded_memory(gpu, monkeypatch):
    empty, sizes = gpu.xp.empty, []
    monkeypatch.setattr(
        gpu.xp, "empty", lambda *x: (array := empty(*x), sizes.append(array.nbytes))[0]
    )
    with pytest.raises(carom.TooManyPairs):
        carom.box_pairs(gpu(np.ones((FULL_SIZE, 6))), max_pairs=10**6)
    assert 0 < max(sizes) <= 1 << 28


@pytest.mark.parametrize(
    ("find", "arguments", "options"),
    [
        (carom.box_pairs, (np.array([[0, 0, 1, 1], [0, np.nan, 1, 1]]),), {}),
        (carom.box_pairs, (np.zeros((2, 4)), np.array([[0, 2, 1, 1]])), {}),
        (carom.box_pairs, (np.zeros((2, 5)),), {}),
        (carom.box_pairs, (np.zeros((2, 4), bool),), {}),
        (carom.box_pairs, (np.zeros((2, 4)), np.zeros((2, 6))), {}),
        (carom.box_pairs, (np.zeros((2, 4)),), {"groups": np.array([0.5, 1])}),
        (carom.box_pairs, (np.array([[0, 0, 1, 1], [0, 0, 9, 1]]),), {"period": np.array([4, 4])}),
        (carom.sphere_pairs, (np.array([[0, 0], [1e31, 0]]), 1), {}),
        (carom.sphere_pairs, (np.zeros((2, 3)), np.array([1, -1])), {}),
    ],
)
def test_bad_input_is_named_as_on_the_cpu(gpu, find, arguments, options):
    with pytest.raises(carom.InputError) as on_cpu:
        find(*arguments, **options)
    with pytest.raises(carom.InputError, match=re.escape(str(on_cpu.value))):
        find(*gpu(arguments), **{name: gpu(value) for name, value in options.items()})
