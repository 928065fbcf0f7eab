"""Split a range of boxes in two for the BVH's builder.

The plane comes from the binned surface-area heuristic (Wald, "On fast Construction of SAH-based
Bounding Volume Hierarchies", 2007). Nothing here is exact: it decides only how good a tree is.
"""

import numpy as np

from carom.bvh.sketches import (
    LANE_NUMBERS,
    SAMPLES,
    Sketches,
    align_with_slivers,
    partition,
    sample_step,
    sketch,
)
from carom.runtime.arrays import Float32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, lowest_bit
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    columns,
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

_BINS = WIDTH  # so that all the planes of an axis are judged at once
_TABLE = _BINS * WIDTH
_BELOW = (LANE_NUMBERS[:, None] < LANE_NUMBERS).astype(np.int32)  # bin, plane
_BIN_COUNT = 3 * _BINS
_BIN_NUMBERS = _BIN_COUNT * WIDTH
_JUDGED_NUMBERS = 3 * _BIN_COUNT  # for each plane its cost, and the areas below and above it
_PLACE_NUMBERS = 2 * SAMPLES * WIDTH
_MEDIAN_SAMPLES = 31
_SLIVER_ROUNDNESS = 2.0**-20  # just enough to tell apart boxes that have no area


@inline
def _doubled_center(box: Lanes) -> Lanes:
    """A box's lower plus upper corner in lanes 0 to 2, and the same negated in lanes 4 to 6."""
    return box - swap_halves(box)


@inline
def _extents(box: Lanes) -> Lanes:
    return -(box + swap_halves(box))


@inline
def _area(x: Lanes, y: Lanes, z: Lanes, roundness: float) -> Lanes:
    """Half the surface area plus a share of the squared diagonal: a turning box sweeps a ball."""
    return x * y + (x + y) * z + (x * x + y * y + z * z) * roundness


@inline
def _areas_beside_planes(bins: Float32Array, roundness: float) -> tuple[Lanes, Lanes]:
    """In lane k, the area of the union of the bins before bin k, and of the others."""
    table, union = local_array(_TABLE, np.float32), splat(np.inf)
    for k in range(_BINS):
        store(table, k * WIDTH, _extents(union))
        union = minimum(union, load(bins, k * WIDTH))
    union, lower_half = splat(np.inf), load(LANE_NUMBERS, 0) < WIDTH // 2
    for k in range(_BINS - 1, -1, -1):
        union = minimum(union, load(bins, k * WIDTH))
        store(table, k * WIDTH, where(lower_half, load(table, k * WIDTH), _extents(union)))
    sides = columns(table)
    below = _area(sides[0], sides[1], sides[2], roundness)
    return below, _area(sides[4], sides[5], sides[6], roundness)


@inline
def _leaves(counts: Lanes) -> Lanes:
    """The bottom nodes that so many boxes need: a part-filled one costs as much as a full one."""
    return to_float32((counts + WIDTH - 1) >> 3)


@inline
def _center_bounds(boxes: Float32Array, start: int, stop: int) -> Lanes:
    bounds = splat(np.inf)
    for k in range(start, stop, sample_step(start, stop)):
        bounds = minimum(bounds, _doubled_center(load(boxes, k * WIDTH)))
    return bounds


@inline
def _fill_bins(
    boxes: Float32Array, sampled: range, lower: Lanes, width: Lanes, bins: Float32Array
) -> tuple[Lanes, Lanes, Lanes]:
    """Bound the sampled boxes of each bin, and for each axis count those before each bin."""
    for k in range(_BIN_COUNT):
        store(bins, k * WIDTH, np.inf)
    # The places are found first, or each box's loads would wait for the last one's long address.
    places, per_width = local_array(_PLACE_NUMBERS, np.int32), 1.0 / width
    for n, k in enumerate(sampled):
        steps = (_doubled_center(load(boxes, k * WIDTH)) - lower) * per_width
        store(places, n * WIDTH, to_int32(minimum(steps, _BINS - 1)) & (_BINS - 1))
    nobody = to_int32(splat(0.0))
    counts = nobody, nobody, nobody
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
    return counts


@inline
def _best_plane(
    boxes: Float32Array, start: int, stop: int, bounds: Lanes, roundness: float
) -> tuple[int, float, float, float]:
    """The cheapest plane: its axis (or -1), its doubled coordinate, and each side's area share."""
    bins, judged = local_array(_BIN_NUMBERS, np.float32), local_array(_JUDGED_NUMBERS, np.float32)
    bin_width, step = maximum(_extents(bounds), 1e-30) * (1.0 / _BINS), sample_step(start, stop)
    sampled = range(start, stop, step)
    counts, everyone = _fill_bins(boxes, sampled, bounds, bin_width, bins), len(sampled) * step
    for axis in range(3):
        below, above = _areas_beside_planes(bins[axis * _BINS * WIDTH :], roundness)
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


@helper
def split(work: Sketches, start: int, stop: int, evenly: bool) -> tuple[int, float, float]:
    """Reorder a range into two, and return where they meet and the share of each in the whole.

    The shares are of the area. With `evenly` they are of the count, and at least a quarter.
    """
    bounds = _center_bounds(work.boxes, start, stop)
    # Whether float32 no longer tells these centres apart.
    is_blurred = greatest(_extents(bounds)) < 2.0**-12 * greatest(abs(bounds)) + 2.0**-30
    is_aligned = work.is_slender and align_with_slivers(work, start, stop, is_blurred)
    if is_blurred and not is_aligned:
        sketch(work, (start, stop), start, stop, None)
    if is_blurred or is_aligned:
        bounds = _center_bounds(work.boxes, start, stop)
    count = stop - start
    # No split shortens a sliver, so its diagonal would drown what the split does gain.
    roundness = _SLIVER_ROUNDNESS if work.is_slender else 1.0
    axis, plane, left, right = _best_plane(work.boxes, start, stop, bounds, roundness)
    if evenly:
        axis, plane = _median_plane(work.boxes, start, stop, bounds)
    middle = partition(work, start, stop, axis, plane) if axis >= 0 else start
    fewest = (count + 3) // 4 if evenly else 1
    if middle - start < fewest or stop - middle < fewest:
        whole_leaves = (count // 2 + WIDTH // 2) // WIDTH * WIDTH
        middle = start + (whole_leaves if count > 32 else count // 2)
    if evenly:
        left, right = (middle - start) / count, (stop - middle) / count
    return middle, left, right
