"""Spread a traversal over many threads: a frontier of entries, worked off in rounds.

An entry is (body pair, key). The search decides what a key means, and may number other jobs, such
as query boxes, in place of body pairs. A thread takes one entry, traverses from it for a while, and
hands what it has not finished to a later round. So one large query soon occupies every thread, no
thread holds up the others, and no stack overflows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray, PerThread
from carom.gpu.workspace import Listing
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.threads import checkpoint

BODY_PAIR, KEY = range(2)
STACK = 64  # a thread's entries, in a ring
NOTES = 16  # the finds that a thread gathers before it reserves room for them

TEST_COUNTERS = 64  # threads that add to one address take turns
MOST_ROOM = 1 << 24  # entries in one buffer: 256 MiB

_LATER, _FOUND, _TESTS = range(3)
_MOST_THREADS = 1 << 21
_ROOM_PER_THREAD = 32
_LEAST_ROOM = 4096
# With fewer entries than this a large GPU is not full, so the threads go wide and stop soon.
_NARROW_FRONTIER = 1 << 14


class Frontier(NamedTuple):
    """What the threads of one round see."""

    entries: Int64Array  # (threads, 2); empty if thread k starts `first_body_pair + k`
    first_body_pair: int
    narrow: bool
    later: Listing  # of entries
    found: Listing  # of (body pair, key) too
    tests: Int64Array  # counters whose sum is the number of volume tests


class Traversal:
    """Iterating launches `work(thread, frontier, *arguments)`, and gives each round's finds.

    The finds are (k, 2). Each body pair starts from the key 0. What a caller launches on the finds
    is seen by the next round. A round that overflows a buffer runs again, so `work` must have no
    effect that adds up.
    """

    def __init__(self, device: Device, work: PerThread, body_pairs: int, *arguments: Any) -> None:
        self._device, self._work, self._body_pairs, self._arguments = (
            device,
            work,
            body_pairs,
            arguments,
        )
        self.volume_tests = 0

    def __iter__(self) -> Iterator[DeviceArray]:
        none = self._device.xp.empty((0, 2), np.int64)
        pending: list[DeviceArray] = []  # the newest first, which bounds the memory
        started, most = 0, _MOST_THREADS
        while pending or started < self._body_pairs:
            checkpoint()
            entries = pending.pop() if pending else none
            threads = min(len(entries) or self._body_pairs - started, most)
            later, found, threads_run = self._round(entries, started, threads)
            most = threads_run if threads_run < threads else min(2 * most, _MOST_THREADS)
            started += 0 if len(entries) else threads_run
            pending += [part for part in (entries[threads_run:], later.copy()) if len(part)]
            if len(found):
                yield found

    def _round(
        self, entries: DeviceArray, first_body_pair: int, threads: int
    ) -> tuple[DeviceArray, DeviceArray, int]:
        """Run one round. Returns the entries left, the finds, and how many threads ran.

        Fewer than `threads` run if all of them would overflow the largest buffer.
        """
        device, xp = self._device, self._device.xp
        rooms = [min(_ROOM_PER_THREAD * threads + _LEAST_ROOM, MOST_ROOM)] * 2
        narrow = (len(entries) or self._body_pairs) < _NARROW_FRONTIER
        while True:
            later, found = (xp.empty((room, 2), np.int64) for room in rooms)
            counts = xp.zeros(_TESTS + TEST_COUNTERS, np.int64)
            listings = Listing(later, counts[_LATER:_FOUND]), Listing(found, counts[_FOUND:_TESTS])
            frontier = Frontier(entries, first_body_pair, narrow, *listings, counts[_TESTS:])
            device.launch(self._work, threads, frontier, *self._arguments)
            *needs, tests = np.add.reduceat(device.to_host(counts), [_LATER, _FOUND, _TESTS])
            if all(need <= room for need, room in zip(needs, rooms, strict=True)):
                self.volume_tests += int(tests)
                return later[: int(needs[_LATER])], found[: int(needs[_FOUND])], threads
            if max(needs) > MOST_ROOM and threads > 1:
                threads = max(1, int(threads * MOST_ROOM / (2 * max(needs))))
            else:
                rooms = [max(int(need), room) for need, room in zip(needs, rooms, strict=True)]


@inline
def entry_of(frontier: Frontier, thread: int) -> tuple[int, int]:
    if len(frontier.entries):
        return frontier.entries[thread, BODY_PAIR], frontier.entries[thread, KEY]
    return frontier.first_body_pair + thread, 0


@inline
def _append(listing: Listing, body_pair: int, keys: Int64Array, span: range) -> None:
    if span.stop > span.start:
        out, place = listing.rows, atomic_add(listing.total, 0, span.stop - span.start)
        for k in span:
            if place < len(out):
                out[place, BODY_PAIR], out[place, KEY] = body_pair, keys[k & (STACK - 1)]
            place += 1


@inline
def note(frontier: Frontier, body_pair: int, notes: Int64Array, count: int, key: int) -> int:
    """Add a find to a thread's `count` notes, flushing them if full. Returns the new count."""
    if count == NOTES:
        _append(frontier.found, body_pair, notes, range(count))
        count = 0
    notes[count] = key
    return count + 1


@inline
def hand_on(
    frontier: Frontier,
    body_pair: int,
    stack: Int64Array,
    left: range,
    notes: Int64Array,
    count: int,
) -> None:
    """End a thread: pass on the entries `left` in its ring, and flush its notes."""
    _append(frontier.later, body_pair, stack, left)
    _append(frontier.found, body_pair, notes, range(count))


@inline
def count_tests(frontier: Frontier, thread: int, tests: int) -> None:
    atomic_add(frontier.tests, thread >> 5 & TEST_COUNTERS - 1, tests)
