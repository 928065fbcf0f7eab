"""One pool of threads for the whole process, made again after a fork."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, TypeVar

from numba.core.compiler_lock import global_compiler_lock

from carom.runtime.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

# The pool starts threads only as they are needed, so this is a ceiling and not a cost.
_MOST_THREADS = 256
_CHEAP_ROWS = 1 << 15  # a hundred microseconds or more, which is worth waking a thread

# For each `parallel_map` that this thread is working for, the errors that it has met.
_enclosing_failures = ContextVar[tuple[list[BaseException], ...]]("failures", default=())


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="carom")


def _hold_over_fork(lock: Any) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)
# A child forked while another thread compiles would wait for that thread for ever.
_hold_over_fork(global_compiler_lock)


def fork_safe_lock() -> "threading.RLock":
    """A process-wide lock that a forked child never inherits while another thread holds it."""
    lock = threading.RLock()
    _hold_over_fork(lock)
    return lock


def thread_count(workers: int | None) -> int:
    """`workers`, or else the number of cores that this process may use."""
    if workers is not None:
        return min(workers, _MOST_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Abandoned(Exception):
    """Unwinds a thread whose job has already failed in another."""


def checkpoint() -> None:
    """Call between the steps of a long item, so that an error or Ctrl-C elsewhere stops it too."""
    if any(failures for failures in _enclosing_failures.get()):
        raise _Abandoned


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
    tickets = itertools.count()
    failures: list[BaseException] = []
    enclosing = (*_enclosing_failures.get(), failures)

    def work() -> None:
        token = _enclosing_failures.set(enclosing)
        try:
            while (index := next(tickets)) < len(items):
                checkpoint()
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            _enclosing_failures.reset(token)

    others = _start(work, threads - 1)
    work()
    # A worker that has not begun would find nothing to do, and may be queued behind its caller.
    begun = [future for future in others if not future.cancel()]
    try:
        wait(begun)
    except KeyboardInterrupt as interrupt:
        failures.append(interrupt)
        wait(begun)
    if failures:
        try:
            raise next((x for x in failures if isinstance(x, KeyboardInterrupt)), failures[0])
        finally:
            failures.clear()  # or the error and these frames would keep each other's arrays alive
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
    """Cut `range(count)` into nearly equal (start, stop) spans of at most `size` rows."""
    parts = -(-count // size)
    return [(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def in_spans(step: Callable[[int, int], Result], count: int, workers: int | None) -> list[Result]:
    """Cover `range(count)` with a `step` that spends a few nanoseconds on each row.

    Returns the result of `step(start, stop)` for each span. There is at least one span.
    """
    if count <= _CHEAP_ROWS:
        return [step(0, count)]
    return parallel_map(lambda span: step(*span), spans(count, _CHEAP_ROWS), workers)


def weighted_spans(ends: Array, weight: int) -> list[tuple[int, int]]:
    """Cut rows into (start, stop) spans of about `weight`. `ends` is the running sum of weights."""
    if len(ends) == 0 or ends[-1] <= weight:
        return [(0, len(ends))]
    marks = [stop for _, stop in spans(int(ends[-1]), weight)[:-1]]
    cuts = sorted({0, *(ends.searchsorted(marks) + 1).tolist(), len(ends)})
    return list(itertools.pairwise(cuts))


def finish_spans(
    step: Callable[[int, int], int], pending: Sequence[tuple[int, int]], workers: int | None
) -> None:
    """Repeat `step(start, stop)`, which returns the row that it reached, until all spans end."""

    def finish(span: tuple[int, int]) -> None:
        start, stop = span
        while start < stop:
            checkpoint()
            start = step(start, stop)

    parallel_map(finish, pending, workers)
