"""Prepare a search for neighbours: how far to look, how to name an image, and the grid."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.lattice.images import TRANSLATION_ERROR, WRAP_ERROR, Shift, lattice_number
from carom.geometry.vectors import Point, point_at
from carom.gpu.device import Device
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import int64
from carom.search.periodic.cells import Cells, Wrapped, wrap_points
from carom.search.periodic.grid import Grid, build_grid

# Cutoffs. With this floor, only atoms that are thousands of cutoffs away need exact translations.
_FLOOR = 256.0
# Two images within a cutoff have about the same error. Twice their sum covers the squares too.
OFFSET_ERROR = 4 * TRANSLATION_ERROR
_COUNTLESS = 2.0**62  # cells in a cutoff; more would be refused alike, and could overflow
_ROUNDING = 1 + 2.0**-30  # covers the floor's share of the error, in cells


class NeighborQuery(NamedTuple):
    positions: Float64Array  # (n, d), with n > 0
    cutoff: float
    cells: Cells
    systems: Int64Array  # of each atom; empty if there is one
    sizes: Int64Array  # in main memory: the number of atoms in each system
    half: bool
    sort: bool


class Plan(NamedTuple):
    """All that a search reads.

    It names a neighbour by a key: the atom's number, and then the three numbers of the shift
    between the two wrapped atoms. So the keys of one atom sort as its rows do.
    """

    wrapped: Wrapped
    grid: Grid
    reaches: Float64Array  # (m, 3): an image further from 0, in reduced cells, is near no atom
    bits: tuple[int, int, int]  # of each number of the shift in a key
    cutoff: float
    scale: float  # a power of two that brings the cutoff near 1, where squares cannot underflow
    half: bool


def plan_search(device: Device, query: NeighborQuery, few_atoms: int, counter: PairCounter) -> Plan:
    """A system of up to `few_atoms` gets no grid: it is quicker to test them all."""
    cells, cutoff, sizes = query.cells, query.cutoff, query.sizes
    atoms = sizes if len(cells.lengths) > 1 else sizes.sum(keepdims=True)
    wraps = cells.lattices.wraps * (atoms > 0)[:, None]
    cutoffs = np.minimum(cutoff * wraps, _COUNTLESS * cells.lengths)  # along each periodic axis
    _refuse_swarms(cutoffs / cells.lengths, atoms, counter)
    spans = cutoffs * cells.densities * _ROUNDING + wraps * (0.5 + 4 * WRAP_ERROR)
    reaches = spans + wraps * (cells.drifts @ (spans + 2)[:, :, None])[:, :, 0]
    bits = _shift_bits(cells, reaches, len(query.positions))
    wrapped = wrap_points(
        device, cells, query.systems, query.positions, _FLOOR * cutoff, "positions"
    )
    grid = build_grid(device, wrapped, sizes, few_atoms, cutoff)
    scale = 2.0 ** -math.frexp(max(cutoff, 2.0**-1000))[1]
    return Plan(wrapped, grid, device.xp.asarray(reaches), bits, cutoff, scale, query.half)


def _refuse_swarms(spans: Float64Array, atoms: Int64Array, counter: PairCounter) -> None:
    """Raise `TooManyPairs` at once if the atoms' own images are sure to be too many.

    `spans` is the cutoff in reduced vectors. A third of it along each axis adds up to no more.
    """
    steps = np.floor(0.33 * spans)
    if (own := float(atoms @ ((2 * steps + 1).prod(axis=1) - 1)) / 2) > counter.room:
        counter.add(int(own))


def _shift_bits(cells: Cells, reaches: Float64Array, count: int) -> tuple[int, int, int]:
    # A wrapped atom is up to half a cell from 0, and a little more for rounding.
    most = (np.floor(reaches + 0.51)[:, None] @ np.abs(cells.lattices.steps))[:, 0].max(axis=0)
    x, y, z = (int(each).bit_length() + 1 for each in most.tolist())
    if x + y + z + count.bit_length() > 63:
        raise InputError(
            f"cell is too small or too skewed: the cutoff spans up to {most.max():g} of its vectors"
        )
    return x, y, z


@inline
def reach_of(plan: Plan, system: int) -> Point:
    return point_at(plan.reaches, lattice_number(plan.wrapped.lattices, system))


@inline
def code_bits(plan: Plan) -> int:
    return plan.bits[0] + plan.bits[1] + plan.bits[2]


@inline
def code_of(plan: Plan, shift: Point) -> int:
    """The low bits of a key."""
    code = 0
    for axis in range(3):
        code = (code << plan.bits[axis]) + int64(shift[axis]) + (1 << (plan.bits[axis] - 1))
    return code


@inline
def key_of(plan: Plan, atom: int, code: int) -> int:
    return (atom << code_bits(plan)) | code


@inline
def _last_number(key: int, bits: int) -> tuple[int, int]:
    return key >> bits, (key & ((1 << bits) - 1)) - (1 << (bits - 1))


@inline
def shift_in(plan: Plan, key: int) -> Shift:
    """The shift that a key or a code holds."""
    key, z = _last_number(key, plan.bits[2])
    key, y = _last_number(key, plan.bits[1])
    return _last_number(key, plan.bits[0])[1], y, z
