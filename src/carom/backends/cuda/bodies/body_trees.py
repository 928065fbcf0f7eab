"""A tree of a table's bodies for each row of a batch, built on the device.

It is the CPU's `BodyTree`, so the same walks serve. Its shape is that of `tree_in_order`, and the
bodies are dealt to its leaves along Morton's curve.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY
from carom.geometry.vectors import point_at, put, scaled
from carom.gpu.buckets import crowded
from carom.gpu.device import Device, DeviceArray, per_group
from carom.gpu.morton import along_curve, morton_order
from carom.gpu.workspace import workspace
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.simd.lanes import WIDTH
from carom.search.motion.body_paths import path_box
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import first_instance
from carom.shapes.store.body_tree import (
    EMPTY_BOX,
    NODE_NUMBERS,
    BodyTree,
    Box,
    fit_node,
    instance_box,
    set_slot_box,
    tree_in_order,
)

# With no more bodies than this, looking at all of them takes less time than the launches of a sort.
_FEW_BODIES = 512
_FEW_NODES = 80  # so many are fitted by one group, which saves launches


class Paths(NamedTuple):
    """How some bodies move. Boxes round paths are taken in a frame that moves along."""

    twists: Float64Array  # as in `MovingBodies`; empty if the query has no motion
    frames: Float64Array  # (1 or rows, 3): that frame's velocity


class BodyTrees(NamedTuple):
    children: Int32Array  # (1 or rows, nodes, 8)
    slots: Int32Array
    bounds: Float64Array  # (1 or rows, nodes * 48)
    boxes: Float64Array  # (instances, 6): the lower and the upper corner


@dataclass
class KeptTrees:
    """The `tree_source` of a scene's own table on a device."""

    bodies: Bodies
    trees: BodyTrees | None = None


def no_paths(device: Device) -> Paths:
    return Paths(device.xp.empty((0, 2, 3)), device.xp.empty((0, 3)))


def no_trees(device: Device) -> BodyTrees:
    """What stands in for the trees of a table that has one body."""
    xp = device.xp
    children, slots = xp.empty((1, 0, WIDTH), np.int32), xp.empty(0, np.int32)
    return BodyTrees(children, slots, xp.empty((1, 0)), xp.empty((0, 6)))


def build_trees(device: Device, bodies: Bodies, paths: Paths) -> BodyTrees:
    """For a table with some instances."""
    xp, count, instances = device.xp, len(bodies.shapes), len(bodies.poses)
    (ranks, slots), rows, boxes = (
        _in_order(device, count),
        instances // count,
        xp.empty((instances, 6)),
    )
    children = xp.empty((rows, *ranks.shape), np.int32)
    trees = BodyTrees(children, slots, xp.empty((rows, len(ranks) * NODE_NUMBERS)), boxes)
    device.launch(_bound, instances, bodies, paths, boxes)
    order = _curve_order(device, boxes, count) if count > _FEW_BODIES else xp.empty(0, np.int64)
    for level in levels_of(count):
        if level.stop <= _FEW_NODES:
            device.launch(_fit, rows, trees, ranks, order, 0, 1, level.stop)
            break
        device.launch(_fit, rows * len(level), trees, ranks, order, level.start, len(level), 1)
    return trees


def _curve_order(device: Device, boxes: DeviceArray, count: int) -> DeviceArray:
    """This waits for the device, since crowds left in no order would take quadratic time."""
    work = workspace(device, "body trees")
    work.begin()
    curve = morton_order(work, "body", boxes, count)
    return (along_curve(device, boxes, count) if work.count(crowded("body")) else curve).order


def kept_trees(device: Device, table: Table) -> BodyTrees:
    """The trees of a table at rest. A large scene keeps its own until it changes."""
    kept = table.tree_source
    if kept is None or kept.bodies is not table.bodies or len(kept.bodies.shapes) <= _FEW_BODIES:
        return build_trees(device, table.bodies, no_paths(device))
    if kept.trees is None:
        trees = build_trees(device, table.bodies, no_paths(device))
        device.wait()  # other streams will use them
        kept.trees = trees
    return kept.trees


def levels_of(count: int) -> list[range]:
    """The nodes of each level of `tree_in_order`, from the bottom up to node 0."""
    sizes = [count]
    while sizes[-1] > 1:
        sizes.append(-(-sizes[-1] // WIDTH))
    sizes = [*sizes[1:], 1]
    return [range(sum(sizes[k + 1 :]), sum(sizes[k:])) for k in range(len(sizes))]


@functools.lru_cache(64)
def _in_order(device: Device, count: int) -> tuple[DeviceArray, DeviceArray]:
    children, slots, _, _ = tree_in_order(count)
    arrays = device.xp.asarray(children), device.xp.asarray(slots)
    device.wait()  # other streams will use them
    return arrays


@inline
def tree_in_row(trees: BodyTrees, row: int) -> BodyTree:
    row = row if len(trees.children) > 1 else 0
    return BodyTree(trees.children[row], trees.slots, trees.slots[:0], trees.bounds[row])


@inline
def stored_box(trees: BodyTrees, instance: int) -> Box:
    b = trees.boxes[instance]
    return b[0], b[1], b[2], -b[3], -b[4], -b[5]


@inline
def body_box(bodies: Bodies, paths: Paths, row: int, body: int) -> Box:
    """The box round a body in a row of the batch, or round its path."""
    instance = first_instance(bodies, row) + body
    if not len(paths.twists):
        return instance_box(bodies, instance)
    frame = point_at(paths.frames, row if len(paths.frames) > 1 else 0)
    return path_box(bodies, paths.twists, instance, frame)


@per_group
def _bound(instance: int, bodies: Bodies, paths: Paths, boxes: Float64Array) -> None:
    row, body = divmod(instance, len(bodies.shapes))
    box = body_box(bodies, paths, row, body)
    put(boxes[instance], box[:3])
    put(boxes[instance, 3:], scaled(box[3:], -1.0))


@per_group
def _fit(
    k: int,
    trees: BodyTrees,
    ranks: Int32Array,
    order: Int64Array,
    start: int,
    shares: int,
    each: int,
) -> None:
    """Fill in `each` nodes of one row's tree, last first. A row has so many groups as `shares`."""
    (row, share), count = divmod(k, shares), len(trees.boxes) // len(trees.children)
    tree, first = tree_in_row(trees, row), start + share * each
    for node in range(first + each - 1, first - 1, -1):
        for slot in range(WIDTH):
            child = ranks[node, slot] + 0
            if child < EMPTY and len(order):
                child = ~(order[row * count + ~child] - row * count)
            if child <= EMPTY:
                box = stored_box(trees, row * count + ~child) if child < EMPTY else EMPTY_BOX
                set_slot_box(tree, node * WIDTH + slot, box)
            tree.children[node, slot] = child
        if node:
            fit_node(tree, node)
