"""The distances between listed pairs of bodies in one table."""

from functools import partial

import numpy as np

from carom.geometry.closest import between
from carom.geometry.vectors import put
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import nearest_bodies
from carom.shapes.bodies import Bodies, body_at

_PAIRS_PER_CHUNK = 16


def pair_gaps(
    bodies: Bodies, pairs: Int64Array, limits: Float64Array, workers: int | None
) -> tuple[Float64Array, Float64Array]:
    """Per pair, the distance (inf beyond its limit) and a common point or the middle of the gap."""
    distances, points = np.empty(len(pairs)), np.empty((len(pairs), 3))
    step = partial(_measure, bodies, pairs, limits, distances, points)
    parallel_map(lambda span: step(*span), spans(len(pairs), _PAIRS_PER_CHUNK), workers)
    return distances, points


@kernel
def _measure(
    bodies: Bodies,
    pairs: Int64Array,
    limits: Float64Array,
    distances: Float64Array,
    points: Float64Array,
    start: int,
    stop: int,
) -> None:
    for k in range(start, stop):
        a, b = body_at(bodies, pairs[k, 0]), body_at(bodies, pairs[k, 1])
        nearest = nearest_bodies(a, b, 0.0, limits[k])
        distances[k] = nearest.distance
        put(points[k], between(nearest.point_a, nearest.point_b, 0.5))
