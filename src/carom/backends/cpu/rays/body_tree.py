"""A BVH over the boxes of a table's bodies, for rays."""

from typing import NamedTuple

import numpy as np

from carom.bvh.build import build_hierarchy
from carom.bvh.refit import fit_tree, list_corners
from carom.bvh.volumes import Bvh
from carom.geometry.convex.kinds import HALF_SPACE
from carom.runtime.arrays import Int64Array
from carom.shapes.bodies import Bodies
from carom.shapes.body_bounds import body_boxes
from carom.shapes.snapshot import scale_for

_STRETCH = 1e-4  # more than a pose that counts as rigid can add to a radius


class BodyTree(NamedTuple):
    tree: Bvh
    rows: Int64Array  # the body that each element of the tree stands for
    loose: Int64Array  # the bodies that are not in the tree


def body_tree(bodies: Bodies, wanted: bool, workers: int | None) -> BodyTree:
    """Build the BVH. Half-spaces are left loose, and so is every body if no tree is `wanted`."""
    present = bodies.shapes["face_count"] > 0
    bounded = present & (bodies.shapes["kind"] != HALF_SPACE) & wanted
    rows, loose = np.flatnonzero(bounded), np.flatnonzero(present & ~bounded)
    boxes = body_boxes(Bodies(bodies.shapes[rows], bodies.poses[rows]), 0.0)
    boxes += np.outer(bodies.shapes["radius"][rows], [-_STRETCH] * 3 + [_STRETCH] * 3)
    # A needle from corner to corner has the body's box and no slab.
    corners = np.arange(2 * len(rows), dtype=np.uint32)
    needles = corners.reshape(-1, 2).take([0, 0, 1], axis=1)
    hierarchy, scale = build_hierarchy(boxes, workers), scale_for(np.abs(boxes).max(initial=0))
    listed = list_corners(hierarchy, needles, corners)
    return BodyTree(
        fit_tree(hierarchy, listed, boxes.reshape(-1, 3), scale, workers)[0], rows, loose
    )
