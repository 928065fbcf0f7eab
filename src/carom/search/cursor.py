"""The state of a search for face pairs, which can stop, be divided among threads, and resume.

A search works through body pairs, each of two instances. What is left of the current body pair is a
stack of entries. They are independent of each other, mean what the method wants them to, and start
as the one entry (0, 0).
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.geometry.triangles import triangles_meet
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.search.frontier import STACK_ENTRIES
from carom.shapes.bodies import Bodies, Body, PlainBodies, body_at, world_triangle
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

CURSOR = np.dtype(
    [
        ("next_body_pair", np.int64),
        ("stop_body_pair", np.int64),
        ("depth", np.int64),
        ("budget", np.int64),  # tests left before the search returns to Python
        ("found", np.int64),
        ("volume_tests", np.int64),
        ("primitive_tests", np.int64),
        ("volume_updates", np.int64),
        ("last_hit", np.int64, (2,)),  # the entry that settled the previous body pair, if noted
        ("stack", np.int64, (STACK_ENTRIES, 2)),
    ]
)
Cursor = Any  # one record of `CURSOR`

# A cursor is made from bytes, which takes a quarter of the time of filling in a record.
_BODY_PAIR_RANGE = struct.Struct("2q")
_BLANK = bytes(CURSOR.itemsize - _BODY_PAIR_RANGE.size)

# What starting a body pair is charged to the budget, in tests.
_BODY_PAIR_COST = 4


@inline
def resume(
    explore: Callable[..., None],
    own: Any,
    a: PlainBodies,
    b: PlainBodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    """Go on until the budget is spent, and return whether the search is finished.

    `explore(own, body_pair, a, b, hits, found, cursor)` works on the current body pair's stack,
    where `own` is whatever else the method needs.

    Faces that meet are listed in `found` as (row, face, face), which needs room for `budget` of
    them. If it has no room at all, only `hits` is set, and a row stops at its first pair.
    """
    cursor = cursors[0]
    cursor.budget, cursor.found = budget, 0
    while cursor.budget > 0:
        if cursor.depth == 0:
            if cursor.next_body_pair == cursor.stop_body_pair:
                return True
            cursor.next_body_pair += 1
            cursor.stack[0, 0] = cursor.stack[0, 1] = 0
            cursor.depth = 1
            cursor.budget -= _BODY_PAIR_COST
        body_pair = body_pairs[cursor.next_body_pair - 1]
        first = body_at(Bodies(*a), body_pair[INSTANCE_A])
        second = body_at(Bodies(*b), body_pair[INSTANCE_B])
        meshes = first.kind == MESH and second.kind == MESH
        if (
            meshes
            and len(first.faces)
            and len(second.faces)
            and (len(found) or not hits[body_pair[ROW]])
        ):
            explore(own, body_pair, first, second, hits, found, cursor)
        else:
            cursor.depth = 0
    return cursor.depth == 0 and cursor.next_body_pair == cursor.stop_body_pair


@inline
def settles(
    a: Body,
    face_a: int,
    b: Body,
    face_b: int,
    row: int,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> bool:
    """Test two faces exactly and record a hit. True if the body pair needs no further search."""
    cursor.primitive_tests += 1
    if not triangles_meet(world_triangle(a, face_a), world_triangle(b, face_b)):
        return False
    hits[row] = True
    if len(found):
        found[cursor.found, 0], found[cursor.found, 1], found[cursor.found, 2] = row, face_a, face_b
        cursor.found += 1
    return len(found) == 0


def new_cursor(start: int, stop: int) -> Array:
    """A cursor for a range of body pairs, as an array of one `CURSOR`."""
    return np.frombuffer(bytearray(_BODY_PAIR_RANGE.pack(start, stop) + _BLANK), CURSOR)


def divide(cursor: Array, parts: int) -> list[Array]:
    """At most `parts` cursors that together do what is left of this one, which is among them."""
    state = cursor[0]
    start, stop, depth = (
        int(state["next_body_pair"]),
        int(state["stop_body_pair"]),
        int(state["depth"]),
    )
    if start < stop:
        # The current body pair, once alone, keeps a cursor to itself, to be divided next time.
        cuts = sorted({start + (stop - start) * k // parts for k in range(1, parts + 1)})
        state["stop_body_pair"] = cuts[0]
        return [cursor, *map(new_cursor, cuts, cuts[1:])]
    entries, parts = state["stack"][:depth].copy(), min(parts, depth)
    cursors = [cursor, *(new_cursor(stop, stop) for _ in range(parts - 1))]
    for k, part in enumerate(cursors):
        share = entries[k :: len(cursors)]
        part["stack"][0, : len(share)], part["depth"] = share, len(share)
    return cursors
