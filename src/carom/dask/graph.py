"""Write a graph of tasks over Dask arrays. Dask alone decides where and when they run."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from carom.dask.extra import array_module, required
from carom.runtime.arrays import Array
from carom.runtime.threads import spans

DaskArray = Any
Reference = Any  # to the result of a task, as an argument of another
Parcel = dict[int, Array]  # rows, by the number of the partition that they are bound for

# An exchange splits a parcel at most so many ways at once, so its tasks grow as n log n, not n².
_MOST_WAYS = 32


class Graph:
    """A graph of tasks, named after `identity`, which must cover all that they depend on."""

    def __init__(self, *identity: Any) -> None:
        self._spec = required("dask.task_spec")
        self._token = required("dask.base").tokenize(identity)
        self._tasks: dict[Any, Any] = {}
        self._inputs: list[DaskArray] = []

    def chunks(self, array: DaskArray) -> list[Reference]:
        """References to the chunks of an array that is chunked along its first axis alone."""
        self._inputs.append(array)
        rest = (0,) * (array.ndim - 1)
        return [self._spec.TaskRef((array.name, k, *rest)) for k in range(array.numblocks[0])]

    def task(self, function: Callable[..., Any], *arguments: Any) -> Reference:
        """Add a task. An argument may be a reference, or a list of arguments."""
        key = (f"{function.__name__.strip('_')}-{self._token}", len(self._tasks))
        return self._add(key, function, arguments)

    def array(
        self,
        name: str,
        calls: Sequence[tuple[Any, ...]],
        rows: Sequence[float],
        row_shape: tuple[int, ...],
        dtype: DTypeLike,
    ) -> DaskArray:
        """An array with one chunk per (function, *arguments). `rows` has their lengths, or NaN."""
        name = f"{name}-{self._token}"
        for k, (function, *arguments) in enumerate(calls):
            self._add((name, k, *(0 for _ in row_shape)), function, arguments)
        graph = required("dask.highlevelgraph").HighLevelGraph.from_collections(
            name, self._tasks.copy(), dependencies=self._inputs
        )
        chunks = (tuple(rows), *((size,) for size in row_shape))
        meta = np.empty((0, *row_shape), dtype)
        return array_module().Array(graph, name, chunks, meta=meta)

    def exchange(self, parcels: list[Reference], partitions: range) -> list[list[Reference]]:
        """For each partition, the parcels that hold its rows and no others, in the order given."""
        if len(partitions) == 1:
            return [parcels]
        stages = next(k for k in itertools.count(1) if len(partitions) <= _MOST_WAYS**k)
        ways = math.ceil(len(partitions) ** (1 / stages))
        arrivals = []
        for start, stop in spans(len(partitions), math.ceil(len(partitions) / ways)):
            share = partitions[start:stop]
            parts = [self.task(_part_for, parcel, share) for parcel in parcels]
            if len(share) > 1:
                parts = [self.task(merged, parts[a:b]) for a, b in spans(len(parts), ways)]
            arrivals += self.exchange(parts, share)
        return arrivals

    def _add(self, key: Any, function: Callable[..., Any], arguments: Sequence[Any]) -> Reference:
        self._tasks[key] = self._spec.Task(key, function, *map(self._argument, arguments))
        return self._spec.TaskRef(key)

    def _argument(self, value: Any) -> Any:
        return self._spec.List(*map(self._argument, value)) if type(value) is list else value


def merged(parcels: list[Parcel]) -> Parcel:
    return {
        partition: np.concatenate([parcel[partition] for parcel in parcels if partition in parcel])
        for partition in set().union(*parcels)
    }


def _part_for(parcel: Parcel, partitions: range) -> Parcel:
    return {partition: rows for partition, rows in parcel.items() if partition in partitions}
