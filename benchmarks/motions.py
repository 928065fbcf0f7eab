"""Rigid motions against python-fcl's continuous query, and the hits that it misses."""

from functools import partial

import numpy as np

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import expect, race, report, two_threads
from benchmarks.workloads import Array
from carom.cli.models import torus

MOTIONS, SAMPLES = 200, 400


def run() -> None:
    """A thin ring flies past another, turning as it goes."""
    vertices, faces = torus(32)
    thin = vertices * [1, 1, 0.1], faces
    ring, fcl, rng = carom.Mesh(*thin), peers_fcl.RigidFcl(thin, thin), np.random.default_rng(0)
    starts = workloads.rotations(rng, MOTIONS), rng.normal(size=(MOTIONS, 3)) + [0, 0, 4]
    ends = workloads.rotations(rng, MOTIONS), rng.normal(size=(MOTIONS, 3)) - [0, 0, 4]

    def ours(workers: int = 1) -> Array:
        motion = ring.at(workloads.matrices(starts)).moving_to(workloads.matrices(ends))
        return carom.time_of_impact(ring, motion, workers=workers)

    times = ours()
    firsts, lasts = workloads.matrices(starts), workloads.matrices(ends)
    for start, end, time in zip(firsts, lasts, times, strict=True):
        path = ring.at(workloads.poses_along(start, end, np.linspace(0, min(time, 1), SAMPLES)))
        gaps = carom.distance(ring, path, max_distance=1e-5).distance
        expect(gaps.min() > 0, True, "clear until the time")
        expect(gaps[-1] <= 1e-5, time <= 1, "close at the time")
    sampled = partial(fcl.impacts, starts, ends)
    race("time of impact, rigid", ours, "python-fcl", sampled, None, per=MOTIONS, repeats=2)
    hits, theirs = times <= 1, np.array(sampled())
    missed, late = hits & (theirs > 1), hits & (theirs <= 1) & (theirs > times + 1e-3)
    early = theirs < np.minimum(times, 1) - 1e-3
    detail = f"by over 0.001, {late.sum()} late and {early.sum()} early"
    report("  hits that python-fcl misses", detail, f"{missed.sum()}/{hits.sum()}")
    two_threads("time of impact, rigid", ours)
