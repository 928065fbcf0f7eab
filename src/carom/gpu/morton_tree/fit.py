"""Link and fit an LBVH over boxes that are in order along a curve, bottom up in one launch.

The tree is that of Karras, "Maximizing Parallelism in the Construction of BVHs, Octrees, and k-d
Trees" (2012). The climb is after Apetrei, "Fast and Simple Agglomerative LBVH Construction" (2014),
and the escapes after Prokopenko and Lebrun-Grandié (2024). A refit is the same launch, with the
curve of earlier boxes.
"""

from typing import NamedTuple

import numpy as np

from carom.gpu.atomics import compare_and_swap, fence
from carom.gpu.boxes import given_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.morton import Curve, along_curve, shared_bits
from carom.gpu.morton_tree.nodes import (
    END,
    NODE_NUMBERS,
    frame_of,
    fresh_box_at,
    in_float32,
    put_node,
)
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64


class Lbvh(NamedTuple):
    """A tree for each set of boxes. That of the first set has node 0 for its root."""

    curve: Curve
    boxes: Float64Array  # as they were fitted: the given ones, or their `ranked` ones
    nodes: Float32Array
    ticks: list[DeviceArray] | None = None  # if they are ranked, their coordinates along each axis
    is_refined: bool = False  # whether `refined_lbvh` made it


def fit_lbvh(work: Workspace, curve: Curve, boxes: DeviceArray, set_size: int) -> Lbvh:
    nodes = work.device.xp.empty((2 * len(boxes) - 1, NODE_NUMBERS), np.float32)
    meetings = work.zeros("meetings", len(boxes), np.int32)
    work.device.launch(_climb, len(boxes), boxes, curve, set_size, meetings, nodes)
    return Lbvh(curve, boxes, nodes)


def refined_lbvh(work: Workspace, boxes: DeviceArray, set_size: int) -> Lbvh:
    """A tree that culls however the boxes crowd together. Building it waits for the device.

    Crowds that lie far apart for their size fit no one frame of float32, so they are ranked.
    """
    device, curve, ticks = work.device, along_curve(work.device, boxes, set_size), None
    if len(curve.codes) > 1:
        sides = boxes.shape[1] // 2
        ticks = [device.xp.sort(boxes[:, axis::sides].reshape(-1)) for axis in range(sides)]
    tree = fit_lbvh(work, curve, ranked(device, boxes, ticks), set_size)
    return tree._replace(ticks=ticks, is_refined=True)


def ranked(device: Device, boxes: DeviceArray, ticks: list[DeviceArray] | None) -> DeviceArray:
    """The boxes with each coordinate replaced by its place among the ticks, which keeps order."""
    if ticks is None:
        return boxes
    xp, ranks = device.xp, device.xp.empty(boxes.shape, np.float64)
    for axis, along in enumerate(ticks):
        values = xp.ascontiguousarray(boxes[:, axis :: len(ticks)])
        below, up_to = (xp.searchsorted(along, values, side=side) for side in ("left", "right"))
        ranks[:, axis :: len(ticks)] = below + up_to
    return ranks


@inline
def _bond(codes: Int64Array, rank: int, start: int, stop: int) -> int:
    """How deep in the tree a rank parts from the next, or -1 at the ends of its set."""
    return shared_bits(codes, rank) if start <= rank < stop - 1 else -1


@per_thread
def _climb(
    rank: int,
    boxes: Float64Array,
    curve: Curve,
    set_size: int,
    meetings: Int32Array,
    nodes: Float32Array,
) -> None:
    """Write a leaf, and then each branch at which this thread is the second to arrive.

    A branch has the number of its last rank if it is a first child, and else of its first rank.
    """
    (order, codes), start = curve, rank - rank % set_size
    stop, leaves = start + set_size, len(order) - 1
    box = in_float32(frame_of(boxes, order), given_box(boxes, order[rank]))
    first, last, child = rank, rank, ~order[rank]
    while True:
        before, after = _bond(codes, first - 1, start, stop), _bond(codes, last, start, stop)
        is_first_child, escape = after > before, int64(END)
        if after >= 0:
            escape = last + 1 + (0 if _bond(codes, last + 1, start, stop) > after else leaves)
        number = leaves + rank if child < 0 else last if is_first_child else first
        put_node(nodes, number, box, child, escape)
        if before < 0 and after < 0:
            return
        # The children meet at their split. The fences let the second see what the first wrote.
        split, own_end = (last, first) if is_first_child else (first - 1, last)
        fence()
        other_end = int64(compare_and_swap(meetings, split, 0, own_end + 1)) - 1
        if other_end < 0:
            return
        fence()
        meetings[split] = 0
        first, last = min(own_end, other_end), max(own_end, other_end)
        child = split + (leaves if first == split else 0)
        sibling = escape if is_first_child else child
        box = union(box, fresh_box_at(nodes, sibling))
