"""Which bodies of an assembly interfere, in what way, and by how much."""

import math
from collections.abc import Callable, Sequence
from typing import cast

from carom.clash.assembly import Assembly
from carom.clash.tolerances import Limits
from carom.results.clash import KINDS, Clash
from carom.runtime.arrays import BoolArray, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.progress import Progress, no_progress
from carom.runtime.threads import spans
from carom.shapes.bodies import Table

_PAIRS_PER_REPORT = 512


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
