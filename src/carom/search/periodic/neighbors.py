"""The neighbours of one atom, on either processor.

The grid holds each atom once. It is the searching atom that is moved, to each of its images that
may be within the cutoff of the cell, so a small cell takes no more memory than a large one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from carom.geometry.lattice.images import (
    TRANSLATION_ERROR,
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
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.search.periodic.cells import cell_of, home_of, system_of
from carom.search.periodic.grid import Window, image_in, is_one_bucket, window_round
from carom.search.periodic.plan import Plan, code_of, reach_of, shift_in

PARITIES = 8
# Two images within a cutoff have about the same error, and one may have been translated twice,
# which adds two floors. Twice that sum covers the rounding of the squares too.
_OFFSET_ERROR = 8 * TRANSLATION_ERROR


class Probe(NamedTuple):
    """One image of the searching atom."""

    atom: int
    center: Point
    code: int  # the low bits of the keys that it finds
    least: int  # the lowest atom that it lists
    skipped: int  # the searching atom if it has not been moved, or else -1
    inner: float  # a scaled distance below this is surely within the cutoff
    outer: float  # and one above this is surely not
    window: Window
    parity: int  # of its three steps; 0 if all images have one window


@inline
def search_atom(scan: Callable[..., int], plan: Plan, slot: int, out: Any, most: int) -> int:
    """Count the neighbours of the atom in a slot. It may stop once they are more than `most`.

    `scan(plan, probe, out, found)` keeps in `out` the keys of a probe's neighbours, and returns
    `found` plus their number.
    """
    wrapped, grid, found = plan.wrapped, plan.grid, 0
    atom, image = int64(grid.atoms[slot]), image_in(grid, slot)
    system = system_of(wrapped, atom)
    lattice = lattice_of(wrapped.lattices, system)
    along = fractions(image, lattice.duals)
    reach = reach_of(plan, system)
    moves = combination_terms((1.0, 1.0, 1.0), lattice.cell)
    for a in whole_range(along[0], reach[0]):
        for b in whole_range(along[1], reach[1]):
            for c in whole_range(along[2], reach[2]):
                center, code = image, code_of(plan, ZERO)
                if a | b | c:
                    between = combination(as_floats((a, b, c)), lattice.steps)
                    point, shift = image, subtract(ZERO, between)
                    if sum_norm(image) > wrapped.floor:  # then its error would be too large
                        point = point_at(wrapped.points, atom)
                        shift = add(shift, as_floats(home_of(wrapped, atom)))
                    center = translated(point, shift, lattice.cell, wrapped.floor)
                    code = code_of(plan, between)
                parity = 0 if is_one_bucket(grid, system) else 4 * (a & 1) + 2 * (b & 1) + (c & 1)
                probe = _probe(plan, system, atom, center, moves, code, parity)
                found = scan(plan, probe, out, found)
                if found > most:
                    return found
    return found


@inline
def _probe(
    plan: Plan, system: int, atom: int, center: Point, moves: Point, code: int, parity: int
) -> Probe:
    """`moves` is 0 for a coordinate that no cell vector changes, and which so has no error."""
    floor, cutoff, unmoved = plan.wrapped.floor, plan.cutoff, code_of(plan, ZERO)
    sizes = (
        floor + (abs(center[0]) if moves[0] else 0.0),
        floor + (abs(center[1]) if moves[1] else 0.0),
        floor + (abs(center[2]) if moves[2] else 0.0),
    )
    error = sum_norm(sizes) * plan.scale * _OFFSET_ERROR  # scaled first, so as not to underflow
    halves = add(scaled(sizes, _OFFSET_ERROR), (cutoff, cutoff, cutoff))
    return Probe(
        atom,
        center,
        code,
        atom + (code <= unmoved) if plan.half else 0,
        atom if code == unmoved else -1,
        greater(cutoff * plan.scale - error, 0.0),
        cutoff * plan.scale + error,
        window_round(plan.grid, system, center, halves),
        parity,
    )


@inline
def is_neighbor(plan: Plan, probe: Probe, other: int, image: Point) -> bool:
    """Whether a probe lists an atom, which is wrapped to `image`. Exact."""
    offset = scaled(subtract(image, probe.center), plan.scale)
    squared, wrapped = dot(offset, offset), plan.wrapped
    if other < probe.least or other == probe.skipped or squared > probe.outer * probe.outer:
        return False
    if squared < probe.inner * probe.inner:
        return True
    a, b = point_at(wrapped.points, probe.atom), point_at(wrapped.points, other)
    homes = subtract(home_of(wrapped, other), home_of(wrapped, probe.atom))
    shift = as_floats(add(homes, shift_in(plan, probe.code)))
    return image_excess(a, b, shift, cell_of(wrapped, other), (plan.cutoff, 0.0, 0.0)) <= 0.0
