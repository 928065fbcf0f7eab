"""The arrays behind a scene's table, which are edited in place while no query holds them."""

import weakref
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from carom.runtime.arrays import Array, Int64Array
from carom.shapes.bodies import SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.store.indexed import TreeSource
from carom.shapes.store.kept_tree import KeptTree


class Columns:
    """A row for each body, and spare rows at the end."""

    def __init__(self) -> None:
        self.ids, self.kinds = np.empty(0, np.int64), np.empty(0, np.int8)
        self.layers, self.poses = np.empty((0, 2), np.int64), np.empty((0, 3, 4))
        self.records, self.owners = np.empty(0, SHAPE_RECORD), np.empty(0, object)
        self._lent: list[weakref.ref[Array]] = []
        self.tree = KeptTree()

    def only(self, rows: Int64Array | slice, spare: int = 0) -> "Columns":
        """A copy of some rows, without the tree."""
        copy = Columns()
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray):
                room = np.empty((spare, *column.shape[1:]), column.dtype)
                setattr(copy, name, np.concatenate([column[rows], room]))
        return copy

    def for_editing(self, count: int) -> "Columns":
        """These columns, or a copy if a table of them is still held or `count` rows do not fit."""
        if count <= len(self.ids) and not any(lease() is not None for lease in self._lent):
            self._lent.clear()
            return self
        copy = self.only(slice(None), count if count > len(self.ids) else 0)
        copy.tree = self.tree.copy()
        return copy

    def table(self, count: int, ignored: Int64Array, meshes_only: bool) -> Table:
        """The first rows. Whoever uses a table holds its `owners`, which shows that it is lent."""
        bodies, owners = Bodies(self.records[:count], self.poses[:count]), self.owners[:count]
        self._lent.append(weakref.ref(owners))
        filters, source = Filters(self.layers[:count], ignored), TreeSource(bodies, self.tree)
        return Table(
            bodies,
            None,
            cast(Sequence[Any], owners),
            meshes_only,
            filters,
            self.ids[:count],
            source,
        )
