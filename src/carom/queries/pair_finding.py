"""From checked boxes or spheres to their pairs: margins, periods, labels and the exact test."""

from typing import Any

import numpy as np

from carom.backends.arguments import PairShapes
from carom.backends.interface import Backend
from carom.broad.boxes import AXIS_BITS, Boxes
from carom.broad.confirm import Balls, Rules, WrappedBoxes
from carom.broad.finder import MakeFinder
from carom.broad.inputs import (
    Options,
    check_box_count,
    check_half_period,
    common_dimensions,
    fits_half_period,
    read_period,
)
from carom.broad.periodic import with_images, wrapped
from carom.gpu.device import Host
from carom.queries.reading.groups import read_groups
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import float_array
from carom.runtime.pairs import PairCounter
from carom.search.periodic.balls import CellBalls, balls_in_cell, read_cell
from carom.search.periodic.cells import Cells


def find_box_pairs(
    backend: Backend, sets: dict[str, Float64Array], make_finder: MakeFinder, options: Options
) -> Int64Array:
    """The pairs within one set of boxes, or between two. The finder is made for the last set."""
    period = read_period(backend.on_host(options.period, "period"), common_dimensions(sets, 2))
    xp, search, given = backend.xp, _Search(backend, sets, options), list(sets.values())
    if search.is_empty:
        return xp.empty((0, 2), np.int64)
    sides, margin = given[0].shape[1] // 2, options.margin
    bounds, corners = given, xp.empty((0, sides))
    if period is not None:
        with np.errstate(invalid="ignore"):  # the width of a box that is wholly at infinity
            widths = [boxes[:, sides:] - boxes[:, :sides] for boxes in given]
        for axis in np.flatnonzero(np.isfinite(period)).tolist():
            halves = [width[:, axis] / 2 for width in widths]
            check_half_period(halves, margin, float(period[axis]), axis)
        lowers = [wrapped(boxes[:, :sides], period) for boxes in given]
        bounds = [
            xp.hstack([lower, boxes[:, sides:]]) for lower, boxes in zip(lowers, given, strict=True)
        ]
        for axis in np.flatnonzero(np.isfinite(period)).tolist():
            for boxes, width in zip(bounds, widths, strict=True):
                boxes[:, axis + sides] = boxes[:, axis] + width[:, axis]
        corners = xp.concatenate(lowers)
    if margin:
        # Rounding keeps order, so a bound within the margin is within the rounded one. Of two sets
        # only the first grows, which leaves an index as it is.
        growth = np.repeat([-margin if len(given) == 2 else 0.0, margin], sides)
        bounds = [bounds[0] + xp.asarray(growth), *bounds[1:]]
    plain = bounds is given and options.touching and options.groups is None
    shapes = WrappedBoxes(Boxes(given[0], given[-1]), corners)
    return search.run(bounds, period, make_finder, None if plain else shapes)


def find_sphere_pairs(
    backend: Backend,
    sets: dict[str, tuple[Float64Array, Float64Array]],
    make_finder: MakeFinder,
    options: Options,
) -> Int64Array:
    """The pairs within one set of (centres, radii), or between two."""
    xp, given = backend.xp, list(sets.values())
    centers = {name: points for name, (points, _) in sets.items()}
    period, cells = _read_domain(
        backend.on_host(options.period, "period"), common_dimensions(centers, 1)
    )
    search = _Search(backend, centers, options)
    if search.is_empty:
        return xp.empty((0, 2), np.int64)
    points, sizes = given[0]
    each = [xp.broadcast_to(sizes, (len(points),)) for points, sizes in given]
    if len(given) == 2:
        points, sizes = xp.concatenate([points, given[1][0]]), xp.concatenate(each)
    if period is not None:
        points = wrapped(points, period)
        if not fits_half_period(each, options.margin, float(period.min())):
            cells = read_cell(np.diag(period), len(period))
    balls: Balls | CellBalls
    if cells is None:
        balls = Balls(points, sizes)
        bounds = backend.ball_bounds(balls, options)
    else:
        device, name = backend.device or Host(options.workers), " followed by ".join(sets)
        balls = balls_in_cell(device, cells, points, sizes, options.margin, name)
        bounds = balls.bounds
        period = np.where(cells.lattices.wraps[0, : points.shape[1]], 1.0, np.inf)
    first = search.counts[0]
    return search.run([bounds[:first], bounds[first:]][: len(given)], period, make_finder, balls)


def _read_domain(period: Any, dimensions: int) -> tuple[Float64Array | None, Cells | None]:
    """The lengths of a rectangular domain, or else any other cell. Both are None in open space."""
    vectors = None if period is None else float_array(period, "period")
    if vectors is None or vectors.ndim < 2:
        return read_period(vectors, dimensions), None
    cells, lengths = read_cell(vectors, dimensions), np.abs(np.diag(vectors))
    if np.count_nonzero(vectors) == np.count_nonzero(lengths):
        return read_period(lengths, dimensions), None
    return None, cells


class _Search:
    """What boxes and spheres share: the labels, and the way from bounds to pairs."""

    def __init__(self, backend: Backend, sets: dict[str, Float64Array], options: Options) -> None:
        self.backend, self.options = backend, options
        self.counts = [len(array) for array in sets.values()]
        self.groups = read_groups(backend, options.groups, self.counts, "rows")
        self.is_empty = min(self.counts) == 0 or sum(self.counts) < 2

    def run(
        self,
        bounds: list[Float64Array],
        period: Float64Array | None,
        make_finder: MakeFinder,
        shapes: PairShapes,
    ) -> Int64Array:
        """The pairs whose bounds overlap, and whose shapes do if they are not just their bounds."""
        backend, options = self.backend, self.options
        no_images = backend.xp.empty(0, np.uint32)
        rules = Rules(options.margin, options.touching, self.groups, (0.0,) * 3, no_images)
        if period is not None:
            bounds, rules = self._add_images(bounds, period, rules)
        collector = backend.collector(shapes, rules, PairCounter(options.max_pairs))
        finder, queries = make_finder(bounds[-1]), bounds[0] if len(bounds) == 2 else None
        workers = options.workers
        if not (len(self.groups) and finder.between_groups(queries, rules, collector, workers)):
            if queries is None:
                finder.within(collector, workers)
            else:
                finder.against(queries, collector, workers)
        return backend.pairs(collector.chunks, self.counts, options)

    def _add_images(
        self, bounds: list[Float64Array], period: Float64Array, rules: Rules
    ) -> tuple[list[Float64Array], Rules]:
        xp, axes = self.backend.xp, range(len(period))
        least = [min(float(boxes[:, axis].min()) for boxes in bounds) for axis in axes]
        images = [with_images(boxes, period, least, xp) for boxes in bounds]
        sources = xp.concatenate([each.sources for each in images])
        check_box_count(len(sources))
        sources[len(images[0].sources) :] += np.uint32(self.counts[0] << AXIS_BITS)
        x, y, z = np.append(np.where(np.isfinite(period), period, 0.0), 0.0)[:3]
        return [each.boxes for each in images], rules._replace(period=(x, y, z), sources=sources)
