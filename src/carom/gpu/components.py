"""The connected components of a surface, by a union-find that all threads work on at once."""

import numpy as np

from carom.gpu.atomics import atomic_min, compare_and_swap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.compile.jit import inline


def component_vertices(device: Device, corners: DeviceArray, vertex_count: int) -> DeviceArray:
    """The lowest vertex of each connected component, for faces as (m, 3) int64 corners."""
    xp = device.xp
    parents, used = xp.arange(vertex_count, dtype=np.int64), xp.zeros(vertex_count, np.bool_)
    device.launch(_connect, len(corners), corners, parents, used)
    return xp.flatnonzero(used & (parents == xp.arange(vertex_count))).astype(np.uint32)


@inline
def _root(parents: Int64Array, vertex: int) -> int:
    """The root of a vertex's set. A parent only ever falls, so a stale one is still an ancestor."""
    parent = parents[vertex]
    while parent != vertex:
        vertex, parent, child = parent, parents[parent], vertex
        if parent != vertex:
            atomic_min(parents, child, parent)
    return vertex


@per_thread
def _connect(face: int, corners: Int64Array, parents: Int64Array, used: BoolArray) -> None:
    for k in range(3):
        used[corners[face, k]] = True
    for k in range(1, 3):
        a, b = _root(parents, corners[face, 0]), _root(parents, corners[face, k])
        while a != b:
            low, high = min(a, b), max(a, b)
            seen = compare_and_swap(parents, high, high, low)
            a, b = low, low if seen == high else _root(parents, seen)
