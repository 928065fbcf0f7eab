"""Tables of the gap between two parts that only one or two joints separate.

Such parts often sit close in every configuration, where spheres cannot part them. A cell holds the
gap at its centre, and the levers bound how much less that is elsewhere in the cell.
"""

import math
from typing import Any

from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.runtime.simd.lanes import is_first_lane, uniform
from carom.search.robots.rig import TURNS, Rig, Room

CELLS_PER_JOINT, MOST_JOINTS = 96, 2
# A gap costs some ten tests of whether parts touch, so a cell is filled only once it proves to be
# visited often. Until then it counts down from 0. A filled one is above 0.
_VISITS_WORTH_A_GAP = 4
_FILLED = 2.0**-100
_FLOAT32_KEPT = 1.0 - 2.0**-22


@inline
def cell_of(rig: Rig, room: Room, item: Any) -> tuple[int, float]:
    """The cell of the configuration at hand or -1, and how far the gap may be from its centre's."""
    cell, error = int64(0), 0.0
    for lever in rig.levers[item.first_lever : item.stop_lever]:
        frame = rig.frames[lever.frame]
        width, place = (
            (frame.upper - frame.lower) / CELLS_PER_JOINT,
            room.values[lever.frame] - frame.lower,
        )
        if frame.kind == TURNS and abs(place) < 2.0**10:
            place -= 2.0 * math.pi * math.floor(place / (2.0 * math.pi))
        if not 0.0 <= place < width * CELLS_PER_JOINT:
            return int64(-1), 0.0
        step = min(int64(place / width), CELLS_PER_JOINT - 1)
        cell = cell * CELLS_PER_JOINT + step
        error += lever.length * (abs(place - (step + 0.5) * width) + 2.0**-30 * (1.0 + width))
    return item.first_cell + cell, error


@inline
def value_at_center(rig: Rig, item: Any, cell: int, frame: int) -> float:
    """That of any frame's joint at the centre of a cell. Those that do not matter get 0."""
    rest, value = cell - item.first_cell, 0.0
    for k in range(item.stop_lever - 1, item.first_lever - 1, -1):
        (rest, step), own = divmod(rest, CELLS_PER_JOINT), rig.frames[frame]
        if rig.levers[k].frame == frame:
            value = own.lower + (step + 0.5) * ((own.upper - own.lower) / CELLS_PER_JOINT)
    return value


@inline
def known_gap(rig: Rig, cell: int) -> float:
    """The gap at a cell's centre, or -inf."""
    known = uniform(rig.cells[cell])
    return known - 2.0 * _FILLED if known > 0.0 else -math.inf


@inline
def is_worth_filling(rig: Rig, cell: int) -> bool:
    """Count a visit to a cell. Threads may race, which at worst repeats some work."""
    known = uniform(rig.cells[cell])
    if known <= 0.0 and is_first_lane():
        rig.cells[cell] = known - 1.0
    return known <= 1 - _VISITS_WORTH_A_GAP


@inline
def fill(rig: Rig, cell: int, gap: float) -> None:
    if is_first_lane():
        rig.cells[cell] = min(gap, 2.0**100) * _FLOAT32_KEPT + _FILLED
