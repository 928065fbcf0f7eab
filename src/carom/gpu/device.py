"""Where a pipeline runs: an array module, and a way to run a function once for each thread."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from carom.runtime.arrays import Array, Int64Array, address
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.compile.sources import fingerprint
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count

# An array of a device's `xp`: NumPy's or CuPy's. Within a kernel, both are the same thing.
DeviceArray = Any

_THREADS_WORTH_WORKERS = 4096
_SPANS_PER_WORKER = 4
_MOST_THREADS_PER_SPAN = 1 << 16  # Ctrl-C is seen between spans
_IN_ORDER = np.empty(0, np.int64)


class PerThread:
    """A function `(thread, *arguments) -> None` that a device runs for many threads at once.

    The threads run in any order or together. The arguments are numbers, C-ordered arrays and tuples
    of those, and have the same types in every launch. It uses no SIMD lanes.
    """

    width = 1  # the GPU's threads for each call of the function

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.sources = fingerprint(function.__module__)
        body = inline(function)

        def loop(start: int, stop: int, order: Int64Array, arguments: tuple[Any, ...]) -> None:
            for k in range(start, stop):
                body(order[k] if len(order) else k, *arguments)

        # The compile cache identifies a kernel by its module and name.
        loop.__module__, loop.__qualname__ = function.__module__, f"{function.__name__}_loop"
        self.loop = kernel(loop)


class PerGroup(PerThread):
    """The same for a function that uses SIMD lanes. On a GPU each lane is a thread of its own.

    The eight threads of a group each do all the scalar work, in local arrays of their own, and must
    take the same branches. So what other groups may be writing is read through `uniform`, atomics
    are those for groups, and no place in shared memory is given two values in turn.
    """

    width = WIDTH


def per_thread(function: Callable[..., None]) -> PerThread:
    return PerThread(function)


def per_group(function: Callable[..., None]) -> PerGroup:
    return PerGroup(function)


class Mirrored(np.ndarray):
    """Records in main memory, for which a launch passes their copy on a device. CuPy has none."""

    on_device: DeviceArray


def mirrored(device: "Device", records: Array) -> Mirrored:
    both = np.ascontiguousarray(records).view(Mirrored)
    both.on_device = device.xp.asarray(np.ascontiguousarray(records).view(np.uint8))
    return both


class Device(ABC):
    name: str
    xp: Any  # NumPy or CuPy; pipelines use only what both have
    groups_to_fill: int  # so many groups of eight threads keep it busy

    def __init__(self) -> None:
        self.local = threading.local()

    @abstractmethod
    def launch(self, work: PerThread, threads: int, *arguments: Any) -> None:
        """Run threads 0 to `threads - 1`. What follows on this device sees all that they wrote."""

    @abstractmethod
    def to_host(self, array: DeviceArray) -> Array:
        """The array in main memory, once the work before has finished."""

    @abstractmethod
    def address(self, array: DeviceArray) -> int:
        """Where the array's data starts, for `array_at`."""

    @abstractmethod
    def wait(self) -> None:
        """Return once all that was launched has finished."""

    def session(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which a public call uses the device."""
        return contextlib.nullcontext()


class Host(Device):
    """The CPU. With a `seed` the threads run in shuffled order, as they may on a GPU."""

    name = "cpu"
    xp = np
    groups_to_fill = 64

    def __init__(self, workers: int | None = None, seed: int | None = None) -> None:
        super().__init__()
        self.workers = workers
        self._random = None if seed is None else np.random.default_rng(seed)

    def launch(self, work: PerThread, threads: int, *arguments: Any) -> None:
        order = _IN_ORDER if self._random is None else self._random.permutation(threads)
        if threads <= _THREADS_WORTH_WORKERS:
            work.loop(0, threads, order, arguments)
            return
        share = threads // (_SPANS_PER_WORKER * thread_count(self.workers)) + 1
        parts = spans(threads, min(share, _MOST_THREADS_PER_SPAN))
        parallel_map(functools.partial(_run_span, work, order, arguments), parts, self.workers)

    def to_host(self, array: DeviceArray) -> Array:
        return array

    def address(self, array: DeviceArray) -> int:
        return address(array)

    def wait(self) -> None:
        """Do nothing: on the CPU, a launch has finished when it returns."""


def _run_span(
    work: PerThread, order: Int64Array, arguments: tuple[Any, ...], span: tuple[int, int]
) -> None:
    checkpoint()
    work.loop(*span, order, arguments)
