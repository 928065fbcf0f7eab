"""What is kept for a mesh: one layout while its faces stay, and DOPs for each snapshot."""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Protocol

from carom.methods.kdop.build import Layout, arrange
from carom.methods.kdop.dops import directions_of
from carom.methods.kdop.fit import Fitted, fit
from carom.methods.kdop.front import Front
from carom.methods.kdop.hull import NO_HULL, Hull, hull_of
from carom.methods.kdop.tumble import Corners, blank_corners
from carom.methods.kept import kept
from carom.methods.search import Stats, Tally
from carom.shapes.snapshot import Snapshot
from carom.trees.anchor import anchor_for

# A hull takes as long to find as some hundred poses, which a mesh that deforms never makes up for.
_POSES_WORTH_A_HULL = 32


class Parameters(Hashable, Protocol):
    @property
    def k(self) -> int: ...
    @property
    def axis(self) -> str: ...
    @property
    def split(self) -> str: ...


@dataclass(eq=False)
class DopTree:
    layout: Layout
    # By the guest's tree, then by the numbers of both bodies. A front in use is taken out.
    fronts: "weakref.WeakKeyDictionary[DopTree, dict[tuple[int, int], Front]]" = field(
        default_factory=weakref.WeakKeyDictionary
    )


@dataclass(eq=False)
class FittedTree:
    tree: DopTree
    fitted: Fitted
    k: int
    poses: int = 0  # in which it was the guest
    corners: Corners | None = None
    hull: Hull = NO_HULL

    def as_guest(self, snapshot: Snapshot, poses: int) -> tuple[Corners, Hull]:
        """What tumbles it, for so many more poses. Threads that race each get a sound answer."""
        if self.corners is None:
            self.corners = blank_corners(self.fitted.nodes, self.k)
        self.poses += poses
        if self.hull is NO_HULL and self.poses >= _POSES_WORTH_A_HULL:
            self.hull = hull_of(snapshot.vertices, snapshot.faces, self.fitted.anchor)
        return self.corners, self.hull


def tree_of(method: Parameters, snapshot: Snapshot) -> DopTree:
    def build() -> DopTree:
        vertices, faces = snapshot.vertices, snapshot.faces
        anchor = anchor_for(vertices, faces, snapshot.tree.zoom)
        return DopTree(arrange(vertices, faces, anchor, method.k, method.axis, method.split))

    return kept(snapshot.connectivity, method, "tree", build)


def fitted_tree(method: Parameters, snapshot: Snapshot, tally: Tally) -> FittedTree:
    def refit() -> FittedTree:
        tree, vertices = tree_of(method, snapshot), snapshot.vertices
        anchor = anchor_for(vertices, snapshot.faces, snapshot.tree.zoom)
        tally.count(Stats(0, 0, len(tree.layout.nodes) - 1))
        return FittedTree(
            tree, fit(tree.layout, directions_of(method.k), vertices, anchor), method.k
        )

    return kept(snapshot, method, "fitted", refit)
