"""What a traversal of two trees asks about one pair of nodes, `target node << 32 | query node`."""

from typing import NamedTuple

from carom.geometry.transforms import Matrix, apply
from carom.geometry.vectors import dot, subtract
from carom.methods.kdop.build import FIRST_CHILD, PARENT, START
from carom.methods.kdop.dops import center, girth, least_overlaps
from carom.methods.kdop.records import Pair
from carom.methods.kdop.tumble import Turn, tumble
from carom.runtime.arrays import Float32Array, Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, prefetch
from carom.runtime.simd.lanes import bits
from carom.search.cursor import Cursor

CACHED = 512  # tumbled DOPs, each in the place that its node's number gives it
_PLACE = CACHED - 1
# Pairs whose nodes are siblings in one tree, and the same in the other, differ in one of these.
_TARGET_BIT, _QUERY_BIT = 1 << 32, 1


class Tumbled(NamedTuple):
    """The query's DOPs at one pose, as far as they are cached."""

    turn: Turn
    linear: Matrix  # from the query's frame to the target's
    nodes: Int32Array  # the node whose DOP is in each place, or 0
    dops: Float32Array


@inline
def apart(pair: Pair, key: int, tumbled: Tumbled, cursor: Cursor) -> bool:
    i, j = key_rows(key)
    dop = tumbled.dops[j & _PLACE]
    if tumbled.nodes[j & _PLACE] != j:
        tumble(pair.query, pair.corners, pair.directions, j, tumbled.turn, dop)
        tumbled.nodes[j & _PLACE] = j
        cursor.volume_updates += 1
    cursor.volume_tests += 1
    return bits(least_overlaps(pair.target.dops[i], dop) < 0.0) != 0


@inline
def children(pair: Pair, key: int) -> tuple[int, int]:
    """The first child of each node of a pair, or ~face for a leaf."""
    i, j = key_rows(key)
    return int64(pair.target.nodes[i, FIRST_CHILD]), int64(pair.query.nodes[j, FIRST_CHILD])


@inline
def halves(pair: Pair, key: int, tumbled: Tumbled, nearer_first: bool) -> tuple[int, int]:
    """The two pairs that come of opening the larger node of a pair that has just been tested."""
    (i, j), (child_a, child_b) = key_rows(key), children(pair, key)
    target, query, own = pair.target.dops, pair.query.dops, tumbled.dops[j & _PLACE]
    of_target = child_b < 0 or (child_a > 0 and girth(target[i]) > girth(own))
    first, bit = (child_a << 32 | j, _TARGET_BIT) if of_target else (i << 32 | child_b, _QUERY_BIT)
    if nearer_first:
        dops, child = (target, child_a) if of_target else (query, child_b)
        across = subtract(center(dops[child + 1]), center(dops[child]))
        gap = subtract(center(own), center(target[i]))
        toward = dot(across, gap) if of_target else -dot(apply(tumbled.linear, across), gap)
        first ^= bit * (toward > 0.0)
    return first, first ^ bit


@inline
def parent(pair: Pair, key: int, other: int) -> int:
    """The pair of which `key` and `other` are the `halves`, or 0."""
    i, j = key_rows(key)
    if key ^ other == _QUERY_BIT:
        return i << 32 | pair.query.nodes[j, PARENT]
    return (int64(pair.target.nodes[i, PARENT]) << 32 | j) if key ^ other == _TARGET_BIT else 0


@inline
def prefetch_nodes(pair: Pair, key: int) -> None:
    (i, j), bounds = key_rows(key), pair.target.dops.shape[1]
    prefetch(pair.target.nodes, 4 * i)
    prefetch(pair.target.dops, i * bounds)
    prefetch(pair.target.dops, i * bounds + bounds - 1)
    prefetch(pair.query.nodes, 4 * j)
    prefetch(pair.query.dops, j * bounds)


@inline
def prefetch_points(pair: Pair, key: int) -> None:
    prefetch(pair.query.points, 9 * pair.query.nodes[key_rows(key)[1], START] + 8)
