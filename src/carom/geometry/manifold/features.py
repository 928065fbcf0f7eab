"""The feature with which a convex set touches another: a polygon, a segment or a point.

Sets are in the frame of the contact, and `up` is 1 for the one that reaches along z and -1 for the
other. Every corner lies on the set's core, and has a label that does not depend on the pose.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.convex.kinds import BOX, CAPSULE, CONE, CYLINDER, HALF_SPACE, HULL, MESH
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, support_map
from carom.geometry.convex.support_table import point_in_table
from carom.geometry.manifold.facet_table import (
    CORNER_COUNT,
    FACET_HEADER,
    MOST_CORNERS,
    touching_facet,
)
from carom.geometry.transforms import apply, inverse, transposed
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    cross,
    dot,
    norm,
    point_at,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64

OUTLINE = np.dtype(
    [("corners", np.float64, (MOST_CORNERS, 3)), ("labels", np.int64, (MOST_CORNERS,))]
)
Outline = Any
# A polygon whose normal has less than this along z is seen edge on. Heights on it would magnify
# rounding, so its top side stands for it.
_EDGE_ON = 2.0**-5
_LYING = math.sqrt(0.5)  # a capsule or a cylinder lies down if its axis has less than this along z
_LEVEL = 2.0**-40  # a disc that tilts by less has no highest point
_STEP = math.cos(2 * math.pi / MOST_CORNERS), math.sin(2 * math.pi / MOST_CORNERS)
_SIDE_ENDS = 8  # the labels of a line along a round side come after the quarters of both discs


class Feature(NamedTuple):
    """It has no corners for a half-space, and one for a point, which is then not written."""

    corners: int
    normal: Point  # of a polygon, not of unit length; its corners run anticlockwise about it
    label: int  # of a polygon's inside
    is_warped: bool  # its plane is off the surface by more than rounding


@inline
def _put_corner(outline: Outline, corner: int, point: Point, label: int) -> None:
    put(outline.corners[corner], point)
    outline.labels[corner] = label


@inline
def _box_face(box: ConvexSet, own: Point, outline: Outline) -> int:
    """The label of a corner has a bit for each axis that it is at the far end of."""
    x, y, z = support_map(box, 1.0).spans
    k, out, u, v, way = 0, x, y, z, own[0]
    if abs(own[1]) > abs(way):
        k, out, u, v, way = 1, y, z, x, own[1]
    if abs(own[2]) > abs(way):
        k, out, u, v, way = 2, z, x, y, own[2]
    middle = add(box.origin, scaled(out, math.copysign(1.0, way)))
    label, along_u, along_v = int64(way > 0.0) << k, 1 << (k + 1) % 3, 1 << (k + 2) % 3
    _put_corner(outline, 0, subtract(subtract(middle, u), v), label)
    _put_corner(outline, 1, subtract(add(middle, u), v), label + along_u)
    _put_corner(outline, 2, add(add(middle, u), v), label + along_u + along_v)
    _put_corner(outline, 3, add(subtract(middle, u), v), label + along_v)
    return 2 * k + (way > 0.0)


@inline
def _hull_facet(hull: ConvexSet, own: Point, witness: Point, outline: Outline) -> int:
    table, to_frame, half = hull.table, transposed(hull.axes), hull.half_widths
    point = apply(inverse(to_frame), subtract(witness, hull.origin))
    facet = touching_facet(table, half, half[0] + half[1] + half[2], unit_or(own, own), point)
    from_table = transposed(support_map(hull, 1.0).spans)
    for k in range(abs(int64(table[facet + CORNER_COUNT]))):
        place = int64(table[facet + FACET_HEADER + k])
        _put_corner(
            outline, k, add(hull.origin, apply(from_table, point_in_table(table, place))), place
        )
    return facet


@helper
def _revolved_feature(shape: ConvexSet, own: Point, outline: Outline) -> tuple[int, int]:
    """The count and the label of a disc or of a line along the side, for a cylinder or a cone."""
    to_frame, across = transposed(support_map(shape, 1.0).spans), norm((own[0], own[1], 0.0))
    x, y = (own[0] / across, own[1] / across) if across > _LEVEL else (1.0, 0.0)
    end, on_disc = math.copysign(1.0, own[2]), abs(own[2]) > _LYING
    if shape.kind == CONE:
        side = unit_or((2.0 * shape.half_widths[2], 0.0, shape.half_widths[0]), ZERO)
        end, on_disc = -1.0, -own[2] > dot(side, (across, 0.0, own[2]))
    if not on_disc:
        top = (0.0, 0.0, 1.0) if shape.kind == CONE else (x, y, 1.0)
        _put_corner(outline, 0, add(shape.origin, apply(to_frame, (x, y, -1.0))), _SIDE_ENDS)
        _put_corner(outline, 1, add(shape.origin, apply(to_frame, top)), _SIDE_ENDS + 1)
        return 2, 0
    # One corner is the highest point of the rim. A corner is labelled by its quarter of the disc,
    # so the four of any square have the same labels however the disc tilts.
    x, y = (y, -x) if abs(y) > abs(x) else (x, y)
    x, y = (-x, -y) if x < 0.0 else (x, y)
    for k in range(MOST_CORNERS):
        quarter = (8 * k + MOST_CORNERS) // (2 * MOST_CORNERS) % 4
        corner = add(shape.origin, apply(to_frame, (x, y, end)))
        _put_corner(outline, k, corner, quarter + 4 * (end > 0.0))
        x, y = x * _STEP[0] - y * _STEP[1], y * _STEP[0] + x * _STEP[1]
    return MOST_CORNERS, int64(end > 0.0)


@inline
def _polygon_normal(corners: Float64Array, extent: float) -> Point:
    """Newell's sum, at a scale at which it cannot underflow."""
    first, shrink, normal = point_at(corners, 0), 1.0 / extent, ZERO
    previous = scaled(subtract(point_at(corners, 1), first), shrink)
    for k in range(2, len(corners)):
        spoke = scaled(subtract(point_at(corners, k), first), shrink)
        normal, previous = add(normal, cross(previous, spoke)), spoke
    return normal


@inline
def _keep_top_side(outline: Outline, count: int, up: float) -> None:
    corners, best, first = outline.corners[:count], -math.inf, int64(0)
    for k in range(count):
        start, end = point_at(corners, k), point_at(corners, (k + 1) % count)
        is_long = (start[0] != end[0]) | (start[1] != end[1])
        if is_long and up * (start[2] + end[2]) > best:
            best, first = up * (start[2] + end[2]), k
    second = (first + 1) % count
    end, label = point_at(corners, second), outline.labels[second]
    _put_corner(outline, 0, point_at(corners, first), outline.labels[first])
    _put_corner(outline, 1, end, label)


@helper
def support_feature(shape: ConvexSet, up: float, witness: Point, outline: Outline) -> Feature:
    """The feature that is furthest along `up * z`. `witness` is a point of contact on the set."""
    kind, origin, (x, y, z) = shape.kind, shape.origin, shape.axes
    own, count, label, is_warped = (up * x[2], up * y[2], up * z[2]), int64(1), int64(0), False
    if kind == BOX:
        count, label = 4, _box_face(shape, own, outline)
    elif kind == HULL:
        label = _hull_facet(shape, own, witness, outline)
        count = int64(shape.table[label + CORNER_COUNT])
        count, is_warped = max(abs(count), 1), count < 0
    elif kind == MESH:
        count = 3
        _put_corner(outline, 0, origin, 0)
        _put_corner(outline, 1, add(origin, x), 1)
        _put_corner(outline, 2, add(origin, y), 2)
    elif kind == CAPSULE and shape.extent > 0.0:
        count, label = 2 if abs(own[2]) < _LYING else 1, int64(own[2] > 0.0)
        _put_corner(outline, 0, subtract(origin, scaled(z, shape.half_widths[2])), 0)
        _put_corner(outline, 1, add(origin, scaled(z, shape.half_widths[2])), 1)
    elif kind == CYLINDER or kind == CONE:  # noqa: SIM109, since a tuple is searched in a loop
        count, label = _revolved_feature(shape, own, outline)
    elif kind == HALF_SPACE:
        return Feature(int64(0), (0.0, 0.0, up), label, False)
    if count < 3:
        return Feature(count, ZERO, label, False)
    normal = _polygon_normal(outline.corners[:count], shape.extent)
    if normal[2] * normal[2] > _EDGE_ON * _EDGE_ON * dot(normal, normal):
        return Feature(count, normal, label, is_warped)
    _keep_top_side(outline, count, up)
    return Feature(int64(2), ZERO, label, False)
