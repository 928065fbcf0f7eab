"""Check the vectors of periodic cells, and bring points into those cells."""

from typing import NamedTuple

import numpy as np

from carom.geometry.lattice.images import (
    Lattices,
    Matrix,
    Shift,
    lattice_number,
    lattice_of,
    matrix_at,
    wrap,
)
from carom.geometry.lattice.reduction import reduce_cells
from carom.geometry.vectors import Point, point_at
from carom.gpu.atomics import atomic_max
from carom.gpu.device import Device, per_thread
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.checks import check_coordinates
from carom.runtime.compile.jit import inline
from carom.runtime.errors import InputError
from carom.runtime.primitives import float_bits, from_bits, int64, prefetch, with_row_shape


class Cells(NamedTuple):
    """Checked cells in main memory. `lengths` and `drifts` are as `reduce_cells` leaves them."""

    lattices: Lattices
    lengths: Float64Array
    drifts: Float64Array

    @property
    def densities(self) -> Float64Array:
        """(m, 3): how many reduced cells a unit of length can cross along each of their axes."""
        return np.hypot.reduce(self.lattices.duals, axis=2)


class Wrapped(NamedTuple):
    """Points, and their images in the cell round 0."""

    lattices: Lattices
    systems: Int64Array  # of each point; empty if there is one
    points: Float64Array  # (n, 3), as given
    images: Float64Array  # (n, 6): the image, and then the bits of its shift as int64
    floor: float  # for `translated`


def read_cells(vectors: Float64Array, periodic: BoolArray, name: str) -> Cells:
    """Reduce (m, d, d) cells with (m, d) flags. Either may have one row that serves for all."""
    given = np.where(periodic[:, :, None], vectors, 0.0)
    count, sides = given.shape[:2]
    cells, steps, duals, drifts = np.zeros((4, count, 3, 3))
    wraps, lengths = np.zeros((2, count, 3))
    cells[:, :sides, :sides], wraps[:, :sides] = given, periodic
    if count == 1:
        check_coordinates(given[0], name)
    else:
        check_coordinates(given, name, "system")
    lattices = Lattices(cells, steps, duals, wraps)
    if (singular := reduce_cells(lattices, lengths, drifts)) >= 0:
        subject = f"{name}: system {singular}" if count > 1 else name
        raise InputError(
            f"{subject} is {vectors[singular % len(vectors)].tolist()}, which is singular, or too"
            " nearly so for float64; the rows of the periodic axes must be independent vectors"
        )
    return Cells(lattices, lengths, drifts)


def wrap_points(
    device: Device, cells: Cells, systems: Int64Array, points: Float64Array, floor: float, name: str
) -> Wrapped:
    """Wrap (n, 2) or (n, 3) points, and refuse any that is too far away to be wrapped."""
    xp, count, given = device.xp, len(points), points
    if points.shape[1] == 2:
        points = xp.zeros((count, 3), np.float64)
        points[:, :2] = given
    lattices = Lattices(*map(xp.asarray, cells.lattices))
    wrapped = Wrapped(lattices, systems, points, xp.empty((count, 6), np.float64), floor)
    from_end = xp.zeros(1, np.int64)
    device.launch(_wrap_point, count, wrapped, from_end)
    if (row := count - int(device.to_host(from_end)[0])) < count:
        raise InputError(
            f"{name}: row {row} is {given[row].tolist()}, which is too many cells from the origin"
            " for float64 to place it in one"
        )
    return wrapped


@inline
def system_of(wrapped: Wrapped, row: int) -> int:
    return wrapped.systems[row] if len(wrapped.systems) else 0


@inline
def cell_of(wrapped: Wrapped, row: int) -> Matrix:
    lattices = wrapped.lattices
    return matrix_at(lattices.cells, lattice_number(lattices, system_of(wrapped, row)))


@inline
def image_of(wrapped: Wrapped, row: int) -> Point:
    images = with_row_shape(wrapped.images, (6,))
    return images[row, 0], images[row, 1], images[row, 2]


@inline
def home_of(wrapped: Wrapped, row: int) -> Shift:
    """The shift that takes a point to its image."""
    images = with_row_shape(wrapped.images, (6,))
    return float_bits(images[row, 3]), float_bits(images[row, 4]), float_bits(images[row, 5])


@inline
def prefetch_image(wrapped: Wrapped, row: int) -> None:
    prefetch(wrapped.images, 6 * row)
    prefetch(wrapped.images, 6 * row + 5)


@per_thread
def _wrap_point(row: int, wrapped: Wrapped, from_end: Int64Array) -> None:
    """`from_end` is raised to the number of rows from the first faulty one on."""
    lattice = lattice_of(wrapped.lattices, system_of(wrapped, row))
    image, shift, is_placed = wrap(point_at(wrapped.points, row), lattice, wrapped.floor)
    for axis in range(3):
        wrapped.images[row, axis] = image[axis]
        wrapped.images[row, 3 + axis] = from_bits(int64(shift[axis]))
    if not is_placed:
        atomic_max(from_end, 0, len(wrapped.points) - row)
