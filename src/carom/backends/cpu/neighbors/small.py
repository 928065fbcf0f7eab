"""A short cut for small systems, where an atom has about as many probes as neighbours.

All the images of the system's atoms are laid in one tray, and each atom scans that once. This only
answers where float32 leaves no doubt.
"""

from carom.backends.cpu.neighbors.scan import FURTHEST, WHOLE, Trays, cull
from carom.geometry.lattice.images import (
    as_floats,
    combination,
    combination_terms,
    fractions,
    lattice_of,
    whole_range,
)
from carom.geometry.vectors import ZERO, add, scaled, sum_norm
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64, int64
from carom.runtime.simd.lanes import WIDTH, store
from carom.search.periodic.cells import system_of
from carom.search.periodic.grid import image_in, is_one_bucket
from carom.search.periodic.plan import Plan, code_of, key_of, reach_of

FEW_ATOMS = 768  # with more, scanning them all takes longer than probing a grid
UNANSWERED = -1
# Cutoffs. With terms this small, float64's errors are nothing beside those of float32.
_MOST_TERMS = 2.0**20


@inline
def scan_small_system(plan: Plan, slot: int, trays: Trays, keys: Int64Array, first: int) -> int:
    """Write an atom's keys from `first` on, and return how many they are, or `UNANSWERED`."""
    atom = int64(plan.grid.atoms[slot])
    system = system_of(plan.wrapped, atom)
    if not is_one_bucket(plan.grid, system):
        return UNANSWERED
    if trays.windows[WHOLE, 0] != system:
        trays.windows[WHOLE, 0], trays.sizes[WHOLE] = system, _fill(plan, system, trays)
    if trays.sizes[WHOLE] == UNANSWERED:
        return UNANSWERED
    center, cutoff = scaled(image_in(plan.grid, slot), plan.scale), plan.cutoff * plan.scale
    size, least_atom = trays.sizes[WHOLE], 0
    if plan.half:
        size, least_atom = trays.ends[slot - plan.grid.starts[plan.grid.tables[system]]], atom
    listed, is_in_doubt = cull(trays, WHOLE, size, center, (cutoff, cutoff), least_atom)
    if is_in_doubt or first + listed > len(keys):
        return UNANSWERED
    own, found = key_of(plan, atom, code_of(plan, ZERO)), 0
    least = own if plan.half else 0
    for k in range(listed):
        key = keys[first + found] = trays.keys[trays.places[k]]
        found += (key >= least) & (key != own)
    return found


@inline
def _fill(plan: Plan, system: int, trays: Trays) -> int:
    """Lay out the images that may be near the cell, and return their number if they all fit."""
    grid, offsets, atoms = plan.grid, trays.offsets[WHOLE], trays.atoms[WHOLE]
    lattice, reach = lattice_of(plan.wrapped.lattices, system), reach_of(plan, system)
    most_shift = combination_terms(add(reach, (1.0, 1.0, 1.0)), lattice.steps)
    if not sum_norm(combination_terms(most_shift, lattice.cell)) * plan.scale <= _MOST_TERMS:
        return UNANSWERED
    # The innermost loop moves by one reduced vector, and the code is linear in the shift.
    along_c = scaled(combination(lattice.steps[2], lattice.cell), plan.scale)
    code_c = code_of(plan, lattice.steps[2]) - code_of(plan, ZERO)
    bucket, size = grid.tables[system], 0
    first, stop, descends = grid.starts[bucket], grid.starts[bucket + 1], True
    for slot in range(first, stop):
        atom, image = int64(grid.atoms[slot]), image_in(grid, slot)
        along = fractions(image, lattice.duals)
        if not sum_norm(image) * plan.scale <= FURTHEST:
            return UNANSWERED
        for a in whole_range(-along[0], reach[0]):
            for b in whole_range(-along[1], reach[1]):
                shift = combination(as_floats((a, b, 0)), lattice.steps)
                start = scaled(add(image, combination(shift, lattice.cell)), plan.scale)
                key = key_of(plan, atom, code_of(plan, shift))
                for c in whole_range(-along[2], reach[2]):
                    if size + WIDTH >= len(atoms):
                        return UNANSWERED
                    offsets[0, size], offsets[1, size], offsets[2, size] = add(
                        start, scaled(along_c, float64(c))
                    )
                    atoms[size], trays.keys[size] = atom, key + c * code_c
                    size += 1
        trays.ends[slot - first] = size
        descends &= slot == first or grid.atoms[slot - 1] > atom
    if not descends:  # as they do unless two threads filled the bucket
        for k in range(stop - first):
            trays.ends[k] = size
    store(atoms, size, -1)
    return size
