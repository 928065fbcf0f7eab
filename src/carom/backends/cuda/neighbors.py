"""Neighbour lists on a device. A thread searches for each atom, and one writes each row."""

from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add, atomic_max
from carom.gpu.device import Device, per_thread
from carom.runtime.arrays import Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import int64
from carom.search.periodic.grid import MOST_BUCKETS
from carom.search.periodic.neighbors import search_atom
from carom.search.periodic.plan import NeighborQuery, Plan, plan_search
from carom.search.periodic.rows import Rows, blank_rows, write_row

_LONGEST_RANKED = 1024  # keys of one atom, beyond which counting would cost more than a radix sort


class _Lists(NamedTuple):
    counts: Int64Array  # of each atom's keys
    ends: Int64Array  # their running sum; empty while they are being counted
    atoms: Int64Array  # of each key
    keys: Int64Array
    totals: Int64Array  # the sum of the counts, and the largest


def neighbors(
    device: Device, query: NeighborQuery, counter: PairCounter, workers: int | None
) -> Rows:
    xp, (count, sides) = device.xp, query.positions.shape
    plan, most = plan_search(device, query, MOST_BUCKETS, counter), counter.room
    nothing = xp.empty(0, np.int64)
    lists = _Lists(xp.empty(count, np.int64), nothing, nothing, nothing, xp.zeros(2, np.int64))
    device.launch(_search, count, plan, lists, most)
    total, longest = device.to_host(lists.totals).tolist()
    found = xp.empty((2, counter.add(total)), np.int64)
    lists = lists._replace(ends=xp.cumsum(lists.counts), keys=found[0], atoms=found[1])
    device.launch(_search, count, plan, lists, most)
    if query.sort and longest > _LONGEST_RANKED:
        lists = lists._replace(keys=lists.keys[xp.lexsort(found)])
    rows = blank_rows(xp.empty, total, sides)
    device.launch(_write, total, plan, lists, query.sort and longest <= _LONGEST_RANKED, rows)
    return rows


@per_thread
def _search(slot: int, plan: Plan, lists: _Lists, most: int) -> None:
    """Count an atom's keys, or once all are counted, list them."""
    if lists.totals[0] > most:
        return  # the call will be refused
    atom = int64(plan.grid.atoms[slot])
    first = lists.ends[atom] - lists.counts[atom] if len(lists.ends) else 0
    count = search_atom(plan, slot, lists.keys, first, most)
    if len(lists.ends):
        for k in range(first, first + count):
            lists.atoms[k] = atom
        return
    lists.counts[atom] = count
    atomic_add(lists.totals, 0, count)
    if count > lists.totals[1]:
        atomic_max(lists.totals, 1, count)


@per_thread
def _write(k: int, plan: Plan, lists: _Lists, ranks: bool, rows: Rows) -> None:
    """With `ranks`, a key goes after as many of its atom's as are less."""
    atom, key, row = lists.atoms[k], lists.keys[k], k
    if ranks:
        row = lists.ends[atom] - lists.counts[atom]
        for other in range(row, lists.ends[atom]):
            row += lists.keys[other] < key
    write_row(plan, atom, key, rows, row)
