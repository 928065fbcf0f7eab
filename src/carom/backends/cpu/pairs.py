"""The CPU's steps in a search for pairs of boxes or spheres."""

from functools import partial

import numpy as np

from carom.backends.arguments import PairShapes
from carom.broad.collector import Collector
from carom.broad.confirm import Balls, Rules, bound_ball, confirm, confirm_balls, confirm_boxes
from carom.broad.inputs import Options
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import parallel_map, spans
from carom.search.periodic.balls import CellBalls, cell_excess

_ROWS_PER_CHUNK = 1 << 17


def ball_bounds(balls: Balls, options: Options) -> Float64Array:
    bounds = np.empty((len(balls.centers), 2 * balls.centers.shape[1]))
    chunks = spans(len(bounds), _ROWS_PER_CHUNK)
    parallel_map(
        lambda span: _bound_balls(balls, options.margin, bounds, *span), chunks, options.workers
    )
    return bounds


def collector(shapes: PairShapes, rules: Rules, counter: PairCounter) -> Collector:
    if isinstance(shapes, CellBalls):
        return Collector(partial(_confirm_cell_balls, shapes, rules), counter)
    if isinstance(shapes, Balls):
        return Collector(partial(confirm_balls, shapes, rules), counter)
    return Collector(None if shapes is None else partial(confirm_boxes, shapes, rules), counter)


def unpack_pairs(keys: list[Int64Array], counts: list[int], options: Options) -> Int64Array:
    return pairs_from_keys(keys, counts[0], sum(counts[:-1]), options.sort, options.workers)


@kernel
def _confirm_cell_balls(shapes: CellBalls, rules: Rules, keys: Int64Array) -> int:
    return confirm(cell_excess, shapes, shapes.wrapped.images, rules, keys)


@kernel
def _bound_balls(balls: Balls, margin: float, bounds: Float64Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        bound_ball(balls, margin, bounds, row)
