"""The tree of a scene's bodies, which is brought up to date when a query asks for it."""

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import Bodies, PlainBodies
from carom.shapes.store.body_tree import (
    HOMELESS,
    MAX_BODY_DEPTH,
    NODE_NUMBERS,
    BodyTree,
    PlainTree,
    built_tree,
    fit_bodies,
)
from carom.shapes.store.tree_edits import NODES, relocate

# Relocating a body costs about as much as building over this many, or refitting four times as many.
_BODIES_PER_EDIT = 8
_MOST_CHANGE = 1.3  # in the summed size of the nodes, up or down, before a refit is given up


class KeptTree:
    """It notes edits, and takes no lock."""

    def __init__(self) -> None:
        self._tree: BodyTree | None = None  # with spare nodes and homes
        self._counts = np.zeros(2, np.int64)  # as `relocate` keeps them
        self._edited: set[int] = set()
        self._all_moved = False
        self._baseline: float | None = None  # the summed size as built, until the tree is edited

    def copy(self) -> "KeptTree":
        twin = KeptTree()
        vars(twin).update(vars(self), _counts=self._counts.copy(), _edited=self._edited.copy())
        twin._tree = self._tree and BodyTree._make(array.copy() for array in self._tree)
        return twin

    def note_edit(self, row: int) -> None:
        """A body was added, removed, moved or deformed."""
        if self._tree is not None:
            self._edited.add(row)

    def note_moves(self, rows: Int64Array | None, count: int) -> None:
        """Some of `count` bodies, or all, were moved or deformed."""
        if rows is None or len(rows) * 4 * _BODIES_PER_EDIT > max(count, 256):
            self._all_moved = True
        elif self._tree is not None:
            self._edited.update(rows.tolist())

    def current(self, bodies: Bodies, workers: int | None) -> BodyTree:
        """The tree, fitted to the bodies as they are now."""
        tree, self._tree = self._tree, None  # so that an interrupt leaves nothing half done
        tree = tree and self._updated(tree, bodies)
        self._tree = tree = tree or self._built(bodies, workers)
        self._edited, self._all_moved = set(), False
        return tree

    def _updated(self, tree: BodyTree, bodies: Bodies) -> BodyTree | None:
        """The same tree with the edits made, or None where a new one is quicker or better."""
        count = len(bodies.shapes)
        if self._all_moved:
            if self._baseline is None or self._edited:
                return None
            size = _fit(tree._replace(children=tree.children[: self._counts[NODES]])[:], bodies[:])
            is_sound = self._baseline / _MOST_CHANGE <= size <= self._baseline * _MOST_CHANGE
            return tree if is_sound or count <= WIDTH else None
        if not self._edited:
            return tree
        if len(self._edited) * _BODIES_PER_EDIT > max(count, 256) or tree.children[0, 0] <= 0:
            return None
        if count > len(tree.homes):
            spare = np.full(count, HOMELESS, np.int32)
            tree = tree._replace(homes=np.concatenate([tree.homes, spare]))
        self._baseline, rows = None, np.array(sorted(self._edited))
        return tree if relocate(tree[:], bodies[:], rows, self._counts) else None

    def _built(self, bodies: Bodies, workers: int | None) -> BodyTree:
        children, slots, homes, _ = built_tree(bodies, workers)
        count, room = len(children), 2 * (len(children) + MAX_BODY_DEPTH)
        tree = BodyTree(
            np.empty((room, WIDTH), np.int32),
            np.empty(room, np.int32),
            homes.copy(),
            np.empty(room * NODE_NUMBERS),
        )
        tree.children[:count], tree.slots[:count] = children, slots
        tree.bounds[: count * NODE_NUMBERS] = np.inf
        self._counts[:] = count, 0
        self._baseline = _fit(tree._replace(children=children)[:], bodies[:])
        return tree


@kernel
def _fit(tree: PlainTree, bodies: PlainBodies) -> float:
    return fit_bodies(BodyTree(*tree), Bodies(*bodies), 0)
