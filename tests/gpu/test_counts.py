"""A warm call asks little of the GPU, and waits for it only to check its input and at its end."""

import gc
import weakref
from functools import partial

import numpy as np
import pytest

import carom
from benchmarks import gpu as benchmark
from benchmarks import workloads
from benchmarks.continuous_inputs import rolled_cloth
from tests import samples
from tests.gpu import inputs, stand_in
from tests.gpu.conftest import Shuffled, standing_in
from tests.gpu.stand_in import LAUNCH, OPERATION, READ_BACK, SORT, UPLOAD, WAIT, recording

MOST_OPERATIONS = 15
# The kernels that check an input. The read-back that follows one is not the call's own.
CHECKS = {
    "carom.backends.cuda.pairs._screen",
    "carom.gpu.inputs._largest",
    "carom.shapes.device.poses._copy",
}
CASES = {
    "boxes": partial(benchmark.boxes, count=100_000),
    "self-intersection": partial(benchmark.self_intersection, steps=40),
    "self-intersection with seams": partial(benchmark.self_intersection, steps=40, seams=True),
    "cloth": partial(benchmark.cloth, side=100),
    "poses": partial(benchmark.poses, count=100, steps=100),
    "tori": partial(benchmark.tori, count=180, rate=1),
}


class Recorded(Shuffled):
    def launch(self, work, threads, *arguments):
        super().launch(work, threads, *arguments)
        if threads:
            again = partial(self._host.launch, work, threads, *self._in_memory(arguments))
            stand_in.record(LAUNCH, work.name, again)


@pytest.fixture
def gpu(monkeypatch):
    return standing_in(monkeypatch, Recorded)


def steps_of(job):
    with recording() as steps:
        job()
    return steps


def own_read_backs(steps):
    """For each read-back but those of checks, the steps between it and the one before."""
    spans, start = [], 0
    for place, step in enumerate(steps):
        if step.kind == READ_BACK:
            spans += [] if steps[place - 1].name in CHECKS else [steps[start:place]]
            start = place + 1
    return spans


def assert_fit_for_a_graph(span):
    """A call that has only checked its input, such as `update`, may end before the first launch."""
    kinds = [step.kind for step in span]
    while kinds[0] == WAIT:
        kinds.pop(0)
    assert set(kinds) <= {LAUNCH, OPERATION}, [step[:2] for step in span]


@pytest.mark.parametrize("name", CASES)
def test_a_warm_call_has_few_launches_and_one_read_back(gpu, name):
    job, _, frames, _ = CASES[name](gpu.device)
    steps = steps_of(job)
    operations = [step.name for step in steps if step.kind not in (READ_BACK, WAIT)]
    assert len(operations) <= MOST_OPERATIONS * frames, operations[: 2 * MOST_OPERATIONS]
    assert sum(step.kind == READ_BACK for step in steps) <= 2 * frames
    spans = own_read_backs(steps)
    assert len(spans) == frames
    for span in spans:
        assert_fit_for_a_graph(span)


def test_the_other_queries_read_back_once_too(gpu):
    boxes, (start, end, faces) = gpu(np.hstack(workloads.boxes_uniform(3000))), rolled_cloth(60)
    index, labels = carom.BoxIndex(boxes), gpu(np.arange(3000) % 7)
    cloth, crossed = carom.Mesh(gpu(start), faces), carom.Mesh(gpu(end), faces)
    motion = cloth.moving_to(gpu(end))
    for job in [
        partial(carom.box_pairs, boxes[:999], boxes, touching=False),
        partial(carom.sphere_pairs, boxes[:, :3], 0.5, groups=labels),
        partial(index.query, boxes),
        partial(index.pairs, margin=0.25),
        partial(carom.self_intersections, crossed, first=True),
        partial(carom.contacts, cloth, crossed, within=1e-3),
        partial(carom.impacts, motion),
    ]:
        assert len(job())
        steps = steps_of(job)
        first = next(k for k, x in enumerate(steps) if x.kind == LAUNCH and x.name not in CHECKS)
        assert len(own_read_backs(steps[first:])) == 1, job.func


def test_an_index_is_built_once(gpu):
    index = carom.BoxIndex(gpu(np.hstack(workloads.boxes_uniform(3000))))
    cold, warm = ({step.name.split(".")[-1] for step in steps_of(index.pairs)} for _ in range(2))
    assert {"_deal", "_climb"} <= cold - warm


def test_a_simulation_welds_and_sorts_once_and_an_update_builds_nothing(gpu):
    start, end, faces = rolled_cloth(30)
    start, end = (samples.soup(points[faces])[0] for points in (start, end))
    cloth = carom.Mesh(gpu(start), np.arange(len(start)).reshape(-1, 3))
    for time in np.linspace(0, 0.1, 3):
        now, then = gpu(start + time * (end - start)), gpu(end + time)
        update = steps_of(partial(cloth.update, now))
        assert {step.name for step in update if step.kind == LAUNCH} <= CHECKS
        steps = steps_of(partial(carom.time_of_impact, cloth.moving_to(then)))
        kernels = {step.name.split(".")[-1] for step in steps}
        assert kernels & {"_enter", "_deal"} == ({"_enter", "_deal"} if time == 0 else set())
    assert len(own_read_backs(steps)) == 1


def graph_jobs(gpu):
    """Each has a function of an array, and two values for that."""
    boxes = [np.hstack(workloads.boxes_uniform(2000, seed=seed)) for seed in (0, 1)]
    (vertices, faces), (start, end, cells) = inputs.tangled_ring(20), rolled_cloth(60)
    ring, cloth = carom.Mesh(gpu(vertices), faces), carom.Mesh(gpu(start), cells)
    return {
        "boxes": (carom.box_pairs, *boxes),
        "self-intersection": (
            lambda points: ring.update(points) or carom.self_intersections(ring),
            *(vertices, inputs.tangled_ring(20, 0.2)[0] * 3 + 1e9),
        ),
        "cloth": (
            lambda points: carom.time_of_impact(cloth.moving_to(points)),
            *(end, start + 1.1 * (end - start)),
        ),
    }


@pytest.mark.parametrize("name", ["boxes", "self-intersection", "cloth"])
def test_recorded_launches_serve_for_other_input_as_a_graph_would(gpu, name):
    job, first, second = graph_jobs(gpu)[name]
    given = gpu(first)
    job(given)
    steps = steps_of(partial(job, given))
    last = max(place for place, step in enumerate(steps) if step.kind == READ_BACK)
    counts = steps[last].repeat
    before = counts()
    given[...] = gpu(second)
    for step in steps[:last]:
        if step.kind != WAIT:
            step.repeat()
    replayed = counts()
    job(given)
    assert replayed.tolist() == counts().tolist() != before.tolist()


def test_no_array_of_a_call_is_kept_alive(gpu):
    given = gpu(np.hstack(workloads.boxes_uniform(300)))
    pairs = carom.box_pairs(given)
    assert len(pairs)
    arrays = [weakref.ref(array.memory) for array in (given, pairs)]
    del given, pairs
    gc.collect()
    assert [array() for array in arrays] == [None, None]


@pytest.mark.parametrize(
    ("call", "kinds"),
    [
        (lambda a: (a[1:], a[0], a.reshape(2, 2).T, a.astype(int, copy=False), a[:0] + 1), []),
        (lambda a: (stand_in.empty(9), stand_in.ascontiguousarray(a), stand_in.zeros(0)), []),
        (lambda a: (a + 1, a.copy(), a.fill(0), a[a], stand_in.zeros(1), a.max()), [OPERATION] * 6),
        (lambda a: (stand_in.cumsum(a, out=a), a.__setitem__(0, 1)), [OPERATION] * 2),
        (lambda a: (a.sort(), stand_in.argsort(a), stand_in.asarray([1])), [SORT, SORT, UPLOAD]),
        (lambda a: (bool(a[0]), int(a[0]), float(a[0]), a.tolist()), [READ_BACK] * 4),
        (lambda a: a[a > 0], [OPERATION, READ_BACK, OPERATION]),
        (stand_in.flatnonzero, [READ_BACK, OPERATION]),
    ],
)
def test_the_stand_in_counts_what_cupy_would_do(call, kinds):
    assert [step.kind for step in steps_of(partial(call, stand_in.arange(4)))] == kinds
