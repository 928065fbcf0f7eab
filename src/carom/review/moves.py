"""Whether bodies can be pulled out along a line, and what stops them."""

import math
from typing import Any

import numpy as np

from carom.queries.impact import first_impact
from carom.results.impact import Impact
from carom.review.bodies import CheckedBodies
from carom.review.options import Move
from carom.review.patterns import Selection
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.progress import Progress

# Of the allowed overlap: how near to it a sliding body may come before it counts as stopped.
_PRECISION = 1 / 16
# Of a file's rounding: the overlap that is allowed even with no tolerance, or nothing could slide.
_LEAST_ALLOWED = 0.01


def check_move(
    move: Move, bodies: CheckedBodies, selection: Selection, workers: int | None, progress: Progress
) -> dict[str, Any]:
    """The report's entry for a move, with every body in the way, the first to be met first."""
    by, moving = np.array(move.by), np.flatnonzero(selection.bodies[move.pattern])
    pairs = _swept_pairs(bodies.tolerances.boxes, moving, by)
    pairs, stops = pairs[~selection.ignores(pairs)].tolist(), []
    for done, pair in enumerate(pairs):
        progress(f"moving {move.pattern}", done, len(pairs))
        impact = _first_impact(bodies, pair, by, workers)
        if impact.time <= 1:
            stops.append(
                {
                    "ids": pair,
                    "names": [bodies.names[body] for body in pair],
                    "paths": [bodies.paths[body] for body in pair],
                    "travel": float(impact.time) * math.hypot(*by),
                    "point": impact.point.tolist(),
                }
            )
    stops.sort(key=lambda stop: stop["travel"])
    return {"pattern": move.pattern, "ids": moving.tolist(), "by": list(move.by), "stops": stops}


def _swept_pairs(boxes: Float64Array, moving: Int64Array, by: Float64Array) -> Int64Array:
    """Each moving body with each still one whose box is in the box round its whole way."""
    still, pairs = np.delete(np.arange(len(boxes)), moving), []
    for body in moving:
        lower, upper = boxes[body] + [by.clip(max=0), by.clip(min=0)]
        near = still[((boxes[still, 0] <= upper) & (lower <= boxes[still, 1])).all(axis=1)]
        pairs.append(np.column_stack([np.full_like(near, body), near]))
    return np.concatenate(pairs)


def _first_impact(
    bodies: CheckedBodies, pair: list[int], by: Float64Array, workers: int | None
) -> Impact:
    tolerances, (start, still) = bodies.tolerances, bodies.poses[pair]
    allowed = max(tolerances.allowed[pair].max(), _LEAST_ALLOWED * tolerances.rounding[pair].max())
    end = start.copy()
    end[:3, 3] += by
    impacts = [
        first_impact(
            mover.at(start).moving_to(end),
            obstacle.at(still),
            min_distance=-allowed,
            tolerance=_PRECISION * allowed,
            workers=workers,
        )
        for mover in bodies.portions(pair[0])
        for obstacle in bodies.portions(pair[1])
    ]
    return min(impacts, key=lambda impact: impact.time)
