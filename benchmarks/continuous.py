"""Contacts and continuous collision against ipctk, and the public ground truth."""

import time
from functools import partial

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import Motion, aligned_sheets, ccd_queries, rolled_cloth, swarm
from benchmarks.harness import (
    at_most,
    best_times,
    duration,
    expect,
    expect_close,
    has_data,
    race,
    ratio_at_most,
    report,
    two_threads,
)
from benchmarks.peers_ipctk import collisions_ipctk, contacts_ipctk, step_ipctk, tight_step_ipctk
from carom import contacts, impacts, time_of_impact

WITHIN = 0.02
SWARM_BEGINNING = 0.03  # of the step; the first impact is within it


def run() -> None:
    near_pairs()
    step("rolled_cloth", rolled_cloth(), (0.828, 0.8285853), 8)
    exact_step()
    exact_on_the_rims()
    crossing_the_scene()
    if has_data("cloth_ball and the ground truth"):
        (start, faces), (end, _) = map(workloads.load_mesh, ("cloth_ball92", "cloth_ball93"))
        step("cloth_ball", (start, end, faces), (0, 7.492069e-6), 10)
        for kind, allowed in (("vertex-face", 78), ("edge-edge", 127)):
            ground_truth(kind, allowed)
            exact_ground_truth(kind)


def from_arrays(motion: Motion) -> float:
    start, end, faces = motion
    return time_of_impact(carom.Mesh(start, faces, workers=1).moving_to(end), workers=1)


def crossing_the_scene() -> None:
    """ipctk cannot list the candidates of the whole step, so it checks the beginning of it."""
    start, end, faces = motion = swarm()
    found = from_arrays(motion)
    expect(0 < found < SWARM_BEGINNING, True, "the swarm's impact comes early")
    share = tight_step_ipctk(start, start + SWARM_BEGINNING * (end - start), faces)
    expect_close(found / (SWARM_BEGINNING * share), 1, 0.001, "the swarm's time over ipctk's")
    at_most("100,000 faces cross the scene", *best_times(partial(from_arrays, motion)), 1)


def near_pairs() -> None:
    vertices, _, faces = rolled_cloth()
    cloth = carom.Mesh(vertices, faces)
    found = contacts(cloth, within=WITHIN)
    vertex_face, edge_edge = contacts_ipctk(vertices, faces, WITHIN)
    expect(found.pairs[found.kind == found.VERTEX_FACE], vertex_face, "vertex-face contacts")
    expect(found.vertices[found.kind == found.EDGE_EDGE], edge_edge, "edge-edge contacts")

    def ours() -> carom.Contacts:
        return contacts(carom.Mesh(vertices, faces, workers=1), within=WITHIN, workers=1)

    theirs = partial(collisions_ipctk, vertices, faces, WITHIN)
    race("contacts, rolled_cloth", ours, "ipctk", theirs, 5)
    two_threads("contacts", lambda workers: contacts(cloth, within=WITHIN, workers=workers))


def step(name: str, motion: Motion, expected: tuple[float, float], target: float) -> None:
    expect(expected[0] < from_arrays(motion) < expected[1], True, f"{name} within {expected}")
    ours, theirs = partial(from_arrays, motion), partial(step_ipctk, *motion)
    expect(0 < theirs() < expected[1], True, f"{name}: ipctk's step is safe")
    race(f"time of impact, {name}", ours, "ipctk", theirs, target)
    moving = carom.Mesh(motion[0], motion[2]).moving_to(motion[1])
    two_threads(name, lambda workers: time_of_impact(moving, workers=workers))
    expect(expected[0] < impacts(moving).time.min() < expected[1], True, f"{name}: its impacts")
    two_threads("its impacts", lambda workers: impacts(moving, workers=workers))


def exact_step() -> None:
    start, end, faces = rolled_cloth()
    moving = carom.Mesh(start, faces).moving_to(end)
    expect(time_of_impact(moving, exact=True), time_of_impact(moving), "the exact time")
    expect(impacts(moving, exact=True).time, impacts(moving).time, "the exact impacts")
    for query in (time_of_impact, impacts):
        plain = partial(query, moving, workers=1)
        name = f"exact {query.__name__}, rolled_cloth"
        ratio_at_most(name, partial(plain, exact=True), plain, 1.2)


def exact_on_the_rims() -> None:
    """The worst case: every impact is on the rim of an element, so integers settle them all."""
    start, end, faces = aligned_sheets()
    job = partial(impacts, carom.Mesh(start, faces).moving_to(end), exact=True, workers=1)
    found = job()
    expect(found.time, job(exact=False).time, "the exact impacts of aligned sheets")
    (seconds,) = best_times(job)
    report("exact impacts, aligned sheets", f"each of {len(found)}", duration(seconds / len(found)))


def exact_ground_truth(kind: str) -> None:
    start, end, truth = ccd_queries(kind)
    test = partial(getattr(carom.elementary, kind.replace("-", "_")), exact=True, workers=1)
    for scale in (1, 2.0**-20, 2.0**20):
        expect(test(start * scale, end * scale) < np.inf, truth, f"exact {kind} at scale {scale}")
    (seconds,) = best_times(partial(test, start, end))
    at_most(f"{kind}, mean exact query", seconds / len(start), 20e-6)


def ground_truth(kind: str, allowed: int) -> None:
    start, end, truth = ccd_queries(kind)
    test = partial(getattr(carom.elementary, kind.replace("-", "_")), workers=1)
    hits = test(start, end) < np.inf
    expect(truth.any() and hits[truth].all(), True, f"no {kind} miss")
    alarms = int((hits & ~truth).sum())
    report(f"{kind}, false alarms", "", str(alarms), f"≤ {allowed}", alarms <= allowed)
    at_most(f"{kind}, mean query", best_times(partial(test, start, end))[0] / len(start), 50e-6)
    slowest = 0.0
    for row in range(len(start)):
        began = time.perf_counter()
        test(start[row : row + 1], end[row : row + 1])
        slowest = max(slowest, time.perf_counter() - began)
    at_most(f"{kind}, slowest query", slowest, 0.02)
