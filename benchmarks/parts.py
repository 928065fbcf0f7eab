"""Three shafts in their bushes: slanted against upright, fine against coarse, and python-fcl."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import best_times, expect, expect_close, race, ratio_at_most, report_ratio
from benchmarks.parts_inputs import (
    HALF_LENGTH,
    RADIUS,
    bush,
    clearance,
    laid_out,
    shaft,
    side_by_side,
)
from benchmarks.workloads import Array

# Facets round a part. The three shafts have 12 faces for each, and the bushes 24.
COARSE, MEDIUM, FINE = 250, 600, 2500
FAN = 3000  # faces of the smaller fan
POINTS = 1000  # or rays, for each shaft
SLANTED = workloads.rotations(np.random.default_rng(0), 3)
UPRIGHT = np.tile(np.eye(3), (3, 1, 1))
# A little more than the clearance, and toward no vertex, so that rounding decides no pair.
PUSH = 0.011 * np.array([np.cos(1), np.sin(1), 0])

Job = Callable[[], Any]


def run() -> None:
    against_fcl()
    slanted, upright = Parts(FINE, SLANTED), Parts(FINE, UPRIGHT)
    coarse = Parts(COARSE, SLANTED)
    for query in QUERIES:
        jobs = [query(parts) for parts in (slanted, upright, coarse)]
        own, if_upright, if_coarse = best_times(*jobs, repeats=3)
        report_ratio(f"{query.__name__}, slanted", own, if_upright, 2)
        report_ratio("  ten times the faces", own, if_coarse, 13)
    for name, query in (("contacts", fan_contacts), ("impacts", fan_impacts)):
        ratio_at_most(f"{name}, ten times the fan", query(10 * FAN), query(FAN), 13)


class Parts:
    """The shafts in their bushes, and the same shafts pushed into the walls of the bores."""

    def __init__(self, facets: int, turns: Array) -> None:
        self.facets, self.turns = facets, turns
        vertices, faces = shaft(facets)
        self.arrays = side_by_side((vertices, faces), turns), side_by_side(bush(facets), turns)
        self.shafts, self.bushes = (carom.Mesh(*arrays) for arrays in self.arrays)
        self.pushed = carom.Mesh(*side_by_side((vertices + PUSH, faces), turns))
        self.faceting = 1 - np.cos(np.pi / facets) + 1e-12  # how far a facet is from the cylinder

    def expect_each(self, found: Array, expected: Array, error: float, what: str) -> None:
        expect_close(found, np.tile(expected, len(self.turns)), error, what)

    def expect_as_upright(self, query: Callable[[carom.Mesh, carom.Mesh], Array]) -> None:
        """The pushed shafts and their bushes must have the pairs that they have upright."""
        upright = Parts(self.facets, UPRIGHT)
        expected = query(upright.pushed, upright.bushes)
        expect(len(expected) > self.facets / 10, True, "the pushed shafts reach the bushes")
        expect(query(self.pushed, self.bushes), expected, "pairs")


def against_fcl() -> None:
    parts, still = Parts(MEDIUM, SLANTED), (UPRIGHT[:1], np.zeros((1, 3)))
    fcl = peers_fcl.RigidFcl(*parts.arrays)
    expect(fcl.collides(still), [False], "python-fcl's collide")
    expect_close(fcl.distances(still), clearance(MEDIUM), 1e-9, "python-fcl's distance")
    race("collides", collides(parts), "python-fcl", partial(fcl.collides, still), 3)
    race("distance", distance(parts), "python-fcl", partial(fcl.distances, still), 2)


# ---- Each of these checks the answer of a query, and returns the job to time.
def building(parts: Parts) -> Job:
    def job() -> list[bool]:
        return [carom.Mesh(*arrays).solid for arrays in parts.arrays]

    expect(job(), [True, True], "the parts are solid")
    return job


def update(parts: Parts) -> Job:
    mesh = carom.Mesh(*parts.arrays[0])
    for source, hit in ((parts.pushed, True), (parts.shafts, False)):
        mesh.update(source.vertices)
        expect(carom.collides(mesh, parts.bushes), hit, "collides after an update")
    return lambda: [mesh.update(source.vertices) for source in (parts.pushed, parts.shafts)]


def collides(parts: Parts) -> Job:
    job = partial(carom.collides, parts.shafts, parts.bushes)
    expect([job(), carom.collides(parts.pushed, parts.bushes)], [False, True], "collides")
    return job


def intersections(parts: Parts) -> Job:
    parts.expect_as_upright(lambda a, b: carom.intersections(a, b).pairs)
    return partial(carom.intersections, parts.pushed, parts.bushes)


def distance(parts: Parts) -> Job:
    job = partial(carom.distance, parts.shafts, parts.bushes)
    expect_close(job().distance, clearance(parts.facets), 1e-9, "distance")
    return job


def self_intersections(parts: Parts) -> Job:
    a, b = parts.pushed, parts.bushes
    faces = np.vstack([a.faces, b.faces + len(a.vertices)])
    job = partial(carom.self_intersections, carom.Mesh(np.vstack([a.vertices, b.vertices]), faces))
    expect(job().pairs, carom.intersections(a, b).pairs + [0, len(a.faces)], "self_intersections")
    return job


def contacts(parts: Parts) -> Job:
    """Within a quarter of a facet's width, so that the pairs grow no faster than the faces."""
    near = partial(carom.contacts, within=np.pi / parts.facets / 2)
    parts.expect_as_upright(lambda a, b: near(a, b).vertices)
    return partial(near, parts.pushed, parts.bushes)


def _expect_first_touch(parts: Parts, time: float) -> None:
    """The push closes the clearance first at the facet that faces it most squarely."""
    angles = (np.arange(parts.facets) + 0.5) * 2 * np.pi / parts.facets
    exact = clearance(parts.facets) / (PUSH[:2] @ [np.cos(angles), np.sin(angles)]).max()
    expect(exact - 0.01 < time <= exact, True, f"{time} is just before {exact}")


def impacts(parts: Parts) -> Job:
    job = partial(carom.impacts, parts.shafts.moving_to(parts.pushed.vertices), parts.bushes)
    _expect_first_touch(parts, job().time.min())
    return job


def time_of_impact(parts: Parts) -> Job:
    job = partial(carom.time_of_impact, parts.shafts.moving_to(parts.pushed.vertices), parts.bushes)
    _expect_first_touch(parts, job())
    return job


def _points_around(parts: Parts) -> tuple[Array, Array]:
    """Points in and around each shaft, and for one shaft their signed distances from its cylinder.

    Those that are too near the surface for the facets and the cylinder to agree are left out.
    """
    points = np.random.default_rng(0).uniform(-1, 1, (POINTS, 3)) * [1.5, 1.5, 5.5]
    beyond = np.c_[np.hypot(*points.T[:2]) - RADIUS, np.abs(points[:, 2]) - HALF_LENGTH]
    signed = np.hypot(*np.maximum(beyond, 0).T) + np.minimum(beyond.max(axis=1), 0)
    clear = np.abs(signed) > parts.faceting
    return laid_out(points[clear], parts.turns), signed[clear]


def closest_points(parts: Parts) -> Job:
    points, signed = _points_around(parts)
    job = partial(carom.closest_points, parts.shafts, points)
    parts.expect_each(job().distance, np.abs(signed), parts.faceting, "closest_points")
    return job


def contains(parts: Parts) -> Job:
    points, signed = _points_around(parts)
    job = partial(carom.contains, parts.shafts, points)
    expect(job(), np.tile(signed < 0, len(parts.turns)), "contains")
    return job


def raycast(parts: Parts) -> Job:
    """From 2 off the axis toward it, each ray at a slope of its own."""
    angle, height, slope = np.random.default_rng(0).uniform(-1, 1, (3, POINTS))
    outward = np.c_[np.cos(np.pi * angle), np.sin(np.pi * angle)]
    origins = laid_out(np.c_[2 * outward, 3 * height], parts.turns)
    directions = laid_out(np.c_[-outward, slope], parts.turns, spacing=0)
    job = partial(carom.raycast, parts.shafts, origins, directions)
    expected = (2 - RADIUS) * np.hypot(1, slope)
    parts.expect_each(job().distance, expected, 2 * parts.faceting, "raycast")
    return job


QUERIES = [
    building,
    update,
    collides,
    intersections,
    distance,
    self_intersections,
    contacts,
    impacts,
    time_of_impact,
    closest_points,
    contains,
    raycast,
]


def fan_contacts(faces: int) -> Job:
    """A vertex of the rim is near two faces, and its edge near two spokes and the next but one."""
    job = partial(carom.contacts, carom.Mesh(*workloads.cone(faces, 1)), within=3 * np.pi / faces)
    expect(len(job()), 5 * faces, "contacts of a fan")
    return job


def fan_impacts(faces: int) -> Job:
    """The apex sinks, while a vertex of the rim goes 0.9 of the way to the next."""
    start, triangles = workloads.cone(faces, 1)
    end = start * [1, 1, 0.5]
    end[0] += 0.9 * (start[1] - start[0])
    motion, quarter_edge = carom.Mesh(start, triangles).moving_to(end), np.pi / faces / 2
    job = partial(carom.impacts, motion, min_distance=quarter_edge)
    expect_close(job().time.min(), 0.75 / 0.9, 0.03, "the first impact in a fan")
    return job
