"""Ctrl-C stops a long query within two seconds."""

import signal
import threading
import time
from functools import partial

import numpy as np
import pytest

import carom
from carom.cli.models import torus


def ring(long):
    return carom.Mesh(*torus(150 if long else 8))


def pile(long):
    return carom.Mesh(np.eye(3), np.tile([0, 1, 2], (50_000 if long else 8, 1)))


def repeated(row, long):
    return np.tile(row, (200_000 if long else 8, 1))


def above(mesh):
    return mesh.at(position=[1, 1, 1])


def crowd(long, place):
    scene, ball = carom.Scene(), carom.Sphere(1).at(position=[place] * 3)
    for _ in range(8000 if long else 2):
        scene.add(ball)
    return scene


def drifting(mesh):
    return mesh.moving_to(mesh.vertices * 1.01)


# Each gives a query that only compiles, or if `long` one that would run for many seconds.
QUERIES = {
    "box_pairs": lambda long: partial(carom.box_pairs, repeated([0] * 6, long), touching=False),
    "sphere_pairs": lambda long: partial(
        carom.sphere_pairs, repeated([0] * 3, long), 0, touching=False
    ),
    "neighbors": lambda long: partial(carom.neighbors, repeated([0] * 3, long), 0),
    "collides": lambda long: partial(
        carom.collides, pile(long), pile(long).at(position=[1e-3] * 3), method="brute"
    ),
    "intersections": lambda long: partial(carom.intersections, pile(long), pile(long)),
    "self_intersections": lambda long: partial(
        carom.self_intersections, pile(long), method="brute"
    ),
    "one distance": lambda long: partial(carom.distance, pile(long), above(pile(long))),
    "one margin": lambda long: partial(
        carom.collides, pile(long), above(pile(long)), margin=3**0.5 * (1 - 1e-10), workers=2
    ),
    "one rigid motion": lambda long: partial(
        carom.time_of_impact, pile(long), above(pile(long)).moving_to(position=[-1] * 3)
    ),
    "rigid motions on threads": lambda long: partial(
        carom.time_of_impact,
        pile(long),
        above(pile(long)).moving_to(position=[[-1] * 3] * 8),
        workers=2,
    ),
    "distance between scenes": lambda long: partial(
        carom.distance, crowd(long, 0), crowd(long, 1.9)
    ),
    **{
        query.__name__: lambda long, query=query: partial(
            query, pile(long), repeated([0.2] * 3, long)
        )
        for query in (carom.contains, carom.signed_distance, carom.closest_points)
    },
    "raycast": lambda long: partial(
        carom.raycast, pile(long), repeated([0.2] * 3, long), [1, 1, 1]
    ),
    "costly points after cheap ones": lambda long: partial(
        carom.contains,
        pile(long),
        np.vstack([np.full((5000, 3), 9.0), repeated([0.2] * 3, long)]),
        workers=1,
    ),
    "distance": lambda long: partial(
        carom.distance, ring(long), ring(long).at(position=repeated([0, 0, 1], long))
    ),
    "one depth": lambda long: partial(carom.penetration, pile(long), pile(long)),
    "depths": lambda long: partial(
        carom.penetration, ring(long), ring(long).at(position=repeated([0.1] * 3, long))
    ),
    "contacts": lambda long: partial(carom.contacts, ring(long), within=1e-9, method="brute"),
    "time_of_impact": lambda long: partial(
        carom.time_of_impact, drifting(ring(long)), method="brute"
    ),
    "DistanceField": lambda long: partial(
        carom.DistanceField, ring(long), resolution=500 if long else 4
    ),
}


def clocks():
    """A busy machine stretches the first, and many threads the second."""
    return np.array([time.monotonic(), time.process_time()])


def assert_interruptible(prepare):
    prepare(False)()
    query, sent = prepare(True), []

    def press():
        sent.append(clocks())
        signal.raise_signal(signal.SIGINT)

    timer, handler = (
        threading.Timer(0.1, press),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            query()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert min(clocks() - sent[0]) < 2


@pytest.mark.parametrize("name", QUERIES)
def test_ctrl_c(name):
    assert_interruptible(QUERIES[name])
