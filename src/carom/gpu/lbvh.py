"""A linear BVH (LBVH): a binary tree over boxes in Morton order, built with a thread per slot.

Karras, "Maximizing Parallelism in the Construction of BVHs, Octrees, and k-d Trees" (2012). A box's
rank is its place in that order. Slot 0 is the root. The two halves of a range that splits after the
rank g are the slots 2g + 1 and 2g + 2.
"""

from typing import NamedTuple

import numpy as np

from carom.gpu.boxes import put_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.morton import MOST_WORDS, along_curve
from carom.gpu.pyramid import Pyramid, build_pyramid, range_box
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, leading_zeros, with_row_shape

# The columns of a link: the slot's range of ranks, its first child, and the row at its first rank.
FIRST, LAST, CHILD, BOX_NUMBER = range(4)
LINK_NUMBERS = 4
LEAF = 0  # in place of a child
MAX_LBVH_DEPTH = 64 * MOST_WORDS + 32  # each level takes a bit of the codes or of the rank


class LbvhHierarchy(NamedTuple):
    order: Int64Array  # the row at each rank
    links: Int32Array  # (2n - 1, 4)


class Lbvh(NamedTuple):
    links: Int32Array
    boxes: Float64Array  # (2n - 1, 6)


def build_lbvh_hierarchy(
    device: Device, boxes: DeviceArray, set_size: int | None = None
) -> LbvhHierarchy:
    """Build the hierarchy. No slot mixes part of one set of `set_size` rows with another set."""
    xp, count = device.xp, len(boxes)
    if count == 0:
        return LbvhHierarchy(xp.empty(0, np.int64), xp.empty((0, LINK_NUMBERS), np.int32))
    order, codes = along_curve(device, boxes, set_size or count)
    links = xp.empty((2 * count - 1, LINK_NUMBERS), np.int32)
    device.launch(_link, count, codes, order, links)
    return LbvhHierarchy(order, links)


def fit_lbvh(device: Device, hierarchy: LbvhHierarchy, boxes: DeviceArray) -> Lbvh:
    order, links = hierarchy
    fitted = device.xp.empty((len(links), 6), np.float64)
    device.launch(_fit, len(links), build_pyramid(device, boxes, order), links, fitted)
    return Lbvh(links, fitted)


@inline
def with_known_rows(tree: Lbvh) -> Lbvh:
    """The same LBVH with its row shapes stated, so that the compiler knows the strides."""
    return Lbvh(with_row_shape(tree.links, (LINK_NUMBERS,)), with_row_shape(tree.boxes, (6,)))


@inline
def _shared_bits(codes: Int64Array, i: int, j: int) -> int:
    """How many leading bits two ranks have in common: of their codes, then of themselves."""
    if j < 0 or j >= codes.shape[1]:
        return -1
    for word in range(len(codes)):
        if codes[word, i] != codes[word, j]:
            return 64 * word + leading_zeros(codes[word, i] ^ codes[word, j])
    return 64 * len(codes) + leading_zeros(i ^ j)


@inline
def _run_length(codes: Int64Array, rank: int, way: int, bits: int, step: int) -> int:
    """How many ranks along `way`, below twice `step`, share more than `bits` bits with `rank`."""
    length = 0
    while step:
        if _shared_bits(codes, rank, rank + (length + step) * way) > bits:
            length += step
        step >>= 1
    return length


@inline
def _put_link(links: Int32Array, slot: int, first: int, last: int, child: int, row: int) -> None:
    link = links[slot]
    link[FIRST], link[LAST], link[CHILD], link[BOX_NUMBER] = first, last, child, row


@per_thread
def _link(rank: int, codes: Int64Array, order: Int64Array, links: Int32Array) -> None:
    """Link slots 2 rank and 2 rank + 1: this rank's leaf, and a branch with one end at it."""
    if rank == len(order) - 1:
        _put_link(links, 2 * rank, rank, rank, LEAF, order[rank])
        return
    upward = _shared_bits(codes, rank, rank + 1) > _shared_bits(codes, rank, rank - 1)
    way = 1 if upward else -1
    outside, step = _shared_bits(codes, rank, rank - way), 1
    while _shared_bits(codes, rank, rank + 2 * step * way) > outside:
        step *= 2
    end = rank + _run_length(codes, rank, way, outside, step) * way
    split = rank + _run_length(codes, rank, way, _shared_bits(codes, rank, end), step) * way
    if upward:
        _put_link(links, 2 * rank, rank, end, 2 * split + 1, order[rank])
    else:
        _put_link(links, 2 * rank + 1, end, rank, 2 * split - 1, order[end])
    _put_link(links, 2 * rank + upward, rank, rank, LEAF, order[rank])


@per_thread
def _fit(slot: int, pyramid: Pyramid, links: Int32Array, boxes: Float64Array) -> None:
    first, last = int64(links[slot, FIRST]), int64(links[slot, LAST])
    put_box(boxes, slot, range_box(pyramid, first, last + 1))
