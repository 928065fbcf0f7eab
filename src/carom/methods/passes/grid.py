"""The box of each member, cut into equal cells.

Along an axis a cell ends one float before the next one starts, so a point is in just one. A cell's
number is its member's followed by an octant, three bits, for each level below the first.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import Point
from carom.gpu.boxes import Aabb
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float_bits, from_bits, int64

Place = tuple[int, int, int]


class MemberGrid(NamedTuple):
    cuts: int  # how often the boxes are halved
    lows: Float64Array  # (members, 3, slices): where each slice along each axis starts
    highs: Float64Array


def grid_over(device: Device, bounds: DeviceArray, cuts: int) -> MemberGrid:
    lows, highs = (device.xp.empty((len(bounds), 3, 1 << cuts), np.float64) for _ in range(2))
    device.launch(_slice, 3 * len(bounds), bounds, MemberGrid(cuts, lows, highs))
    return MemberGrid(cuts, lows, highs)


@inline
def place_of(cell: int, cuts: int) -> Place:
    """The slices that hold a cell, among those of its own level."""
    x = y = z = 0
    for cut in range(cuts):
        octant = cell >> 3 * cut
        x |= (octant & 1) << cut
        y |= (octant >> 1 & 1) << cut
        z |= (octant >> 2 & 1) << cut
    return x, y, z


@inline
def cell_at(member: int, place: Place, cuts: int) -> int:
    (x, y, z), cell = place, member
    for cut in range(cuts - 1, -1, -1):
        cell = cell << 3 | (x >> cut & 1) | (y >> cut & 1) << 1 | (z >> cut & 1) << 2
    return cell


@inline
def cell_box(grid: MemberGrid, member: int, place: Place) -> Aabb:
    (x, y, z), lows, highs = place, grid.lows[member], grid.highs[member]
    return (lows[0, x], lows[1, y], lows[2, z]), (highs[0, x], highs[1, y], highs[2, z])


@inline
def place_at(grid: MemberGrid, member: int, point: Point) -> Place:
    lows, x, y, z = grid.lows[member], 0, 0, 0
    for cut in range(grid.cuts - 1, -1, -1):
        x |= int64(lows[0, x | 1 << cut] <= point[0]) << cut
        y |= int64(lows[1, y | 1 << cut] <= point[1]) << cut
        z |= int64(lows[2, z | 1 << cut] <= point[2]) << cut
    return x, y, z


@inline
def _float_before(value: float) -> float:
    if value == 0.0:
        return -(2.0**-1074)
    return from_bits(float_bits(value) + (-1 if value > 0.0 else 1))


@per_thread
def _slice(thread: int, bounds: Float64Array, grid: MemberGrid) -> None:
    member, axis, slices = thread // 3, thread % 3, 1 << grid.cuts
    lower, upper = bounds[member, axis], bounds[member, axis + 3]
    for k in range(slices):
        grid.lows[member, axis, k] = lower + (upper - lower) * (k / slices)
    for k in range(1, slices):
        grid.highs[member, axis, k - 1] = _float_before(grid.lows[member, axis, k])
    grid.highs[member, axis, slices - 1] = upper
