"""What a walk of two trees asks about one pair of nodes, `host node << 32 | guest node`."""

from typing import NamedTuple

from carom.geometry.transforms import Matrix, apply
from carom.geometry.vectors import dot, subtract
from carom.methods.cursor import Cursor
from carom.methods.kdop.build import CHILD, PARENT, START
from carom.methods.kdop.dops import center, girth, least_overlaps
from carom.methods.kdop.records import Pair
from carom.methods.kdop.tumble import Turn, tumble
from carom.runtime.arrays import Float32Array, Int32Array
from carom.runtime.jit import inline
from carom.runtime.lanes import bits
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, prefetch

CACHED = 512  # tumbled DOPs, each in the place that its node's number gives it
_PLACE = CACHED - 1
# Pairs whose nodes are siblings in one tree, and the same in the other, differ in one of these.
_HOST_BIT, _GUEST_BIT = 1 << 32, 1


class Tumbled(NamedTuple):
    """The guest's DOPs at one pose."""

    turn: Turn
    linear: Matrix  # from its frame to the host's
    nodes: Int32Array  # the one in each place, or 0
    dops: Float32Array


@inline
def apart(pair: Pair, key: int, tumbled: Tumbled, cursor: Cursor) -> bool:
    i, j = key_rows(key)
    dop = tumbled.dops[j & _PLACE]
    if tumbled.nodes[j & _PLACE] != j:
        tumble(pair.guest, pair.corners, pair.directions, j, tumbled.turn, dop)
        tumbled.nodes[j & _PLACE] = j
        cursor.volume_updates += 1
    cursor.volume_tests += 1
    return bits(least_overlaps(pair.host.dops[i], dop) < 0.0) != 0


@inline
def children(pair: Pair, key: int) -> tuple[int, int]:
    """Of each node, its first child or ~face."""
    i, j = key_rows(key)
    return int64(pair.host.nodes[i, CHILD]), int64(pair.guest.nodes[j, CHILD])


@inline
def halves(pair: Pair, key: int, tumbled: Tumbled, nearer_first: bool) -> tuple[int, int]:
    """Open the larger node of a pair that has just been tested."""
    (i, j), (child_a, child_b) = key_rows(key), children(pair, key)
    host, guest, own = pair.host.dops, pair.guest.dops, tumbled.dops[j & _PLACE]
    of_host = child_b < 0 or (child_a > 0 and girth(host[i]) > girth(own))
    first, bit = (child_a << 32 | j, _HOST_BIT) if of_host else (i << 32 | child_b, _GUEST_BIT)
    if nearer_first:
        dops, child = (host, child_a) if of_host else (guest, child_b)
        across = subtract(center(dops[child + 1]), center(dops[child]))
        gap = subtract(center(own), center(host[i]))
        toward = dot(across, gap) if of_host else -dot(apply(tumbled.linear, across), gap)
        first ^= bit * (toward > 0.0)
    return first, first ^ bit


@inline
def parent(pair: Pair, key: int, other: int) -> int:
    """The pair of which two are the halves, or 0."""
    i, j = key_rows(key)
    if key ^ other == _GUEST_BIT:
        return i << 32 | pair.guest.nodes[j, PARENT]
    return (int64(pair.host.nodes[i, PARENT]) << 32 | j) if key ^ other == _HOST_BIT else 0


@inline
def prefetch_nodes(pair: Pair, key: int) -> None:
    (i, j), bounds = key_rows(key), pair.host.dops.shape[1]
    prefetch(pair.host.nodes, 4 * i)
    prefetch(pair.host.dops, i * bounds)
    prefetch(pair.host.dops, i * bounds + bounds - 1)
    prefetch(pair.guest.nodes, 4 * j)
    prefetch(pair.guest.dops, j * bounds)


@inline
def prefetch_points(pair: Pair, key: int) -> None:
    prefetch(pair.guest.points, 9 * pair.guest.nodes[key_rows(key)[1], START] + 8)
