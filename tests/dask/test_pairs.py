import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import carom
import carom.dask
from benchmarks import workloads
from carom.dask.regions import deal_into_regions, plan_cuts
from tests.samples import run_python


def lazy(value, rows):
    if isinstance(value, tuple):
        return tuple(lazy(part, rows + k) for k, part in enumerate(value))
    return da.from_array(value, rows) if isinstance(value, np.ndarray) else value


def assert_same(query, *arguments, rows, partitions=None, **options):
    expected = getattr(carom, query)(*arguments, **options)
    spread = {name: lazy(x, rows + 1) if name == "groups" else x for name, x in options.items()}
    found = getattr(carom.dask, query)(*lazy(arguments, rows), partitions=partitions, **spread)
    found = found.compute()
    assert found.dtype == np.int64
    np.testing.assert_array_equal(found, expected)
    return expected


@st.composite
def searches(draw):
    """On a lattice, bounds touch, repeat and fall on the cuts and the seams all the time."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sides, counts = draw(st.sampled_from([2, 3])), rng.integers(1, 60, draw(st.integers(1, 2)))
    unit = draw(st.sampled_from([1.0, 0.1, 1e25, 1e-200]))
    lowers = [rng.integers(-14, 15, (count, sides)) * unit for count in counts]
    sizes = [rng.integers(0, 5, (count, sides)) * unit for count in counts]
    labels = tuple(rng.integers(-1, 3, count) for count in counts)
    options = {
        "margin": draw(st.sampled_from([0, unit])),
        "touching": draw(st.booleans()),
        "groups": draw(st.sampled_from([None, labels if len(counts) > 1 else labels[0]])),
        "period": draw(st.sampled_from([None, rng.choice([11, 12, np.inf], sides) * unit])),
        "partitions": draw(st.integers(1, 12)),
    }
    return lowers, sizes, options


@settings(max_examples=100)
@given(searches())
def test_boxes_give_the_single_machine_pairs(search):
    lowers, sizes, options = search
    sets = [np.stack([lower, lower + size], 1) for lower, size in zip(lowers, sizes, strict=True)]
    assert_same("box_pairs", *sets, rows=25, **options)


@settings(max_examples=100)
@given(searches())
def test_spheres_give_the_single_machine_pairs(search):
    centers, sizes, options = search
    first, *other = [(x, size[:, 0] / 2) for x, size in zip(centers, sizes, strict=True)]
    assert_same("sphere_pairs", *first, *other, rows=25, **options)


@pytest.mark.parametrize("touching", [True, False])
def test_identical_huge_and_infinite_boxes_have_one_owner(touching):
    rng = np.random.default_rng(0)
    bounds = [-np.inf, -1e30, -1, -0.0, 0, 5e-324, 1, 1e30, np.inf]
    wild = np.sort(rng.choice(bounds, (150, 2, 3)), axis=1).reshape(-1, 6)
    small = np.hstack(workloads.boxes_uniform(600)) - 5
    boxes = rng.permutation(np.vstack([wild, small, small[:1].repeat(150, axis=0)]))
    assert len(assert_same("box_pairs", boxes, rows=100, touching=touching)) > 15_000
    assert len(assert_same("box_pairs", boxes[:1].repeat(90, axis=0), rows=10)) == 90 * 89 // 2


@pytest.mark.parametrize("partitions", [33, 70])
def test_many_partitions_are_exchanged_in_stages(partitions):
    boxes = np.hstack(workloads.boxes_clustered(20_000)).astype(np.float32)
    assert len(assert_same("box_pairs", boxes, rows=2000, partitions=partitions)) > 1000


def test_a_billion_boxes_make_a_graph_of_modest_size():
    pairs = carom.dask.box_pairs(da.zeros((10**9, 6), chunks=(2_000_000, 6)))
    assert pairs.numblocks == (500, 1)
    assert len(pairs.dask) < 60_000


@pytest.mark.parametrize("layout", ["clustered", "flat", "rods", "sorted"])
def test_regions_are_balanced_and_copies_few(layout):
    boxes = np.hstack(workloads.boxes_clustered(100_000))
    if layout == "flat":
        boxes[:, [0, 3]] = 0
    elif layout == "rods":
        boxes[:, [0, 3]] = -np.inf, np.inf
    elif layout == "sorted":
        boxes = boxes[boxes[:, 0].argsort()]
    loads = [len(rows) for _, rows, _ in deal_into_regions(boxes, plan_cuts(boxes[::8], range(12)))]
    assert len(loads) == 12
    assert max(loads) < 1.2 * len(boxes) / 12


def test_sorted_chunks_are_balanced_even_if_one_row_is_in_every_pair():
    boxes = np.arange(20_000.0)[:, None].repeat(4, axis=1)
    boxes[0] = -np.inf, -np.inf, np.inf, np.inf
    pairs = carom.dask.box_pairs(lazy(boxes, 2500)).compute_chunk_sizes()
    assert len(pairs) == 19_999
    assert max(pairs.chunks[0]) < 1.2 * len(pairs) / 8


def test_without_sorting_the_pairs_are_the_same():
    centers = np.random.default_rng(0).uniform(0, 20, (3000, 3))
    found = carom.dask.sphere_pairs(lazy(centers, 500), 0.5, sort=False).compute()
    assert sorted(found.tolist()) == carom.sphere_pairs(centers, 0.5).tolist() != found.tolist()


def test_lists_empty_sets_and_empty_chunks():
    boxes = [[0, 0, 1, 1], [1, 1, 2, 2], [5, 5, 6, 6]]
    assert carom.dask.box_pairs(boxes, method="grid").compute().tolist() == [[0, 1]]
    gappy = da.from_array(np.array(boxes), ((0, 1, 0, 2), 2))
    assert carom.dask.box_pairs(gappy, period=20).compute().tolist() == [[0, 1]]
    for sets in ([],), (boxes[:1],), (boxes, []), (da.zeros((0, 4)), boxes), (boxes[1:],):
        assert carom.dask.box_pairs(*sets, period=20).compute().shape == (0, 2)
    nothing = da.zeros((0, 3), chunks=((0, 0), 3))
    for centers, radii in ([], 1), (nothing, []):
        assert carom.dask.sphere_pairs(centers, radii).compute().shape == (0, 2)


def test_nothing_is_computed_by_the_call_and_options_name_the_tasks():
    def fail(block):
        raise AssertionError("computed")

    boxes = da.zeros((100, 4), chunks=10).map_blocks(fail, meta=np.empty((0, 4)))
    variants = [{}, {"margin": 1}, {"touching": False}, {"sort": False}, {"period": 9}]
    variants += [{"partitions": 3}, {"other": boxes}, {"groups": np.arange(100)}, {"max_pairs": 1}]
    names = [carom.dask.box_pairs(boxes, **options).name for options in variants + [{}]]
    assert len(set(names)) == len(variants)


def spoiled(array, row, value):
    array = array.copy()
    array[row] = value
    return array


BOXES = np.hstack(workloads.boxes_uniform(100))
CENTERS, RADII = BOXES[:, :3], np.full(100, 0.5)


@pytest.mark.parametrize(
    ("query", "arguments", "options"),
    [
        ("box_pairs", (spoiled(BOXES, 73, np.nan),), {}),
        ("box_pairs", (BOXES, spoiled(BOXES, 73, [1, 0, 0, 0, 0, 0])), {}),
        ("box_pairs", (BOXES,), {"groups": spoiled(np.ones(100), 73, 0.5)}),
        ("box_pairs", (BOXES, BOXES), {"groups": (np.ones(100), spoiled(RADII * 2, 73, 0.5))}),
        ("box_pairs", (spoiled(BOXES, 73, [0, 0, 0, 1, 30, 1]),), {"period": 20}),
        ("box_pairs", (spoiled(BOXES, 73, [0, 0, 0, np.inf, 1, 1]), BOXES), {"period": 20}),
        ("box_pairs", (spoiled(BOXES, 73, np.nan), []), {}),
        ("box_pairs", (BOXES, BOXES), {"groups": np.array(1)}),
        ("box_pairs", (BOXES[:, :5],), {}),
        ("box_pairs", (BOXES, BOXES[:, [0, 1, 3, 4]]), {}),
        ("box_pairs", (BOXES.astype(complex),), {}),
        ("box_pairs", (BOXES,), {"method": "octree"}),
        ("box_pairs", (BOXES,), {"period": [1, 2]}),
        ("box_pairs", (BOXES,), {"margin": -1}),
        ("box_pairs", (BOXES, BOXES), {"groups": np.ones(100)}),
        ("sphere_pairs", (spoiled(CENTERS, 73, np.inf), 1), {}),
        ("sphere_pairs", (CENTERS, 1, (CENTERS, spoiled(RADII, 73, -1))), {}),
        ("sphere_pairs", (BOXES, 1), {}),
        ("sphere_pairs", (CENTERS, -0.5), {}),
        ("sphere_pairs", (CENTERS, 1, CENTERS), {}),
    ],
)
def test_errors_are_those_of_one_machine_with_global_rows(query, arguments, options):
    with pytest.raises(carom.InputError) as expected:
        getattr(carom, query)(*arguments, **options)
    with pytest.raises(carom.InputError) as found:
        getattr(carom.dask, query)(*lazy(arguments, 20), **options).compute()
    assert str(found.value) == str(expected.value)


def test_spheres_may_span_the_period():
    radii, period = spoiled(spoiled(RADII, 73, 9), 3, 2), [1.5, 7, np.inf]
    found = carom.dask.sphere_pairs(*lazy((CENTERS, radii), 20), period=period).compute()
    np.testing.assert_array_equal(found, carom.sphere_pairs(CENTERS, radii, period=period))


def test_what_cannot_be_spread_is_refused_at_the_call():
    boxes = lazy(BOXES, 20)
    for message, call in {
        "compute_chunk_sizes": lambda: carom.dask.box_pairs(boxes[boxes[:, 0] > 1]),
        r"groups must have shape \(100,\)": lambda: carom.dask.box_pairs(boxes, groups=[1]),
        "partitions must be at least 1": lambda: carom.dask.box_pairs(boxes, partitions=0),
        "one for each axis": lambda: carom.dask.sphere_pairs(boxes[:, :3], 1, period=np.eye(3)),
        "one lazy number": lambda: carom.dask.sphere_pairs(boxes[:, :3], boxes.max()),
        "boxes is a lazy Delayed": lambda: carom.dask.box_pairs(dask.delayed(BOXES)),
        "not one number": lambda: carom.dask.box_pairs(3),
        "the limit is 4,294,967,296": lambda: carom.dask.box_pairs(da.zeros((2**32 + 1, 4))),
    }.items():
        with pytest.raises(carom.InputError, match=message):
            call()


def test_chunks_that_are_not_of_their_declared_size_get_no_wrong_numbers():
    kept = lazy(BOXES, (20, 6)).map_blocks(lambda block: block[1:], meta=BOXES[:0])
    with pytest.raises(carom.InputError, match="has 19 rows, but its Dask array declares 20"):
        carom.dask.box_pairs(kept).compute()
    found = carom.dask.box_pairs(kept.compute_chunk_sizes()).compute()
    np.testing.assert_array_equal(found, carom.box_pairs(kept.compute()))


def test_max_pairs_bounds_one_task():
    boxes = np.hstack(workloads.boxes_uniform(4000))
    assert len(carom.dask.box_pairs(lazy(boxes, 500), max_pairs=2000).compute()) > 4000
    with pytest.raises(carom.TooManyPairs):
        carom.dask.box_pairs(lazy(boxes, 500), max_pairs=100).compute()


def test_without_the_extra_the_error_says_what_to_install():
    script = "import sys; sys.modules['dask'] = None; import carom.dask; carom.dask.box_pairs([])"
    assert "pip install '.[dask]'" in run_python("-c", script).stderr.splitlines()[-1]


def test_with_query_planning_the_error_says_what_to_set():
    script = "import numpy, carom.dask; carom.dask.box_pairs(numpy.zeros((2, 2, 3)))"
    last = run_python("-c", script, DASK_ARRAY__QUERY_PLANNING=True).stderr.splitlines()[-1]
    assert "set DASK_ARRAY__QUERY_PLANNING=False" in last
