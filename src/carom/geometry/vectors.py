"""Vectors as tuples. The arithmetic works alike on numbers and on SIMD lanes."""

import math
from typing import Any

from carom.runtime.arrays import Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import with_row_shape

Point = tuple[float, float, float]
Triangle = tuple[Point, Point, Point]
Vector = tuple[Any, Any, Any]

ZERO = (0.0, 0.0, 0.0)
NOWHERE = (math.nan, math.nan, math.nan)


@inline
def point_at(points: Array, row: int) -> Point:
    points = with_row_shape(points, (3,))
    return points[row, 0], points[row, 1], points[row, 2]


@inline
def triangle_of(corners: Array) -> Triangle:
    return point_at(corners, 0), point_at(corners, 1), point_at(corners, 2)


@inline
def triangle_at(vertices: Array, faces: Array, face: int) -> Triangle:
    faces = with_row_shape(faces, (3,))
    return (
        point_at(vertices, faces[face, 0]),
        point_at(vertices, faces[face, 1]),
        point_at(vertices, faces[face, 2]),
    )


@inline
def put(field: Array, vector: Vector) -> None:
    """Write three numbers into a row, or into a field of a record."""
    field[0], field[1], field[2] = vector


@inline
def same(a: Point, b: Point) -> bool:
    return (a[0] == b[0]) & (a[1] == b[1]) & (a[2] == b[2])


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def absolute(a: Vector) -> Vector:
    return abs(a[0]), abs(a[1]), abs(a[2])


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def cross_terms(a: Point, b: Point) -> Point:
    """The summed magnitudes of the terms of each coordinate of `cross`, which bound its error."""
    p, q = absolute(a), absolute(b)
    return p[1] * q[2] + p[2] * q[1], p[2] * q[0] + p[0] * q[2], p[0] * q[1] + p[1] * q[0]


@inline
def lesser(a: Any, b: Any) -> Any:
    """The lesser of two numbers, in one instruction: `min` spends several on NaN."""
    return a if a < b else b


@inline
def greater(a: Any, b: Any) -> Any:
    return a if a > b else b


@inline
def lower_corner(a: Point, b: Point) -> Point:
    return lesser(a[0], b[0]), lesser(a[1], b[1]), lesser(a[2], b[2])


@inline
def upper_corner(a: Point, b: Point) -> Point:
    return greater(a[0], b[0]), greater(a[1], b[1]), greater(a[2], b[2])


@inline
def triangle_bounds(triangle: Triangle) -> tuple[Point, Point]:
    a, b, c = triangle
    return lower_corner(lower_corner(a, b), c), upper_corner(upper_corner(a, b), c)


@inline
def sum_norm(a: Vector) -> Any:
    return abs(a[0]) + abs(a[1]) + abs(a[2])


@inline
def max_norm(a: Point) -> float:
    return greater(greater(abs(a[0]), abs(a[1])), abs(a[2]))


@inline
def norm(a: Point) -> float:
    """The Euclidean length, right even where its square would underflow."""
    squared = dot(a, a)
    if squared > 2.0**-900:
        return math.sqrt(squared)
    enlarged = scaled(a, 2.0**600)
    return math.sqrt(dot(enlarged, enlarged)) * 2.0**-600
