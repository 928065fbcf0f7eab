"""Axis-aligned float64 boxes, as pairs of corners."""

import math

from carom.geometry.vectors import Point, add, lower_corner, scaled, subtract, upper_corner
from carom.gpu.atomics import atomic_unsigned_max
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float_bits, from_bits

Aabb = tuple[Point, Point]

EMPTY_BOX = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)

_SIGN = -(1 << 63)


@inline
def box_at(boxes: Float64Array, row: int) -> Aabb:
    """The box in one row of an (n, 6) array."""
    box = boxes[row]
    return (box[0], box[1], box[2]), (box[3], box[4], box[5])


@inline
def given_box(boxes: Float64Array, row: int) -> Aabb:
    """One row of (n, 6) or (n, 4) boxes, or of (n, 3) points. A 2D box lies in the plane z = 0."""
    box = boxes[row]
    if len(box) == 4:
        return (box[0], box[1], 0.0), (box[2], box[3], 0.0)
    upper = len(box) - 3
    return (box[0], box[1], box[2]), (box[upper], box[upper + 1], box[upper + 2])


@inline
def put_box(boxes: Float64Array, row: int, box: Aabb) -> None:
    out = boxes[row]
    out[0], out[1], out[2] = box[0]
    out[3], out[4], out[5] = box[1]


@inline
def union(a: Aabb, b: Aabb) -> Aabb:
    return lower_corner(a[0], b[0]), upper_corner(a[1], b[1])


@inline
def grown(box: Aabb, margin: float) -> Aabb:
    return subtract(box[0], (margin, margin, margin)), add(box[1], (margin, margin, margin))


@inline
def boxes_meet(a: Aabb, b: Aabb) -> bool:
    (x, y, z), (far_x, far_y, far_z) = a
    lower, upper = b
    below = (x <= upper[0]) & (y <= upper[1]) & (z <= upper[2])
    return below & (lower[0] <= far_x) & (lower[1] <= far_y) & (lower[2] <= far_z)


@inline
def center_and_half(box: Aabb) -> tuple[Point, Point]:
    """The centre and half-widths of a finite box. Each is off by an ulp of the corners."""
    return scaled(add(box[0], box[1]), 0.5), scaled(subtract(box[1], box[0]), 0.5)


@inline
def _middle(lower: float, upper: float) -> float:
    if math.isinf(lower):
        return 0.0 if math.isinf(upper) else upper
    return lower if math.isinf(upper) else 0.5 * (lower + upper)


@inline
def center_of(box: Aabb) -> Point:
    """A finite point for any box: its centre, unless it is infinite."""
    (x, y, z), upper = box
    return _middle(x, upper[0]), _middle(y, upper[1]), _middle(z, upper[2])


@inline
def _raise_to(counters: Int64Array, index: int, value: float) -> None:
    """An atomic maximum of floats, as unsigned integers that order alike and are all above 0."""
    bits = float_bits(value)
    word = bits ^ (bits >> 63 | _SIGN)
    if word ^ _SIGN > counters[index] ^ _SIGN:
        atomic_unsigned_max(counters, index, word)


@inline
def _raised(counters: Int64Array, index: int) -> float:
    return from_bits(counters[index] ^ _SIGN if counters[index] < 0 else ~counters[index])


@inline
def merge_box(counters: Int64Array, box: Aabb) -> None:
    """Add a thread's box to the one that six counters hold, which start at 0."""
    for axis in range(3):
        _raise_to(counters, axis, -box[0][axis])
        _raise_to(counters, axis + 3, box[1][axis])


@inline
def merged_box(counters: Int64Array) -> Aabb:
    """The box round those that an earlier launch has merged."""
    lower = -_raised(counters, 0), -_raised(counters, 1), -_raised(counters, 2)
    return lower, (_raised(counters, 3), _raised(counters, 4), _raised(counters, 5))
