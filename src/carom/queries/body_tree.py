"""The boxes of a table's bodies in the world, and a tree over them for rays."""

from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import gain
from carom.geometry.vectors import add, subtract
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.jit import kernel
from carom.shapes.bodies import HALF_SPACE, Bodies, body_at
from carom.shapes.snapshot import zoom_for
from carom.trees.build import build_hierarchy
from carom.trees.refit import fit_tree, list_corners
from carom.trees.volumes import Tree
from carom.trees.world import world_bounds


class BodyTree(NamedTuple):
    tree: Tree
    rows: Int64Array  # the body that each element of the tree stands for
    loose: Int64Array  # the bodies that are not in the tree


def body_boxes(bodies: Bodies, rows: Int64Array) -> Float64Array:
    """(k, 6), for placements that are neither empty nor half-spaces."""
    boxes = np.empty((len(rows), 6))
    _bound(bodies, rows, boxes)
    return boxes


def body_tree(bodies: Bodies, wanted: bool, workers: int | None) -> BodyTree:
    """Half-spaces are left loose, and so is every body if no tree is `wanted`."""
    present = bodies.shapes["face_count"] > 0
    bounded = present & (bodies.shapes["kind"] != HALF_SPACE) & wanted
    rows, loose = np.flatnonzero(bounded), np.flatnonzero(present & ~bounded)
    boxes = body_boxes(bodies, rows)
    # A needle from corner to corner has the body's box and no slab.
    corners = np.arange(2 * len(rows), dtype=np.uint32)
    needles = corners.reshape(-1, 2).take([0, 0, 1], axis=1)
    hierarchy, zoom = build_hierarchy(boxes, workers), zoom_for(np.abs(boxes).max(initial=0))
    listed = list_corners(hierarchy, needles, corners)
    return BodyTree(
        fit_tree(hierarchy, listed, boxes.reshape(-1, 3), zoom, workers)[0], rows, loose
    )


@kernel
def _bound(bodies: Bodies, rows: Int64Array, boxes: Float64Array) -> None:
    for k in range(len(rows)):
        body = body_at(bodies, rows[k])
        lower, upper = world_bounds(body.tree, body.pose)
        radius = body.radius * gain(body.pose.linear)
        boxes[k, 0], boxes[k, 1], boxes[k, 2] = subtract(lower, (radius, radius, radius))
        boxes[k, 3], boxes[k, 4], boxes[k, 5] = add(upper, (radius, radius, radius))
