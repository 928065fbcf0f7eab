"""Give each vertex and each edge of a mesh on a device one owning face, which proposes its pairs.

Vertices with the same start, end and label are welded, and the lowest number stands for all. So it
does among edges whose ends are welded together.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import point_at, same
from carom.gpu.atomics import atomic_min, compare_and_swap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.equal_rows import first_equal_rows, position_bits
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.hashing import mixed_with
from carom.runtime.primitives import float_bits, int64

VERTICES, EDGES = 0, 3  # the first of three columns each; edge k goes from corner k to the next
STALE = "stale owners"  # the counter that `check_owners` raises

_UNCLAIMED = 2**63 - 1


class Traits(NamedTuple):
    """What welds the vertices of one mesh."""

    start: Float64Array
    end: Float64Array
    labels: Int64Array  # or empty


class Owners(NamedTuple):
    welded: Int64Array  # for each vertex, the first with the same traits
    owned: Int32Array  # (faces, 6): a face's vertices and edges, or -1 where they are not its own


def find_owners(device: Device, traits: Traits, faces: DeviceArray, edges: DeviceArray) -> Owners:
    xp, (start, end, labels) = device.xp, traits
    columns = [position_bits(device, start), position_bits(device, end)]
    welded = first_equal_rows(device, xp.hstack(columns + [labels[:, None]][: len(labels)]))
    tails, heads = faces.reshape(-1), xp.roll(faces, -1, axis=1).reshape(-1)
    keys = _edge_keys(device, welded[tails], welded[heads])
    known = _edge_keys(device, edges[:, 0], edges[:, 1])
    numbers = xp.searchsorted(known, _edge_keys(device, tails, heads)) if len(known) else tails
    own_edges = _claimed(device, first_equal_rows(device, keys[:, None]), numbers, len(keys))
    own_edges = xp.where(welded[tails] == welded[heads], -1, own_edges)
    own_vertices = _claimed(device, welded[tails], tails, len(welded))
    owned = xp.hstack([own_vertices.reshape(-1, 3), own_edges.reshape(-1, 3)])
    return Owners(welded, owned.astype(np.int32, order="C"))


def check_owners(work: Workspace, traits: Traits, owners: Owners) -> None:
    """Raise the counter `STALE` unless these traits weld just the same vertices."""
    bits = (2 * len(owners.welded)).bit_length()
    table = work.array("weld table", (1 << bits,), np.int32)
    table.fill(-1)
    arguments = traits, owners.welded, bits, table, work.counter(STALE)
    work.device.launch(_check_weld, len(owners.welded), *arguments)


def _edge_keys(device: Device, tails: DeviceArray, heads: DeviceArray) -> DeviceArray:
    return device.xp.minimum(tails, heads) << 32 | device.xp.maximum(tails, heads)


def _claimed(device: Device, kinds: DeviceArray, numbers: DeviceArray, count: int) -> DeviceArray:
    """The numbers, with -1 for all but the first that is lowest among its kind, one of `count`."""
    xp = device.xp
    claims, lowest = numbers << 32 | xp.arange(len(numbers)), xp.full(count, _UNCLAIMED, np.int64)
    device.launch(_claim, len(claims), kinds, claims, lowest)
    return xp.where(lowest[kinds] == claims, numbers, -1)


@per_thread
def _claim(k: int, kinds: Int64Array, claims: Int64Array, lowest: Int64Array) -> None:
    atomic_min(lowest, kinds[k], claims[k])


@inline
def _alike(traits: Traits, i: int, j: int) -> bool:
    start, end, labels = traits
    together = same(point_at(start, i), point_at(start, j))
    together &= same(point_at(end, i), point_at(end, j))
    return together and (len(labels) == 0 or labels[i] == labels[j])


@per_thread
def _check_weld(
    vertex: int, traits: Traits, welded: Int64Array, bits: int, table: Int32Array, stale: Int64Array
) -> None:
    """A copy must still be like its first vertex. First ones must differ, as a hash table shows."""
    if welded[vertex] != vertex:
        if not _alike(traits, vertex, welded[vertex]):
            stale[0] = 1
        return
    mixed = mixed_with(np.uint64(0), traits.labels[vertex] if len(traits.labels) else 0)
    for coordinate in point_at(traits.start, vertex) + point_at(traits.end, vertex):
        mixed = mixed_with(mixed, float_bits(coordinate + 0.0))  # -0 becomes 0
    place = int64(mixed >> np.uint64(64 - bits))
    holder = compare_and_swap(table, place, -1, vertex)
    while holder >= 0 and not _alike(traits, vertex, holder):
        place = (place + 1) & (len(table) - 1)
        holder = compare_and_swap(table, place, -1, vertex)
    if holder >= 0:
        stale[0] = 1
