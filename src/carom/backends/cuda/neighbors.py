"""Neighbour lists on a device. A thread searches for each atom, and one writes each row."""

from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import atomic_add, atomic_max
from carom.gpu.device import Device, per_thread
from carom.gpu.gather import sorted_rows
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import int64, local_array
from carom.search.periodic.grid import MOST_BUCKETS, RUN_ENDS, find_runs, image_in
from carom.search.periodic.neighbors import Probe, is_neighbor, search_atom
from carom.search.periodic.plan import NeighborQuery, Plan, key_of, plan_search
from carom.search.periodic.rows import Rows, blank_rows, write_row

_LONGEST_RANKED = 1024  # keys of one atom, beyond which counting would cost more than a radix sort


class _Lists(NamedTuple):
    counts: Int64Array  # of each atom's keys
    ends: Int64Array  # their running sum; empty while they are being counted
    found: Int64Array  # (k, 2): an atom and a key
    totals: Int64Array  # the sum of the counts, and the largest


def neighbors(
    device: Device, query: NeighborQuery, counter: PairCounter, workers: int | None
) -> Rows:
    xp, (count, sides) = device.xp, query.positions.shape
    plan, most = plan_search(device, query, MOST_BUCKETS, counter), counter.room
    nothing = xp.empty(0, np.int64), xp.empty((0, 2), np.int64)
    lists = _Lists(xp.empty(count, np.int64), *nothing, xp.zeros(2, np.int64))
    device.launch(_search, count, plan, lists, most)
    total, longest = device.to_host(lists.totals).tolist()
    found = xp.empty((counter.add(total), 2), np.int64)
    lists = lists._replace(ends=xp.cumsum(lists.counts), found=found)
    device.launch(_search, count, plan, lists, most)
    if query.sort and longest > _LONGEST_RANKED:
        lists = lists._replace(found=sorted_rows(device, found))
    rows = blank_rows(xp, total, sides)
    device.launch(_write, total, plan, lists, query.sort and longest <= _LONGEST_RANKED, rows)
    return rows


@per_thread
def _search(slot: int, plan: Plan, lists: _Lists, most: int) -> None:
    """Count an atom's keys, or once all are counted, list them."""
    if lists.totals[0] > most:
        return  # the call will be refused
    atom = int64(plan.grid.atoms[slot])
    first = lists.ends[atom] - lists.counts[atom] if len(lists.ends) else 0
    count = search_atom(_scan, plan, slot, (lists.found, first), most)
    if len(lists.ends) == 0:
        lists.counts[atom] = count
        atomic_add(lists.totals, 0, count)
        if count > lists.totals[1]:
            atomic_max(lists.totals, 1, count)


@inline
def _scan(plan: Plan, probe: Probe, out: tuple[Int64Array, int], found: int) -> int:
    (rows, first), runs = out, local_array(RUN_ENDS, np.int32)
    for run in range(0, find_runs(plan.grid, probe.window, runs), 2):
        for slot in range(runs[run], runs[run + 1]):
            other = int64(plan.grid.atoms[slot])
            if is_neighbor(plan, probe, other, image_in(plan.grid, slot)):
                if first + found < len(rows):
                    rows[first + found, 0] = probe.atom
                    rows[first + found, 1] = key_of(plan, other, probe.code)
                found += 1
    return found


@per_thread
def _write(k: int, plan: Plan, lists: _Lists, ranks: bool, rows: Rows) -> None:
    """With `ranks`, a key goes after as many of its atom's as are less."""
    atom, key, row = lists.found[k, 0], lists.found[k, 1], k
    if ranks:
        row = lists.ends[atom] - lists.counts[atom]
        for other in range(row, lists.ends[atom]):
            row += lists.found[other, 1] < key
    write_row(plan, atom, key, rows, row)
