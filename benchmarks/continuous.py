"""Contacts and continuous collision against ipctk, and the public ground truth."""

import time
from functools import partial
from typing import Any

import numpy as np

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import (
    Motion,
    aligned_sheets,
    ccd_queries,
    hair,
    rolled_cloth,
    swarm,
)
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
from benchmarks.peers_ipctk import Simulated, contacts_ipctk, tight_step_ipctk
from benchmarks.workloads import Array
from carom import contacts, impacts, time_of_impact

WITHIN, HAIR_RADIUS = 0.02, 0.0005
SWARM_BEGINNING = 0.03  # of the step; the first impact is within it


def run() -> None:
    near_pairs("rolled_cloth", rolled_cloth(), WITHIN, 6)
    step("rolled_cloth", rolled_cloth(), (0.828, 0.8285853), 10)
    small_solver("1,000 faces", rolled_cloth(24, turns=2), 0.03, 0.0)
    small_solver("500 strands", hair(), 0.01, HAIR_RADIUS)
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


def near_pairs(name: str, motion: Motion, within: float, target: float) -> None:
    vertices, _, faces = motion
    cloth = carom.Mesh(vertices, faces)
    expect_contacts(contacts(cloth, within=within), vertices, faces, within)

    def ours() -> carom.Contacts:
        return contacts(carom.Mesh(vertices, faces, workers=1), within=within, workers=1)

    def theirs() -> int:
        return Simulated(vertices, faces).collisions(vertices, within)

    race(f"contacts, {name}", ours, "ipctk", theirs, target)
    two_threads("contacts", lambda workers: contacts(cloth, within=within, workers=workers))


def expect_contacts(found: carom.Contacts, vertices: Array, faces: Array, within: float) -> None:
    vertex_face, edge_edge = contacts_ipctk(vertices, faces, within)
    expect(len(edge_edge) > 0, True, "there are contacts")
    expect(found.pairs[found.kind == found.VERTEX_FACE], vertex_face, "vertex-face contacts")
    expect(found.vertices[found.kind == found.EDGE_EDGE], edge_edge, "edge-edge contacts")


def small_solver(name: str, motion: Motion, within: float, radius: float) -> None:
    """Each query from arrays, and as a solver asks it, who keeps the shape and updates it."""
    start, end, faces = motion

    def built() -> Any:
        if faces.shape[1] == 2:
            return carom.Curves(start, faces, radius=radius, workers=1)
        return carom.Mesh(start, faces, workers=1)

    def updated() -> Any:
        return shape.update(start, workers=1) or shape

    shape, peer = built(), Simulated(start, faces, 2 * radius)
    expect_contacts(contacts(shape, within=within), start, faces, within + 2 * radius)
    found = time_of_impact(shape.moving_to(end))
    for gap, is_met in ((2 * radius, False), (2 * radius + 1e-5, True)):
        near = contacts_ipctk(start + found * (end - start), faces, gap)
        expect(any(map(len, near)), is_met, f"{name}: ipctk's contacts within {gap} at the impact")
    expect(0 < peer.step(start, end) < found < 1, True, f"{name}: ipctk's step is safe")
    for how, ours, theirs in (
        ("from arrays", built, partial(Simulated, start, faces, 2 * radius)),
        ("updated", updated, lambda: peer),
    ):
        race(
            f"contacts, {name}, {how}",
            lambda ours=ours: contacts(ours(), within=within, workers=1),
            "ipctk",
            lambda theirs=theirs: theirs().collisions(start, within),
            5,
            repeats=20,
        )
        race(
            f"time of impact, {name}, {how}",
            lambda ours=ours: time_of_impact(ours().moving_to(end), workers=1),
            "ipctk",
            lambda theirs=theirs: theirs().step(start, end),
            5,
            repeats=20,
        )


def step(name: str, motion: Motion, expected: tuple[float, float], target: float) -> None:
    expect(expected[0] < from_arrays(motion) < expected[1], True, f"{name} within {expected}")
    ours = partial(from_arrays, motion)

    def theirs() -> float:
        return Simulated(motion[0], motion[2]).step(*motion[:2])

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
