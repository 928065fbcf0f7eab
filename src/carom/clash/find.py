"""Which bodies of an assembly interfere, in what way, and by how much."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from carom.clash.assembly import Assembly, Finding
from carom.clash.ground import as_meshes
from carom.clash.portions import split_into_portions
from carom.clash.tolerances import Limits, Tolerances
from carom.geometry.convex.kinds import UNBOUNDED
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
    tolerances: Tolerances,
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
    reach = max(limits.clearance, tolerances.allowed.max(initial=0))
    portions, bodies = split_into_portions(as_meshes(table, reach, workers), workers)
    assembly = Assembly(portions, limits, tolerances.of_rows(bodies), max_pairs, workers)
    pairs, findings = assembly.pairs, defaultdict(list)
    pairs = pairs[~np.isin(table.bodies.shapes["kind"][bodies[pairs]], UNBOUNDED).all(axis=1)]
    if ignored is not None:
        pairs = pairs[~ignored(ids[bodies[pairs]])]
    for start, stop in spans(len(pairs), _PAIRS_PER_REPORT):
        progress("measuring pairs", start, len(pairs))
        some = pairs[start:stop]
        for (i, j), finding in zip(bodies[some].tolist(), assembly.examine(some), strict=True):
            if finding is not None:
                findings[i, j].append(finding)
    progress("measuring pairs", len(pairs), len(pairs))
    clashes, portion_counts = [], np.bincount(bodies)
    for rows, found in sorted(findings.items()):
        i, j = ids[list(rows)].tolist()
        kind, distance, thickness, point, depth, _ = _of_bodies(found, bodies, portion_counts)
        point = read_only(point.copy())
        clashes.append(Clash((i, j), (names[i], names[j]), kind, distance, thickness, point, depth))
    return sorted(clashes, key=_severity)


def _of_bodies(findings: list[Finding], bodies: Int64Array, portion_counts: Int64Array) -> Finding:
    """The finding for two bodies, given those for their portions: the worst of them.

    A body is inside another only if all of its portions are, and no surfaces cross.
    """
    held = {finding.inner for finding in findings if finding.kind == "inside"}
    holders = bodies[list(held)].tolist()
    whole = any(holders.count(body) == portion_counts[body] for body in holders)
    if not whole or any(finding.kind == "overlap" for finding in findings):
        findings = [x._replace(kind="overlap") if x.kind == "inside" else x for x in findings]
    worst = min(findings, key=_severity)
    # An overlap of solids keeps its thickness and its point, even beside a sheet that is deeper.
    solids = [x for x in findings if x.thickness > 0]
    depths = [x.depth for x in findings if not math.isnan(x.depth)]
    return min(solids or [worst], key=_severity)._replace(depth=max(depths, default=math.nan))


def _severity(clash: Clash | Finding) -> tuple[int, float, float]:
    amount = max(x for x in (clash.thickness, clash.depth) if not math.isnan(x))
    return KINDS.index(clash.kind), -amount, clash.distance
