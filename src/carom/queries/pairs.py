"""All overlapping pairs among boxes or spheres."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.broad.auto import AutoFinder
from carom.broad.boxes import AXIS_BITS, Boxes
from carom.broad.collector import Collector
from carom.broad.confirm import Balls, Rules, WrappedBoxes, confirm_balls, confirm_boxes
from carom.broad.finder import Finder
from carom.broad.periodic import with_images, wrapped
from carom.methods.catalog import BOX_FINDERS, Method, choose
from carom.queries.pair_inputs import (
    Options,
    check_count,
    check_reach,
    common_dimensions,
    read_balls,
    read_boxes,
    read_groups,
    read_options,
    read_period,
)
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.errors import InputError
from carom.runtime.jit import kernel
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import parallel_map, spans

_ROWS_PER_CHUNK = 1 << 17


def box_pairs(
    boxes: ArrayLike,
    other: ArrayLike | None = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    method: str | Method = "auto",
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Int64Array:
    """The (k, 2) rows of `boxes` that overlap, or (row of `boxes`, row of `other`). Exact.

    Boxes are (n, 2, d), lower then upper corner, or (n, 2 * d), with d = 2 or 3.

    - `margin` also reports pairs with a gap up to that size along each axis.
    - `touching=False` leaves out the pairs that only touch, or whose gap is just the margin.
    - `groups` is an integer label a row, or with `other` a pair of such arrays. Rows with the same
      label are not paired, unless it is negative.
    - `period` is the length of a periodic domain along each axis, and `inf` where it is open.
    - `sort=False` gives up the order for speed.

    >>> box_pairs([[0, 0, 2, 2], [2, 1, 3, 3], [5, 5, 6, 6], [1, 1, 5, 5]]).tolist()
    [[0, 1], [0, 3], [1, 3], [2, 3]]
    """
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    make_finder = choose(method, BOX_FINDERS)
    given = {"boxes": boxes} if other is None else {"boxes": boxes, "other": other}
    sets = {name: read_boxes(value, name, options.workers) for name, value in given.items()}
    return find_box_pairs(sets, make_finder, options)


def sphere_pairs(
    centers: ArrayLike,
    radii: ArrayLike,
    other: tuple[ArrayLike, ArrayLike] | None = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Int64Array:
    """The (k, 2) circles or spheres that overlap, or (row of `centers`, row of `other`). Exact.

    `centers` is (n, 2) or (n, 3), `radii` a number or (n,), and `other` is `(centers, radii)`. The
    options are those of `box_pairs`, with `margin` a distance.

    >>> sphere_pairs([[0, 0], [3, 4], [9, 0]], [2, 3, 1]).tolist()
    [[0, 1]]
    >>> sphere_pairs([[0, 0], [3, 4], [9, 0]], 1, period=[10, np.inf]).tolist()
    [[0, 2]]
    """
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    sets = {"centers": read_balls(centers, radii, "")}
    if other is not None:
        if not isinstance(other, tuple | list) or len(other) != 2:
            raise InputError("other must be a pair: (centers, radii)")
        sets["other"] = read_balls(*other, "other's ")
    search = _Search({name: points for name, (points, _) in sets.items()}, 1, options)
    if search.is_empty:
        return np.empty((0, 2), np.int64)

    points, sizes = sets["centers"]
    each = [np.broadcast_to(sizes, len(points)) for points, sizes in sets.values()]
    if other is not None:
        points, sizes = np.concatenate([points, sets["other"][0]]), np.concatenate(each)
    if search.period is not None:
        search.check_reach(lambda axis: each)
        points = wrapped(points, search.period)
    balls, bounds = Balls(points, sizes), np.empty((len(points), 2 * points.shape[1]))
    chunks = spans(len(points), _ROWS_PER_CHUNK)
    parallel_map(
        lambda span: _bound_balls(balls, options.margin, bounds, *span), chunks, options.workers
    )
    parts = [bounds] if other is None else np.split(bounds, search.counts[:1])
    return search.run(parts, AutoFinder, partial(confirm_balls, balls))


def find_box_pairs(
    sets: dict[str, Float64Array], make_finder: Callable[[Float64Array], Finder], options: Options
) -> Int64Array:
    """For one or two checked sets. The finder is made for the last."""
    search, given = _Search(sets, 2, options), list(sets.values())
    if search.is_empty:
        return np.empty((0, 2), np.int64)
    sides, margin = given[0].shape[1] // 2, options.margin
    bounds, corners = given, np.empty((0, sides))
    if search.period is not None:
        with np.errstate(invalid="ignore"):  # the width of a box that is wholly at infinity
            widths = [boxes[:, sides:] - boxes[:, :sides] for boxes in given]
        search.check_reach(lambda axis: [width[:, axis] / 2 for width in widths])
        lowers = [wrapped(boxes[:, :sides], search.period) for boxes in given]
        bounds = [
            np.hstack([lower, boxes[:, sides:]]) for lower, boxes in zip(lowers, given, strict=True)
        ]
        for axis in np.flatnonzero(np.isfinite(search.period)):
            for boxes, width in zip(bounds, widths, strict=True):
                boxes[:, axis + sides] = boxes[:, axis] + width[:, axis]
        corners = np.concatenate(lowers)
    if margin:
        # Rounding keeps order, so a bound within the margin is within the rounded one. Of two sets
        # only the first grows, which leaves an index as it is.
        grown = bounds[0] + np.repeat([-margin if len(given) == 2 else 0.0, margin], sides)
        bounds = [grown, *bounds[1:]]
    plain = bounds is given and options.touching and options.groups is None
    shapes = WrappedBoxes(Boxes(given[0], given[-1]), corners)
    return search.run(bounds, make_finder, None if plain else partial(confirm_boxes, shapes))


class _Search:
    """What boxes and spheres share: the labels, the period, and the way from bounds to pairs."""

    def __init__(
        self, sets: dict[str, Float64Array], columns_per_axis: int, options: Options
    ) -> None:
        self.options, self.counts = options, [len(array) for array in sets.values()]
        self.period = read_period(options.period, common_dimensions(sets, columns_per_axis))
        self.groups = read_groups(options.groups, self.counts)
        self.is_empty = min(self.counts) == 0 or sum(self.counts) < 2

    def check_reach(self, halves: Callable[[int], list[Float64Array]]) -> None:
        for axis, length in enumerate([] if self.period is None else self.period.tolist()):
            if length < np.inf:
                check_reach(halves(axis), self.options.margin, length, axis)

    def run(
        self,
        bounds: list[Float64Array],
        make_finder: Callable[[Float64Array], Finder],
        confirm: Callable[[Rules, Int64Array], int] | None,
    ) -> Int64Array:
        """The pairs whose bounds overlap and that `confirm` keeps."""
        options, offset = self.options, sum(self.counts[:-1])
        rules = Rules(
            options.margin, options.touching, self.groups, (0.0,) * 3, np.empty(0, np.uint32)
        )
        if self.period is not None:
            bounds, rules = self._add_images(bounds, self.period, rules)
        collector = Collector(
            None if confirm is None else partial(confirm, rules), PairCounter(options.max_pairs)
        )
        if len(bounds) == 1:
            make_finder(bounds[0]).within(collector, options.workers)
        else:
            make_finder(bounds[1]).against(bounds[0], collector, options.workers)
        return pairs_from_keys(
            collector.pieces, self.counts[0], offset, options.sort, options.workers
        )

    def _add_images(
        self, bounds: list[Float64Array], period: Float64Array, rules: Rules
    ) -> tuple[list[Float64Array], Rules]:
        least = np.array(
            [min(boxes[:, axis].min() for boxes in bounds) for axis in range(len(period))]
        )
        images = [with_images(boxes, period, least) for boxes in bounds]
        sources = np.concatenate([each.sources for each in images])
        check_count(len(sources))
        sources[len(images[0].sources) :] += self.counts[0] << AXIS_BITS
        x, y, z = np.append(np.where(np.isfinite(period), period, 0.0), 0.0)[:3]
        return [each.boxes for each in images], rules._replace(period=(x, y, z), sources=sources)


@kernel
def _bound_balls(balls: Balls, margin: float, bounds: Float64Array, start: int, stop: int) -> None:
    """Rounding keeps order, so bounds that meet still do after one rounding each."""
    sides = balls.centers.shape[1]
    for row in range(start, stop):
        radius = balls.radii[row if len(balls.radii) > 1 else 0]
        reach = (radius + margin) * (1 + 2.0**-51)
        for axis in range(sides):
            bounds[row, axis] = balls.centers[row, axis] - radius
            bounds[row, axis + sides] = balls.centers[row, axis] + reach
