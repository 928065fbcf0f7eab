"""A hashed cell list: the atoms, sorted into cubes that are a cutoff wide.

Each system has a table of buckets in proportion to its atoms, so empty space costs nothing. A table
has 16 rings. A column of cubes along z gets the ring of its place in a tile of 4 × 4 columns. A
hash of the tile says where in that ring its cubes begin, and they follow each other from there. So
the cubes near a point are one run of atoms in each column, and no two of them share a bucket. The
rings take turns in memory, a block at a time, which keeps a tile together in the cache.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import Point, add, scaled, subtract
from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, per_thread
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float_bits, int64
from carom.runtime.simd.lanes import WIDTH
from carom.search.periodic.cells import Wrapped, image_of, system_of

_RINGS = 16
MOST_BUCKETS = 4**3  # in a window
RUN_ENDS = 4 * _RINGS  # a start and a stop for each column, whose run may lie in two blocks
_BLOCK = 32  # buckets; the blocks round a tile fit the second-level cache
# A cutoff over a cube's width. It leaves room for rounding, so that a cube and a cutoff on each
# side are under three cubes. And it is no round number, so that round coordinates hash well.
_FIT = 0.9949876543209876
# Up to this many cubes from 0 they are of one width, and beyond it 2^10 floats wide.
_EVEN_CUBES, _FLOATS_PER_CUBE_BITS = 2.0**42, 10
# The inverse of the plastic number and its square, times 2^32: their multiples spread most evenly.
_SPREAD_X, _SPREAD_Y = 3242174889, 2447445413
_LOW_BITS = 2**30 - 1  # of a tile's number, so that its hash does not overflow


class Grid(NamedTuple):
    """A slot is a place in the order of the buckets."""

    density: float  # cubes to a unit of length
    tables: Int64Array  # (systems + 1,): the first bucket of each
    starts: Int32Array  # (buckets + 1,): the first slot of each
    atoms: Int32Array  # of each slot, padded for the lanes
    images: Float64Array  # (3, padded slots): their wrapped positions


def build_grid(
    device: Device, wrapped: Wrapped, sizes: Int64Array, few_atoms: int, cutoff: float
) -> Grid:
    """Sort the atoms into buckets. `sizes`, in main memory, counts those of each system.

    A system of up to `few_atoms`, which must be `MOST_BUCKETS` or more, gets one bucket.
    """
    xp, count = device.xp, len(wrapped.points)
    tables = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(np.where(sizes > few_atoms, 1 << np.frexp(sizes)[1], 1), out=tables[1:])
    # With no cutoff any width serves. This one leaves the largest coordinate's cube finite.
    width = max(cutoff, 2.0**-1022) if cutoff else 2.0**-900
    grid = Grid(
        _FIT / width,
        xp.asarray(tables),
        xp.zeros(int(tables[-1]) + 1, np.int32),
        xp.empty(count + WIDTH, np.int32),
        xp.empty((3, count + WIDTH), np.float64),
    )
    buckets = xp.empty(count, np.int32)
    device.launch(_count_atom, count, wrapped, grid, buckets)
    grid = grid._replace(starts=xp.cumsum(grid.starts, dtype=np.int32))
    device.launch(_place_atom, count, wrapped, grid, buckets)
    return grid


@inline
def _index(cubes: float) -> int:
    """A coordinate in cubes, as a whole number. It keeps the order of any floats."""
    beyond = float_bits(abs(cubes) + _EVEN_CUBES) - float_bits(_EVEN_CUBES)
    return (beyond >> _FLOATS_PER_CUBE_BITS) ^ (float_bits(cubes + 0.0) >> 63)


@inline
def cube_of(grid: Grid, point: Point) -> tuple[int, int, int]:
    x, y, z = scaled(point, grid.density)
    return _index(x), _index(y), _index(z)


@inline
def _table(grid: Grid, system: int) -> tuple[int, int]:
    """A system's first bucket, and the size of its rings, which is 0 if it has one bucket."""
    return grid.tables[system], (grid.tables[system + 1] - grid.tables[system]) // _RINGS


@inline
def is_one_bucket(grid: Grid, system: int) -> bool:
    return _table(grid, system)[1] == 0


@inline
def _bucket(x: int, y: int, z: int, ring_size: int) -> tuple[int, int]:
    """A cube's bucket in its table, and how many are left in that block from there on."""
    share = ((x >> 2) & _LOW_BITS) * _SPREAD_X + ((y >> 2) & _LOW_BITS) * _SPREAD_Y
    place = ((((share & 0xFFFFFFFF) * ring_size) >> 32) + z) & (ring_size - 1)
    ring, block = 4 * (x & 3) + (y & 3), min(ring_size, _BLOCK)
    within = place & (block - 1)
    return (place - within) * _RINGS + ring * block + within, block - within


@inline
def find_runs(grid: Grid, system: int, center: Point, halves: Point, runs: Int32Array) -> int:
    """List the start and stop of runs of slots, and return how many numbers that took.

    The runs hold each atom in a window once, and others that share their buckets. The window is the
    cubes that meet a box, which must be under three cubes wide.
    """
    (table, ring_size), starts, used = _table(grid, system), grid.starts, 0
    if ring_size == 0:
        runs[0], runs[1] = starts[table], starts[table + 1]
        return 2
    lower, upper = cube_of(grid, subtract(center, halves)), cube_of(grid, add(center, halves))
    for x in range(lower[0], upper[0] + 1):
        for y in range(lower[1], upper[1] + 1):
            z = lower[2]
            while z <= upper[2]:
                bucket, left = _bucket(x, y, z, ring_size)
                cubes = min(upper[2] + 1 - z, left)
                start, stop = starts[table + bucket], starts[table + bucket + cubes]
                runs[used], runs[used + 1] = start, stop
                used, z = used + 2 * (start < stop), z + cubes
    return used


@inline
def image_in(grid: Grid, slot: int) -> Point:
    return grid.images[0, slot], grid.images[1, slot], grid.images[2, slot]


@per_thread
def _count_atom(atom: int, wrapped: Wrapped, grid: Grid, buckets: Int32Array) -> None:
    bucket, ring_size = _table(grid, system_of(wrapped, atom))
    if ring_size:
        x, y, z = cube_of(grid, image_of(wrapped, atom))
        bucket += _bucket(x, y, z, ring_size)[0]
    buckets[atom] = bucket
    atomic_add(grid.starts, bucket, 1)


@per_thread
def _place_atom(atom: int, wrapped: Wrapped, grid: Grid, buckets: Int32Array) -> None:
    """Each bucket fills from its end, which leaves `starts` at its start."""
    slot = int64(atomic_add(grid.starts, buckets[atom], -1)) - 1
    grid.atoms[slot] = atom
    grid.images[0, slot], grid.images[1, slot], grid.images[2, slot] = image_of(wrapped, atom)
