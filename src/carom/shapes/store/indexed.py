"""A table together with a tree of its bodies, in a form that costs a kernel little to receive.

Numba takes a microsecond to recognise a named tuple, and a quarter of that for an array of records.
So a kernel gets an address, the poses, and a header that holds the addresses of all else.
"""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array, address
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.base import STATE_LOCK
from carom.shapes.bodies import OPEN_FILTERS, SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.body_pairs import first_instance
from carom.shapes.store.body_tree import (
    NODE_NUMBERS,
    BodyTree,
    built_tree,
    fit_bodies,
    tree_in_order,
)
from carom.shapes.store.kept_tree import KeptTree

# With no more bodies than this, their order is as good a tree as any, and it fits on the stack.
FEW_BODIES = 64
_PROBES_WORTH_A_TREE = 32  # each costs a fraction of a scan in lanes without one
ROOM_NUMBERS = (2 + FEW_BODIES // WIDTH) * NODE_NUMBERS

_BODIES, _LAYERS, _IGNORED, _IGNORED_COUNT, _IDS = range(5)
_NODES, _CHILDREN, _SLOTS, _HOMES, _BOUNDS, _IS_FITTED = range(5, 11)


class Handle(NamedTuple):
    """A kernel takes the first three fields."""

    records: int  # the address of `Bodies.shapes`
    poses: Float64Array
    header: Int64Array
    meshes_only: bool
    owners: object  # of all the memory that is pointed to


class Indexed(NamedTuple):
    """What a kernel makes of a handle."""

    bodies: Bodies
    filters: Filters
    ids: Int64Array  # empty for a lone shape
    tree: BodyTree
    is_fitted: bool  # if not, the tree is this thread's own, and `fit_to_row` fits it


def _header(
    filters: Filters, ids: Int64Array | None, tree: BodyTree, is_fitted: bool
) -> Int64Array:
    layers, ignored = filters
    of_table = len(layers), address(layers), address(ignored), len(ignored)
    of_tree = len(tree.children), *map(address, tree[:3])
    bounds = address(tree.bounds) if len(tree.bounds) else 0
    return np.array([*of_table, 0 if ids is None else address(ids), *of_tree, bounds, is_fitted])


_LONE_TREE = tree_in_order(1)
LONE_HEADER = _header(OPEN_FILTERS, None, _LONE_TREE, False)


def handle_with(table: Table, tree: BodyTree, is_fitted: bool) -> Handle:
    header, (shapes, poses) = _header(table.filters, table.ids, tree, is_fitted), table.bodies
    return Handle(address(shapes), poses, header, table.meshes_only, (table, tree))


class TreeSource:
    """The way from a table to its kept tree, which is brought up to date on first use."""

    def __init__(self, bodies: Bodies, tree: KeptTree) -> None:
        self.bodies, self._kept = bodies, tree
        self._handle: Handle | None = None

    def handle(self, table: Table, workers: int | None) -> Handle:
        with STATE_LOCK:
            if self._handle is None:
                tree = self._kept.current(self.bodies, workers)
                # The table holds this source, and a cycle would keep the table lent.
                self._handle = Handle(*handle_with(table, tree, True)[:4], tree)
        return Handle(*self._handle[:4], table)


def with_tree(table: Table, probes: int) -> Table:
    """The table, with a tree of its own if it has none and so many probes make one pay."""
    if (
        probes < _PROBES_WORTH_A_TREE
        or table.batch is not None
        or has_tree(table)
        or not is_large(table)
    ):
        return table
    return table._replace(tree_source=TreeSource(table.bodies, KeptTree()))


def is_large(table: Table) -> bool:
    return len(table.bodies.shapes) > FEW_BODIES


def has_tree(table: Table) -> bool:
    """Whether the table is a scene's own, as it stands."""
    return table.tree_source is not None and table.tree_source.bodies is table.bodies


def handle_of(
    table: Table, against: Table | None, workers: int | None, moving: bool = False
) -> Handle:
    """A handle for one thread. A scene's own tree is used unless the table is `moving`.

    Building a tree costs more than a scan of the bodies, so it pays only `against` a large table.
    """
    if has_tree(table) and not moving:
        return table.tree_source.handle(table, workers)
    if table.ids is None and len(table.bodies.shapes) == 1:
        return Handle(
            address(table.bodies.shapes), table.bodies.poses, LONE_HEADER, table.meshes_only, table
        )
    tree = tree_in_order(len(table.bodies.shapes))
    if is_large(table):
        tree = built_tree(table.bodies, workers) if against and is_large(against) else tree
        tree = tree._replace(bounds=np.full(len(tree.children) * NODE_NUMBERS, np.inf))
    return handle_with(table, tree, False)


@inline
def bodies_at(records: int, poses: Float64Array, count: int) -> Bodies:
    return Bodies(array_at(records, (count,), SHAPE_RECORD), poses)


@inline
def opened(records: int, poses: Float64Array, header: Int64Array, room: Float64Array) -> Indexed:
    """`room` is a local array of `ROOM_NUMBERS`, for the boxes of a small table."""
    count, nodes = header[_BODIES], header[_NODES]
    bounds = array_at(header[_BOUNDS], (nodes * NODE_NUMBERS,), np.float64)
    if not header[_BOUNDS]:
        bounds = room
        for k in range(nodes * NODE_NUMBERS):
            room[k] = np.inf
    tree = BodyTree(
        array_at(header[_CHILDREN], (nodes, WIDTH), np.int32),
        array_at(header[_SLOTS], (nodes,), np.int32),
        array_at(header[_HOMES], (count,), np.int32),
        bounds,
    )
    filters = Filters(
        array_at(header[_LAYERS], (count, 2), np.int64),
        array_at(header[_IGNORED], (header[_IGNORED_COUNT],), np.int64),
    )
    ids = array_at(header[_IDS], (count if header[_IDS] else 0,), np.int64)
    return Indexed(bodies_at(records, poses, count), filters, ids, tree, header[_IS_FITTED] != 0)


@inline
def fit_to_row(table: Indexed, row: int, is_first: bool) -> int:
    """Make the tree that of one row of the batch, and return how many bodies that took.

    A table that is no batch is fitted once.
    """
    if table.is_fitted or not (is_first or len(table.bodies.poses) > len(table.bodies.shapes)):
        return 0
    fit_bodies(table.tree, table.bodies, first_instance(table.bodies, row))
    return len(table.bodies.shapes)


@inline
def id_of(table: Indexed, body: int) -> int:
    """The id in its scene of a row of the table, or -1 for a lone shape or for no row."""
    return table.ids[body] if body >= 0 and len(table.ids) else -1
