"""Probes of large scenes and of many shells, and crowds: only what is near may cost."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import (
    at_most,
    best_times,
    expect,
    expect_close,
    one_by_one,
    race,
    ratio_at_most,
)
from benchmarks.workloads import Array

MANY, FEW = 100_000, 1000
PROBES, EDITS = 100, 20
BALL = carom.Sphere(0.5)
STEP = np.array([2.0, 3.0, 6.0])  # the direction of every ray, and the way of every motion
GROWTH = 3  # the most that 100 times the bodies may cost, for their deeper tree and cache misses

Job = Callable[[], Any]


def run() -> None:
    many, few = Balls(MANY), Balls(FEW)
    fcl = peers_fcl.BallsFcl(many.centres, BALL.radius)
    probes(many, few, fcl)
    corners(many, few, fcl)
    edits(many)
    ratio_at_most("a probe, 100,000 shells against 1,000", shells(MANY), shells(FEW), GROWTH)
    crowds()


class Balls:
    """Balls at one density in a cube, the first of them at its corner, and places to probe."""

    def __init__(self, count: int) -> None:
        rng, side = np.random.default_rng(0), 3 * count ** (1 / 3)
        self.centres = np.vstack([np.zeros(3), rng.uniform(1, side, (count - 1, 3))])
        self.places = rng.uniform(1, side, (PROBES, 3))
        self.gaps = np.maximum(cKDTree(self.centres).query(self.places)[0] - 2 * BALL.radius, 0)
        self.scene = _scene_of(self.centres)

    def crossings(self, radius: float) -> Array:
        """For each place, the least multiple of `STEP` after which a centre is `radius` away."""
        found = []
        for place in self.places:
            offsets = (self.centres - place) / np.linalg.norm(STEP)
            middles = offsets @ STEP / np.linalg.norm(STEP)
            squares = middles**2 - (offsets**2).sum(axis=1) + radius**2 / (STEP @ STEP)
            roots = middles[squares > 0] + np.outer([-1, 1], np.sqrt(squares[squares > 0]))
            found.append(roots[roots > 0].min(initial=np.inf))
        return np.array(found)


def _scene_of(centres: Array) -> carom.Scene:
    scene = carom.Scene()
    for centre in centres:
        scene.add(BALL.at(position=centre))
    return scene


def probes(many: Balls, few: Balls, fcl: peers_fcl.BallsFcl) -> None:
    ours = one_by_one(lambda x: carom.collides(many.scene, BALL.at(position=x)), many.places)
    theirs = one_by_one(fcl.collides, many.places)
    expect([ours(), theirs()], [many.gaps == 0] * 2, "probes")
    race("collides, a probe among 100,000", ours, "python-fcl", theirs, 1, per=PROBES)
    ours = one_by_one(
        lambda x: carom.distance(many.scene, BALL.at(position=x)).distance, many.places
    )
    theirs = one_by_one(fcl.distance, many.places)
    expect_close([ours(), theirs()], [many.gaps] * 2, 1e-9, "distances of probes")
    race("distance, a probe among 100,000", ours, "python-fcl", theirs, 1, per=PROBES)
    for name, query in (("a ray", rays), ("an impact", motions)):
        ratio_at_most(f"{name}, 100,000 against 1,000", query(many), query(few), GROWTH)


def rays(balls: Balls) -> Job:
    job = one_by_one(lambda x: carom.raycast(balls.scene, x, STEP).distance, balls.places)
    expected = balls.crossings(BALL.radius) * np.linalg.norm(STEP)
    expect_close(np.ravel(job()), expected, 1e-6, "rays")
    return job


def motions(balls: Balls) -> Job:
    ways = [BALL.at(position=x).moving_to(position=x + STEP) for x in balls.places]
    job = one_by_one(partial(carom.time_of_impact, b=balls.scene, tolerance=1e-6), ways)
    expected = np.where(balls.gaps > 0, balls.crossings(2 * BALL.radius), 0)
    expect_close(job(), np.where(expected <= 1, expected, np.inf), 1e-4, "times of impact")
    return job


def corners(many: Balls, few: Balls, fcl: peers_fcl.BallsFcl) -> None:
    """Each scene against its mirror image, which only the ball at the corner touches."""

    def touching(balls: Balls) -> Job:
        image = _scene_of(-0.5 - balls.centres)
        job = partial(carom.collides, balls.scene, image)
        for place, hit in ((-1, False), (-0.5, True)):
            image.move(_pose(np.full(3, place)), 0)
            expect(job(), hit, "two scenes")
        return job

    ours = touching(many)
    theirs = partial(fcl.meets, peers_fcl.BallsFcl(-0.5 - many.centres, BALL.radius))
    expect(theirs(), True, "two managers")
    race("two scenes that touch at a corner", ours, "python-fcl", theirs, None)
    ratio_at_most("  100,000 bodies against 1,000", ours, touching(few), GROWTH)


def _pose(position: Array) -> Array:
    return workloads.matrices((np.eye(3)[None], position))[0]


def edits(balls: Balls) -> None:
    """Each edit fills or empties a free place, and the probe there must see it."""
    scene, free, added = balls.scene, balls.places[balls.gaps > 0][:EDITS], []
    vertices, faces = workloads.TETRAHEDRON
    member, stranger = carom.Mesh(vertices - 9, faces), carom.Mesh(vertices, faces)
    scene.add(member)

    def edited(edit: Callable[[Any], Any], values: Any, places: Array = free) -> Job:
        def probe(row: tuple[Any, Array]) -> bool:
            edit(row[0])
            return carom.collides(scene, BALL.at(position=row[1]))

        return one_by_one(probe, zip(values, places, strict=True))

    # The last step of each job empties the place again, so that the jobs can take turns.
    away = np.vstack([free[:-1], [-9, -9, -9]])
    filled, empty = np.arange(len(free)) < len(free) - 1, np.zeros(len(free), bool)
    cases = {
        "add": (edited(lambda x: added.append(scene.add(BALL.at(position=x))), free), ~empty),
        "remove": (edited(lambda _: scene.remove(added.pop(0)), free), empty),
        "move": (edited(lambda pose: scene.move(pose, 0), map(_pose, away)), filled),
        "update": (edited(member.update, vertices + away[:, None]), filled),
        "update elsewhere": (edited(stranger.update, vertices + away[:, None]), empty),
    }
    for name, (job, expected) in cases.items():
        expect(job(), expected, f"probes after {name}")
    for name, seconds in zip(cases, best_times(*(job for job, _ in cases.values())), strict=True):
        at_most(f"{name}, and a probe", seconds / len(free), 1e-4)


def shells(count: int) -> Job:
    """Tetrahedra on a lattice. A small one is by turns inside one of them and between them."""
    rng, side = np.random.default_rng(0), int(np.ceil(count ** (1 / 3)))
    centres = 3.0 * np.indices((side,) * 3).reshape(3, -1).T[:count]
    mesh, (vertices, faces) = carom.Mesh(*workloads.tetrahedra(centres)), workloads.TETRAHEDRON
    probe, inside = carom.Mesh(vertices / 10, faces), np.arange(PROBES) % 2 == 0
    places = rng.choice(centres, PROBES) + np.where(inside, 0, 1.5)[:, None]
    job = one_by_one(lambda x: carom.collides(mesh, probe.at(position=x)), places)
    expect(job(), inside, "probes among shells")
    return job


def crowds() -> None:
    """Boxes that all overlap, in one group or ten, against as many spread out in none."""
    spread = np.hstack(workloads.boxes_uniform(MANY))
    rng, rows = np.random.default_rng(0), np.arange(MANY)
    crowd = rng.uniform(0, 0.4, (MANY, 6)) + [-9, -9, -9, -8, -8, -8]
    among_spread = carom.box_pairs(spread[: MANY // 2])
    mixed = np.vstack([spread[: MANY // 2], crowd[MANY // 2 :]])
    for name, boxes, groups, expected in (
        ("one crowd", crowd, np.zeros(MANY, int), among_spread[:0]),
        ("ten crowds", crowd + 2 * (rows % 10)[:, None], rows % 10, among_spread[:0]),
        ("a crowd among others", mixed, np.where(rows < MANY // 2, -1, 0), among_spread),
    ):
        job = partial(carom.box_pairs, boxes, groups=groups)
        expect(job(), expected, name)
        ratio_at_most(f"box_pairs, {name}", job, partial(carom.box_pairs, spread), 4)
