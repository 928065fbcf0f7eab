"""The parts that bodies are judged by: a body is one, or a mended solid and its stray sheets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from carom.clash.mending import mended
from carom.clash.shells import is_two_sided
from carom.clash.upright import rows_by_mesh
from carom.runtime.arrays import Int64Array
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import Bodies, Filters, Table
from carom.shapes.snapshot import Snapshot


class Parts(NamedTuple):
    table: Table  # with a row per part. The parts of one body ignore each other.
    bodies: Int64Array  # per part, its body's row in the original table; sorted


def parts_of(snapshot: Snapshot) -> list[Snapshot]:
    """A solid, a surface, or one of each."""
    if snapshot.solid and snapshot.connectivity.topology.oriented and is_two_sided(snapshot):
        return [replace(snapshot, marked_solid=False)]
    return [part for part in mended(snapshot) or [snapshot] if part is not None]


def split_into_parts(table: Table, workers: int | None) -> Parts:
    groups = rows_by_mesh(table, np.arange(len(table.owners)))
    found, counts = parallel_map(parts_of, list(groups), workers), np.ones(len(table.owners), int)
    for rows, parts in zip(groups.values(), found, strict=True):
        counts[rows] = len(parts)
    bodies, starts = np.arange(len(counts)).repeat(counts), np.cumsum(counts) - counts
    records, owners = table.bodies.shapes[bodies], [table.owners[row] for row in bodies.tolist()]
    for rows, parts in zip(groups.values(), found, strict=True):
        for k, part in enumerate(parts):
            records[starts[rows] + k] = part.record
            for row in starts[rows].tolist():
                owners[row + k] = part
    filters = Filters(table.filters.layers[bodies], _ignored_parts(table.filters.ignored, counts))
    split = Table(
        Bodies(records, table.bodies.poses[bodies]), None, owners, table.meshes_only, filters
    )
    return Parts(split, bodies)


def _ignored_parts(ignored: Int64Array, counts: Int64Array) -> Int64Array:
    """The sorted keys of the pairs of parts not to test, given those of bodies and their counts."""
    lasts = np.cumsum(counts) - 1
    ends = lasts - counts + 1, lasts  # a body has one part or two
    keys = [i[ignored >> 32] << 32 | j[ignored & 0xFFFFFFFF] for i in ends for j in ends]
    return np.unique(np.concatenate([*keys, (ends[0] << 32 | ends[1])[counts > 1]]))
