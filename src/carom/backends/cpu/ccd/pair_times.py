"""The times of impact of listed pairs of elements."""

from typing import NamedTuple

import numpy as np

from carom.backends.cpu.ccd.exact_times import settle_times
from carom.bvh.swept import NO_RADII
from carom.geometry.ccd.elements import UNSURE, first_contact
from carom.geometry.ccd.rational import first_step
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES, four_at
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import checkpoint
from carom.search.elements.search import pair_radius


class TimeStep(NamedTuple):
    """Vertices that move in straight lines, and the gap to keep between their elements."""

    start: Float64Array
    end: Float64Array
    min_distance: float
    exact: bool = False  # whether only pairs that really meet count; the gap is then 0
    radii: Float64Array = NO_RADII  # as in `Elements`


def pair_times(
    step: TimeStep, pairs: Int32Array, tolerance: float | Float64Array, horizon: float | None = None
) -> Float64Array:
    """A time for each of (k, 5) pairs, or `inf`.

    With a `horizon`, only the earliest time is wanted, and only if it is no later than that.
    """
    times, tolerances = np.zeros(len(pairs)), np.full(len(pairs), tolerance)
    earliest_only, horizon = horizon is not None, 1.0 if horizon is None else horizon
    if step.exact:  # a time that may prove false must not lower the horizon
        _advance(step, pairs, tolerances, horizon, False, times)
        return settle_times(step.start, step.end, pairs, tolerances, earliest_only, times)
    _advance(step, pairs, tolerances, horizon, earliest_only, times)
    for row in np.flatnonzero(times == UNSURE).tolist():
        checkpoint()
        if earliest_only and not times.all():
            return np.maximum(times, 0.0)
        one, vertices, edges = (
            slice(row, row + 1),
            pairs[row, :PAIR_FACE],
            pairs[row, PAIR_FACE] == TWO_EDGES,
        )
        radius = step.radii[vertices[::2]].sum() if len(step.radii) else 0.0
        distance = step.min_distance + float(radius)
        times[row] = first_step(step.start[vertices], step.end[vertices], edges, distance)
        if 0 < times[row] < np.inf:
            _advance(step, pairs[one], tolerances[one], horizon, False, times[one])
    return times


@kernel
def _advance(
    step: TimeStep,
    pairs: Int32Array,
    tolerances: Float64Array,
    horizon: float,
    earliest_only: bool,
    times: Float64Array,
) -> None:
    """Advance each pair from its entry in `times`, up to which it is known to be clear."""
    for row in range(len(pairs)):
        start, end = four_at(step.start, pairs[row]), four_at(step.end, pairs[row])
        edges = pairs[row, PAIR_FACE] == TWO_EDGES
        distance = step.min_distance + pair_radius(step.radii, pairs[row])
        times[row] = first_contact(
            start, end, edges, distance, tolerances[row], times[row], horizon
        )
        if earliest_only and 0.0 <= times[row] < horizon:
            horizon = times[row]
