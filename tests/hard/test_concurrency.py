"""Threads, processes and long runs."""

import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.cli.models import torus
from tests.hard.calls import assert_identical

POSES = workloads.matrices(workloads.scene_frames(1, 40, 2)[0])


def fresh_shapes():
    """Nothing that is made on first use has been made yet."""
    ring, scene = carom.Mesh(*torus(16)), carom.Scene()
    for pose in POSES[:6]:
        scene.add(ring.at(pose))
    return ring, scene, carom.BoxIndex(np.hstack(workloads.boxes_uniform(2000)))


def queries(ring, scene, index):
    points, crushed = POSES[:, :3, 3], ring.moving_to(ring.vertices * [1, 1, -1])
    return [
        lambda: carom.collides(ring, ring.at(POSES), workers=2),
        lambda: carom.intersections(ring, ring.at(POSES), workers=2).segments,
        lambda: carom.self_intersections(ring, [crushed.end, crushed.end * [1, 1, 0]]).pairs,
        lambda: carom.distance(scene, ring.at(position=points + 3), workers=2).distance,
        lambda: carom.contacts(ring, within=0.15).pairs,
        lambda: carom.time_of_impact(crushed),
        lambda: carom.signed_distance(ring, points),
        lambda: carom.raycast(scene, points, [1, 1, 1]).body,
        scene.collisions,
        index.pairs,
        lambda: index.query([[0, 0, 0, 5, 5, 5]]),
    ]


def answers(shapes):
    return {k: np.asarray(query()) for k, query in enumerate(queries(*shapes))}


def test_eight_threads_on_the_same_shapes():
    expected, barrier = answers(fresh_shapes()), threading.Barrier(8, timeout=60)

    def together(query):
        barrier.wait()
        return np.asarray(query())

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            for k in expected:
                for found in pool.map(together, [queries(*fresh_shapes())[k]] * 8):
                    np.testing.assert_array_equal(found, expected[k])
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_a_child_process_after_use(start):
    shapes = fresh_shapes()
    expected = answers(shapes)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert_identical(pool.submit(answers, shapes).result(300), expected)
    assert_identical(answers(shapes), expected)


def test_two_processes_fill_an_empty_cache_at_once(tmp_path):
    script = """if True:
        import sys, numpy as np
        from carom.runtime.compile.cache import on_compile
        from carom.runtime.checks import largest_magnitude
        print(flush=True), sys.stdin.read()
        with on_compile(lambda _: print("compiled", end=" ")):
            print(largest_magnitude(np.array([1.0, -3.0])))
    """
    command, pipe = [sys.executable, "-c", script], subprocess.PIPE
    options = {
        "env": os.environ | {"CAROM_CACHE_DIR": str(tmp_path)},
        "stdin": pipe,
        "stdout": pipe,
    }
    with subprocess.Popen(command, **options) as a, subprocess.Popen(command, **options) as b:
        a.stdout.readline(), b.stdout.readline()
        a.stdin.close(), b.stdin.close()
        assert [each.stdout.read().split()[-1] for each in (a, b)] == [b"3.0"] * 2
    assert [path.suffix for path in tmp_path.iterdir()] == [".bin"]
    assert subprocess.run(command, **options, check=True).stdout.split() == [b"3.0"]


def test_ten_thousand_frames_leak_no_memory():
    process, ring, scene = (
        pytest.importorskip("psutil").Process(),
        carom.Mesh(*torus(5)),
        carom.Scene(),
    )
    for _ in range(4):
        scene.add(ring)
    rest, boxes = ring.vertices, np.hstack(workloads.boxes_uniform(20))
    index = carom.BoxIndex(boxes)
    tasks = [
        lambda: carom.self_intersections(ring).segments,
        lambda: carom.intersections(ring, ring.at(POSES[0])).segments,
        lambda: carom.distance(scene, ring),
        lambda: carom.time_of_impact(ring.moving_to(rest)),
        lambda: carom.contacts(ring, within=0.1),
        lambda: carom.signed_distance(ring, rest),
        lambda: (index.update(boxes), index.pairs()),
        lambda: pickle.loads(pickle.dumps(scene)),
    ]

    def held_after(frames):
        for frame in range(frames):
            ring.update(rest * (1 + frame / 1e5))
            scene.move(POSES[frame % 36 :][:4])
            scene.collisions()
            tasks[frame % len(tasks)]()
        gc.collect()
        return np.array([sys.getallocatedblocks(), process.memory_info().rss])

    before = held_after(200)
    objects, memory = held_after(10_000) - before
    assert objects < 1000  # each task ran more often than that
    assert memory < 4e6
