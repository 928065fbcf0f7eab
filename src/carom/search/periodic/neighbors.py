"""The neighbours of one atom, on either processor.

The grid holds each atom once. It is the searching atom that is moved, to each of its images that
may be within the cutoff of the cell, so a small cell takes no more memory than a large one.
"""

import numpy as np

from carom.geometry.lattice.images import (
    Lattice,
    as_floats,
    combination,
    combination_terms,
    fractions,
    image_excess,
    lattice_of,
    translated,
    whole_range,
)
from carom.geometry.vectors import (
    ZERO,
    Point,
    add,
    dot,
    greater,
    point_at,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.search.periodic.cells import cell_of, home_of, system_of
from carom.search.periodic.grid import RUN_ENDS, find_runs, image_in
from carom.search.periodic.plan import (
    OFFSET_ERROR,
    Plan,
    code_bits,
    code_of,
    key_of,
    reach_of,
    shift_in,
)


@inline
def search_atom(plan: Plan, slot: int, keys: Int64Array, first: int, most: int) -> int:
    """Count the neighbours of the atom in a slot, and write their keys from `first` on if they fit.

    It may stop once they are more than `most`.
    """
    atom, found = int64(plan.grid.atoms[slot]), 0
    system = system_of(plan.wrapped, atom)
    lattice, reach = lattice_of(plan.wrapped.lattices, system), reach_of(plan, system)
    along = fractions(image_in(plan.grid, slot), lattice.duals)
    for a in whole_range(along[0], reach[0]):
        for b in whole_range(along[1], reach[1]):
            for c in whole_range(along[2], reach[2]):
                between = combination(as_floats((a, b, c)), lattice.steps)
                found += _search_image(plan, atom, lattice, between, keys, first + found)
                if found > most:
                    return found
    return found


@inline
def _search_image(
    plan: Plan, atom: int, lattice: Lattice, between: Point, keys: Int64Array, first: int
) -> int:
    """The same for the neighbours that are one shift away from the wrapped atom."""
    wrapped, grid, cutoff, runs = (
        plan.wrapped,
        plan.grid,
        plan.cutoff,
        local_array(RUN_ENDS, np.int32),
    )
    shift = subtract(as_floats(home_of(wrapped, atom)), between)
    center = translated(point_at(wrapped.points, atom), shift, lattice.cell, wrapped.floor)
    sizes = _rounded_sizes(center, lattice, wrapped.floor)
    error = sum_norm(sizes) * plan.scale * OFFSET_ERROR  # scaled first, so as not to underflow
    inner, outer = greater(cutoff * plan.scale - error, 0.0), cutoff * plan.scale + error
    halves = add(scaled(sizes, OFFSET_ERROR), (cutoff, cutoff, cutoff))
    own, code, found = key_of(plan, atom, code_of(plan, ZERO)), code_of(plan, between), 0
    for run in range(0, find_runs(grid, system_of(wrapped, atom), center, halves, runs), 2):
        for slot in range(runs[run], runs[run + 1]):
            offset = scaled(subtract(image_in(grid, slot), center), plan.scale)
            squared, key = dot(offset, offset), key_of(plan, int64(grid.atoms[slot]), code)
            if squared > outer * outer or not is_listed(plan, own, key):
                continue
            if squared < inner * inner or is_within(plan, atom, key):
                if first + found < len(keys):
                    keys[first + found] = key
                found += 1
    return found


@inline
def _rounded_sizes(image: Point, lattice: Lattice, floor: float) -> Point:
    """What an image's errors are in proportion to. A coordinate that no shift changes is exact."""
    moves = combination_terms((1.0, 1.0, 1.0), lattice.cell)
    return (
        floor + (abs(image[0]) if moves[0] else 0.0),
        floor + (abs(image[1]) if moves[1] else 0.0),
        floor + (abs(image[2]) if moves[2] else 0.0),
    )


@inline
def is_listed(plan: Plan, own: int, key: int) -> bool:
    """Whether a key belongs in an atom's list if it is near. `own` is that of the atom itself."""
    return (key != own) & (key >= (own if plan.half else 0))


@inline
def is_within(plan: Plan, atom: int, key: int) -> bool:
    """Whether the image that a key stands for is within the cutoff of an atom. Exact."""
    wrapped, other = plan.wrapped, key >> code_bits(plan)
    a, b = point_at(wrapped.points, atom), point_at(wrapped.points, other)
    shift = add(subtract(home_of(wrapped, other), home_of(wrapped, atom)), shift_in(plan, key))
    cell = cell_of(wrapped, atom)
    return image_excess(a, b, as_floats(shift), cell, (plan.cutoff, 0.0, 0.0)) <= 0.0
