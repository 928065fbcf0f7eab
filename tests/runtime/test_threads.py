import os
import threading
import time

import numpy as np
import pytest

from carom.runtime.threads import checkpoint, parallel_map, spans, weighted_spans
from tests.samples import run_python


def test_results_keep_their_order_and_workers_are_respected():
    names = set()

    def square(number):
        names.add(threading.get_ident())
        time.sleep(0.001)
        return number * number

    assert parallel_map(square, range(60), 3) == [k * k for k in range(60)]
    assert 1 < len(names) <= 3


def test_an_error_stops_the_long_items_of_other_threads():
    def work(item):
        if item == 1:
            raise KeyError(item)
        for _ in range(10_000):
            checkpoint()
            time.sleep(0.001)
        finished.append(item)

    finished = []
    with pytest.raises(KeyError):
        parallel_map(work, range(2), 2)
    assert not finished


def test_nested_maps_do_not_wait_for_each_other():
    found = parallel_map(lambda i: sum(parallel_map(lambda j: i * j, range(9), 9)), range(40), 40)
    assert found == [36 * i for i in range(40)]


def test_spans_cover_their_range_once():
    assert spans(0, 4) == []
    assert spans(10, 4) == [(0, 3), (3, 6), (6, 10)]
    assert weighted_spans(np.cumsum([1, 1, 8, 1, 1, 1, 7]), 10) == [(0, 3), (3, 7)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_pool_works_after_a_fork():
    script = """
import os, threading
from carom.runtime.threads import parallel_map
def both_threads_run():
    barrier = threading.Barrier(2, timeout=20)
    return sorted(parallel_map(lambda _: barrier.wait(), range(2), 2)) == [0, 1]
assert both_threads_run()
if os.fork() == 0:
    os._exit(7 if both_threads_run() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]), both_threads_run())
"""
    assert run_python("-c", script).stdout == "7 True\n"
