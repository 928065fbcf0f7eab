"""The classic methods: their speed targets, and whether their published findings hold here."""

import itertools
import time
from functools import partial

import numpy as np

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import REPEATS, best_times, duration, expect, has_data, race, report
from benchmarks.workloads import Array, Mesh
from carom.cli.compare_scenarios import flight
from carom.methods import Brute, Hybrid, KDop, Method, Tree
from carom.methods.catalog import methods_serving
from carom.methods.method import FACES_BETWEEN

POSES = 1000
CLEAR_WIN = 1.1  # ratios vary by about a tenth between runs


def run() -> None:
    if has_data("the classic methods"):
        bunny, armadillo = workloads.bunny_and_armadillo()
        poses = flight(carom.Mesh(*bunny), carom.Mesh(*armadillo), POSES)
        kdop_flight(bunny, armadillo, poses)
        kdop_parameters(bunny, armadillo, poses)
        hybrid_updates(bunny)
        against_brute(bunny)


def finding(claim: str, detail: str, holds: bool) -> None:
    """A published claim is no target, so one that fails is not marked as missed."""
    report(claim, detail, "holds" if holds else "fails")


def kdop_flight(fixed: Mesh, moving: Mesh, poses: Array) -> None:
    a, b, fcl = carom.Mesh(*fixed), carom.Mesh(*moving), peers_fcl.RigidFcl(fixed, moving)
    theirs = poses[:, :3, :3].copy(), poses[:, :3, 3].copy()

    def pairs(method: str) -> list[int]:
        return [len(carom.intersections(a, b.at(pose), method=method)) for pose in poses]

    def one_by_one(method: str) -> list[bool]:
        return [carom.collides(a, b.at(pose), method=method) for pose in poses]

    def batch(method: str) -> Array:
        return carom.collides(a, b.at(poses), method=method)

    expect(pairs("kdop"), fcl.pair_counts(theirs), "face pairs on the flight")
    expect([batch("kdop"), one_by_one("kdop")], [fcl.collides(theirs)] * 2, "collides")
    print(f"  flight: {sum(batch('tree'))} of {POSES} poses collide, {sum(pairs('tree')):,} pairs")
    (seconds,) = best_times(partial(pairs, "kdop"))
    rate = POSES / seconds
    report("kdop, intersections pose by pose", "a second", f"{rate:.0f}", "≥ 1000", rate >= 1000)
    each = [partial(carom.intersections, a, b.at(pose), method="kdop") for pose in poses]
    report("kdop, the slowest pose", "", duration(max(best_times(*each))))
    for name, ours, peer in (
        ("intersections pose by pose", pairs, fcl.pair_counts),
        ("collides in a batch", batch, fcl.collides),
        ("collides pose by pose", one_by_one, fcl.collides),
    ):
        mine = partial(ours, "kdop")
        race(f"kdop, {name}", mine, "python-fcl", partial(peer, theirs), 1, per=POSES, repeats=3)
        race(f"kdop, {name}", mine, "tree", partial(ours, "tree"), None, per=POSES, repeats=3)


def kdop_parameters(fixed: Mesh, moving: Mesh, poses: Array) -> None:
    expected = carom.intersections(carom.Mesh(*fixed), carom.Mesh(*moving).at(poses)).pairs

    def measure(method: KDop) -> list[float]:
        a, b = carom.Mesh(*fixed), carom.Mesh(*moving)
        (build,) = best_times(lambda: carom.collides(a, b.at(poses[0]), method=method), repeats=1)
        query = partial(carom.intersections, a, b.at(poses), method=method)
        expect(query().pairs, expected, f"{method}")
        stats, (seconds,) = query().stats, best_times(query, repeats=3)
        counts = [
            x / POSES for x in (stats.volume_tests, stats.primitive_tests, stats.volume_updates)
        ]
        detail = "Nv {:.0f}, Np {:.0f}, Nu {:.0f}".format(*counts) + f", build {duration(build)}"
        name = f"k = {method.k}, {method.axis}, {method.split}"
        report(name, detail, duration(seconds / POSES))
        return counts

    counts = [measure(KDop(k)) for k in (6, 14, 18, 26)]
    finding("a larger k lowers Nv, Np and Nu", "", bool((np.diff(counts, axis=0) < 0).all()))
    for axis in ("least-sum", "least-max", "longest"):
        measure(KDop(axis=axis))
    measure(KDop(split="median"))


def hybrid_updates(mesh: Mesh) -> None:
    """Two copies that wave out of step. A time is that of the query after both have deformed.

    That of `tree` includes both calls of `update`, which is where it is refitted.
    """
    methods = {update: Hybrid(update) for update in ("bottom-up", "top-down", "hybrid")}
    phases = np.add.outer([3.0, 3.1, 3.2, 3.3], [0, 0.1])  # so close that no tree is built anew
    frames = [[workloads.waving(mesh[0], phase) for phase in both] for both in phases]
    (a, b), times = (carom.Mesh(vertices, mesh[1]) for vertices in frames[0]), {}

    def step(method: Method, frame: list[Array], shift: float) -> tuple[float, int, int]:
        placed, begun = b.at(position=[shift, 0, 0]), time.perf_counter()
        a.update(frame[0])
        b.update(frame[1])
        start = begun if method == Tree() else time.perf_counter()
        found = carom.intersections(a, placed, method=method)
        seconds = time.perf_counter() - start
        expect(found.pairs, carom.intersections(a, placed).pairs, f"{method}")
        return seconds, len(found), found.stats.volume_updates

    for contacts, shift in (("few", 0.56), ("some", 0.3), ("many", 0.0)):
        runs = {name: [] for name in [*methods, "tree"]}
        for _, name in itertools.product(range(REPEATS + 1), runs):
            runs[name].append([step(methods.get(name, Tree()), frame, shift) for frame in frames])
        for name, repeats in runs.items():
            times[contacts, name], pairs, updates = np.mean(repeats, axis=1).min(axis=0)
            detail = f"{pairs:,.0f} pairs" + (f", Nu {updates:,.0f}" if name in methods else "")
            report(f"{name}, {contacts} contacts", detail, duration(times[contacts, name]))
    for contacts, rival in (("few", "bottom-up"), ("many", "top-down")):
        ratio = times[contacts, rival] / times[contacts, "hybrid"]
        finding(f"hybrid beats {rival} on {contacts}", f"{ratio:.2f}×", ratio > CLEAR_WIN)


def against_brute(mesh: Mesh) -> None:
    """From arrays to pairs, so each method pays for what it builds. `brute` runs once."""
    pose = workloads.matrices((workloads.rotations(np.random.default_rng(0), 1), [[0.2, 0, 0]]))[0]

    def pairs(method: Method) -> Array:
        a, b = carom.Mesh(*mesh), carom.Mesh(*mesh)
        return carom.intersections(a, b.at(pose), method=method).pairs

    carom.intersections(*[carom.Mesh(*workloads.sheet(3))] * 2, method=Brute())
    start = time.perf_counter()
    expected, brute = pairs(Brute()), time.perf_counter() - start
    print(f"  two bunnies: {len(expected):,} pairs")
    for method in methods_serving(FACES_BETWEEN):
        if method != Brute():
            expect(pairs(method), expected, method.name)
            (seconds,) = best_times(partial(pairs, method))
            detail = f"{duration(seconds)}, brute {duration(brute)}"
            ratio = brute / seconds
            report(f"{method.name}, two bunnies", detail, f"{ratio:.0f}×", "≥ 100×", ratio >= 100)
