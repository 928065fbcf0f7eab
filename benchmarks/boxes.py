"""Boxes and spheres, from arrays in to sorted pairs out."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

import carom
from benchmarks import peers, workloads
from benchmarks.harness import (
    at_most,
    best_times,
    duration,
    expect,
    race,
    ratio_at_most,
    report,
    two_threads,
)
from benchmarks.workloads import Array


def run() -> None:
    against_peers()
    dense_spheres()
    distributions()
    large_sets()


def against_peers() -> None:
    ipctk = "ipctk", peers.boxes_ipctk
    warp, shapely = ("Warp", peers.boxes_warp), ("Shapely", peers.boxes_shapely)
    for name, sets, count, (peer, theirs), target in [
        ("stadium, 20,003", [workloads.boxes_stadium()], 29_056, ipctk, 10),
        ("uniform, 1M", [workloads.boxes_uniform()], 1_482_502, ipctk, 8),
        ("clustered, 200,000", [workloads.boxes_clustered()], 454_243, ipctk, 8),
        ("1M against 8,000", workloads.boxes_query(), 965_371, warp, 5),
        ("2D, 1M", [workloads.boxes_uniform(dim=2)], 1_497_657, shapely, 15),
    ]:
        ours = partial(carom.box_pairs, *map(np.hstack, sets))
        expect(len(ours()), count, name)
        # ipctk pads its boxes and Warp rounds them, so they may find a few more.
        expect(np.isin(ours() @ [2**32, 1], theirs(*sets) @ [2**32, 1]).all(), True, name)
        race(name, ours, peer, partial(theirs, *sets), target)
        against_named_methods(ours)
        if count > 900_000:
            two_threads(name, lambda workers, ours=ours: ours(workers=workers))
    balls = workloads.spheres()
    ours, theirs = partial(carom.sphere_pairs, *balls), partial(peers.spheres_scipy, *balls)
    expect(ours(), theirs(), "spheres")
    race("spheres, 1M", ours, "cKDTree", theirs, 5)
    two_threads("spheres, 1M", lambda workers: carom.sphere_pairs(*balls, workers=workers))

    boxes = np.hstack(workloads.boxes_uniform(40_000))
    ours, theirs = partial(carom.box_pairs, boxes), partial(double_loop, boxes)
    expect(len(ours()), theirs(), "40,000 boxes")
    race("uniform, 40,000", ours, "double loop", theirs, None, repeats=2)


def dense_spheres() -> None:
    """vesin does not sort its pairs, so neither does carom here."""
    centres, side = workloads.liquid()
    for name, period in (("open", None), ("periodic", side)):
        ours = partial(carom.sphere_pairs, centres, 0.5, period=period, sort=False)
        theirs = partial(peers.spheres_vesin(0.5, side, period is not None), centres)
        expect(peers.normalise(ours()), peers.normalise(theirs()), f"dense spheres, {name}")
        race(f"spheres, 45 neighbours, {name}", ours, "vesin", theirs, None)


def against_named_methods(ours: Callable[..., Array]) -> None:
    named = {method: partial(ours, method=method) for method in ("sweep", "grid", "tree")}
    for method, job in named.items():
        expect(job(), ours(), method)
    auto, *times = best_times(ours, *named.values(), repeats=2)
    detail = ", ".join(
        f"{method} {duration(seconds)}" for method, seconds in zip(named, times, strict=True)
    )
    ratio = auto / min(times)
    report("  auto against the best named", detail, f"{ratio:.2f}×", "≤ 1.3×", ratio <= 1.3)


@numba.njit
def double_loop(boxes: Array) -> int:
    count = 0
    for i in range(len(boxes)):
        for j in range(i + 1, len(boxes)):
            for axis in range(3):
                if boxes[i, axis] > boxes[j, axis + 3] or boxes[j, axis] > boxes[i, axis + 3]:
                    break
            else:
                count += 1
    return count


def distributions() -> None:
    """The time for each box and pair, as a multiple of that for uniform boxes."""
    cases = workloads.hard_distributions()
    uniform = cases.pop("uniform")
    expect(carom.box_pairs(uniform), carom.box_pairs(uniform, method="tree"), "uniform")
    uniform_work = len(uniform) + len(carom.box_pairs(uniform))
    for name, boxes in cases.items():
        pairs = carom.box_pairs(boxes)
        expect(pairs, carom.box_pairs(boxes, method="tree"), name)
        own, base = best_times(partial(carom.box_pairs, boxes), partial(carom.box_pairs, uniform))
        ratio = (own / (len(boxes) + len(pairs))) / (base / uniform_work)
        report(name, f"{duration(own)}, {len(pairs):,} pairs", f"{ratio:.2f}×", "≤ 4×", ratio <= 4)


def _peak_bytes(job: Callable[[], Any]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def large_sets() -> None:
    small, large = (np.hstack(workloads.boxes_uniform(n)) for n in (1_000_000, 10_000_000))
    pairs = carom.box_pairs(large)
    among_first = pairs[(pairs < 200_000).all(axis=1)]
    expect(among_first, carom.box_pairs(large[:200_000], method="tree"), "10M")
    many, few = partial(carom.box_pairs, large), partial(carom.box_pairs, small)
    ratio_at_most("10M boxes against 1M", many, few, 14)
    size = (_peak_bytes(many) - pairs.nbytes) / len(large)
    report("10M boxes, working memory", "bytes a box", f"{size:.0f}", "≤ 150", size <= 150)

    def refuse() -> None:
        try:
            carom.box_pairs(np.ones((200_000, 6)))
        except carom.TooManyPairs:
            return
        expect("no error", "TooManyPairs", "identical boxes")

    start, peak = time.perf_counter(), _peak_bytes(refuse)
    at_most("200,000 identical boxes refused", time.perf_counter() - start, 5)
    report("  its memory", "GB", f"{peak / 1e9:.2f}", "≤ 2", peak <= 2e9)
