"""Run a job's launches one after another, without waiting for any of them.

A launch adds what it finds to a listing, whose count stays on the device for later launches to
read. The host reads all counts once, at the end. If a listing was too short, the job runs again.
"""

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline

_COUNTERS = 128
_SPARE = 1.25  # a listing that grows gets so much room, so that the next frame fits too
_MOST_KEPT_BYTES = 1 << 28  # in one buffer


class Listing(NamedTuple):
    rows: Int64Array  # (room, width)
    total: Int64Array  # (1,): how many were offered, whether or not they fitted


@inline
def listed(listing: Listing) -> int:
    """How many rows earlier launches have written."""
    return min(listing.total[0], len(listing.rows))


@inline
def put_listed(listing: Listing, place: int, values: tuple[int, ...]) -> None:
    if place < len(listing.rows):
        for column in range(len(values)):
            listing.rows[place, column] = values[column]


@inline
def append(listing: Listing, values: tuple[int, ...]) -> None:
    """Add a row from one thread."""
    put_listed(listing, atomic_add(listing.total, 0, 1), values)


class Workspace:
    """The buffers and counters of one job, which one host thread keeps from call to call.

    Names are the job's own. A result must never be one of these buffers, or a view of one.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self._counters = device.xp.empty(_COUNTERS, np.int64)
        self._places: dict[str, tuple[int, DeviceArray]] = {}
        self._buffers: dict[str, tuple[DeviceArray, DeviceArray]] = {}  # the memory, and its view
        self._rooms: dict[str, int] = {}  # that listings have proved to need
        self._open: dict[str, int] = {}  # the room of each listing of this attempt
        self._counts: Int64Array | None = None

    def begin(self) -> None:
        """Start an attempt, with all counters at 0."""
        self._counters.fill(0)
        self._open, self._counts = {}, None

    def array(self, name: str, shape: tuple[int, ...], dtype: Any) -> DeviceArray:
        """An uninitialised array. It is the same object for as long as its shape is."""
        memory, view = self._buffers.get(name, (None, None))
        if view is not None and view.shape == shape and view.dtype == dtype:
            return view
        size = math.prod(shape)
        if memory is None or memory.size < size or memory.dtype != dtype:
            memory = self.device.xp.empty(size, dtype)
        view = memory[:size].reshape(shape)
        if memory.nbytes <= _MOST_KEPT_BYTES:
            self._buffers[name] = memory, view
        return view

    def counter(self, name: str, length: int = 1) -> DeviceArray:
        """Int64 that are 0 when an attempt begins, and that `counts` reads at its end."""
        if name not in self._places:
            start = sum(len(view) for _, view in self._places.values())
            assert start + length <= _COUNTERS
            self._places[name] = start, self._counters[start : start + length]
        return self._places[name][1]

    def listing(self, name: str, width: int, room: int, most: int | None = None) -> Listing:
        """An empty listing with at least this room. It grows, up to `most`, if it overflows."""
        room = max(room, self._rooms.get(name, 0))
        room = self._open[name] = room if most is None else min(room, most)
        return Listing(self.array(name, (room, width), np.int64), self.counter(name))

    def counts(self, name: str) -> Int64Array:
        """A counter in main memory. The first call of an attempt waits for the device."""
        if self._counts is None:
            self._counts = self.device.to_host(self._counters).copy()
        start, view = self._places[name]
        return self._counts[start : start + len(view)]

    def count(self, name: str) -> int:
        return int(self.counts(name)[0])

    def fits(self) -> bool:
        """Whether every listing of this attempt had room."""
        return all(self.count(name) <= room for name, room in self._open.items())

    def settle(self) -> bool:
        """`fits`, and size each listing for the next attempt or call."""
        for name, room in self._open.items():
            wanted = int(_SPARE * self.count(name))
            if not self.count(name) <= room <= 4 * wanted:
                self._rooms[name] = wanted
        return self.fits()


def workspace(device: Device, job: Hashable) -> Workspace:
    """The calling thread's own. No job may call itself while it uses this."""
    known = vars(device.local).setdefault("workspaces", {})
    if job not in known:
        known[job] = Workspace(device)
    return known[job]


def attempts(device: Device, job: Hashable) -> Iterator[Workspace]:
    """Yield the job's workspace until the loop's body has overflowed no listing."""
    work = workspace(device, job)
    work.begin()
    yield work
    while not work.settle():
        work.begin()
        yield work
