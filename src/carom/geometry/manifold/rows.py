"""The rows in which compiled code writes the contacts of one pair of bodies."""

from carom.geometry.vectors import ZERO, Point, add, greater, lesser, put, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline

# The columns. The last two hold whole numbers, and a pair's patches are numbered from 0.
POINT_A, POINT_B, NORMAL, DISTANCE, FEATURE, PATCH, ROW_NUMBERS = 0, 3, 6, 9, 10, 11, 12
NO_ROOM = -1  # in place of a count: the rows did not fit
_SMALLEST = 5e-324


@inline
def vector_in(row: Float64Array, column: int) -> Point:
    return row[column], row[column + 1], row[column + 2]


@inline
def reported(distance: float, touching: float, collide: bool, within: float) -> float:
    """A distance with its rounding settled: it is at most 0 only for bodies that collide.

    For those, any gap up to `touching` is none.
    """
    if collide and distance <= touching:
        return lesser(distance, 0.0)
    return lesser(greater(distance, _SMALLEST), within)


@inline
def put_contact(
    row: Float64Array, point_a: Point, normal: Point, distance: float, feature: int, patch: int
) -> None:
    put(row[POINT_A:], point_a)
    put(row[POINT_B:], add(point_a, scaled(normal, distance)))
    put(row[NORMAL:], add(normal, ZERO))  # adding 0 turns -0 into 0
    row[DISTANCE], row[FEATURE], row[PATCH] = distance, feature, patch


@inline
def swap_bodies(rows: Float64Array) -> None:
    for row in rows:
        point_a, point_b = vector_in(row, POINT_A), vector_in(row, POINT_B)
        put(row[POINT_A:], point_b)
        put(row[POINT_B:], point_a)
        put(row[NORMAL:], subtract(ZERO, vector_in(row, NORMAL)))


@inline
def unused_feature(rows: Float64Array, feature: int) -> int:
    """The id itself, or if one of these rows has it, the next that none has."""
    k = 0
    while k < len(rows):
        feature, k = (feature + 1, 0) if rows[k, FEATURE] == feature else (feature, k + 1)
    return feature
