"""Axis-aligned float64 boxes, as pairs of corners."""

import math

from carom.geometry.vectors import Point, add, lower_corner, scaled, subtract, upper_corner
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline

Aabb = tuple[Point, Point]

EMPTY_BOX = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)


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
