"""Spread traversals over a GPU in a fixed number of launches, with no look at how they are going.

In the first round each group of threads takes whole jobs. Once it has spent its budget on one, it
hands what is left of its stack to the next round, where other groups take those entries. If there
is no room for them it goes on by itself, and the last round has none. So nothing can overflow.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.workspace import Listing, Workspace, listed, put_listed
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.runtime.simd.lanes import is_first_lane, uniform

NO_JOB = -1
# In steps of a traversal. With few entries the GPU is not full, so they are handed on soon. Each
# round multiplies them by some twenty.
MOST_STEPS, _FEW_STEPS = 256, 32
_ENTRIES_PER_GROUP = 64


class Round(NamedTuple):
    given: Listing  # rows of (job, key), or in the first round one row of any kind per job
    is_first: bool
    later: Listing
    tickets: Int64Array  # (1,): how many rows have been taken
    groups: int


def rounds(
    work: Workspace, name: str, jobs: Listing, may_be_long: bool = True
) -> Iterator[tuple[int, Round]]:
    """The number of groups and the first argument of each launch. Fewer jobs get more rounds."""
    groups, given = work.device.groups_to_fill, jobs
    count = 3 + (len(jobs.rows) < groups // 16) + (len(jobs.rows) < groups // 256)
    count = count if may_be_long else 1
    for k in range(count):
        room = work.array(f"entries {k % 2}", (_ENTRIES_PER_GROUP * groups, 2), np.int64)
        later = Listing(room[:0] if k == count - 1 else room, work.counter(f"{name} {k}"))
        tickets = work.counter(f"{name} {k} tickets")
        yield (
            groups if k else min(groups, len(jobs.rows)),
            Round(given, k == 0, later, tickets, groups),
        )
        given = later


@inline
def add_once(counter: Int64Array, amount: int) -> int:
    """An atomic sum for a group. All its threads get the value from before."""
    return uniform(atomic_add(counter, 0, amount) if is_first_lane() else int64(0))


@inline
def next_entry(turn: Round) -> tuple[int, int]:
    """A job and the key to start it from, which at first is 0. `NO_JOB` ends the round."""
    while True:
        place = add_once(turn.tickets, 1)
        if place >= listed(turn.given):
            return int64(NO_JOB), int64(0)
        if turn.is_first:
            return place, int64(0)
        if turn.given.rows[place, 0] != NO_JOB:
            return turn.given.rows[place, 0], turn.given.rows[place, 1]


@inline
def budget_in(turn: Round) -> int:
    is_narrow = listed(turn.given) < turn.groups and len(turn.later.rows) > 0
    return _FEW_STEPS if is_narrow else MOST_STEPS


@inline
def hand_on(turn: Round, job: int, keys: Int64Array) -> bool:
    """Leave the keys to the next round, the last one first. False if they do not fit."""
    room = len(turn.later.rows)
    if uniform(turn.later.total[0]) >= room:
        return False
    place = add_once(turn.later.total, len(keys))
    fits = place + len(keys) <= room
    for k in range(len(keys) if is_first_lane() else 0):
        put_listed(turn.later, place + k, (job if fits else NO_JOB, keys[len(keys) - 1 - k]))
    return fits
