"""Build the table in which `geometry.convex.support_table` looks up a hull's furthest points.

Cells are quartered level by level. A point leaves a cell's list once a single rival is at least as
far along all four corners of the cell, and so along every direction in it. That needs no hull, and
rounding can only drop a point that its rival matches to within the rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.support_table import (
    CELLS_PER_SIDE,
    CENTER,
    GROUP_NUMBERS,
    STARTS,
    cell_direction,
)
from carom.geometry.vectors import Point, dot, lesser, point_at, subtract
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array, aligned_empty
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH

_SHORT_LIST = 8 * WIDTH  # a list that is scanned about as quickly as a cell is looked up
_WANTED_LENGTH = 10  # the mean at which quartering ends
_MOST_ENTRIES_PER_POINT = 24  # long straight edges keep many points in many cells
_TESTS_PER_CHECKPOINT = 1 << 19
_RIVALS = 5  # the furthest points along a cell's corners and its middle


class SupportTable(NamedTuple):
    numbers: Float64Array
    half_widths: Float64Array  # of the box round the points
    listed: IndexArray  # the point in each lane of each group


class _Lists(NamedTuple):
    side: int
    starts: Int64Array  # cell k lists members[starts[k] : starts[k + 1]]
    members: IndexArray


def support_table(points: Float64Array, *, one_list: bool = False) -> SupportTable:
    """For (n, 3) points, at least one. With `one_list` it is quick to make and slow to use."""
    lower, upper = points.min(axis=0), points.max(axis=0)
    center = (lower + upper) / 2
    half_widths = np.maximum(upper - center, center - lower)
    units = (points - center) / np.where(half_widths > 0, half_widths, 1)
    lists = _Lists(0, np.array([0, len(units)]), np.arange(len(units), dtype=np.uint32))
    if len(units) > _SHORT_LIST and not one_list:
        lists = _refined(units, lists)
    sizes = -(-np.diff(lists.starts) // WIDTH) * GROUP_NUMBERS
    header = -(-(STARTS + len(lists.starts)) // WIDTH) * WIDTH
    numbers = aligned_empty((header + int(sizes.sum()),), np.float64)
    numbers[CENTER : CENTER + 3], numbers[CELLS_PER_SIDE] = center, lists.side
    numbers[STARTS : STARTS + len(lists.starts)] = header + np.append(0, sizes.cumsum())
    listed = np.empty(sizes.sum() // 3, np.uint32)
    _write_lists(units, lists, numbers, listed)
    return SupportTable(numbers, half_widths, listed)


def _refined(points: Float64Array, lists: _Lists) -> _Lists:
    while len(lists.members) > _WANTED_LENGTH * (len(lists.starts) - 1):
        side, children = max(2 * lists.side, 1), 4 if lists.side else 6
        members = np.empty(children * len(lists.members), np.uint32)
        finer = _Lists(side, np.zeros(6 * side * side + 1, np.int64), members)
        count = _divide(points, lists, finer)
        if count > _MOST_ENTRIES_PER_POINT * len(points):
            break
        lists = finer._replace(members=members[:count].copy())
    return lists


@inline
def _heights(
    corners: tuple[Point, Point, Point, Point], point: Point
) -> tuple[float, float, float, float]:
    return (
        dot(corners[0], point),
        dot(corners[1], point),
        dot(corners[2], point),
        dot(corners[3], point),
    )


@inline
def _copy_unbeaten(
    points: Float64Array,
    given: IndexArray,
    corners: tuple[Point, Point, Point, Point],
    kept: IndexArray,
) -> int:
    """Copy the points that may be furthest between four directions, and count them."""
    rivals, best = local_array(_RIVALS, np.int64), local_array(_RIVALS, np.float64)
    for k in range(_RIVALS):
        best[k] = -math.inf
    for member in given:
        a, b, c, d = _heights(corners, point_at(points, member))
        for k, height in enumerate((a, b, c, d, a + b + c + d)):
            if height > best[k]:
                rivals[k], best[k] = member, height
    count = int64(0)
    for member in given:
        is_rival = is_beaten = False
        for rival in rivals:
            a, b, c, d = _heights(
                corners, subtract(point_at(points, rival), point_at(points, member))
            )
            is_rival |= rival == member
            is_beaten |= lesser(lesser(a, b), lesser(c, d)) >= 0.0
        kept[count] = member
        count += is_rival | (not is_beaten)
    return count


@kernel
def _divide(points: Float64Array, coarse: _Lists, fine: _Lists) -> int:
    """Fill in the lists of the next level, and return their total length."""
    side, width, count, tests = fine.side, 2.0 / fine.side, int64(0), int64(0)
    for cell in range(6 * side * side):
        (face, row), column = divmod(cell // side, side), cell % side
        parent = (face * coarse.side + (row >> 1)) * coarse.side + (column >> 1)
        parent = parent if coarse.side else 0
        given = coarse.members[coarse.starts[parent] : coarse.starts[parent + 1]]
        u, v = row * width - 1.0, column * width - 1.0
        corners = (
            cell_direction(face, u, v),
            cell_direction(face, u + width, v),
            cell_direction(face, u, v + width),
            cell_direction(face, u + width, v + width),
        )
        count += _copy_unbeaten(points, given, corners, fine.members[count:])
        fine.starts[cell + 1], tests = count, tests + len(given)
        if tests > _TESTS_PER_CHECKPOINT:
            allow_interrupt()
            tests = 0
    return count


@kernel
def _write_lists(
    points: Float64Array, lists: _Lists, numbers: Float64Array, listed: IndexArray
) -> None:
    """The last group of each list is filled up with its last point."""
    count = 0
    for cell in range(len(lists.starts) - 1):
        members = lists.members[lists.starts[cell] : lists.starts[cell + 1]]
        first = int64(numbers[STARTS + cell])
        for k in range((int64(numbers[STARTS + cell + 1]) - first) // 3):
            place = first + k // WIDTH * GROUP_NUMBERS + k % WIDTH
            listed[count] = members[lesser(k, len(members) - 1)]
            (x, y, z), count = point_at(points, listed[count]), count + 1
            numbers[place], numbers[place + WIDTH], numbers[place + 2 * WIDTH] = x, y, z
