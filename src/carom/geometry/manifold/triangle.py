"""Where two triangles of meshes may be in contact: a corner over a face, or two sides that cross.

The depth of one triangle in another says nothing of the solids behind them. So each such pair of
features is measured along its own normal, with a sign, even where the triangles do not meet.
"""

import math
from typing import NamedTuple

from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet
from carom.geometry.manifold.rows import vector_in
from carom.geometry.transforms import Matrix
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    cross,
    dot,
    greater,
    lesser,
    norm,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64

# How steeply, as a sine, a surface may rise from a contact toward the other body. A corner carries
# weight on a face before it is the lowest one, as a box's do when it rocks. Sides that cross have a
# normal of their own, which is wrong by as much as is allowed here.
CORNER_SLOPE, SIDE_SLOPE = 0.5, 2.0**-5
ON_FACE = -1.0  # in place of a slope: the normal is that of this face, so there is none to check
BY_HOLLOW = -2.0  # likewise, but the point is on a side of the face, which must be hollow
# A candidate: the point on A, the normal, the distance, and the slopes allowed on A and on B.
CANDIDATE_NUMBERS, MOST_CANDIDATES = 9, 21
_PARALLEL = 2.0**-20  # sides at a smaller sine have no normal; their ends are corners over faces


class Sides(NamedTuple):
    """Side k runs from corner k to the next. The vectors are of unit length."""

    starts: Matrix  # from the first corner
    along: Matrix
    inward: Matrix
    lengths: Point


class Search(NamedTuple):
    limit: float  # the greatest distance that is listed
    reach: float  # how deep the search goes
    tolerance: float  # the `touching_gap` of the elements


class Face(NamedTuple):
    """A triangle of a mesh, as one of a pair."""

    triangle: ConvexSet
    wound: Point  # its `wound_normal`
    normal: Point  # out of a solid, or else toward the other
    is_solid: bool


@inline
def wound_normal(triangle: ConvexSet) -> Point:
    """The unit normal about which the corners run anticlockwise, or zero if there is no area."""
    shrink = 1.0 / greater(triangle.extent, 2.0**-1000)
    return unit_or(cross(scaled(triangle.axes[0], shrink), scaled(triangle.axes[1], shrink)), ZERO)


@inline
def sides_of(triangle: ConvexSet, wound: Point) -> Sides:
    u, v, _ = triangle.axes
    lengths = norm(u), norm(subtract(v, u)), norm(v)
    a, c = scaled(u, 1.0 / lengths[0]), scaled(v, -1.0 / lengths[2])
    b = scaled(subtract(v, u), 1.0 / lengths[1])
    inward = cross(wound, a), cross(wound, b), cross(wound, c)
    return Sides((ZERO, u, v), (a, b, c), inward, lengths)


@inline
def is_over(sides: Sides, offset: Point, tolerance: float) -> bool:
    """Whether a point, given from the first corner, is straight over the triangle or under it."""
    from_second = dot(sides.inward[1], subtract(offset, sides.starts[1]))
    least = lesser(lesser(dot(sides.inward[0], offset), dot(sides.inward[2], offset)), from_second)
    return least >= -tolerance


@inline
def heights_over(face: ConvexSet, normal: Point, other: ConvexSet) -> tuple[float, float]:
    """Those of the lowest and the highest corner of another triangle."""
    first = dot(normal, subtract(other.origin, face.origin))
    u, v = dot(normal, other.axes[0]), dot(normal, other.axes[1])
    return first + lesser(lesser(u, v), 0.0), first + greater(greater(u, v), 0.0)


@inline
def _put_candidate(
    row: Float64Array, point: Point, normal: Point, distance: float, on_a: float, on_b: float
) -> None:
    put(row, point)
    put(row[3:], normal)
    row[6], row[7], row[8] = distance, on_a, on_b


@inline
def way_in(sides: Sides, offset: Point, direction: Point) -> float:
    """How far a point must go along a direction to be within each side that it is beyond."""
    way = 0.0
    for k in range(3):
        beyond = dot(sides.inward[k], subtract(sides.starts[k], offset))
        way = (
            greater(way, beyond / greater(dot(sides.inward[k], direction), 0.0))
            if beyond > 0.0
            else way
        )
    return way


@helper
def _corners_over(
    face: Face, sides: Sides, other: Face, others: Sides, search: Search, rows: Float64Array
) -> int:
    """Candidates with the corners of `other`, as if `face` were of A.

    A corner that is pushed into both walls of a hollow is over neither. Its sides then stand for
    it, where they come over the face.
    """
    (limit, reach, tolerance), normal, count = search, face.normal, int64(0)
    offset = subtract(other.triangle.origin, face.triangle.origin)
    for k in range(3):
        corner, back = add(offset, others.starts[k]), (k + 2) % 3
        ways = others.along[k], scaled(others.along[back], -1.0)
        descent = -lesser(dot(normal, ways[0]), dot(normal, ways[1]))
        if (
            dot(normal, corner) > limit
            or descent > CORNER_SLOPE
            or not is_over(sides, corner, reach)
        ):
            continue
        is_inside = is_over(sides, corner, tolerance)
        for side in range(1 if is_inside else 2):
            way = 0.0 if is_inside else way_in(sides, corner, ways[side])
            point = add(corner, scaled(ways[side], way))
            height, is_near = (
                dot(normal, point),
                way <= lesser(2.0 * reach, others.lengths[back if side else k]),
            )
            if is_near and height <= limit and is_over(sides, point, tolerance):
                foot = add(face.triangle.origin, subtract(point, scaled(normal, height)))
                slope = ON_FACE if is_inside else BY_HOLLOW
                _put_candidate(rows[count], foot, normal, height, slope, CORNER_SLOPE)
                count += 1
    return count


@helper
def triangle_candidates(a: Face, b: Face, search: Search, rows: Float64Array) -> int:
    """Write those up to a distance that neither triangle itself rules out, and count them."""
    of_a, of_b = sides_of(a.triangle, a.wound), sides_of(b.triangle, b.wound)
    count = _corners_over(b, of_b, a, of_a, search, rows)
    for row in rows[:count]:
        normal = vector_in(row, 3)
        point = add(vector_in(row, 0), scaled(normal, row[6]))
        _put_candidate(row, point, scaled(normal, -1.0), row[6], row[8], row[7])
    count += _corners_over(a, of_a, b, of_b, search, rows[count:])
    offset = subtract(b.triangle.origin, a.triangle.origin)
    out_of_a = a.normal if a.is_solid or not b.is_solid else ZERO
    apart = subtract(out_of_a, b.normal if b.is_solid or not a.is_solid else ZERO)
    for i in range(3):
        for j in range(3):
            across = cross(of_a.along[i], of_b.along[j])
            squared = dot(across, across)
            step = subtract(add(offset, of_b.starts[j]), of_a.starts[i])
            moment = cross(across, step)
            s, t = dot(moment, of_b.along[j]), dot(moment, of_a.along[i])
            on_both = (s >= 0.0) & (s <= of_a.lengths[i] * squared)
            on_both &= (t >= 0.0) & (t <= of_b.lengths[j] * squared)
            if not (on_both & (squared > _PARALLEL * _PARALLEL)):
                continue
            normal = scaled(across, math.copysign(1.0 / math.sqrt(squared), dot(across, apart)))
            rise = greater(dot(normal, of_a.inward[i]), -dot(normal, of_b.inward[j]))
            if rise <= SIDE_SLOPE and dot(normal, step) <= search.limit:
                point = add(of_a.starts[i], scaled(of_a.along[i], s / squared))
                point, distance = add(a.triangle.origin, point), dot(normal, step)
                _put_candidate(rows[count], point, normal, distance, SIDE_SLOPE, SIDE_SLOPE)
                count += 1
    return count
