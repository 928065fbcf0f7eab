"""Whether shapes and scenes on a device collide."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap import collide as on_cpu
from carom.backends.cuda.bodies.broad_phase import OF_PAIR, OF_ROW, Reach, near_body_pairs
from carom.backends.cuda.bodies.claims import open_claims
from carom.backends.cuda.bodies.gaps import Goal, search_contained, search_gaps
from carom.backends.cuda.methods import mark_meeting
from carom.backends.cuda.on_host import ask_host
from carom.gpu.device import Device, DeviceArray
from carom.gpu.gather import concatenated, unpacked
from carom.gpu.workspace import Listing, Workspace
from carom.runtime.pairs import PairCounter
from carom.shapes.bodies import Table
from carom.shapes.device.tables import has_meshes, lengths_on

_HITS = "hit pairs"


def collides(
    device: Device, a: Table, b: Table | None, rows: int, criterion: Criterion, workers: int | None
) -> DeviceArray:
    if _allows_depths(criterion):
        return ask_host(device, on_cpu.collides, a, b, rows, criterion, workers)
    xp, margins = device.xp, lengths_on(device, criterion.margins)
    hits = xp.zeros(rows, np.bool_)
    reach = Reach(OF_ROW, margins, hits, xp.empty(0, np.int64))
    for work, pairs in near_body_pairs(device, a, b, rows, reach):
        _mark_colliding(work, criterion, a, a if b is None else b, pairs, margins, hits)
    return hits


def colliding_in_scene(
    device: Device, scene: Table, criterion: Criterion, max_pairs: int, workers: int | None
) -> DeviceArray:
    if _allows_depths(criterion):
        return ask_host(device, on_cpu.colliding_in_scene, scene, criterion, max_pairs, workers)
    xp, counter, margins = device.xp, PairCounter(max_pairs), lengths_on(device, criterion.margins)
    reach, chunks = Reach(OF_PAIR, margins, xp.empty(0, np.bool_), xp.empty(0, np.int64)), []
    for work, pairs in near_body_pairs(device, scene, None, 1, reach):
        room = len(pairs.rows)
        found = Listing(work.array(_HITS, (room, 1), np.int64), work.counter(_HITS))
        _mark_colliding(
            work, criterion, scene, scene, pairs, margins, xp.zeros(room, np.bool_), found
        )
        if work.fits():
            chunks.append(xp.sort(found.rows[: counter.add(work.count(_HITS)), 0]))
    keys = concatenated(device, chunks)
    return unpacked(device, xp.sort(keys) if len(chunks) > 1 else keys)


def _allows_depths(criterion: Criterion) -> bool:
    """A negative margin insets meshes, for each depth and scale that the rows have."""
    return criterion.margins is not None and criterion.margins.min() < 0


def _mark_colliding(
    work: Workspace,
    criterion: Criterion,
    a: Table,
    b: Table,
    pairs: Listing,
    margins: DeviceArray,
    hits: DeviceArray,
    found: Listing | None = None,
) -> None:
    goal, has_margin = Goal(margins, hits, open_claims(work, 0)), criterion.margins is not None
    if not has_margin and has_meshes(a) and has_meshes(b):
        mark_meeting(work, criterion.method, a, b, pairs, hits)
    if has_margin or not (a.meshes_only and b.meshes_only):
        search_gaps(work, a, b, pairs, goal, has_margin)
    search_contained(work, a, b, pairs, goal, found)
