"""A fitted tree as one flat record of addresses, which a kernel takes in a fraction of the time."""

from typing import Any, NamedTuple

import numpy as np

from carom.geometry.vectors import Point
from carom.methods.kdop.dops import DIRECTIONS
from carom.methods.kdop.fit import Fitted
from carom.methods.kdop.hull import Hull
from carom.methods.kdop.tumble import Corners
from carom.runtime.arrays import Array, Float32Array, address
from carom.runtime.jit import inline
from carom.runtime.lanes import WIDTH
from carom.runtime.primitives import array_at
from carom.trees.anchor import Anchor

_RECORD = np.dtype(
    [(name, np.int64) for name in ("nodes", "dops", "points", "directions", "faces", "rows")]
    + [("zoom", np.float64), ("origin", np.float64, (3,))]
    + [(name, np.int64) for name in ("shelves", "corners", "counts", "shelf_count", "k")]
    + [(name, np.int64) for name in ("hull", "starts", "neighbours", "hull_size", "edges")]
    + [("center", np.float64, (3,)), ("step", np.float64), ("serial", np.int64)]
)
Record = Any  # one of that type


class Pair(NamedTuple):
    host: Fitted
    guest: Fitted
    corners: Corners  # of the guest
    hull: Hull  # of the guest; without one its root is tumbled like any node
    directions: Float32Array


def record_of(tree: Fitted, corners: Corners, hull: Hull) -> Array:
    """The caller keeps the arrays alive."""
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
def pair_at(host: Record, guest: Record) -> Pair:
    corners = Corners(
        array_at(guest.shelves, (2 * guest.faces,), np.int32),
        array_at(guest.corners, (guest.shelf_count, 2 * guest.k, 3), np.float32),
        array_at(guest.counts, (guest.shelf_count,), np.int32),
        guest.k,
    )
    hull = Hull(
        array_at(guest.hull, (guest.hull_size, 3), np.float64),
        array_at(guest.starts, (guest.hull_size + 1,), np.int32),
        array_at(guest.neighbours, (guest.edges,), np.int32),
        _point(guest.center),
        guest.step,
        guest.serial,
    )
    directions = array_at(host.directions, (host.rows, 3, WIDTH), np.float32)
    return Pair(_fitted_at(host), _fitted_at(guest), corners, hull, directions)


@inline
def _fitted_at(record: Record) -> Fitted:
    return Fitted(
        array_at(record.nodes, (2 * record.faces, 4), np.int32),
        array_at(record.dops, (2 * record.faces, WIDTH * record.rows), np.float32),
        array_at(record.points, (3 * record.faces, 3), np.float32),
        Anchor(record.zoom, _point(record.origin)),
    )


@inline
def _point(field: Array) -> Point:
    return field[0], field[1], field[2]
