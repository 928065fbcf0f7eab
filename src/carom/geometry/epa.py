"""How deeply two convex sets overlap, by the expanding polytope of van den Bergen (2001).

A polytope grows inside the set of differences A - B, always through its face nearest to the
origin. Which faces a new corner sees is decided exactly, so the polytope stays convex and whole.
Every support that is looked up is a way out, and the shortest of them is the answer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.gjk import CORNER_NUMBERS, Support, corner, set_corner
from carom.geometry.predicates import orient3d
from carom.geometry.vectors import Point, cross, dot, norm, scaled, subtract
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.jit import helper, inline
from carom.runtime.primitives import int64, local_array, with_rows

# Polytopes end long before this. Between curved sides that tie all round, it ends the search.
_MOST_CORNERS = 256
_MOST_FACES = 4 * _MOST_CORNERS  # twice as many as are live, since a place may be left unused
POLYTOPE_NUMBERS = _MOST_CORNERS * CORNER_NUMBERS
_FACE_NUMBERS, _PLANE_NUMBERS, _EDGE_NUMBERS = 6 * _MOST_FACES, 4 * _MOST_FACES, 3 * _MOST_CORNERS
# Each face of the first tetrahedron, and the faces beyond its edges.
_TETRAHEDRON = (
    ((0, 1, 2), (1, 2, 3)),
    ((1, 0, 3), (0, 3, 2)),
    ((2, 1, 3), (0, 1, 3)),
    ((0, 2, 3), (0, 2, 1)),
)


class _Polytope(NamedTuple):
    corners: Float64Array  # laid out as a simplex is
    faces: Int32Array  # three corners, anticlockwise from outside, then the face beyond each edge
    planes: Float64Array  # the unit normal, and the distance from the origin


@inline
def way_out(
    support: Support, pair: Any, hint: Point, precision: float, corners: Float64Array, count: int
) -> tuple[float, Point]:
    """The depth, and the unit direction in which B leaves A by it.

    `corners` starts with a simplex that comes within `precision` of the origin. `hint` is a unit
    direction to try as well.
    """
    depth, way = dot(support(pair, hint)[0], hint), hint
    for k in range(count, 4):
        direction = _square_to(corners, k)
        furthest, furthest_a = support(pair, direction)
        if dot(furthest, direction) <= 4 * precision:
            return 0.0, direction  # the sets only touch, or their differences are flat
        set_corner(corners, k, furthest, furthest_a)
    polytope = _Polytope(
        corners,
        with_rows(local_array(_FACE_NUMBERS, np.int32), 6),
        with_rows(local_array(_PLANE_NUMBERS, np.float64), 4),
    )
    planes, face_count, count = polytope.planes, _start(polytope), 4
    while count < _MOST_CORNERS and face_count + count < _MOST_FACES:
        nearest = 0
        for face in range(1, face_count):
            nearest = face if planes[face, 3] < planes[nearest, 3] else nearest
        if depth - planes[nearest, 3] <= precision:
            break
        direction = planes[nearest, 0], planes[nearest, 1], planes[nearest, 2]
        furthest, furthest_a = support(pair, direction)
        if dot(furthest, direction) < depth:
            depth, way = dot(furthest, direction), direction
        if depth - planes[nearest, 3] <= precision:
            break
        if _sees(polytope, nearest, furthest):
            set_corner(corners, count, furthest, furthest_a)
            face_count, count = _expand(polytope, nearest, count, face_count), count + 1
        else:
            planes[nearest, 3] = math.inf  # a sliver, whose plane was only rounding
    return depth, way


@inline
def _unit(vector: Point) -> Point:
    return scaled(vector, 1.0 / norm(vector))


@inline
def square_to(vector: Point) -> Point:
    """Some unit vector at right angles to one that is not zero."""
    x, y, z = vector
    return _unit((y, -x, 0.0) if abs(x) > abs(z) else (0.0, z, -y))


@helper
def _square_to(corners: Float64Array, count: int) -> Point:
    """A unit direction that leads away from a point, an edge or a triangle."""
    if count == 1:
        return 0.0, 0.0, 1.0
    side = subtract(corner(corners, 1, 0), corner(corners, 0, 0))
    if count == 3:
        normal = cross(side, subtract(corner(corners, 2, 0), corner(corners, 0, 0)))
        if norm(normal) > 0.0:
            return _unit(normal)
    return square_to(side)


@inline
def _face_corner(polytope: _Polytope, face: int, k: int) -> Point:
    return corner(polytope.corners, polytope.faces[face, k], 0)


@inline
def _sees(polytope: _Polytope, face: int, point: Point) -> bool:
    a, b = _face_corner(polytope, face, 0), _face_corner(polytope, face, 1)
    return orient3d(a, b, _face_corner(polytope, face, 2), point) > 0


@helper
def _set_face(polytope: _Polytope, face: int, a: int, b: int, c: int) -> None:
    faces, planes = polytope.faces, polytope.planes
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    first = _face_corner(polytope, face, 0)
    sides = (
        subtract(_face_corner(polytope, face, 1), first),
        subtract(_face_corner(polytope, face, 2), first),
    )
    normal = _unit(cross(*sides))
    planes[face, 0], planes[face, 1], planes[face, 2] = normal
    distance = dot(normal, first)
    planes[face, 3] = distance if abs(distance) < math.inf else math.inf


@helper
def _start(polytope: _Polytope) -> int:
    """The four faces of the first tetrahedron."""
    corners = polytope.corners
    a, b = corner(corners, 0, 0), corner(corners, 1, 0)
    if orient3d(a, b, corner(corners, 2, 0), corner(corners, 3, 0)) > 0:
        first_a = corner(corners, 0, 1)
        set_corner(corners, 0, b, corner(corners, 1, 1))
        set_corner(corners, 1, a, first_a)
    for face, ((i, j, k), beyond) in enumerate(_TETRAHEDRON):
        _set_face(polytope, face, i, j, k)
        polytope.faces[face, 3], polytope.faces[face, 4], polytope.faces[face, 5] = beyond
    return 4


@helper
def _expand(polytope: _Polytope, seen: int, apex: int, face_count: int) -> int:
    """Replace the faces that a new corner sees by a cone from it. Returns the count of faces."""
    faces, point = polytope.faces, corner(polytope.corners, apex, 0)
    freed, horizon = (
        local_array(_MOST_FACES, np.int32),
        with_rows(local_array(_EDGE_NUMBERS, np.int32), 3),
    )
    gone = local_array(_MOST_FACES, np.bool_)
    for face in range(face_count):
        gone[face] = False
    freed[0], gone[seen], free_count, done, edges = seen, True, 1, 0, 0
    while done < free_count:
        face, done = int64(freed[done]), done + 1
        for k in range(3):
            beyond = faces[face, 3 + k]
            if not gone[beyond] and _sees(polytope, beyond, point):
                freed[free_count], gone[beyond], free_count = beyond, True, free_count + 1
            elif not gone[beyond]:
                horizon[edges, 0], horizon[edges, 1] = faces[face, k], faces[face, (k + 1) % 3]
                horizon[edges, 2], edges = beyond, edges + 1

    starting_at = local_array(_MOST_CORNERS, np.int32)
    for k in range(free_count, edges):
        freed[k], face_count = face_count, face_count + 1
    for k in range(edges, free_count):
        polytope.planes[freed[k], 3] = math.inf
    for k in range(edges):
        start, end, beyond = horizon[k, 0], horizon[k, 1], horizon[k, 2]
        _set_face(polytope, freed[k], start, end, apex)
        starting_at[start], faces[freed[k], 3] = freed[k], beyond
        for j in range(3):
            if faces[beyond, j] == end:
                faces[beyond, 3 + j] = freed[k]
    for k in range(edges):
        following = starting_at[horizon[k, 1]]
        faces[freed[k], 4], faces[following, 5] = following, freed[k]
    return face_count
