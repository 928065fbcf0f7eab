"""One pool of threads for the whole process, made again after a fork."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from numba.core.compiler_lock import global_compiler_lock

Item = TypeVar("Item")
Result = TypeVar("Result")

# The pool starts threads only as they are needed, so this is a ceiling and not a cost.
_MOST_THREADS = 256


def _new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="carom")


def _after_fork_in_child() -> None:
    global _pool
    _pool = _new_pool()
    global_compiler_lock.release()


_pool = _new_pool()
if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread's lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=_after_fork_in_child,
    )


def thread_count(workers: int | None) -> int:
    """`workers`, or else the number of cores that this process may use."""
    if workers is not None:
        return min(workers, _MOST_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int | None
) -> list[Result]:
    """`function` of each item, in order. The calling thread is one of the workers.

    After an error or an interrupt no further item is begun, and none is still running on return.
    """
    threads = min(thread_count(workers), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets, failed = itertools.count(), threading.Event()

    def work() -> None:
        try:
            while not failed.is_set() and (index := next(tickets)) < len(items):
                results[index] = function(items[index])
        except BaseException:
            failed.set()
            raise

    others = _start(work, threads - 1)
    try:
        work()
    finally:
        # One that has not begun would find nothing to do, and may be queued behind its caller.
        begun = [future for future in others if not future.cancel()]
        wait(begun)
    for future in begun:
        future.result()
    return results


def _start(work: Callable[[], None], count: int) -> list[Future[None]]:
    futures = []
    try:
        for _ in range(count):
            futures.append(_pool.submit(work))
    except RuntimeError:
        pass  # The interpreter is exiting or out of threads: the caller does the work itself.
    return futures


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """`range(count)` in equal (start, stop) pieces of at most `size`."""
    pieces = -(-count // size)
    return [(count * k // pieces, count * (k + 1) // pieces) for k in range(pieces)]


def finish_spans(
    step: Callable[[int, int], int], start: int, stop: int, workers: int | None
) -> None:
    """Cover a range with a `step` that does a little of (start, stop) and returns where it got to."""
    threads = thread_count(workers)
    pending = [
        (start + a, start + b) for a, b in spans(stop - start, -((start - stop) // (4 * threads)))
    ]
    while pending:
        reached = parallel_map(lambda span: step(*span), pending, threads)
        pending = [(at, end) for at, (_, end) in zip(reached, pending, strict=True) if at < end]
