"""The two passes of a neighbour list on the CPU.

The atoms search in the grid's order, which keeps their surroundings in the cache, and their keys
are kept. Once all are counted, the rows are written from first to last, which memory takes fastest.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.neighbors.ordering import (
    LONGEST_RANKED,
    RANKED_AT_ONCE,
    sort_by_rank,
    sort_long_lists,
)
from carom.backends.cpu.neighbors.scan import scan_tray
from carom.backends.cpu.neighbors.tray import (
    FEW_ATOMS,
    NO_TRAY,
    Group,
    Tray,
    empty_tray,
    lay_out,
    tray_room,
)
from carom.geometry.vectors import ZERO
from carom.gpu.device import Host
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pages import empty_on_huge_pages
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import address_of, array_at, int64, prefetch
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count, weighted_spans
from carom.search.periodic.cells import prefetch_image
from carom.search.periodic.neighbors import search_atom
from carom.search.periodic.plan import NeighborQuery, Plan, code_bits, plan_search
from carom.search.periodic.rows import Rows, blank_rows, write_row

_LEAST_SPAN, _SPANS_PER_WORKER = 2048, 4  # so many atoms take about half a millisecond
_KEYS_PER_ATOM = 32  # the room that a span begins with, and what is fetched ahead
# Ctrl-C and `max_pairs` are seen between chunks. Large ones get huge pages, which cost far less.
_KEYS_PER_CHUNK, _ATOMS_PER_CHUNK = 1 << 22, 1 << 17
_ROWS_PER_SPAN = 1 << 18  # each field's share then fills a huge page
_ATOMS_AHEAD, _ROWS_AHEAD = 7, 64  # about as long as a fetch from memory takes
_KEYS_PER_LINE = 8


class _Lists(NamedTuple):
    """Where the keys of each atom are."""

    atoms: Int32Array
    addresses: Int64Array
    counts: Int64Array


def neighbors(query: NeighborQuery, counter: PairCounter, workers: int | None) -> Rows:
    count, sides = query.positions.shape
    plan = plan_search(Host(workers), query, FEW_ATOMS, counter)
    lists = _Lists(plan.grid.atoms[:count], np.empty(count, np.int64), np.empty(count, np.int64))
    threads = thread_count(workers) if count > _LEAST_SPAN else 1
    share = count if threads == 1 else max(count // (_SPANS_PER_WORKER * threads), _LEAST_SPAN)
    room = tray_room(plan.grid, int(query.sizes.max()))
    search = partial(_search_span, plan, lists, query.sort, room, counter)
    chunks = parallel_map(search, spans(count, min(share, _ATOMS_PER_CHUNK)), workers)
    lists = _in_order_of_atoms(lists) if query.sort else lists
    ends = lists.counts.cumsum()
    rows = blank_rows(empty_on_huge_pages, int(ends[-1]), sides)
    parts = weighted_spans(ends, _ROWS_PER_SPAN)
    parallel_map(lambda span: _write(plan, lists, ends, *span, query.sort, rows), parts, workers)
    del chunks  # which had to outlive their addresses
    return rows


def _in_order_of_atoms(lists: _Lists) -> _Lists:
    places = lists.atoms.astype(np.intp)
    addresses, counts = np.empty_like(lists.addresses), np.empty_like(lists.counts)
    addresses[places], counts[places] = lists.addresses, lists.counts
    return _Lists(np.arange(len(places), dtype=np.int32), addresses, counts)


def _search_span(
    plan: Plan, lists: _Lists, sort: bool, room: int, counter: PairCounter, span: tuple[int, int]
) -> list[Int64Array]:
    """Search from the atoms in some slots, and return the chunks that hold their keys."""
    (start, stop), tray, chunks = span, empty_tray(room), []
    size = _KEYS_PER_ATOM * (stop - start)
    while start < stop:
        checkpoint()
        keys = empty_on_huge_pages((size + RANKED_AT_ONCE,), np.int64)
        reached, used = _search(plan, start, stop, counter.room, tray, keys, lists)
        wanted = int(lists.counts[reached]) if reached < stop else 0
        counter.add(used)
        if wanted > counter.room:
            counter.add(wanted)  # which raises
        if sort:
            sort_long_lists(keys, lists.counts[start:reached])
        chunks.append(keys)
        start, size = reached, max(wanted, min(4 * size, _KEYS_PER_CHUNK))
    return chunks


@kernel
def _search(
    plan: Plan, start: int, stop: int, most: int, tray: Tray, keys: Int64Array, lists: _Lists
) -> tuple[int, int]:
    """List the keys of whole atoms while they fit. Returns the slot reached and the keys used."""
    used, group = 0, Group(start, start, int64(NO_TRAY), False, ZERO, 0.0)
    for slot in range(start, stop):
        if slot == group.stop:
            group = lay_out(plan, slot, tray)
        if group.size == NO_TRAY:
            count = search_atom(plan, slot, keys, used, most)
        else:
            count = scan_tray(plan, slot, group, tray, keys, used)
        lists.addresses[slot], lists.counts[slot] = address_of(keys) + keys.itemsize * used, count
        if used + count > len(keys) - RANKED_AT_ONCE:
            return slot, used
        used += count
    return stop, used


@kernel
def _write(
    plan: Plan, lists: _Lists, ends: Int64Array, start: int, stop: int, sort: bool, rows: Rows
) -> None:
    """Write the rows of some atoms. What they read is scattered, so it is all fetched ahead."""
    (atoms, addresses, counts), row = lists, ends[start] - lists.counts[start]
    for place in range(start - 1, stop):
        far = min(place + _ATOMS_AHEAD, stop - 1)
        for line in range(0, _KEYS_PER_ATOM + 1, _KEYS_PER_LINE):
            prefetch(array_at(addresses[far], (0,), np.int64), min(line, counts[far]))
        if place + 1 < stop:
            _prepare(plan, addresses[place + 1], counts[place + 1], sort)
        if place < start:
            continue
        atom = int64(atoms[place])
        for key in array_at(addresses[place], (counts[place],), np.int64):
            _prefetch_row(rows, row + _ROWS_AHEAD)
            write_row(plan, atom, key, rows, row)
            row += 1


@inline
def _prepare(plan: Plan, address: int, count: int, sort: bool) -> None:
    """Sort the next atom's keys if they are not yet, and start to fetch the atoms they name."""
    keys = array_at(address, (count + RANKED_AT_ONCE,), np.int64)
    if sort and count <= LONGEST_RANKED:
        sort_by_rank(plan, keys, count)
    else:
        for k in range(count):
            prefetch_image(plan.wrapped, keys[k] >> code_bits(plan))


@inline
def _prefetch_row(rows: Rows, row: int) -> None:
    prefetch(rows.pairs, 2 * row)
    prefetch(rows.shifts, rows.vectors.shape[1] * row)
    prefetch(rows.vectors, rows.vectors.shape[1] * row)
    prefetch(rows.distance, row)
