"""Bounds on how deeply two convex sets overlap: the expanding polytope of van den Bergen (2001).

A polytope grows inside the Minkowski difference, always through its face nearest to the origin.
Every support point is a way out, which is an upper bound. The lower bound is the least distance to
a face's plane. That needs no convexity: a closed surface whose faces all look away from the origin
meets every ray from it. So a face that is wrongly seen or missed costs time, and no accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.gjk import SUPPORT_ERROR
from carom.geometry.convex.primitives import square_to, unit_or
from carom.geometry.convex.simplex import (
    CORNER_NUMBERS,
    accurate_cross,
    corner_at,
    point_along,
    point_of,
    set_corner,
    volumes_along,
)
from carom.geometry.convex.support import Difference, difference_support
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    dot,
    greater,
    lesser,
    max_norm,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Array, Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float_bits, from_bits, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, least, load, minimum, store

# Polytopes end long before this, and most curved sets too. The rest go on to `least_depth`.
_MOST_CORNERS = 128
_MOST_FACES = 2 * _MOST_CORNERS
_CORNER_BITS, _CORNER_MASK, _FACE_MASK = 8, _MOST_CORNERS - 1, _MOST_FACES - 1
POLYTOPE_NUMBERS = _MOST_CORNERS * CORNER_NUMBERS
# The rows of the planes. Normals have any length, and a point sees a face if its height along the
# normal is above the face's level. A key is the signed square of the distance, with the face's
# number in its lowest bits, so that one minimum over SIMD lanes finds the nearest face. A face
# that is not in use has an infinite level and key.
_X, _Y, _Z, _LEVEL, _KEY, _PLANE_NUMBERS = range(0, 6 * _MOST_FACES, _MOST_FACES)
_KEY_ERROR = _MOST_FACES * 2.0**-52
_EDGE_NUMBERS = _MOST_CORNERS * _MOST_CORNERS
_HORIZON_NUMBERS = 3 * _MOST_FACES


class EpaResult(NamedTuple):
    lower: float
    upper: float
    normal: Point  # moving B along this unit vector by `upper` leaves the cores just touching
    on_a: Point  # where they then touch, as in a `Corner`; NaN if the polytope has not reached it


class _Polytope(NamedTuple):
    corners: Float64Array  # laid out as a simplex is
    faces: Int32Array  # three corners each, anticlockwise from outside, packed in one number
    planes: Float64Array
    edges: Array  # for each directed edge, the last corner that saw its face, or 0


@inline
def epa(
    sets: Difference, precision: float, enough: float, corners: Float64Array, count: int
) -> EpaResult:
    """Stops once the bounds agree to `precision`, or the lower one is above `enough`.

    `corners` starts with the simplex of `count` corners with which GJK reached the origin.
    """
    polytope = _Polytope(
        corners,
        local_array(_MOST_FACES, np.int32),
        local_array(_PLANE_NUMBERS, np.float64),
        local_array(_EDGE_NUMBERS, np.uint8),
    )
    lower, upper, normal, face_count, nearest = 0.0, math.inf, ZERO, int64(0), int64(0)
    while count < _MOST_CORNERS:
        if count < 4:
            direction = _away_from(corners, count)
        else:
            face_count = face_count or _start(polytope)
            nearest = _nearest_face(polytope.planes, face_count)
            direction = _normal_of(polytope.planes, nearest)
            squared = greater(polytope.planes[_KEY + nearest], 0.0)
            lower = greater(math.sqrt(squared) - _KEY_ERROR, lower)
        corner = difference_support(sets, direction)
        direction = scaled(direction, 1.0 / math.sqrt(dot(direction, direction)))
        height = dot(corner.point, direction)
        if height < upper:
            upper, normal = height, direction
        # A simplex that cannot be made solid ends here, as its sets only touch.
        if (upper - lower <= precision) | (lower > enough):
            break
        set_corner(corners, count, corner)
        if count >= 4:
            face_count = _expand(polytope, count, face_count)
            if face_count == 0:
                break
        count += 1
    on_a = NOWHERE
    if upper - lower <= precision and face_count:
        on_a = _contact(polytope, face_count, nearest, normal, upper + precision, precision)
    return EpaResult(lower, upper, normal, on_a)


@helper
def _away_from(corners: Float64Array, count: int) -> Point:
    """A unit direction at right angles to a point, an edge or a triangle."""
    if count == 1:
        return 0.0, 0.0, 1.0
    edge = subtract(point_of(corners, 1), point_of(corners, 0))
    if count == 2:
        return square_to(edge)
    normal = accurate_cross(edge, subtract(point_of(corners, 2), point_of(corners, 0)))
    return unit_or(normal, square_to(edge))


@inline
def _normal_of(planes: Float64Array, face: int) -> Point:
    return planes[_X + face], planes[_Y + face], planes[_Z + face]


@inline
def _corners_of(polytope: _Polytope, face: int) -> tuple[int, int, int]:
    packed = int64(polytope.faces[face])
    return packed & _CORNER_MASK, packed >> _CORNER_BITS & _CORNER_MASK, packed >> 2 * _CORNER_BITS


@inline
def _set_face(polytope: _Polytope, face: int, i: int, j: int, k: int) -> None:
    planes, base = polytope.planes, point_of(polytope.corners, k)
    to_i, to_j = point_of(polytope.corners, i), point_of(polytope.corners, j)
    normal = accurate_cross(subtract(to_i, base), subtract(to_j, base))
    height = dot(normal, base)
    planes[_X + face], planes[_Y + face], planes[_Z + face] = normal
    planes[_LEVEL + face] = height + SUPPORT_ERROR * sum_norm(normal)  # so no new face is flat
    squared = height * abs(height) / (dot(normal, normal) + 2.0**-1000)
    planes[_KEY + face] = from_bits(float_bits(squared) & ~_FACE_MASK | face)
    polytope.faces[face] = (k << _CORNER_BITS | j) << _CORNER_BITS | i


@inline
def _clear_faces(planes: Float64Array, first: int) -> None:
    """Mark the eight faces from `first` on as not in use."""
    for row in (_X, _Y, _Z):
        store(planes, row + first, 0.0)
    store(planes, _LEVEL + first, math.inf)
    store(planes, _KEY + first, math.inf)


@inline
def _clear_edges(edges: Array, start: int) -> None:
    for end in range(_MOST_CORNERS):
        edges[start * _MOST_CORNERS + end] = 0


@inline
def _start(polytope: _Polytope) -> int:
    """Make the faces of the first tetrahedron, whose corner 3 sees the others anticlockwise."""
    _clear_faces(polytope.planes, 0)
    for face, (i, j, k) in enumerate(((1, 0, 2), (0, 1, 3), (1, 2, 3), (2, 0, 3))):
        _set_face(polytope, face, i, j, k)
        _clear_edges(polytope.edges, face)
    return 4


@inline
def _nearest_face(planes: Float64Array, face_count: int) -> int:
    keys = load(planes, _KEY)
    for first in range(WIDTH, face_count, WIDTH):
        keys = minimum(keys, load(planes, _KEY + first))
    return float_bits(least(keys)) & _FACE_MASK


@inline
def _expand(polytope: _Polytope, apex: int, face_count: int) -> int:
    """Replace the faces that a new corner sees by a cone from it to their horizon.

    Returns the new number of faces, or 0 if those faces are not one disc.
    """
    planes, edges, point = polytope.planes, polytope.edges, point_of(polytope.corners, apex)
    seen, horizon = local_array(_MOST_FACES, np.int32), local_array(_HORIZON_NUMBERS, np.int32)
    count, repeated = int64(0), False
    for block in range(0, face_count, 64):
        mask = int64(0)
        for first in range(block, lesser(block + 64, face_count), WIDTH):
            normals = load(planes, _X + first), load(planes, _Y + first), load(planes, _Z + first)
            mask |= bits(dot(normals, point) > load(planes, _LEVEL + first)) << (first - block)
        while mask:
            face, mask = block + lowest_bit(mask), mask & (mask - 1)
            seen[count], count = face, count + 1
            planes[_LEVEL + face] = planes[_KEY + face] = math.inf
            i, j, k = _corners_of(polytope, face)
            for start, end in ((i, j), (j, k), (k, i)):
                repeated |= edges[start * _MOST_CORNERS + end] == apex
                edges[start * _MOST_CORNERS + end] = apex
    length = int64(0)
    for place in range(count):
        i, j, k = _corners_of(polytope, int64(seen[place]))
        for start, end in ((i, j), (j, k), (k, i)):
            horizon[length] = start << _CORNER_BITS | end
            length += edges[end * _MOST_CORNERS + start] != apex
    if repeated or length < 3 or length > count + 2:
        return 0
    _clear_edges(edges, apex)
    if (face_count + 1) & (WIDTH - 1) < 2:
        _clear_faces(planes, (face_count + 1) & -WIDTH)
    seen[count], seen[count + 1] = face_count, face_count + 1
    for k in range(length):
        edge = int64(horizon[k])
        _set_face(polytope, int64(seen[k]), edge >> _CORNER_BITS, edge & _CORNER_MASK, apex)
    return face_count + greater(length - count, 0)


@inline
def _contact(
    polytope: _Polytope, face_count: int, nearest: int, normal: Point, depth: float, slack: float
) -> Point:
    """The point of A behind the place where a ray along the normal leaves the polytope.

    That is most often in the nearest face, and otherwise in one that is level with it.
    """
    corners = polytope.corners
    for turn in range(-1, face_count):
        face = nearest if turn < 0 else turn
        if polytope.planes[_KEY + face] <= depth * depth:
            i, j, k = _corners_of(polytope, face)
            a, b, c = corner_at(corners, i), corner_at(corners, j), corner_at(corners, k)
            u, v, w = volumes_along(a.point, b.point, c.point, normal)
            if lesser(lesser(u, v), w) >= -SUPPORT_ERROR:
                found = point_along(a, b, c, normal)
                if max_norm(subtract(found.point, scaled(normal, depth))) <= 4.0 * slack:
                    return found.on_a
    return NOWHERE
