"""Which bodies of an assembly interfere, in what way, and by how much."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from carom.methods.tree import Tree
from carom.queries.body_boxes import body_boxes
from carom.queries.body_pairs import colliding_bodies
from carom.queries.crossing import crossing_point
from carom.queries.narrow import Criterion, mark_colliding
from carom.queries.nesting import are_surfaces, nested_pairs
from carom.queries.pair_gaps import pair_gaps
from carom.queries.shrunk import shrunk_table
from carom.queries.thickness import buried_point, largest_ball
from carom.queries.upright import upright_table
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, length, worker_limit
from carom.runtime.stored import Record
from carom.runtime.threads import parallel_map, spans
from carom.scene.tolerances import FINEST_TURNED, TURNING_NOISE, rounding_of, smallest_radius
from carom.shapes.bodies import Table

Kind = Literal["inside", "overlap", "touch", "near"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # the worst first
# Is told the name of a stage, how many of its items are done, and how many it has.
Progress = Callable[[str, int, int], None]

_PAIRS_PER_REPORT = 512


@dataclass(frozen=True, eq=False)
class Clash(Record):
    """Two bodies that are not clear of each other."""

    ids: tuple[int, int]  # the lower first
    names: tuple[str | None, str | None]
    kind: Kind
    distance: float  # between them; 0 if they collide
    # The diameter of the largest ball inside both. 0 for a touch or a near miss; otherwise NaN if
    # one is an open surface.
    thickness: float
    point: Float64Array  # (3,): the centre of that ball, or of the gap, or where they meet


class Limits(NamedTuple):
    clearance: float
    tolerance: float | None
    touching: bool


def read_limits(clearance: float, tolerance: float | None, touching: bool | None) -> Limits:
    clearance = length(clearance, "clearance")
    return Limits(
        clearance,
        None if tolerance is None else length(tolerance, "tolerance"),
        clearance > 0 if touching is None else flag(touching, "touching"),
    )


def no_progress(stage: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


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
    assembly = _Assembly(table, limits, max_pairs, workers)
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


_Finding = tuple[Kind, float, float, Float64Array]


class _Assembly:
    """A table, with the pairs of its rows that may be faults."""

    def __init__(self, table: Table, limits: Limits, max_pairs: int, workers: int | None) -> None:
        self._limits, self._workers = limits, workers
        self._boxes = body_boxes(table.bodies, 0.0).reshape(-1, 2, 3)
        self._rounding = rounding_of(table.bodies, self._boxes)
        self._tolerances = (
            self._rounding
            if limits.tolerance is None
            else np.full_like(self._rounding, limits.tolerance)
        )
        self._table, self._open = table, are_surfaces(table.bodies)
        self._noise = TURNING_NOISE * np.minimum(self._tolerances, self._rounding)
        # Turning is no longer harmless where the tolerance is itself a few ulps.
        coarse = np.flatnonzero(self._tolerances >= FINEST_TURNED * self._rounding)
        table = upright_table(table, coarse, workers)
        self._bodies = table.bodies
        margin = max(limits.clearance, self._tolerances.max(initial=0) if limits.touching else 0)
        criterion = Criterion(Tree(), np.array([margin]) if margin else None)
        self.pairs = colliding_bodies(criterion, table, None, max_pairs, workers)
        self._shrunk = shrunk_table(table, np.unique(self.pairs), self._tolerances / 2, workers)

    def examine(self, pairs: Int64Array) -> list[_Finding | None]:
        """The fault in each pair, if it has one."""
        clearance, _, touching = self._limits
        tolerances = self._tolerances[pairs].max(axis=1)
        # A gap that was drawn at the clearance is not made a fault by rounding.
        too_near = clearance - np.minimum(tolerances, self._rounding[pairs].max(axis=1))
        nested, points = nested_pairs(self._table, pairs, self._workers)
        distances = np.zeros(len(pairs))  # unless gaps matter, only pairs that collide are listed
        if clearance or touching:
            reach = np.maximum(clearance, tolerances)
            distances, points = pair_gaps(self._bodies, pairs, reach, self._workers)
            distances[distances <= self._noise[pairs].max(axis=1)] = 0
        suspect = nested | self._may_overlap(pairs, distances == 0)

        def judge(k: int) -> _Finding | None:
            (i, j), distance = pairs[k].tolist(), float(distances[k])
            if nested[k]:
                no_ball = math.nan if self._open[i] or self._open[j] else 0.0
                ball = self._shared(i, j, 0.0) if no_ball == 0 else None
                thickness, point = ball or (no_ball, points[k])
                return "inside", 0.0, thickness, point
            if suspect[k] and (shared := self._shared(i, j, tolerances[k])):
                return "overlap", 0.0, *shared
            if distance <= tolerances[k]:
                return ("touch", distance, 0.0, points[k]) if touching else None
            return ("near", distance, 0.0, points[k]) if distance < too_near[k] else None

        rows = range(len(pairs))
        costly = list(itertools.compress(rows, suspect))
        judged = dict(zip(costly, parallel_map(judge, costly, self._workers), strict=True))
        return [judged[k] if k in judged else judge(k) for k in rows]

    def _may_overlap(self, pairs: Int64Array, colliding: BoolArray) -> BoolArray:
        """Whether they still collide once shrunk. Most that touch do not, which is quick to see."""
        hits, rows = np.zeros(len(pairs), np.bool_), np.flatnonzero(colliding)
        tasks, shrunk = np.column_stack([rows, pairs[rows]]), self._shrunk
        mark_colliding(Criterion(Tree(), None), shrunk, shrunk, tasks, hits, self._workers)
        return hits

    def _shared(self, i: int, j: int, tolerance: float) -> tuple[float, Float64Array] | None:
        """The thickness and a point of what two bodies share, if that is beyond the tolerance."""
        boxes = self._boxes[[i, j]]
        box = np.array([boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)])
        least = smallest_radius(box)
        if self._open[i] and self._open[j]:
            point = crossing_point(self._bodies, i, j, max(tolerance, least))
            return None if point is None else (math.nan, point)
        if self._open[i] or self._open[j]:
            solid, surface = (j, i) if self._open[i] else (i, j)
            ball = buried_point(self._bodies, solid, surface, max(tolerance, least))
            return None if ball is None else (math.nan, ball.center)
        ball = largest_ball(self._bodies, i, j, box, max(tolerance / 2, least))
        return None if ball is None else (2 * ball.radius, ball.center)
