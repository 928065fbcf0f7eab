"""One small question at a time, against python-fcl on two spheres."""

from collections.abc import Callable
from typing import Any

import numpy as np

import carom
from benchmarks import peers_fcl, workloads
from benchmarks.harness import best_times, expect, expect_close, one_by_one, race, report_ratio
from carom.cli.models import sphere

CALLS = 500
RADIUS = 0.5


def run() -> None:
    """A query of two spheres includes placing one of them, in both libraries."""
    poses = workloads.convex_poses(CALLS)
    places, matrices = poses[1], workloads.matrices(poses)
    lengths, ball = np.linalg.norm(places, axis=1), carom.Sphere(RADIUS)
    gaps, placed = np.maximum(lengths - 2 * RADIUS, 0), [ball.at(pose) for pose in matrices]
    collide, distance, collide_placed, distance_placed = peers_fcl.two_balls_fcl(RADIUS, poses)
    for name, ours, theirs, target in (
        ("collides, two spheres", lambda x: carom.collides(ball, ball.at(x)), collide, 1.2),
        ("  already placed", lambda x: carom.collides(ball, x), collide_placed, None),
    ):
        job = one_by_one(ours, matrices if target else placed)
        expect([job(), theirs()], [gaps == 0] * 2, "collides")
        race(name, job, "python-fcl", theirs, target, per=CALLS)
    for name, ours, theirs, target in (
        ("distance, two spheres", lambda x: carom.distance(ball, ball.at(x)).distance, distance, 1),
        ("  already placed", lambda x: carom.distance(ball, x).distance, distance_placed, None),
    ):
        job = one_by_one(ours, matrices if target else placed)
        expect_close([job(), np.maximum(theirs(), 0)], [gaps] * 2, 1e-9, "distance")
        race(name, job, "python-fcl", theirs, target, per=CALLS)

    def over_collide(name: str, job: Callable[[], Any], limit: float) -> None:
        own, base = best_times(job, collide)
        report_ratio(f"{name} over fcl.collide", own / CALLS, base / CALLS, limit)

    vertices, faces = sphere(3)
    mesh, faceting = carom.Mesh(vertices * 0.4, faces), 0.002
    job = one_by_one(
        lambda ray: carom.raycast(mesh, *ray).distance, zip(places, -places, strict=True)
    )
    expect_close(np.ravel(job()), lengths - 0.4, faceting, "one ray")
    over_collide("one ray", job, 2)
    job = one_by_one(lambda point: carom.closest_points(mesh, point).distance, places[:, None])
    expect_close(np.ravel(job()), lengths - 0.4, faceting, "one point")
    over_collide("one point", job, 2)

    job = one_by_one(ball.at, matrices)
    expect_close([carom.distance(ball, other).distance for other in job()], gaps, 1e-9, "at")
    over_collide("at", job, 2)
    ends = workloads.matrices((poses[0][::-1], -places))
    job = one_by_one(lambda way: way[0].moving_to(way[1]), zip(placed, ends, strict=True))
    times = [carom.time_of_impact(ball, motion) for motion in job()]
    expect_close(times, gaps / (2 * lengths), 1e-4, "moving_to")
    over_collide("moving_to", job, 2)

    vertices, faces = workloads.TETRAHEDRON
    job = one_by_one(lambda corners: carom.Mesh(corners, faces), vertices + places[:, None])
    inside = [carom.contains(*pair)[0] for pair in zip(job(), places[:, None], strict=True)]
    expect(inside, [True] * CALLS, "small meshes hold their centres")
    over_collide("a Mesh of four faces", job, 10)
