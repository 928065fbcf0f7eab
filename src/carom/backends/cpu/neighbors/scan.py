"""Test a probe against the atoms round it, eight at a time.

Probes come in the grid's order, so several in a row look into the same window of the grid. Its
atoms are copied once into a tray: in one piece, and as float32 about the first of those probes.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import (
    ZERO,
    Point,
    dot,
    greater,
    point_at,
    put,
    scaled,
    subtract,
    sum_norm,
)
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, Int64Array, aligned_empty
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import count_bits, float32, int64, local_array
from carom.runtime.simd.lanes import WIDTH, bits, load, splat, store, to_float32
from carom.search.periodic.cells import image_of
from carom.search.periodic.grid import MOST_BUCKETS, RUN_ENDS, Grid, find_runs
from carom.search.periodic.neighbors import PARITIES, Probe, is_neighbor
from carom.search.periodic.plan import Plan, key_of

WHOLE = PARITIES  # the tray for a whole small system comes after those of the probes
_LEAST_ROOM = 4096  # for such a system's images
FURTHEST = 64.0  # cutoffs from a tray's origin, beyond which float32 would leave much in doubt
# Both ends of an offset are rounded to 2^-24 of their size, and its square four times more.
_FLOAT32_ERROR = 2.0**-20
# For each set of flags, the numbers of its lanes, moved to the front.
_UNFLAGGED = ~np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH) & 1
_FLAGGED_LANES = np.argsort(_UNFLAGGED, kind="stable").astype(np.int32)


class Trays(NamedTuple):
    """One thread's. An atom near the cell's faces has several probes, which each keep a tray."""

    windows: Int64Array  # (trays, 7)
    origins: Float64Array  # (trays, 3)
    sizes: Int64Array
    offsets: Float32Array  # (trays, 3, room): from the origin, and scaled
    atoms: Int32Array  # (trays, room)
    keys: Int64Array  # of the images in the last tray
    ends: Int32Array  # for each atom in that tray: no image past this is of it or a later atom
    flags: Int32Array  # of each eight places in the tray that is being scanned
    places: Int32Array  # the flagged ones


def tray_room(grid: Grid, largest_system: int) -> int:
    most = min(largest_system, MOST_BUCKETS * int((grid.starts[1:] - grid.starts[:-1]).max()))
    return WIDTH * (max(most, _LEAST_ROOM) // WIDTH + 2)


def empty_trays(room: int) -> Trays:
    return Trays(
        np.full((WHOLE + 1, 7), -1),
        np.zeros((WHOLE + 1, 3)),
        np.empty(WHOLE + 1, np.int64),
        aligned_empty((WHOLE + 1, 3, room), np.float32),
        aligned_empty((WHOLE + 1, room), np.int32),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
        np.empty(room // WIDTH, np.int32),
        np.empty(room, np.int32),
    )


@inline
def scan(plan: Plan, probe: Probe, out: tuple[Trays, Int64Array, int], found: int) -> int:
    """The `scan` of `search_atom`. `out` has the keys, and where this atom's begin among them."""
    (trays, keys, first), tray = out, probe.parity
    center = scaled(subtract(probe.center, point_at(trays.origins, tray)), plan.scale)
    differences = 0
    for k in range(len(probe.window)):
        differences |= trays.windows[tray, k] ^ probe.window[k]
    if differences or sum_norm(center) > FURTHEST:
        _fill(plan, probe, trays, tray)
        center = ZERO
    radii = probe.inner, probe.outer
    listed, is_in_doubt = cull(trays, tray, trays.sizes[tray], center, radii, probe.least)
    atoms, places = trays.atoms[tray], trays.places
    if not is_in_doubt and first + found + listed <= len(keys):
        for k in range(listed):
            other = int64(atoms[places[k]])
            keys[first + found] = key_of(plan, other, probe.code)
            found += other != probe.skipped
        return found
    for k in range(listed):
        other = int64(atoms[places[k]])
        if is_neighbor(plan, probe, other, image_of(plan.wrapped, other)):
            keys[min(first + found, len(keys) - 1)] = key_of(plan, other, probe.code)
            found += 1
    return found


@inline
def _fill(plan: Plan, probe: Probe, trays: Trays, tray: int) -> None:
    grid, offsets, atoms, size = plan.grid, trays.offsets[tray], trays.atoms[tray], 0
    runs = local_array(RUN_ENDS, np.int32)
    for run in range(0, find_runs(grid, probe.window, runs), 2):
        start, count = int64(runs[run]), int64(runs[run + 1] - runs[run])
        for k in range(0, count, WIDTH):
            for axis in range(3):
                offset = load(grid.images, axis * len(grid.atoms) + start + k) - probe.center[axis]
                store(offsets, axis * len(atoms) + size + k, to_float32(offset * plan.scale))
            store(atoms, size + k, load(grid.atoms, start + k))
        size += count
    store(atoms, size, -1)  # which no probe lists
    trays.sizes[tray] = size
    put(trays.origins[tray], probe.center)
    for k in range(len(probe.window)):
        trays.windows[tray, k] = probe.window[k]


@inline
def cull(
    trays: Trays, tray: int, size: int, center: Point, radii: tuple[float, float], least: int
) -> tuple[int, bool]:
    """List the places that may hold neighbours. Returns how many, and whether any is in doubt.

    `radii` and `least` are a probe's `inner`, `outer` and `least`.
    """
    offsets, atoms, room = trays.offsets[tray], trays.atoms[tray], trays.atoms.shape[1]
    error = _FLOAT32_ERROR * (1.0 + radii[1] + sum_norm(center))
    inner, outer = greater(radii[0] - error, 0.0), radii[1] + error
    inner_squared, outer_squared = float32(inner * inner), float32(outer * outer)
    middle, doubts = (splat(center[0]), splat(center[1]), splat(center[2])), splat(0.0) > 0.0
    loads, listed = (size + WIDTH - 1) >> 3, 0
    for k in range(loads):
        place = WIDTH * k
        lanes = load(offsets, place), load(offsets, room + place), load(offsets, 2 * room + place)
        offset = subtract(lanes, middle)
        squared = dot(offset, offset)
        near = (squared <= outer_squared) & (load(atoms, place) >= least)
        doubts |= near & (squared >= inner_squared)
        trays.flags[k] = bits(near)
    for k in range(loads):
        flags = int64(trays.flags[k])
        store(trays.places, listed, load(_FLAGGED_LANES, WIDTH * flags) + WIDTH * k)
        listed += count_bits(flags)
    return listed, bits(doubts) != 0
