"""A vertex and a face, or two edges, as four points: the vertex first, or edge then edge."""

from typing import Any

from carom.geometry.closest import closest_between_segments, closest_on_triangle
from carom.geometry.vectors import (
    Point,
    Vector,
    absolute,
    add,
    lesser,
    max_norm,
    norm,
    point_at,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.compile.jit import helper, inline

Four = tuple[Vector, Vector, Vector, Vector]
FourWeights = tuple[float, float, float, float]

# A pair is a row of five numbers: its four vertices, then its face, or `TWO_EDGES`.
PAIR_FACE, PAIR_NUMBERS = 4, 5
TWO_EDGES = -1

# The error bound of a gap, relative to the size of its pair. A length made from the four points is
# off by under 20u, with u = 2^-53, and the barycentric coordinates of the closest points cost about
# as much.
GAP_ERROR = 2.0**-46


@inline
def four_at(points: Array, pair: Array) -> Four:
    a, b = point_at(points, pair[0]), point_at(points, pair[1])
    return a, b, point_at(points, pair[2]), point_at(points, pair[3])


@inline
def gap_polygon(points: Four, edges: bool) -> Four:
    """The corners, in order, of the Minkowski difference: the second element minus the first.

    It is a parallelogram, or a triangle whose last corner is repeated. The distance between the
    elements is its distance from the origin.
    """
    a, b, c, d = points
    if edges:
        return subtract(c, a), subtract(d, a), subtract(d, b), subtract(c, b)
    return subtract(b, a), subtract(c, a), subtract(d, a), subtract(d, a)


@inline
def four_scaled(four: Four, factor: Any) -> Four:
    a, b, c, d = four
    return scaled(a, factor), scaled(b, factor), scaled(c, factor), scaled(d, factor)


@inline
def four_moved(four: Four, motion: Four, time: float) -> Four:
    a, b, c, d = four_scaled(motion, time)
    return add(four[0], a), add(four[1], b), add(four[2], c), add(four[3], d)


@inline
def extent(four: Four) -> Point:
    """The largest magnitude among four points, along each axis."""
    a, b, c, d = absolute(four[0]), absolute(four[1]), absolute(four[2]), absolute(four[3])
    return upper_corner(upper_corner(a, b), upper_corner(c, d))


@inline
def from_first(points: Four) -> Four:
    return four_moved(points, (points[0], points[0], points[0], points[0]), -1.0)


@inline
def part_way(start: Four, end: Four, time: float) -> Four:
    """The four points at a time, relative to where the first point is then."""
    start, end = from_first(start), from_first(end)
    return four_moved(start, four_moved(end, start, -1.0), time)


@helper
def shortest_gap(points: Four, edges: bool) -> tuple[FourWeights, Point]:
    """The weights that sum the four points to the shortest gap vector, and that vector.

    The vector runs from the first element to the second. The weights are the barycentric
    coordinates of the two closest points, negated for the first element.
    """
    a, b, c, d = from_first(points)
    if edges:
        first, second = closest_between_segments(a, b, c, d)
        weights = first - 1.0, -first, 1.0 - second, second
    else:
        on_face = closest_on_triangle(a, (b, c, d))
        weights = -1.0, on_face[0], on_face[1], on_face[2]
    return weights, add(scaled(b, weights[1]), add(scaled(c, weights[2]), scaled(d, weights[3])))


@inline
def contact_between(
    vertices: Float64Array, pair: Any, within: float
) -> tuple[bool, float, FourWeights]:
    """Whether a pair is `within` a distance, up to its error bound; its distance; its weights."""
    points = four_at(vertices, pair)
    weights, gap = shortest_gap(points, pair[PAIR_FACE] == TWO_EDGES)
    distance, error_bound = norm(gap), GAP_ERROR * max_norm(extent(from_first(points)))
    return distance <= within + error_bound, lesser(distance, within), weights
