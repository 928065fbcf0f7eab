"""Split a range of boxes in two for the tree builder.

The plane comes from the binned surface-area heuristic (Wald, "On fast Construction of SAH-based
Bounding Volume Hierarchies", 2007). Nothing here is exact: it decides only how good a tree is.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import (
    Point,
    add,
    greater,
    lower_corner,
    max_norm,
    scaled,
    subtract,
    triangle_at,
    triangle_bounds,
    upper_corner,
)
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray
from carom.runtime.jit import helper, inline
from carom.runtime.lanes import (
    WIDTH,
    Lanes,
    bits,
    columns,
    gather,
    greatest,
    lane,
    least,
    load,
    maximum,
    minimum,
    splat,
    store,
    swap_halves,
    to_float32,
    to_int32,
    where,
)
from carom.runtime.primitives import leading_zeros, local_array, lowest_bit

_BINS = WIDTH  # so that all the planes of an axis are judged at once
_TABLE = _BINS * WIDTH
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)
_BELOW = (_LANE_NUMBERS[:, None] < _LANE_NUMBERS).astype(np.int32)  # bin, plane
_BIN_COUNT = 3 * _BINS
_BIN_NUMBERS = _BIN_COUNT * WIDTH
_JUDGED_NUMBERS = 3 * _BIN_COUNT  # for each plane its cost, and the areas below and above it
_SAMPLES = 32  # a range with more boxes is judged by one or two times as many
_PLACE_NUMBERS = 2 * _SAMPLES * WIDTH
_RUN = 32  # boxes that are judged before any is moved
_MEDIAN_SAMPLES = 31
_FAR = 1e12  # where sketches are cut off, so that their areas fit in float32
_FARTHEST = 1e300  # stands for an infinite bound, so that a centre is never NaN


class Sketches(NamedTuple):
    """Boxes in the order of the tree, which splitting permutes."""

    source: Float64Array  # (n, 6): lower then upper corner, in the caller's order; or vertices
    faces: IndexArray  # (n, 3) if the boxes are those of triangles, and otherwise empty
    order: IndexArray  # (n,): the caller's numbers
    boxes: Float32Array  # (n + 7, 8): lower xyz, 0, negated upper xyz, 0; a union is a minimum


@inline
def _source_box(work: Sketches, place: int) -> tuple[Point, Point]:
    source, row = work.source, work.order[place]
    if len(work.faces):
        return triangle_bounds(triangle_at(source, work.faces, row))
    lower = source[row, 0], source[row, 1], source[row, 2]
    return lower, (source[row, 3], source[row, 4], source[row, 5])


@inline
def _clipped(point: Point, most: float) -> Point:
    return lower_corner(upper_corner(point, (-most, -most, -most)), (most, most, most))


@helper
def _middle(work: Sketches, place: int) -> Point:
    lower, upper = _source_box(work, place)
    return scaled(add(_clipped(lower, _FARTHEST), _clipped(upper, _FARTHEST)), 0.5)


@inline
def _sample_step(start: int, stop: int) -> int:
    return (stop - start) // _SAMPLES | 1


@helper
def sketch(work: Sketches, judged: tuple[int, int], start: int, stop: int) -> None:
    """Redraw a range in float32, in a frame where the `judged` range is of about unit size."""
    origin, spread = _middle(work, judged[0]), 1e-300
    for k in range(judged[0], judged[1], _sample_step(judged[0], judged[1])):
        spread = greater(spread, max_norm(subtract(_middle(work, k), origin)))
    zoom = 1.0 / spread
    for k in range(start, stop):
        (lower, upper), box = _source_box(work, k), work.boxes[k]
        box[0], box[1], box[2] = _clipped(scaled(subtract(lower, origin), zoom), _FAR)
        box[4], box[5], box[6] = _clipped(scaled(subtract(origin, upper), zoom), _FAR)
        box[3] = box[7] = 0.0


@inline
def _doubled_center(box: Lanes) -> Lanes:
    """Lower plus upper corner in lanes 0 to 2, and negated in lanes 4 to 6."""
    return box - swap_halves(box)


@inline
def _extents(box: Lanes) -> Lanes:
    return -(box + swap_halves(box))


@inline
def _area(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """Half the surface area plus the squared diagonal, since a box that turns sweeps a ball."""
    return x * y + (x + y) * z + (x * x + y * y + z * z)


@inline
def _areas_beside_planes(bins: Float32Array) -> tuple[Lanes, Lanes]:
    """In lane k, the area of the union of the bins before bin k, and of the others."""
    table, union = local_array(_TABLE, np.float32), splat(np.inf)
    for k in range(_BINS):
        store(table, k * WIDTH, _extents(union))
        union = minimum(union, load(bins, k * WIDTH))
    union, lower_half = splat(np.inf), load(_LANE_NUMBERS, 0) < WIDTH // 2
    for k in range(_BINS - 1, -1, -1):
        union = minimum(union, load(bins, k * WIDTH))
        store(table, k * WIDTH, where(lower_half, load(table, k * WIDTH), _extents(union)))
    sides = columns(table)
    return _area(sides[0], sides[1], sides[2]), _area(sides[4], sides[5], sides[6])


@inline
def _leaves(counts: Lanes) -> Lanes:
    """A part-filled leaf costs as much as a full one."""
    return to_float32((counts + WIDTH - 1) >> 3)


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
    bins = local_array(_BIN_NUMBERS, np.float32)
    for k in range(_BIN_COUNT):
        store(bins, k * WIDTH, np.inf)
    bin_width = maximum(_extents(bounds), 1e-30) * (1.0 / _BINS)
    per_width, step = 1.0 / bin_width, _sample_step(start, stop)
    # The places are found first, or each box's loads would wait for the last one's long address.
    places, sampled = local_array(_PLACE_NUMBERS, np.int32), range(start, stop, step)
    for n, k in enumerate(sampled):
        steps = (_doubled_center(load(boxes, k * WIDTH)) - bounds) * per_width
        store(places, n * WIDTH, to_int32(minimum(steps, _BINS - 1)) & (_BINS - 1))
    nobody = to_int32(splat(0.0))
    counts = nobody, nobody, nobody  # for each axis, of the boxes before each bin
    for n, k in enumerate(sampled):
        box, at = load(boxes, k * WIDTH), n * WIDTH
        x, y, z = places[at], _BINS + places[at + 1], 2 * _BINS + places[at + 2]
        in_x, in_y, in_z = load(bins, x * WIDTH), load(bins, y * WIDTH), load(bins, z * WIDTH)
        store(bins, x * WIDTH, minimum(in_x, box) + 0.0)  # or a masked store, which AMD runs slowly
        store(bins, y * WIDTH, minimum(in_y, box))
        store(bins, z * WIDTH, minimum(in_z, box))
        counts = (
            counts[0] + load(_BELOW, places[at] * WIDTH),
            counts[1] + load(_BELOW, places[at + 1] * WIDTH),
            counts[2] + load(_BELOW, places[at + 2] * WIDTH),
        )

    judged, everyone = local_array(_JUDGED_NUMBERS, np.float32), len(sampled) * step
    for axis in range(3):
        below, above = _areas_beside_planes(bins[axis * _BINS * WIDTH :])
        count_below = counts[axis] * step
        costs = below * _leaves(count_below) + above * _leaves(everyone - count_below)
        store(judged, axis * _BINS, minimum(costs, np.inf))  # an empty side makes a NaN
        store(judged, _BIN_COUNT + axis * _BINS, below)
        store(judged, 2 * _BIN_COUNT + axis * _BINS, above)
    on_x, on_y, on_z = load(judged, 0), load(judged, _BINS), load(judged, 2 * _BINS)
    cheapest = least(minimum(minimum(on_x, on_y), on_z))
    if cheapest == np.inf:
        return -1, 0.0, 0.5, 0.5
    best = lowest_bit(
        bits(on_x == cheapest) | bits(on_y == cheapest) << 8 | bits(on_z == cheapest) << 16
    )
    share, plane = 1.0 / (judged[2 * _BIN_COUNT] + 1e-300), bounds + bin_width * (best & 7)
    left, right = judged[_BIN_COUNT + best] * share, judged[2 * _BIN_COUNT + best] * share
    return best >> 3, lane(plane, best >> 3), left, right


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
def _below(boxes: Float32Array, first: int, count: int, axis: int, plane: float) -> int:
    """A bit for each of at most 63 boxes whose doubled centre is below the plane."""
    rows, found = load(_LANE_NUMBERS, 0), 0
    for k in range(0, count, WIDTH):
        at = (first + k) * WIDTH + axis
        centers = gather(boxes, rows, WIDTH, at) - gather(boxes, rows, WIDTH, at + 4)
        found |= bits(centers < plane) << k
    return found & ~(-1 << count)


@inline
def _swap(work: Sketches, i: int, j: int) -> None:
    first, second = load(work.boxes, i * WIDTH), load(work.boxes, j * WIDTH)
    work.order[i], work.order[j] = work.order[j], work.order[i]
    store(work.boxes, i * WIDTH, second)
    store(work.boxes, j * WIDTH, first)


@inline
def _partition(work: Sketches, start: int, stop: int, axis: int, plane: float) -> int:
    """Bring the boxes below the plane to the front, and return where they end.

    A run at each end is judged first, so that only misplaced boxes move and no branch depends on
    a single one (Edelkamp and Weiß, "BlockQuicksort", 2016).
    """
    too_high = too_low = 0
    while stop - start >= 2 * _RUN:
        if not too_high:
            too_high = _below(work.boxes, start, _RUN, axis, plane) ^ (1 << _RUN) - 1
        if not too_low:
            too_low = _below(work.boxes, stop - _RUN, _RUN, axis, plane)
        while too_high and too_low:
            _swap(work, start + lowest_bit(too_high), stop - _RUN + lowest_bit(too_low))
            too_high, too_low = too_high & (too_high - 1), too_low & (too_low - 1)
        start, stop = start + _RUN * (too_high == 0), stop - _RUN * (too_low == 0)
    low = _below(work.boxes, start, stop - start, axis, plane)
    while low & (low + 1):
        first_high, last_low = lowest_bit(~low), 63 - leading_zeros(low)
        _swap(work, start + first_high, start + last_low)
        low ^= 1 << first_high | 1 << last_low
    return start + lowest_bit(~low)


@helper
def split(work: Sketches, start: int, stop: int, evenly: bool) -> tuple[int, float, float]:
    """Reorder a range into two, and return where they meet and the share of each in the whole.

    The shares are of the area. With `evenly` they are of the count, and at least a quarter.
    """
    bounds = _center_bounds(work.boxes, start, stop)
    if greatest(_extents(bounds)) < 2.0**-12 * greatest(abs(bounds)) + 2.0**-30:
        sketch(work, (start, stop), start, stop)  # float32 no longer tells these centres apart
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
