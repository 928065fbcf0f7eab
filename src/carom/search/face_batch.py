"""Test pairs of faces eight at a time, where all that meet are wanted.

The lanes follow `geometry.triangles` for as long as float64 is sure of every sign. A pair that it
is not sure of goes there.
"""

from typing import Any

import numpy as np

from carom.bvh.axes import Corners
from carom.geometry.predicates import normal_and_terms, sure_volume
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import Vector
from carom.runtime.arrays import BoolArray, Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, prefetch
from carom.runtime.simd.lanes import WIDTH, Flags, Lanes, bits, load, where
from carom.search.cursor import Cursor
from carom.shapes.bodies import Body, world_triangle

BATCH_PAIRS = 2 * WIDTH
BATCH_NUMBERS = 2 * BATCH_PAIRS
_TABLE_NUMBERS = 9 * BATCH_PAIRS  # a row for each coordinate of each corner


@helper
def list_meeting_faces(
    a: Body,
    b: Body,
    faces: Int32Array,
    count: int,
    row: int,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """As `settles`, for `count` pairs that lie one after another."""
    of_a, of_b = local_array(_TABLE_NUMBERS, np.float64), local_array(_TABLE_NUMBERS, np.float64)
    for k in range(count):
        for corner in range(3):
            prefetch(a.vertices, 3 * a.faces[faces[2 * k], corner] + 1)
            prefetch(b.vertices, 3 * b.faces[faces[2 * k + 1], corner] + 1)
    for k in range((count + WIDTH - 1) & -WIDTH):
        _put_face(a, faces[2 * min(k, count - 1)], of_a[k:])
        _put_face(b, faces[2 * min(k, count - 1) + 1], of_b[k:])
    meet, unsure, before = 0, 0, cursor.found
    for k in range(0, count, WIDTH):
        crossing, sure = _judge(_corners(of_a[k:]), _corners(of_b[k:]))
        meet, unsure = meet | bits(crossing & sure) << k, unsure | bits(~sure) << k
    listed = before
    for k in range(count):
        face_a, face_b, is_hit = faces[2 * k], faces[2 * k + 1], meet >> k & 1 != 0
        if unsure >> k & 1:
            is_hit = triangles_meet(world_triangle(a, face_a), world_triangle(b, face_b))
        found[listed, 0], found[listed, 1], found[listed, 2] = row, face_a, face_b
        listed += is_hit
    cursor.found, cursor.primitive_tests = listed, cursor.primitive_tests + count
    if listed > before:
        hits[row] = True


@inline
def _put_face(body: Body, face: int, column: Float64Array) -> None:
    for corner, point in enumerate(world_triangle(body, face)):
        for axis in range(3):
            column[(3 * corner + axis) * BATCH_PAIRS] = point[axis]


@inline
def _corner(table: Float64Array, corner: int) -> Any:
    at = 3 * corner * BATCH_PAIRS
    return load(table, at), load(table, at + BATCH_PAIRS), load(table, at + 2 * BATCH_PAIRS)


@inline
def _corners(table: Float64Array) -> Corners:
    return _corner(table, 0), _corner(table, 1), _corner(table, 2)


@inline
def _chosen(flags: Flags, a: Vector, b: Vector) -> Any:
    return where(flags, a[0], b[0]), where(flags, a[1], b[1]), where(flags, a[2], b[2])


@inline
def _orientation(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Lanes, Flags]:
    normal, terms = normal_and_terms(a, b, c)
    return sure_volume(a, normal, terms, d)


@inline
def _lone_corner_first(plane: Corners, other: Corners) -> tuple[Corners, Flags, Flags, Flags]:
    """`other` from its lone corner on. Then whether that is above, is missing, and is sure."""
    (a, b, c), (x, y, z) = plane, other
    (u, sure_x), (v, sure_y) = _orientation(a, b, c, x), _orientation(a, b, c, y)
    w, sure_z = _orientation(a, b, c, z)
    is_y, is_z = _alike(u > 0.0, w > 0.0), _alike(u > 0.0, v > 0.0)
    turned = (
        _chosen(is_y, y, _chosen(is_z, z, x)),
        _chosen(is_y, z, _chosen(is_z, x, y)),
        _chosen(is_y, x, _chosen(is_z, y, z)),
    )
    return turned, _alike(is_z, w > 0.0), is_y & is_z, sure_x & sure_y & sure_z


@inline
def _alike(a: Any, b: Any) -> Flags:
    return (a & b) | ~(a | b)


@inline
def _judge(p: Corners, q: Corners) -> tuple[Flags, Flags]:
    """Whether the triangles meet, and whether that is sure."""
    (p0, p1, p2), p_above, p_aside, p_sure = _lone_corner_first(q, p)
    (q0, q1, q2), q_above, q_aside, q_sure = _lone_corner_first(p, q)
    p1, p2 = _chosen(q_above, p1, p2), _chosen(q_above, p2, p1)
    q1, q2 = _chosen(p_above, q1, q2), _chosen(p_above, q2, q1)
    first, first_sure = _orientation(p0, p1, q0, q1)
    second, second_sure = _orientation(p0, p2, q2, q0)
    apart = (p_aside & p_sure) | (q_aside & q_sure)
    crossing = ~apart & (first < 0.0) & (second < 0.0)
    return crossing, apart | (p_sure & q_sure & first_sure & second_sure)
