"""The faces of two meshes that meet, by the CPU's traversal of both BVHs."""

from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.gpu.device import DeviceArray, per_group
from carom.gpu.rounds import (
    MOST_STEPS,
    NO_JOB,
    Round,
    add_once,
    budget_in,
    hand_on,
    next_entry,
    rounds,
)
from carom.gpu.workspace import Listing, Workspace, put_listed
from carom.results.stats import Stats
from carom.runtime.arrays import BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, local_array, with_rows
from carom.runtime.simd.lanes import is_first_lane, uniform
from carom.search.cursor import CURSOR
from carom.search.frontier import STACK_ENTRIES
from carom.search.pair_tree import traverse_trees
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

_NOTE_NUMBERS = 3 * (MOST_STEPS + 1)  # a step finds at most one pair
_TESTS = "tests"


class Meetings(NamedTuple):
    found: Listing  # of (row, face of a << 32 | face of b); with no room, one pair settles a row
    most: int  # the search may stop once it has found more
    tests: Int64Array  # (2,): of volumes, and of faces


def search_faces(
    work: Workspace,
    a: Table,
    b: Table,
    pairs: Listing,
    hits: DeviceArray,
    found: Listing | None = None,
    most: int = 0,
) -> None:
    """Set `hits` for the body pairs of meshes whose surfaces meet, and perhaps list all faces."""
    found = Listing(pairs.rows[:0], work.counter("nothing")) if found is None else found
    meetings = Meetings(found, most, work.counter(_TESTS, 2))
    for groups, turn in rounds(work, "faces", pairs):
        work.device.launch(_search, groups, turn, a.bodies, b.bodies, pairs.rows, hits, meetings)


def stats_of(work: Workspace) -> Stats:
    return Stats(*work.counts(_TESTS).tolist())


@inline
def _is_wanted(hits: BoolArray, row: int, meetings: Meetings) -> bool:
    if len(meetings.found.rows):
        return uniform(meetings.found.total[0]) <= meetings.most
    return not uniform(hits[row])


@inline
def _list_notes(found: Listing, notes: Int32Array) -> None:
    place = add_once(found.total, len(notes))
    for k in range(len(notes) if is_first_lane() else 0):
        put_listed(found, place + k, (int64(notes[k, 0]), int64(notes[k, 1]) << 32 | notes[k, 2]))


@per_group
def _search(
    _: int,
    turn: Round,
    first: Bodies,
    second: Bodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    meetings: Meetings,
) -> None:
    """A key is a slot of each BVH."""
    cursor, keys = local_array(1, CURSOR)[0], local_array(STACK_ENTRIES, np.int64)
    notes = with_rows(local_array(_NOTE_NUMBERS, np.int32), 3)
    notes = notes if len(meetings.found.rows) else notes[:0]
    cursor.volume_tests = cursor.primitive_tests = 0
    number, key = next_entry(turn)
    while number != NO_JOB:
        pair = body_pairs[number]
        a, b = body_at(first, pair[INSTANCE_A]), body_at(second, pair[INSTANCE_B])
        cursor.stack[0, 0], cursor.stack[0, 1] = key_rows(key)
        cursor.depth = a.kind == MESH and b.kind == MESH and len(a.faces) * len(b.faces) > 0
        while cursor.depth and _is_wanted(hits, pair[ROW], meetings):
            cursor.budget, cursor.found, cursor.last_hit[0] = budget_in(turn), 0, 0
            traverse_trees(pair[ROW], a, a.tree, b, b.tree, hits, notes, cursor)
            if cursor.found:
                _list_notes(meetings.found, notes[: cursor.found])
            for k in range(cursor.depth):
                keys[k] = cursor.stack[k, 0] << 32 | cursor.stack[k, 1]
            if cursor.depth and hand_on(turn, number, keys[: cursor.depth]):
                cursor.depth = 0
        number, key = next_entry(turn)
    if cursor.volume_tests + cursor.primitive_tests:
        add_once(meetings.tests, cursor.volume_tests)
        add_once(meetings.tests[1:], cursor.primitive_tests)
