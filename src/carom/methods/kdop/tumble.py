"""The DOPs of a moving mesh, the query, in the frame and directions of another, the target.

Each is made from the mesh's own coordinates and the current pose alone, so no error accumulates.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import LEAST_SLACK
from carom.bvh.overlap import Relation, point_to_float32
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import Point, dot, sum_norm
from carom.methods.kdop.build import COUNT, ROOT, START
from carom.methods.kdop.dops import direction_row, support_row, three_points
from carom.methods.kdop.fit import Fitted
from carom.methods.kdop.hull import Hull, climb
from carom.methods.kdop.polytope import write_corners
from carom.runtime.arrays import Float32Array, Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float32, float64, int64
from carom.runtime.publishing import publish, published
from carom.runtime.simd.lanes import WIDTH, greatest, load, maximum, store

# A node of no more faces has about as few vertices as its DOP has corners, and they fit tighter.
_FEW_FACES = 8
# The error bound, relative to the terms of a bound. With u = 2^-24, rounding the pose and the point
# to float32 costs 2u, turning the direction 2u, and the sums 5u.
_ERROR = float32(2.0**-20)


class DopCorners(NamedTuple):
    """The corners of the DOPs of the larger nodes, each found when its node is first tumbled."""

    shelves: Int32Array  # for each larger node, its row in the other arrays
    points: Float32Array  # (rows, 2k, 3): a DOP has at most 2k - 4, and the last may be repeated
    counts: Int32Array  # 0 until they are published
    k: int


class Turn(NamedTuple):
    """What a pose does to the target's directions."""

    directions: Float32Array  # as the query sees them
    offsets: Float32Array  # a DOP: the query's origin, with the slack that all its nodes need
    error_rate: float  # the further slack for each unit of a node's distance from that origin


def list_shelves(nodes: Int32Array) -> Int32Array:
    return np.cumsum(nodes[:, COUNT] > _FEW_FACES, dtype=np.int32) - np.int32(1)


def blank_corners(shelves: Int32Array, k: int) -> DopCorners:
    """Room for the corners of all the larger nodes. The pages that stay untouched cost nothing."""
    count = shelves[-1] + 1
    return DopCorners(
        shelves, np.empty((count, 2 * k, 3), np.float32), np.zeros(count, np.int32), k
    )


@inline
def make_turn(
    directions: Float32Array,
    relation: Relation,
    shift: Point,
    turned: Float32Array,
    offsets: Float32Array,
) -> Turn:
    """The `Turn` of a pose, which fills `turned` and `offsets`.

    The slack relies on a direction's components summing to at most 3 in magnitude.
    """
    slack = _ERROR * sum_norm(shift) + 4 * relation.error + LEAST_SLACK
    for row in range(len(directions)):
        lanes = direction_row(directions, row)
        seen = apply(transposed(relation.forward), lanes)
        for axis in range(3):
            store(turned, (3 * row + axis) * WIDTH, seen[axis])
        store(offsets, row * WIDTH, dot(lanes, point_to_float32(shift)) + slack)
    return Turn(turned, offsets, float32(3) * _ERROR * relation.forward_gain)


@inline
def _slack(query: Fitted, node: int, turn: Turn) -> float:
    return turn.error_rate * greatest(abs(load(query.dops[node], 0)))


@inline
def tumble(
    query: Fitted,
    corners: DopCorners,
    directions: Float32Array,
    node: int,
    turn: Turn,
    dop: Float32Array,
) -> None:
    """Fill `dop` from the node's corners, or from its vertices if it is small."""
    points, start = query.points, 3 * query.nodes[node, START]
    stop = start + 3 * query.nodes[node, COUNT]
    if query.nodes[node, COUNT] > _FEW_FACES:
        shelf = corners.shelves[node]
        points, start, stop = corners.points[shelf], 0, int64(published(corners.counts, shelf))
        if not stop:
            stop = write_corners(directions, corners.k, query.dops[node], points)
            publish(corners.counts, shelf, stop)
    slack, three = _slack(query, node, turn), three_points(points, start)
    for row in range(len(directions)):
        support, first = support_row(turn.directions, row, three), start + 3
        while first < stop:
            support = maximum(
                support, support_row(turn.directions, row, three_points(points, first))
            )
            first += 3
        store(dop, row * WIDTH, support + (load(turn.offsets, row * WIDTH) + slack))


@inline
def tumble_root(
    query: Fitted, hull: Hull, extremes: Int32Array, turn: Turn, dop: Float32Array
) -> None:
    """Fill `dop` by climbing from the last pose's extreme vertices, which are then replaced."""
    slack, turned = _slack(query, ROOT, turn), turn.directions
    for bound in range(query.dops.shape[1]):
        at = bound // WIDTH * 3 * WIDTH + bound % WIDTH
        direction = (
            float64(turned[at]),
            float64(turned[at + WIDTH]),
            float64(turned[at + 2 * WIDTH]),
        )
        extremes[bound], support = climb(hull, direction, extremes[bound])
        dop[bound] = support + turn.offsets[bound] + slack
