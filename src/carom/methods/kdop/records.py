"""A fitted tree as one flat record of addresses, which is quicker to pass than named tuples."""

from typing import Any, NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor
from carom.geometry.vectors import Point
from carom.methods.kdop.dops import DIRECTIONS
from carom.methods.kdop.fit import Fitted
from carom.methods.kdop.hull import Hull
from carom.methods.kdop.tumble import DopCorners
from carom.runtime.arrays import Array, Float32Array, address
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at
from carom.runtime.simd.lanes import WIDTH

_RECORD = np.dtype(
    [(name, np.int64) for name in ("nodes", "dops", "points", "directions", "faces", "rows")]
    + [("scale", np.float64), ("origin", np.float64, (3,))]
    + [(name, np.int64) for name in ("shelves", "corners", "counts", "shelf_count", "k")]
    + [(name, np.int64) for name in ("hull", "starts", "neighbours", "hull_size", "edges")]
    + [("center", np.float64, (3,)), ("step", np.float64), ("serial", np.int64)]
)
TreeRecord = Any  # one record of `_RECORD`


class Pair(NamedTuple):
    target: Fitted
    query: Fitted
    corners: DopCorners  # of the query
    hull: Hull  # of the query; without one its root is tumbled like any node
    directions: Float32Array


def record_of(tree: Fitted, corners: DopCorners, hull: Hull) -> Array:
    """The record of a fitted tree, as an array of one. The caller keeps the arrays alive."""
    directions = DIRECTIONS[corners.k]
    fields = (
        *_addresses(tree.nodes, tree.dops, tree.points, directions),
        *(len(tree.nodes) // 2, len(directions), *tree.anchor),
        *_addresses(corners.shelves, corners.points, corners.counts),
        *(len(corners.counts), corners.k),
        *_addresses(hull.points, hull.starts, hull.neighbours),
        *(len(hull.points), len(hull.neighbours), hull.center, hull.step, hull.serial),
    )
    return np.array([fields], _RECORD)


def _addresses(*arrays: Array) -> list[int]:
    return [address(array) for array in arrays]


@inline
def pair_at(target: TreeRecord, query: TreeRecord) -> Pair:
    corners = DopCorners(
        array_at(query.shelves, (2 * query.faces,), np.int32),
        array_at(query.corners, (query.shelf_count, 2 * query.k, 3), np.float32),
        array_at(query.counts, (query.shelf_count,), np.int32),
        query.k,
    )
    hull = Hull(
        array_at(query.hull, (query.hull_size, 3), np.float64),
        array_at(query.starts, (query.hull_size + 1,), np.int32),
        array_at(query.neighbours, (query.edges,), np.int32),
        _point(query.center),
        query.step,
        query.serial,
    )
    directions = array_at(target.directions, (target.rows, 3, WIDTH), np.float32)
    return Pair(_fitted_at(target), _fitted_at(query), corners, hull, directions)


@inline
def _fitted_at(record: TreeRecord) -> Fitted:
    return Fitted(
        array_at(record.nodes, (2 * record.faces, 4), np.int32),
        array_at(record.dops, (2 * record.faces, WIDTH * record.rows), np.float32),
        array_at(record.points, (3 * record.faces, 3), np.float32),
        Anchor(record.scale, _point(record.origin)),
    )


@inline
def _point(field: Array) -> Point:
    return field[0], field[1], field[2]
