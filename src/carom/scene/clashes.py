"""Which bodies of an assembly interfere, in what way, and by how much."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from carom.runtime.arrays import BoolArray, Float64Array, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.progress import Progress, no_progress
from carom.runtime.stored import Record
from carom.runtime.threads import spans
from carom.scene.assembly import KINDS, Assembly, Kind
from carom.scene.tolerances import Limits
from carom.shapes.bodies import Table

_PAIRS_PER_REPORT = 512


@dataclass(frozen=True, eq=False)
class Clash(Record):
    """Two bodies that are not clear of each other.

    - `ids` and `names` are theirs, the lower id first.
    - `kind` is "inside", "overlap", "touch" or "near".
    - `distance` is between them, and 0 if they collide.
    - `thickness` is the diameter of the largest ball inside both. It is 0 for a touch or a near
      miss, and otherwise NaN if one is an open surface.
    - `point`, (3,), is the centre of that ball, or of the gap, or where they meet.
    """

    ids: tuple[int, int]
    names: tuple[str | None, str | None]
    kind: Kind
    distance: float
    thickness: float
    point: Float64Array


def find_clashes(
    table: Table,
    names: Sequence[str | None],
    limits: Limits,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
    progress: Progress = no_progress,
    ignored: Callable[[Int64Array], BoolArray] | None = None,
) -> list[Clash]:
    """The faults in a scene's table, the worst first.

    `names` is indexed by id, and `ignored` marks those of (k, 2) ids that are not to be measured.
    """
    workers, ids = worker_limit(workers), cast(Int64Array, table.ids)
    progress("finding neighbours", 0, 1)
    assembly = Assembly(table, limits, max_pairs, workers)
    pairs, clashes = assembly.pairs, []
    if ignored is not None:
        pairs = pairs[~ignored(ids[pairs])]
    for start, stop in spans(len(pairs), _PAIRS_PER_REPORT):
        progress("measuring pairs", start, len(pairs))
        for (i, j), finding in zip(
            ids[pairs[start:stop]].tolist(), assembly.examine(pairs[start:stop]), strict=True
        ):
            if finding is not None:
                kind, distance, thickness, point = finding
                point = read_only(point.copy())
                clashes.append(
                    Clash((i, j), (names[i], names[j]), kind, distance, thickness, point)
                )
    progress("measuring pairs", len(pairs), len(pairs))
    return sorted(clashes, key=_severity)


def _severity(clash: Clash) -> tuple[int, float, float]:
    thickness = 0.0 if math.isnan(clash.thickness) else clash.thickness
    return KINDS.index(clash.kind), -thickness, clash.distance
