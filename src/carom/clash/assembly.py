"""Judge pairs of bodies: one inside the other, overlapping, touching, too near, or clear."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.broad_phase import colliding_bodies
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.clash.crossing import crossing_point
from carom.clash.nesting import are_surfaces, nested_pairs
from carom.clash.pair_gaps import pair_gaps
from carom.clash.shells import with_two_sided_opened
from carom.clash.shrunk import shrunk_table
from carom.clash.thickness import buried_point, larger_ball_across_shells, largest_ball
from carom.clash.tolerances import (
    FINEST_TURNED,
    TURNING_NOISE,
    Limits,
    file_rounding,
    smallest_radius,
    tolerances_of,
)
from carom.clash.upright import upright_table
from carom.methods.tree import Tree
from carom.results.clash import Kind
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import Table
from carom.shapes.body_bounds import body_boxes


class Finding(NamedTuple):
    """The fields of a `Clash` that are measured."""

    kind: Kind
    distance: float
    thickness: float
    point: Float64Array


class Assembly:
    """A table, with the pairs of its rows that may be faults."""

    def __init__(self, table: Table, limits: Limits, max_pairs: int, workers: int | None) -> None:
        self._limits, self._workers, table = limits, workers, with_two_sided_opened(table)
        self._boxes = body_boxes(table.bodies, 0.0).reshape(-1, 2, 3)
        self._rounding = file_rounding(table.bodies, self._boxes)
        self._tolerances = tolerances_of(limits, self._rounding)
        self._table, self._open = table, are_surfaces(table.bodies)
        self._noise = TURNING_NOISE * np.minimum(self._tolerances, self._rounding)
        self._cracks = self._tolerances.clip(FINEST_TURNED * self._rounding, self._rounding) / 2
        # Turning is no longer harmless where the tolerance is itself a few ulps.
        coarse = np.flatnonzero(self._tolerances >= FINEST_TURNED * self._rounding)
        table = upright_table(table, coarse, workers)
        self._upright, self._bodies = table, table.bodies
        margin = max(limits.clearance, self._tolerances.max(initial=0) if limits.touching else 0)
        criterion = Criterion(Tree(), np.array([margin]) if margin else None)
        self.pairs = colliding_bodies(criterion, table, None, max_pairs, workers)
        self._shrunk = shrunk_table(table, np.unique(self.pairs), self._tolerances / 2, workers)

    def examine(self, pairs: Int64Array) -> list[Finding | None]:
        """The fault in each pair, if it has one."""
        clearance, _, touching, faceting = self._limits
        tolerances = self._tolerances[pairs].max(axis=1)
        # A gap that was drawn at the clearance is not made a fault by rounding or by facets.
        error_bound = self._rounding[pairs].max(axis=1, initial=faceting)
        too_near = clearance - np.minimum(tolerances, error_bound)
        nested, points = nested_pairs(self._table, pairs, self._workers)
        distances = np.zeros(len(pairs))  # unless gaps matter, only pairs that collide are listed
        if clearance or touching:
            reach = np.maximum(clearance, tolerances)
            distances, points = pair_gaps(self._bodies, pairs, reach, self._workers)
            distances[distances <= self._noise[pairs].max(axis=1)] = 0
        suspect = nested | self._may_overlap(pairs, distances == 0)

        def judge(k: int) -> Finding | None:
            (i, j), distance = pairs[k].tolist(), float(distances[k])
            if nested[k]:
                no_ball = math.nan if self._open[i] or self._open[j] else 0.0
                ball = self._shared(i, j, 0.0) if no_ball == 0 else None
                thickness, point = ball or (no_ball, points[k])
                return Finding("inside", 0.0, thickness, point)
            if suspect[k] and (shared := self._shared(i, j, tolerances[k])):
                return Finding("overlap", 0.0, *shared)
            if distance <= tolerances[k]:
                return Finding("touch", distance, 0.0, points[k]) if touching else None
            return Finding("near", distance, 0.0, points[k]) if distance < too_near[k] else None

        rows = range(len(pairs))
        costly = list(itertools.compress(rows, suspect))
        judged = dict(zip(costly, parallel_map(judge, costly, self._workers), strict=True))
        return [judged[k] if k in judged else judge(k) for k in rows]

    def _may_overlap(self, pairs: Int64Array, colliding: BoolArray) -> BoolArray:
        """Whether they still collide once shrunk. Most that touch do not, which is quick to see."""
        hits, rows = np.zeros(len(pairs), np.bool_), np.flatnonzero(colliding)
        body_pairs, shrunk = np.column_stack([rows, pairs[rows]]), self._shrunk
        mark_colliding(Criterion(Tree(), None), shrunk, shrunk, body_pairs, hits, self._workers)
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
        least, crack = max(tolerance / 2, least), self._cracks[[i, j]].max()
        ball = largest_ball(self._bodies, i, j, box, least)
        least = least if ball is None else ball.radius
        ball = larger_ball_across_shells(self._upright, i, j, box, least, crack) or ball
        return None if ball is None else (2 * ball.radius, ball.center)
