"""3×3 matrices as tuples of rows, and affine poses."""

import math
from typing import Any, NamedTuple

from carom.geometry.vectors import (
    Point,
    Triangle,
    Vector,
    absolute,
    cross,
    dot,
    max_norm,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import mul_rn

Matrix = tuple[Vector, Vector, Vector]
UNTURNED = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))

# Posing a vertex is off by 4u of its terms, with u = 2^-53. Forming and applying the map from one
# body's frame to another's adds under 16u of the same terms.
FLOAT64_ERROR = 2.0**-48
UNDERFLOW_ERROR = 2.0**-1070
# Culling multiplies a radius, a margin or a limit by this, to keep the pairs that the narrow phase
# counts as touching because they are within its error bound.
ALLOWANCE = 1 + 2.0**-30


class Pose(NamedTuple):
    linear: Matrix
    shift: Point


@inline
def pose_at(poses: Float64Array, row: int) -> Pose:
    """The pose in one row of an (n, 3, 4) array."""
    m = poses[row]
    return Pose(
        ((m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])),
        (m[0, 3], m[1, 3], m[2, 3]),
    )


@inline
def _posed_coordinate(row: Point, shift: float, point: Point) -> float:
    return (mul_rn(row[0], point[0]) + mul_rn(row[1], point[1]) + mul_rn(row[2], point[2])) + shift


@inline
def posed(pose: Pose, point: Point) -> Point:
    """The point in the world, summed left to right and never fused. Exactness refers to this."""
    rows, shift = pose
    return (
        _posed_coordinate(rows[0], shift[0], point),
        _posed_coordinate(rows[1], shift[1], point),
        _posed_coordinate(rows[2], shift[2], point),
    )


@inline
def posed_triangle(pose: Pose, triangle: Triangle) -> Triangle:
    return posed(pose, triangle[0]), posed(pose, triangle[1]), posed(pose, triangle[2])


@inline
def apply(matrix: Matrix, vector: Vector) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)


@inline
def transposed(matrix: Matrix) -> Matrix:
    a, b, c = matrix
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


@inline
def magnitudes(matrix: Matrix) -> Matrix:
    return absolute(matrix[0]), absolute(matrix[1]), absolute(matrix[2])


@inline
def scaled_matrix(matrix: Matrix, factor: Any) -> Matrix:
    return scaled(matrix[0], factor), scaled(matrix[1], factor), scaled(matrix[2], factor)


@inline
def product(a: Matrix, b: Matrix) -> Matrix:
    columns = transposed(b)
    return apply(columns, a[0]), apply(columns, a[1]), apply(columns, a[2])


@inline
def gain(matrix: Matrix) -> float:
    """The infinity norm: the most by which the matrix multiplies a vector's largest coordinate."""
    return max_norm(apply(magnitudes(matrix), (1.0, 1.0, 1.0)))


@inline
def safe_gain(matrix: Matrix) -> float:
    """`gain`, raised if need be so that its reciprocal is finite."""
    return max(gain(matrix), 2.0**-1000)


@inline
def inverse(matrix: Matrix) -> Matrix:
    """An approximate inverse, whose error `inversion_error` measures."""
    shrink = 1.0 / gain(matrix)  # keeps the determinant from under- or overflowing
    a, b, c = scaled_matrix(matrix, shrink)
    cofactors = cross(b, c), cross(c, a), cross(a, b)
    return scaled_matrix(transposed(cofactors), shrink / dot(a, cofactors[0]))


@inline
def inversion_error(inverted: Matrix, matrix: Matrix) -> float:
    """The summed magnitudes of `inverted @ matrix - I`. NaN if an entry is not finite."""
    a, b, c = product(inverted, matrix)
    error = subtract(a, (1.0, 0.0, 0.0)), subtract(b, (0.0, 1.0, 0.0)), subtract(c, (0.0, 0.0, 1.0))
    return dot(apply(magnitudes(error), (1.0, 1.0, 1.0)), (1.0, 1.0, 1.0))


@inline
def rounding_of(pose: Pose, extent: float) -> float:
    """An error bound for posing coordinates of at most `extent`, and for sums of that size."""
    return FLOAT64_ERROR * (gain(pose.linear) * extent + max_norm(pose.shift)) + UNDERFLOW_ERROR


@inline
def stretch_over_gain(matrix: Matrix) -> float:
    """A bound on the factor by which a length can grow, over `safe_gain`. Tight for a rotation.

    The squared 2-norm of M is the largest eigenvalue of MᵀM, which is at most the gain of MᵀM.
    """
    small = scaled_matrix(matrix, 1.0 / safe_gain(matrix))
    return math.sqrt(gain(product(transposed(small), small)))


@inline
def least_stretch(matrix: Matrix) -> float:
    """A lower bound on the factor by which the matrix changes a length, tight for a rotation."""
    undo = inverse(matrix)
    shrink, stretch = 1.0 / gain(undo), stretch_over_gain(undo)
    least = (1.0 - 2.0**-50 - 2.0 * inversion_error(undo, matrix)) * shrink / stretch
    return least if least > 0.0 else 0.0
