"""Turn the keys that the regions found into one array of pairs, sorted by a second exchange."""

import math
from typing import Any

import numpy as np

from carom.dask.graph import DaskArray, Graph, Parcel, Reference, merged
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array

KEY_TYPE = np.uint64  # the two rows of a pair, 32 bits each, so that keys sort as pairs do
MAX_ROWS = 2**32

_SAMPLES_PER_REGION = 512


def keys_of(first: IndexArray, second: IndexArray) -> Array:
    return first.astype(KEY_TYPE) << KEY_TYPE(32) | second


def pair_array(graph: Graph, name: str, found: list[Reference], sort: bool) -> DaskArray:
    """The pairs, in one chunk per region. Sorted chunks are of about equal size, however skewed."""
    calls: list[tuple[Any, ...]] = [(_unpack, keys) for keys in found]
    if sort:
        samples = [graph.task(_sample_keys, keys, seed) for seed, keys in enumerate(found)]
        limits = graph.task(_choose_limits, samples)
        parcels = [graph.task(_deal_keys, keys, limits) for keys in found]
        calls = [(_sort_pairs, own) for own in graph.exchange(parcels, range(len(found)))]
    return graph.array(name, calls, [math.nan] * len(calls), (2,), np.int64)


def _unpack(keys: Array) -> Int64Array:
    pairs = np.empty((len(keys), 2), np.int64)
    pairs[:, 0], pairs[:, 1] = keys >> KEY_TYPE(32), keys.astype(np.uint32)
    return pairs


def _sample_keys(keys: Array, seed: int) -> tuple[Array, Float64Array]:
    """A sample of the keys, and for each a weight in proportion to how many it stands for."""
    size = _SAMPLES_PER_REGION if len(keys) else 0
    return np.random.default_rng(seed).choice(keys, size), np.full(size, len(keys), np.float64)


def _choose_limits(samples: list[tuple[Array, Float64Array]]) -> Array:
    """The first key of each chunk but the first."""
    keys, weights = map(np.concatenate, zip(*samples, strict=True))
    if len(keys) == 0:
        return keys
    order = keys.argsort(kind="stable")
    ranks = weights[order].cumsum()
    return keys[order[ranks.searchsorted(ranks[-1] * np.arange(1, len(samples)) / len(samples))]]


def _deal_keys(keys: Array, limits: Array) -> Parcel:
    ordered = np.sort(keys)
    parts = np.split(ordered, ordered.searchsorted(limits))
    return {chunk: part.copy() for chunk, part in enumerate(parts) if len(part)}


def _sort_pairs(parcels: list[Parcel]) -> Int64Array:
    (keys,) = merged(parcels).values() or [np.empty(0, KEY_TYPE)]
    keys.sort()
    return _unpack(keys)
