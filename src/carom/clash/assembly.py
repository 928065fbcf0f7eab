"""Judge pairs of portions: one inside the other, overlapping, touching, too near, or clear."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.broad_phase import colliding_bodies
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.clash.crossing import crossing_point
from carom.clash.ground import intrusion
from carom.clash.nesting import are_surfaces, nested_pairs
from carom.clash.pair_gaps import near_pairs, pair_gaps
from carom.clash.sheets import crossing_depth
from carom.clash.shells import Skins
from carom.clash.shrunk import shrunk_table
from carom.clash.thickness import Ball, deepest_point, largest_ball, with_skins
from carom.clash.tolerances import FINEST_TURNED, TURNING_NOISE, Limits, Tolerances, smallest_radius
from carom.clash.upright import upright_table
from carom.geometry.convex.kinds import POINTS
from carom.methods.tree import Tree
from carom.results.clash import Kind
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import Table
from carom.shapes.snapshot import Snapshot

# A skin may have slits a few cracks wide, into which a ball this large sinks by well under 1%.
_CRACKS_PER_RADIUS = 32


class Finding(NamedTuple):
    """The fields of a `Clash` that are measured."""

    kind: Kind
    distance: float
    thickness: float
    point: Float64Array
    depth: float = math.nan
    inner: int = -1  # for "inside", the row of the portion that is held


class Assembly:
    """A table of portions, with the `pairs` of its rows that may be faults."""

    def __init__(
        self,
        table: Table,
        limits: Limits,
        tolerances: Tolerances,
        max_pairs: int,
        workers: int | None,
    ) -> None:
        self._limits, self._tolerances, self._workers = limits, tolerances, workers
        self._table, self._open, self._skins = table, are_surfaces(table.bodies), Skins()
        allowed, rounding = tolerances.allowed, tolerances.rounding
        self._noise = TURNING_NOISE * np.minimum(allowed, rounding)
        self._cracks = allowed.clip(FINEST_TURNED * rounding, rounding) / 2
        # Turning is no longer harmless where the tolerance is itself a few ulps.
        table = upright_table(table, np.flatnonzero(allowed >= FINEST_TURNED * rounding), workers)
        self._upright, self._bodies = table, table.bodies
        stretches = np.linalg.norm(table.bodies.poses[:, :, :3], 2, axis=(1, 2))
        self._own_cracks = (self._cracks / stretches).tolist()  # in each mesh's own frame
        margin = max(limits.clearance, allowed.max(initial=0) if limits.touching else 0)
        if margin:
            self.pairs = near_pairs(table, float(margin), max_pairs, workers)
        else:
            self.pairs = colliding_bodies(Criterion(Tree(), None), table, None, max_pairs, workers)
        self._shrunk = shrunk_table(table, np.unique(self.pairs), allowed / 2, workers)

    def examine(self, pairs: Int64Array) -> list[Finding | None]:
        """The fault in each pair, if it has one."""
        clearance, _, touching = self._limits
        tolerances = self._tolerances.allowed[pairs].max(axis=1)
        # A gap that was drawn at the clearance is not made a fault by rounding or by facets.
        too_near = clearance - np.minimum(tolerances, self._tolerances.default[pairs].max(axis=1))
        inner, points = nested_pairs(self._table, pairs, self._workers)
        distances = np.zeros(len(pairs))  # unless gaps matter, only pairs that collide are listed
        if clearance or touching:
            limits = np.maximum(clearance, tolerances)
            distances, points = pair_gaps(self._bodies, pairs, 0.0, limits, self._workers)
            distances[distances <= self._noise[pairs].max(axis=1)] = 0
        suspect = (inner >= 0) | self._may_overlap(pairs, distances == 0)

        def judge(k: int) -> Finding | None:
            (i, j), distance = pairs[k].tolist(), float(distances[k])
            if inner[k] >= 0:
                sizes = (math.nan, 0.0) if self._open[inner[k]] else (0.0, math.nan)
                unmeasured = Finding("inside", 0.0, sizes[0], points[k], sizes[1])
                found = self._overlap(i, j, 0.0) or unmeasured
                return found._replace(kind="inside", inner=int(inner[k]))
            if suspect[k] and (overlap := self._overlap(i, j, tolerances[k])):
                return overlap
            if distance <= tolerances[k]:
                return Finding("touch", distance, 0.0, points[k]) if touching else None
            return Finding("near", distance, 0.0, points[k]) if distance < too_near[k] else None

        rows = range(len(pairs))
        costly = list(itertools.compress(rows, suspect))
        judged = dict(zip(costly, parallel_map(judge, costly, self._workers), strict=True))
        return [judged[k] if k in judged else judge(k) for k in rows]

    def _may_overlap(self, pairs: Int64Array, colliding: BoolArray) -> BoolArray:
        """Whether each pair still collides once shrunk. Most pairs that only touch do not."""
        hits, rows = np.zeros(len(pairs), np.bool_), np.flatnonzero(colliding)
        body_pairs, shrunk = np.column_stack([rows, pairs[rows]]), self._shrunk
        mark_colliding(Criterion(Tree(), None), shrunk, shrunk, body_pairs, hits, self._workers)
        return hits

    def _overlap(self, i: int, j: int, tolerance: float) -> Finding | None:
        """The overlap of two portions, if it goes beyond the tolerance."""
        boxes = self._tolerances.boxes[[i, j]]
        box = np.array([boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)])
        least, kinds = smallest_radius(box), self._bodies.shapes["kind"]
        if POINTS in (kinds[i], kinds[j]):
            cloud, other = (i, j) if kinds[i] == POINTS else (j, i)
            found = intrusion(self._table, cloud, other, box)
            if found is None or found.depth <= max(tolerance, least):
                return None
            overlap = Finding("overlap", 0.0, math.nan, found.point, found.depth)
            return overlap._replace(kind="inside", inner=cloud) if found.is_whole else overlap
        if self._open[i] and self._open[j]:
            point = crossing_point(self._bodies, i, j, max(tolerance, least))
            if point is None:
                return None
            return Finding("overlap", 0.0, math.nan, point, crossing_depth(self._bodies, i, j))
        if self._open[i] or self._open[j]:
            solid, surface = (j, i) if self._open[i] else (i, j)
            ball = self._deepest_point(solid, surface, max(tolerance, least))
            return ball and Finding("overlap", 0.0, math.nan, ball.center, ball.radius)
        ball = self._largest_ball(i, j, box, max(tolerance / 2, least))
        return ball and Finding("overlap", 0.0, 2 * ball.radius, ball.center)

    def _deepest_point(self, solid: int, surface: int, least: float) -> Ball | None:
        ball = deepest_point(with_skins(self._bodies, solid, surface), least)
        least = max(ball.radius if ball else least, _CRACKS_PER_RADIUS * self._cracks[solid])
        if skin := self._skin(solid):
            pair = with_skins(self._bodies, solid, surface, (skin, None), self._cracks[solid])
            return deepest_point(pair, least) or ball
        return ball

    def _largest_ball(self, i: int, j: int, box: Float64Array, least: float) -> Ball | None:
        """First among all faces, which settles a touch, and then across the buried ones."""
        ball = largest_ball(with_skins(self._bodies, i, j), box, least)
        crack = max(self._cracks[i], self._cracks[j])
        if ball is None and least < _CRACKS_PER_RADIUS * crack:
            return None
        least = max(ball.radius if ball else least, _CRACKS_PER_RADIUS * crack)
        if (box[1] - box[0]).min() > 2 * least and any(skins := (self._skin(i), self._skin(j))):
            return largest_ball(with_skins(self._bodies, i, j, skins, crack), box, least) or ball
        return ball

    def _skin(self, row: int) -> Snapshot | None:
        return self._skins.of(self._upright.owners[row], self._own_cracks[row])
