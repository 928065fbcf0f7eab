"""Timing, checking and printing. A time is the best of five; checking the answer compiles."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from benchmarks.workloads import DATA

REPEATS = 5
CORES = sorted(os.sched_getaffinity(0))


class WrongAnswer(Exception):
    pass


def expect(found: Any, expected: Any, what: str) -> None:
    if not np.array_equal(found, expected):
        raise WrongAnswer(f"{what}: found {found}, expected {expected}")


def expect_close(found: Any, expected: Any, error: float, what: str) -> None:
    if not np.allclose(found, expected, rtol=0, atol=error):
        raise WrongAnswer(f"{what}: off by {np.abs(np.subtract(found, expected)).max()}")


def expect_mostly(found: Any, expected: Any, error: float, share: float, what: str) -> None:
    """For a peer that is not exact, and may get that `share` of the answers wrong."""
    wrong = 1 - np.isclose(found, expected, rtol=0, atol=error).mean()
    if wrong > share:
        raise WrongAnswer(f"{what}: {wrong:.2%} of the answers differ")


def has_data(what: str) -> bool:
    if not (DATA / "meshes").is_dir():
        print(f"  {what}: skipped, since CAROM_DATA does not name the public data")
    return (DATA / "meshes").is_dir()


@contextlib.contextmanager
def cores(count: int) -> Iterator[None]:
    """Pin every thread of the process. Affinity is the one control that reaches all the peers."""

    def pin(allowed: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), allowed)

    before = os.sched_getaffinity(0)
    pin(set(CORES[:count]))
    try:
        yield
    finally:
        pin(before)


def best_times(*jobs: Callable[[], Any], repeats: int = REPEATS) -> list[float]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    times = np.empty((repeats, len(jobs)))
    for repeat, job in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[job]()
        times[repeat, job] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def one_by_one(call: Callable[[Any], Any], rows: Iterable[Any]) -> Callable[[], list[Any]]:
    """The job of making a call for each row. The rows are listed now, outside the timing."""
    listed = list(rows)
    return lambda: [call(row) for row in listed]


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    figure = seconds * scale
    return f"{figure:.3g} {unit}" if figure < 999.5 else f"{figure:.0f} {unit}"


def report(name: str, detail: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"  {name:38} {detail:44} {figure:>9}  {target:12}{'' if met else 'MISSED'}", flush=True)


def race(
    name: str,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    target: float | None,
    *,
    per: int = 1,
    repeats: int = REPEATS,
) -> None:
    """Print how many times faster carom is. The caller has checked both answers."""
    race_all(name, ours, {peer: theirs}, {peer: target}, per=per, repeats=repeats)


def race_all(
    name: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]],
    targets: dict[str, float | None],
    *,
    per: int = 1,
    repeats: int = REPEATS,
) -> None:
    """A race against several peers, with a line for each. The fastest is first."""
    mine, *others = best_times(ours, *peers.values(), repeats=repeats)
    for place, (other, peer) in enumerate(sorted(zip(others, peers, strict=True))):
        detail = f"carom {duration(mine / per)}, {peer} {duration(other / per)}"
        ratio, target = other / mine, targets.get(peer)
        goal = f"≥ {target:g}×" if target else ""
        report("" if place else name, detail, f"{ratio:.2f}×", goal, ratio >= (target or 0))


def ratio_at_most(
    name: str, larger: Callable[[], Any], base: Callable[[], Any], limit: float
) -> None:
    slow, quick = best_times(larger, base)
    report_ratio(name, slow, quick, limit)


def report_ratio(name: str, slow: float, quick: float, limit: float) -> None:
    detail = f"{duration(slow)} against {duration(quick)}"
    report(name, detail, f"{slow / quick:.2f}×", f"≤ {limit:g}×", slow / quick <= limit)


def at_most(name: str, seconds: float, limit: float) -> None:
    report(name, "", duration(seconds), f"≤ {duration(limit)}", seconds <= limit)


def _as_bytes(answer: Any) -> list[bytes]:
    """A number, an array, or the arrays of a record, in a form in which NaN equals NaN."""
    if not dataclasses.is_dataclass(answer):
        return [np.asarray(answer, np.float64).tobytes()]
    return [x.tobytes() for x in vars(answer).values() if isinstance(x, np.ndarray)]


def two_threads(
    name: str, job: Callable[[int], Any], answer: Callable[[Any], Any] = lambda result: result
) -> None:
    """`job` takes the number of workers. The `answer` in its result must not depend on that."""
    if len(CORES) > 1:
        with cores(2):
            alone, together = (_as_bytes(answer(job(workers))) for workers in (1, 2))
            expect(bool(alone) and alone == together, True, f"{name}: two threads agree with one")
            race(f"{name}, two threads", lambda: job(2), "one thread", lambda: job(1), 1.6)
