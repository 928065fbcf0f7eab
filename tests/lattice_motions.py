"""Seeded motions of four points, (2, n, 4, 3), of the kinds that are hard to decide."""

import numpy as np

TILT = np.array([[1, 2, -1], [3, 0, 2], [0, 1, 1]])  # keeps a lattice whole, but off the axes


def anywhere(rng, count):
    return rng.integers(-2, 3, (2, count, 4, 3))


def in_a_level_plane(rng, count):
    return rng.integers(-4, 5, (2, count, 4, 3)) * [1, 1, 0]


def in_a_tilted_plane(rng, count):
    return in_a_level_plane(rng, count) @ TILT


def in_a_turning_plane(rng, count):
    """The points slide along x, in the plane of that axis and of an arm that swings."""
    x, arm = rng.integers(-4, 5, (2, count, 4, 1)), rng.integers(-3, 4, (count, 4, 1))
    return x * [1, 0, 0] + arm * rng.integers(-2, 3, (2, count, 1, 3))


def on_one_line(rng, count):
    return rng.integers(-4, 5, (2, count, 4, 1)) * TILT[0]


def parallel(rng, count):
    """The first two points stay parallel to the last two, in a direction that turns."""
    motions, direction = rng.integers(-1, 2, (2, count, 4, 3)), anywhere(rng, count)[:, :, :1]
    motions[:, :, 1::2] = motions[:, :, ::2] + rng.integers(-2, 3, (count, 2, 1)) * direction
    return motions


def collapsed(rng, count):
    """Some points are the same as others all the way."""
    copies = rng.choice([[0, 1, 2, 2], [0, 0, 2, 3], [0, 1, 1, 1], [0, 0, 2, 2]], count)
    motions = rng.integers(-1, 2, (2, count, 4, 3)) * [1, 1, 0] @ TILT
    return np.take_along_axis(motions, copies[None, :, :, None], axis=2)


def collapsing(rng, count):
    """All four points are on one line half way."""
    middle, velocity = on_one_line(rng, count)[0], anywhere(rng, count)[0]
    return np.array([middle - velocity, middle + velocity])


def on_the_rim(rng, count):
    """Only the second point leaves the plane, so impacts are on a rim, at irrational times too."""
    motions = in_a_level_plane(rng, count)
    motions[:, :, 1, 2] = rng.integers(1, 4, (2, count)) * rng.choice([-1, 1], (2, count))
    return motions @ TILT


def double_roots(rng, count):
    """At the time 1/3 the points come into one plane, and the volume has no slope."""
    start, end = motions = rng.integers(-1, 2, (2, 1000 * count, 4, 3))
    sides, rates = (x[:, 1:] - x[:, :1] for x in (2 * start + end, end - start))
    cofactors = np.cross(np.roll(sides, -1, axis=1), np.roll(sides, -2, axis=1))
    volume, slope = ((cofactors * x).sum(axis=(1, 2)) for x in (sides, rates))
    leaves_it = np.linalg.det(sides + rates).round() != 0
    return motions[:, (volume == 0) & (slope == 0) & leaves_it][:, :count]


FAMILIES = [
    anywhere,
    in_a_level_plane,
    in_a_tilted_plane,
    in_a_turning_plane,
    on_one_line,
    parallel,
    collapsed,
    collapsing,
    on_the_rim,
    double_roots,
]


def nudged(rng, motions):
    """With a few coordinates moved by an ulp or so, which makes near misses of many touches."""
    return motions + rng.choice([-1, 0, 1], motions.shape, p=[0.1, 0.8, 0.1]) * 2.0**-49
