"""A search for the pairs of a deforming shape's elements and those of bodies."""

import math
from collections.abc import Callable, Iterator
from typing import cast

import numpy as np

from carom.backends.arguments import ElementQuery, Obstacles
from carom.backends.cpu.deforming.legs import near_bodies
from carom.bvh.swept import NO_RADII, fit_swept
from carom.bvh.volumes import NO_AXES
from carom.runtime.arrays import Array, IndexArray
from carom.runtime.checks import largest_magnitude
from carom.runtime.threads import checkpoint, parallel_map, spans
from carom.search.deforming.pairs import PAIR, PLACE, Cloth, Terms, place_pairs, time_pairs
from carom.search.deforming.walk import (
    CURSOR_NUMBERS,
    ELEMENT,
    LEG_IN_HAND,
    LEG_NUMBER,
    OWN,
    Swept,
    find_candidates,
)
from carom.search.elements.output import culling_margin
from carom.search.elements.owners import unwelded_corners

_CANDIDATES, _PAIRS_PER_SPAN = 1 << 14, 1 << 10
_TOUCHING = 2.0**-34  # of the coordinates: more than the `touching_gap` of the deforming element


class BodySearch:
    """Finds every pair that may come within `margin` by `horizon`, which may be lowered."""

    def __init__(
        self, query: ElementQuery, margin: float, moves: bool, workers: int | None
    ) -> None:
        (mesh,), obstacles = query.meshes, cast(Obstacles, query.obstacles)
        self.horizon, self._workers, self._mesh = obstacles.until, workers, mesh
        self.faces, self.radii = mesh.snapshot.faces, np.full(len(mesh.start), mesh.radius)
        extent = max(largest_magnitude(x.reshape(-1)) for x in (mesh.start, mesh.end))
        extent += self.radii.max(initial=0)
        margin += obstacles.paddings.max(initial=0) + _TOUCHING * extent
        self._margin, box = culling_margin(margin, extent), np.zeros((2, 3))
        if len(self.faces):
            self._swept = self._fitted()
            bounds = self._swept.tree.bounds[0, :, :, 0].min(axis=0) - self._margin
            box = np.array([bounds[:3], -bounds[3:]])
        self.near = near_bodies(obstacles, box, moves)

    def _fitted(self) -> Swept:
        _, snapshot, start, end, *_ = self._mesh
        layout, radii = snapshot.layout, self.radii if self.radii.any() else NO_RADII
        corners = unwelded_corners(layout)
        tree = fit_swept(layout.hierarchy, corners, start, end, radii, NO_AXES, self._workers)
        return Swept(tree, corners, start, end, radii)

    def candidates(self) -> Iterator[Array]:
        """Batches of `PAIR`, whose `own` are faces. Two elements may come once in each leg."""
        legs, cursor = self.near.legs, np.zeros(CURSOR_NUMBERS, np.int64)
        out, cursor[LEG_IN_HAND] = np.empty((_CANDIDATES, 3), np.int64), -1
        while len(self.faces) and cursor[LEG_IN_HAND] < len(legs) and self.horizon >= 0:
            checkpoint()
            limits = self._margin, self.horizon
            rows = out[: find_candidates(self._swept, self.near.paths, legs, *limits, cursor, out)]
            pairs, own = np.empty(len(rows), PAIR), legs[rows[:, LEG_NUMBER]]
            pairs["own"], pairs["body"], pairs["element"] = (
                rows[:, OWN],
                own["body"],
                rows[:, ELEMENT],
            )
            pairs["enter"], pairs["leave"], pairs["time"] = own["enter"], own["leave"], 0.0
            pairs["radius"] = (
                self.radii[self.faces[pairs["own"], 0]] + self.near.paddings[own["body"]]
            )
            yield pairs

    def timed(self, faces: IndexArray, pairs: Array, terms: Terms) -> Array:
        """Those of the pairs that meet by the horizon, with their times."""
        given, pairs = (self._cloth(faces), self.near.paths, terms, self.horizon), pairs.copy()
        self._in_spans(lambda rows: time_pairs(*given, pairs[rows]), len(pairs))
        return pairs[pairs["time"] <= self.horizon]

    def placed(self, faces: IndexArray, pairs: Array, within: float) -> tuple[Array, Array]:
        """Those of the pairs that are within a distance at their times, and a `PLACE` for each."""
        given, places = (self._cloth(faces), self.near.paths, within), np.empty(len(pairs), PLACE)
        self._in_spans(lambda rows: place_pairs(*given, pairs[rows], places[rows]), len(pairs))
        is_near = places["distance"] < math.inf
        return pairs[is_near], places[is_near]

    def _cloth(self, faces: IndexArray) -> Cloth:
        return Cloth(faces, self._mesh.start, self._mesh.end)

    def _in_spans(self, step: Callable[[slice], None], count: int) -> None:
        parallel_map(lambda span: step(slice(*span)), spans(count, _PAIRS_PER_SPAN), self._workers)
