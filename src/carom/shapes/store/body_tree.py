"""An 8-wide tree over the world boxes of a table's bodies, and how it is fitted.

The boxes are float64 and are only compared, so the tree has no error bound of its own. Unlike in a
mesh's BVH, the lanes of a node may have gaps, which lets one body be taken out or put in.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, MAX_DEPTH, build_hierarchy
from carom.geometry.vectors import Point, lesser, scaled
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.simd.lanes import WIDTH, lane, least_of_each, load
from carom.shapes.bodies import Bodies, body_at
from carom.shapes.body_bounds import body_boxes, world_box

BOUNDS = 6  # lower x, y and z, then the upper ones negated, so that a union is a minimum
NODE_NUMBERS = BOUNDS * WIDTH
HOMELESS = -1
MOST_NEW_ROOTS = 8
MAX_BODY_DEPTH = MAX_DEPTH + MOST_NEW_ROOTS
# An unbounded side ends here: beyond every posed coordinate, and with a finite square.
_FARTHEST = 1e150

Box = tuple[Any, Any, Any, Any, Any, Any]  # laid out as `BOUNDS` says, in numbers or SIMD lanes
EMPTY_BOX = (math.inf, math.inf, math.inf, math.inf, math.inf, math.inf)


class BodyTree(NamedTuple):
    """Slot 0 holds the root, which is the body itself if there is only one."""

    children: Int32Array  # (nodes, 8): a node, ~body, or EMPTY
    slots: Int32Array  # (nodes,): the slot that holds each node
    homes: Int32Array  # (bodies,): the slot that holds each body, or HOMELESS
    bounds: Float64Array  # (nodes * 48,): an empty lane, or a body without faces, has `EMPTY_BOX`


PlainTree = tuple[Any, ...]  # the same fields, which a kernel receives sooner


def built_tree(bodies: Bodies, workers: int | None) -> BodyTree:
    """A tree that suits the bodies in their first configuration. It has yet to be fitted."""
    count = len(bodies.shapes)
    if count <= WIDTH:
        return tree_in_order(count)
    boxes = body_boxes(Bodies(bodies.shapes, bodies.poses[:count]), 0.0)
    return _with_homes(build_hierarchy(boxes, workers).children, count)


@functools.lru_cache(64)
def tree_in_order(count: int) -> BodyTree:
    """A tree that groups the bodies by their rows. It is shared, and has yet to be fitted."""
    levels, members, nodes = [], ~np.arange(count), 0
    while len(members) > 1:
        levels.append(np.pad(members, (0, -len(members) % WIDTH)).reshape(-1, WIDTH))
        members, nodes = nodes + 1 + np.arange(len(levels[-1])), nodes + len(levels[-1])
    top = np.pad(members, (0, WIDTH - len(members)))[None]
    # The nodes were numbered from the bottom, and a parent must come before its children.
    children = np.vstack([*levels, top])[::-1]
    return _with_homes(np.where(children > EMPTY, nodes + 1 - children, children), count)


def _with_homes(children: Int32Array, count: int) -> BodyTree:
    children = np.ascontiguousarray(children, np.int32)
    slots, homes, flat = (
        np.zeros(len(children), np.int32),
        np.empty(count, np.int32),
        children.ravel(),
    )
    of_nodes, of_bodies = np.flatnonzero(flat > EMPTY), np.flatnonzero(flat < EMPTY)
    slots[flat[of_nodes]], homes[~flat[of_bodies]] = of_nodes, of_bodies
    return BodyTree(children, slots, homes, np.empty(0))


@inline
def child_in(tree: BodyTree, slot: int) -> int:
    return tree.children[slot >> 3, slot & 7]


@inline
def slot_box(tree: BodyTree, slot: int) -> Box:
    b = tree.bounds[(slot >> 3) * NODE_NUMBERS + (slot & 7) :]
    return b[0], b[WIDTH], b[2 * WIDTH], b[3 * WIDTH], b[4 * WIDTH], b[5 * WIDTH]


@inline
def set_slot_box(tree: BodyTree, slot: int, box: Box) -> None:
    b = tree.bounds[(slot >> 3) * NODE_NUMBERS + (slot & 7) :]
    b[0], b[WIDTH], b[2 * WIDTH], b[3 * WIDTH], b[4 * WIDTH], b[5 * WIDTH] = box


@inline
def node_boxes(tree: BodyTree, node: int) -> Box:
    """The boxes of a node's eight children, in SIMD lanes."""
    b, at = tree.bounds, node * NODE_NUMBERS
    lower = load(b, at), load(b, at + WIDTH), load(b, at + 2 * WIDTH)
    return lower + (load(b, at + 3 * WIDTH), load(b, at + 4 * WIDTH), load(b, at + 5 * WIDTH))


@inline
def box_size(box: Box) -> Any:
    """The sum of the sides, of one box or of eight. It is -inf for an empty box."""
    return -((box[0] + box[3]) + (box[1] + box[4]) + (box[2] + box[5]))


@inline
def box_between(lower: Point, upper: Point) -> Box:
    (a, b, c), (d, e, f) = scaled(lower, -1.0), upper
    below = -lesser(a, _FARTHEST), -lesser(b, _FARTHEST), -lesser(c, _FARTHEST)
    return below + (-lesser(d, _FARTHEST), -lesser(e, _FARTHEST), -lesser(f, _FARTHEST))


@inline
def instance_box(bodies: Bodies, instance: int) -> Box:
    body = body_at(bodies, instance)
    if not len(body.faces):
        return EMPTY_BOX
    lower, upper = world_box(body, 0.0)
    return box_between(lower, upper)


@inline
def fit_node(tree: BodyTree, node: int) -> float:
    """Give the slot that holds a node the union of its boxes, and return the size of that."""
    u = least_of_each(node_boxes(tree, node))
    box = lane(u, 0), lane(u, 1), lane(u, 2), lane(u, 3), lane(u, 4), lane(u, 5)
    set_slot_box(tree, tree.slots[node], box)
    return box_size(box)


@inline
def fit_nodes(tree: BodyTree) -> float:
    """Fit every node, where parents come first, and return the summed size of the bounded ones."""
    total = 0.0
    for node in range(len(tree.children) - 1, 0, -1):
        size = fit_node(tree, node)
        total += size if 0.0 < size < _FARTHEST else 0.0
    return total


@helper
def fit_bodies(tree: BodyTree, bodies: Bodies, first: int) -> float:
    """Fit the tree to the instances from `first` on. Returns what `fit_nodes` does."""
    for body in range(len(bodies.shapes)):
        set_slot_box(tree, tree.homes[body], instance_box(bodies, first + body))
    return fit_nodes(tree)
