"""What is kept for a mesh: one hierarchy while its faces stay, and DOPs for each snapshot."""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from carom.bvh.anchor import anchor_for
from carom.methods.kdop.build import DopHierarchy, build_dop_hierarchy
from carom.methods.kdop.dops import DIRECTIONS
from carom.methods.kdop.fit import Fitted, fit
from carom.methods.kdop.front import CoherentFront
from carom.methods.kdop.hull import NO_HULL, Hull, hull_of
from carom.methods.kdop.records import record_of
from carom.methods.kdop.tumble import blank_corners, list_shelves
from carom.results.stats import Stats
from carom.runtime.arrays import Array, Int32Array
from carom.search.driver import Tally
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot

# A hull takes as long to find as some hundred poses, which a mesh that deforms never makes up for.
_POSES_WORTH_A_HULL = 32
FITTED = "fitted"  # the name under which a snapshot keeps its `FittedDopTree`


class DopParameters(Hashable, Protocol):
    @property
    def k(self) -> int: ...
    @property
    def axis(self) -> str: ...
    @property
    def split(self) -> str: ...


@dataclass(eq=False)
class DopTree:
    layout: DopHierarchy
    shelves: Int32Array  # as in `DopCorners`
    # By the query's tree, then by the numbers of both bodies. A front in use is taken out.
    fronts: "weakref.WeakKeyDictionary[DopTree, dict[tuple[int, int], CoherentFront]]" = field(
        default_factory=weakref.WeakKeyDictionary
    )


class Packed(NamedTuple):
    """A record and its hull. Users of the record hold this, since another thread may replace it."""

    record: Array
    hull: Hull


class FittedDopTree:
    def __init__(self, tree: DopTree, fitted: Fitted, k: int) -> None:
        self.tree, self.fitted = tree, fitted
        self._corners, self._poses = blank_corners(tree.shelves, k), 0
        self.packed = Packed(record_of(fitted, self._corners, NO_HULL), NO_HULL)

    def as_query(self, snapshot: Snapshot, poses: int) -> Packed:
        """The record for `poses` more poses as the query. Once they repay a hull, it has one."""
        self._poses += poses
        if self.packed.hull is NO_HULL and self._poses >= _POSES_WORTH_A_HULL:
            hull = hull_of(snapshot.vertices, snapshot.faces, self.fitted.anchor)
            self.packed = Packed(record_of(self.fitted, self._corners, hull), hull)
        return self.packed


def tree_of(method: DopParameters, snapshot: Snapshot) -> DopTree:
    def build() -> DopTree:
        vertices, faces = snapshot.vertices, snapshot.faces
        anchor = anchor_for(vertices, faces, snapshot.tree.scale)
        layout = build_dop_hierarchy(vertices, faces, anchor, method.k, method.axis, method.split)
        return DopTree(layout, list_shelves(layout.nodes))

    return kept(snapshot.connectivity, method, "tree", build)


def fitted_dop_tree(method: DopParameters, snapshot: Snapshot, tally: Tally) -> FittedDopTree:
    def refit() -> FittedDopTree:
        tree, vertices = tree_of(method, snapshot), snapshot.vertices
        anchor = anchor_for(vertices, snapshot.faces, snapshot.tree.scale)
        tally.count(Stats(0, 0, len(tree.layout.nodes) - 1))
        fitted = fit(tree.layout, DIRECTIONS[method.k], vertices, anchor)
        return FittedDopTree(tree, fitted, method.k)

    return kept(snapshot, method, FITTED, refit)
