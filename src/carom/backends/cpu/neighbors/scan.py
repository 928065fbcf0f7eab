"""Find an atom's neighbours in the tray of its group, eight at a time."""

import numpy as np

from carom.backends.cpu.neighbors.tray import Group, Tray
from carom.geometry.vectors import ZERO, Point, dot, scaled, subtract, sum_norm
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import count_bits, float32, int64
from carom.runtime.simd.lanes import WIDTH, bits, load, splat, store
from carom.search.periodic.grid import image_in
from carom.search.periodic.neighbors import is_listed, is_within
from carom.search.periodic.plan import Plan, code_of, key_of

# Both ends of an offset are rounded to 2^-24 of their size, and its square four times more.
_FLOAT32_ERROR = 2.0**-20
# For each set of flags, the numbers of its lanes, moved to the front.
_UNFLAGGED = ~np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH) & 1
_FLAGGED_LANES = np.argsort(_UNFLAGGED, kind="stable").astype(np.int32)


@inline
def scan_tray(plan: Plan, slot: int, group: Group, tray: Tray, keys: Int64Array, first: int) -> int:
    """Do as `search_atom` does."""
    atom, cutoff, found = int64(plan.grid.atoms[slot]), plan.cutoff * plan.scale, 0
    center = scaled(subtract(image_in(plan.grid, slot), group.middle), plan.scale)
    error = group.error * plan.scale + _FLOAT32_ERROR * (cutoff + sum_norm(center))
    inner, outer = (cutoff - error) * (cutoff - error), (cutoff + error) * (cutoff + error)
    size = int64(tray.ends[slot - group.start]) if plan.half and group.has_ends else group.size
    listed, is_in_doubt = _cull(tray, size, center, inner, outer, atom if plan.half else 0)
    own = key_of(plan, atom, code_of(plan, ZERO))
    if not is_in_doubt and first + listed <= len(keys):
        for k in range(listed):
            place = tray.places[k]
            key = keys[first + found] = key_of(plan, int64(tray.atoms[place]), tray.codes[place])
            found += is_listed(plan, own, key)
        return found
    for k in range(listed):
        place, offsets = tray.places[k], tray.offsets
        key = key_of(plan, int64(tray.atoms[place]), tray.codes[place])
        offset = subtract((offsets[0, place], offsets[1, place], offsets[2, place]), center)
        if is_listed(plan, own, key) and (
            dot(offset, offset) < inner or is_within(plan, atom, key)
        ):
            if first + found < len(keys):
                keys[first + found] = key
            found += 1
    return found


@inline
def _cull(
    tray: Tray, size: int, center: Point, inner: float, outer: float, least: int
) -> tuple[int, bool]:
    """List the places with atoms from `least` on, at a squared distance of up to `outer`.

    Returns how many, and whether any is at `inner` or beyond. No branch depends on what is found.
    """
    offsets, room, loads, listed = tray.offsets, len(tray.atoms), (size + WIDTH - 1) >> 3, 0
    middle, doubts = (splat(center[0]), splat(center[1]), splat(center[2])), splat(0.0) > 0.0
    for k in range(loads):
        place = WIDTH * k
        lanes = load(offsets, place), load(offsets, room + place), load(offsets, 2 * room + place)
        offset = subtract(lanes, middle)
        squared = dot(offset, offset)
        near = (squared <= float32(outer)) & (load(tray.atoms, place) >= least)
        doubts |= near & (squared >= float32(inner))
        tray.flags[k] = bits(near)
    for k in range(loads):
        flags = int64(tray.flags[k])
        store(tray.places, listed, load(_FLAGGED_LANES, WIDTH * flags) + WIDTH * k)
        listed += count_bits(flags)
    return listed, bits(doubts) != 0
