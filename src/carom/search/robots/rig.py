"""A robot as kernels read it, in one flat array, and the room that one thread needs to check it.

Links that are fixed to each other share a frame, whose z is the axis of its joint. A part is one
shape on a frame. An item is what gets tested: a part against the world, or a pair of parts.
"""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Array, Float32Array, Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import address_of, array_at, int64, with_rows
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import SHAPE_RECORD

BASE, TURNS, SLIDES = range(3)
FRAME = np.dtype(
    [
        ("origin", np.float64, (1, 3, 4)),  # in the parent, which comes earlier
        ("parent", np.int64),
        ("kind", np.int64),
        ("column", np.int64),  # of the configuration; for a `BASE`, which base it is
        ("multiplier", np.float64),
        ("offset", np.float64),
        ("lower", np.float64),  # the range of its value that the levers and the tables are for
        ("upper", np.float64),
    ]
)

# Spheres come in blocks of eight x, y, z and radii. An unused one has the radius -inf.
BLOCK, COVER_BLOCKS = 4 * WIDTH, 2
INNER, SPHERE_NUMBERS = COVER_BLOCKS * BLOCK, (COVER_BLOCKS + 1) * BLOCK
PART = np.dtype(
    [
        ("pose", np.float64, (1, 3, 4)),  # in its frame, as all of these are
        ("ball", np.float64, (4,)),  # one sphere round all of it
        ("spheres", np.float64, (SPHERE_NUMBERS,)),  # those that cover it, then those inside it
        ("frame", np.int64),
    ]
)
ITEM = np.dtype(
    [
        ("a", np.int64),
        ("b", np.int64),
        ("mover", np.int64),  # the smaller of the two
        ("padding", np.float64),
        ("looseness", np.float64),  # about how far the covering spheres stand out
        ("first_lever", np.int64),  # the range of its levers
        ("stop_lever", np.int64),
        ("first_cell", np.int64),  # of its table of gaps, or -1
    ]
)
# An item's gap changes by at most `length` for each unit of a frame's value, and the points of its
# mover go at most `mover_length`.
LEVER = np.dtype([("frame", np.int64), ("length", np.float64), ("mover_length", np.float64)])

FEW_OBSTACLES, OBSTACLE_NUMBERS = 64, 20
_OBSTACLE_ROOM = FEW_OBSTACLES * OBSTACLE_NUMBERS


class Rig(NamedTuple):
    frames: Array
    parts: Array
    items: Array  # one per part, then the pairs
    levers: Array
    cells: Float32Array  # of the tables, which threads fill in as they go
    shapes: Array  # a `SHAPE_RECORD` per part, then again with each mesh's hull in its place


class Room(NamedTuple):
    """What a thread knows of the configuration at hand."""

    poses: Float64Array  # (frames, 3, 4)
    values: Float64Array  # of each frame's joint
    travels: Float64Array  # of those along the edge
    twists: Float64Array  # (2 * frames, 3): each one's spin, and its velocity at the base
    balls: Float64Array  # in blocks, in the world
    spheres: Float64Array  # (parts, SPHERE_NUMBERS), in the world where `is_placed`
    is_placed: Float64Array
    obstacles: Float64Array  # (FEW_OBSTACLES, OBSTACLE_NUMBERS)
    # These are per item, in whole lanes.
    spares: Float64Array  # how much more than the margin it must clear; -inf to pass it over
    gaps: Float64Array  # a lower bound, less the padding; -inf if it is too near
    speeds: Float64Array  # μ, s and Ωμ, as in `speeds.py`
    rates: Float64Array
    bends: Float64Array
    safe: Float64Array  # the time up to which it is known to be clear


def packed(*sections: Array) -> Float64Array:
    """The arrays of a `Rig` but its shapes, after a header of where each starts and its length."""
    blocks = [section.tobytes() + bytes(-section.nbytes % 8) for section in sections]
    starts = 16 * len(blocks) + np.cumsum([0, *map(len, blocks[:-1])])
    header = np.column_stack([starts, [len(section) for section in sections]]).astype(np.int64)
    return np.frombuffer(bytearray(header.tobytes() + b"".join(blocks)), np.float64)


@inline
def rig_at(numbers: Float64Array, records: int) -> Rig:
    at = address_of(numbers)
    header = array_at(at, (5, 2), np.int64)
    return Rig(
        array_at(at + header[0, 0], (header[0, 1],), FRAME),
        array_at(at + header[1, 0], (header[1, 1],), PART),
        array_at(at + header[2, 0], (header[2, 1],), ITEM),
        array_at(at + header[3, 0], (header[3, 1],), LEVER),
        array_at(at + header[4, 0], (header[4, 1],), np.float32),
        array_at(records, (2 * header[1, 1],), SHAPE_RECORD),
    )


@inline
def ball_place(part: int) -> int:
    """Where a part's ball is in `Room.balls`."""
    return (part >> 3) * BLOCK + (part & 7)


def room_numbers(frames: int, parts: int, items: int) -> int:
    per_part = 4 + SPHERE_NUMBERS + 1
    return 20 * frames + per_part * (parts + WIDTH) + _OBSTACLE_ROOM + 6 * (items + WIDTH)


@inline
def room_in(numbers: Float64Array, rig: Rig) -> Room:
    """Lay out `room_numbers` numbers."""
    frames, parts, items = len(rig.frames), len(rig.parts) + WIDTH, len(rig.items) + WIDTH
    poses, rest = (
        array_at(address_of(numbers), (frames, int64(3), int64(4)), np.float64),
        numbers[12 * frames :],
    )
    values, rest = rest[:frames], rest[frames:]
    travels, twists, rest = rest[:frames], rest[frames : 7 * frames], rest[7 * frames :]
    balls, rest = rest[: 4 * parts], rest[4 * parts :]
    spheres, rest = rest[: SPHERE_NUMBERS * parts], rest[SPHERE_NUMBERS * parts :]
    is_placed, rest = rest[:parts], rest[parts:]
    obstacles, lists = rest[:_OBSTACLE_ROOM], with_rows(rest[_OBSTACLE_ROOM:], items)
    for k in range(len(balls)):
        balls[k] = -np.inf if k & 3 * WIDTH == 3 * WIDTH else 0.0
    for k in range(items):
        lists[0, k], lists[1, k] = -np.inf, np.inf
    return Room(
        poses,
        values,
        travels,
        with_rows(twists, 3),
        balls,
        with_rows(spheres, SPHERE_NUMBERS),
        is_placed,
        with_rows(obstacles, OBSTACLE_NUMBERS),
        lists[0],
        lists[1],
        lists[2],
        lists[3],
        lists[4],
        lists[5],
    )
