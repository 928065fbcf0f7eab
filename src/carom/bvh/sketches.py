"""The builder's working copy of the boxes: rough float32 sketches, reordered in place."""

from typing import NamedTuple

import numpy as np

from carom.bvh.axes import corner_bounds, face_axes, girth, in_axes
from carom.geometry.transforms import Matrix, apply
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
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import leading_zeros, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, gather, gather_points, load, maximum, store, total

LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)
SAMPLES = 32  # a longer range is judged by a sample of up to twice as many boxes
_RUN = 32  # boxes that are judged before any is moved
_CORNERS = 3 * WIDTH
_MOST_GIRTH = 0.5  # of faces that count as running one way
_WORTH_ALIGNING = 2.0  # how much thinner the sketches must become
_FAR = 1e12  # where sketches are cut off, so that their areas fit in float32
_FARTHEST = 1e300  # stands for an infinite bound, so that a centre is never NaN


class Sketches(NamedTuple):
    """Boxes in the order of the tree, which splitting permutes."""

    source: Float64Array  # (n, 6): lower then upper corner, in the caller's order; or vertices
    faces: IndexArray  # (n, 3) if the boxes are those of triangles, and otherwise empty
    order: IndexArray  # (n,): the caller's numbers
    boxes: Float32Array  # (n + 7, 8): lower xyz, 0, negated upper xyz, 0; a union is a minimum
    is_slender: bool  # if so, a range of slivers is sketched in axes that lie along them


@inline
def _source_box(work: Sketches, place: int, axes: Matrix | None) -> tuple[Point, Point]:
    source, row = work.source, work.order[place]
    if axes is not None:
        a, b, c = triangle_at(source, work.faces, row)
        return triangle_bounds((apply(axes, a), apply(axes, b), apply(axes, c)))
    if len(work.faces):
        return triangle_bounds(triangle_at(source, work.faces, row))
    lower = source[row, 0], source[row, 1], source[row, 2]
    return lower, (source[row, 3], source[row, 4], source[row, 5])


@inline
def _clipped(point: Point, most: float) -> Point:
    return lower_corner(upper_corner(point, (-most, -most, -most)), (most, most, most))


@helper
def _middle(work: Sketches, place: int, axes: Matrix | None) -> Point:
    lower, upper = _source_box(work, place, axes)
    return scaled(add(_clipped(lower, _FARTHEST), _clipped(upper, _FARTHEST)), 0.5)


@inline
def sample_step(start: int, stop: int) -> int:
    return (stop - start) // SAMPLES | 1


@helper
def sketch(
    work: Sketches, judged: tuple[int, int], start: int, stop: int, axes: Matrix | None
) -> None:
    """Sketch a range of boxes anew, in a frame where the `judged` range is of about unit size."""
    origin, spread = _middle(work, judged[0], axes), 1e-300
    for k in range(judged[0], judged[1], sample_step(judged[0], judged[1])):
        spread = greater(spread, max_norm(subtract(_middle(work, k, axes), origin)))
    scale = 1.0 / spread
    for k in range(start, stop):
        (lower, upper), box = _source_box(work, k, axes), work.boxes[k]
        box[0], box[1], box[2] = _clipped(scaled(subtract(lower, origin), scale), _FAR)
        box[4], box[5], box[6] = _clipped(scaled(subtract(origin, upper), scale), _FAR)
        box[3] = box[7] = 0.0


@helper
def align_with_slivers(work: Sketches, start: int, stop: int, is_blurred: bool) -> bool:
    """Sketch a range in the axes of eight of its faces, if they are slivers that run one way.

    That is done only if the sketches `is_blurred` or are much stouter. Returns whether it was.
    """
    listed, step = local_array(_CORNERS, np.int32), (stop - start - 1) // WIDTH
    step -= 1 - (step & 1)  # odd, so as not to fall in step with faces that alternate
    for k in range(WIDTH):
        face = work.order[start + k * step]
        for corner in range(3):
            listed[corner * WIDTH + k] = work.faces[face, corner]
    corners = (
        gather_points(work.source, 3, listed, 0),
        gather_points(work.source, 3, listed, WIDTH),
        gather_points(work.source, 3, listed, 2 * WIDTH),
    )
    axes, rows = face_axes(corners), load(LANE_NUMBERS, 0) * step + start
    lower, upper = corner_bounds(in_axes(axes, corners))
    x = -gather(work.boxes, rows, WIDTH, 0) - gather(work.boxes, rows, WIDTH, 4)
    y = -gather(work.boxes, rows, WIDTH, 1) - gather(work.boxes, rows, WIDTH, 5)
    z = -gather(work.boxes, rows, WIDTH, 2) - gather(work.boxes, rows, WIDTH, 6)
    length = total(maximum(maximum(x, y), z))
    sketched, aligned = (total(x + y + z) - length) / length, girth(subtract(upper, lower))
    if not (aligned < _MOST_GIRTH and (is_blurred or aligned * _WORTH_ALIGNING < sketched)):
        return False
    sketch(work, (start, stop), start, stop, axes)
    return True


@inline
def _below(boxes: Float32Array, first: int, count: int, axis: int, plane: float) -> int:
    """A bit for each of at most 63 boxes whose doubled centre is below the plane."""
    rows, found = load(LANE_NUMBERS, 0), 0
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
def partition(work: Sketches, start: int, stop: int, axis: int, plane: float) -> int:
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
