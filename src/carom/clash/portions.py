"""The portions that bodies are judged by: a body is one, or a mended solid and its stray sheets."""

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


class Portions(NamedTuple):
    table: Table  # with a row per portion. The portions of one body ignore each other.
    bodies: Int64Array  # per portion, its body's row in the original table; sorted


def portions_of(snapshot: Snapshot) -> list[Snapshot]:
    """The portions of a mesh: a solid, a surface, or a solid and then a surface."""
    if snapshot.solid and snapshot.connectivity.topology.oriented and is_two_sided(snapshot):
        return [replace(snapshot, marked_solid=False)]
    return [portion for portion in mended(snapshot) or [snapshot] if portion is not None]


def split_into_portions(table: Table, workers: int | None) -> Portions:
    groups = rows_by_mesh(table, np.arange(len(table.owners)))
    found, counts = (
        parallel_map(portions_of, list(groups), workers),
        np.ones(len(table.owners), int),
    )
    for rows, portions in zip(groups.values(), found, strict=True):
        counts[rows] = len(portions)
    bodies, starts = np.arange(len(counts)).repeat(counts), np.cumsum(counts) - counts
    records, owners = table.bodies.shapes[bodies], [table.owners[row] for row in bodies.tolist()]
    for rows, portions in zip(groups.values(), found, strict=True):
        for k, portion in enumerate(portions):
            records[starts[rows] + k] = portion.record
            for row in starts[rows].tolist():
                owners[row + k] = portion
    filters = Filters(
        table.filters.layers[bodies], _ignored_portions(table.filters.ignored, counts)
    )
    split = Table(
        Bodies(records, table.bodies.poses[bodies]), None, owners, table.meshes_only, filters
    )
    return Portions(split, bodies)


def _ignored_portions(ignored: Int64Array, counts: Int64Array) -> Int64Array:
    """The sorted keys of the pairs of portions to ignore, given those of the bodies."""
    lasts = np.cumsum(counts) - 1
    ends = lasts - counts + 1, lasts  # a body has one portion or two
    keys = [i[ignored >> 32] << 32 | j[ignored & 0xFFFFFFFF] for i in ends for j in ends]
    return np.unique(np.concatenate([*keys, (ends[0] << 32 | ends[1])[counts > 1]]))
