"""Rigid motions against python-fcl's continuous query, and against sampling with a margin."""

from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import expect, expect_close, race, report, two_threads
from benchmarks.parts_inputs import RADIUS, bush, shaft
from benchmarks.workloads import Array
from carom.cli.models import torus

MOTIONS, SAMPLES = 200, 400
FACETS, TURN, MARGIN = 1024, np.pi / 2, 0.005  # the margin is half the clearance of the shaft


def run() -> None:
    rings()
    shaft_in_bore()


def rings() -> None:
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


def shaft_in_bore() -> None:
    """A shaft of 4,096 faces makes a quarter turn in a bore that is 1% wider."""
    turning, bore = carom.Mesh(*shaft(FACETS)), carom.Mesh(*bush(FACETS))
    end = np.eye(4)
    end[:3, :3] = Rotation.from_rotvec([0, 0, TURN]).as_matrix()
    # No point strays further than the margin from where it is at the nearest of these times.
    times = np.linspace(0, 1, int(np.ceil(RADIUS * TURN / (2 * MARGIN))) + 1)

    def ours(end: Array = end) -> float:
        return carom.time_of_impact(bore, turning.at(np.eye(4)).moving_to(end))

    def sampled(end: Array = end) -> bool:
        path = turning.at(workloads.poses_along(np.eye(4), end, times))
        return carom.collides(bore, path, margin=MARGIN).any()

    astray = end.copy()
    astray[0, 3] = 2 * (1 - RADIUS)
    expect([ours(), sampled(), sampled(astray)], [np.inf, False, True], "the shaft turns freely")
    expect_close(ours(astray), 0.5, 0.01, "the time at which a stray shaft meets the bore")
    race("a shaft turns in its bore", ours, "sampling", sampled, 1, repeats=3)
