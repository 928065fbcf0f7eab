"""Lay out all the images that are near a group of atoms: in one piece, as float32 about the group.

A group is the atoms of one cube of the grid, or of a whole small system. They share the cost of
finding the images, and each then needs only one loop over the tray.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.lattice.images import (
    Lattice,
    as_floats,
    combination,
    combination_terms,
    fractions,
    lattice_of,
    whole_range,
)
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    lower_corner,
    scaled,
    subtract,
    sum_norm,
    upper_corner,
)
from carom.runtime.arrays import Float32Array, Int32Array, Int64Array, aligned_empty
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64, int64, local_array
from carom.runtime.simd.lanes import WIDTH, load, store, to_float32
from carom.search.periodic.cells import system_of
from carom.search.periodic.grid import (
    MOST_BUCKETS,
    RUN_ENDS,
    Grid,
    cube_of,
    find_runs,
    image_in,
    is_one_bucket,
)
from carom.search.periodic.plan import OFFSET_ERROR, Plan, code_of, reach_of

FEW_ATOMS = 400  # with more, scanning a whole system takes longer than using a grid
NO_TRAY = -1
_LEAST_ROOM = 1 << 14  # for the images of a small system
_MOST_ERROR = 2.0**-12  # cutoffs; the grid's windows have room for it, and few pairs are in doubt
_WIDEST = 2.0**12  # cutoffs across a group, at which float32 begins to leave many in doubt


class Tray(NamedTuple):
    """One thread's."""

    offsets: Float32Array  # (3, room): from the group's middle, and scaled
    atoms: Int32Array
    codes: Int64Array  # the low bits of their keys
    ends: Int32Array  # in a small system, for each atom: later places hold only lower atoms
    flags: Int32Array  # for a scan, of each eight places
    places: Int32Array  # and those that are flagged


class Group(NamedTuple):
    start: int  # its first slot
    stop: int
    size: int  # of its tray, or `NO_TRAY` if there is no room, or float32 will not do
    has_ends: bool
    middle: Point
    error: float  # of a distance, before it is rounded to float32


def tray_room(grid: Grid, largest_system: int) -> int:
    """Enough for a window on both sides of a cell's face."""
    crowd = int((grid.starts[1:] - grid.starts[:-1]).max()) if largest_system > FEW_ATOMS else 0
    return max(min(2 * MOST_BUCKETS * crowd, 8 * largest_system) // WIDTH * WIDTH, _LEAST_ROOM)


def empty_tray(room: int) -> Tray:
    return Tray(
        aligned_empty((3, room), np.float32),
        aligned_empty((room,), np.int32),
        np.empty(room, np.int64),
        np.empty(FEW_ATOMS, np.int32),
        np.empty(room // WIDTH, np.int32),
        np.empty(room, np.int32),
    )


@inline
def lay_out(plan: Plan, slot: int, tray: Tray) -> Group:
    """Fill the tray for the group of the atom in a slot."""
    grid, system = plan.grid, system_of(plan.wrapped, int64(plan.grid.atoms[slot]))
    is_small = is_one_bucket(grid, system)
    start = int64(grid.starts[grid.tables[system]]) if is_small else slot
    stop, last = start + 1, int64(grid.starts[grid.tables[system + 1]])
    lower = upper = image_in(grid, start)
    cube = cube_of(grid, lower)
    while stop < last and (is_small or cube_of(grid, image_in(grid, stop)) == cube):
        image = image_in(grid, stop)
        lower, upper, stop = lower_corner(lower, image), upper_corner(upper, image), stop + 1
    middle, halves = _middle_and_halves(lower, upper)

    lattice, reach = lattice_of(plan.wrapped.lattices, system), reach_of(plan, system)
    most_shift = combination_terms(add(reach, (1.0, 1.0, 1.0)), lattice.steps)
    terms = (
        sum_norm(middle) + sum_norm(halves) + sum_norm(combination_terms(most_shift, lattice.cell))
    )
    error = (terms + 3 * plan.wrapped.floor) * OFFSET_ERROR
    group = Group(start, stop, NO_TRAY, False, middle, error)
    if not (0.0 < error <= _MOST_ERROR * plan.cutoff and sum_norm(halves) <= _WIDEST * plan.cutoff):
        return group
    if is_small:
        size, has_ends = _lay_out_system(plan, lattice, reach, group, tray)
    else:
        size, has_ends = _lay_out_windows(plan, system, lattice, halves, group, tray), False
    if size != NO_TRAY:
        store(tray.atoms, size, -1)  # which no atom lists
    return Group(start, stop, size, has_ends, middle, error)


@inline
def _middle_and_halves(lower: Point, upper: Point) -> tuple[Point, Point]:
    return scaled(add(lower, upper), 0.5), scaled(subtract(upper, lower), 0.5)


@inline
def _lay_out_windows(
    plan: Plan, system: int, lattice: Lattice, halves: Point, group: Group, tray: Tray
) -> int:
    """Copy the window round each image of the group that may be near the cell."""
    grid, runs, room, size = plan.grid, local_array(RUN_ENDS, np.int32), len(tray.atoms), 0
    lower = upper = fractions(image_in(grid, group.start), lattice.duals)
    for slot in range(group.start + 1, group.stop):
        own = fractions(image_in(grid, slot), lattice.duals)
        lower, upper = lower_corner(lower, own), upper_corner(upper, own)
    along, spread = _middle_and_halves(lower, upper)
    reach, margin = add(reach_of(plan, system), spread), plan.cutoff + group.error
    halves = add(halves, (margin, margin, margin))
    for a in whole_range(along[0], reach[0]):
        for b in whole_range(along[1], reach[1]):
            for c in whole_range(along[2], reach[2]):
                shift = combination(as_floats((a, b, c)), lattice.steps)
                center = subtract(group.middle, combination(shift, lattice.cell))
                code = code_of(plan, shift)
                for run in range(0, find_runs(grid, system, center, halves, runs), 2):
                    start, count = int64(runs[run]), int64(runs[run + 1] - runs[run])
                    if size + count + WIDTH > room:
                        return NO_TRAY
                    for k in range(0, count, WIDTH):
                        for axis in range(3):
                            lanes = load(grid.images, axis * len(grid.atoms) + start + k)
                            offsets = to_float32((lanes - center[axis]) * plan.scale)
                            store(tray.offsets, axis * room + size + k, offsets)
                        store(tray.atoms, size + k, load(grid.atoms, start + k))
                        store(tray.codes, size + k, code)
                    size += count
    return size


@inline
def _lay_out_system(
    plan: Plan, lattice: Lattice, reach: Point, group: Group, tray: Tray
) -> tuple[int, bool]:
    """Write each image that may be near the cell. Returns the size, and whether `ends` holds."""
    grid, offsets, size, descends = plan.grid, tray.offsets, 0, True
    # The innermost loop moves by one reduced vector, and a code is linear in its shift.
    along_c = scaled(combination(lattice.steps[2], lattice.cell), plan.scale)
    code_c = code_of(plan, lattice.steps[2]) - code_of(plan, ZERO)
    for slot in range(group.start, group.stop):
        atom, image = grid.atoms[slot], image_in(grid, slot)
        along, offset = fractions(image, lattice.duals), subtract(image, group.middle)
        for a in whole_range(-along[0], reach[0]):
            for b in whole_range(-along[1], reach[1]):
                shift = combination(as_floats((a, b, 0)), lattice.steps)
                start = scaled(add(offset, combination(shift, lattice.cell)), plan.scale)
                code = code_of(plan, shift)
                for c in whole_range(-along[2], reach[2]):
                    if size + WIDTH >= len(tray.atoms):
                        return NO_TRAY, False
                    moved = add(start, scaled(along_c, float64(c)))
                    offsets[0, size], offsets[1, size], offsets[2, size] = moved
                    tray.atoms[size], tray.codes[size] = atom, code + c * code_c
                    size += 1
        tray.ends[slot - group.start] = size
        # The atoms of a bucket descend, unless two threads have filled it.
        descends &= slot == group.start or grid.atoms[slot - 1] > atom
    return size, descends
