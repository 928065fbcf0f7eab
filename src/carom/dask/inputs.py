"""Chunk the arguments alike, check them without computing them, and name rows by global number."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from carom.dask.extra import array_module, required
from carom.dask.graph import DaskArray
from carom.runtime.arrays import Array
from carom.runtime.checks import real_array
from carom.runtime.errors import InputError


def is_lazy(value: Any) -> bool:
    return isinstance(value, array_module().Array)


def in_rows(value: Any, name: str, rows_per_chunk: int) -> DaskArray:
    """The value as a Dask array whose chunks are whole rows. A Dask array keeps its own rows."""
    array = _sized(value, name)
    if array.ndim == 0:
        raise InputError(f"{name} must be an array with a row for each element, not one number")
    return _chunked(array, array.chunks[0] if is_lazy(array) else rows_per_chunk)


def alongside(value: Any, name: str, leader: DaskArray) -> DaskArray:
    """The value as a Dask array of one number per row of `leader`, in the same chunks."""
    array = _sized(value, name)
    if array.shape != (len(leader),):
        raise InputError(f"{name} must have shape ({len(leader)},), one per row, not {array.shape}")
    return _chunked(array, leader.chunks[0])


def is_one_number(value: Any, name: str) -> bool:
    if not is_lazy(value):
        return _in_memory(value, name).ndim == 0
    if value.ndim == 0:
        raise InputError(f"{name} is one lazy number; compute it first")
    return False


def _in_memory(value: Any, name: str) -> Array:
    """The value as a NumPy array. A Dask collection is refused, since NumPy would compute it."""
    if required("dask.base").is_dask_collection(value):
        raise InputError(
            f"{name} is a lazy {type(value).__name__}; make it a Dask array, as with a data frame's"
            " to_dask_array(lengths=True), an xarray's .data or dask.array.from_delayed"
        )
    return real_array(value, name)


def _sized(value: Any, name: str) -> Any:
    if not is_lazy(value):
        return _in_memory(value, name)
    if any(map(math.isnan, value.shape)):
        raise InputError(
            f"{name} has chunks of unknown size, so its rows have no numbers;"
            " call its compute_chunk_sizes() first"
        )
    real_array(without_rows(value), name)
    return value


def _chunked(array: Any, rows: Any) -> DaskArray:
    chunks = (rows, *array.shape[1:])
    if len(array) == 0:  # Dask would leave it in as many chunks as it has
        array = without_rows(array)
    if is_lazy(array):
        return array.rechunk(chunks)
    return array_module().from_array(array, chunks if array.size else -1)


def first_rows(array: DaskArray) -> list[int]:
    """The number of the first row of each chunk."""
    return [0, *itertools.accumulate(map(int, array.chunks[0][:-1]))]


def without_rows(array: DaskArray) -> Array:
    """An empty stand-in, on which a query checks its options and the array's type and shape."""
    return np.empty((0, *array.shape[1:]), array.dtype)


@contextlib.contextmanager
def shapes_restored(*arrays: DaskArray) -> Iterator[None]:
    """Make an error about the shape of a stand-in name the shape of its array instead."""
    try:
        yield
    except InputError as error:
        message = str(error)
        for array in arrays:
            message = message.replace(f"not {without_rows(array).shape}", f"not {array.shape}")
        raise InputError(message) from None


@contextlib.contextmanager
def rows_from(start: int) -> Iterator[None]:
    """Make an error about a row of the chunk that begins at `start` name the row in the whole."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"(?<=: row )\d+", lambda row: str(start + int(row[0])), str(error))
        raise InputError(message) from None
