"""Keep only the impacts that really happen, of those that advancement has found."""

import math

import numpy as np

from carom.geometry.ccd.meeting import meeting_times
from carom.geometry.ccd.piercing import prove_impact
from carom.geometry.ccd.roots import compare, float_below
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES, four_at
from carom.geometry.vectors import greater
from carom.runtime.arrays import BoolArray, Float64Array, Int32Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import checkpoint


def settle_times(
    start: Float64Array,
    end: Float64Array,
    pairs: Int32Array,
    tolerances: Float64Array,
    earliest_only: bool,
    times: Float64Array,
) -> Float64Array:
    """The exact answers for the pairs to which `first_contact` gave `times`, at a distance of 0.

    No time gets earlier, so a horizon that has ruled out a pair still does. With `earliest_only`,
    a pair that cannot be the first may get `inf`.
    """
    doubtful, limits = np.zeros(len(pairs), np.bool_), np.empty((len(pairs), 2))
    _find_doubtful(start, end, pairs, tolerances, times, doubtful, limits)
    rows = np.flatnonzero(doubtful)
    if not len(rows):
        return times
    rows, settled = rows[times[rows].argsort()], np.where(doubtful, math.inf, times)
    earliest, vertices = float(settled.min()), pairs[rows, :PAIR_FACE]
    edges = pairs[rows, PAIR_FACE] == TWO_EDGES
    numbers = (x.tolist() for x in (rows, edges, times[rows], *limits[rows].T))
    for before, after, row, *pair in zip(start[vertices], end[vertices], *numbers, strict=True):
        if earliest_only and max(times[row], 0.0) >= earliest:
            break
        checkpoint()
        settled[row] = time = _exact_time(before, after, *pair)
        earliest = min(earliest, time)
    return settled


def _exact_time(
    start: Float64Array,
    end: Float64Array,
    edges: bool,
    time: float,
    deadline: float,
    retreat: float,
) -> float:
    """Keep `time` if the pair meets by the deadline, as a proof in float64 would have.

    Otherwise the advancement was stopped by a near miss, and a real impact may follow.
    """
    later = []
    for root in meeting_times(start, end, edges):
        if time > 0.0 and compare(root, *deadline.as_integer_ratio()) <= 0:
            return time
        later.append(root)
    if not later:
        return math.inf
    clear = min(map(float_below, later))
    return max(clear - min(retreat, 0.5 * clear), time)


@kernel
def _find_doubtful(
    start: Float64Array,
    end: Float64Array,
    pairs: Int32Array,
    tolerances: Float64Array,
    times: Float64Array,
    doubtful: BoolArray,
    limits: Float64Array,
) -> None:
    """Mark the pairs that float64 cannot settle, and write the deadline and retreat of each."""
    for row in range(len(pairs)):
        time, pair = times[row], pairs[row]
        if time != 0.0 and time < math.inf:  # a touch at the start and a miss are proved already
            before, after = four_at(start, pair), four_at(end, pair)
            edges = pair[PAIR_FACE] == TWO_EDGES
            verdict = prove_impact(before, after, edges, tolerances[row], greater(time, 0.0))
            doubtful[row] = time < 0.0 or not verdict.sure
            limits[row, 0], limits[row, 1] = verdict.deadline, verdict.retreat
