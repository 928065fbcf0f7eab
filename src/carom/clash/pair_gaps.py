"""The distances between listed pairs of bodies in one table."""

from functools import partial

import numpy as np

from carom.backends.cpu.overlap.broad_phase import search_boxes
from carom.geometry.closest import between
from carom.geometry.vectors import put
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import nearest_bodies
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B

_PAIRS_PER_CHUNK = 16


def near_pairs(table: Table, margin: float, max_pairs: int, workers: int | None) -> Int64Array:
    """The sorted (k, 2) rows that are within a margin.

    `colliding_bodies` finds the same, but would have a first check compile this search twice.
    """

    def decide(body_pairs: Int64Array) -> BoolArray:
        pairs, limits = body_pairs[:, [INSTANCE_A, INSTANCE_B]], np.full(len(body_pairs), margin)
        return (
            pair_gaps(table.bodies, np.ascontiguousarray(pairs), margin, limits, workers)[0]
            <= margin
        )

    keys = search_boxes(table, None, margin, decide, PairCounter(max_pairs), 1)
    return pairs_from_keys(keys, len(table.bodies.poses), 0, True, workers)


def pair_gaps(
    bodies: Bodies, pairs: Int64Array, enough: float, limits: Float64Array, workers: int | None
) -> tuple[Float64Array, Float64Array]:
    """Per pair, the distance (inf beyond its limit) and a common point or the middle of the gap.

    Where the distance is within `enough`, it may be any upper bound up to that.
    """
    distances, points = np.empty(len(pairs)), np.empty((len(pairs), 3))
    step = partial(_measure, bodies, pairs, enough, limits, distances, points)
    parallel_map(lambda span: step(*span), spans(len(pairs), _PAIRS_PER_CHUNK), workers)
    return distances, points


@kernel
def _measure(
    bodies: Bodies,
    pairs: Int64Array,
    enough: float,
    limits: Float64Array,
    distances: Float64Array,
    points: Float64Array,
    start: int,
    stop: int,
) -> None:
    for k in range(start, stop):
        a, b = body_at(bodies, pairs[k, 0]), body_at(bodies, pairs[k, 1])
        nearest = nearest_bodies(a, b, enough, limits[k])
        distances[k] = nearest.distance
        put(points[k], between(nearest.point_a, nearest.point_b, 0.5))
