"""Split a range of boxes in two for the tree builder.

The plane comes from the binned surface-area heuristic (Wald, "On fast Construction of SAH-based
Bounding Volume Hierarchies", 2007). Nothing here is exact: it decides only how good a tree is.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray
from carom.runtime.jit import helper, inline
from carom.runtime.lanes import (
    WIDTH,
    Lanes,
    greatest,
    lane,
    load,
    maximum,
    minimum,
    splat,
    store,
    swap_halves,
    to_int32,
)
from carom.runtime.primitives import float32, int64, local_array, with_row_shape

_BINS = 8
_BIN_COUNT = 3 * _BINS
_BIN_NUMBERS = _BIN_COUNT * WIDTH
_SAMPLES = 32  # a range with more boxes is judged by one or two times as many
_PLACE_NUMBERS = 2 * _SAMPLES * WIDTH
_RUN = 32  # boxes that are judged before any is moved, so that the moves wait for no comparison
_MEDIAN_SAMPLES = 31
_FAR = 1e12  # where sketches are cut off, so that their areas fit in float32
_FARTHEST = 1e300  # stands for an infinite bound, so that a centre is never NaN


class Sketches(NamedTuple):
    """Boxes in the order of the tree, which splitting permutes."""

    source: Float64Array  # (n, 6): lower then upper corner, in the caller's order
    order: IndexArray  # (n,): rows of `source`
    boxes: Float32Array  # (n, 8): lower xyz, 0, negated upper xyz, 0, so a union is one minimum


@inline
def _middle(source: Float64Array, row: int, axis: int) -> float:
    return 0.5 * (greater(source[row, axis], -_FARTHEST) + lesser(source[row, axis + 3], _FARTHEST))


@inline
def _sample_step(start: int, stop: int) -> int:
    return (stop - start) // _SAMPLES | 1


@helper
def sketch(work: Sketches, start: int, stop: int) -> None:
    """Redraw a range in float32, in a frame where its centres are about 1 from the origin."""
    source, order, boxes = work
    first = order[start]
    origin = _middle(source, first, 0), _middle(source, first, 1), _middle(source, first, 2)
    spread = 1e-300
    for k in range(start, stop, _sample_step(start, stop)):
        for axis in range(3):
            spread = greater(spread, abs(_middle(source, order[k], axis) - origin[axis]))
    zoom = 1.0 / spread
    for k in range(start, stop):
        row = order[k]
        for axis in range(3):
            lower = (source[row, axis] - origin[axis]) * zoom
            upper = (source[row, axis + 3] - origin[axis]) * zoom
            boxes[k, axis] = lesser(greater(lower, -_FAR), _FAR)
            boxes[k, axis + 4] = -lesser(greater(upper, -_FAR), _FAR)
        boxes[k, 3] = boxes[k, 7] = 0.0


@inline
def _doubled_center(box: Lanes) -> Lanes:
    """Lower plus upper corner in lanes 0 to 2, and negated in lanes 4 to 6."""
    return box - swap_halves(box)


@inline
def _extents(box: Lanes) -> Lanes:
    return -(box + swap_halves(box))


@inline
def _area(box: Lanes) -> float:
    """Half the surface area plus the squared diagonal, since a box that turns sweeps a ball."""
    extents = _extents(box)
    x, y, z = lane(extents, 0), lane(extents, 1), lane(extents, 2)
    return x * y + (x + y) * z + (x * x + y * y + z * z)


@inline
def _center_bounds(boxes: Float32Array, start: int, stop: int) -> Lanes:
    bounds = splat(np.inf)
    for k in range(start, stop, _sample_step(start, stop)):
        bounds = minimum(bounds, _doubled_center(load(boxes, k * WIDTH)))
    return bounds


@inline
def _best_plane(
    boxes: Float32Array, start: int, stop: int, bounds: Lanes
) -> tuple[int, float, float, float]:
    """The axis (or -1), the doubled coordinate, and each side's share of the area."""
    bins, counts = local_array(_BIN_NUMBERS, np.float32), local_array(_BIN_COUNT, np.int32)
    for k in range(_BIN_COUNT):
        store(bins, k * WIDTH, np.inf)
        counts[k] = 0
    bin_width = maximum(_extents(bounds), 1e-30) * (1.0 / _BINS)
    per_width, step = 1.0 / bin_width, _sample_step(start, stop)
    # The places are found first, or each box's loads would wait for the last one's long address.
    places, sampled = local_array(_PLACE_NUMBERS, np.int32), range(start, stop, step)
    for n, k in enumerate(sampled):
        steps = (_doubled_center(load(boxes, k * WIDTH)) - bounds) * per_width
        store(places, n * WIDTH, to_int32(minimum(steps, _BINS - 1)) & (_BINS - 1))
    for n, k in enumerate(sampled):
        box, at = load(boxes, k * WIDTH), n * WIDTH
        x, y, z = places[at], _BINS + places[at + 1], 2 * _BINS + places[at + 2]
        in_x, in_y, in_z = load(bins, x * WIDTH), load(bins, y * WIDTH), load(bins, z * WIDTH)
        store(bins, x * WIDTH, minimum(in_x, box))
        store(bins, y * WIDTH, minimum(in_y, box))
        store(bins, z * WIDTH, minimum(in_z, box))
        counts[x], counts[y], counts[z] = counts[x] + step, counts[y] + step, counts[z] + step

    areas, costs = local_array(_BINS, np.float32), local_array(_BINS, np.float32)
    least, best_axis, best_bin, left, right = np.inf, -1, 0, 0.0, 0.0
    for axis in range(3):
        # A part-filled leaf costs as much as a full one.
        union, count = splat(np.inf), 0
        for k in range(_BINS - 1, 0, -1):
            union = minimum(union, load(bins, (axis * _BINS + k) * WIDTH))
            count += counts[axis * _BINS + k]
            areas[k] = _area(union)
            costs[k] = areas[k] * float32((count + WIDTH - 1) >> 3)
        union, count = splat(np.inf), 0
        for k in range(1, _BINS):
            union = minimum(union, load(bins, (axis * _BINS + k - 1) * WIDTH))
            count += counts[axis * _BINS + k - 1]
            area = _area(union)
            cost = costs[k] + area * float32((count + WIDTH - 1) >> 3)
            if cost < least:  # never with an empty side, whose cost is NaN
                least, best_axis, best_bin, left, right = cost, axis, k, area, areas[k]
    if best_axis < 0:
        return -1, 0.0, 0.5, 0.5
    whole = splat(np.inf)
    for k in range(_BINS):
        whole = minimum(whole, load(bins, k * WIDTH))
    share = 1.0 / (_area(whole) + 1e-300)
    return best_axis, lane(bounds + bin_width * best_bin, best_axis), left * share, right * share


@helper
def _median_plane(boxes: Float32Array, start: int, stop: int, bounds: Lanes) -> tuple[int, float]:
    extents, axis = _extents(bounds), 0
    for k in range(1, 3):
        if lane(extents, k) > lane(extents, axis):
            axis = k
    ranked = local_array(_MEDIAN_SAMPLES, np.float32)
    for k in range(_MEDIAN_SAMPLES):
        row = start + (stop - start) * k // _MEDIAN_SAMPLES
        center, place = boxes[row, axis] - boxes[row, axis + 4], k
        while place and ranked[place - 1] > center:
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place] = center
    return axis, ranked[_MEDIAN_SAMPLES // 2]


@inline
def _partition(work: Sketches, start: int, stop: int, axis: int, plane: float) -> int:
    """Bring the boxes below the plane to the front, without a branch. Returns where they end."""
    order, boxes = work.order, with_row_shape(work.boxes, (WIDTH,))
    middle, limit = start, float32(plane)
    for first in range(start, stop, _RUN):
        run, below = range(first, lesser(first + _RUN, stop)), 0
        for k in run:
            below |= int64(boxes[k, axis] - boxes[k, axis + 4] < limit) << (k - first)
        for k in run:
            box, other = load(boxes, k * WIDTH), load(boxes, middle * WIDTH)
            order[k], order[middle] = order[middle], order[k]
            store(boxes, k * WIDTH, other)
            store(boxes, middle * WIDTH, box)
            middle, below = middle + (below & 1), below >> 1
    return middle


@helper
def split(work: Sketches, start: int, stop: int, evenly: bool) -> tuple[int, float, float]:
    """Reorder a range into two, and return where they meet and the share of each in the whole.

    The shares are of the area. With `evenly` they are of the count, and at least a quarter.
    """
    bounds = _center_bounds(work.boxes, start, stop)
    if greatest(_extents(bounds)) < 2.0**-12 * greatest(abs(bounds)) + 2.0**-30:
        sketch(work, start, stop)  # float32 no longer tells these centres apart
        bounds = _center_bounds(work.boxes, start, stop)
    count = stop - start
    axis, plane, left, right = _best_plane(work.boxes, start, stop, bounds)
    if evenly:
        axis, plane = _median_plane(work.boxes, start, stop, bounds)
    middle = _partition(work, start, stop, axis, plane) if axis >= 0 else start
    fewest = (count + 3) // 4 if evenly else 1
    if middle - start < fewest or stop - middle < fewest:
        middle = (
            start + (count // 2 + WIDTH // 2) // WIDTH * WIDTH if count > 32 else start + count // 2
        )
    if evenly:
        left, right = (middle - start) / count, (stop - middle) / count
    return middle, left, right
