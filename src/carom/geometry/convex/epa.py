"""How deeply two convex sets overlap, by the expanding polytope of van den Bergen (2001).

A polytope grows inside the set of differences A - B, always through its face nearest to the
origin. Which faces a new corner sees is decided exactly, so the polytope stays convex and whole.
Every support that is looked up is a way out, and the shortest of them is the answer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.closest import closest_on_triangle, from_barycentric
from carom.geometry.convex.gjk import CORNER_NUMBERS, Support, corner, set_corner
from carom.geometry.predicates import orient3d, side_of
from carom.geometry.vectors import Point, Triangle, cross, dot, lesser, norm, scaled, subtract
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array, with_rows

# Polytopes end long before this. Between curved sides that tie all round, it ends the search.
_MOST_CORNERS = 256
_MOST_FACES = 4 * _MOST_CORNERS  # twice as many as are live, since a place may be left unused
_GRID = 2.0**-44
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
    planes: Float64Array  # the unit normal, and the distance from the origin or NaN once removed


@inline
def epa(
    support: Support, pair: Any, precision: float, corners: Float64Array, count: int
) -> tuple[float, Point, Point]:
    """The depth, the unit direction in which B leaves A by it, and the deepest point of A.

    `corners` starts with a simplex that comes within `precision` of the origin. The point is NaN
    where the polytope has not reached it, and then a shorter way may exist.
    """
    faces, planes = local_array(_FACE_NUMBERS, np.int32), local_array(_PLANE_NUMBERS, np.float64)
    polytope = _Polytope(corners, with_rows(faces, 6), with_rows(planes, 4))
    for k in range(count):
        set_corner(corners, k, _snapped(corner(corners, k, 0)), corner(corners, k, 1))
    depth, way, face_count, nearest, least = math.inf, (0.0, 0.0, 1.0), 0, 0, -math.inf
    precision += 4 * _GRID
    while count < _MOST_CORNERS and face_count + count < _MOST_FACES:
        if count < 4:
            direction = _square_to(corners, count)
        else:
            face_count = face_count or _start(polytope)
            nearest, least = _nearest_face(polytope, face_count)
            plane = polytope.planes[nearest]
            direction = plane[0], plane[1], plane[2]
        if depth - least <= precision:
            break
        furthest, furthest_a = support(pair, direction)
        if dot(furthest, direction) < depth:
            depth, way = dot(furthest, direction), direction
        if depth - least <= precision or depth <= 4 * precision:
            break  # the second means that the sets only touch, or that their differences are flat
        set_corner(corners, count, _snapped(furthest), furthest_a)
        if count < 4:
            count += 1
        elif _sees(polytope, nearest, corner(corners, count, 0)):
            face_count, count = _expand(polytope, nearest, count, face_count), count + 1
        else:
            polytope.planes[nearest, 3] = math.inf  # a sliver, whose plane was only rounding
    return (
        depth,
        way,
        _source_of(polytope, face_count, scaled(way, depth), depth + precision, precision),
    )


@inline
def _snapped(point: Point) -> Point:
    """On a grid, corners of one flat side are far enough from coplanar for float64 to tell."""
    offset = 1.5 * 2.0**52 * _GRID
    return (point[0] + offset) - offset, (point[1] + offset) - offset, (point[2] + offset) - offset


@inline
def _nearest_face(polytope: _Polytope, face_count: int) -> tuple[int, float]:
    nearest, least = 0, math.inf
    for face in range(face_count):
        distance = polytope.planes[face, 3]
        nearest, least = face if distance < least else nearest, lesser(distance, least)
    return nearest, least


@inline
def _source_of(
    polytope: _Polytope, face_count: int, point: Point, reach: float, precision: float
) -> Point:
    """The point of A that gives a difference on one of the faces within `reach` of the origin."""
    for face in range(face_count):
        if polytope.planes[face, 3] <= reach:
            weights = closest_on_triangle(point, _face_points(polytope, face, 0))
            if (
                norm(subtract(from_barycentric(_face_points(polytope, face, 0), weights), point))
                <= 16 * precision
            ):
                return from_barycentric(_face_points(polytope, face, 1), weights)
    return math.nan, math.nan, math.nan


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
def _face_points(polytope: _Polytope, face: int, part: int) -> Triangle:
    corners, own = polytope.corners, polytope.faces[face]
    return (
        corner(corners, own[0], part),
        corner(corners, own[1], part),
        corner(corners, own[2], part),
    )


@inline
def _sees(polytope: _Polytope, face: int, point: Point) -> bool:
    return side_of(_face_points(polytope, face, 0), point) > 0


@inline
def _set_face(polytope: _Polytope, face: int, a: int, b: int, c: int) -> None:
    faces, planes = polytope.faces, polytope.planes
    faces[face, 0], faces[face, 1], faces[face, 2] = a, b, c
    first, second, third = _face_points(polytope, face, 0)
    normal = _unit(cross(subtract(second, first), subtract(third, first)))
    planes[face, 0], planes[face, 1], planes[face, 2] = normal
    distance = dot(normal, first)
    planes[face, 3] = distance if abs(distance) < math.inf else math.inf


@inline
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


@inline
def _expand(polytope: _Polytope, seen: int, apex: int, face_count: int) -> int:
    """Replace the faces that a new corner sees by a cone from it. Returns the count of faces."""
    faces, distances = polytope.faces, polytope.planes[:, 3]
    point = corner(polytope.corners, apex, 0)
    freed = local_array(_MOST_FACES, np.int32)
    horizon = with_rows(local_array(_EDGE_NUMBERS, np.int32), 3)
    freed[0], distances[seen], free_count, done, edges = seen, math.nan, 1, 0, 0
    while done < free_count:
        face, done = int64(freed[done]), done + 1
        for k in range(3):
            beyond = faces[face, 3 + k]
            if math.isnan(distances[beyond]):
                continue
            if _sees(polytope, beyond, point):
                freed[free_count], distances[beyond], free_count = beyond, math.nan, free_count + 1
            else:
                horizon[edges, 0], horizon[edges, 1] = faces[face, k], faces[face, (k + 1) % 3]
                horizon[edges, 2], edges = beyond, edges + 1

    starting_at = local_array(_MOST_CORNERS, np.int32)
    for k in range(free_count, edges):
        freed[k], face_count = face_count, face_count + 1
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
